/* The values that options take. */
#include "options.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    MAX_DAYS = 365,
    MAX_CPUS = 8192
};
#define DAY (86400 * VS_SECOND)

static int64_t unit_named(const char *name)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"", VS_SECOND},       {"us", VS_US},           {"ms", VS_MS},           {"s", VS_SECOND},
                 {"m", 60 * VS_SECOND}, {"min", 60 * VS_SECOND}, {"h", 3600 * VS_SECOND}, {"d", DAY}};
    for (size_t i = 0; i < VS_COUNT(units); i++)
        if (strcmp(name, units[i].name) == 0)
            return units[i].length;
    return 0;
}

/* Not strtod, which would also take signs, hex, "nan" and "inf". */
struct vs_error *vs_parse_duration(const char *text, int64_t *duration)
{
    double amount = 0, weight = 1;
    size_t digits = 0;
    for (; isdigit((unsigned char)*text); text++, digits++)
        amount = amount * 10 + (*text - '0');
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++, digits++)
            amount += (*text - '0') * (weight /= 10);
    int64_t unit = unit_named(text);
    if (!digits || !unit)
        return vs_error_new("a duration such as 5, 0.5, 500ms or 2m");
    if (amount * (double)unit > (double)(MAX_DAYS * DAY))
        return vs_error_new("at most %d days", MAX_DAYS);
    *duration = (int64_t)(amount * (double)unit + 0.5);
    return NULL;
}

static bool scan_digits(const char **cursor, uint64_t *number)
{
    return isdigit((unsigned char)**cursor) && vs_scan_decimal(cursor, number);
}

struct vs_error *vs_parse_number(const char *text, uint64_t most, uint64_t *number)
{
    if (scan_digits(&text, number) && !*text && *number >= 1 && *number <= most)
        return NULL;
    return vs_error_new("a number from 1 to %" PRIu64, most);
}

struct vs_error *vs_parse_target(const char *text, struct vs_target *target)
{
    *target = (struct vs_target){.kind = VS_TARGET_PID, .text = text};
    VS_AUTOFREE char *copy = vs_strdup(text);
    char *tid = copy, *pid = strsep(&tid, "/");
    if (vs_parse_pid(pid, &target->pid) && (!tid || vs_parse_pid(tid, &target->tid)))
        return NULL;
    return vs_error_new("a PID or PID/TID, from 1 to %d", INT32_MAX);
}

char *vs_list_choices(const char *const *names, unsigned allowed)
{
    const char *held = NULL;
    VS_CLEANUP(vs_out_discard) struct vs_out list = VS_OUT_MEMORY;
    for (unsigned i = 0; names[i]; i++) {
        if (!(allowed >> i & 1))
            continue;
        if (held)
            vs_out_printf(&list, "%s%s", list.size ? ", " : "", held);
        held = names[i];
    }
    return vs_format("%s%s%s", vs_out_string(&list), list.size ? " or " : "", held ? held : "");
}

struct vs_error *vs_parse_choice(const char *text, const char *const *names, int *index)
{
    int found = vs_name_index(names, text);
    if (found >= 0) {
        *index = found;
        return NULL;
    }
    VS_AUTOFREE char *choices = vs_list_choices(names, VS_EVERY_CHOICE);
    return vs_error_new("%s", choices);
}

static bool scan_cpu_range(const char **cursor, bool *chosen)
{
    uint64_t first, last;
    if (!scan_digits(cursor, &first))
        return false;
    last = first;
    if (**cursor == '-') {
        ++*cursor;
        if (!scan_digits(cursor, &last))
            return false;
    }
    if (last < first || last >= MAX_CPUS)
        return false;
    memset(chosen + first, true, last - first + 1);
    return true;
}

struct vs_error *vs_parse_cpus(const char *text, struct vs_cli *cli)
{
    bool chosen[MAX_CPUS] = {0};
    VS_EACH (cpu, &cli->cpus)
        chosen[*cpu] = true;
    do {
        if (!scan_cpu_range(&text, chosen) || (*text && *text != ','))
            return vs_error_new("a list of CPUs below %d, such as 0,4-7", MAX_CPUS);
    } while (*text++);
    cli->cpus.count = 0;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (chosen[cpu])
            VS_APPEND(cli->arena, &cli->cpus, cpu);
    return NULL;
}
