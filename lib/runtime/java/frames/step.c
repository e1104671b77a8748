/*
 * An interpreted frame has a frame pointer, with its method and its place in the bytecode at fixed slots. A compiled
 * frame has a fixed size, and uses the frame pointer's register for anything. That is all there is to a frame that has
 * made a call. One that was interrupted may be half built, so each state that it can be in is tried and checked.
 */
#include "step.h"

enum {
    /* Words from an interpreted frame's pointer. */
    CALLER_SP_SLOT = -1,
    METHOD_SLOT = -3,

    RECORD_SIZE = 2 * VS_JVM_WORD, /* the caller's frame pointer, then its pc */
    IN_REGISTER = -1,
    CALLERS_CHECKED = 3,
    LONGEST_EPILOGUE = 8, /* instructions */
    SCAN_SIZE = 4096,
    LARGEST_FRAME = 1 << 20
};

/* Where the caller's pc and frame pointer lie, from sp, and where its own sp is. */
struct shape {
    int64_t pc_at, fp_at, size;
};

uint64_t vs_java_stack_word(struct vs_java_stack *stack, const struct vs_java_frame *frame, uint64_t address)
{
    uint64_t word;
    if (address - frame->sp > LARGEST_FRAME || address % VS_JVM_WORD)
        return 0;
    if (vs_memory_word(stack->copy, address, VS_JVM_WORD, &word))
        return word;
    stack->missing = stack->missing ?: address;
    return 0;
}

static uint64_t slot(struct vs_java_stack *stack, const struct vs_java_frame *frame, int number)
{
    return vs_java_stack_word(stack, frame, frame->fp + (uint64_t)number * VS_JVM_WORD);
}

static const struct vs_location *identify_interpreted(struct vs_java_stack *stack, const struct vs_java_frame *frame)
{
    struct vs_jvm *jvm = stack->jvm;
    const struct vs_hotspot_layout *layout = jvm->arch->hotspot;
    int bytecode_slot = jvm->version <= 8 ? layout->bytecode_slot_in_8 : layout->bytecode_slot;
    if (frame->fp + (uint64_t)bytecode_slot * VS_JVM_WORD < frame->sp)
        return NULL;
    const struct vs_java_method *method = vs_java_method_at(jvm, slot(stack, frame, METHOD_SLOT));
    if (!method || !method->code_size)
        return method ? method->location : NULL;
    /* The slot is brought up to date only for a call. */
    uint64_t at = frame->regs ? frame->regs->value[layout->bytecode_register] : 0;
    if (at - method->code >= method->code_size)
        at = slot(stack, frame, bytecode_slot);
    /* During a collection, 8 keeps the index there. */
    uint64_t index = jvm->version <= 8 && at < method->code_size ? at : at - method->code;
    return index < method->code_size ? vs_java_location(jvm, method, (int64_t)index) : NULL;
}

static bool is_interpreted(const struct vs_jvm *jvm, uint64_t pc)
{
    return jvm->interpreter_start <= pc && pc < jvm->interpreter_end;
}

bool vs_java_identify(struct vs_java_stack *stack, struct vs_java_frame *frame)
{
    if (is_interpreted(stack->jvm, frame->pc)) {
        frame->site = NULL;
        return (frame->location = identify_interpreted(stack, frame));
    }
    const struct vs_java_site *site = frame->site = vs_java_site_at(stack->jvm, frame->pc, !frame->regs);
    frame->location = site ? site->location : NULL;
    if (site && site->original_pc_at != VS_UNKNOWN) {
        uint64_t pc = vs_java_stack_word(stack, frame, frame->sp + (uint64_t)site->original_pc_at);
        const struct vs_java_site *original = vs_java_site_at(stack->jvm, pc, true);
        if (original && original->blob == site->blob)
            frame->location = original->location;
    }
    return site;
}

static struct shape whole_frame(int64_t size)
{
    return (struct shape){size - VS_JVM_WORD, size - RECORD_SIZE, size};
}

