/*
 * Trying out steps that may be wrong. A stack is full of old return addresses, so each candidate must pass checks: a
 * call precedes it, that call can lead to the frame we are in, and for a scan, the walk from there goes on to the end.
 * A candidate that fails leaves no mark on the walk.
 */
#pragma once

#include "unwind/walker.h"

struct vs_candidate {
    struct vs_walker *walker;
    const struct vs_cursor *cursor;
    const struct vs_rule *rule; /* NULL for that of the cursor's pc */
    struct vs_cursor *caller;
};

/* Steps from registers that may be a hypothesis. False unless that leads to a return address further out. */
bool vs_candidate_step(const struct vs_candidate *candidate, const struct vs_regs *regs, enum vs_method method);
/* Steps from the cursor's registers, and tells whether the caller's call can have led to the cursor's frame. */
enum vs_answer vs_candidate_check(const struct vs_candidate *candidate, enum vs_method method);

/* Steps in whatever way a walk would. */
bool vs_candidate_any_step(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller);
/* Whether the walk from this frame goes on to the end, or far enough to convince. */
bool vs_candidate_rest(struct vs_walker *walker, const struct vs_cursor *start);

/* Whether the copy of the stack at `from` goes on to `address`. Notes it if only the copy ends there, not the stack. */
bool vs_candidate_reaches(struct vs_walker *walker, uint64_t from, uint64_t address);

struct vs_scan {
    int number; /* the register that is given each stack address in turn */
    uint64_t from;
    uint64_t below;        /* 0 for as far as a frame is likely to reach */
    enum vs_answer least;  /* how sure the check must be, if more than VS_PERHAPS */
    bool may_be_jumped_to; /* the frame's code may have taken the place of a function that its caller called */
};
enum vs_answer vs_candidate_scan(const struct vs_candidate *candidate, struct vs_scan scan);
