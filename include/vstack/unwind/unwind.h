/* From registers and a copy of a stack to the addresses of its frames. */
#pragma once

#include "vstack/module/module.h"

/* Remembers the rule for each address of each module. Not for several threads at once. */
struct vs_unwinder;
struct vs_unwinder *vs_unwinder_new(struct vs_watchdog *watchdog);
void vs_unwinder_free(struct vs_unwinder *unwinder);

/* Gives a module's .debug_frame, unpacked and on the heap, wherever it lies; or no bytes. It is asked once for each
 * module, and only when an address has no other table. Without it, only a plain section of the module itself is read.
 */
struct vs_debug_frame_source {
    struct vs_bytes (*read)(void *context, struct vs_address_space *space, const struct vs_loaded_module *loaded);
    void *context;
};
void vs_unwinder_set_debug_frames(struct vs_unwinder *unwinder, struct vs_debug_frame_source source);

/* What a second try would need to get further. */
struct vs_retry_hint {
    uint64_t missing_address; /* the walk ended for want of this stack address, or 0 */
    bool wants_registers;     /* a register was unknown and could not be worked out for certain */
    bool left_mappings;       /* it met an address in no executable mapping; they may be out of date */
    bool may_sleep_now;       /* a runtime saw that the thread has stopped computing since its sample */
};

/* Code whose frames another walker knows better. */
struct vs_foreign_code {
    bool (*contains)(void *context, uint64_t pc); /* may be NULL */
    void *context;
};

/* What the kernel found by following the frame pointers at the instant of a sample: the pc, then return addresses. */
struct vs_call_chain {
    const uint64_t *items;
    size_t count;
};

struct vs_walk {
    struct vs_call_chain chain; /* for where the copy of the stack ends; may be empty */
    /* The walk stops before a frame in this code, with VS_END_NONE, and leaves its registers in `foreign_regs`. */
    struct vs_foreign_code foreign;
    struct vs_regs *foreign_regs;
    enum vs_method foreign_method;   /* by which that frame was found */
    struct vs_arena *register_arena; /* if the caller sets it, each frame's registers are kept there */
    VS_VEC(struct vs_frame) frames;  /* without locations; on the heap, and a walk that is used again keeps its room */
    enum vs_walk_end end;
    struct vs_retry_hint retry;
};

/* Walks at most `depth` frames. Stack contents come from `stack` alone, code and tables from `space`. */
void vs_unwind(struct vs_unwinder *unwinder, struct vs_address_space *space, const struct vs_regs *regs,
               const struct vs_memory *stack, size_t depth, struct vs_walk *walk);
/* Adds to a walk, from a frame whose pc is a return address. */
void vs_unwind_resume(struct vs_unwinder *unwinder, struct vs_address_space *space, const struct vs_regs *regs,
                      const struct vs_memory *stack, size_t depth, struct vs_walk *walk);
