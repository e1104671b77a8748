/* From one copy of a thread to its record, and to the gentlest way of getting what is still missing. */
#include "capture_rounds.h"
#include "dump/values/kept_stacks.h"
#include "vstack/capture/perf.h"

#include <errno.h>
#include <string.h>

#define LATE_NOTE "it did not stop in time (--stop-timeout)"

enum {
    MOST_STOP_TRIES = VS_STACK_PIECES + 3,
    WAIT_IN_STOP_TIMEOUTS = 5,
    WAIT_SHARE = 4, /* of the timeout */
    MOST_SAMPLES = 8,
    MOST_STARVINGS = 3,
    LONGEST_CALL_INSTRUCTION = 4
};

static void finish(struct vs_thread_capture *item, const char *note)
{
    item->next = VS_NEXT_NONE;
    item->thread->note = note;
}

static void record_running(struct vs_thread *thread)
{
    thread->state = 'R';
    thread->last_ran_ms = 0;
    thread->syscall.name = thread->wchan = NULL;
    thread->kernel_frames.count = 0;
}

/* New mappings, or another program altogether, are worth one more try. */
static bool renew_maps(struct vs_thread_capture *item)
{
    if (item->maps_renewed || !item->captured->live.space)
        return false;
    return item->maps_renewed = item->captured->maps_stale = true;
}

/* Returns whether another copy would take the walk further. */
static bool unwind(struct vs_capture_rounds *rounds, struct vs_thread_capture *item, struct vs_thread_copy *copy,
                   enum vs_capture capture)
{
    struct vs_engine *engine = rounds->engine;
    bool sampled = copy->result == VS_READ_SAMPLED;
    struct vs_stack_input input = {
        .space = item->captured->live.space,
        .regs = &copy->regs,
        .stack = vs_stack_copy_memory(&copy->stack),
        .depth = rounds->depth ?: engine->options->depth,
        .keep_registers = rounds->for_args,
        .runtime = item->captured->handle->runtime,
        .runtime_frames = sampled ? NULL : &copy->runtime_frames,
        .tid = copy->tid,
        .pthread = copy->pthread,
        .moved_on = sampled,
    };
    struct vs_built_stack stack = vs_stack_build(&engine->stack_builder, &input, rounds->frames_arena);
    if (rounds->for_args) {
        vs_drop_kept_stack(engine, item->thread->frames);
        vs_keep_stack(engine, stack.frames, copy);
    }
    vs_stack_publish(&stack, item->thread);
    const struct vs_retry_hint *retry = &stack.retry;
    rounds->retry = *retry;
    item->thread->capture = capture;
    item->thread->pthread = copy->pthread;
    item->thread->note = NULL;
    if ((retry->left_mappings || !copy->stack.count) && renew_maps(item))
        return true;
    if (!retry->missing_address || !copy->stack.count)
        return false;
    if (!vs_space_mapping(item->captured->live.space, retry->missing_address))
        return renew_maps(item);
    bool asked_before = item->request.count && item->request.further[item->request.count - 1] == retry->missing_address;
    return !asked_before && vs_stack_request_add(&item->request, retry->missing_address);
}

static void note_tracer(struct vs_capture_rounds *rounds, const struct vs_thread_capture *item)
{
    struct vs_thread *thread = item->thread;
    thread->tracer = rounds->engine->sources->tracer(item->captured->live.tasks, thread->tid);
    if (thread->tracer)
        thread->note = vs_arena_format(rounds->frames_arena, "not stopped: %d traces it", thread->tracer);
}

static void settle_sleeper(struct vs_capture_rounds *rounds, struct vs_thread_capture *item,
                           const struct vs_thread_copy *copy)
{
    item->next = VS_NEXT_NONE;
    item->stoppable = vs_stop_is_possible(copy);
    if (copy->stat.state == 't')
        note_tracer(rounds, item);
    else if (!item->stoppable && rounds->stop == VS_STOP_ALL)
        item->thread->note = "not stopped: it cannot be, where it waits";
    bool has_all = __builtin_popcount(copy->regs.known) == item->captured->live.arch->register_count;
    if (!rounds->retry.wants_registers || has_all || item->late || item->stop_tries >= MOST_STOP_TRIES)
        return;
    struct vs_capture_facts facts = {rounds->stop, .asleep = true,
                                     .call_restarts = vs_stop_is_harmless(item->captured->live.arch, copy),
                                     .can_iterate = rounds->engine->may_iterate && !item->iterated};
    item->computes = false;
    item->next = vs_capture_policy(&facts);
    if (!facts.call_restarts && rounds->stop == VS_STOP_IF_NEEDED && item->stoppable && !item->thread->complete)
        item->thread->note = "not stopped for its registers: that would disturb its call (--stop-all does it anyway)";
}

