/* What a running thread's past says of the call that it may be in. */
#include "vstack/capture.h"

#include <limits.h>

#define TELLING_RUN (2 * VS_MS)

enum {
    KERNEL_SHARE = 10, /* a thread counts as busy in the kernel from one part in so many of its time */
    TELLING_TICKS = 3, /* with fewer, that share says nothing yet */
    TELLING_SLEEPS = 4,
    WRITES_TO_A_SLEEP = 16 /* more mean a file, or a reader that keeps up */
};

static void read_writes(const struct vs_reading *runner, struct vs_habits *habits)
{
    char io[512];
    VS_STEP(step, runner->live->guard, "reading the threads of %d", runner->live->pid);
    if (step.banned || vs_task_read(runner->live->tasks, runner->tid, "io", io, sizeof io) <= 0)
        return;
    habits->writes = vs_field_number(io, "syscw");
    habits->writes_much = habits->writes > 0 && vs_field_number(io, "wchar") / habits->writes > PIPE_BUF;
}

struct vs_habits vs_read_habits(const struct vs_reading *runner)
{
    struct vs_habits habits = {0};
    char status[VS_STATUS_SIZE];
    struct vs_run_counters counters = {0};
    read_writes(runner, &habits);
    vs_task_read(runner->live->tasks, runner->tid, "status", status, sizeof status);
    habits.sleeps = vs_field_number(status, "voluntary_ctxt_switches");
    vs_run_counters_read(runner->live->tasks, runner->tid, &counters);
    habits.run_ns = (int64_t)counters.run_ns;
    return habits;
}

bool vs_may_be_transferring(const struct vs_reading *runner)
{
    uint64_t in_kernel = runner->stat.system_ticks, ticks = in_kernel + runner->stat.user_ticks;
    if (in_kernel && in_kernel * KERNEL_SHARE >= ticks)
        return true;
    struct vs_habits habits = vs_read_habits(runner);
    return habits.writes_much || (ticks < TELLING_TICKS && habits.sleeps >= TELLING_SLEEPS);
}

/* A stop cuts short only a write that has to sleep. A thread that got no CPU has shown nothing either way. */
bool vs_stop_may_cut_write(const struct vs_habits *before, const struct vs_habits *now)
{
    bool starved = now->run_ns && now->run_ns - before->run_ns < TELLING_RUN;
    bool writes_and_waits = now->writes != before->writes && now->sleeps * WRITES_TO_A_SLEEP >= now->writes;
    return now->writes_much && (now->sleeps != before->sleeps || starved || writes_and_waits);
}
