/* Where a thread sleeps: the files syscall and stack. */
#include "vstack/proc/proc.h"

#include <string.h>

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

static const char *copy_until(const char *from, const char *ends, char *to, size_t size)
{
    size_t length = strcspn(from, ends);
    memcpy(to, from, VS_MIN(length, size - 1));
    return from + length;
}

static void parse_location(const char *at, struct vs_kernel_line *line)
{
    if (vs_starts_with(at, "0x")) {
        vs_scan_hex(&at, &line->address);
        return;
    }
    at = copy_until(at, "+ \n", line->function, sizeof line->function);
    if (*at == '+') {
        at++;
        vs_scan_hex(&at, &line->offset);
    }
    at += strcspn(at, "[\n");
    if (*at == '[')
        copy_until(at + 1, "] \n", line->module, sizeof line->module);
}

bool vs_kernel_line_parse(const char **cursor, struct vs_kernel_line *line)
{
    const char *at = *cursor;
    if (!*at)
        return false;
    const char *end = strchrnul(at, '\n');
    *cursor = end + (*end == '\n');
    *line = (struct vs_kernel_line){0};
    if (vs_starts_with(at, "[<")) {
        at += 2;
        vs_scan_hex(&at, &line->address);
        at += strspn(at, ">] ");
    }
    parse_location(at, line);
    return true;
}
