/* Decompresses debug sections on other threads. */
#include "decompressor.h"

#include <stdlib.h>

enum {
    MOST_HELPERS = 3
};

struct vs_decompressor {
    struct vs_watchdog *watchdog;
    vs_decompress_jobs jobs;
    pthread_t helpers[MOST_HELPERS];
    size_t helper_count;
    struct vs_decompressor *earlier;
};

/* The caller has its lock. */
static void do_job(struct vs_decompressor *decompressor, struct vs_decompress_job *job, bool in_background)
{
    if (!job->done) {
        VS_DEBUG_INFO_STEP(step, decompressor->watchdog, job->path);
        if (in_background)
            vs_step_in_background(&step);
        if (!step.banned)
            vs_section_prepare(job->need.section, job->need.end);
    }
    job->done = true;
    pthread_mutex_unlock(&job->lock);
}

static void *take_jobs(void *argument)
{
    struct vs_decompressor *decompressor = argument;
    VS_EACH (job, &decompressor->jobs)
        if (pthread_mutex_trylock(&job->lock) == 0)
            do_job(decompressor, job, true);
    return NULL;
}

static int longest_first(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_decompress_job *)b)->need.end, ((const struct vs_decompress_job *)a)->need.end);
}

void vs_decompressor_start(struct vs_decompressor **decompressors, struct vs_watchdog *watchdog,
                           vs_decompress_jobs jobs)
{
    if (!jobs.count)
        return;
    VS_SORT(&jobs, longest_first);
    VS_EACH (job, &jobs)
        pthread_mutex_init(&job->lock, NULL);
    struct vs_decompressor *decompressor = vs_calloc(1, sizeof *decompressor);
    *decompressor = (struct vs_decompressor){watchdog, jobs, .earlier = *decompressors};
    *decompressors = decompressor;
    size_t wanted = VS_MIN(vs_watchdog_threads(watchdog) - 1, (unsigned)MOST_HELPERS);
    while (decompressor->helper_count < wanted &&
           vs_thread_start(&decompressor->helpers[decompressor->helper_count], take_jobs, decompressor))
        decompressor->helper_count++;
}

static void do_jobs_of(struct vs_decompressor *decompressors, const void *owner, int (*lock)(pthread_mutex_t *))
{
    for (struct vs_decompressor *decompressor = decompressors; decompressor; decompressor = decompressor->earlier)
        VS_EACH (job, &decompressor->jobs)
            if (job->owner == owner && lock(&job->lock) == 0)
                do_job(decompressor, job, false);
}

void vs_decompressors_finish_for(struct vs_decompressor *decompressors, const void *owner)
{
    do_jobs_of(decompressors, owner, pthread_mutex_trylock);
    do_jobs_of(decompressors, owner, pthread_mutex_lock);
}

void vs_decompressors_finish(struct vs_decompressor **decompressors)
{
    while (*decompressors) {
        struct vs_decompressor *decompressor = *decompressors;
        *decompressors = decompressor->earlier;
        while (decompressor->helper_count)
            pthread_join(decompressor->helpers[--decompressor->helper_count], NULL);
        free(decompressor->jobs.items);
        free(decompressor);
    }
}
