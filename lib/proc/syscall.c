/* /proc/PID/syscall: the call that a thread sleeps in, and its sp and pc. */
#include "vstack/proc/proc.h"

bool vs_sleep_point_parse(const char *text, struct vs_sleep_point *point)
{
    *point = (struct vs_sleep_point){.running = vs_starts_with(text, "running"), .number = -1};
    if (point->running)
        return true;
    bool in_call = *text != '-';
    text += !in_call;
    uint64_t number;
    if (!vs_scan_decimal(&text, &number) || number > INT64_MAX)
        return false;
    if (in_call)
        point->number = (int64_t)number;
    for (size_t i = 0; in_call && i < VS_COUNT(point->args); i++)
        if (!vs_scan_hex(&text, &point->args[i]))
            return false;
    return vs_scan_hex(&text, &point->sp) && vs_scan_hex(&text, &point->pc);
}
