/*
 * Reads threads in rounds, gentlest way first: as they sleep, then by a sample, then by a stop.
 * Sleepers go in batches, each unwound before the next is copied, so that few copies exist at a time.
 */
#include "capture_rounds.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_SAMPLE_DELAY (100 * VS_US)
#define LATER_SAMPLE_DELAY (500 * VS_US)

enum {
    MOST_ROUNDS = 40
};

/* A thread that has just got its CPU back first runs the handlers of any signals that came meanwhile. A sample taken
 * on their alternate stack lacks the stack that they interrupted, so a second try lets them finish. */
static int64_t sample_delay(const struct vs_read_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->captures[i]->samples)
            return LATER_SAMPLE_DELAY;
    return FIRST_SAMPLE_DELAY;
}

static void read_together(struct vs_read_batch *batch)
{
    const struct vs_engine *engine = batch->rounds->engine;
    VS_STEP(step, engine->watchdog, "%s", batch->source->step);
    vs_step_may_wait(&step);
    struct vs_read_terms terms = {VS_MIN(engine->options->stop_timeout, engine->capture_until - vs_now()),
                                  sample_delay(batch), batch->rounds->stop == VS_STOP_ALL};
    if (!step.banned)
        batch->source->read_all(batch->copies, batch->count, &terms);
    for (size_t i = 0; step.banned && i < batch->count; i++) {
        batch->copies[i].result = batch->source->if_banned;
        batch->copies[i].error = ECANCELED;
    }
}

static void run_batch(struct vs_read_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct vs_thread_capture *item = batch->captures[i];
        batch->copies[i] = (struct vs_thread_copy){.live = &item->captured->live,
                                                   .tid = item->thread->tid,
                                                   .request = &item->request,
                                                   .evidence = item->computes ? item->history : NULL};
    }
    if (batch->source->read_one)
        vs_read_each(batch, vs_watchdog_idle_threads(batch->rounds->engine->watchdog));
    else
        read_together(batch);
    vs_learn_clocks(batch->rounds->engine, batch->copies, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        vs_record_read(batch->rounds, batch->captures[i], &batch->copies[i]);
        vs_thread_copy_free(&batch->copies[i]);
    }
}

/* Returns whether any thread was waiting to be read in this way. */
static bool read_all_by(struct vs_capture_rounds *rounds, enum vs_next_read next, const struct vs_thread_source *source)
{
    VS_VEC(struct vs_thread_capture *) due = {0};
    VS_EACH (item, &rounds->captures)
        if (item->next == next)
            VS_PUSH(&due, item);
    if (!due.count)
        return false;
    size_t size = source->read_one ? VS_MIN(due.count, (size_t)VS_READ_BATCH) : due.count;
    struct vs_read_batch batch = {rounds, source, .copies = vs_realloc(NULL, size, sizeof *batch.copies)};
    for (size_t done = 0; done < due.count && !vs_engine_must_finish(rounds->engine); done += batch.count) {
        batch.captures = due.items + done;
        size_t room = vs_room_for_copies(rounds, due.items[done]);
        batch.count = VS_MIN(VS_MIN(size, room), due.count - done);
        run_batch(&batch);
    }
    free(batch.copies);
    free(due.items);
    return true;
}

static void renew_stale_maps(struct vs_capture_rounds *rounds)
{
    for (struct vs_process_capture *captured = rounds->processes; captured < rounds->processes + rounds->process_count;
         captured++) {
        if (!captured->maps_stale)
            continue;
        vs_space_refresh(captured->live.space);
        captured->live.arch = vs_space_arch(captured->live.space) ?: captured->live.arch;
        captured->maps_stale = false;
    }
}

static void run_rounds(struct vs_capture_rounds *rounds)
{
    const struct vs_sources *sources = rounds->engine->sources;
    bool busy = true;
    /* Waiting has a limit of its own, in time. */
    for (unsigned round = 0; busy && round < MOST_ROUNDS; round += !rounds->waiting) {
        rounds->waiting = false;
        busy = read_all_by(rounds, VS_NEXT_ASLEEP, &sources->procfs);
        busy |= vs_iterate(rounds);
        busy |= read_all_by(rounds, VS_NEXT_SAMPLE, &sources->perf);
        busy |= read_all_by(rounds, VS_NEXT_STOP, &sources->ptrace);
        renew_stale_maps(rounds);
        if (rounds->waiting)
            vs_sleep(VS_MS);
    }
}

