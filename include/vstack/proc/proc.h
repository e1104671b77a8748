/* Reading and parsing /proc. The parsers take NUL-terminated text and trust none of it. */
#pragma once

#include "vstack/base/base.h"

typedef VS_VEC(pid_t) vs_pids;

/* Whether /proc is mounted, and was mounted in our own PID namespace. */
bool vs_proc_is_ours(void);
/* Opens /proc/PID, which keeps meaning that process if its ID is used again. Returns the descriptor, or -errno. */
int vs_proc_open(pid_t pid);
/* The same for /proc/PID/task. */
int vs_proc_open_tasks(pid_t pid);
int vs_compare_pids(const void *a, const void *b);
/* NULL if it is not among them. */
pid_t *vs_find_pid(const vs_pids *pids, pid_t pid);
/* Adds the numeric entries of a folder such as "task" to a set that is in rising order. Returns 0 or -errno. */
int vs_proc_list(int dir, const char *name, vs_pids *ids);
/* Opens or reads the file `name` of a thread, below a descriptor of /proc/PID/task. Both give -errno on failure. */
int vs_task_open(int tasks, pid_t tid, const char *name);
ssize_t vs_task_read(int tasks, pid_t tid, const char *name, char *buffer, size_t size);

/* stat */
struct vs_stat {
    char name[64];
    char state;
    pid_t ppid, group;
    dev_t terminal;         /* the controlling one, or 0 */
    pid_t foreground_group; /* of that terminal */
    bool kernel, exiting;
    bool kernel_worker; /* a thread that the kernel runs inside a process, for io_uring or vhost */
    bool forked;        /* it has run no program of its own since */
    bool killed;        /* SIGKILL is pending, as it is for all threads once one has called exit */
    int threads, cpu;
    uint64_t user_ticks, system_ticks, start_ticks, minor_faults;
};
bool vs_stat_parse(const char *text, struct vs_stat *stat);
/* Where it fails, errno says why. */
bool vs_stat_read(int tasks, pid_t tid, struct vs_stat *stat);
/* Whether a file in /proc failed with this errno value because its thread is gone, and not for want of something. */
bool vs_means_gone(int code);

/* status, fdinfo and other files of "Key: value" lines: where the value of `key` starts, or NULL. */
const char *vs_field(const char *text, const char *key);
/* The decimal number that starts that value, or -1. */
int64_t vs_field_number(const char *text, const char *key);
/* From status: the ID that a thread has in its own PID namespace, or 0. */
pid_t vs_status_local_id(const char *text);
enum {
    VS_STATUS_SIZE = 8192
};

/* syscall: where a thread sleeps. */
struct vs_sleep_point {
    bool running;   /* nothing else is known then */
    int64_t number; /* negative outside a system call */
    uint64_t args[6], sp, pc;
};
bool vs_sleep_point_parse(const char *text, struct vs_sleep_point *point);

/* Counters that change whenever a thread runs: from schedstat, or from status on kernels without it. */
struct vs_run_counters {
    uint64_t run_ns, queued_ns, turns;
};
bool vs_run_counters_parse(const char *schedstat, struct vs_run_counters *counters);
bool vs_run_counters_read(int tasks, pid_t tid, struct vs_run_counters *counters);
/* The same through a descriptor of schedstat that is kept open, or a negative one. */
bool vs_run_counters_reread(int schedstat, int tasks, pid_t tid, struct vs_run_counters *counters);
bool vs_run_counters_equal(const struct vs_run_counters *a, const struct vs_run_counters *b);

/* sched: the clock of its CPU when the thread last ran, or -1. */
int64_t vs_sched_last_ran(const char *text);
enum {
    VS_SCHED_HEAD_SIZE = 320
}; /* enough of the file for that */

/* stack: one line, as "[<0>] function+0x12/0x80 [module]". An unnamed frame has only `address`. */
struct vs_kernel_line {
    char function[128], module[64];
    uint64_t address, offset;
};
/* Parses the line at `*cursor` and moves on to the next; false at the end. */
bool vs_kernel_line_parse(const char **cursor, struct vs_kernel_line *line);

/* maps */
struct vs_mapping {
    uint64_t start, end, offset, inode;
    dev_t device;
    bool readable, writable, executable, shared;
    bool deleted;     /* the kernel's " (deleted)" is taken off the path */
    const char *path; /* "" for plain anonymous memory */
};
typedef VS_VEC(struct vs_mapping) vs_mappings;
/* Sets `path` and `deleted` from a path as the kernel spells it, which is changed. */
void vs_mapping_set_path(struct vs_mapping *mapping, char *path);
/* Appends to a heap vector. The paths point into `text`, which is changed. */
void vs_maps_parse(char *text, vs_mappings *mappings);

/* mountinfo */
struct vs_mount {
    int id;
    dev_t device;
    const char *point, *type, *source, *options;
};
typedef VS_VEC(struct vs_mount) vs_mounts;
/* Appends to a heap vector. The strings point into `text`, which is changed. */
void vs_mounts_parse(char *text, vs_mounts *mounts);
/* Whether a file system of this type depends on a server or daemon, which may never answer. */
bool vs_mount_type_is_remote(const char *type);
