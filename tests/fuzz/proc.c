/* Every parser of /proc, on the same text. */
#include "vstack/proc/proc.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_thread_files(const char *text)
{
    struct vs_stat stat;
    if (vs_stat_parse(text, &stat))
        assert(memchr(stat.name, '\0', sizeof stat.name));
    struct vs_sleep_point point;
    vs_sleep_point_parse(text, &point);
    struct vs_run_counters counters;
    vs_run_counters_parse(text, &counters);
    assert(vs_field_number(text, "VmRSS") >= -1);
    assert(vs_status_local_id(text) >= 0);
    assert(vs_sched_last_ran(text) >= -1);
    pid_t pid;
    assert(!vs_parse_pid(text, &pid) || pid == strtol(text, NULL, 10));
}

static void parse_kernel_stack(const char *text)
{
    struct vs_kernel_line line;
    for (const char *before = text; vs_kernel_line_parse(&text, &line); before = text) {
        assert(text > before);
        assert(memchr(line.function, '\0', sizeof line.function) && memchr(line.module, '\0', sizeof line.module));
    }
}

static void parse_maps(const char *text)
{
    VS_AUTOFREE char *copy = vs_strdup(text);
    vs_mappings mappings = {0};
    vs_maps_parse(copy, &mappings);
    VS_EACH (mapping, &mappings)
        assert(mapping->start < mapping->end && !strchr(mapping->path, '\n'));
    free(mappings.items);
}

static void parse_mounts(const char *text)
{
    VS_AUTOFREE char *copy = vs_strdup(text);
    vs_mounts mounts = {0};
    vs_mounts_parse(copy, &mounts);
    VS_EACH (mount, &mounts)
        assert(strlen(mount->point) + strlen(mount->type) + strlen(mount->source) < strlen(text));
    free(mounts.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    VS_AUTOFREE char *text = vs_format("%.*s", (int)size, (const char *)data);
    parse_thread_files(text);
    parse_kernel_stack(text);
    parse_maps(text);
    parse_mounts(text);
    return 0;
}
