/* Puts what the kernel says of a thread into its record. */
#pragma once

#include "sources.h"
#include "vstack/dump/engine.h"

/* A lasting copy of a thread's name or wchan. */
const char *vs_engine_keep_name(struct vs_engine *engine, const char *name);

/* The note of a thread from its listing until it is read. It is told by its address. */
extern const char vs_not_reached[];

/* Fills in what stat says. */
void vs_record_stat(struct vs_engine *engine, const struct vs_process *process, const struct vs_stat *stat,
                    struct vs_thread *thread);
/* False once it is known to be dead or to run only in the kernel. */
bool vs_has_user_stack(const struct vs_thread *thread);
void vs_record_call(struct vs_engine *engine, const struct vs_thread_copy *copy, struct vs_thread *thread);
void vs_record_exit(struct vs_thread *thread);

/* Reads the clocks that the ages of these threads need; it comes before they are recorded. */
void vs_learn_clocks(struct vs_engine *engine, const struct vs_thread_copy *copies, size_t count);
/* Its wchan, how long ago it ran, and its kernel stack, whose frames go into `frames_arena`. */
void vs_record_kernel_state(struct vs_engine *engine, const struct vs_thread_copy *copy, struct vs_arena *frames_arena,
                            struct vs_thread *thread);
/* Reads and records just that. */
void vs_look_at_kernel_state(struct vs_engine *engine, int tasks, struct vs_arena *frames_arena,
                             struct vs_thread *thread);
