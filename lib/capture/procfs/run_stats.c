/* What the kernel's counters say of a running thread's work. */
#include "vstack/capture/capture.h"

#include <dirent.h>
#include <limits.h>
#include <unistd.h>

/* System time that is no transfer, on the low side. */
#define FAULT_COST (2 * VS_US)
#define STOP_COST (50 * VS_US)

enum {
    MOST_DESCRIPTORS = 256 /* a process with more is taken to have a socket */
};

static int64_t read_bytes_moved(const struct vs_live_process *live, pid_t tid)
{
    char io[512];
    VS_PROCESS_STEP(step, live->watchdog, "reading the threads", live->pid);
    if (step.banned || vs_task_read(live->tasks, tid, "io", io, sizeof io) <= 0)
        return VS_UNKNOWN;
    int64_t read = vs_field_number(io, "rchar"), written = vs_field_number(io, "wchar");
    return read < 0 || written < 0 || read > INT64_MAX - written ? VS_UNKNOWN : read + written;
}

bool vs_run_stats_read(const struct vs_live_process *live, pid_t tid, struct vs_run_stats *stats)
{
    struct vs_stat stat;
    struct vs_run_counters counters = {0};
    char status[VS_STATUS_SIZE];
    if (!vs_stat_read(live->tasks, tid, &stat) || vs_task_read(live->tasks, tid, "status", status, sizeof status) <= 0)
        return false;
    vs_run_counters_read(live->tasks, tid, &counters);
    int64_t tick = VS_SECOND / sysconf(_SC_CLK_TCK);
    *stats = (struct vs_run_stats){
        .run_ns = (int64_t)counters.run_ns ?: (int64_t)(stat.user_ticks + stat.system_ticks) * tick,
        .system_ns = (int64_t)stat.system_ticks * tick,
        .faults = (int64_t)stat.minor_faults,
        .sleeps = vs_field_number(status, "voluntary_ctxt_switches"),
        .bytes = read_bytes_moved(live, tid),
    };
    return true;
}

bool vs_may_have_socket(const struct vs_live_process *live, pid_t tid)
{
    int folder = vs_task_open(live->tasks, tid, "fd");
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);
    if (!listing) {
        vs_close_at(&folder);
        return true;
    }
    bool found = false;
    const struct dirent *entry;
    for (int seen = 0; !found && (entry = readdir(listing)); seen++) {
        char target[sizeof "socket:"] = "";
        found = seen > MOST_DESCRIPTORS ||
                (readlinkat(folder, entry->d_name, target, sizeof target - 1) > 0 && vs_same_text(target, "socket:"));
    }
    closedir(listing);
    return found;
}

int64_t vs_time_in_calls(const struct vs_run_stats *from, const struct vs_run_stats *to)
{
    return to->system_ns - from->system_ns - (to->faults - from->faults) * FAULT_COST -
           (to->stops - from->stops) * STOP_COST;
}

/* Up to PIPE_BUF bytes move in one piece or not at all. Each stop of ours counts as a sleep. */
bool vs_shows_transfer(const struct vs_run_history *history, const struct vs_run_stats *now)
{
    const struct vs_run_stats *last = &history->last;
    return now->bytes - last->bytes > PIPE_BUF ||
           (history->sleeps_matter && now->sleeps - last->sleeps > now->stops - last->stops);
}

void vs_run_history_add(struct vs_run_history *history, const struct vs_run_stats *now)
{
    bool transferred = history->looks && vs_shows_transfer(history, now);
    if (!history->looks)
        history->first = *now;
    if (!history->looks++ || transferred || vs_time_in_calls(&history->quiet_since, now) > 0)
        history->quiet_since = *now;
    history->seen_transferring |= transferred;
    history->last = *now;
}
