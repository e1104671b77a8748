/* Code that a runtime compiled is named from /tmp/perf-PID.map, a path at which anyone may have put anything. */
#include "symbol/symbolizer.h"
#include "text_symbols.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    CLOCK_SLACK_S = 2
};

/* Done at the first sight of such code, since a profiled process may be gone when its frames are named. */
static void identify(struct vs_jit_code *jit_code, pid_t pid)
{
    VS_AUTOCLOSE int proc = vs_proc_open(pid);
    char text[VS_STATUS_SIZE];
    struct vs_stat stat;
    if (proc < 0 || vs_read_small(proc, "stat", text, sizeof text) < 0 || !vs_stat_parse(text, &stat) ||
        vs_read_small(proc, "status", text, sizeof text) < 0)
        return;
    pid_t local = vs_status_local_id(text);
    jit_code->local_pid = local ? local : pid;

    const char *users = vs_field(text, "Uid");
    uint64_t real, effective;
    bool known = users && vs_scan_decimal(&users, &real) && vs_scan_decimal(&users, &effective);
    jit_code->user = known ? (int64_t)effective : VS_UNKNOWN;

    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    jit_code->started = time(NULL) - uptime.tv_sec + (time_t)(stat.start_ticks / (uint64_t)sysconf(_SC_CLK_TCK));
}

struct vs_jit_code *vs_jit_code_of(struct vs_symbolizer *symbolizer, struct vs_address_space *space)
{
    struct vs_jit_code *jit_code;
    HASH_FIND_PTR(symbolizer->jit_code, &space, jit_code);
    if (!jit_code) {
        jit_code = VS_NEW(symbolizer->scratch, struct vs_jit_code);
        jit_code->space = space;
        if (vs_space_is_live(space))
            identify(jit_code, vs_space_pid(space));
        HASH_ADD_PTR(symbolizer->jit_code, space, jit_code);
    }
    return jit_code;
}

static const char *refusal_of(const struct vs_jit_code *jit_code, int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return "it cannot be read";
    if (file.st_uid != 0 && file.st_uid != jit_code->user)
        return "it belongs to another user";
    if (file.st_mtime < jit_code->started - CLOCK_SLACK_S)
        return "it is older than the process";
    return file.st_size > VS_PERF_MAP_LIMIT ? "it is larger than 256 MiB" : NULL;
}

/* The runtime writes it inside its namespaces. Scripts copy it out for perf, and it also outlasts the process. */
static int open_perf_map(struct vs_symbolizer *symbolizer, struct vs_jit_code *jit_code)
{
    jit_code->map = vs_arena_format(symbolizer->scratch, "/tmp/perf-%d.map", jit_code->local_pid);
    int fd = vs_space_open_file(jit_code->space, jit_code->map);
    vs_space_close_fds(jit_code->space);
    if (fd >= 0)
        return fd;
    jit_code->map = vs_arena_format(symbolizer->scratch, "/tmp/perf-%d.map", vs_space_pid(jit_code->space));
    return vs_open_regular(jit_code->map);
}

void vs_jit_code_name_from_map(struct vs_symbolizer *symbolizer, struct vs_jit_code *jit_code)
{
    VS_STEP(step, symbolizer->watchdog, "reading the perf map of %d", vs_space_pid(jit_code->space));
    if (step.banned)
        return;
    VS_AUTOCLOSE int fd = open_perf_map(symbolizer, jit_code);
    if (fd < 0 || (jit_code->refusal = refusal_of(jit_code, fd)))
        return;
    FILE *file = fdopen(dup(fd), "r");
    if (!file)
        return;
    vs_queries_sort(&jit_code->to_name);
    vs_perf_map_name(file, &jit_code->to_name, symbolizer->arena);
    fclose(file);
}
