/*
 * Writing a long list on several CPUs. Each renders some items into a buffer of its own, and waits for its turn at the
 * file when they are done or the buffer is full. So the memory that it takes does not depend on the items.
 */
#include "vstack/format/out.h"

#include <pthread.h>

enum {
    CHUNK = 64,        /* items */
    BUFFER = 768 << 10 /* a chunk of threads in JSON mostly fits */
};

struct job {
    struct vs_out *out;
    size_t count;
    vs_range_writer *write;
    void *context;
    pthread_mutex_t lock; /* for `turn` and the error of `out` */
    pthread_cond_t turn_passed;
    size_t turn; /* the chunk that may write */
};

struct chunk {
    struct vs_out out; /* first, so that it leads to the rest */
    struct job *job;
    size_t number;
};

static void await_turn(struct vs_out *out)
{
    const struct chunk *chunk = (const struct chunk *)out;
    struct job *job = chunk->job;
    pthread_mutex_lock(&job->lock);
    while (job->turn != chunk->number)
        pthread_cond_wait(&job->turn_passed, &job->lock);
    out->error = out->error ?: job->out->error;
    pthread_mutex_unlock(&job->lock);
}

static bool has_failed(struct job *job)
{
    pthread_mutex_lock(&job->lock);
    bool failed = job->out->error;
    pthread_mutex_unlock(&job->lock);
    return failed;
}

static void write_chunk(void *context, size_t number)
{
    struct job *job = context;
    struct chunk chunk = {
        {.fd = job->out->fd, .bytes = vs_realloc(NULL, BUFFER, 1), .capacity = BUFFER, .before_write = await_turn},
        job,
        number};
    if (!has_failed(job))
        job->write(&chunk.out, job->context, number * CHUNK, VS_MIN((number + 1) * CHUNK, job->count));
    int error = vs_out_finish(&chunk.out);
    pthread_mutex_lock(&job->lock);
    job->out->error = error;
    job->turn++;
    pthread_cond_broadcast(&job->turn_passed);
    pthread_mutex_unlock(&job->lock);
}

void vs_out_in_parallel(struct vs_out *out, size_t count, vs_range_writer *write, void *context)
{
    if (count < VS_WORTH_PARALLEL || out->fd < 0) {
        write(out, context, 0, count);
        return;
    }
    vs_out_flush(out);
    struct job job = {out, count, write, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    vs_parallel_for((count + CHUNK - 1) / CHUNK, vs_parallel_threads(), write_chunk, &job);
}
