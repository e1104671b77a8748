/* One attempt at an observation. A later one takes up where the one before was lost. */
#include "descriptors.h"

#include <pthread.h>

#define LONGEST_ROUND (20 * VS_MS)
/* Python's frames are in no sample, and are read when the sample is. */
#define SHORT_ROUND (500 * VS_US)
/* A thread's last moments in the kernel come after the sideband records of its exit. */
#define LINGER VS_SECOND

/* Returns when the next round is due. */
static int64_t do_round(struct vs_profiler *profiler)
{
    int64_t horizon = vs_now();
    vs_profiler_read(profiler, horizon);
    int64_t due = horizon + (horizon - profiler->heap_frames_seen < LINGER ? SHORT_ROUND : LONGEST_ROUND);
    vs_descriptors_settle(profiler, horizon);
    vs_thread_table_prune(profiler, horizon - LINGER);
    int64_t wanted = profiler->ops->round(profiler, horizon);
    return VS_MIN(wanted, due);
}

static void run_until_end(struct vs_profiler *profiler)
{
    int64_t began = profiler->shared->began, duration = profiler->asked->duration;
    int64_t end = duration ? began + duration : INT64_MAX, next_check = 0;
    for (int64_t now; (now = vs_now()) < end && !vs_engine_must_finish(&profiler->engine);) {
        profiler->profile->duration_ns = now - began;
        if (now >= next_check) {
            if (!vs_profiler_has_targets(profiler)) {
                if (!profiler->asked->program)
                    vs_profiler_notice(profiler, NULL, "ended early: no target is left");
                return;
            }
            next_check = now + LONGEST_ROUND / 2;
        }
        int64_t due = do_round(profiler), pause = VS_MIN(due, end) - vs_now();
        if (profiler->perf)
            vs_perf_wait(profiler->perf, pause);
        else
            vs_sleep(pause);
    }
}

static void stop_events(struct vs_profiler *profiler)
{
    struct vs_profiler_shared *shared = profiler->shared;
    /* The events go on for a last round: its descriptors are certain only if calls that close them are still seen. */
    profiler->until = vs_now();
    do_round(profiler);
    if (profiler->perf)
        vs_perf_stop(profiler->perf);
    vs_profiler_read(profiler, vs_now());
    for (struct vs_profiled_thread *thread = profiler->table.threads; thread; thread = thread->hh.next)
        profiler->ops->leave(profiler, thread, profiler->until);
    vs_descriptors_settle(profiler, INT64_MAX);
    profiler->profile->duration_ns = profiler->until - shared->began;
    shared->ended = profiler->until;
}

/* A report names its process by the threads that had events. Without any, a sole target is still worth naming. */
static void name_idle_target(struct vs_profiler *profiler)
{
    struct vs_profiled_thread *first = NULL;
    for (struct vs_profiled_thread *thread = profiler->table.threads; thread; thread = thread->hh.next) {
        if (!vs_thread_table_wants(thread))
            continue;
        if (first && first->process != thread->process)
            return;
        first = first ?: thread;
    }
    if (first)
        vs_thread_table_record(profiler, first);
}

/* The master of a server idles while its children work. */
static void point_to_children(struct vs_profiler *profiler)
{
    vs_process_list processes = {0};
    vs_error_free(vs_process_list_read(&processes));
    size_t children = 0;
    VS_EACH (entry, &processes) {
        const struct vs_profiled_process *parent = vs_thread_table_process(&profiler->table, entry->ppid);
        const struct vs_profiled_process *child = vs_thread_table_process(&profiler->table, entry->pid);
        children += parent && parent->wanted && !(child && child->member);
    }
    free(processes.items);
    if (children)
        vs_profiler_notice(profiler, "add --tree", "child processes are left out: %zu", children);
}

static void tell_limits(struct vs_profiler *profiler)
{
    VS_EACH (notice, &profiler->engine.snapshot->notices)
        vs_notice_add(profiler->profile->arena, &profiler->profile->notices, notice->message, notice->hint);
    if (profiler->throttled)
        vs_profiler_notice(profiler, "lower --rate, or raise kernel.perf_event_max_sample_rate",
                           "the kernel throttled the sampling, so samples are missing");
    if (profiler->table.children_left_out)
        vs_profiler_notice(profiler, "add --tree", "child processes that started meanwhile are left out: %zu",
                           profiler->table.children_left_out);
    else if (!profiler->profile->tallies.count && !profiler->table.descendants && !profiler->table.everyone)
        point_to_children(profiler);
    if (profiler->aggregator.overflows.count)
        vs_profiler_notice(profiler, NULL, "threads past the first %d are lumped together", VS_MOST_THREADS);
    if (profiler->aggregator.files_merged)
        vs_profiler_notice(profiler, NULL, "files past the first %d are lumped together", VS_MOST_FILES);
}

