/*
 * Uprobes that belong to descriptors, so that the kernel takes them out however vstack ends.
 *
 * An event on a uprobe sees only its own thread, and must not be inherited: the kernel would look for the probe's path
 * in the target's memory, and fail its clone(). But the breakpoint serves the whole process, and a BPF program on the
 * event runs for each thread that meets it. So a program of a few instructions passes every hit on to the events of the
 * probe's role.
 *
 * The kernel takes such events out one after the other, in a tenth of a second each. From Linux 6.6 on, the program can
 * be linked to the instruction without an event, and many links are undone as fast as one.
 */
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    KERNEL_ENOTSUPP = 524, /* an instruction that cannot be probed */
};

static int load_program(const struct vs_perf *perf, const struct vs_perf_probe *probe, bool for_link)
{
    enum {
        LABEL_AT = -4
    };
    /* The stack goes first, so that the time to copy it is no part of the call's. */
    const int output_maps[] = {probe->role == VS_PERF_CALL ? perf->output_maps[VS_PERF_STACK] : -1,
                               perf->output_maps[probe->role]};
    struct vs_bpf_program program = {0};
    vs_bpf_copy(&program, BPF_REG_6, BPF_REG_1);
    vs_bpf_emit(&program, BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, LABEL_AT, (int32_t)probe->label);
    for (size_t i = output_maps[0] < 0; i < VS_COUNT(output_maps); i++) {
        vs_bpf_number(&program, BPF_REG_5, sizeof probe->label);
        vs_bpf_output(&program, output_maps[i], LABEL_AT);
    }
    vs_bpf_exit(&program, 0);
    return vs_bpf_load(&program, BPF_PROG_TYPE_KPROBE, for_link ? VS_BPF_UPROBE_LINK : 0);
}

static struct vs_error *bpf_error(int code)
{
    struct vs_error *error = vs_error_errno(code, "cannot load a BPF program");
    if (code == EPERM || code == EACCES)
        return vs_error_hint(error, VS_PROBE_PRIVILEGE_HINT);
    return vs_error_hint(error, "counting a function's calls needs Linux 4.17 or later with CONFIG_BPF_EVENTS");
}

struct vs_error *vs_perf_allow_probes(struct vs_perf *perf)
{
    char text[32];
    const char *cursor = text;
    if (vs_read_small(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", text, sizeof text) < 0 ||
        !vs_scan_decimal(&cursor, &perf->uprobe_type))
        return vs_error_hint(vs_error_new("cannot place probes: this kernel offers no uprobes"),
                             "it must be built with CONFIG_UPROBE_EVENTS, and /sys must be mounted");
    int status = vs_bpf_open_output_maps(perf);
    struct vs_perf_probe nowhere = {.path = "/", .role = VS_PERF_CALL};
    VS_AUTOCLOSE int program = status < 0 ? status : load_program(perf, &nowhere, true);
    if (program < 0)
        return bpf_error(-program);
    /* The first kernels with links report only one thread of a process. The fix also made them refuse a negative ID. */
    perf->links_work =
        vs_bpf_link_uprobe(program, "/", 0, 0) == -EBADF && vs_bpf_link_uprobe(program, "/", 0, -1) == -EINVAL;
    return NULL;
}

/* Fails for a thread that is not its process's first. */
static bool link_uprobe(const struct vs_perf *perf, const struct vs_perf_probe *probe, int *fd)
{
    VS_AUTOCLOSE int program = perf->links_work ? load_program(perf, probe, true) : -1;
    *fd = program < 0 ? -1 : vs_bpf_link_uprobe(program, probe->path, probe->offset, VS_MAX(probe->tid, 0));
    return *fd >= 0;
}

static struct vs_error *open_uprobe(const struct vs_perf *perf, const struct vs_perf_probe *probe, int *fd)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = (uint32_t)perf->uprobe_type,
        .uprobe_path = (uintptr_t)probe->path,
        .probe_offset = probe->offset,
    };
    *fd = vs_perf_open(&attributes, probe->tid, probe->tid < 0 ? perf->cpus.items[0] : -1);
    if (*fd == -KERNEL_ENOTSUPP)
        return vs_error_new("cannot place a probe: the kernel cannot step over that instruction");
    if (*fd == -EPERM || *fd == -EACCES)
        return vs_error_hint(vs_error_errno(-*fd, "cannot place a probe"), VS_PROBE_PRIVILEGE_HINT);
    return *fd < 0 ? vs_error_errno(-*fd, "cannot place a probe") : NULL;
}

static struct vs_error *attach_uprobe(const struct vs_perf *perf, const struct vs_perf_probe *probe, int *fd)
{
    VS_AUTOCLOSE int program = load_program(perf, probe, false);
    struct vs_error *error = program < 0 ? bpf_error(-program) : open_uprobe(perf, probe, fd);
    if (!error && ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program) < 0) {
        error = bpf_error(errno);
        close(*fd);
    }
    return error;
}

struct vs_error *vs_perf_probe(struct vs_perf *perf, const struct vs_perf_probe *probe)
{
    int fd;
    struct vs_error *error = link_uprobe(perf, probe, &fd) ? NULL : attach_uprobe(perf, probe, &fd);
    if (!error)
        VS_PUSH(&perf->probes, (struct vs_placed_probe){fd, probe->tid});
    return error;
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
