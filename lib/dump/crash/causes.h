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
