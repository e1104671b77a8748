/* What the call between two frames adds to their names. */
#pragma once

#include "symbol/symbolizer.h"

enum {
    VS_MOST_JUMPS = 16
};

/* exits.c. The jumps in a function that may leave it. */
struct vs_exit {
    uint64_t end;          /* all three are link-time addresses */
    uint64_t target, slot; /* where it leads, or else the GOT slot that holds that; neither if only the run knew */
    uint8_t length;
};
typedef VS_VEC(struct vs_exit) vs_exits;
/* NULL if they cannot all be known. */
const vs_exits *vs_exits_of(struct vs_symbolizer *symbolizer, const struct vs_module *module,
                            struct vs_code_range function);
/* The same for the call that ends at `end`. All zero if there is none. */
struct vs_exit vs_call_before(const struct vs_module *module, uint64_t end);
bool vs_is_in_section(const struct vs_module *module, const char *name, uint64_t address);

/* chain.c */
struct vs_jump {
    uint64_t end; /* an address in the process */
    uint64_t length;
};
struct vs_jumps {
    struct vs_jump items[VS_MOST_JUMPS];
    size_t count;
};
struct vs_jump_chain {
    struct vs_jumps taken;    /* outermost first */
    struct vs_jumps indirect; /* those were taken for sure only if none of these is a tail call */
};
/* Finds the jumps that lie on every way from the call before `return_address` to the function around `address`. False
 * if there are none, as when that function was called itself. */
bool vs_find_jump_chain(struct vs_symbolizer *symbolizer, struct vs_address_space *space, uint64_t return_address,
                        uint64_t address, struct vs_jump_chain *chain);

/* folded.c. The object whose debug info has the function of a location, or NULL. */
struct vs_object *vs_describer_of(struct vs_symbolizer *symbolizer, const struct vs_location *location);
static inline bool vs_may_be_folded(const struct vs_location *location)
{
    return location->folded_with || location->overlaps;
}
/* vs_symbolizer_unfold, for a caller that may be at a tail call. */
const struct vs_location *vs_unfold(struct vs_symbolizer *symbolizer, const struct vs_location *location,
                                    struct vs_call_site caller);
