/* /proc/PID/stack: the kernel's frames of a thread. */
#include "vstack/proc/proc.h"

#include <string.h>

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
