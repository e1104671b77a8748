#include "census.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    KEPT_NAME_LENGTH = 15, /* the kernel cuts a process's name there */
    STATUS_HEAD = 512
};

bool vs_is_own_process(pid_t pid)
{
    return pid == getpid() || pid == getppid();
}

/* status, unlike stat, does not wait for a process that is stuck in an exec. */
static bool read_resident(int proc, pid_t pid, struct vs_resident *resident)
{
    char status[STATUS_HEAD];
    vs_task_read(proc, pid, "status", status, sizeof status);
    if (!vs_starts_with(status, "Name:\t"))
        return false;
    *resident = (struct vs_resident){.pid = pid, .ppid = (pid_t)vs_field_number(status, "PPid")};
    const char *name = status + strlen("Name:\t");
    memcpy(resident->name, name, VS_MIN(strcspn(name, "\n"), sizeof resident->name - 1));
    return true;
}

struct vs_error *vs_census_take(vs_census *census)
{
    VS_AUTOCLOSE int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    vs_pids pids = {0};
    vs_proc_list(proc, ".", &pids);
    struct vs_resident resident;
    VS_EACH (pid, &pids)
        if (!vs_is_own_process(*pid) && read_resident(proc, *pid, &resident))
            VS_PUSH(census, resident);
    free(pids.items);
    return pids.count ? NULL : vs_error_new("cannot list processes: /proc is not mounted");
}

static bool was_started_as(struct vs_guard *guard, pid_t pid, const char *name)
{
    char path[32], program[PATH_MAX] = "";
    VS_STEP(step, guard, "reading the command line of %d", pid);
    (void)snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    if (step.banned || vs_read_small(AT_FDCWD, path, program, sizeof program) <= 0)
        return false;
    /* A script's name is its second word, after the interpreter. */
    size_t length = strlen(program);
    const char *script = length + 1 < sizeof program ? program + length + 1 : "";
    return strcmp(vs_basename(program), name) == 0 || strcmp(vs_basename(script), name) == 0;
}

bool vs_resident_is_called(struct vs_guard *guard, const struct vs_resident *resident, const char *name)
{
    if (strcmp(resident->name, name) == 0)
        return true;
    return strlen(resident->name) == KEPT_NAME_LENGTH && vs_starts_with(name, resident->name) &&
           was_started_as(guard, resident->pid, name);
}
