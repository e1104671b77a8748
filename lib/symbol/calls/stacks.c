/*
 * Puts tail calls into stacks. The jumps are found before anything is named, and get their names and source along with
 * all other locations. In the end they are linked to a copy of the caller's location, as inlined calls are.
 */
#include "calls.h"

#include <string.h>

/* Between one caller and one callee. */
struct vs_tail_calls {
    const struct vs_address_space *space; /* the last that they were found in */
    struct vs_jump_chain chain;
    const struct vs_location *taken[VS_MOST_JUMPS], *indirect[VS_MOST_JUMPS];
    const struct vs_location *caller, *linked; /* what they were last linked to, and the result */
    struct vs_call_site last;                  /* the innermost of those that were linked, or else the call */
};

/* Forked processes get the `known` ones, which may be NULL. */
static struct vs_tail_calls *search(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                    const struct vs_frame *caller, struct vs_tail_calls *known)
{
    const struct vs_frame *callee = caller - 1;
    struct vs_jump_chain chain;
    if (!vs_find_jump_chain(symbolizer, space, caller->pc, callee->pc - callee->is_return, &chain))
        return NULL;
    struct vs_tail_calls calls = {space, chain, .caller = NULL};
    for (size_t i = 0; i < chain.taken.count; i++)
        calls.taken[i] = vs_symbolizer_location(symbolizer, space, chain.taken.items[i].end, true);
    for (size_t i = 0; i < chain.indirect.count; i++)
        calls.indirect[i] = vs_symbolizer_location(symbolizer, space, chain.indirect.items[i].end, true);
    if (!known || memcmp(&known->chain, &chain, sizeof chain) != 0 || known->taken[0] != calls.taken[0])
        return vs_arena_copy(symbolizer->scratch, &calls, 1, sizeof calls);
    known->space = space;
    return known;
}

/* Another process may have bound its calls to other libraries, so only the lack of a chain is taken to hold for all. */
static struct vs_tail_calls *look_up(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                     const struct vs_frame *caller)
{
    const void *key[] = {caller->location, caller[-1].location};
    size_t searches = symbolizer->searches.answers.count;
    void **answer = vs_memo_at(symbolizer, &symbolizer->searches, (const void *)key, sizeof key);
    struct vs_tail_calls *calls = *answer;
    if (symbolizer->searches.answers.count > searches || (calls && calls->space != space)) {
        calls = search(symbolizer, space, caller, calls);
        *answer = calls ?: *answer;
    }
    return calls;
}

/* Only an unwind table is sure to lead to the very next caller. */
static bool is_direct_caller(const struct vs_frame *frame)
{
    return frame->method == VS_METHOD_CFI && frame->is_return && !frame->location->language &&
           !frame[-1].location->language;
}

/* Spares the threads of a pool the hashing. */
struct recent_pair {
    const struct vs_location *caller, *callee;
    struct vs_tail_calls *calls;
};
enum {
    RECENT_BITS = 7
};

static void add_stack(struct vs_symbolizer *symbolizer, struct vs_address_space *space, struct vs_frames frames,
                      struct recent_pair *recent)
{
    VS_PUSH(&symbolizer->stacks, frames);
    for (size_t i = 1; i < frames.count; i++) {
        struct vs_frame *caller = &frames.items[i];
        if (!is_direct_caller(caller))
            continue;
        uint64_t key = (uintptr_t)caller->location * 3 + (uintptr_t)caller[-1].location;
        struct recent_pair *pair = &recent[vs_hash_word(key, RECENT_BITS)];
        if (pair->caller != caller->location || pair->callee != caller[-1].location)
            *pair = (struct recent_pair){caller->location, caller[-1].location, look_up(symbolizer, space, caller)};
        if (pair->calls)
            VS_PUSH(&symbolizer->gaps, (struct vs_gap){caller, pair->calls});
    }
}

void vs_symbolizer_add_stacks(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                              const struct vs_process *process)
{
    VS_DETAIL_STEP(step, symbolizer->watchdog, "looking for tail calls in %d", process->pid);
    if (step.banned)
        return;
    struct recent_pair recent[1 << RECENT_BITS] = {0};
    VS_EACH (thread, &process->threads)
        add_stack(symbolizer, space, thread->frames, recent);
    vs_space_close_fds(space);
}

