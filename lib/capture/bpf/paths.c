/*
 * The paths that system calls are given. A tracepoint records only their addresses, and by the time those could be read
 * the memory may hold the next path. So a BPF program copies each as its call begins.
 */
#include "program.h"

#include <errno.h>

enum {
    PATH_AT = -512
};

static void write_copier(struct vs_bpf_program *program, const struct vs_perf *perf, size_t number_at,
                         const vs_path_calls *calls, int read_string)
{
    vs_bpf_copy(program, BPF_REG_6, BPF_REG_1);
    vs_bpf_field(program, BPF_DW, BPF_REG_8, number_at);
    vs_bpf_number(program, BPF_REG_7, 0);
    VS_EACH (call, calls) {
        vs_bpf_emit(program, BPF_JMP | BPF_JNE, BPF_REG_8, 0, 1, call->number);
        vs_bpf_field(program, BPF_DW, BPF_REG_7, number_at + (1 + (size_t)call->argument) * sizeof(uint64_t));
    }
    vs_bpf_exit_unless(program, BPF_JNE, BPF_REG_7, 0, VS_BPF_KEEP_RECORD);
    if (perf->targets >= 0)
        vs_bpf_exit_unless_target(program, perf->targets, VS_BPF_KEEP_RECORD);

    vs_bpf_stack_address(program, BPF_REG_1, PATH_AT);
    vs_bpf_number(program, BPF_REG_2, VS_PERF_LONGEST_PATH + 2);
    vs_bpf_copy(program, BPF_REG_3, BPF_REG_7);
    vs_bpf_call(program, read_string);
    vs_bpf_exit_unless(program, BPF_JSGT, BPF_REG_0, 0, VS_BPF_KEEP_RECORD);
    vs_bpf_exit_unless(program, BPF_JLE, BPF_REG_0, VS_PERF_LONGEST_PATH + 1, VS_BPF_KEEP_RECORD);
    vs_bpf_copy(program, BPF_REG_5, BPF_REG_0);
    vs_bpf_output(program, perf->output_maps[VS_PERF_PATH], PATH_AT);
    vs_bpf_exit(program, VS_BPF_KEEP_RECORD);
}

int vs_perf_copy_paths(struct vs_perf *perf, const struct vs_tracepoints *tracepoints, const vs_path_calls *calls)
{
    vs_perf_define(perf, VS_PERF_PATH, &(struct vs_perf_source){.trigger = VS_PERF_PROBE});
    int status = vs_bpf_open_output_maps(perf);
    if (status < 0)
        return status;
    /* A kernel that lacks the first helper reads the target's memory with the second. */
    static const int helpers[] = {VS_BPF_READ_USER_STRING, BPF_FUNC_probe_read_str};
    status = -EINVAL;
    for (size_t i = 0; i < VS_COUNT(helpers) && status == -EINVAL; i++) {
        struct vs_bpf_program copier = {0};
        write_copier(&copier, perf, tracepoints->number_offset, calls, helpers[i]);
        status = vs_bpf_attach_tracepoint(perf, tracepoints->enter, &copier);
    }
    return status;
}
