/* Reads sleepers through the task iterator, where that pays. Whichever it does not yield are left to /proc. */
#include "capture_rounds.h"
#include "vstack/base/turns.h"
#include "vstack/proc/cpu_clocks.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    WORTH_LOADING = 150, /* threads, on which the iterator saves about the time that it takes to load */
    PASSED_OVER = 12,    /* threads, which a pass goes by in the time that it takes to begin another */
    LONG_PASS = 2048,    /* threads, which take longer than the unpacking of a C library's debug info */
    ONE_CPU_BATCH = 128  /* threads, whose copies stay in its cache */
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

/* One pass, which several readers may share. Each takes a batch through all steps, so its copies stay in one CPU's
 * cache. Only the copying of stacks is done by more than one at a time. */
struct shared_pass {
    struct vs_capture_rounds *rounds;
    struct due due;
    struct vs_task_pass *pass;
    unsigned copiers; /* of each batch's stacks */
    size_t batch_size;
    pthread_mutex_t taking; /* for the first look, and `batches` */
    size_t batches;
    struct vs_turns recording; /* by the number of the batch; also for the second look */
};

/* Returns the batch's number. */
static size_t take_batch(struct shared_pass *shared, struct vs_read_batch *batch)
{
    const struct vs_engine *engine = shared->rounds->engine;
    pthread_mutex_lock(&shared->taking);
    batch->count = vs_engine_must_finish(engine)
                       ? 0
                       : engine->sources->iterator.next(shared->pass, batch->copies, shared->batch_size);
    size_t number = shared->batches;
    shared->batches += batch->count > 0;
    pthread_mutex_unlock(&shared->taking);
    return number;
}

static void copy_stacks(const struct shared_pass *shared, struct vs_read_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct vs_thread_capture **found = bsearch(&batch->copies[i].tid, shared->due.items, shared->due.count,
                                                   sizeof *shared->due.items, compare_with_tid);
        batch->captures[i] = found ? *found : NULL;
        batch->copies[i].request = found ? &(*found)->request : NULL;
    }
    vs_read_each(batch, shared->copiers);
}

static void record_batch(const struct vs_read_batch *batch)
{
    struct vs_capture_rounds *rounds = batch->rounds;
    vs_learn_clocks(rounds->engine, batch->copies, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->copies[i].result != VS_READ_ASLEEP)
            continue;
        batch->captures[i]->next = VS_NEXT_ITERATE; /* unless the copy was enough */
        vs_record_read(rounds, batch->captures[i], &batch->copies[i]);
        rounds->iterated++;
    }
}

static void read_batches(void *context, size_t reader)
{
    (void)reader;
    struct shared_pass *shared = context;
    const struct vs_thread_iterator *iterator = &shared->rounds->engine->sources->iterator;
    VS_AUTOFREE struct vs_thread_capture **captures = vs_realloc(NULL, shared->batch_size, sizeof *captures);
    VS_AUTOFREE struct vs_thread_copy *copies = vs_realloc(NULL, shared->batch_size, sizeof *copies);
    struct vs_read_batch batch = {shared->rounds, &iterator->stacks, captures, .copies = copies};
    for (size_t number; number = take_batch(shared, &batch), batch.count;) {
        copy_stacks(shared, &batch);
        vs_turns_await(&shared->recording, number);
        iterator->confirm(shared->pass, copies, batch.count);
        record_batch(&batch);
        vs_turns_pass(&shared->recording);
        for (size_t i = 0; i < batch.count; i++)
            vs_thread_copy_free(&copies[i]);
    }
}

static unsigned count_readers(const struct vs_process_capture *captured, size_t threads)
{
    /* A runtime's reader has state that copying and recording both use. */
    if (threads <= VS_READ_BATCH || captured->handle->runtime || captured->live.while_still.call)
        return 1;
    return (threads < LONG_PASS ? vs_watchdog_idle_threads : vs_watchdog_threads)(captured->live.watchdog);
}

static void run_pass(struct vs_capture_rounds *rounds, struct due due, pid_t tid)
{
    const struct vs_thread_iterator *iterator = &rounds->engine->sources->iterator;
    const struct vs_process_capture *captured = due.items[0]->captured;
    size_t threads = tid ? 1 : (size_t)captured->handle->process->thread_count + 1;
    unsigned readers = count_readers(captured, threads);
    unsigned copiers = readers > 1 ? 1 : vs_watchdog_idle_threads(captured->live.watchdog);
    size_t room = VS_MAX(vs_room_for_copies(rounds, due.items[0]) / readers, (size_t)1);
    struct shared_pass shared = {
        .rounds = rounds,
        .due = due,
        .pass = iterator->begin(rounds->engine->task_programs, &captured->live, tid),
        .copiers = copiers,
        .batch_size = VS_MIN(VS_MIN(threads, room), copiers > 1 ? (size_t)VS_READ_BATCH : (size_t)ONE_CPU_BATCH),
        .taking = PTHREAD_MUTEX_INITIALIZER,
        .recording = VS_TURNS_INITIALIZER,
    };
    vs_parallel_for(readers, readers, read_batches, &shared);
    iterator->end(shared.pass);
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
