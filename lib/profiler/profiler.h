/* The worker's side of a profile or a count, as the files of this layer share it. */
#pragma once

#include "aggregator.h"
#include "command.h"
#include "vstack/base/hash.h"
#include "vstack/dump/engine.h"
#include "vstack/profiler/profiler.h"

/* What the supervisor and all of its workers know, in shared memory. */
struct vs_profiler_shared {
    const struct vs_run_options *options;
    const struct vs_profiler_request *asked;
    struct vs_profile *profile;
    struct vs_launch launch;
    const char *subject;
    _Atomic int64_t began, ended; /* 0 until then */
    bool refused;                 /* there is nothing to report but the notices */
    bool progress_told;           /* at least once */
};

struct vs_profiled_process {
    pid_t pid;
    const char *name;
    bool member;  /* one of the targets, or descended from one where that counts */
    bool chosen;  /* a target whatever its name */
    bool wanted;  /* a member that is chosen, or whose name fits */
    bool at_gate; /* a command that has yet to exec */
    vs_pids only; /* the threads that were asked for; empty for all */
    VS_VEC(struct vs_profiled_thread *) threads;

    struct vs_address_space *space; /* see vs_thread_table_space */
    bool space_tried;
    int64_t refreshed;
    struct vs_runtime_instance *runtime; /* or NULL */
    int64_t next_search, search_gap;     /* for that, which may start later; each failure doubles the gap */
    struct vs_profiled_descriptor *descriptors;
    bool of_kernel;
    int thread_count;     /* when they were last listed */
    uint64_t start_ticks; /* 0 until it is read */
    bool probed;          /* nothing has been mapped since its probes were placed */
    pid_t probed_through; /* the thread that its probes hang on, or 0 */
    UT_hash_handle hh;
};

struct vs_profiled_thread {
    pid_t tid;
    struct vs_profiled_process *process;
    const char *name;
    struct vs_profile_thread *record; /* see vs_thread_table_record */
    int64_t exited;                   /* when, or 0 */
    bool attached;

    /* The call that it is in, or where it sleeps; its `thread` is NULL if there is none. */
    struct vs_event event;

    /* Counts. */
    int64_t syscall_number;
    bool in_call;
    const struct vs_stack *call_stack;

    /* The file of its call, for file_calls.c. The paths are on the heap. */
    struct vs_profiled_descriptor *descriptor;
    char *told_path, *path;
    bool path_missed, opens, enters;

    /* Polling. */
    int schedstat; /* a descriptor, or -1 */
    struct vs_run_counters counters;
    bool polled;
    struct vs_event running; /* its latest sample on a CPU */
    int64_t unsampled_ns;    /* time that it ran, or was ready to, for which it has no sample yet */
    struct vs_run_history history;
    UT_hash_handle hh;
};

struct vs_thread_table {
    struct vs_profiled_process *processes;
    struct vs_profiled_thread *threads, *latest;
    bool everyone;                   /* --all */
    bool descendants;                /* --tree, or a command */
    vs_strings names;                /* narrow the members */
    struct vs_run_options selecting; /* the options without those names */
    size_t children_left_out, exits;
    VS_VEC(pid_t) departed;
    VS_VEC(struct vs_address_space *) retired; /* locations still point into them */
    struct vs_address_space *busy_space;       /* the only one that may hold descriptors */
};

struct vs_profiler;

/* What differs between the kinds of observation. Only `sideband` may be NULL. */
struct vs_profiler_ops {
    /* Sets up `perf` and its roles, and `state`. */
    struct vs_error *(*prepare)(struct vs_profiler *profiler);
    /* The events are running, but a command is still at its gate. */
    struct vs_error *(*start)(struct vs_profiler *profiler);
    void (*sample)(struct vs_profiler *profiler, struct vs_profiled_thread *thread,
                   const struct vs_perf_record *record);
    /* Any other record, before the thread table learns of it. */
    void (*sideband)(struct vs_profiler *profiler, const struct vs_perf_record *record);
    /* All records from before `horizon` have been handed over. Returns when the next round is due at the latest. */
    int64_t (*round)(struct vs_profiler *profiler, int64_t horizon);
    /* The thread is gone at `time`, or observation is over. */
    void (*leave)(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time);
    /* Accounts for what is unfinished or lost, and frees `state`. */
    void (*finish)(struct vs_profiler *profiler);
};
extern const struct vs_profiler_ops vs_sampling, vs_syscall_counting, vs_function_counting;

struct vs_profiler {
    struct vs_profiler_shared *shared;
    const struct vs_profiler_request *asked;
    struct vs_run_options options;
    struct vs_watchdog *watchdog;
    struct vs_profile *profile;
    struct vs_engine engine;
    struct vs_aggregator aggregator;
    struct vs_thread_table table;

    const struct vs_profiler_ops *ops;
    void *state;          /* belongs to `ops` */
    struct vs_perf *perf; /* NULL where perf events cannot be used */
    bool host_wide;       /* the events report on every thread of the host */
    bool clocks_cpus;     /* see vs_perf_clock_cpus */
    int64_t until;        /* what begins later is no part of the observation */

