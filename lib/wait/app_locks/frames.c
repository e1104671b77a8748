/* What a thread's frames are called, and what they hold. */
#include "app_locks.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_STACK = 64 << 10,
    CALL_SITE_REACH = 4, /* the program's own frames, from the one that asks for a lock outward */
    MOST_FRAMES = 64,
};

int vs_find_frame(const struct vs_thread *thread, size_t first, size_t reach, const char *part_of_name)
{
    for (size_t i = first; i < thread->frames.count && i - first < reach; i++) {
        const char *function = thread->frames.items[i].location->function;
        if (function && strstr(function, part_of_name))
            return (int)i;
    }
    return -1;
}

bool vs_frame_is_in_module(const struct vs_frame *frame, const char *start_of_name)
{
    return frame->location->module && vs_starts_with(vs_basename(frame->location->module), start_of_name);
}

bool vs_is_plumbing_frame(const struct vs_frame *frame)
{
    static const char *const modules[] = {"libc.", "libc-", "libpthread", "ld-", "libstdc++", "libc++", "libapr", "["};
    static const char *const functions[] = {
        "__",
        "pthread_",
        "std::",
        "core::",
        "alloc::",
        "lock_api",
        "parking_lot",
        "crossbeam",
        "absl::",
        "Absl",
        "sun.misc.",
        "jdk.internal.misc.",
        "java.util.concurrent.locks.",
    };
    /* Rust inlines a thread's closure into the library function that calls it. */
    const char *function = frame->location->function;
    if (function && strstr(function, "__rust_begin_short_backtrace"))
        return false;
    for (size_t i = 0; i < VS_COUNT(modules); i++)
        if (vs_frame_is_in_module(frame, modules[i]))
            return true;
    for (size_t i = 0; function && i < VS_COUNT(functions); i++)
        if (vs_starts_with(function + (function[0] == '<'), functions[i]))
            return true;
    return frame->internal;
}

static bool is_same_function(struct vs_address_space *space, const struct vs_frame *site, const struct vs_frame *other)
{
    const struct vs_location *a = site->location, *b = other->location;
    if (a->language != b->language || !vs_same_text(a->function, b->function))
        return false;
    if (a->language)
        return vs_same_text(a->file, b->file);
    const struct vs_loaded_module *loaded =
        vs_same_text(a->module, b->module) ? vs_space_module(space, site->pc) : NULL;
    if (!loaded || !loaded->module)
        return false;
    /* Rust's closures and generic functions share their names. */
    uint64_t start = vs_module_function_start(loaded->module, a->offset - site->is_return);
    return (start || a->function) && start == vs_module_function_start(loaded->module, b->offset - other->is_return);
}

/* Compilers move the slow path of a lock to the end of a function, so only lines tell before from after. */
static bool is_further_on(const struct vs_location *site, const struct vs_location *other)
{
    return site->language ? other->line > site->line : other->offset != site->offset;
}

static bool has_runtime_frames(struct vs_frames frames)
{
    VS_EACH (frame, &frames)
        if (frame->location->language)
            return true;
    return false;
}

const struct vs_frame *vs_frame_past_call_site(struct vs_address_space *space, struct vs_frames waiter,
                                               struct vs_frames other)
{
    waiter.count = VS_MIN(waiter.count, (size_t)MOST_FRAMES);
    bool by_runtime = has_runtime_frames(waiter);
    size_t reach = CALL_SITE_REACH;
    VS_EACH (site, &waiter) {
        if ((by_runtime && !site->location->language) || vs_is_plumbing_frame(site))
            continue;
        if (!reach--)
            break;
        VS_EACH (frame, &other)
            if (is_same_function(space, site, frame) && is_further_on(site->location, frame->location))
                return frame;
    }
    return NULL;
}

const struct vs_frame *vs_past_call_site(const struct vs_waiter *waiter, const struct vs_waiter *other)
{
    return vs_frame_past_call_site(waiter->space, waiter->thread->frames, other->thread->frames);
}

void vs_words_free(vs_words *words)
{
    free(words->items);
}

vs_words vs_frame_words(const struct vs_waiter *waiter, size_t first, size_t last)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    vs_words words = {0};
    if (first >= frames->count || !waiter->arch)
        return words;
    uint64_t from = frames->items[first].sp, to = from;
    for (size_t i = first + 1; i < frames->count && i - 1 <= last; i++)
        to = VS_MAX(to, frames->items[i].sp);
    const struct vs_mapping *stack = vs_space_mapping(waiter->space, from);
    if (!stack)
        return words;
    size_t size = VS_MIN(VS_MIN(to, stack->end) - from, (uint64_t)MOST_STACK);
    VS_AUTOFREE uint8_t *bytes = vs_calloc(size + 1, 1);
    size = waiter->memory.read(waiter->memory.context, from, bytes, size);
    for (size_t i = 0; i < size / waiter->arch->word_size; i++)
        VS_PUSH(&words, vs_arch_word(waiter->arch, bytes, i));
    return words;
}

vs_words vs_frame_pointers(const struct vs_waiter *waiter, size_t last)
{
    enum {
        MOST_POINTERS = 128
    };
    VS_CLEANUP(vs_words_free) vs_words words = vs_frame_words(waiter, 0, last);
    vs_words pointers = {0};
    VS_EACH (word, &words) {
        const struct vs_mapping *mapping = vs_space_mapping(waiter->space, *word);
        if (mapping && !mapping->executable && pointers.count < MOST_POINTERS && !vs_count_word(&pointers, *word))
            VS_PUSH(&pointers, *word);
    }
    return pointers;
}

size_t vs_count_word(const vs_words *words, uint64_t word)
{
    size_t count = 0;
    VS_EACH (each, words)
        count += *each == word;
    return count;
}

uint64_t vs_peek(const struct vs_waiter *waiter, uint64_t address, size_t size)
{
    uint64_t value;
    return vs_memory_word(&waiter->memory, address, size, &value) ? value : 0;
}
