/*
 * Uprobes that belong to descriptors, so that the kernel takes them out however vstack ends.
 *
 * An event on a uprobe hears only its own thread, and must not be inherited: the kernel would look for the probe's path
 * in the target's memory, and fail its clone(). But the breakpoint serves the whole process, and a BPF program on the
 * event runs for each thread that meets it. So a program of a few instructions passes every hit on to the events of the
 * probe's role.
 */
#include "perf_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    KERNEL_ENOTSUPP = 524, /* an instruction that cannot be probed */
};

struct program {
    struct bpf_insn code[48];
    unsigned length;
};

static int call_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
    long result = syscall(SYS_bpf, command, attributes, sizeof *attributes);
    return result < 0 ? -errno : (int)result;
}

static void emit(struct program *program, uint8_t code, uint8_t to, uint8_t from, int16_t offset, int32_t value)
{
    program->code[program->length++] =
        (struct bpf_insn){.code = code, .dst_reg = to, .src_reg = from, .off = offset, .imm = value};
}

static void emit_number(struct program *program, uint8_t to, uint32_t value)
{
    emit(program, BPF_ALU | BPF_MOV, to, 0, 0, (int32_t)value);
}

static void emit_copy(struct program *program, uint8_t to, uint8_t from)
{
    emit(program, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

static void emit_stack_address(struct program *program, uint8_t to, int32_t offset)
{
    emit_copy(program, to, BPF_REG_10);
    emit(program, BPF_ALU64 | BPF_ADD, to, 0, 0, offset);
}

static void emit_exit(struct program *program)
{
    emit_number(program, BPF_REG_0, 0);
    emit(program, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static void emit_output(struct program *program, int outlet)
{
    emit_copy(program, BPF_REG_1, BPF_REG_6);
    emit(program, BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, outlet);
    emit(program, 0, 0, 0, 0, 0);
    emit_number(program, BPF_REG_3, BPF_F_CURRENT_CPU);
    emit_stack_address(program, BPF_REG_4, -4);
    emit_number(program, BPF_REG_5, 4);
    emit(program, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output);
}

static int load_program(const struct vs_perf *perf, const struct vs_perf_probe *probe)
{
    struct program program = {0};
    emit_copy(&program, BPF_REG_6, BPF_REG_1);
    emit(&program, BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, (int32_t)probe->label);
    /* The stack goes first, so that the time to copy it is no part of the call's. */
    if (probe->role == VS_PERF_CALL && perf->outlets[VS_PERF_STACK] >= 0)
        emit_output(&program, perf->outlets[VS_PERF_STACK]);
    emit_output(&program, perf->outlets[probe->role]);
    emit_exit(&program);

    union bpf_attr attributes;
    memset(&attributes, 0, sizeof attributes);
    attributes.prog_type = BPF_PROG_TYPE_KPROBE;
    attributes.insns = (uintptr_t)program.code;
    attributes.insn_cnt = program.length;
    attributes.license = (uintptr_t) "Dual MIT/GPL";
    return call_bpf(BPF_PROG_LOAD, &attributes);
}

static int open_outlet(struct vs_perf *perf, enum vs_perf_role role)
{
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof attributes);
    attributes.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY;
    attributes.key_size = attributes.value_size = sizeof(int);
    attributes.max_entries = (uint32_t)perf->cpus.items[perf->cpus.count - 1] + 1;
    int map = call_bpf(BPF_MAP_CREATE, &attributes);
    if (map < 0)
        return map;

    size_t first = perf->events.count;
    int status = vs_perf_open_role(perf, role, -1, VS_PERF_HOST);
    for (size_t i = first; i < perf->events.count && status == 0; i++) {
        const struct vs_perf_event *event = &perf->events.items[i];
        memset(&attributes, 0, sizeof attributes);
        attributes.map_fd = (uint32_t)map;
        attributes.key = (uintptr_t)&event->cpu;
        attributes.value = (uintptr_t)&event->fd;
        status = call_bpf(BPF_MAP_UPDATE_ELEM, &attributes);
        if (perf->started)
            ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    if (status == 0)
        perf->outlets[role] = map;
    else
        close(map);
    return status;
}

static struct vs_error *bpf_error(int code)
{
    struct vs_error *error = vs_error_errno(code, "cannot load a BPF program");
    if (code == EPERM || code == EACCES)
        return vs_error_hint(error, VS_PROBE_PRIVILEGE_HINT);
    return vs_error_hint(error, "counting a function's calls needs Linux 4.17 or later with CONFIG_BPF_EVENTS");
}

static struct vs_error *open_uprobe(const struct vs_perf_probe *probe, int cpu, int *fd)
{
    char text[32];
    const char *cursor = text;
    uint64_t type;
    if (vs_read_small(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", text, sizeof text) < 0 ||
        !vs_scan_decimal(&cursor, &type))
        return vs_error_hint(vs_error_new("cannot place a probe: this kernel offers no uprobes"),
                             "it must be built with CONFIG_UPROBE_EVENTS, and /sys must be mounted");

    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = (uint32_t)type,
        .uprobe_path = (uintptr_t)probe->path,
        .probe_offset = probe->offset,
    };
    *fd = vs_perf_open(&attributes, probe->tid, probe->tid < 0 ? cpu : -1);
    if (*fd == -KERNEL_ENOTSUPP)
        return vs_error_new("cannot place a probe: the kernel cannot step over that instruction");
    if (*fd == -EPERM || *fd == -EACCES)
        return vs_error_hint(vs_error_errno(-*fd, "cannot place a probe"), VS_PROBE_PRIVILEGE_HINT);
    return *fd < 0 ? vs_error_errno(-*fd, "cannot place a probe") : NULL;
}

struct vs_error *vs_perf_probe(struct vs_perf *perf, const struct vs_perf_probe *probe)
{
    for (int role = 0; role < VS_PERF_ROLES; role++) {
        bool missing = perf->sources[role].trigger == VS_PERF_PROBE && perf->outlets[role] < 0;
        int status = missing ? open_outlet(perf, role) : 0;
        if (status < 0)
            return bpf_error(-status);
    }
    VS_AUTOCLOSE int program = load_program(perf, probe);
    if (program < 0)
        return bpf_error(-program);

    int fd = -1;
    struct vs_error *error = open_uprobe(probe, perf->cpus.items[0], &fd);
    if (error)
        return error;
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) < 0) {
        error = bpf_error(errno);
        close(fd);
        return error;
    }
    VS_PUSH(&perf->probes, (struct vs_placed_probe){fd, probe->tid});
    return NULL;
}

static void *close_all(void *argument)
{
    VS_AUTOFREE int *fds = argument;
    for (const int *fd = fds; *fd >= 0; fd++)
        close(*fd);
    return NULL;
}

size_t vs_perf_forget_probes(struct vs_perf *perf, pid_t tid)
{
    int *fds = vs_calloc(perf->probes.count + 1, sizeof *fds);
    size_t gone = 0, kept = 0;
    VS_EACH (probe, &perf->probes) {
        if (probe->tid == tid)
            fds[gone++] = probe->fd;
        else
            perf->probes.items[kept++] = *probe;
    }
    perf->probes.count = kept;
    fds[gone] = -1;
    /* The rings would overflow while the kernel takes its time. */
    pthread_t closer;
    if (gone && vs_thread_start(&closer, close_all, fds))
        pthread_detach(closer);
    else
        close_all(fds);
    return gone;
}
