/* The causes that a dying thread can show. A message may be left over from earlier, so each cause must also show on
 * the thread's stack. */
#pragma once

#include "vstack/capture/core.h"
#include "vstack/symbol/symbol.h"

struct vs_dying_thread {
    struct vs_arena *arena; /* for the message */
    struct vs_symbolizer *symbolizer;
    struct vs_address_space *space;
    const struct vs_core *core;
    const struct vs_core_thread *thread;
    struct vs_frames frames; /* named, and without inlined calls */
};

/* Each returns NULL unless that is the cause. */
const char *vs_abort_message(const struct vs_dying_thread *dying);
const char *vs_uncaught_exception(const struct vs_dying_thread *dying);
bool vs_overflowed_stack(const struct vs_dying_thread *dying);

/* These return whether they found one: for a handler that is still running, or for one that has just returned. */
bool vs_find_caught_signal(const struct vs_dying_thread *dying, struct vs_caught_signal *caught);
bool vs_find_returned_signal(const struct vs_dying_thread *dying, struct vs_caught_signal *caught);
/* From the context that was saved for a signal handler; or 0. That fault may be older than the signal. */
uint64_t vs_last_fault_address(const struct vs_dying_thread *dying, const struct vs_frame *trampoline);

/* A sender in an outer PID namespace is 0. */
static inline struct vs_signal_info vs_describe_signal(const struct vs_core_signal *signal)
{
    const struct vs_signal_code *code = signal->code;
    if (!code)
        return (struct vs_signal_info){0};
    return (struct vs_signal_info){code->name, code->has_address, code->has_address ? signal->address : 0,
                                   code->has_sender ? VS_MAX(signal->sender, 0) : 0};
}

/* A word of the process's memory, or 0. */
static inline uint64_t vs_dying_word(const struct vs_dying_thread *dying, uint64_t address)
{
    struct vs_memory memory = vs_space_memory(dying->space);
    uint64_t word;
    return vs_memory_word(&memory, address, dying->core->arch->word_size, &word) ? word : 0;
}

static inline bool vs_frame_is_in(const struct vs_frame *frame, const char *function)
{
    return vs_same_text(frame->location->function, function);
}
