/* Where all knowledge of threads comes from. The code that decides asks only this, so a test can script it. */
#pragma once

#include "vstack/capture/iterator.h"

/* One way to copy threads. It has one of the two functions. */
struct vs_thread_source {
    /* It waits for no thread, and may be called by several of ours at once. */
    void (*read_one)(struct vs_thread_copy *copy);
    /* Its waits for the threads overlap. It runs inside `step`; if that is banned, each thread gets `if_banned`. */
    void (*read_all)(struct vs_thread_copy *copies, size_t count, const struct vs_read_terms *terms);
    const char *step;
    enum vs_read_result if_banned;
};

/* A source that comes to the threads of a process in an order of its own, as iterator.h describes. */
struct vs_thread_iterator {
    struct vs_error *(*load)(struct vs_task_programs **programs);
    struct vs_task_pass *(*begin)(const struct vs_task_programs *programs, const struct vs_live_process *live,
                                  pid_t tid);
    size_t (*next)(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t room);
    struct vs_thread_source stacks;
    void (*confirm)(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t count);
    void (*end)(struct vs_task_pass *pass);
    void (*unload)(struct vs_task_programs *programs);
};

struct vs_sources {
    struct vs_thread_source procfs, perf, ptrace, core;
    struct vs_thread_iterator iterator;

    /* What can be asked about a live thread without disturbing it. `tasks` is what `open_tasks` gave. */
    int (*open_tasks)(pid_t pid);
    bool (*stat)(int tasks, pid_t tid, struct vs_stat *stat);
    int (*sleep_point)(int tasks, pid_t tid, struct vs_sleep_point *point);
    bool (*counters)(int tasks, pid_t tid, struct vs_run_counters *counters);
    void (*kernel_state)(int tasks, struct vs_thread_copy *copy, bool with_stack);
    bool (*run_stats)(const struct vs_live_process *live, pid_t tid, struct vs_run_stats *stats);
    bool (*may_have_socket)(const struct vs_live_process *live, pid_t tid);
    pid_t (*tracer)(int tasks, pid_t tid);
    bool (*catches_signals)(pid_t pid);
};
