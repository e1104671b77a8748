/* What the scheduler knows of a thread: whether and when it ran. */
#include "vstack/proc/proc.h"

#include <string.h>

bool vs_run_counters_parse(const char *schedstat, struct vs_run_counters *counters)
{
    /* A kernel that keeps no such figures prints zeros. */
    return vs_scan_decimal(&schedstat, &counters->run_ns) && vs_scan_decimal(&schedstat, &counters->queued_ns) &&
           vs_scan_decimal(&schedstat, &counters->turns) && counters->turns;
}

static bool read_switches(int tasks, pid_t tid, struct vs_run_counters *counters)
{
    char status[VS_STATUS_SIZE];
    vs_task_read(tasks, tid, "status", status, sizeof status);
    int64_t willing = vs_field_number(status, "voluntary_ctxt_switches");
    int64_t forced = vs_field_number(status, "nonvoluntary_ctxt_switches");
    *counters = (struct vs_run_counters){.turns = (uint64_t)willing + (uint64_t)forced};
    return willing >= 0 && forced >= 0;
}

bool vs_run_counters_reread(int schedstat, int tasks, pid_t tid, struct vs_run_counters *counters)
{
    char text[80];
    if (schedstat >= 0 && vs_read_start(schedstat, text, sizeof text) > 0 && vs_run_counters_parse(text, counters))
        return true;
    return read_switches(tasks, tid, counters);
}

bool vs_run_counters_read(int tasks, pid_t tid, struct vs_run_counters *counters)
{
    VS_AUTOCLOSE int schedstat = vs_task_open(tasks, tid, "schedstat");
    return vs_run_counters_reread(schedstat, tasks, tid, counters);
}

bool vs_run_counters_equal(const struct vs_run_counters *a, const struct vs_run_counters *b)
{
    return a->turns == b->turns && a->run_ns == b->run_ns;
}

int64_t vs_sched_last_ran(const char *text)
{
    /* The file starts with the thread's name, which is too short to hold the key with its padding. */
    const char *line = strstr(text, "\nse.exec_start   ");
    const char *cursor = line ? strchr(line, ':') : NULL;
    uint64_t ms, ns;
    if (!cursor)
        return -1;
    cursor++;
    if (!vs_scan_decimal(&cursor, &ms) || *cursor++ != '.' || !vs_scan_decimal(&cursor, &ns))
        return -1;
    return ms < INT64_MAX / VS_MS - 1 && ns < VS_MS ? (int64_t)ms * VS_MS + (int64_t)ns : -1;
}
