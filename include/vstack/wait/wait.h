/* What a thread waits for and who can end the wait, from its system call, its frames and the target's memory. */
#pragma once

#include "vstack/symbol/symbol.h"

/* A decoder reads each lock, descriptor and table once, so it shows one instant: a later look takes a new decoder.
 * One that is `for_proof` also makes the dearer checks that only a proof needs. Waits go into `arena`. */
struct vs_wait_decoder;
struct vs_wait_decoder *vs_wait_decoder_new(struct vs_arena *arena, struct vs_watchdog *watchdog,
                                            struct vs_symbolizer *symbolizer, bool for_proof);
void vs_wait_decoder_free(struct vs_wait_decoder *decoder);
/* Tells how many processes it is to decode. With more of them, the search for their owners may take longer. */
void vs_wait_decoder_expect(struct vs_wait_decoder *decoder, size_t processes);

/* Sets the thread's `wait`, which other threads may share, and names the call behind a restart_syscall.
 * The thread's frames should have their functions. `space` may be NULL. */
void vs_wait_decode(struct vs_wait_decoder *decoder, const struct vs_process *process, struct vs_address_space *space,
                    struct vs_thread *thread);

/* Whether the process has a handler for a signal that others or a timer could send. */
bool vs_catches_signals(pid_t pid);

/* Whether a wait in this system call can ever have owners. */
bool vs_call_may_have_owner(const char *name);
