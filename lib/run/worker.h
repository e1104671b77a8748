/* The worker's side of vs_supervise. */
#pragma once

#include "vstack/run/supervise.h"

#include <stdatomic.h>

/* One run of a job's work. It lies in the shared arena. */
struct vs_attempt {
    struct vs_result *result;
    atomic_bool done;
};

/* Returns the worker's ID, or -errno. The worker sends SIGCHLD as soon as it is done. */
pid_t vs_worker_start(const struct vs_job *job, struct vs_watchdog *watchdog, struct vs_attempt *attempt);
/* Whether a thread of the worker has a CPU or is waiting for one. */
bool vs_worker_is_runnable(pid_t worker);
/* The CPU time that it has used, or -1. */
int64_t vs_worker_cpu_time(pid_t worker);
/* The bytes that it has in memory, without files and the shared arena; 0 if unknown. */
int64_t vs_worker_memory(pid_t worker);
/* Ends it, leaving it a moment to release the threads that it holds. One that is blocked past SIGKILL is abandoned. */
void vs_worker_end(pid_t worker);
/* Waits for it to be gone, but no longer than `patience`. */
bool vs_worker_reap(pid_t worker, int64_t patience);