    VS_VEC(struct vs_profiled_descriptor *) unsure; /* oldest first */
    VS_VEC(const struct vs_location *) locations;   /* the stack that is being put together */
    const struct vs_location *incomplete;
    uint32_t stack_size;      /* of the copy in each sample */
    int64_t heap_frames_seen; /* the time of the last sample that had them */
    uint64_t walks, walks_cut;
    bool throttled;
};

/* loop.c */
void vs_profiler_work(struct vs_profiler_shared *shared, struct vs_watchdog *watchdog);

/* notices.c */
void vs_profiler_say(struct vs_profiler *profiler, struct vs_error *notice);
void vs_profiler_notice(struct vs_profiler *profiler, const char *hint, const char *format, ...) VS_PRINTF(3);
/* Says "N WHAT were lost" unless N is 0, and returns whether it did. */
bool vs_profiler_lost(struct vs_profiler *profiler, uint64_t count, const char *what, const char *hint);
/* The same for each kind of record that a count has. */
void vs_profiler_lost_calls(struct vs_profiler *profiler, const char *hint);

/* thread_table.c: the processes and threads, as the targets, /proc and the sideband records tell of them. */
struct vs_profiled_process *vs_thread_table_add_process(struct vs_profiler *profiler, pid_t pid, bool member);
/* Adds the threads that /proc lists. */
void vs_thread_table_list_threads(struct vs_profiler *profiler, struct vs_profiled_process *process);
struct vs_profiled_process *vs_thread_table_process(const struct vs_thread_table *table, pid_t pid);
/* Whether a process is a member, or will be once the sideband records of its birth are read. */
bool vs_thread_table_descends(const struct vs_thread_table *table, pid_t pid);
bool vs_thread_table_wants(const struct vs_profiled_thread *thread);
/* Hands the records from before `horizon` to the ops and the thread table. */
void vs_profiler_read(struct vs_profiler *profiler, int64_t horizon);
/* Without sideband records: the thread has this name now, which for a process may mean that it runs another program. */
void vs_thread_table_renew(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const char *name);
void vs_thread_table_remove(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time);
/* Forgets the threads that exited before `time`, and processes with none left. */
void vs_thread_table_prune(struct vs_profiler *profiler, int64_t time);
struct vs_profile_thread *vs_thread_table_record(struct vs_profiler *profiler, struct vs_profiled_thread *thread);
/* The address space, read when first needed; NULL if it cannot be. */
struct vs_address_space *vs_thread_table_space(struct vs_profiler *profiler, struct vs_profiled_process *process);
void vs_thread_table_destroy(struct vs_profiler *profiler);
#define VS_EACH_PROCESS(process, table) \
    for (struct vs_profiled_process *process = (table)->processes; process; process = process->hh.next)

/* targets.c */
/* Fills the thread table with the targets. False, with the reason told, if there is none. */
bool vs_thread_table_open(struct vs_profiler *profiler);
/* Adds the processes that have become targets since. */
void vs_thread_table_select_again(struct vs_profiler *profiler);
/* Has the kernel know the members, from now on. Returns 0 or -errno. */
int vs_profiler_mark_targets(struct vs_profiler *profiler);
bool vs_profiler_wants_cpu(const struct vs_profiler *profiler, int cpu);
/* Opens and starts the events for all targets. */
struct vs_error *vs_profiler_attach(struct vs_profiler *profiler);
/* Whether a target still lives. */
bool vs_profiler_has_targets(const struct vs_profiler *profiler);
/* Why perf events are refused, with what to do about it. */
struct vs_error *vs_perf_refusal(int code, const char *what);

/* stacks.c */
enum {
    VS_CALL_STACK_SIZE = 16 << 10,
    VS_CALL_STACK_RING = 64 << 20
};
/* That of a process whose space is open, or NULL. It is looked for again now and then. */
struct vs_runtime_instance *vs_profiler_runtime(struct vs_profiler *profiler, struct vs_profiled_process *process,
                                                int64_t time);
/* The kernel's and the user's stack in a sample. */
const struct vs_stack *vs_profiler_stack(struct vs_profiler *profiler, struct vs_profiled_process *process,
                                         const struct vs_perf_record *record);
/* The same from a look of the dump engine. */
const struct vs_stack *vs_profiler_thread_stack(struct vs_profiler *profiler, const struct vs_thread *thread);
/* Takes over the locations that a lost worker left unnamed, where their processes are still there. */
void vs_profiler_adopt_locations(struct vs_profiler *profiler);
/* Names the locations of all stacks. */
void vs_profiler_name(struct vs_profiler *profiler);

/* polling.c: looks at each thread in turn, for --wall and where perf events cannot be used. */
struct vs_poller {
    int64_t period, due;
    int64_t rounds, periods; /* how many were done, and how many periods those stand for */
    int64_t scanned;
    unsigned short random[3];
};
/* Returns when the next round is due. */
int64_t vs_poll(struct vs_profiler *profiler, struct vs_poller *poller);
/* Counts this sample of a running thread for all of its unsampled time. */
void vs_poll_charge(struct vs_profiler *profiler, const struct vs_poller *poller, struct vs_profiled_thread *thread,
                    const struct vs_event *sample);
void vs_poll_leave(struct vs_profiler *profiler, const struct vs_poller *poller, struct vs_profiled_thread *thread,
                   int64_t time);
