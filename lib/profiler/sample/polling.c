/*
 * Sampling by the dump engine, at a random instant of each period so that no rhythm of the target is favoured.
 *
 * A sleeper is read where it sleeps, and again only once it has run. The time of a running thread is charged to
 * the next stack that is had of it: from a tick of its clock or, without perf events, from a dump.
 */
#include "profiler/descriptors.h"
#include "profiler/file_calls.h"

#include <unistd.h>

#define RESCAN_GAP (200 * VS_MS)
/* Past this, a later stack says nothing of the time that a thread ran without giving one. */
#define MOST_UNSAMPLED (150 * VS_MS)
enum {
    SPARE_DESCRIPTORS = 256
};

struct due_thread {
    struct vs_profiled_thread *thread;
    int cpu;
    bool running;
};

typedef VS_VEC(struct due_thread) due_threads;

struct round {
    struct vs_profiler *profiler;
    struct vs_poller *poller;
    bool wall;
    int64_t time, periods;
    due_threads due[2]; /* the sleepers and the runners of the process in hand that need a look */
};

void vs_poll_charge(struct vs_profiler *profiler, const struct vs_poller *poller, struct vs_profiled_thread *thread,
                    const struct vs_event *sample)
{
    thread->running = *sample;
    thread->running.weight = (uint64_t)(thread->unsampled_ns / poller->period);
    thread->unsampled_ns %= poller->period;
    if (thread->running.weight)
        vs_aggregator_add(&profiler->aggregator, &thread->running);
}

void vs_poll_leave(struct vs_profiler *profiler, const struct vs_poller *poller, struct vs_profiled_thread *thread,
                   int64_t time)
{
    if (thread->unsampled_ns >= poller->period) {
        struct vs_event sample = thread->running;
        if (!sample.thread)
            sample = (struct vs_event){.thread = vs_thread_table_record(profiler, thread), .cpu = VS_UNKNOWN};
        sample.time = time;
        vs_poll_charge(profiler, poller, thread, &sample);
    }
    vs_close_at(&thread->schedstat);
}

static void count_sleeper(const struct round *round, struct vs_profiled_thread *thread)
{
    thread->event.time = round->time;
    thread->event.weight = (uint64_t)round->periods;
    vs_aggregator_add(&round->profiler->aggregator, &thread->event);
}

static void record_look(const struct round *round, const struct due_thread *due, const struct vs_thread *seen)
{
    struct vs_profiler *profiler = round->profiler;
    struct vs_profiled_thread *thread = due->thread;
    bool running = seen->state == 'R';
    if (seen->exited || (due->running && !running))
        return;
    struct vs_event event = {
        .thread = vs_thread_table_record(profiler, thread),
        .stack = vs_profiler_thread_stack(profiler, seen),
        .syscall = seen->syscall.name,
        .cpu = running ? due->cpu : VS_UNKNOWN,
        .time = round->time,
    };
    if (vs_is_on_descriptor(event.syscall))
        event.file = vs_descriptor_path_now(profiler, thread, (int)seen->syscall.args[0]);
    if (!running) {
        thread->event = event;
        count_sleeper(round, thread);
        return;
    }
    thread->unsampled_ns += due->running ? 0 : round->periods * round->poller->period;
    if (event.stack || (!profiler->perf && thread->unsampled_ns > MOST_UNSAMPLED))
        vs_poll_charge(profiler, round->poller, thread, &event);
}

/* Runners and sleepers go apart, because only runners may be stopped. */
static void look_at(const struct round *round, struct vs_profiled_process *process, bool running)
{
    const due_threads *due = &round->due[running];
    struct vs_profiler *profiler = round->profiler;
    if (!due->count)
        return;
    struct vs_process description = {.pid = process->pid, .name = process->name, .kernel = process->of_kernel};
    struct vs_process_handle handle = {.process = &description, .start_ticks = process->start_ticks};
    handle.space = process->of_kernel ? NULL : vs_thread_table_space(profiler, process);
    handle.runtime = vs_profiler_runtime(profiler, process, vs_now());

    struct vs_arena *scratch = vs_arena_new();
    struct vs_thread *seen = vs_arena_alloc(scratch, due->count, sizeof *seen);
    struct vs_run_history **histories = vs_arena_alloc(scratch, due->count, sizeof(struct vs_run_history *));
    for (size_t i = 0; i < due->count; i++) {
        seen[i].tid = due->items[i].thread->tid;
        histories[i] = &due->items[i].thread->history;
    }
    struct vs_look_series series = {running ? profiler->options.stop : VS_STOP_NEVER, .histories = histories};
    vs_engine_look_in_series(&profiler->engine, &handle, seen, due->count, &series, scratch);
    for (size_t i = 0; i < due->count; i++)
        record_look(round, &due->items[i], &seen[i]);
    vs_arena_free(scratch);
}

