/* Who is still, waking, busy or spinning, among all threads that a look has shown, outsiders too. */
#pragma once

#include "last_seen.h"

struct vs_activity_table {
    const struct vs_run_options *options;
    struct vs_tracked_thread *threads; /* by TID */
    size_t swept_count;                /* how many were left when those that had ended were last dropped */
    int64_t began;                     /* the first look's end, or 0 */
};

/* Takes note of the threads of a look, and marks those in it that spin. */
void vs_activity_track(struct vs_activity_table *table, struct vs_engine *engine);
/* Samples the threads that the engine's last look found running. Stops are spread over the time until `end`.
 * Where `seen` lacks a thread's stack, the sample is of all of it and fills that gap. */
void vs_activity_sample(struct vs_activity_table *table, struct vs_engine *engine, struct vs_last_seen *seen,
                        int64_t end);
/* Gives each spin among the findings its age. */
void vs_activity_date_spins(const struct vs_activity_table *table, struct vs_snapshot *snapshot);
/* Reads the counters a last time. It comes before the dump, whose stops are no activity of a thread. */
void vs_activity_finish(struct vs_activity_table *table, struct vs_watchdog *watchdog);
/* Hands each thread of a dump its activity and the stops that are not yet counted in a dump. */
void vs_activity_describe(struct vs_activity_table *table, struct vs_snapshot *snapshot);
/* Takes the stops back from a dump that is dropped. */
void vs_activity_take_stops(struct vs_activity_table *table, const struct vs_snapshot *snapshot);
