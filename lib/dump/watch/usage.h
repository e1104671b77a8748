/* How much CPU a thread had and wanted between two readings. */
#pragma once

#include "vstack/proc/proc.h"

struct vs_cpu_usage {
    int64_t instant; /* 0 if it could not be read */
    struct vs_run_counters counters;
    uint64_t user_ticks, system_ticks;
    bool runnable;
};

/* An `earlier` reading, which may be NULL, saves reading stat of a thread that has not run since. */
struct vs_cpu_usage vs_cpu_usage_read(int tasks, pid_t tid, const struct vs_cpu_usage *earlier);
/* The share of the time that it ran. */
double vs_cpu_share(const struct vs_cpu_usage *first, const struct vs_cpu_usage *last);
/* Whether it ran or was ready to for at least half the time. */
bool vs_cpu_was_busy(const struct vs_cpu_usage *first, const struct vs_cpu_usage *last);