static struct vs_error *begin(struct vs_profiler *profiler)
{
    struct vs_profiler_shared *shared = profiler->shared;
    bool resumes = shared->began;
    struct vs_error *error = profiler->ops->prepare(profiler) ?: vs_profiler_attach(profiler);
    if (error)
        return error;
    profiler->profile->source = profiler->perf ? VS_PROFILE_FROM_PERF : VS_PROFILE_FROM_DUMPS;
    /* The time that a fault took does not count, so that rates stay true. */
    profiler->aggregator.began = vs_now() - profiler->profile->duration_ns;
    if (resumes)
        shared->began = profiler->aggregator.began;
    error = profiler->ops->start(profiler);
    if (error)
        return error;
    if (resumes) {
        profiler->profile->partial = true;
        vs_profiler_notice(profiler, NULL, "events were lost while vstack recovered from a fault");
    } else if (!shared->began) {
        /* Until the last probe is in place, a count of functions is not whole. */
        shared->began = profiler->aggregator.began = vs_now();
    }
    if (profiler->asked->program)
        vs_launch_release(&shared->launch);
    return NULL;
}

static void *close_events(void *perf)
{
    vs_perf_free(perf);
    return NULL;
}

static void observe(struct vs_profiler *profiler)
{
    size_t told = profiler->profile->notices.count;
    struct vs_error *error = begin(profiler);
    if (error) {
        profiler->profile->notices.count = told; /* how it would have been done no longer matters */
        vs_profiler_say(profiler, error);
        profiler->profile->partial = true;
    } else {
        run_until_end(profiler);
        stop_events(profiler);
    }
    if (profiler->state)
        profiler->ops->finish(profiler);
    if (!profiler->profile->threads.count)
        name_idle_target(profiler);
    tell_limits(profiler);
}

static const struct vs_profiler_ops *const ops_by_kind[] = {
    [VS_PROFILE_CPU] = &vs_sampling,
    [VS_PROFILE_WALL] = &vs_sampling,
    [VS_COUNT_SYSCALLS] = &vs_syscall_counting,
    [VS_COUNT_FUNCTIONS] = &vs_function_counting,
};

void vs_profiler_work(struct vs_profiler_shared *shared, struct vs_watchdog *watchdog)
{
    struct vs_profiler profiler = {
        .shared = shared,
        .asked = shared->asked,
        .options = *shared->options,
        .watchdog = watchdog,
        .profile = shared->profile,
        .aggregator = {.profile = shared->profile},
        .ops = ops_by_kind[shared->asked->kind],
        .until = INT64_MAX,
    };
    profiler.options.kernel_stacks = true;
    vs_engine_init(&profiler.engine, &profiler.options, watchdog, shared->profile->arena);
    bool has_targets = !shared->ended && vs_thread_table_open(&profiler);
    vs_profiler_adopt_locations(&profiler);
    if (has_targets)
        observe(&profiler);

    /* The kernel takes its time to close tracepoints and probes, which can pass while locations are named. */
    struct vs_perf *perf = profiler.perf;
    profiler.perf = NULL;
    pthread_t closer;
    bool closing = perf && vs_thread_start(&closer, close_events, perf);
    if (shared->began && !shared->refused)
        vs_profiler_name(&profiler);
    if (!closing)
        vs_perf_free(perf);
    else if (shared->asked->kind == VS_COUNT_FUNCTIONS)
        pthread_join(closer, NULL); /* the target's code is its own again before vstack ends */
    else
        pthread_detach(closer);

    vs_engine_destroy(&profiler.engine);
    profiler.engine.symbolizer = NULL;
    vs_thread_table_destroy(&profiler);
    vs_aggregator_destroy(&profiler.aggregator);
    free(profiler.unsure.items);
    free(profiler.locations.items);
}
