/* Whether a thread is stopped, sampled, waited for or left alone. */
#pragma once

#include "vstack/capture/capture.h"
#include "vstack/dump/engine.h"

enum vs_next_read {
    VS_NEXT_ASLEEP,
    VS_NEXT_ITERATE,
    VS_NEXT_SAMPLE,
    VS_NEXT_STOP,
    VS_NEXT_NONE
};

/* All that is known of a thread whose stack is still wanted. */
struct vs_capture_facts {
    enum vs_stop_policy stop;
    bool asleep;
    bool call_restarts; /* of a sleeper: a stop would not disturb it */
    bool can_iterate;   /* of a sleeper: the task iterator may yet give all its registers */

    /* Of a running thread. */
    bool can_sample;
    const struct vs_run_history *history;
    int64_t waited, patience; /* for it to sleep or to show that it computes; with no patience, it is not waited for */
};

/* VS_NEXT_ASLEEP means to look again in a moment. This reads nothing and changes nothing. */
enum vs_next_read vs_capture_policy(const struct vs_capture_facts *facts);
