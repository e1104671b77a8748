#include "decompressor.h"

#include <stdlib.h>

enum {
    MOST_HELPERS = 3
};

struct vs_decompressor {
    struct vs_watchdog *watchdog;
    vs_decompress_jobs tasks;
    pthread_t helpers[MOST_HELPERS];
    size_t helper_count;
    struct vs_decompressor *earlier;
};

/* The caller has its lock. */
static void do_task(struct vs_decompressor *decompressor, struct vs_decompress_job *task, bool in_background)
{
    if (!task->done) {
        VS_DEBUG_INFO_STEP(step, decompressor->watchdog, task->path);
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
    struct vs_decompressor *decompressor = argument;
    VS_EACH (task, &decompressor->tasks)
        if (pthread_mutex_trylock(&task->lock) == 0)
            do_task(decompressor, task, true);
    return NULL;
}

static int longest_first(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_decompress_job *)b)->need.end, ((const struct vs_decompress_job *)a)->need.end);
}

void vs_decompressor_start(struct vs_decompressor **decompressors, struct vs_watchdog *watchdog,
                           vs_decompress_jobs tasks)
{
    if (!tasks.count)
        return;
    VS_SORT(&tasks, longest_first);
    VS_EACH (task, &tasks)
        pthread_mutex_init(&task->lock, NULL);
    struct vs_decompressor *decompressor = vs_calloc(1, sizeof *decompressor);
    *decompressor = (struct vs_decompressor){watchdog, tasks, .earlier = *decompressors};
    *decompressors = decompressor;
    size_t wanted = VS_MIN(vs_watchdog_threads(watchdog) - 1, (unsigned)MOST_HELPERS);
    while (decompressor->helper_count < wanted &&
           vs_thread_start(&decompressor->helpers[decompressor->helper_count], take_tasks, decompressor))
        decompressor->helper_count++;
}

static void do_tasks_of(struct vs_decompressor *decompressors, const void *owner, int (*lock)(pthread_mutex_t *))
{
    for (struct vs_decompressor *decompressor = decompressors; decompressor; decompressor = decompressor->earlier)
        VS_EACH (task, &decompressor->tasks)
            if (task->owner == owner && lock(&task->lock) == 0)
                do_task(decompressor, task, false);
}

void vs_decompressors_finish_for(struct vs_decompressor *decompressors, const void *owner)
{
    do_tasks_of(decompressors, owner, pthread_mutex_trylock);
    do_tasks_of(decompressors, owner, pthread_mutex_lock);
}

void vs_decompressors_finish(struct vs_decompressor **decompressors)
{
    while (*decompressors) {
        struct vs_decompressor *decompressor = *decompressors;
        *decompressors = decompressor->earlier;
        while (decompressor->helper_count)
            pthread_join(decompressor->helpers[--decompressor->helper_count], NULL);
        free(decompressor->tasks.items);
        free(decompressor);
    }
}