static struct vs_java_frame leave(struct vs_java_stack *stack, const struct vs_java_frame *frame, struct shape shape)
{
    const struct vs_arch *arch = stack->jvm->arch;
    struct vs_java_frame caller = {.sp = frame->sp + (uint64_t)shape.size, .fp = frame->fp, .method = VS_METHOD_CFI};
    if (shape.pc_at != IN_REGISTER)
        caller.pc = vs_java_stack_word(stack, frame, frame->sp + (uint64_t)shape.pc_at);
    else if (frame->regs && vs_regs_has(frame->regs, arch->link))
        caller.pc = frame->regs->value[arch->link];
    if (shape.fp_at != IN_REGISTER)
        caller.fp = vs_java_stack_word(stack, frame, frame->sp + (uint64_t)shape.fp_at);
    caller.pc &= arch->address_mask;
    return caller;
}

static struct vs_java_frame leave_by_frame_pointer(struct vs_java_stack *stack, const struct vs_java_frame *frame)
{
    struct vs_java_frame caller = {slot(stack, frame, 1) & stack->jvm->arch->address_mask, frame->fp + RECORD_SIZE,
                                   slot(stack, frame, 0), .method = VS_METHOD_FRAME_POINTER};
    /* The interpreter puts its locals between the two frames. */
    if (!frame->site && frame->location)
        caller.sp = VS_MAX(caller.sp, slot(stack, frame, CALLER_SP_SLOT));
    return caller;
}

/* Native code calls Java through a stub: the call stub, or one that is made for a foreign function. */
static bool is_entry(const struct vs_jvm *jvm, const struct vs_java_frame *frame, const struct vs_java_frame *caller)
{
    return frame->site && !frame->site->is_method && !frame->site->frame_size && !frame->regs && caller->pc &&
           !vs_jvm_owns_code(jvm, caller->pc);
}

static bool step_from_whole(struct vs_java_stack *stack, const struct vs_java_frame *frame,
                            struct vs_java_frame *caller)
{
    bool has_size = frame->site && frame->site->frame_size;
    *caller =
        has_size ? leave(stack, frame, whole_frame(frame->site->frame_size)) : leave_by_frame_pointer(stack, frame);
    return is_entry(stack->jvm, frame, caller) || vs_java_identify(stack, caller);
}

bool vs_java_is_sound(struct vs_java_stack *stack, const struct vs_java_frame *frame)
{
    struct vs_java_frame callee = *frame, caller;
    for (int i = 0; i < CALLERS_CHECKED && callee.location; i++, callee = caller)
        if (!step_from_whole(stack, &callee, &caller))
            return false;
    return frame->location;
}

static bool accept(struct vs_java_stack *stack, struct vs_java_frame candidate, struct vs_java_frame *caller)
{
    *caller = candidate;
    return vs_java_identify(stack, caller) && vs_java_is_sound(stack, caller);
}

static void note_loads(const struct vs_arch *arch, const struct vs_instruction *instruction, struct shape *shape)
{
    for (size_t i = 0; i < VS_COUNT(instruction->loads); i++) {
        int64_t at = shape->size + instruction->load_offset + (int64_t)i * VS_JVM_WORD;
        if (instruction->loads[i] == arch->fp)
            shape->fp_at = at;
        else if (instruction->loads[i] == arch->link && arch->link != VS_NO_REGISTER)
            shape->pc_at = at;
    }
}

/* A call pushes its return address, or leaves it in a register. */
static struct shape before_saving(const struct vs_arch *arch, struct shape locals)
{
    if (arch->link != VS_NO_REGISTER)
        return locals;
    return (struct shape){locals.size, locals.fp_at, locals.size + VS_JVM_WORD};
}

