/* Every process that can be seen, for --name, --all and --tree. */
#include "vstack/target/target.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    KEPT_NAME_LENGTH = 15, /* the kernel cuts a process's name there */
    STATUS_HEAD = 512
};

bool vs_is_own_process(pid_t pid)
{
    return pid == getpid() || pid == getppid();
}

/* status puts a backslash before a backslash, and spells a newline as \n. */
static void copy_name(const char *from, char *to, size_t size)
{
    for (size_t length = 0; *from && *from != '\n' && length < size - 1; from++) {
        bool escaped = from[0] == '\\' && (from[1] == '\\' || from[1] == 'n');
        from += escaped;
        to[length++] = escaped && *from == 'n' ? '\n' : *from;
    }
}

/* status, unlike stat, does not wait for a process that is stuck in an exec. */
static bool read_entry(int proc, pid_t pid, struct vs_process_entry *entry)
{
    char status[STATUS_HEAD];
    vs_task_read(proc, pid, "status", status, sizeof status);
    if (!vs_starts_with(status, "Name:\t"))
        return false;
    *entry = (struct vs_process_entry){.pid = pid, .ppid = (pid_t)vs_field_number(status, "PPid")};
    copy_name(status + strlen("Name:\t"), entry->name, sizeof entry->name);
    return true;
}

/* A worker that blocked beyond the reach of SIGKILL. Other children of the supervisor run other programs. */
static bool is_earlier_worker(const struct vs_process_entry *entry)
{
    char own_name[KEPT_NAME_LENGTH + 1];
    return entry->ppid == getppid() && prctl(PR_GET_NAME, own_name) == 0 && strcmp(entry->name, own_name) == 0;
}

struct vs_error *vs_process_list_read(vs_process_list *processes)
{
    VS_AUTOCLOSE int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    vs_pids pids = {0};
    vs_proc_list(proc, ".", &pids);
    struct vs_process_entry entry;
    VS_EACH (pid, &pids)
        if (!vs_is_own_process(*pid) && read_entry(proc, *pid, &entry) && !is_earlier_worker(&entry))
            VS_PUSH(processes, entry);
    free(pids.items);
    return pids.count ? NULL : vs_error_new("cannot list processes: /proc is not mounted");
}

/* The whole name is the first word that begins with the kept part: the program, or a script after its interpreter. */
static bool was_started_as(struct vs_watchdog *watchdog, const struct vs_process_entry *entry, const char *name)
{
    char path[32], words[PATH_MAX];
    VS_STEP(step, watchdog, "reading the command line of %d", entry->pid);
    (void)snprintf(path, sizeof path, "/proc/%d/cmdline", entry->pid);
    ssize_t length = step.banned ? 0 : vs_read_small(AT_FDCWD, path, words, sizeof words);
    for (const char *word = words; word - words < length; word += strlen(word) + 1)
        if (vs_starts_with(vs_basename(word), entry->name))
            return strcmp(vs_basename(word), name) == 0;
    return false;
}

/* For a server that has written a title over its arguments. */
static bool runs_program(pid_t pid, const char *name)
{
    char path[32], program[PATH_MAX] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/exe", pid);
    if (readlink(path, program, sizeof program - 1) <= 0 || !vs_starts_with(vs_basename(program), name))
        return false;
    const char *rest = vs_basename(program) + strlen(name);
    return !*rest || strcmp(rest, " (deleted)") == 0;
}

bool vs_process_is_called(struct vs_watchdog *watchdog, const struct vs_process_entry *entry, const char *name)
{
    if (strcmp(entry->name, name) == 0)
        return true;
    return strlen(entry->name) == KEPT_NAME_LENGTH && vs_starts_with(name, entry->name) &&
           (runs_program(entry->pid, name) || was_started_as(watchdog, entry, name));
}
