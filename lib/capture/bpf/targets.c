/*
 * BPF programs run for every process, and leave all alone that are not in a map of the targets. One more program adds
 * the targets' children to that map before they first run.
 */
#include "program.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROOM_FOR_CHILDREN = 1 << 15,
    KEY_AT = -4,
};
#define FIRST_PID_NAMESPACE 0xeffffffc

/* Sets the first two arguments of a helper to the map and the key in r0. */
static void pass_key(struct vs_bpf_program *program, int targets)
{
    vs_bpf_emit(program, BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_0, KEY_AT, 0);
    vs_bpf_map(program, BPF_REG_1, targets);
    vs_bpf_stack_address(program, BPF_REG_2, KEY_AT);
}

void vs_bpf_exit_unless_target(struct vs_bpf_program *program, int targets, uint32_t result)
{
    vs_bpf_call(program, BPF_FUNC_get_current_pid_tgid);
    vs_bpf_emit(program, BPF_ALU64 | BPF_RSH, BPF_REG_0, 0, 0, 32);
    pass_key(program, targets);
    vs_bpf_call(program, BPF_FUNC_map_lookup_elem);
    vs_bpf_exit_unless(program, BPF_JNE, BPF_REG_0, 0, result);
}

static int adopt_children(struct vs_perf *perf, int targets)
{
    struct vs_tracepoints tracepoints;
    int status = vs_perf_find_tracepoints(&tracepoints);
    if (status < 0)
        return status;
    struct vs_bpf_program program = {0};
    vs_bpf_copy(&program, BPF_REG_6, BPF_REG_1);
    vs_bpf_exit_unless_target(&program, targets, VS_BPF_KEEP_RECORD);
    vs_bpf_field(&program, BPF_W, BPF_REG_0, tracepoints.child_offset);
    pass_key(&program, targets);
    vs_bpf_copy(&program, BPF_REG_3, BPF_REG_2);
    vs_bpf_number(&program, BPF_REG_4, BPF_ANY);
    vs_bpf_call(&program, BPF_FUNC_map_update_elem);
    vs_bpf_exit(&program, VS_BPF_KEEP_RECORD);
    return vs_bpf_attach_tracepoint(perf, tracepoints.fork, &program);
}

int vs_perf_keep_targets(struct vs_perf *perf, size_t count, bool children)
{
    /* Programs know processes by their IDs in the first PID namespace. */
    struct stat own;
    if (stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != FIRST_PID_NAMESPACE)
        return -EOPNOTSUPP;
    int map = vs_bpf_map_new(BPF_MAP_TYPE_HASH, (uint32_t)count + (children ? ROOM_FOR_CHILDREN : 1));
    int status = map >= 0 && children ? adopt_children(perf, map) : VS_MIN(map, 0);
    if (status == 0)
        perf->targets = map;
    else
        vs_close_at(&map);
    return status;
}

void vs_perf_mark_target(struct vs_perf *perf, pid_t id, bool is_target)
{
    if (!perf || perf->targets < 0)
        return;
    if (is_target)
        vs_bpf_map_set(perf->targets, id, 0);
    else
        vs_bpf_map_delete(perf->targets, id);
}

int vs_perf_clock_cpus(struct vs_perf *perf)
{
    struct vs_bpf_program program = {0};
    vs_bpf_exit_unless_target(&program, perf->targets, 0);
    vs_bpf_exit(&program, VS_BPF_KEEP_RECORD);
    VS_AUTOCLOSE int filter = vs_bpf_load(&program, BPF_PROG_TYPE_PERF_EVENT, 0);
    size_t first = perf->events.count;
    int status = filter < 0 ? filter : vs_perf_open_role(perf, VS_PERF_TICK, -1, VS_PERF_HOST);
    for (size_t i = first; i < perf->events.count && status == 0; i++)
        if (ioctl(perf->events.items[i].fd, PERF_EVENT_IOC_SET_BPF, filter) < 0)
            status = -errno;
    if (status < 0)
        vs_perf_drop_events(perf, first);
    perf->clocks_cpus = status == 0;
    return status;
}
