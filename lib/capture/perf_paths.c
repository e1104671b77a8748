/*
 * The paths that system calls are given. A tracepoint records only their addresses, and by the time those could be read
 * the memory may hold the next path. So a BPF program copies each as its call begins. It runs for every process, and
 * knows the targets from a map, to which a second program adds their children.
 */
#include "perf_bpf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_PROCESSES = 1 << 16,
    KEEP_RECORD = 1, /* any other result would hide the tracepoint from everyone's events */
    KEY_AT = -4,
    PATH_AT = -512,
};
#define FIRST_PID_NAMESPACE 0xeffffffc

/* Ends the program unless the jump is taken. */
static void exit_unless(struct vs_bpf_program *program, uint8_t jump, uint8_t reg, int32_t value)
{
    vs_bpf_emit(program, BPF_JMP | jump, reg, 0, 2, value);
    vs_bpf_exit(program, KEEP_RECORD);
}

static void load_field(struct vs_bpf_program *program, uint8_t size, uint8_t to, size_t offset)
{
    vs_bpf_emit(program, BPF_LDX | BPF_MEM | size, to, BPF_REG_6, (int16_t)offset, 0);
}

/* Sets the first two arguments of a helper to the map and the key in r0. */
static void pass_key(struct vs_bpf_program *program, int targets)
{
    vs_bpf_emit(program, BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_0, KEY_AT, 0);
    vs_bpf_map(program, BPF_REG_1, targets);
    vs_bpf_stack_address(program, BPF_REG_2, KEY_AT);
}

static void exit_unless_target(struct vs_bpf_program *program, int targets)
{
    vs_bpf_call(program, BPF_FUNC_get_current_pid_tgid);
    vs_bpf_emit(program, BPF_ALU64 | BPF_RSH, BPF_REG_0, 0, 0, 32);
    pass_key(program, targets);
    vs_bpf_call(program, BPF_FUNC_map_lookup_elem);
    exit_unless(program, BPF_JNE, BPF_REG_0, 0);
}

static void write_copier(struct vs_bpf_program *program, const struct vs_perf_paths *paths, int targets, int outlet)
{
    size_t number_at = paths->tracepoints->number_offset;
    vs_bpf_copy(program, BPF_REG_6, BPF_REG_1);
    load_field(program, BPF_DW, BPF_REG_8, number_at);
    vs_bpf_number(program, BPF_REG_7, 0);
    VS_EACH (call, &paths->calls) {
        vs_bpf_emit(program, BPF_JMP | BPF_JNE, BPF_REG_8, 0, 1, call->number);
        load_field(program, BPF_DW, BPF_REG_7, number_at + (1 + (size_t)call->argument) * sizeof(uint64_t));
    }
    exit_unless(program, BPF_JNE, BPF_REG_7, 0);
    if (targets >= 0)
        exit_unless_target(program, targets);

    vs_bpf_stack_address(program, BPF_REG_1, PATH_AT);
    vs_bpf_number(program, BPF_REG_2, VS_PERF_LONGEST_PATH + 2);
    vs_bpf_copy(program, BPF_REG_3, BPF_REG_7);
    vs_bpf_call(program, BPF_FUNC_probe_read_user_str);
    exit_unless(program, BPF_JSGT, BPF_REG_0, 0);
    exit_unless(program, BPF_JLE, BPF_REG_0, VS_PERF_LONGEST_PATH + 1);
    vs_bpf_copy(program, BPF_REG_5, BPF_REG_0);
    vs_bpf_output(program, outlet, PATH_AT);
    vs_bpf_exit(program, KEEP_RECORD);
}

static void write_adopter(struct vs_bpf_program *program, const struct vs_perf_paths *paths, int targets)
{
    vs_bpf_copy(program, BPF_REG_6, BPF_REG_1);
    exit_unless_target(program, targets);
    load_field(program, BPF_W, BPF_REG_0, paths->tracepoints->child_offset);
    pass_key(program, targets);
    vs_bpf_copy(program, BPF_REG_3, BPF_REG_2);
    vs_bpf_number(program, BPF_REG_4, BPF_ANY);
    vs_bpf_call(program, BPF_FUNC_map_update_elem);
    vs_bpf_exit(program, KEEP_RECORD);
}

/* The program stays on the tracepoint as long as an idle event on vstack itself. */
static int attach(struct vs_perf *perf, uint64_t tracepoint, const struct vs_bpf_program *program)
{
    VS_AUTOCLOSE int loaded = vs_bpf_load(program, BPF_PROG_TYPE_TRACEPOINT, 0);
    struct perf_event_attr attributes =
        vs_perf_attributes(&(struct vs_perf_source){.trigger = VS_PERF_TRACEPOINT, .config = tracepoint});
    int fd = loaded < 0 ? loaded : vs_perf_open(&attributes, 0, -1);
    if (fd < 0)
        return fd;
    VS_PUSH(&perf->probes, (struct vs_placed_probe){.fd = fd});
    return ioctl(fd, PERF_EVENT_IOC_SET_BPF, loaded) < 0 ? -errno : 0;
}

/* Programs know processes by their IDs in the first PID namespace. */
static int new_map_of(const vs_pids *pids)
{
    struct stat own;
    if (stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != FIRST_PID_NAMESPACE)
        return -EOPNOTSUPP;
    int map = vs_bpf_map_new(BPF_MAP_TYPE_LRU_HASH, MOST_PROCESSES);
    for (size_t i = 0; map >= 0 && i < pids->count; i++)
        vs_bpf_map_set(map, pids->items[i], 0);
    return map;
}

int vs_perf_copy_paths(struct vs_perf *perf, const struct vs_perf_paths *paths)
{
    VS_AUTOCLOSE int targets = paths->pids.count ? new_map_of(&paths->pids) : -1;
    if (paths->pids.count && targets < 0)
        return targets;
    vs_perf_define(perf, VS_PERF_PATH, &(struct vs_perf_source){.trigger = VS_PERF_PROBE});
    int status = vs_bpf_open_outlets(perf);
    if (status == 0 && targets >= 0 && paths->children) {
        struct vs_bpf_program adopter = {0};
        write_adopter(&adopter, paths, targets);
        status = attach(perf, paths->tracepoints->fork, &adopter);
    }
    if (status < 0)
        return status;
    struct vs_bpf_program copier = {0};
    write_copier(&copier, paths, targets, perf->outlets[VS_PERF_PATH]);
    return attach(perf, paths->tracepoints->enter, &copier);
}
