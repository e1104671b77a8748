/* Writing a long list on several CPUs. Each renders some items into memory, and then waits for its turn at the sink. */
#include "vstack/format/format.h"

#include <pthread.h>

enum {
    CHUNK = 32 /* items */
};

struct job {
    struct vs_out *out;
    size_t count;
    vs_range_writer *write;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    size_t turn; /* the chunk that the sink is to get next */
    bool failed;
};

static void write_chunk(void *context, size_t chunk)
{
    struct job *job = context;
    VS_CLEANUP(vs_out_discard) struct vs_out text = VS_OUT_MEMORY;
    if (!__atomic_load_n(&job->failed, __ATOMIC_RELAXED))
        job->write(&text, job->context, chunk * CHUNK, VS_MIN((chunk + 1) * CHUNK, job->count));
    pthread_mutex_lock(&job->lock);
    while (job->turn != chunk)
        pthread_cond_wait(&job->turn_passed, &job->lock);
    vs_out_bytes(job->out, text.bytes, text.size);
    __atomic_store_n(&job->failed, job->out->error != 0, __ATOMIC_RELAXED);
    job->turn++;
    pthread_cond_broadcast(&job->turn_passed);
    pthread_mutex_unlock(&job->lock);
}

void vs_out_in_parallel(struct vs_out *out, size_t count, vs_range_writer *write, void *context)
{
    if (count < VS_WORTH_PARALLEL) {
        write(out, context, 0, count);
        return;
    }
    struct job job = {out, count, write, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, false};
    vs_parallel_for((count + CHUNK - 1) / CHUNK, vs_parallel_threads(), write_chunk, &job);
}
