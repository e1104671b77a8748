/*
 * Writing a long list on several CPUs. Each renders some items into a buffer of its own, and waits for its turn at the
 * file when they are done or the buffer is full. So the memory that it takes does not depend on the items.
 */
#include "vstack/base/turns.h"
#include "vstack/format/out.h"

#include <stdatomic.h>

enum {
    CHUNK = 64,        /* items */
    BUFFER = 768 << 10 /* a chunk of threads in JSON mostly fits */
};

struct job {
    struct vs_out *out;
    size_t count;
    vs_range_writer *write;
    void *context;
    struct vs_turns writing; /* by the number of the chunk */
    atomic_int error;
};

struct chunk {
    struct vs_out out; /* first, so that it leads to the rest */
    struct job *job;
    size_t number;
};

static void await_turn(struct vs_out *out)
{
    const struct chunk *chunk = (const struct chunk *)out;
    vs_turns_await(&chunk->job->writing, chunk->number);
    out->error = chunk->job->error ?: out->error;
}

static void write_chunk(void *context, size_t number)
{
    struct job *job = context;
    struct chunk chunk = {
        {.fd = job->out->fd, .bytes = vs_realloc(NULL, BUFFER, 1), .capacity = BUFFER, .before_write = await_turn},
        job,
        number};
    if (!job->error)
        job->write(&chunk.out, job->context, number * CHUNK, VS_MIN((number + 1) * CHUNK, job->count));
    job->error = vs_out_finish(&chunk.out);
    vs_turns_pass(&job->writing);
}

void vs_out_in_parallel(struct vs_out *out, size_t count, vs_range_writer *write, void *context)
{
    if (count < VS_WORTH_PARALLEL || out->fd < 0) {
        write(out, context, 0, count);
        return;
    }
    vs_out_flush(out);
    struct job job = {out, count, write, context, VS_TURNS_INITIALIZER, out->error};
    vs_parallel_for((count + CHUNK - 1) / CHUNK, vs_parallel_threads(), write_chunk, &job);
    out->error = job.error;
}
