/* The steps of vs_engine_trace_waits that have a file of their own. */
#pragma once

#include "dump/threads/kernel_state.h"
#include "vstack/wait/wait.h"

/* Captures the owners that the snapshot lacks, and decodes their waits in turn. Those that were
 * captured only to see whether a cycle runs through them are appended to `tentative`. */
void vs_follow_owners(struct vs_engine *engine, struct vs_wait_decoder *decoder, vs_pids *tentative);
void vs_decode_process_waits(struct vs_wait_decoder *decoder, struct vs_process_handle *handle);

/* Reads the evidence for each cycle and dead owner once more, by `decode`, and marks who slept all through that. */
typedef __typeof__(vs_wait_decode) vs_decode_fn;
void vs_prove_waits(struct vs_engine *engine, vs_decode_fn *decode);
/* Whether a fresh look at a thread whose wait `retries` finds the same lock, owner and frames. */
bool vs_still_retries(struct vs_engine *engine, struct vs_wait_decoder *decoder, struct vs_process_handle *handle,
                      const struct vs_thread *thread);
