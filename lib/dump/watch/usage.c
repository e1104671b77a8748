/* A thread's use of the CPU, from the scheduler's counters. */
#include "usage.h"

#include <unistd.h>

struct vs_cpu_usage vs_cpu_usage_read(int tasks, pid_t tid, const struct vs_cpu_usage *earlier)
{
    struct vs_run_counters counters;
    struct vs_stat stat;
    if (!vs_run_counters_read(tasks, tid, &counters))
        return (struct vs_cpu_usage){0};
    if (earlier && earlier->instant && !earlier->runnable && vs_run_counters_equal(&counters, &earlier->counters))
        return (struct vs_cpu_usage){vs_now(), counters, earlier->user_ticks, earlier->system_ticks, false};
    if (!vs_stat_read(tasks, tid, &stat))
        return (struct vs_cpu_usage){0};
    return (struct vs_cpu_usage){vs_now(), counters, stat.user_ticks, stat.system_ticks, stat.state == 'R'};
}

static double share(const struct vs_cpu_usage *first, const struct vs_cpu_usage *last, double nanoseconds)
{
    return nanoseconds / (double)VS_MAX(last->instant - first->instant, 1);
}

double vs_cpu_share(const struct vs_cpu_usage *first, const struct vs_cpu_usage *last)
{
    if (last->counters.run_ns)
        return share(first, last, (double)(last->counters.run_ns - first->counters.run_ns));
    uint64_t ticks = last->user_ticks + last->system_ticks - first->user_ticks - first->system_ticks;
    return share(first, last, (double)ticks * (double)VS_SECOND / (double)sysconf(_SC_CLK_TCK));
}

/* A wait for a CPU is counted only once it is over. */
bool vs_cpu_was_busy(const struct vs_cpu_usage *first, const struct vs_cpu_usage *last)
{
    if (!first->instant || !last->instant)
        return false;
    if (first->runnable && last->runnable && first->counters.turns == last->counters.turns)
        return true;
    double queued = share(first, last, (double)(last->counters.queued_ns - first->counters.queued_ns));
    return vs_cpu_share(first, last) + queued >= 0.5;
}
