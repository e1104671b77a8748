/*
 * Loading the embedded BPF object. libbpf's usual way reads and searches the kernel's megabytes of BTF, which takes as
 * long as a dump of hundreds of threads. So libbpf only writes a loader program, as for a light skeleton, and the
 * kernel does the relocations. Nothing is pinned: all goes with its descriptor.
 */
#include "task_object.h"

#include <errno.h>
#include <stdlib.h>

#ifdef VS_TASK_OBJECT

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <bpf/skel_internal.h>

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "task_object:\n"
        ".incbin \"" VS_TASK_OBJECT "\"\n"
        "task_object_end:\n"
        ".popsection");
extern const char task_object[] __attribute__((visibility("hidden")));
extern const char task_object_end[] __attribute__((visibility("hidden")));

/* What the loader program fills in, in the order of the object's maps and programs. */
struct vs_task_programs {
    struct bpf_loader_ctx header;
    struct bpf_map_desc constants;
    struct bpf_prog_desc programs[VS_TASK_PROGRAMS];
};

static int run_loader(struct bpf_object *object, struct vs_task_programs *programs)
{
    LIBBPF_OPTS(gen_loader_opts, loader);
    int status = bpf_object__gen_loader(object, &loader) ?: bpf_object__load(object);
    if (status)
        return status;
    programs->header.sz = sizeof *programs;
    return bpf_load_and_run(&(struct bpf_load_and_run_opts){
        .ctx = &programs->header,
        .data = loader.data,
        .data_sz = loader.data_sz,
        .insns = loader.insns,
        .insns_sz = loader.insns_sz,
    });
}

/* Before Linux 6.1, an iterator cannot be narrowed to one process. */
static int try_on_ourselves(const struct vs_task_programs *programs)
{
    VS_AUTOCLOSE int fd = vs_task_program_open(programs, VS_TASK_RECHECK, getpid(), 0);
    return VS_MIN(fd, 0);
}

static struct vs_error *explain(int code)
{
    struct vs_error *error =
        vs_error_errno(code, "cannot use the BPF task iterator, so threads are read through /proc");
    if (code == EPERM)
        return vs_error_hint(error, "it takes CAP_BPF and CAP_PERFMON; run vstack as root on the host");
    return vs_error_hint(error, "it takes Linux 6.1 or later with CONFIG_DEBUG_INFO_BTF");
}

struct vs_error *vs_task_programs_load(struct vs_task_programs **loaded)
{
    libbpf_set_print(NULL);
    struct vs_task_programs *programs = vs_calloc(1, sizeof *programs);
    struct bpf_object *object = bpf_object__open_mem(task_object, (size_t)(task_object_end - task_object), NULL);
    int status = object ? run_loader(object, programs) : -errno;
    bpf_object__close(object);
    if (status) {
        free(programs);
        return explain(-status);
    }
    status = try_on_ourselves(programs);
    if (status) {
        vs_task_programs_free(programs);
        return explain(-status);
    }
    *loaded = programs;
    return NULL;
}

void vs_task_programs_free(struct vs_task_programs *programs)
{
    close(programs->constants.map_fd);
    for (int i = 0; i < VS_TASK_PROGRAMS; i++)
        close(programs->programs[i].prog_fd);
    free(programs);
}

int vs_task_program_open(const struct vs_task_programs *programs, enum vs_task_program program, pid_t pid, pid_t tid)
{
    union bpf_iter_link_info scope = {.task = {.tid = (uint32_t)tid, .pid = tid ? 0 : (uint32_t)pid}};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &scope, .iter_info_len = sizeof scope);
    VS_AUTOCLOSE int link = bpf_link_create(programs->programs[program].prog_fd, 0, BPF_TRACE_ITER, &options);
    return link < 0 ? link : bpf_iter_create(link);
}

#else

struct vs_error *vs_task_programs_load(struct vs_task_programs **loaded)
{
    *loaded = NULL;
    return vs_error_new("this vstack was built without the BPF task iterator, so threads are read through /proc");
}

void vs_task_programs_free(struct vs_task_programs *programs)
{
    free(programs);
}

int vs_task_program_open(const struct vs_task_programs *programs, enum vs_task_program program, pid_t pid, pid_t tid)
{
    (void)programs, (void)program, (void)pid, (void)tid;
    return -ENOSYS;
}

#endif
