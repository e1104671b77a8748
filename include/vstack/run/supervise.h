/* Runs work in a child process that may block or crash, and outlives it. */
#pragma once

#include "vstack/base/watchdog.h"
#include "vstack/run/run.h"

struct vs_job {
    /* Runs in the worker, once per attempt, and leaves what it learns in `result`, whose arena is shared. */
    void (*work)(const struct vs_job *job, struct vs_watchdog *watchdog, struct vs_result *result);
    /* Runs in the supervisor about every 20 ms; may be NULL. */
    void (*tick)(const struct vs_job *job, struct vs_watchdog *watchdog, const struct vs_result *result);
    /* Whether a later attempt's result is worse than an earlier one's; needed unless `result` is set. */
    bool (*is_worse)(const struct vs_result *later, const struct vs_result *earlier);
    void *context;
    int64_t deadline;
    int64_t postponement;   /* the most by which the worker may put it off */
    int64_t step_limit;     /* a step that computes for longer is banned */
    int64_t report_limit;   /* the most time that is kept back for a large result's report */
    int64_t time_to_finish; /* how long the worker may go on after Ctrl-C */
    bool debug;
    VS_VEC(int) kept; /* the descriptors that the worker needs */
    /* If set, every attempt works on this result, not on a fresh one. */
    struct vs_result *result;
};

enum vs_job_end {
    VS_JOB_DONE,
    VS_JOB_LATE,
    VS_JOB_INTERRUPTED,
    VS_JOB_LOW_ON_MEMORY,
    VS_JOB_REDONE_WORSE, /* a worker was lost, and its result is still better than that of the next, which ended well */
    VS_JOB_LOST
};

/* Returns the best attempt's result, with a notice for each ban and for an early end.
 * The worker has a session of its own, holds no descriptor but those `kept`, and ends when its supervisor does. */
struct vs_result *vs_supervise(const struct vs_job *job, enum vs_job_end *end);

#define VS_MORE_MEMORY_HINT "run vstack outside the memory cgroup of the target, or on fewer processes or threads"
#define VS_MORE_TIME_HINT "what is shown is incomplete; --timeout allows more time"
