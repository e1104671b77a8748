/*
 * Sampling by the dump engine, at a random instant of each period so that no rhythm of the target is favoured.
 *
 * A sleeper is read where it sleeps, and again only once it has run. A running thread is owed its time, which goes to
 * the next stack that is had of it: from a tick of its clock or, without perf events, from a dump.
 */
#include "descriptors.h"
#include "file_calls.h"

#include <unistd.h>

#define SURVEY_GAP (200 * VS_MS)
enum {
    MOST_DESCRIPTORS = 4096
};

struct round {
    struct vs_observer *observer;
    struct vs_poller *poller;
    int64_t time, periods;
};

void vs_poll_pay(struct vs_observer *observer, const struct vs_poller *poller, struct vs_observed_thread *thread,
                 const struct vs_event *sample)
{
    thread->running = *sample;
    thread->running.weight = (uint64_t)(thread->owed / poller->period);
    thread->owed %= poller->period;
    if (thread->running.weight)
        vs_ledger_add(&observer->ledger, &thread->running);
}

void vs_poll_leave(struct vs_observer *observer, struct vs_poller *poller, struct vs_observed_thread *thread,
                   int64_t time)
{
    if (thread->owed >= poller->period) {
        struct vs_event sample = thread->running;
        if (!sample.task)
            sample = (struct vs_event){.task = vs_roster_task(observer, thread), .cpu = VS_UNKNOWN};
        sample.time = time;
        vs_poll_pay(observer, poller, thread, &sample);
    }
    poller->descriptors -= thread->schedstat >= 0;
    vs_close_at(&thread->schedstat);
    thread->schedstat = -1;
}

static struct vs_event look_at(struct vs_observer *observer, struct vs_observed_thread *thread, bool *running)
{
    struct vs_observed_process *process = thread->process;
    struct vs_process description = {.pid = process->pid, .name = process->name, .kernel = thread->of_kernel};
    struct vs_subject subject = {&description, thread->of_kernel ? NULL : vs_roster_space(observer, process),
                                 .start_ticks = process->start_ticks};
    process->space_used |= subject.space != NULL;

    struct vs_arena *scratch = vs_arena_new();
    struct vs_thread seen = vs_thread_blank(thread->tid);
    enum vs_stop_policy stop = *running && !observer->perf ? observer->options.stop : VS_STOP_NEVER;
    vs_engine_look(&observer->engine, &subject, &seen, 1, stop, scratch);
    *running = seen.state == 'R';
    struct vs_event event = {
        .task = seen.exited ? NULL : vs_roster_task(observer, thread),
        .stack = vs_observer_thread_stack(observer, &seen),
        .syscall = seen.syscall.name,
        .cpu = VS_UNKNOWN,
    };
    if (vs_is_on_descriptor(event.syscall))
        event.file = vs_descriptor_path_now(observer, thread, (int)seen.syscall.args[0]);
    vs_arena_free(scratch);
    return event;
}

static void count_sleeper(const struct round *round, struct vs_observed_thread *thread)
{
    thread->event.time = round->time;
    thread->event.weight = (uint64_t)round->periods;
    vs_ledger_add(&round->observer->ledger, &thread->event);
}

static void sample_runner(const struct round *round, struct vs_observed_thread *thread, int cpu)
{
    struct vs_observer *observer = round->observer;
    if (observer->perf || thread->owed < round->poller->period)
        return;
    bool running = true;
    struct vs_event event = look_at(observer, thread, &running);
    event.time = round->time;
    event.cpu = cpu;
    if (running && event.task)
        vs_poll_pay(observer, round->poller, thread, &event);
}

/* The thread has run since the last round. */
static void sample_afresh(const struct round *round, struct vs_observed_thread *thread, int tasks, int64_t ran)
{
    struct vs_observer *observer = round->observer;
    bool wall = observer->asked->kind == VS_PROFILE_WALL;
    struct vs_stat stat;
    thread->event.task = NULL;
    if (!vs_stat_read(tasks, thread->tid, &stat) || stat.state == 'Z' || stat.state == 'X') {
        if (!observer->perf)
            vs_roster_depart(observer, thread, round->time);
        return;
    }
    thread->of_kernel = stat.kernel;
    struct vs_stat leader;
    if (!thread->process->start_ticks && vs_stat_read(tasks, thread->process->pid, &leader))
        thread->process->start_ticks = leader.start_ticks;
    if (!observer->perf)
        vs_roster_renew(observer, thread, stat.name);
    if (!vs_roster_wants(thread) || !vs_observer_wants_cpu(observer, stat.cpu))
        return;

    bool running = stat.state == 'R';
    if (wall && !running) {
        struct vs_event event = look_at(observer, thread, &running);
        if (!running && event.task) {
            thread->event = event;
            count_sleeper(round, thread);
        }
    }
    thread->owed += !wall ? ran : running ? round->periods * round->poller->period : 0;
    if (running)
        sample_runner(round, thread, stat.cpu);
}

static void poll_thread(const struct round *round, struct vs_observed_thread *thread, int tasks)
{
    if (!thread->polled && round->poller->descriptors < MOST_DESCRIPTORS) {
        thread->schedstat = vs_task_open(tasks, thread->tid, "schedstat");
        round->poller->descriptors += thread->schedstat >= 0;
    }
    struct vs_run_counters before = thread->counters;
    bool known = vs_run_counters_reread(thread->schedstat, tasks, thread->tid, &thread->counters) && thread->polled;
    thread->polled = true;
    bool still = known && vs_run_counters_equal(&before, &thread->counters);
    if (still && thread->event.task)
        count_sleeper(round, thread);
    else if (!still || round->observer->asked->kind == VS_PROFILE_WALL)
        sample_afresh(round, thread, tasks, known ? (int64_t)(thread->counters.run_ns - before.run_ns) : 0);
}

static void poll_process(const struct round *round, struct vs_observed_process *process)
{
    struct vs_observer *observer = round->observer;
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(process->pid);
    struct vs_stat leader;
    /* Without news, a change in their number is the cheap sign of new threads. */
    if (!observer->perf && vs_stat_read(tasks, process->pid, &leader) && leader.threads != process->thread_count) {
        process->thread_count = leader.threads;
        vs_roster_list_threads(observer, process);
    }
    VS_EACH (thread, &process->threads)
        if (!(*thread)->exited && (vs_roster_wants(*thread) || (*thread)->tid == process->pid))
            poll_thread(round, *thread, tasks);
}

static void survey(struct vs_observer *observer, struct vs_poller *poller, int64_t now)
{
    if (observer->perf || now - poller->surveyed < SURVEY_GAP)
        return;
    poller->surveyed = now;
    vs_roster_select_again(observer);
    VS_EACH_PROCESS (process, &observer->roster)
        process->thread_count = 0;
}

int64_t vs_poll(struct vs_observer *observer, struct vs_poller *poller)
{
    int64_t now = vs_now(), began = observer->ledger.began;
    if (now < poller->due)
        return poller->due;
    int64_t current = (now - began) / poller->period + 1;
    struct round round = {observer, poller, now, poller->rounds ? current - poller->periods : 1};
    poller->rounds++;
    poller->periods = current;
    survey(observer, poller, now);
    VS_EACH_PROCESS (process, &observer->roster)
        if (process->member)
            poll_process(&round, process);

    /* However many threads there are, vstack rests for as long as it worked. */
    int64_t finished = vs_now();
    int64_t next = began + current * poller->period + (int64_t)(erand48(poller->random) * (double)poller->period);
    return poller->due = VS_MAX(next, 2 * finished - now);
}
