/* The processes and threads under watch, followed by the two cheapest files that /proc has for a thread. */
#pragma once

#include "vstack/base/hash.h"
#include "vstack/dump/engine.h"

struct vs_watched_thread {
    pid_t tid;
    int schedstat, syscall; /* kept open while descriptors can be spared; else negative */
    struct vs_run_counters counters;
    int64_t ran_at;                /* the last poll that found that it had run */
    struct vs_sleep_point point;   /* at that poll */
    struct vs_sleep_point settled; /* the last that two polls in a row found */
    bool state_is_current;         /* its state was checked since it last ran */

    /* What a look last read of it, in that look's arena. */
    struct vs_thread record;
    uint64_t looked_sp; /* of `point` at that look; 0 once it has settled elsewhere */
    int64_t read_at;    /* 0 if there is no record, or it is known to be out of date */
};

struct vs_watched_process {
    pid_t pid;
    vs_pids wanted;                           /* empty for all threads */
    int tasks;                                /* as `schedstat` of a thread */
    VS_VEC(struct vs_watched_thread) threads; /* in the order of their IDs */

    /* A look's, as is the process as it was when it was opened, with no threads. */
    bool is_opened;
    struct vs_process_handle *handle; /* NULL if it cannot be read */
    struct vs_process as_opened;
    UT_hash_handle hh;
};

struct vs_watched_targets {
    struct vs_watchdog *watchdog;
    struct vs_watched_process *processes; /* by PID, in the order in which they were found */
    int spare_descriptors;
    struct vs_index
        departed; /* the TIDs that the last poll found gone, or settled in another frame than at the last look */
};

struct vs_watched_targets vs_watched_targets_new(struct vs_watchdog *watchdog);
/* Whether the options can select processes that start later, and whether they can once all the first are gone. */
bool vs_watched_targets_can_grow(const struct vs_run_options *options);
bool vs_watched_targets_may_return(const struct vs_run_options *options);
/* Adds the processes that the options select now. Returns false if a target matched none. */
bool vs_watched_targets_select(struct vs_watched_targets *targets, const struct vs_run_options *options);
/* Finds out which threads began, ended or ran, and where those are now. Returns whether one has settled in a new
 * place or state, as happens when a stall begins or ends. */
bool vs_watched_targets_poll(struct vs_watched_targets *targets);
