/* Assembling, loading and attaching BPF programs, and their maps. */
#include "program.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

void vs_bpf_emit(struct vs_bpf_program *program, uint8_t code, uint8_t to, uint8_t from, int16_t offset, int32_t value)
{
    /* The kernel refuses a program that was cut short. */
    if (program->length < VS_COUNT(program->code))
        program->code[program->length++] =
            (struct bpf_insn){.code = code, .dst_reg = to, .src_reg = from, .off = offset, .imm = value};
}

void vs_bpf_number(struct vs_bpf_program *program, uint8_t to, uint32_t value)
{
    vs_bpf_emit(program, BPF_ALU | BPF_MOV, to, 0, 0, (int32_t)value);
}

void vs_bpf_copy(struct vs_bpf_program *program, uint8_t to, uint8_t from)
{
    vs_bpf_emit(program, BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0);
}

void vs_bpf_stack_address(struct vs_bpf_program *program, uint8_t to, int32_t offset)
{
    vs_bpf_copy(program, to, BPF_REG_10);
    vs_bpf_emit(program, BPF_ALU64 | BPF_ADD, to, 0, 0, offset);
}

void vs_bpf_map(struct vs_bpf_program *program, uint8_t to, int map)
{
    vs_bpf_emit(program, BPF_LD | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, map);
    vs_bpf_emit(program, 0, 0, 0, 0, 0);
}

void vs_bpf_call(struct vs_bpf_program *program, int helper)
{
    vs_bpf_emit(program, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void vs_bpf_exit(struct vs_bpf_program *program, uint32_t result)
{
    vs_bpf_number(program, BPF_REG_0, result);
    vs_bpf_emit(program, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void vs_bpf_exit_unless(struct vs_bpf_program *program, uint8_t jump, uint8_t reg, int32_t value, uint32_t result)
{
    vs_bpf_emit(program, BPF_JMP | jump, reg, 0, 2, value);
    vs_bpf_exit(program, result);
}

void vs_bpf_field(struct vs_bpf_program *program, uint8_t size, uint8_t to, size_t offset)
{
    vs_bpf_emit(program, BPF_LDX | BPF_MEM | size, to, BPF_REG_6, (int16_t)offset, 0);
}

void vs_bpf_output(struct vs_bpf_program *program, int output_map, int32_t offset)
{
    vs_bpf_copy(program, BPF_REG_1, BPF_REG_6);
    vs_bpf_map(program, BPF_REG_2, output_map);
    vs_bpf_number(program, BPF_REG_3, BPF_F_CURRENT_CPU);
    vs_bpf_stack_address(program, BPF_REG_4, offset);
    vs_bpf_call(program, BPF_FUNC_perf_event_output);
}

static int call_bpf(int command, union bpf_attr *attributes)
{
    long result = syscall(SYS_bpf, command, attributes, sizeof *attributes);
    return result < 0 ? -errno : (int)result;
}

/* Before Linux 5.11, maps and programs count against RLIMIT_MEMLOCK, even root's, and 64 KiB is a common limit. It is
 * put back at once, for it also bounds the rings. */
static int create_object(int command, union bpf_attr *attributes)
{
    int fd = call_bpf(command, attributes);
    struct rlimit limit;
    if (fd != -EPERM || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return fd;
    if (setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) != 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    fd = call_bpf(command, attributes);
    setrlimit(RLIMIT_MEMLOCK, &limit);
    return fd;
}

int vs_bpf_load(const struct vs_bpf_program *program, enum bpf_prog_type type, uint32_t attach_type)
{
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof attributes);
    attributes.prog_type = type;
    attributes.expected_attach_type = attach_type;
    attributes.insns = (uintptr_t)program->code;
    attributes.insn_cnt = program->length;
    attributes.license = (uintptr_t) "Dual MIT/GPL";
    return create_object(BPF_PROG_LOAD, &attributes);
}

int vs_bpf_link_uprobe(int program, const char *path, uint64_t offset, pid_t pid)
{
    const struct {
        uint32_t program, target, attach_type, flags;
        uint64_t path, offsets, counter_offsets, cookies;
        uint32_t count, probe_flags, pid, padding;
    } link = {
        .program = (uint32_t)program,
        .attach_type = VS_BPF_UPROBE_LINK,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)&offset,
        .count = 1,
        .pid = (uint32_t)pid,
    };
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof attributes);
    memcpy(&attributes, &link, sizeof link);
    return call_bpf(VS_BPF_LINK_CREATE, &attributes);
}

static int create_map(enum bpf_map_type type, uint32_t entries, size_t value_size)
{
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof attributes);
    attributes.map_type = type;
    attributes.key_size = sizeof(int);
    attributes.value_size = (uint32_t)value_size;
    attributes.max_entries = entries;
    return create_object(BPF_MAP_CREATE, &attributes);
}

int vs_bpf_map_new(enum bpf_map_type type, uint32_t entries)
{
    return create_map(type, entries, sizeof(int));
}

int vs_bpf_buffer_new(size_t size)
{
    return create_map(BPF_MAP_TYPE_ARRAY, 1, size);
}

static int access_map(enum bpf_cmd command, int map, int key, void *value)
{
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof attributes);
    attributes.map_fd = (uint32_t)map;
    attributes.key = (uintptr_t)&key;
    attributes.value = (uintptr_t)value;
    return call_bpf(command, &attributes);
}

int vs_bpf_map_set(int map, int key, int value)
{
    return access_map(BPF_MAP_UPDATE_ELEM, map, key, &value);
}

int vs_bpf_map_delete(int map, int key)
{
    return access_map(BPF_MAP_DELETE_ELEM, map, key, NULL);
}

int vs_bpf_buffer_read(int map, void *bytes)
{
    return access_map(BPF_MAP_LOOKUP_ELEM, map, 0, bytes);
}

/* It takes an event to hold the program there, and an idle one on vstack itself will do. */
int vs_bpf_attach_tracepoint(struct vs_perf *perf, uint64_t tracepoint, const struct vs_bpf_program *program)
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

static int open_output_map(struct vs_perf *perf, enum vs_perf_role role)
{
    int map = vs_bpf_map_new(BPF_MAP_TYPE_PERF_EVENT_ARRAY, (uint32_t)perf->cpus.items[perf->cpus.count - 1] + 1);
    if (map < 0)
        return map;
    size_t first = perf->events.count;
    int status = vs_perf_open_role(perf, role, -1, VS_PERF_HOST);
    for (size_t i = first; i < perf->events.count && status == 0; i++) {
        const struct vs_perf_event *event = &perf->events.items[i];
        status = vs_bpf_map_set(map, event->cpu, event->fd);
        if (perf->started)
            ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    if (status == 0)
        perf->output_maps[role] = map;
    else
        close(map);
    return status;
}

int vs_bpf_open_output_maps(struct vs_perf *perf)
{
    int status = 0;
    for (int role = 0; role < VS_PERF_ROLES && status == 0; role++)
        if (perf->sources[role].trigger == VS_PERF_PROBE && perf->output_maps[role] < 0)
            status = open_output_map(perf, role);
    return status;
}