/* A futex on the waiter's own stack has been read already. A look that is one of many has no arena to keep it in. */
static void keep_futex(struct vs_capture_rounds *rounds, struct vs_thread_copy *copy, struct vs_syscall *call)
{
    uint8_t bytes[2 * VS_FUTEX_REACH];
    struct vs_memory stack = vs_stack_copy_memory(&copy->stack);
    if (rounds->frames_arena == rounds->engine->arena && vs_same_text(call->name, "futex") &&
        vs_memory_read(&stack, call->args[0] - VS_FUTEX_REACH, bytes, sizeof bytes))
        call->around_futex = vs_arena_copy(rounds->frames_arena, bytes, 1, sizeof bytes);
}

static void handle_sleeper(struct vs_capture_rounds *rounds, struct vs_thread_capture *item,
                           struct vs_thread_copy *copy)
{
    struct vs_thread *thread = item->thread;
    thread->state = copy->stat.state;
    vs_record_call(rounds->engine, copy, thread);
    keep_futex(rounds, copy, &thread->syscall);
    vs_record_kernel_state(rounds->engine, copy, rounds->frames_arena, thread);
    if (!item->captured->live.space)
        finish(item, "the memory of its process cannot be read");
    else if (!unwind(rounds, item, copy, VS_CAPTURE_NO_STOP))
        settle_sleeper(rounds, item, copy);
}

static void extend_history(struct vs_capture_rounds *rounds, struct vs_thread_capture *item)
{
    const struct vs_live_process *live = &item->captured->live;
    item->history = item->history ?: VS_NEW(rounds->frames_arena, struct vs_run_history);
    struct vs_run_history *history = item->history;
    const struct vs_sources *sources = rounds->engine->sources;
    struct vs_run_stats now;
    if (!sources->run_stats(live, item->thread->tid, &now)) {
        history->looks = 0;
        return;
    }
    now.stops = history->stops;
    bool slept = !history->looks || now.sleeps - history->last.sleeps > now.stops - history->last.stops;
    /* Where an EINTR cannot be undone, any call that sleeps is at risk. */
    if (slept && !history->sleeps_matter)
        history->sleeps_matter = !live->arch->restarts_after_stop || now.bytes == VS_UNKNOWN ||
                                 sources->may_have_socket(live, item->thread->tid);
    vs_run_history_add(history, &now);
}

static struct vs_capture_facts facts_of_running(struct vs_capture_rounds *rounds, struct vs_thread_capture *item)
{
    /* A sample holds nothing but the stack. */
    struct vs_capture_facts facts = {rounds->stop, .can_sample = !item->request.data && !item->sample_failed &&
                                                                 item->samples < MOST_SAMPLES};
    if (facts.can_sample || rounds->stop != VS_STOP_IF_NEEDED)
        return facts;
    extend_history(rounds, item);
    item->waiting_since = item->waiting_since ?: vs_now();
    facts.history = item->history;
    facts.waited = vs_now() - item->waiting_since;
    /* A look that is one of many must not prefer sleep to work, and its history grows from look to look. */
    const struct vs_run_options *options = rounds->engine->options;
    if (!item->captured->histories)
        facts.patience = VS_MIN(options->stop_timeout * WAIT_IN_STOP_TIMEOUTS, options->timeout / WAIT_SHARE);
    return facts;
}

static const char *why_no_stack(const struct vs_capture_rounds *rounds, const struct vs_thread_capture *item)
{
    if (!item->sample_failed)
        return "it kept running, and no sample of it could be used";
    if (rounds->stop == VS_STOP_NEVER)
        return "it is running, and may not be stopped";
    return "not stopped: it may be in a read or write that a stop would cut short, and perf events cannot be had "
           "(--stop-all stops it anyway)";
}

