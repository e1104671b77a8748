/* Finds the JavaScript among the frames of a native walk, which gets through V8's code by its frame pointers. */
#include "v8.h"

#include <stdlib.h>

#define NAMES_LAST (250 * VS_MS) /* after that, the collector may have given a place to other code */

enum {
    READS_PER_STACK = 200000,
    TOP_WORDS = 2,
    MOST_OWNERS = 1 << 16,
    FEEDBACK_SHARED = 24,
    /* The types of frames that are the same in all versions. */
    ENTRY_FRAME = 1,
    EXIT_FRAME = 3
};

/* The words around a frame pointer, in the order of their addresses. */
struct slots {
    uint64_t feedback;
    uint64_t offset; /* in the bytecode, if it is a small integer */
    uint64_t bytecode;
    uint64_t argument_count;
    uint64_t function;
    uint64_t marker; /* twice the frame's type; a function has its context here */
    uint64_t saved_fp, return_address;
};

/* Those that lie outside the frame are 0. C++ has call frame information, and its frames have no such slots. */
static struct slots read_slots(const struct vs_memory *stack, const struct vs_frame *frame)
{
    const struct vs_frame *caller = frame + 1;
    struct slots slots = {0};
    if (caller->method == VS_METHOD_CFI || caller->sp < frame->sp)
        return slots;
    size_t size = VS_MIN(sizeof slots, caller->sp - frame->sp);
    bool read = vs_memory_read(stack, caller->sp - size, (char *)(&slots + 1) - size, size);
    return read && slots.return_address == caller->pc ? slots : (struct slots){0};
}

static bool has_type(const struct slots *slots, int type)
{
    return slots->marker == 2 * (uint64_t)type;
}

/* A closure may be young, and then soon moves or dies. Its feedback vector and an earlier sample also lead to the
 * function. */
static uint64_t owner_of(struct vs_v8 *v8, const struct slots *slots)
{
    uint64_t shared = vs_v8_field(v8, slots->function, v8->layout.function_shared);
    uint64_t candidates[] = {shared, vs_v8_field(v8, slots->feedback, FEEDBACK_SHARED),
                             vs_v8_field(v8, slots->offset, FEEDBACK_SHARED)};
    uint64_t owner = vs_v8_bytecode_owner(v8, slots->bytecode, candidates, VS_COUNT(candidates));
    /* The frame of another function, such as a builtin, may have old bytecode in a slot that it has not used. */
    return owner == shared || vs_v8_type(v8, shared) != v8->layout.type.shared ? owner : 0;
}

struct place {
    uint64_t code, function;
    int64_t detail;
};

/* Where the name of a place is remembered; NULL there if it has none yet. */
static const struct vs_location **place(struct vs_v8 *v8, struct place key, bool *is_new)
{
    size_t number = vs_index_bytes(&v8->place_numbers, &key, sizeof key);
    *is_new = number == v8->places.count;
    if (*is_new)
        VS_PUSH(&v8->places, NULL);
    return &v8->places.items[number];
}

/* Of a frame of the interpreter, or of the baseline compiler, which keeps no offset. */
static const struct vs_location *by_bytecode(struct vs_v8 *v8, const struct slots *slots, enum vs_v8_callee callee)
{
    if (!vs_v8_is_object(slots->marker) || !vs_v8_is_object(slots->function) || !vs_v8_is_object(slots->bytecode))
        return NULL;
    bool has_offset = callee >= VS_V8_CALLS_RUNTIME && !(uint32_t)slots->offset, is_new;
    /* It counts from the tagged address of the array. */
    int64_t offset = has_offset ? (int64_t)vs_v8_smi(slots->offset) + 1 - v8->layout.bytecode_start : VS_V8_UNKNOWN;
    const struct vs_location **known = place(v8, (struct place){slots->bytecode, slots->function, offset}, &is_new);
    uint64_t owner = *known ? 0 : owner_of(v8, slots);
    if (owner)
        *known = vs_v8_bytecode_location(v8, owner, slots->bytecode, offset);
    return *known;
}

static const struct vs_location *by_code(struct vs_v8 *v8, const struct vs_frame *frame, enum vs_v8_callee callee)
{
    bool is_new;
    const struct vs_location **known = place(v8, (struct place){frame->pc, .detail = callee}, &is_new);
    if (is_new)
        *known = vs_v8_code_location(v8, frame->pc, callee);
    return *known;
}

static bool is_same_function(const struct vs_location *a, const struct vs_location *b)
{
    return a && b && a->function == b->function && a->file == b->file;
}

/* While a function sets up its frame or takes it down, the frame pointer is its caller's, and a walk by that skips the
 * caller. The slots then name the caller, and the address that leads back there is on top of the stack or in a
 * register. */
