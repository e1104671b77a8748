/* One walk under way: walk.c takes the steps that tables give, and fallback.c those that they do not. */
#pragma once

#include "site.h"

struct vs_walker {
    struct vs_unwinder *unwinder;
    struct vs_code code;
    const struct vs_memory *stack;
    struct vs_walk *walk;
    unsigned trial_depth;
    int effort_left; /* bounds the work on a stack that is made to mislead */
};

/* Each step gives NULL with `caller` filled in, vs_outermost, or the reason why the walk ends. */
extern const char vs_outermost[], vs_stack_unreadable[];

const char *vs_walker_step(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller);
/* Judges the outcome of a stride into `caller->regs`, and finds the caller's site. */
const char *vs_walker_arrive(struct vs_walker *walker, enum vs_outcome outcome, const struct vs_stride *stride,
                             struct vs_cursor *caller, enum vs_method method);
struct vs_stride vs_walker_stride(const struct vs_walker *walker, const struct vs_regs *regs, struct vs_cursor *caller);

/* Trials, which leave no mark on the walk: a step, one by a rule from supposed registers, and the walk from a frame. */
bool vs_walker_tries_step(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller);
bool vs_walker_tries_rule(struct vs_walker *walker, const struct vs_cursor *cursor, const struct vs_rule *rule,
                          const struct vs_regs *regs, struct vs_cursor *caller);
bool vs_walker_tries_rest(struct vs_walker *walker, const struct vs_cursor *cursor);
/* Whether a scan that began at `from` can go on to `address`. Notes it if only the copy ends there, not the stack. */
bool vs_walker_scans_word(struct vs_walker *walker, uint64_t from, uint64_t address);

/* The frame's rule needs the frame pointer, which a thread that was not stopped does not show. */
const char *vs_step_without_frame_pointer(struct vs_walker *walker, const struct vs_cursor *cursor,
                                          struct vs_cursor *caller);
/* The return address is in the link register, which such a thread does not show either. Records the frame that it leads
 * to, as far as that can be told, and steps to the one outside. */
const char *vs_step_without_link(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller);
/* No table covers the frame. */
const char *vs_step_without_table(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller);