static void handle_running(struct vs_capture_rounds *rounds, struct vs_thread_capture *item)
{
    if (!item->thread->frames.count) {
        record_running(item->thread);
        item->thread->note = rounds->stop == VS_STOP_ALL ? vs_not_reached : why_no_stack(rounds, item);
    }
    item->stoppable = true;
    if (!item->captured->live.space) {
        finish(item, "the memory of its process cannot be read");
        return;
    }
    struct vs_capture_facts facts = facts_of_running(rounds, item);
    item->next = item->stop_tries < MOST_STOP_TRIES ? vs_capture_policy(&facts) : VS_NEXT_NONE;
    item->computes = item->next == VS_NEXT_STOP;
    rounds->waiting |= item->next == VS_NEXT_ASLEEP;
}

/* Further pieces come only with a sample in user code. So they are not asked for where the next sample may do without,
 * nor for a look that is one of many, which must not prefer that code to the kernel's. */
static void prepare_next_sample(struct vs_thread_capture *item, const struct vs_thread_copy *last)
{
    const struct vs_stack_piece *top = &last->stack.pieces[0];
    bool ended_early = item->samples == 1 && top->size < VS_PERF_MOST_STACK;
    if (ended_early)
        vs_stack_touch(last->live->space, top->start, VS_PERF_MOST_STACK);
    item->request.in_samples = !ended_early && !item->captured->histories;
}

static void handle_sample(struct vs_capture_rounds *rounds, struct vs_thread_capture *item, struct vs_thread_copy *copy)
{
    record_running(item->thread);
    bool again = unwind(rounds, item, copy, VS_CAPTURE_NO_STOP) || rounds->retry.missing_address;
    again |= rounds->retry.may_sleep_now && item->samples + 1 < MOST_SAMPLES;
    /* The next try may find it asleep, where any depth can be read. */
    item->next = again ? VS_NEXT_ASLEEP : VS_NEXT_NONE;
    item->samples++;
    if (!rounds->retry.missing_address)
        return;
    item->thread->note = "a sample holds only the top of a stack; --stop-all gives the rest, but may cut a write short";
    prepare_next_sample(item, copy);
}

/* A stop is no way out: it needs a CPU too, and would end the call that the thread is in. */
static void handle_starved(struct vs_thread_capture *item)
{
    if (++item->starvings < MOST_STARVINGS)
        item->next = VS_NEXT_ASLEEP;
    else if (item->thread->frames.count)
        item->next = VS_NEXT_NONE;
    else
        finish(item, "it got no CPU or stayed in the kernel for all of --stop-timeout, and a stop might disturb it");
}

/* Whether a held thread is in the sleep that was read before. Some kernels have moved its pc back onto the call. */
static bool is_still_asleep(const struct vs_arch *arch, const struct vs_thread *thread, struct vs_thread_copy *held)
{
    if (thread->state == 'R' || !thread->frames.count)
        return false;
    uint64_t pc = thread->frames.items[0].pc;
    if (pc - held->regs.pc > (arch->restarts_after_stop ? 0 : LONGEST_CALL_INSTRUCTION))
        return false;
    /* The first may already hold the result. */
    size_t first = arch->restarts_after_stop ? 0 : 1;
    for (size_t i = first; thread->syscall.name && i < VS_COUNT(held->point.args); i++)
        if (thread->syscall.args[i] != held->point.args[i])
            return false;
    held->regs.pc = pc;
    return true;
}

static void handle_held(struct vs_capture_rounds *rounds, struct vs_thread_capture *item, struct vs_thread_copy *copy)
{
    struct vs_thread *thread = item->thread;
    if (!is_still_asleep(item->captured->live.arch, thread, copy)) {
        record_running(thread);
        vs_record_call(rounds->engine, copy, thread);
    }
    bool again = unwind(rounds, item, copy, VS_CAPTURE_PTRACE);
    if (!again || ++item->stop_tries >= MOST_STOP_TRIES)
        item->next = VS_NEXT_NONE;
    else /* each stop is judged anew */
        item->next = rounds->stop == VS_STOP_ALL || item->computes ? VS_NEXT_STOP : VS_NEXT_ASLEEP;
    if (copy->cut_short)
        thread->note = "the stop may have ended a write early, which then returned a short count";
}