static void add_skipped_caller(struct vs_v8 *v8, const struct vs_runtime_thread *thread, const struct vs_frame *frame,
                               const struct slots *slots, struct vs_walk *walk)
{
    uint64_t shared = vs_v8_field(v8, slots->function, v8->layout.function_shared);
    const struct vs_location *owner = vs_v8_function_location(v8, shared, VS_V8_UNKNOWN, (struct vs_location){0});
    uint64_t addresses[TOP_WORDS + VS_MAX_REGISTERS];
    if (!owner || is_same_function(owner, frame->location) ||
        !vs_memory_read(&thread->stack, frame->sp, addresses, TOP_WORDS * sizeof *addresses))
        return;
    size_t count = TOP_WORDS;
    for (int number = 0; number < VS_MAX_REGISTERS; number++)
        if (vs_regs_has(thread->regs, number))
            addresses[count++] = thread->regs->value[number];

    const struct vs_location *interpreted = by_bytecode(v8, slots, VS_V8_CALLS_STUB);
    for (size_t i = 0; i < count; i++) {
        struct vs_frame caller = {addresses[i], frame->sp, .method = VS_METHOD_FRAME_POINTER, .is_return = true};
        enum vs_v8_memory kind = v8->kind_of(v8, caller.pc);
        caller.location = kind == VS_V8_GENERATED ? by_code(v8, &caller, VS_V8_CALLS_STUB) ?: interpreted
                          : kind == VS_V8_MODULE  ? interpreted
                                                  : NULL;
        if (is_same_function(owner, caller.location)) {
            VS_PUSH(&walk->frames, caller);
            return;
        }
    }
}

static enum vs_v8_callee callee_behind(const struct vs_v8 *v8, const struct slots *slots, enum vs_v8_callee so_far)
{
    if (has_type(slots, v8->layout.frame_type.builtin_exit) || has_type(slots, v8->layout.frame_type.callback_exit))
        return VS_V8_CALLS_FUNCTION;
    return has_type(slots, EXIT_FRAME) ? VS_V8_CALLS_RUNTIME : so_far;
}

/* Whether the frame only leads from C++ to JavaScript, or back. */
static bool is_gate(const struct vs_v8 *v8, const struct slots *slots)
{
    return has_type(slots, ENTRY_FRAME) || callee_behind(v8, slots, VS_V8_CALLS_NOTHING) != VS_V8_CALLS_NOTHING;
}

static void forget_old_names(struct vs_v8 *v8)
{
    int64_t now = vs_now();
    if (now - v8->named_at > NAMES_LAST) {
        vs_index_free(&v8->place_numbers);
        v8->places.count = 0;
        v8->named_at = now;
    }
    if (v8->owners.count > MOST_OWNERS) {
        vs_index_free(&v8->bytecode_numbers);
        v8->owners.count = 0;
    }
}

/* The interpreter runs each bytecode by a handler, which looks like a callee. */
static bool is_handler(const struct vs_frame *frame, const struct slots *slots)
{
    return !frame->location && !vs_v8_is_object(slots->function) && frame[1].method != VS_METHOD_CFI;
}

void vs_v8_add_frames(struct vs_v8 *v8, const struct vs_runtime_thread *thread, struct vs_walk *walk)
{
    size_t count = walk->frames.count;
    VS_AUTOFREE struct vs_frame *native = walk->frames.items;
    enum vs_v8_callee callee = VS_V8_CALLS_STUB;
    struct slots inner = {0};
    walk->frames = (typeof(walk->frames)){0};
    v8->reads_left = READS_PER_STACK;
    forget_old_names(v8);
    for (size_t i = 0; i < count; i++) {
        struct vs_frame *frame = &native[i], host = *frame;
        struct slots slots = i + 1 < count ? read_slots(&thread->stack, frame) : (struct slots){0};
        bool generated = v8->kind_of(v8, frame->pc) == VS_V8_GENERATED;
        callee = frame->is_return ? VS_MAX(callee, VS_V8_CALLS_STUB) : VS_V8_CALLS_NOTHING;
        frame->location = (generated ? by_code(v8, frame, callee) : NULL) ?: by_bytecode(v8, &slots, callee);
        frame->internal = is_gate(v8, &slots);
        /* The interpreter's own frame stays, behind the function that it runs. */
        host.internal = frame->location && !generated;
        if (host.internal && i && is_handler(frame - 1, &inner))
            walk->frames.items[walk->frames.count - 1].internal = true;
        VS_PUSH(&walk->frames, *frame);
        if (host.internal)
            VS_PUSH(&walk->frames, host);
        else if (frame->location && i <= 1) /* a stub may be building the frame */
            add_skipped_caller(v8, thread, frame, &slots, walk);
        /* The way out of V8's code is no guess where the frame says that it is the entry. */
        if (has_type(&slots, ENTRY_FRAME))
            frame[1].method = VS_METHOD_FRAME_POINTER;
        callee = frame->location ? VS_V8_CALLS_FUNCTION : callee_behind(v8, &slots, callee);
        inner = slots;
    }
}

void vs_v8_destroy(struct vs_v8 *v8)
{
    VS_EACH (lines, &v8->scripts)
        free(lines->items);
    free(v8->scripts.items);
    free(v8->places.items);
    free(v8->owners.items);
    vs_index_free(&v8->script_numbers);
    vs_index_free(&v8->place_numbers);
    vs_index_free(&v8->bytecode_numbers);
}
