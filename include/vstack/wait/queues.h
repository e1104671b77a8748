/* What only all threads together say about the queue at a lock: who probably holds it, and whether it is idle. */
#pragma once

#include "vstack/wait/wait.h"

struct vs_decoded_process {
    struct vs_process *process;
    struct vs_address_space *space; /* may be NULL */
};

/* Sets `suspects` and `idle` in the waits of processes that `decoder` has decoded. Suspects are sought for each lock
 * whose wait has an `address`, an UNRECORDED owner and no suspects yet, be it a runtime's or not. */
void vs_examine_queues(struct vs_wait_decoder *decoder, const struct vs_decoded_process *processes, size_t count);

/* The frame of `other` that is in a function from which `waiter` asks for its lock, but at another call; or NULL.
 * A waiter with frames of a runtime is judged by those alone. `space` is that of the waiter. */
const struct vs_frame *vs_frame_past_call_site(struct vs_address_space *space, struct vs_frames waiter,
                                               struct vs_frames other);