/* The thread has run since the last round. */
static void read_state(struct round *round, struct vs_profiled_thread *thread, int tasks, int64_t ran)
{
    struct vs_profiler *profiler = round->profiler;
    struct vs_stat stat;
    thread->event.thread = NULL;
    if (!vs_stat_read(tasks, thread->tid, &stat) || stat.state == 'Z' || stat.state == 'X') {
        if (!profiler->perf)
            vs_thread_table_remove(profiler, thread, round->time);
        return;
    }
    if (!profiler->perf)
        vs_thread_table_renew(profiler, thread, stat.name);
    if (!vs_thread_table_wants(thread) || !vs_profiler_wants_cpu(profiler, stat.cpu))
        return;
    bool running = stat.state == 'R';
    thread->unsampled_ns += !round->wall ? ran : running ? round->periods * round->poller->period : 0;
    if (running ? !profiler->perf && thread->unsampled_ns >= round->poller->period : round->wall)
        VS_PUSH(&round->due[running], (struct due_thread){thread, stat.cpu, running});
}

/* A file that is kept open is read in a fraction of the time. */
static int open_counters(int tasks, pid_t tid)
{
    int fd = vs_task_open(tasks, tid, "schedstat");
    if (fd < getdtablesize() - SPARE_DESCRIPTORS)
        return fd;
    vs_close_at(&fd);
    return -1;
}

static void poll_thread(struct round *round, struct vs_profiled_thread *thread, int tasks)
{
    if (!thread->polled)
        thread->schedstat = open_counters(tasks, thread->tid);
    struct vs_run_counters before = thread->counters;
    bool known = vs_run_counters_reread(thread->schedstat, tasks, thread->tid, &thread->counters) && thread->polled;
    thread->polled = true;
    bool still = known && vs_run_counters_equal(&before, &thread->counters);
    if (still && thread->event.thread)
        count_sleeper(round, thread);
    else if (!still || round->wall)
        read_state(round, thread, tasks, known ? (int64_t)(thread->counters.run_ns - before.run_ns) : 0);
}

static void read_leader(struct vs_profiler *profiler, struct vs_profiled_process *process, int tasks)
{
    struct vs_stat leader;
    if (!vs_stat_read(tasks, process->pid, &leader))
        return;
    process->of_kernel = leader.kernel;
    process->start_ticks = process->start_ticks ?: leader.start_ticks;
    /* Without sideband records, a change in their number is the cheap sign of new threads. */
    if (!profiler->perf && leader.threads != process->thread_count)
        vs_thread_table_list_threads(profiler, process);
    process->thread_count = leader.threads;
}

static void poll_process(struct round *round, struct vs_profiled_process *process)
{
    struct vs_profiler *profiler = round->profiler;
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(process->pid);
    if (!profiler->perf || !process->thread_count)
        read_leader(profiler, process, tasks);
    round->due[false].count = round->due[true].count = 0;
    VS_EACH (thread, &process->threads)
        if (!(*thread)->exited && (vs_thread_table_wants(*thread) || (*thread)->tid == process->pid))
            poll_thread(round, *thread, tasks);
    look_at(round, process, false);
    look_at(round, process, true);
}

static void rescan_targets(struct vs_profiler *profiler, struct vs_poller *poller, int64_t now)
{
    if (profiler->perf || now - poller->scanned < RESCAN_GAP)
        return;
    poller->scanned = now;
    vs_thread_table_select_again(profiler);
    VS_EACH_PROCESS (process, &profiler->table)
        process->thread_count = 0;
}

int64_t vs_poll(struct vs_profiler *profiler, struct vs_poller *poller)
{
    int64_t now = vs_now(), began = profiler->aggregator.began;
    if (now < poller->due)
        return poller->due;
    int64_t current = (now - began) / poller->period + 1;
    bool first = !poller->rounds;
    struct round round = {profiler, poller, profiler->asked->kind == VS_PROFILE_WALL, now,
                          .periods = first ? 1 : current - poller->periods};
    if (!round.periods)
        return poller->due;
    poller->rounds++;
    poller->periods = current;
    rescan_targets(profiler, poller, now);
    VS_EACH_PROCESS (process, &profiler->table)
        if (process->member)
            poll_process(&round, process);
    free(round.due[false].items);
    free(round.due[true].items);

    /* However many threads there are, vstack rests for as long as it worked, once it has read each of them. */
    int64_t finished = vs_now();
    int64_t next = began + current * poller->period + (int64_t)(erand48(poller->random) * (double)poller->period);
    return poller->due = first ? next : VS_MAX(next, 2 * finished - now);
}
