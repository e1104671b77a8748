/* One thread under ptrace, from the request to stop until its release. All calls are for the tracing thread. */
#pragma once

#include "vstack/capture/capture.h"

#include <setjmp.h>
#include <signal.h>

/* Breaks off a PTRACE_SEIZE that waits for an exec. That exec may in turn be waiting for us to release a thread. */
struct vs_seize_alarm {
    timer_t timer;
    bool has_timer;
    volatile sig_atomic_t armed;
    sigjmp_buf escape;
};
void vs_seize_alarm_init(struct vs_seize_alarm *alarm);
void vs_seize_alarm_destroy(struct vs_seize_alarm *alarm);

enum vs_hold_phase {
    VS_HOLD_WANTED,
    VS_HOLD_REQUESTED,
    VS_HOLD_STOPPED,
    VS_HOLD_OVER
};

struct vs_hold {
    struct vs_thread_copy *copy;
    enum vs_hold_phase phase;
    int64_t requested_at;
    int signal; /* the one that it stopped for, and must get on release; or 0 */
};

/* From WANTED to REQUESTED or OVER. It stays WANTED if the process is in an exec. */
void vs_hold_request(struct vs_hold *hold, struct vs_seize_alarm *alarm);
/* From REQUESTED to STOPPED, with its registers read, or to OVER. It stays REQUESTED if nothing has happened yet. */
void vs_hold_poll(struct vs_hold *hold);
/* From STOPPED to OVER. */
void vs_hold_release(struct vs_hold *hold);
