/* Puts what the kernel says of a sleeping thread into its record. */
#pragma once

#include "engine.h"
#include "vstack/capture.h"

/* Keeps each distinct kernel frame and name once, however often it is met. */
struct vs_kernel_names *vs_kernel_names_new(void);
void vs_kernel_names_free(struct vs_kernel_names *names);
/* A lasting copy of a thread's name or wchan. */
const char *vs_engine_keep_name(struct vs_engine *engine, const char *name);

/* Its wchan, how long ago it ran as of `clock`, and its kernel stack, whose frames go into `frames_arena`. */
void vs_record_kernel_side(struct vs_engine *engine, const struct vs_reading *reading, int64_t clock,
                           struct vs_arena *frames_arena, struct vs_thread *thread);