/* The first pass has kept what a stop erases, and found out how much of each stack to copy. */
static void hold_all_together(struct vs_capture_rounds *rounds)
{
    VS_EACH (item, &rounds->captures)
        if (item->stoppable && !item->thread->exited)
            item->next = VS_NEXT_STOP;
    run_rounds(rounds);
}

static void read_kernel_thread(struct vs_capture_rounds *rounds, const struct vs_live_process *live,
                               struct vs_thread *thread)
{
    thread->note = NULL;
    vs_look_at_kernel_state(rounds->engine, live->tasks, rounds->frames_arena, thread);
    thread->capture = thread->kernel_frames.count ? VS_CAPTURE_NO_STOP : VS_CAPTURE_NONE;
}

static void add_threads(struct vs_capture_rounds *rounds, struct vs_process_capture *captured)
{
    struct vs_process_handle *handle = captured->handle;
    const struct vs_arch *arch = handle->space ? vs_space_arch(handle->space) : NULL;
    captured->live = (struct vs_live_process){
        .watchdog = rounds->engine->watchdog,
        .pid = handle->process->pid,
        .tasks = captured->live.tasks,
        .space = arch ? handle->space : NULL,
        .arch = arch ?: vs_arch_native(),
        .kernel_stacks = rounds->engine->options->kernel_stacks,
        .while_still = vs_runtime_still_hook(handle->runtime),
    };
    for (size_t i = 0; i < captured->thread_count; i++) {
        struct vs_thread *thread = &captured->threads[i];
        if (handle->process->kernel)
            read_kernel_thread(rounds, &captured->live, thread);
        else if (thread->kernel_only || vs_has_user_stack(thread))
            VS_PUSH(&rounds->captures,
                    (struct vs_thread_capture){.captured = captured,
                                               .thread = thread,
                                               .request.data = captured->data ? &captured->data[i] : NULL,
                                               .history = captured->histories ? captured->histories[i] : NULL});
    }
}

/* Whatever kept a thread's stack from us, there is none to miss if the thread has since begun to exit. */
static void record_exiting(struct vs_capture_rounds *rounds)
{
    VS_EACH (item, &rounds->captures) {
        const struct vs_process *process = item->captured->handle->process;
        if (!vs_thread_lacks_stack(process, item->thread) || vs_engine_must_finish(rounds->engine))
            continue;
        VS_PROCESS_STEP(step, rounds->engine->watchdog, "reading the threads", process->pid);
        struct vs_stat stat;
        if (step.banned)
            continue;
        if (!rounds->engine->sources->stat(item->captured->live.tasks, item->thread->tid, &stat)) {
            if (vs_means_gone(errno))
                vs_record_exit(item->thread);
        } else if (stat.exiting || (stat.killed && stat.state == 'R')) {
            stat.exiting = true;
            vs_record_stat(rounds->engine, process, &stat, item->thread);
        }
    }
}

void vs_capture_rounds_run(struct vs_capture_rounds *rounds)
{
    size_t threads = 0;
    for (size_t i = 0; i < rounds->process_count; i++)
        threads += rounds->processes[i].thread_count;
    VS_RESERVE(NULL, &rounds->captures, threads);
    vs_populate(rounds->captures.items, threads * sizeof *rounds->captures.items);
    for (size_t i = 0; i < rounds->process_count; i++)
        if (rounds->processes[i].live.tasks >= 0)
            add_threads(rounds, &rounds->processes[i]);
    vs_choose_first_source(rounds);
    run_rounds(rounds);
    if (rounds->iterated)
        vs_debug(rounds->engine->watchdog, "the task iterator gave %zu copies", rounds->iterated);
    if (rounds->stop == VS_STOP_ALL)
        hold_all_together(rounds);
    record_exiting(rounds);
    free(rounds->captures.items);
}
