/* The last stacks that a watch had of the processes that it began with, for the dump to show if they exit. */
#pragma once

#include "vstack/dump/engine.h"

struct vs_seen_process {
    struct vs_process process; /* its threads are on the heap, in the order of their IDs */
    uint64_t start_ticks;
};

/* The records point into the arena of the looks, or into `arena`. All zero is empty. */
struct vs_last_seen {
    VS_VEC(struct vs_seen_process) processes;
    struct vs_index pids; /* their places in `processes` */
    struct vs_arena *arena;
};

/* Takes the processes of the first look. A look leaves out the stacks of running threads, so they are sampled. */
void vs_last_seen_begin(struct vs_last_seen *seen, struct vs_engine *engine);
/* Takes the stacks of a later look. */
void vs_last_seen_update(struct vs_last_seen *seen, const struct vs_snapshot *snapshot);
/* The record of a thread whose stack was never seen, for a sample in the engine's arena to replace; else NULL. */
struct vs_thread *vs_last_seen_lacking(struct vs_last_seen *seen, struct vs_id id);
/* Copies all that the records point to, so that they outlast the engine of the looks. */
void vs_last_seen_detach(struct vs_last_seen *seen);
/* Adds those that have exited by now to the engine's snapshot, and takes them out of `selection`.
 * Returns whether there are any. */
bool vs_last_seen_add_exited(struct vs_last_seen *seen, struct vs_engine *engine, struct vs_selection *selection);
