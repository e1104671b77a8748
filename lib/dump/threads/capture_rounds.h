/* The reading of the threads of some processes, while it is under way. */
#pragma once

#include "capture_policy.h"
#include "listing.h"

struct vs_member {
    struct vs_subject *subject;
    struct vs_thread *threads;
    size_t thread_count;
    struct vs_run_history *const *histories; /* of each thread, kept from look to look; NULL for a single look */
    struct vs_live live;                     /* the caller sets `tasks`; a negative one leaves the process out */
    bool maps_stale;                         /* they are read again before the next round */
};

struct vs_case {
    struct vs_member *member;
    struct vs_thread *thread;
    enum vs_next_read next;
    struct vs_stack_wish wish;
    bool stoppable;     /* when last seen */
    bool maps_renewed;  /* for its sake */
    bool sample_failed; /* so that only a stop can give its stack while it runs */
    bool computes;      /* its next stop rests on its history, and not on the call that it sleeps in */
    bool late;          /* it did not stop in time */
    unsigned samples, starvings, stop_tries;
    int64_t waiting_since;          /* for it to sleep or to show that it computes; or 0 */
    struct vs_run_history *history; /* NULL until it is needed */
};

struct vs_survey {
    struct vs_engine *engine;
    enum vs_stop_policy stop;
    struct vs_arena *frames_arena;
    struct vs_member *members;
    size_t member_count;
    size_t depth; /* of the stacks, if not that of the options */

    VS_VEC(struct vs_case) cases;
    struct vs_walk walk;
    bool waiting; /* the next round is to come a little later */
};

/* Reads the members' threads. They are read together so that the waits for running threads overlap. */
void vs_survey_run(struct vs_survey *survey);
/* Records what a reading shows, and decides what is next for its thread. */
void vs_survey_digest(struct vs_survey *survey, struct vs_case *item, struct vs_reading *reading);
