/* Under --args, the copy that a stack was unwound from is kept until the debug info has been read. */
#pragma once

#include "vstack/base/hash.h"
#include "vstack/dump/engine.h"

struct vs_kept_stack {
    const struct vs_regs *key; /* those of the innermost frame */
    vs_memory_pieces pieces;   /* all of one instant */
    UT_hash_handle hh;
};

/* Keeps the memory that the frames were built from, if there is room. */
void vs_keep_stack(struct vs_engine *engine, struct vs_frames frames, const struct vs_thread_copy *copy);
/* NULL if there is none. */
struct vs_kept_stack *vs_kept_stack(const struct vs_engine *engine, struct vs_frames frames);
void vs_drop_kept_stack(struct vs_engine *engine, struct vs_frames frames);
void vs_drop_kept_stacks(struct vs_engine *engine);
