/* Walks one run of Java frames, from where native code was called to where native code called. */
#include "step.h"

enum {
    ANCHOR_REACH = 256, /* bytes by which an anchor's sp may lie above that of the call */
    NEXT_ANCHOR = 0     /* the walk's cursor that has the address of the outer run's anchor */
};
#define THREAD_LIST_LIFE (250 * VS_MS)

/* A thread that leaves Java code notes its last Java frame. It saves that note on its stack when it calls back. */
static bool read_anchor(struct vs_jvm *jvm, const struct vs_runtime_walk *walk, struct vs_java_frame *frame)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    const struct vs_memory *memory = &walk->thread->stack;
    uint64_t anchor = walk->cursor[NEXT_ANCHOR], sp = walk->thread->regs->value[jvm->arch->sp];
    if (!walk->turn && !walk->thread->moved_on) {
        if (!vs_java_thread_on(jvm, sp) && jvm->now - jvm->threads_read_at > THREAD_LIST_LIFE)
            vs_java_list_threads(jvm);
        const struct vs_java_thread *thread = vs_java_thread_on(jvm, sp);
        anchor = thread ? thread->address + vm->thread_anchor.value : 0;
        memory = &jvm->memory;
    }
    *frame = (struct vs_java_frame){.method = VS_METHOD_SCAN};
    return anchor && vs_memory_word(memory, anchor + vm->anchor_sp.value, VS_JVM_WORD, &frame->sp) && frame->sp > sp &&
           vs_memory_word(memory, anchor + vm->anchor_fp.value, VS_JVM_WORD, &frame->fp) &&
           vs_memory_word(memory, anchor + vm->anchor_pc.value, VS_JVM_WORD, &frame->pc) &&
           (frame->pc || vs_memory_word(&walk->thread->stack, frame->sp - VS_JVM_WORD, VS_JVM_WORD, &frame->pc));
}

/* For where native frames do not lead to Java's, or not with the frame pointer. */
static bool begin_at_anchor(struct vs_java_stack *stack, struct vs_runtime_walk *walk, struct vs_java_frame *frame)
{
    struct vs_java_frame anchored;
    if (!read_anchor(stack->jvm, walk, &anchored) || !vs_java_identify(stack, &anchored))
        return false;
    if (!walk->walk->end && anchored.sp - frame->sp <= ANCHOR_REACH)
        anchored.method = frame->method;
    /* Whatever was found further out was a wrong guess. */
    while (walk->walk->frames.count > 1 && walk->walk->frames.items[walk->walk->frames.count - 1].sp >= anchored.sp)
        walk->walk->frames.count--;
    *frame = anchored;
    return true;
}

static bool begin(struct vs_java_stack *stack, struct vs_runtime_walk *walk, struct vs_java_frame *frame)
{
    const struct vs_arch *arch = stack->jvm->arch;
    const struct vs_regs *regs = &walk->regs;
    enum vs_walk_end end = walk->walk->end;
    if (end)
        return end != VS_END_OUTERMOST && end != VS_END_DEPTH && !walk->walk->retry.missing_address &&
               begin_at_anchor(stack, walk, frame);
    enum vs_method method = walk->walk->foreign_method;
    bool interrupted = method == VS_METHOD_REGISTERS || method == VS_METHOD_SIGNAL;
    *frame =
        (struct vs_java_frame){regs->pc, regs->value[arch->sp], vs_regs_has(regs, arch->fp) ? regs->value[arch->fp] : 0,
                               method, .regs = interrupted ? regs : NULL};
    bool known = vs_java_identify(stack, frame);
    /* The JVM's code may not sleep, but a signal can stop a thread there, and /proc then gives only its pc and sp. */
    if (interrupted)
        walk->walk->retry.wants_registers |= !frame->fp && !vs_regs_has(regs, arch->fp);
    else if (!known || method != VS_METHOD_CFI)
        begin_at_anchor(stack, walk, frame);
    return true;
}

static void record(struct vs_jvm *jvm, struct vs_walk *walk, const struct vs_java_frame *frame)
{
    bool in_interpreter = jvm->interpreter_start <= frame->pc && frame->pc < jvm->interpreter_end;
    const struct vs_location *location = frame->location;
    if (!location && in_interpreter)
        location = vs_runtime_location(jvm->context, (struct vs_location){.function = "Interpreter"});
    VS_PUSH(&walk->frames, (struct vs_frame){.pc = frame->pc,
                                             .sp = frame->sp,
                                             .location = location,
                                             .method = frame->method,
                                             .is_return = !frame->regs});
}

static void return_to_native(struct vs_java_stack *stack, struct vs_runtime_walk *walk,
                             const struct vs_java_frame *entry, const struct vs_java_frame *caller)
{
    const struct vs_jvm *jvm = stack->jvm;
    uint64_t wrapper = 0;
    if (entry->pc == jvm->call_stub_return && jvm->vm.wrapper_slot.width)
        wrapper = vs_java_stack_word(stack, entry, entry->fp + jvm->vm.wrapper_slot.value * VS_JVM_WORD);
    walk->cursor[NEXT_ANCHOR] = wrapper ? wrapper + jvm->vm.wrapper_anchor.value : 0;
    walk->regs = (struct vs_regs){.pc = caller->pc};
    vs_regs_set(&walk->regs, jvm->arch->sp, caller->sp);
    vs_regs_set(&walk->regs, jvm->arch->fp, caller->fp);
}

bool vs_java_unwind(struct vs_jvm *jvm, struct vs_runtime_walk *walk)
{
    struct vs_java_stack stack = {jvm, .copy = &walk->thread->stack};
    struct vs_java_frame frame = {0}, caller;
    if (!begin(&stack, walk, &frame)) {
        walk->walk->retry.missing_address = walk->walk->retry.missing_address ?: stack.missing;
        return false;
    }
    for (;; frame = caller) {
        if (walk->walk->frames.count >= walk->depth) {
            walk->walk->end = VS_END_DEPTH;
            return false;
        }
        record(jvm, walk->walk, &frame);
        if (!vs_java_step(&stack, &frame, &caller)) {
            walk->walk->retry.missing_address = stack.missing;
            walk->walk->end = stack.missing ? VS_END_STACK_UNREADABLE : VS_END_NO_TABLE;
            return false;
        }
        if (!caller.location) {
            return_to_native(&stack, walk, &frame, &caller);
            return true;
        }
    }
}
