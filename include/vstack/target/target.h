/* From what the user named to processes and open files, and why the kernel refuses one. Runs in a worker. */
#pragma once

#include "vstack/base/watchdog.h"
#include "vstack/proc/proc.h"
#include "vstack/run/run.h"

struct vs_selected {
    pid_t pid;
    vs_pids tids;       /* empty for all threads */
    bool named;         /* asked for by its ID, so that its absence is a failure */
    const char *origin; /* the pidfile that named it, or NULL */
};

struct vs_selection {
    VS_VEC(struct vs_selected) processes; /* each once, in the order asked for */
    bool failed;                          /* a target led to no process; a notice says why */
};

/* Resolves every target but files, and --tree. vstack's own processes are left out.
 * A pidfile's target gets its `pid` set, and is not read if it has one. */
void vs_select(const struct vs_run_options *options, struct vs_watchdog *watchdog, struct vs_arena *arena,
               vs_notices *notices, struct vs_selection *selection);
void vs_selection_free(struct vs_selection *selection);

/* process_list.c */

struct vs_process_entry {
    pid_t pid, ppid;
    char name[64];
};
typedef VS_VEC(struct vs_process_entry) vs_process_list;

/* Appends them to a heap vector, in the order of their IDs. vstack's supervisor and workers are left out. */
struct vs_error *vs_process_list_read(vs_process_list *processes);
/* Whether the kernel knows it by this name, or it was started as a program of this name. */
bool vs_process_is_called(struct vs_watchdog *watchdog, const struct vs_process_entry *entry, const char *name);
bool vs_is_own_process(pid_t pid);

/* inputs.c */

/* The caller's descriptor that a path such as "-", /dev/stdin or /dev/fd/63 stands for, or -1. */
int vs_input_descriptor(const char *path);
/* Opens a path for reading, which may block. Returns the descriptor, or -errno. */
int vs_input_open(const char *path);
/* Copies the first bytes of a file, a pipe or a socket, and leaves them to be read. Returns how many there are. */
size_t vs_input_peek(int fd, void *buffer, size_t size);
/* The PID on the first line. */
struct vs_error *vs_pidfile_read(struct vs_watchdog *watchdog, const char *path, pid_t *pid);

/* access_errors.c */
/* Refuses a /proc whose IDs are not those that ptrace and perf take from us: they would reach other processes. */
struct vs_error *vs_check_proc_namespace(void);

/* The errno value with which the kernel refuses us the memory of a process, or 0. */
int vs_probe_access(struct vs_watchdog *watchdog, pid_t pid, int tasks, pid_t tid);
/* The cause, without the process's ID, and a hint. `code` is the errno value that was met. */
struct vs_error *vs_explain_access_error(pid_t pid, int code);
/* The process that traces a thread, or 0. */
pid_t vs_tracer_of(int tasks, pid_t tid);
