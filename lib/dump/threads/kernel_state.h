/* Puts what the kernel says of a sleeping thread into its record. */
#pragma once

#include "vstack/capture/capture.h"
#include "vstack/dump/engine.h"

/* Keeps each distinct kernel frame and name once, however often it is met. */
struct vs_kernel_names *vs_kernel_names_new(void);
void vs_kernel_names_free(struct vs_kernel_names *names);
/* A lasting copy of a thread's name or wchan. */
const char *vs_engine_keep_name(struct vs_engine *engine, const char *name);

/* Reads the clocks that the ages of these threads need; it comes before they are recorded. */
void vs_learn_clocks(struct vs_engine *engine, const struct vs_thread_copy *copies, size_t count);
/* Its wchan, how long ago it ran, and its kernel stack, whose frames go into `frames_arena`. */
void vs_record_kernel_state(struct vs_engine *engine, const struct vs_thread_copy *copy, struct vs_arena *frames_arena,
                            struct vs_thread *thread);
/* Reads and records just that. */
void vs_look_at_kernel_state(struct vs_engine *engine, int tasks, struct vs_arena *frames_arena,
                             struct vs_thread *thread);
