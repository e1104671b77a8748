/* The remarks in a stack that text and HTML share. They are escaped for a terminal. */
#pragma once

#include "vstack/format/format.h"

/* The next frames to show, and those after them that only repeat the last `period` functions. */
struct vs_frame_run {
    size_t period, shown, folded;
};
/* `count` must not be 0. */
struct vs_frame_run vs_frame_run_at(const struct vs_frame *frames, size_t count);
/* "... #4 to #90: the function above, 87 more times" */
void vs_out_recursion(struct vs_out *out, struct vs_frame_run run, size_t first, size_t last);

/* One argument as gdb prints it, `id=7`, and all of a frame's with commas between them. `args` may be NULL. */
void vs_out_arg(struct vs_out *out, const struct vs_arg *arg);
void vs_out_args(struct vs_out *out, const struct vs_args *args);

/* Not for the innermost frame: it looks at the one before. */
bool vs_frame_was_interrupted(const struct vs_frame *frame);
#define VS_INTERRUPTED_REMARK "-- a signal interrupted the frame below --"

/* Whether the stack is incomplete or missing, in a way that there is something to say about. */
bool vs_stack_has_ending(const struct vs_thread *thread);
void vs_out_stack_ending(struct vs_out *out, const struct vs_thread *thread);
