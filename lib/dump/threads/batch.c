/* What the ways of reading threads a batch at a time share. */
#include "capture_rounds.h"

#include <errno.h>

enum {
    WORTH_SHARING = 24, /* threads, for which another thread of ours pays off */
    COPIES_SHARE = 4    /* of the memory left */
};

size_t vs_room_for_copies(const struct vs_capture_rounds *rounds, const struct vs_thread_capture *item)
{
    size_t memory = (size_t)VS_MAX(vs_watchdog_memory_left(rounds->engine->watchdog), 0) / COPIES_SHARE;
    return VS_MAX(memory / vs_stack_request_size(&item->request), (size_t)1);
}

static void read_one(void *context, size_t index)
{
    struct vs_read_batch *batch = context;
    if (!vs_engine_must_finish(batch->rounds->engine))
        batch->source->read_one(&batch->copies[index]);
}

void vs_read_each(struct vs_read_batch *batch, unsigned most_threads)
{
    unsigned threads = batch->count < WORTH_SHARING ? 1 : most_threads;
    vs_parallel_for(batch->count, threads, read_one, batch);
    /* There may be descriptors enough for one thread of ours. */
    for (size_t i = 0; threads > 1 && i < batch->count; i++)
        if (batch->copies[i].error == EMFILE)
            read_one(batch, i);
}