static enum vs_jump_kind kind_of(struct vs_symbolizer *symbolizer, struct vs_call_site jump)
{
    struct vs_object *object = vs_describer_of(symbolizer, jump.location);
    if (!object)
        return VS_JUMP_UNKNOWN;
    VS_DEBUG_INFO_STEP(step, symbolizer->watchdog, object->loaded->path);
    return step.banned ? VS_JUMP_UNKNOWN : vs_dwarf_jump_kind(object->dwarf, jump);
}

static bool may_have_gone_otherwise(struct vs_symbolizer *symbolizer, const struct vs_tail_calls *calls)
{
    const struct vs_jumps *jumps = &calls->chain.indirect;
    for (size_t i = 0; i < jumps->count; i++)
        if (kind_of(symbolizer, (struct vs_call_site){calls->indirect[i], jumps->items[i].length}) != VS_JUMP_NO_CALL)
            return true;
    return false;
}

/* Links copies of a location and its inlined calls at `link`, and returns the link of the innermost. `pc` is 0 unless
 * it is at a tail call. */
static const struct vs_location **append(struct vs_arena *arena, const struct vs_location **link,
                                         const struct vs_location *location, uint64_t pc)
{
    for (; location; location = location->inner) {
        struct vs_location *copy = vs_arena_copy(arena, location, 1, sizeof *copy);
        copy->pc = pc;
        copy->tail_call = pc && !copy->inlined;
        *link = copy;
        link = &copy->inner;
    }
    return link;
}

static void link_calls(struct vs_symbolizer *symbolizer, struct vs_tail_calls *calls, const struct vs_frame *caller)
{
    calls->caller = calls->linked = caller->location;
    calls->last = (struct vs_call_site){caller->location, 0};
    if (may_have_gone_otherwise(symbolizer, calls))
        return;
    const struct vs_location **link = NULL;
    for (size_t i = 0, count = calls->chain.taken.count; i < count; i++) {
        struct vs_call_site jump = {calls->taken[i], calls->chain.taken.items[i].length};
        /* A jump to a part that the compiler split off the function is no call in the source. */
        const struct vs_location *next = i + 1 < count ? calls->taken[i + 1] : caller[-1].location;
        if (vs_same_text(jump.location->function, next->function) || kind_of(symbolizer, jump) != VS_JUMP_TAIL_CALL)
            continue;
        jump.location = vs_unfold(symbolizer, jump.location, calls->last);
        calls->last = jump;
        link = link ?: append(symbolizer->arena, &calls->linked, caller->location, 0);
        link = append(symbolizer->arena, link, jump.location, calls->chain.taken.items[i].end);
    }
}

static void set_location(struct vs_frame *frame, const struct vs_location *location)
{
    VS_PUBLISH();
    frame->location = location;
}

/* Goes inward, since it takes the right caller to tell the callee. The gaps of this stack are the last that are left.
 */
static void finish_stack(struct vs_symbolizer *symbolizer, struct vs_frames frames)
{
    struct vs_call_site caller = {0};
    for (size_t i = frames.count; i-- > 0;) {
        struct vs_frame *frame = &frames.items[i];
        const struct vs_location *location = frame->location;
        if (vs_may_be_folded(location))
            set_location(frame, location = vs_unfold(symbolizer, location, caller));
        caller = (struct vs_call_site){frame->is_return && frame->method != VS_METHOD_SCAN ? location : NULL, 0};
        if (!symbolizer->gaps.count || symbolizer->gaps.items[symbolizer->gaps.count - 1].caller != frame)
            continue;
        struct vs_tail_calls *calls = symbolizer->gaps.items[--symbolizer->gaps.count].tail_calls;
        if (location != calls->caller)
            link_calls(symbolizer, calls, frame);
        caller = calls->last;
        set_location(frame, calls->linked);
    }
}

void vs_stacks_finish(struct vs_symbolizer *symbolizer)
{
    while (symbolizer->stacks.count)
        finish_stack(symbolizer, symbolizer->stacks.items[--symbolizer->stacks.count]);
}
