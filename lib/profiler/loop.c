/* One attempt at an observation. A later one takes up where the one before was lost. */
#include "descriptors.h"

#include <inttypes.h>
#include <pthread.h>

#define LONGEST_ROUND (20 * VS_MS)
/* A thread's last moments in the kernel come after the news of its exit. */
#define LINGER VS_SECOND

void vs_observer_say(struct vs_observer *observer, struct vs_error *notice)
{
    vs_notice_add_error(observer->profile->arena, &observer->profile->notices, notice);
}

bool vs_observer_lost(struct vs_observer *observer, uint64_t count, const char *what, const char *hint)
{
    if (!count)
        return false;
    struct vs_error *notice =
        vs_error_new("%" PRIu64 " %s were lost: they came faster than vstack read them", count, what);
    vs_observer_say(observer, vs_error_hint(notice, "%s", hint));
    return true;
}

void vs_observer_lost_calls(struct vs_observer *observer, const char *hint)
{
    const struct vs_perf *perf = observer->perf;
    struct vs_profile *profile = observer->profile;
    uint64_t calls = vs_perf_lost(perf, VS_PERF_CALL);
    profile->lost += calls;
    if (!vs_observer_lost(observer, calls, "calls", hint))
        profile->partial |= vs_observer_lost(observer, vs_perf_lost(perf, VS_PERF_RETURN), "returns of calls", hint);
    if (observer->asked->stacks)
        profile->partial |= vs_observer_lost(observer, vs_perf_lost(perf, VS_PERF_STACK), "stacks of calls", hint);
}

static void take_record(void *context, const struct vs_perf_record *record)
{
    struct vs_observer *observer = context;
    if (record->type == VS_PERF_SAMPLE) {
        struct vs_observed_thread *thread = vs_roster_thread(observer, record->pid, record->tid);
        if (thread)
            observer->technique->sample(observer, thread, record);
        return;
    }
    observer->throttled |= record->type == VS_PERF_THROTTLED;
    if (observer->technique->news)
        observer->technique->news(observer, record);
    vs_roster_news(observer, record);
}

void vs_observer_read(struct vs_observer *observer, int64_t horizon)
{
    if (observer->perf)
        vs_perf_read(observer->perf, horizon, take_record, observer);
}

/* Returns when the next round is due. */
static int64_t do_round(struct vs_observer *observer)
{
    int64_t horizon = vs_now(), due = horizon + LONGEST_ROUND;
    vs_observer_read(observer, horizon);
    vs_descriptors_settle(observer, horizon);
    vs_roster_sweep(observer, horizon - LINGER);
    int64_t wanted = observer->technique->round ? observer->technique->round(observer, horizon) : due;
    return VS_MIN(wanted, due);
}

static void keep_watch(struct vs_observer *observer)
{
    int64_t began = observer->board->began, duration = observer->asked->duration;
    int64_t end = duration ? began + duration : INT64_MAX, next_roll_call = 0;
    for (int64_t now; (now = vs_now()) < end && !vs_engine_must_wind_up(&observer->engine);) {
        observer->profile->duration_ns = now - began;
        if (now >= next_roll_call) {
            if (!vs_observer_has_targets(observer)) {
                if (!observer->asked->program)
                    vs_observer_say(observer, vs_error_new("ended early: no target is left"));
                return;
            }
            next_roll_call = now + LONGEST_ROUND / 2;
        }
        int64_t due = do_round(observer), pause = VS_MIN(due, end) - vs_now();
        if (observer->perf)
            vs_perf_wait(observer->perf, pause);
        else
            vs_sleep(pause);
    }
}

static void wind_up(struct vs_observer *observer)
{
    struct vs_board *board = observer->board;
    /* The events go on for a last round: its descriptors are certain only if calls that close them are still seen. */
    observer->until = vs_now();
    do_round(observer);
    if (observer->perf)
        vs_perf_stop(observer->perf);
    vs_observer_read(observer, vs_now());
    if (observer->technique->leave)
        for (struct vs_observed_thread *thread = observer->roster.threads; thread; thread = thread->hh.next)
            observer->technique->leave(observer, thread, observer->until);
    vs_descriptors_settle(observer, INT64_MAX);
    observer->profile->duration_ns = observer->until - board->began;
    board->ended = observer->until;
}

/* A report names its process by the threads that had events. Without any, a sole target is still worth naming. */
static void name_idle_target(struct vs_observer *observer)
{
    struct vs_observed_thread *first = NULL;
    for (struct vs_observed_thread *thread = observer->roster.threads; thread; thread = thread->hh.next) {
        if (!vs_roster_wants(thread))
            continue;
        if (first && first->process != thread->process)
            return;
        first = first ?: thread;
    }
    if (first)
        vs_roster_task(observer, first);
}

