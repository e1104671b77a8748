/* An address space, and the descriptors through which a live one is read. */
#include "address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct vs_address_space *vs_space_empty(struct vs_modules *modules, pid_t pid)
{
    struct vs_address_space *space = vs_calloc(1, sizeof *space);
    *space = (struct vs_address_space){.modules = modules, .arena = vs_arena_new(), .pid = pid, .tid = pid};
    for (int i = 0; i < VS_HANDLES; i++)
        space->handles[i] = -1;
    return space;
}

void vs_space_close_fds(struct vs_address_space *space)
{
    for (int i = 0; space && i < VS_HANDLES; i++) {
        if (space->handles[i] >= 0)
            close(space->handles[i]);
        space->handles[i] = -1;
    }
}

void vs_space_free(struct vs_address_space *space)
{
    if (!space)
        return;
    vs_space_close_fds(space);
    if (space->core.release)
        space->core.release(space->core.memory.context);
    free(space->regions.items);
    vs_arena_free(space->arena);
    free(space);
}

int vs_space_open_live_thread(const struct vs_address_space *space)
{
    VS_AUTOCLOSE int process = vs_proc_open(space->pid);
    vs_pids tids = {0};
    int thread = process < 0 ? process : vs_proc_list(process, "task", &tids);
    for (size_t i = 0; i < tids.count; i++) {
        char first;
        thread = vs_proc_open(tids.items[i]);
        if (thread >= 0 && readlinkat(thread, "exe", &first, 1) == 1)
            break;
        vs_close_at(&thread);
        thread = -ESRCH;
    }
    free(tids.items);
    return tids.count || thread < 0 ? thread : -ESRCH;
}

/* /proc/TID holds all that /proc/PID/task/TID does, and map_files besides. */
static int open_proc(const struct vs_address_space *space)
{
    int thread = vs_proc_open(space->tid);
    return thread >= 0 ? thread : vs_space_open_live_thread(space);
}

static int open_below_proc(struct vs_address_space *space, const char *name, int flags)
{
    int proc = vs_space_handle(space, VS_HANDLE_PROC);
    if (proc < 0)
        return proc;
    int fd = openat(proc, name, flags | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ESRCH)) {
        VS_AUTOCLOSE int other = vs_space_open_live_thread(space);
        if (other < 0 || dup3(other, proc, O_CLOEXEC) < 0)
            return -ESRCH;
        fd = openat(proc, name, flags | O_CLOEXEC);
    }
    return fd < 0 ? -errno : fd;
}

static int open_handle(struct vs_address_space *space, enum vs_handle handle)
{
    if (!vs_space_is_live(space))
        return handle == VS_HANDLE_ROOT ? vs_path_handle(AT_FDCWD, space->core.sysroot ?: "/") : -ESRCH;
    switch (handle) {
    case VS_HANDLE_ROOT:
        return open_below_proc(space, "root", O_PATH);
    case VS_HANDLE_MEM:
        return open_below_proc(space, "mem", O_RDONLY);
    case VS_HANDLE_PAGEMAP:
        return open_below_proc(space, "pagemap", O_RDONLY);
    default:
        return open_proc(space);
    }
}

int vs_space_handle(struct vs_address_space *space, enum vs_handle handle)
{
    int held = __atomic_load_n(&space->handles[handle], __ATOMIC_ACQUIRE);
    if (held >= 0)
        return held;
    int fd = open_handle(space, handle);
    if (fd < 0 ||
        __atomic_compare_exchange_n(&space->handles[handle], &held, fd, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return fd;
    close(fd); /* another thread was quicker */
    return held;
}

pid_t vs_space_pid(const struct vs_address_space *space)
{
    return space->pid;
}

bool vs_space_is_live(const struct vs_address_space *space)
{
    return space->scope == 0;
}

int vs_space_open_file(struct vs_address_space *space, const char *path)
{
    struct stat status;
    return vs_path_open(vs_path_handle_in_root(vs_space_handle(space, VS_HANDLE_ROOT), path), &status);
}
