/* The remarks in a stack that text and HTML share. They are escaped for a terminal. */
#pragma once

#include "vstack/analyze/groups.h"
#include "vstack/base/index.h"
#include "vstack/format/format.h"

/* The frames to show, on the heap, and in `numbers` each one's place in the whole stack. */
struct vs_frames vs_frames_without_machinery(const struct vs_frames *all, bool keep_internal, size_t *numbers);

/* The next frames to show, and those after them that only repeat the last `period` functions. */
struct vs_frame_run {
    size_t period, shown, folded;
};
/* `count` must not be 0. */
struct vs_frame_run vs_frame_run_at(const struct vs_frame *frames, size_t count);
/* "... #4 to #90: the function above, 87 more times" */
void vs_out_recursion(struct vs_out *out, struct vs_frame_run run, size_t first, size_t last);

/* A frame's arguments as gdb prints them: `id=7, name=0x4006f4 "Ada"`. `args` may be NULL. */
void vs_out_args(struct vs_out *out, const struct vs_args *args);

/* args_wording.c. The arguments in the one stack that is shown for a group of threads. */
struct vs_listed_arg {
    const char *name;
    size_t frame;
};
struct vs_group_args {
    const vs_thread_refs *members; /* NULL if there is nothing to show */
    bool verbose;
    size_t *passed;                         /* how many frames of each member */
    struct vs_index listed;                 /* the values of the arguments that have had a line of their own, */
    VS_VEC(struct vs_listed_arg) listed_as; /* and which those were */
};
/* `members` may be NULL. */
struct vs_group_args vs_group_args_of(const vs_thread_refs *members, bool verbose);
void vs_group_args_free(struct vs_group_args *group);
/* The lines for the first member's frame `number`, which must rise from call to call: one with the values that all
 * members share, and one for each argument that differs. */
typedef void vs_line_writer(void *context, const char *line);
void vs_group_args_lines(struct vs_group_args *group, size_t number, vs_line_writer *put_line, void *context);

/* Not for the innermost frame: it looks at the one before. */
bool vs_frame_was_interrupted(const struct vs_frame *frame);
#define VS_INTERRUPTED_REMARK "-- a signal interrupted the frame below --"

/* Whether the stack is incomplete or missing, in a way that there is something to say about. */
bool vs_stack_has_ending(const struct vs_thread *thread);
void vs_out_stack_ending(struct vs_out *out, const struct vs_thread *thread);
