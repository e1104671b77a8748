/* The steps of vs_engine_trace_waits that have a file of their own. */
#pragma once

#include "dump/threads/kernel_state.h"
#include "vstack/wait/wait.h"

/* An outsider that was captured only to see whether it is in trouble, and the process that led to it. */
struct vs_tentative {
    pid_t pid, via;
};
typedef VS_VEC(struct vs_tentative) vs_tentatives;
struct vs_tentative *vs_find_tentative(const vs_tentatives *tentatives, pid_t pid);
/* Takes a process off the list for good, and with it the chain that led to it. */
void vs_keep_outsider(vs_tentatives *tentatives, pid_t pid);

/* Captures the owners, upstreams and acceptors that the snapshot lacks, and decodes their waits in turn. */
void vs_follow_owners(struct vs_engine *engine, struct vs_wait_decoder *decoder, vs_tentatives *tentatives);
void vs_decode_process_waits(struct vs_wait_decoder *decoder, struct vs_process_handle *handle);
/* Watches the listen queues that were not empty, until each has moved or is seen to stand still. */
void vs_settle_queues(struct vs_engine *engine, struct vs_wait_decoder *decoder);

/* With --min-age, sets `waited_ms` where a queue of threads that wake on a timer could not be old enough without. */
void vs_age_timed_waits(struct vs_engine *engine);

/* Reads the evidence for each cycle and dead owner once more, by `decode`, and marks who slept all through that. */
typedef __typeof__(vs_wait_decode) vs_decode_fn;
void vs_prove_waits(struct vs_engine *engine, vs_decode_fn *decode);
/* Whether a fresh look at a thread whose wait `retries` finds the same lock, owner and frames.
 * If so, the thread gets the fresh wait. */
bool vs_still_retries(struct vs_engine *engine, struct vs_wait_decoder *decoder, struct vs_process_handle *handle,
                      struct vs_thread *thread);
