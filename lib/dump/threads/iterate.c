/* Reads sleepers through the task iterator, where that pays. Whichever it does not yield are left to /proc. */
#include "capture_rounds.h"
#include "vstack/proc/cpu_clocks.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    WORTH_LOADING = 150, /* threads, on which the iterator saves about the time that it takes to load */
    PASSED_OVER = 12     /* threads, which a pass goes by in the time that it takes to begin another */
};

/* The threads of one process that are due, by rising ID. */
struct due {
    struct vs_thread_capture **items;
    size_t count;
};

static bool load(struct vs_engine *engine)
{
    if (engine->task_programs || !engine->may_iterate)
        return engine->task_programs;
    VS_DETAIL_STEP(step, engine->watchdog, "loading the BPF task iterator");
    struct vs_error *error = step.banned ? NULL : engine->sources->iterator.load(&engine->task_programs);
    engine->may_iterate = engine->task_programs;
    if (error && engine->options->capture == VS_CAPTURE_BY_BPF) {
        vs_notice_add_error(engine->arena, &engine->snapshot->notices, error);
    } else if (error) {
        vs_debug(engine->watchdog, "%s", error->message);
        vs_error_free(error);
    }
    return engine->task_programs;
}

void vs_choose_first_source(struct vs_capture_rounds *rounds)
{
    const struct vs_engine *engine = rounds->engine;
    /* Values are often in the registers that /proc lacks. */
    bool forced = engine->options->capture == VS_CAPTURE_BY_BPF || rounds->for_args;
    if (!engine->may_iterate || (!forced && rounds->captures.count < WORTH_LOADING))
        return;
    if (rounds->captures.count >= WORTH_LOADING)
        vs_cpu_clocks_ask_ahead(engine->cpu_clocks);
    /* One thread's frames from /proc start the unpacking of debug info, which then runs beside the loading. */
    for (size_t i = !forced; i < rounds->captures.count; i++)
        if (rounds->captures.items[i].captured->live.space)
            rounds->captures.items[i].next = VS_NEXT_ITERATE;
}

static int compare_with_tid(const void *tid, const void *item)
{
    return VS_COMPARE(*(const pid_t *)tid, (*(struct vs_thread_capture *const *)item)->thread->tid);
}

static int compare_tids(const void *a, const void *b)
{
    return compare_with_tid(&(*(struct vs_thread_capture *const *)a)->thread->tid, b);
}

/* A batch, and all that it takes to read the next threads of a pass into it. */
struct reader {
    struct vs_read_batch batch;
    size_t size;
    struct vs_task_pass *pass;
    struct due due;
};

static struct reader new_reader(struct vs_capture_rounds *rounds, struct vs_task_pass *pass, struct due due,
                                size_t size)
{
    struct vs_read_batch batch = {rounds, &rounds->engine->sources->iterator.stacks,
                                  vs_realloc(NULL, size, sizeof *batch.captures),
                                  .copies = vs_realloc(NULL, size, sizeof *batch.copies)};
    return (struct reader){batch, size, pass, due};
}

static void free_reader(struct reader *reader)
{
    free(reader->batch.captures);
    free(reader->batch.copies);
}

/* It changes nothing but its own batch and the pass. */
static void *read_batch(void *argument)
{
    struct reader *reader = argument;
    struct vs_read_batch *batch = &reader->batch;
    const struct vs_engine *engine = batch->rounds->engine;
    const struct vs_thread_iterator *iterator = &engine->sources->iterator;
    batch->count = vs_engine_must_finish(engine) ? 0 : iterator->next(reader->pass, batch->copies, reader->size);
    for (size_t i = 0; i < batch->count; i++) {
        struct vs_thread_capture **found = bsearch(&batch->copies[i].tid, reader->due.items, reader->due.count,
                                                   sizeof *reader->due.items, compare_with_tid);
        batch->captures[i] = found ? *found : NULL;
        batch->copies[i].request = found ? &(*found)->request : NULL;
    }
    vs_read_each(batch);
    iterator->confirm(reader->pass, batch->copies);
    return NULL;
}

static void record_batch(const struct vs_read_batch *batch)
{
    struct vs_capture_rounds *rounds = batch->rounds;
    vs_learn_clocks(rounds->engine, batch->copies, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->copies[i].result == VS_READ_ASLEEP) {
            batch->captures[i]->next = VS_NEXT_ITERATE; /* unless the copy was enough */
            vs_record_read(rounds, batch->captures[i], &batch->copies[i]);
            rounds->iterated++;
        }
        vs_thread_copy_free(&batch->copies[i]);
    }
}

/* Reads the next batch while one is unwound. A runtime's reader has state that both would use. */
static void record_and_read(const struct reader *ready, struct reader *next)
{
    const struct vs_process_capture *captured = ready->due.items[0]->captured;
    bool may_overlap = ready->batch.count == VS_READ_BATCH && vs_watchdog_threads(captured->live.watchdog) > 1 &&
                       !captured->handle->runtime && !captured->live.while_still.call;
    pthread_t helper;
    bool overlaps = may_overlap && vs_thread_start(&helper, read_batch, next);
    record_batch(&ready->batch);
    if (overlaps)
        pthread_join(helper, NULL);
    else
        read_batch(next);
}

static void run_pass(struct vs_capture_rounds *rounds, struct due due, pid_t tid)
{
    const struct vs_thread_iterator *iterator = &rounds->engine->sources->iterator;
    const struct vs_process_capture *captured = due.items[0]->captured;
    struct vs_task_pass *pass = iterator->begin(rounds->engine->task_programs, &captured->live, tid);
    size_t threads = tid ? 1 : (size_t)captured->handle->process->thread_count + 1;
    size_t room = VS_MAX(vs_room_for_copies(rounds, due.items[0]) / 2, (size_t)1);
    size_t size = VS_MIN(VS_MIN(threads, room), (size_t)VS_READ_BATCH);
    struct reader readers[] = {new_reader(rounds, pass, due, size), new_reader(rounds, pass, due, size)};
    read_batch(&readers[0]);
    for (int turn = 0; readers[turn].batch.count; turn = !turn)
        record_and_read(&readers[turn], &readers[!turn]);
    free_reader(&readers[0]);
    free_reader(&readers[1]);
    iterator->end(pass);
}

static void read_process(struct vs_capture_rounds *rounds, struct due due)
{
    VS_SORT(&due, compare_tids);
    if (due.count * PASSED_OVER >= (size_t)due.items[0]->captured->handle->process->thread_count) {
        run_pass(rounds, due, 0);
        return;
    }
    for (size_t i = 0; i < due.count && !vs_engine_must_finish(rounds->engine); i++)
        run_pass(rounds, (struct due){&due.items[i], 1}, due.items[i]->thread->tid);
}

bool vs_iterate(struct vs_capture_rounds *rounds)
{
    VS_VEC(struct vs_thread_capture *) due = {0};
    VS_EACH (item, &rounds->captures) {
        if (item->next != VS_NEXT_ITERATE)
            continue;
        item->next = VS_NEXT_ASLEEP;
        item->iterated = true;
        VS_PUSH(&due, item);
    }
    bool loaded = due.count && load(rounds->engine);
    for (size_t first = 0, past = 0; loaded && first < due.count; first = past) {
        while (past < due.count && due.items[past]->captured == due.items[first]->captured)
            past++;
        read_process(rounds, (struct due){due.items + first, past - first});
    }
    free(due.items);
    return due.count;
}
