/* The one way from registers and stack memory to frames, for live threads, cores and samples. */
#pragma once

#include "vstack/runtime/runtime.h"

/* The owner sets the first two members and zeroes the rest. Not for several threads at once. */
struct vs_stack_builder {
    struct vs_unwinder *unwinder;
    struct vs_symbolizer *symbolizer;
    struct vs_walk walk;
    vs_runtime_frames read_late;
    VS_VEC(struct vs_frame) merged;
};
void vs_stack_builder_destroy(struct vs_stack_builder *builder);

struct vs_stack_input {
    struct vs_address_space *space;
    const struct vs_regs *regs;
    struct vs_memory stack;
    size_t depth;
    bool keep_registers; /* of each frame; this needs an arena */
    /* The caller tries again after `left_mappings`, so such a walk is to give no frames. Their locations would be taken
     * for generated code, and be reported as having no name. */
    bool will_refresh;
    struct vs_call_chain chain; /* of a sample; may be empty */

    struct vs_runtime_instance *runtime; /* or NULL, and then the rest is not needed */
    vs_runtime_frames *runtime_frames;   /* as read while the thread was still; NULL to have them read now */
    pid_t tid;
    uint64_t pthread;
    bool moved_on; /* see vs_runtime_thread */
};

struct vs_built_stack {
    struct vs_frames frames; /* the symbolizer names their locations later */
    enum vs_walk_end end;
    struct vs_retry_hint retry;
};

/* The frames go into `arena`. If that is NULL, they last only until the next call. */
struct vs_built_stack vs_stack_build(struct vs_stack_builder *builder, const struct vs_stack_input *input,
                                     struct vs_arena *arena);
/* Makes it the thread's stack. */
void vs_stack_publish(const struct vs_built_stack *stack, struct vs_thread *thread);
