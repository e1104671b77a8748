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

/* While this is on, a wait for input from a pipe may get `near_owners`, which spares a pass over all processes. */
void vs_wait_decoder_allow_near_owners(struct vs_wait_decoder *decoder, bool allow);

/* Sets the thread's `wait`, which other threads may share, and names the call behind a restart_syscall.
 * The thread's frames should have their functions. `space` may be NULL. */
void vs_wait_decode(struct vs_wait_decoder *decoder, const struct vs_process *process, struct vs_address_space *space,
                    struct vs_thread *thread);

/* Tells the user what the decoder could not read for want of root. */
void vs_wait_report_refusals(const struct vs_wait_decoder *decoder, vs_notices *notices);

/* A listen queue or a connection that has stood still for less than this is not remarked on. */
#define VS_STALL_TIME (250 * VS_MS)
/* Sets the process's `listeners`, and begins to watch the queues that are not empty. */
void vs_wait_find_listeners(struct vs_wait_decoder *decoder, struct vs_process *process,
                            struct vs_address_space *space);
/* A queue is decided by the look that sees it move, or by the first after it has stood for VS_STALL_TIME. */
bool vs_wait_has_undecided_queues(const struct vs_wait_decoder *decoder);
void vs_wait_look_at_queues(struct vs_wait_decoder *decoder);
/* Says in the listeners whose queues stood still for how long, and who should accept. It needs the threads' waits.
 * Appends to a heap vector the processes that have the same sockets, once for each socket. */
void vs_wait_explain_backlogs(struct vs_wait_decoder *decoder, struct vs_process *process,
                              struct vs_address_space *space, vs_ids *sharers);

/* What a process's `terminal_signal` should be. */
int vs_wait_terminal_signal(struct vs_wait_decoder *decoder, const struct vs_process *process,
                            struct vs_address_space *space);

/* A task's wait for a descriptor that its runtime polls. It names no owners. */
struct vs_wait vs_wait_for_descriptor(struct vs_wait_decoder *decoder, const struct vs_process *process,
                                      struct vs_address_space *space, int fd);

/* Whether the main thread of a live process has a child that is neither in the snapshot nor vstack itself. */
bool vs_has_other_children(const struct vs_snapshot *snapshot, pid_t pid);

/* Whether the process has a handler for a signal that others or a timer could send. */
bool vs_catches_signals(pid_t pid);
bool vs_catches_alarm(pid_t pid);

/* Whether a wait in this system call can ever have owners. */
bool vs_call_may_have_owner(const char *name);
