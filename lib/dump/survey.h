/* The reading of the threads of some processes, while it is under way. */
#pragma once

#include "listing.h"
#include "vstack/capture.h"

/* What is to be tried next with a thread. */
enum vs_approach {
    VS_APPROACH_ASLEEP,
    VS_APPROACH_SAMPLE,
    VS_APPROACH_STOP,
    VS_APPROACH_DONE
};

struct vs_member {
    struct vs_subject *subject;
    struct vs_thread *threads;
    size_t thread_count;
    struct vs_live live; /* the caller sets `tasks`; a negative one leaves the process out */
    bool maps_stale;     /* they are read again before the next round */
};

struct vs_case {
    struct vs_member *member;
    struct vs_thread *thread;
    enum vs_approach next;
    struct vs_stack_wish wish;
    bool stoppable;     /* when last seen */
    bool maps_renewed;  /* for its sake */
    bool seen_fragile;  /* it was found asleep in a call that a stop would disturb */
    bool sample_failed; /* so that only a stop can give its stack while it runs */
    unsigned samples, starvings, stops;
    unsigned vigil_looks; /* at a thread that cannot be sampled, and that a stop might disturb */
    struct vs_habits before_vigil;
};

struct vs_survey {
    struct vs_engine *engine;
    enum vs_stop_policy stop;
    struct vs_arena *frames_arena;
    struct vs_member *members;
    size_t member_count;
    bool one_of_many; /* of looks at the same threads, which are to show how these spend their time */

    VS_VEC(struct vs_case) cases;
    struct vs_walk walk;
    bool in_vigil; /* the next round is to come a little later */
};

/* Reads the members' threads. They are read together so that the waits for running threads overlap. */
void vs_survey_run(struct vs_survey *survey);
/* Records what a reading shows, and decides what is next for its thread. */
void vs_survey_digest(struct vs_survey *survey, struct vs_case *item, struct vs_reading *reading);
