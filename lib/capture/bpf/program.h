/* BPF programs of a few instructions, put together at run time, that write to the events of a role. */
#pragma once

#include "capture/perf/perf.h"

#include <linux/bpf.h>

enum {
    VS_BPF_KEEP_RECORD = 1, /* on a tracepoint, a result of 0 would drop the records of everyone's events */
    /* Older headers lack these. */
    VS_BPF_LINK_CREATE = 28,
    VS_BPF_UPROBE_LINK = 48,      /* BPF_TRACE_UPROBE_MULTI */
    VS_BPF_READ_USER = 112,       /* BPF_FUNC_probe_read_user, of Linux 5.5 */
    VS_BPF_READ_USER_STRING = 114 /* BPF_FUNC_probe_read_user_str, of Linux 5.5 */
};

struct vs_bpf_program {
    struct bpf_insn code[256];
    unsigned length;
};

void vs_bpf_emit(struct vs_bpf_program *program, uint8_t code, uint8_t to, uint8_t from, int16_t offset, int32_t value);
void vs_bpf_number(struct vs_bpf_program *program, uint8_t to, uint32_t value);
void vs_bpf_copy(struct vs_bpf_program *program, uint8_t to, uint8_t from);
void vs_bpf_stack_address(struct vs_bpf_program *program, uint8_t to, int32_t offset);
void vs_bpf_map(struct vs_bpf_program *program, uint8_t to, int map);
void vs_bpf_call(struct vs_bpf_program *program, int helper);
void vs_bpf_exit(struct vs_bpf_program *program, uint32_t result);
/* Exits unless `reg` and `value` satisfy the condition of this jump. */
void vs_bpf_exit_unless(struct vs_bpf_program *program, uint8_t jump, uint8_t reg, int32_t value, uint32_t result);
void vs_bpf_exit_unless_target(struct vs_bpf_program *program, int targets, uint32_t result);
/* Loads from the program's context, which must be in r6. */
void vs_bpf_field(struct vs_bpf_program *program, uint8_t size, uint8_t to, size_t offset);
/* Writes a record of as many bytes as r5 says, from this offset on the stack. The program's context must be in r6. */
void vs_bpf_output(struct vs_bpf_program *program, int output_map, int32_t offset);

/* These return a descriptor or 0, or else -errno. Keys and values are ints. */
int vs_bpf_load(const struct vs_bpf_program *program, enum bpf_prog_type type, uint32_t attach_type);
/* Runs a program at this offset of a file, in one process or, if `pid` is 0, in all. */
int vs_bpf_link_uprobe(int program, const char *path, uint64_t offset, pid_t pid);
int vs_bpf_map_new(enum bpf_map_type type, uint32_t entries);
int vs_bpf_map_set(int map, int key, int value);
int vs_bpf_map_delete(int map, int key);
/* A map that has one value of this size, at key 0. */
int vs_bpf_buffer_new(size_t size);
int vs_bpf_buffer_read(int map, void *bytes);
/* Runs a program at this tracepoint for as long as `perf` lasts. */
int vs_bpf_attach_tracepoint(struct vs_perf *perf, uint64_t tracepoint, const struct vs_bpf_program *program);
/* Opens the output map of each role that programs write to, unless it is open. */
int vs_bpf_open_output_maps(struct vs_perf *perf);
