#include "unpacker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MOST_HELPERS = 3
};

struct vs_unpacker {
    struct vs_guard *guard;
    vs_unpack_tasks tasks;
    atomic_size_t next;
    pthread_t helpers[MOST_HELPERS];
    size_t helper_count;
    struct vs_unpacker *earlier;
};

static void *take_tasks(void *argument)
{
    struct vs_unpacker *unpacker = argument;
    for (size_t index; (index = atomic_fetch_add(&unpacker->next, 1)) < unpacker->tasks.count;) {
        const struct vs_unpack_task *task = &unpacker->tasks.items[index];
        VS_DEBUG_INFO_STEP(step, unpacker->guard, task->path);
        if (!step.banned)
            vs_section_up_to(task->need.section, task->need.end);
    }
    return NULL;
}

static int longest_first(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_unpack_task *)b)->need.end, ((const struct vs_unpack_task *)a)->need.end);
}

void vs_unpacker_start(struct vs_unpacker **unpackers, struct vs_guard *guard, vs_unpack_tasks tasks)
{
    if (!tasks.count)
        return;
    VS_SORT(&tasks, longest_first);
    struct vs_unpacker *unpacker = vs_calloc(1, sizeof *unpacker);
    *unpacker = (struct vs_unpacker){guard, tasks, .earlier = *unpackers};
    *unpackers = unpacker;
    size_t wanted = VS_MIN(vs_guard_threads(guard) - 1, (unsigned)MOST_HELPERS);
    while (unpacker->helper_count < wanted &&
           vs_thread_start(&unpacker->helpers[unpacker->helper_count], take_tasks, unpacker))
        unpacker->helper_count++;
}

void vs_unpackers_finish(struct vs_unpacker **unpackers)
{
    for (struct vs_unpacker *unpacker = *unpackers; unpacker; unpacker = unpacker->earlier)
        take_tasks(unpacker);
    while (*unpackers) {
        struct vs_unpacker *unpacker = *unpackers;
        *unpackers = unpacker->earlier;
        while (unpacker->helper_count)
            pthread_join(unpacker->helpers[--unpacker->helper_count], NULL);
        free(unpacker->tasks.items);
        free(unpacker);
    }
}