/* The master of a server idles while its children work. */
static void point_to_children(struct vs_observer *observer)
{
    vs_census census = {0};
    struct vs_error *error = vs_census_take(&census);
    if (error)
        vs_error_free(error);
    size_t children = 0;
    VS_EACH (resident, &census) {
        const struct vs_observed_process *parent = vs_roster_process(&observer->roster, resident->ppid);
        const struct vs_observed_process *child = vs_roster_process(&observer->roster, resident->pid);
        children += parent && parent->wanted && !(child && child->member);
    }
    free(census.items);
    if (children)
        vs_observer_say(observer,
                        vs_error_hint(vs_error_new("child processes are left out: %zu", children), "add --tree"));
}

static void tell_limits(struct vs_observer *observer)
{
    VS_EACH (notice, &observer->engine.snapshot->notices)
        vs_notice_add(observer->profile->arena, &observer->profile->notices, notice->message, notice->hint);
    if (observer->throttled)
        vs_observer_say(observer,
                        vs_error_hint(vs_error_new("the kernel throttled the sampling, so samples are missing"),
                                      "lower --rate, or raise kernel.perf_event_max_sample_rate"));
    if (observer->roster.children_left_out)
        vs_observer_say(observer, vs_error_hint(vs_error_new("child processes that started meanwhile are left out: %zu",
                                                             observer->roster.children_left_out),
                                                "add --tree"));
    else if (!observer->profile->tallies.count && !observer->roster.descendants && !observer->roster.everyone)
        point_to_children(observer);
    if (observer->ledger.crowds.count)
        vs_observer_say(observer, vs_error_new("threads past the first %d are lumped together", VS_MOST_TASKS));
    if (observer->ledger.files_merged)
        vs_observer_say(observer, vs_error_new("files past the first %d are lumped together", VS_MOST_FILES));
}

static struct vs_error *begin(struct vs_observer *observer)
{
    struct vs_board *board = observer->board;
    bool resumes = board->began;
    struct vs_error *error = observer->technique->prepare(observer) ?: vs_observer_attach(observer);
    if (error)
        return error;
    observer->profile->source = observer->perf ? "perf-events" : "dumps";
    /* The time that a fault took does not count, so that rates stay true. */
    observer->ledger.began = vs_now() - observer->profile->duration_ns;
    if (resumes)
        board->began = observer->ledger.began;
    error = observer->technique->start(observer);
    if (error)
        return error;
    if (resumes) {
        observer->profile->partial = true;
        vs_observer_say(observer, vs_error_new("events were lost while vstack recovered from a fault"));
    } else if (!board->began) {
        /* Until the last probe is in place, a count of functions is not whole. */
        board->began = observer->ledger.began = vs_now();
    }
    if (observer->asked->program)
        vs_launch_release(&board->launch);
    return NULL;
}

static void *close_events(void *perf)
{
    vs_perf_free(perf);
    return NULL;
}

static void observe(struct vs_observer *observer)
{
    size_t told = observer->profile->notices.count;
    struct vs_error *error = begin(observer);
    if (error) {
        observer->profile->notices.count = told; /* how it would have been done no longer matters */
        vs_observer_say(observer, error);
        observer->profile->partial = true;
    } else {
        keep_watch(observer);
        wind_up(observer);
    }
    if (observer->state)
        observer->technique->finish(observer);
    if (!observer->profile->tasks.count)
        name_idle_target(observer);
    tell_limits(observer);
}

static const struct vs_technique *technique_for(enum vs_profile_kind kind)
{
    if (kind == VS_COUNT_SYSCALLS)
        return &vs_syscall_counting;
    return kind == VS_COUNT_FUNCTIONS ? &vs_function_counting : &vs_sampling;
}

void vs_observe(struct vs_board *board, struct vs_guard *guard)
{
    struct vs_observer observer = {
        .board = board,
        .asked = board->asked,
        .options = *board->options,
        .guard = guard,
        .profile = board->profile,
        .ledger = {.profile = board->profile},
        .technique = technique_for(board->asked->kind),
        .until = INT64_MAX,
    };
    observer.options.kernel_stacks = true;
    vs_engine_init(&observer.engine, &observer.options, guard, board->profile->arena);
    bool has_targets = !board->ended && vs_roster_open(&observer);
    vs_observer_adopt_places(&observer);
    if (has_targets)
        observe(&observer);

    /* The kernel takes its time to close tracepoints and probes, which can pass while places are named. */
    struct vs_perf *perf = observer.perf;
    observer.perf = NULL;
    pthread_t closer;
    bool closing = perf && vs_thread_start(&closer, close_events, perf);
    if (board->began && !board->refused)
        vs_observer_name(&observer);
    if (!closing)
        vs_perf_free(perf);
    else if (board->asked->kind == VS_COUNT_FUNCTIONS)
        pthread_join(closer, NULL); /* the target's code is its own again before vstack ends */
    else
        pthread_detach(closer);

    vs_engine_destroy(&observer.engine);
    observer.engine.symbolizer = NULL;
    vs_roster_destroy(&observer);
    vs_ledger_destroy(&observer.ledger);
    free(observer.unsure.items);
    free(observer.walk.frames.items);
    free(observer.places.items);
}
