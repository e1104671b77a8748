/* The calls of a stack, each with what an expression may ask of it. */
#pragma once

#include "values.h"

/* A frame with registers, or a tail call that was made from one. */
struct vs_activation {
    struct vs_frame_state state; /* its `regs` have the pc */
    struct vs_frame *frame;      /* for a tail call, the one whose location lists it */
    const struct vs_location *location;
    const struct vs_frame_info *info;   /* or NULL */
    const struct vs_activation *caller; /* or NULL */
    struct vs_address_space *space;
    uint32_t hidden; /* registers that the thread did not show, and that no callee has saved */
};
typedef VS_VEC(struct vs_activation) vs_activations;

/* Innermost first, and on the heap. */
vs_activations vs_list_activations(struct vs_arg_reader *reader, struct vs_address_space *space,
                                   struct vs_frames frames, const struct vs_memory *memory);
void vs_frames_forget(struct vs_arg_reader *reader);
