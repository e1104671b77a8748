/* The worker's side of a profile or a count, as the files of this layer share it. */
#pragma once

#include "aggregator.h"
#include "command.h"
#include "vstack/base/hash.h"
#include "vstack/dump/engine.h"
#include "vstack/profiler/profiler.h"

/* What the supervisor and all of its workers know, in shared memory. */
struct vs_board {
    const struct vs_run_options *options;
    const struct vs_observation *asked;
    struct vs_profile *profile;
    struct vs_launch launch;
    const char *subject;
    _Atomic int64_t began, ended; /* 0 until then */
    bool refused;                 /* there is nothing to report but the notices */
};

struct vs_observed_process {
    pid_t pid;
    const char *name;
    bool member;  /* one of the targets, or descended from one where that counts */
    bool chosen;  /* a target whatever its name */
    bool wanted;  /* a member that is chosen, or whose name fits */
    bool at_gate; /* a command that has yet to exec */
    vs_pids only; /* the threads that were asked for; empty for all */
    VS_VEC(struct vs_observed_thread *) threads;

    struct vs_space *space; /* see vs_roster_space */
    bool space_tried;
    int64_t refreshed;
    struct vs_observed_descriptor *descriptors;
    bool of_kernel;
    int thread_count;     /* when they were last listed */
    uint64_t start_ticks; /* 0 until it is read */
    bool probed;          /* nothing has been mapped since its probes were placed */
    pid_t probed_through; /* the thread that its probes hang on, or 0 */
    UT_hash_handle hh;
};

struct vs_observed_thread {
    pid_t tid;
    struct vs_observed_process *process;
    const char *name;
    struct vs_task *task; /* see vs_roster_task */
    int64_t exited;       /* when, or 0 */
    bool attached;

    /* The call that it is in, or where it sleeps; `task` is NULL if there is none. */
    struct vs_event event;

    /* Counts. */
    int64_t syscall_number;
    bool in_call;
    const struct vs_stack *call_stack;

    /* The file of its call, for file_calls.c. The paths are on the heap. */
    struct vs_observed_descriptor *descriptor;
    char *told_path, *path;
    bool path_missed, opens, enters;

    /* Polling. */
    int schedstat; /* a descriptor, or -1 */
    struct vs_run_counters counters;
    bool polled;
    struct vs_event running; /* its latest sample on a CPU */
    int64_t owed;            /* time that it ran, or was ready to, for which it has no sample yet */
    struct vs_run_history history;
    UT_hash_handle hh;
};

struct vs_roster {
    struct vs_observed_process *processes;
    struct vs_observed_thread *threads, *latest;
    bool everyone;                   /* --all */
    bool descendants;                /* --tree, or a command */
    vs_strings names;                /* narrow the members */
    struct vs_run_options selecting; /* the options without those names */
    size_t children_left_out, exits;
    VS_VEC(pid_t) departed;
    VS_VEC(struct vs_space *) retired; /* places still point into them */
    struct vs_space *busy_space;       /* the only one that may hold descriptors */
};

struct vs_observer;

/* What differs between the kinds of observation. `news`, `round` and `leave` may be NULL. */
struct vs_technique {
    /* Sets up `perf` and its roles, and `state`. */
    struct vs_error *(*prepare)(struct vs_observer *observer);
    /* The events are running, but a command is still at its gate. */
    struct vs_error *(*start)(struct vs_observer *observer);
    void (*sample)(struct vs_observer *observer, struct vs_observed_thread *thread,
                   const struct vs_perf_record *record);
    /* Any other record, before the roster learns of it. */
    void (*news)(struct vs_observer *observer, const struct vs_perf_record *record);
    /* All records from before `horizon` have been handed over. Returns when the next round is due at the latest. */
    int64_t (*round)(struct vs_observer *observer, int64_t horizon);
    /* The thread is gone at `time`, or observation is over. */
    void (*leave)(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time);
    /* Accounts for what is unfinished or lost, and frees `state`. */
    void (*finish)(struct vs_observer *observer);
};
extern const struct vs_technique vs_sampling, vs_syscall_counting, vs_function_counting;

struct vs_observer {
    struct vs_board *board;
    const struct vs_observation *asked;
    struct vs_run_options options;
    struct vs_guard *guard;
    struct vs_profile *profile;
    struct vs_engine engine;
    struct vs_ledger ledger;
    struct vs_roster roster;

    const struct vs_technique *technique;
    void *state;          /* the technique's own */
    struct vs_perf *perf; /* NULL where perf events cannot be used */
    bool host_wide;       /* the events report on every thread of the host */
    bool clocks_cpus;     /* see vs_perf_clock_cpus */
    int64_t until;        /* what begins later is no part of the observation */

    VS_VEC(struct vs_observed_descriptor *) unsure; /* oldest first */
    struct vs_walk walk;
    VS_VEC(const struct vs_place *) places; /* the stack that is being put together */
    const struct vs_place *incomplete;
    uint32_t stack_size; /* of the copy in each sample */
    uint64_t walks, walks_cut;
    bool throttled;
};