static void handle_refusal(struct vs_capture_rounds *rounds, struct vs_thread_capture *item, int code)
{
    struct vs_thread *thread = item->thread;
    enum vs_next_read refused = item->next;
    if (code == EWOULDBLOCK && refused != VS_NEXT_STOP) {
        finish(item, "not read: its entry in /proc does not answer");
        return;
    }
    struct vs_stat stat;
    if (rounds->engine->sources->stat(item->captured->live.tasks, thread->tid, &stat) ? stat.exiting
                                                                                      : vs_means_gone(errno)) {
        item->next = VS_NEXT_NONE;
        vs_record_exit(thread);
        return;
    }
    if (code == EMFILE || code == ENFILE || code == ENOMEM)
        vs_watchdog_omit(rounds->engine->watchdog);
    const char *failed = refused == VS_NEXT_STOP ? "not stopped" : "not read";
    finish(item, vs_arena_format(rounds->frames_arena, "%s: %s", failed, strerror(code)));
    if (refused != VS_NEXT_STOP || thread->frames.count)
        return;
    note_tracer(rounds, item);
    thread->tracer = 0; /* it is traced, but not held */
    if (!item->sample_failed && !item->samples && !item->request.data)
        item->next = VS_NEXT_SAMPLE;
}

static void handle_late(struct vs_capture_rounds *rounds, struct vs_thread_capture *item)
{
    item->thread->note = LATE_NOTE;
    /* It may have gone into a sleep that no signal ends, and can be read there. */
    bool first = !item->late && !item->thread->frames.count;
    item->late = true;
    item->next = first && rounds->stop != VS_STOP_ALL ? VS_NEXT_ASLEEP : VS_NEXT_NONE;
    item->stoppable = false;
}

/* Returns false for a thread that has no user stack to look for. */
static bool record_state(struct vs_capture_rounds *rounds, struct vs_thread_capture *item,
                         const struct vs_thread_copy *copy)
{
    struct vs_thread *thread = item->thread;
    if (thread->frames.count)
        return true;
    vs_record_stat(rounds->engine, item->captured->handle->process, &copy->stat, thread);
    if (vs_has_user_stack(thread))
        return true;
    item->next = VS_NEXT_NONE;
    if (copy->result == VS_READ_ASLEEP)
        vs_record_kernel_state(rounds->engine, copy, rounds->frames_arena, thread);
    return false;
}

static void count_stop(struct vs_thread_capture *item, const struct vs_thread_copy *copy)
{
    item->thread->stops++;
    item->thread->pause_us = VS_MAX(item->thread->pause_us, copy->pause / VS_US);
    if (item->history)
        item->history->stops++;
}

void vs_record_read(struct vs_capture_rounds *rounds, struct vs_thread_capture *item, struct vs_thread_copy *copy)
{
    if (copy->pause)
        count_stop(item, copy);
    if (copy->stat.state && !record_state(rounds, item, copy))
        return;
    switch (copy->result) {
    case VS_READ_NOT_TRIED:
        break;
    case VS_READ_ASLEEP:
        handle_sleeper(rounds, item, copy);
        break;
    case VS_READ_SAMPLED:
        handle_sample(rounds, item, copy);
        break;
    case VS_READ_HELD:
        handle_held(rounds, item, copy);
        break;
    case VS_READ_RUNNING:
        if (item->late)
            finish(item, LATE_NOTE);
        else
            handle_running(rounds, item);
        break;
    case VS_READ_UNSAMPLED:
        item->sample_failed = true;
        item->next = VS_NEXT_ASLEEP;
        break;
    case VS_READ_STARVED:
        handle_starved(item);
        break;
    case VS_READ_UNSAFE_TO_STOP:
        item->stop_tries++;
        item->next = VS_NEXT_ASLEEP;
        break;
    case VS_READ_LATE:
        handle_late(rounds, item);
        break;
    case VS_READ_REFUSED:
        handle_refusal(rounds, item, copy->error);
        break;
    case VS_READ_GONE:
        item->next = VS_NEXT_NONE;
        if (!item->thread->frames.count)
            vs_record_exit(item->thread);
        break;
    }
}
