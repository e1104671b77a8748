/* Reads sleepers through the task iterator, where that pays. Whichever it does not yield are left to /proc. */
#include "capture_rounds.h"

#include <stdlib.h>

enum {
    WORTH_LOADING = 100, /* threads, which /proc takes as long to read as the kernel takes to load the programs */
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
    bool wanted = engine->options->capture == VS_CAPTURE_BY_BPF || rounds->captures.count >= WORTH_LOADING;
    if (wanted && engine->may_iterate)
        VS_EACH (item, &rounds->captures)
            if (item->captured->live.space)
                item->next = VS_NEXT_ITERATE;
}

static int compare_with_tid(const void *tid, const void *item)
{
    return VS_COMPARE(*(const pid_t *)tid, (*(struct vs_thread_capture *const *)item)->thread->tid);
}

static int compare_tids(const void *a, const void *b)
{
    return compare_with_tid(&(*(struct vs_thread_capture *const *)a)->thread->tid, b);
}

static void read_batch(struct vs_read_batch *batch, struct vs_task_pass *pass, struct due due)
{
    struct vs_capture_rounds *rounds = batch->rounds;
    for (size_t i = 0; i < batch->count; i++) {
        struct vs_thread_capture **found =
            bsearch(&batch->copies[i].tid, due.items, due.count, sizeof *due.items, compare_with_tid);
        batch->captures[i] = found ? *found : NULL;
        batch->copies[i].request = found ? &(*found)->request : NULL;
    }
    vs_read_each(batch);
    rounds->engine->sources->iterator.confirm(pass, batch->copies);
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

static void run_pass(struct vs_capture_rounds *rounds, struct due due, pid_t tid)
{
    const struct vs_thread_iterator *iterator = &rounds->engine->sources->iterator;
    const struct vs_process_capture *captured = due.items[0]->captured;
    struct vs_task_pass *pass = iterator->begin(rounds->engine->task_programs, &captured->live, tid);
    size_t size = tid ? 1 : VS_MIN((size_t)captured->handle->process->thread_count + 1, (size_t)VS_READ_BATCH);
    struct vs_read_batch batch = {rounds, &iterator->stacks, vs_realloc(NULL, size, sizeof *batch.captures),
                                  .copies = vs_realloc(NULL, size, sizeof *batch.copies)};
    while (!vs_engine_must_finish(rounds->engine) &&
           (batch.count = iterator->next(pass, batch.copies, VS_MIN(size, vs_room_for_copies(rounds, due.items[0])))))
        read_batch(&batch, pass, due);
    free(batch.captures);
    free(batch.copies);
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