/* work.c */
void vs_observe(struct vs_board *board, struct vs_guard *guard);
/* Hands the records from before `horizon` to the technique and the roster. */
void vs_observer_read(struct vs_observer *observer, int64_t horizon);
void vs_observer_say(struct vs_observer *observer, struct vs_error *notice);
/* Says "N WHAT were lost" unless N is 0, and returns whether it did. */
bool vs_observer_lost(struct vs_observer *observer, uint64_t count, const char *what, const char *hint);
/* The same for each kind of record that a count has. */
void vs_observer_lost_calls(struct vs_observer *observer, const char *hint);

/* roster.c: the processes and threads, as the targets, /proc and the news tell of them. */
struct vs_observed_process *vs_roster_add_process(struct vs_observer *observer, pid_t pid, bool member);
/* Adds the threads that /proc lists. */
void vs_roster_list_threads(struct vs_observer *observer, struct vs_observed_process *process);
struct vs_observed_process *vs_roster_process(const struct vs_roster *roster, pid_t pid);
/* Whether a process is a member, or will be once the news of its birth are read. */
bool vs_roster_descends(const struct vs_roster *roster, pid_t pid);
/* The thread, if it is to be observed; otherwise NULL. */
struct vs_observed_thread *vs_roster_thread(struct vs_observer *observer, pid_t pid, pid_t tid);
bool vs_roster_wants(const struct vs_observed_thread *thread);
void vs_roster_news(struct vs_observer *observer, const struct vs_perf_record *record);
/* Without news: the thread has this name now, which for a process may mean that it runs another program. */
void vs_roster_renew(struct vs_observer *observer, struct vs_observed_thread *thread, const char *name);
void vs_roster_depart(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time);
/* Forgets the threads that exited before `time`, and processes with none left. */
void vs_roster_sweep(struct vs_observer *observer, int64_t time);
struct vs_task *vs_roster_task(struct vs_observer *observer, struct vs_observed_thread *thread);
/* The address space, read when first needed; NULL if it cannot be. */
struct vs_space *vs_roster_space(struct vs_observer *observer, struct vs_observed_process *process);
void vs_roster_destroy(struct vs_observer *observer);
#define VS_EACH_PROCESS(process, roster) \
    for (struct vs_observed_process *process = (roster)->processes; process; process = process->hh.next)

/* targets.c */
/* Fills the roster with the targets. False, with the reason told, if there is none. */
bool vs_roster_open(struct vs_observer *observer);
/* Adds the processes that have become targets since. */
void vs_roster_select_again(struct vs_observer *observer);
/* Has the kernel know the members, from now on. Returns 0 or -errno. */
int vs_observer_mark_targets(struct vs_observer *observer);
bool vs_observer_wants_cpu(const struct vs_observer *observer, int cpu);
/* Opens and starts the events for all targets. */
struct vs_error *vs_observer_attach(struct vs_observer *observer);
/* Whether a target still lives. */
bool vs_observer_has_targets(const struct vs_observer *observer);
/* Why perf events are refused, with what to do about it. */
struct vs_error *vs_perf_refusal(int code, const char *what);

/* stacks.c */
#define VS_INCOMPLETE "[incomplete]"
enum {
    VS_CALL_STACK_SIZE = 16 << 10,
    VS_CALL_STACK_RING = 64 << 20
};
/* The kernel's and the user's stack in a sample. */
const struct vs_stack *vs_observer_stack(struct vs_observer *observer, struct vs_observed_process *process,
                                         const struct vs_perf_record *record);
/* The same from a look of the dump engine. */
const struct vs_stack *vs_observer_thread_stack(struct vs_observer *observer, const struct vs_thread *thread);
/* Takes over the places that a lost worker left unnamed, where their processes are still there. */
void vs_observer_adopt_places(struct vs_observer *observer);
/* Names the places of all stacks. */
void vs_observer_name(struct vs_observer *observer);

/* sampling.c */
/* Gives samples in the kernel their system call, where only the names of their frames tell it. */
void vs_samples_name_syscalls(struct vs_observer *observer);

/* polling.c: looks at each thread in turn, for --wall and where perf events cannot be used. */
struct vs_poller {
    int64_t period, due;
    int64_t rounds, periods; /* how many were done, and how many periods those stand for */
    int64_t surveyed;
    unsigned short random[3];
};
/* Returns when the next round is due. */
int64_t vs_poll(struct vs_observer *observer, struct vs_poller *poller);
/* Counts this sample of a running thread for all the time that it is owed. */
void vs_poll_pay(struct vs_observer *observer, const struct vs_poller *poller, struct vs_observed_thread *thread,
                 const struct vs_event *sample);
void vs_poll_leave(struct vs_observer *observer, const struct vs_poller *poller, struct vs_observed_thread *thread,
                   int64_t time);