/* What is left of the frame, if the code goes on to return. */
static bool read_epilogue(const struct vs_jvm *jvm, uint64_t pc, struct shape *shape)
{
    uint8_t code[LONGEST_EPILOGUE * VS_MAX_INSTRUCTION];
    size_t size = jvm->memory.read(jvm->memory.context, pc, code, sizeof code), at = 0;
    struct shape popped = {IN_REGISTER, IN_REGISTER, 0};
    struct vs_instruction next;
    for (int i = 0; i < LONGEST_EPILOGUE && at < size && jvm->arch->decode(code + at, size - at, pc + at, &next); i++) {
        if (next.flow == VS_FLOW_RETURN) {
            *shape = before_saving(jvm->arch, popped);
            return true;
        }
        if ((next.flow != VS_FLOW_NEXT && next.flow != VS_FLOW_BRANCH) || next.effect != VS_STACK_ADD ||
            next.amount < 0)
            break;
        note_loads(jvm->arch, &next, &popped);
        popped.size += next.amount;
        at += next.length;
    }
    return false;
}

static bool step_from_interrupted(struct vs_java_stack *stack, const struct vs_java_frame *frame,
                                  struct vs_java_frame *caller)
{
    const struct vs_arch *arch = stack->jvm->arch;
    const struct vs_java_site *site = frame->site;
    int64_t size = site ? site->frame_size : 0, pushed = arch->link == VS_NO_REGISTER ? VS_JVM_WORD : 0;
    struct shape rest;
    if (!site && frame->location)
        return step_from_whole(stack, frame, caller);
    if (read_epilogue(stack->jvm, frame->pc, &rest) && accept(stack, leave(stack, frame, rest), caller))
        return true;
    if (size && !site->in_prologue && accept(stack, leave(stack, frame, whole_frame(size)), caller))
        return true;
    const struct shape prologue[] = {
        before_saving(arch, (struct shape){IN_REGISTER, IN_REGISTER, 0}),
        whole_frame(RECORD_SIZE),
        before_saving(arch, (struct shape){IN_REGISTER, IN_REGISTER, size - pushed}),
        whole_frame(size),
    };
    for (size_t i = 0; i < (size ? VS_COUNT(prologue) : 2); i++)
        if (accept(stack, leave(stack, frame, prologue[i]), caller))
            return true;
    return false;
}

/* The JVM calls some of its stubs itself, as to flush the instruction cache or to begin a call of Java. */
static bool step_to_libjvm(struct vs_java_stack *stack, const struct vs_java_frame *frame, struct vs_java_frame *caller)
{
    const struct vs_loaded_module *libjvm = stack->jvm->libjvm;
    const struct vs_java_frame candidates[] = {
        leave(stack, frame, before_saving(stack->jvm->arch, (struct shape){IN_REGISTER, IN_REGISTER, 0})),
        leave_by_frame_pointer(stack, frame),
    };
    for (size_t i = 0; i < VS_COUNT(candidates); i++)
        if (libjvm->start <= candidates[i].pc && candidates[i].pc < libjvm->end) {
            *caller = candidates[i];
            return true;
        }
    return false;
}

static bool scan(struct vs_java_stack *stack, const struct vs_java_frame *frame, struct vs_java_frame *caller)
{
    for (int64_t size = RECORD_SIZE; size < SCAN_SIZE; size += VS_JVM_WORD)
        if (accept(stack, leave(stack, frame, whole_frame(size)), caller)) {
            caller->method = VS_METHOD_SCAN;
            return true;
        }
    return false;
}

bool vs_java_step(struct vs_java_stack *stack, const struct vs_java_frame *frame, struct vs_java_frame *caller)
{
    stack->missing = 0;
    if (frame->regs ? step_from_interrupted(stack, frame, caller) : step_from_whole(stack, frame, caller))
        return true;
    if (stack->missing && !frame->regs)
        return false;
    /* Stubs and the wrappers of native methods keep a frame pointer. In a compiled method it could skip callers. */
    bool is_compiled = frame->site && frame->site->is_method && frame->regs;
    if (frame->site && !is_compiled && accept(stack, leave_by_frame_pointer(stack, frame), caller))
        return true;
    bool is_running_stub = frame->site && !frame->site->is_method && frame->regs;
    return (is_running_stub && step_to_libjvm(stack, frame, caller)) || scan(stack, frame, caller);
}
