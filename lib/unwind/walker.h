/* One walk under way: walk.c takes the steps that tables give, and fallback/ those that they do not. */
#pragma once

#include "pc_info.h"

/* Bounds the work on a stack that is made to mislead. */
enum {
    VS_EFFORT_OF_WORD = 1,
    VS_EFFORT_OF_CANDIDATE = 250,
    VS_EFFORT_OF_WALK = 1000000
};

struct vs_walker {
    struct vs_code code;
    const struct vs_memory *stack;
    struct vs_walk *walk;
    unsigned candidate_depth;
    int effort_left;
    uint32_t doubted;  /* registers that a step without a table took to be unchanged */
    size_t chain_next; /* the item of the walk's call chain that is the next caller; 0 while the stack is read */
};

/* kept_registers.c. A frame's registers in the walk's `register_arena`, and what the step from it adds to them. */
struct vs_regs *vs_keep_registers(const struct vs_walker *walker, const struct vs_cursor *cursor);
void vs_keep_step(struct vs_walker *walker, const struct vs_cursor *cursor, const struct vs_cursor *caller,
                  struct vs_regs *kept);

/* Each step gives VS_END_NONE with `caller` filled in, or the reason why the walk ends. */
enum vs_walk_end vs_walker_step(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller);
/* Judges the outcome of a step into `caller->regs`, and finds the caller's `info`. */
enum vs_walk_end vs_walker_finish_step(struct vs_walker *walker, enum vs_outcome outcome,
                                       const struct vs_unwind_step *step, struct vs_cursor *caller,
                                       enum vs_method method);

/* The return address is in the link register, which a thread that was not stopped does not show. Records the frame that
 * it leads to, as far as that can be told, and steps to the one outside. */
enum vs_walk_end vs_step_without_link(struct vs_walker *walker, const struct vs_cursor *cursor,
                                      struct vs_cursor *caller);
/* The frame's rule needs a register whose value is not known: mostly the frame pointer of a thread that was not
 * stopped. */
enum vs_walk_end vs_step_without_register(struct vs_walker *walker, const struct vs_cursor *cursor,
                                          struct vs_cursor *caller, uint64_t number);
/* The frame's rule goes by sp, which is known only to be no lower than the cursor says. */
enum vs_walk_end vs_step_without_exact_sp(struct vs_walker *walker, const struct vs_cursor *cursor,
                                          struct vs_cursor *caller);
/* The table led nowhere; those of hand-written code are often wrong between two calls. */
bool vs_step_despite_table(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller);
/* Finds the cursor's place in the walk's call chain, which began with the registers `first`. False if it has none. */
bool vs_call_chain_join(struct vs_walker *walker, const struct vs_regs *first, const struct vs_cursor *cursor);
enum vs_walk_end vs_step_by_call_chain(struct vs_walker *walker, const struct vs_cursor *cursor,
                                       struct vs_cursor *caller);
/* No table covers the frame. */
enum vs_walk_end vs_step_without_table(struct vs_walker *walker, const struct vs_cursor *cursor,
                                       struct vs_cursor *caller);
