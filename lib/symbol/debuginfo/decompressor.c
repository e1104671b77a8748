#include "decompressor.h"

#include <stdlib.h>

enum {
    MOST_HELPERS = 3
};

struct vs_unpacker {
    struct vs_guard *guard;
    vs_unpack_tasks tasks;
    pthread_t helpers[MOST_HELPERS];
    size_t helper_count;
    struct vs_unpacker *earlier;
};

/* The caller has its lock. */
static void do_task(struct vs_unpacker *unpacker, struct vs_unpack_task *task, bool in_background)
{
    if (!task->done) {
        VS_DEBUG_INFO_STEP(step, unpacker->guard, task->path);
        if (in_background)
            vs_step_in_background(&step);
        if (!step.banned)
            vs_section_up_to(task->need.section, task->need.end);
    }
    task->done = true;
    pthread_mutex_unlock(&task->lock);
}

static void *take_tasks(void *argument)
{
    struct vs_unpacker *unpacker = argument;
    VS_EACH (task, &unpacker->tasks)
        if (pthread_mutex_trylock(&task->lock) == 0)
            do_task(unpacker, task, true);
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
    VS_EACH (task, &tasks)
        pthread_mutex_init(&task->lock, NULL);
    struct vs_unpacker *unpacker = vs_calloc(1, sizeof *unpacker);
    *unpacker = (struct vs_unpacker){guard, tasks, .earlier = *unpackers};
    *unpackers = unpacker;
    size_t wanted = VS_MIN(vs_guard_threads(guard) - 1, (unsigned)MOST_HELPERS);
    while (unpacker->helper_count < wanted &&
           vs_thread_start(&unpacker->helpers[unpacker->helper_count], take_tasks, unpacker))
        unpacker->helper_count++;
}

static void do_tasks_of(struct vs_unpacker *unpackers, const void *owner, int (*lock)(pthread_mutex_t *))
{
    for (struct vs_unpacker *unpacker = unpackers; unpacker; unpacker = unpacker->earlier)
        VS_EACH (task, &unpacker->tasks)
            if (task->owner == owner && lock(&task->lock) == 0)
                do_task(unpacker, task, false);
}

void vs_unpackers_finish_for(struct vs_unpacker *unpackers, const void *owner)
{
    do_tasks_of(unpackers, owner, pthread_mutex_trylock);
    do_tasks_of(unpackers, owner, pthread_mutex_lock);
}

void vs_unpackers_finish(struct vs_unpacker **unpackers)
{
    while (*unpackers) {
        struct vs_unpacker *unpacker = *unpackers;
        *unpackers = unpacker->earlier;
        while (unpacker->helper_count)
            pthread_join(unpacker->helpers[--unpacker->helper_count], NULL);
        free(unpacker->tasks.items);
        free(unpacker);
    }
}
