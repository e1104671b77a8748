/*
 * A worker's link to its supervisor, in memory that both share.
 *
 * Whatever can block or crash is done inside a named step. When a worker dies or stands still, the supervisor bans
 * the step that it was in and starts the work afresh; the next worker finds the ban and goes round. So a hung mount
 * or a garbled file costs only the steps that touch it. Every function accepts a NULL watchdog, which bans nothing.
 */
#pragma once

#include "vstack/base/base.h"

struct vs_watchdog;

struct vs_step {
    struct vs_watchdog_slot *slot;
    const char *banned; /* NULL, or why the step must not be taken: "it blocked", "it crashed (SIGSEGV)" */
};

/* Names a step for the rest of the scope. The name must be the same in every attempt, and read well after "gave up":
 *     VS_STEP(step, watchdog, "reading the symbols of %s", path);
 *     if (step.banned) ...
 * Steps nest, and the innermost takes the blame. The supervisor tells the user of each ban. */
#define VS_STEP(name, watchdog, ...) \
    VS_CLEANUP(vs_step_leave) struct vs_step name = vs_step_enter(watchdog, __VA_ARGS__)
struct vs_step vs_step_enter(struct vs_watchdog *watchdog, const char *format, ...) VS_PRINTF(2);
/* The same for a step that adds only detail, such as lines, on which no verdict rests. */
#define VS_DETAIL_STEP(name, watchdog, ...) \
    VS_CLEANUP(vs_step_leave) struct vs_step name = vs_detail_step_enter(watchdog, __VA_ARGS__)
struct vs_step vs_detail_step_enter(struct vs_watchdog *watchdog, const char *format, ...) VS_PRINTF(2);
/* The step "ACTION of PID", at far less cost where it is taken for each thread. `action` is a literal. */
#define VS_PROCESS_STEP(name, watchdog, action, pid) \
    VS_CLEANUP(vs_step_leave) struct vs_step name = vs_process_step_enter(watchdog, "" action, pid)
struct vs_step vs_process_step_enter(struct vs_watchdog *watchdog, const char *action, pid_t pid);
void vs_step_leave(struct vs_step *step);
/* The step keeps a time limit of its own, so standing still in it is no fault. */
void vs_step_may_wait(struct vs_step *step);
/* Nobody waits for the step yet, so it may take any time. */
void vs_step_in_background(struct vs_step *step);
/* Says that some evidence is left unread for want of time, memory or descriptors. A banned step says so itself, unless
 * it adds only detail. A verdict is reached only if the count stays as it is. */
void vs_watchdog_omit(struct vs_watchdog *watchdog);
uint64_t vs_watchdog_omissions(const struct vs_watchdog *watchdog);

/* How many threads a parallel loop may use: 1 once a fault has to be pinned on a single step. */
unsigned vs_watchdog_threads(const struct vs_watchdog *watchdog);
/* The same for a short loop, which would only wait for a CPU that a step in the background has. At least 1. */
unsigned vs_watchdog_idle_threads(const struct vs_watchdog *watchdog);
/* The instant at which the supervisor stops waiting. It comes sooner as the result grows, to leave time for printing.
 */
int64_t vs_watchdog_deadline(const struct vs_watchdog *watchdog);
/* For work that finds out on its way how long it needs. It must not be later than the job's own deadline. */
void vs_watchdog_set_deadline(struct vs_watchdog *watchdog, int64_t deadline);
/* Puts the deadline off, as far as the job allows. */
void vs_watchdog_postpone(struct vs_watchdog *watchdog, int64_t duration);
/* How many more bytes the worker may take. It can be below zero. */
int64_t vs_watchdog_memory_left(const struct vs_watchdog *watchdog);
/* Whether to gather no more, so that what there is can still be named and printed. Once true, it stays so. */
bool vs_watchdog_low_on_memory(struct vs_watchdog *watchdog);
/* The user pressed Ctrl-C: wind up and keep what there is. */
bool vs_watchdog_interrupted(const struct vs_watchdog *watchdog);
/* One line of the debug log, which the supervisor prints under -D. */
void vs_debug(struct vs_watchdog *watchdog, const char *format, ...) VS_PRINTF(2);

/* The supervisor's side. */
struct vs_watchdog *vs_watchdog_new(int64_t deadline, bool debug);
void vs_watchdog_free(struct vs_watchdog *watchdog);
void vs_watchdog_interrupt(struct vs_watchdog *watchdog);

/* What an attempt may use. */
struct vs_budget {
    const struct vs_arena *arena; /* shared; the cost of the report is estimated from its size */
    int64_t report_limit;         /* the most by which the deadline is brought forward for the report */
    int64_t memory;               /* for the arena and the worker, and later for the arena and the report */
};
/* Comes before each attempt. */
void vs_watchdog_set_budget(struct vs_watchdog *watchdog, struct vs_budget budget);
/* Renews the budget's `memory`, and tells how much the worker has that is its own. */
void vs_watchdog_update_memory(struct vs_watchdog *watchdog, int64_t memory, int64_t worker_memory);
/* Whether the attempt was told that it is low on memory. */
bool vs_watchdog_ran_low(const struct vs_watchdog *watchdog);

struct vs_watchdog_view {
    uint64_t steps_done;
    bool in_step, may_wait;
    int64_t entered; /* when the innermost step began */
};
struct vs_watchdog_view vs_watchdog_look(const struct vs_watchdog *watchdog);
/* The innermost step of a worker that has ended, or NULL. */
const char *vs_watchdog_step(const struct vs_watchdog *watchdog);
/* After a worker was lost: bans the step at fault, or drops to one thread if several were in steps, and forgets the
 * worker. Returns false if another attempt would fare no better. */
bool vs_watchdog_blame(struct vs_watchdog *watchdog, const char *reason);
/* The bans so far; false past the last. */
bool vs_watchdog_ban(const struct vs_watchdog *watchdog, size_t index, const char **step, const char **reason);
const char *vs_watchdog_log(const struct vs_watchdog *watchdog);
