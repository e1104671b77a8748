/* Whether a fault was a stack overflow: the thread touched memory that its frames were to have, and that lay beyond the
 * end of its stack. A wild pointer deep in a recursion is none, and neither is a wild stack pointer. */
#include "causes.h"

#include <signal.h>

enum {
    REACH = 1024,              /* how far below the stack pointer an instruction may store */
    GUARD = 64 << 10,          /* the usual guard is at most this large */
    LARGEST_FRAME = 1 << 30,   /* beyond that, a caller is on another stack */
    LIMIT_MULTIPLE = 256 << 10 /* of any usual ulimit -s */
};

struct fault {
    uint64_t address;
    const struct vs_frame *frame; /* in which it happened */
};

/* The mapping that the thread's own stack is in. The C libraries keep a thread's variables at the top of it. */
static const struct vs_mapping *own_stack(const struct vs_dying_thread *dying)
{
    bool is_main = dying->thread->tid == dying->core->pid;
    return vs_space_mapping(dying->space, is_main ? dying->core->main_stack : dying->thread->thread_pointer);
}

/* This needs no unwinding, and so holds when the program's file is missing. From glibc 2.42 on, the guard is a part of
 * the stack's mapping; nothing else in a writable mapping faults. */
static bool left_own_stack(const struct vs_dying_thread *dying, struct fault fault)
{
    const struct vs_mapping *stack = own_stack(dying);
    uint64_t sp = fault.frame->sp;
    if (!stack || fault.address >= stack->end || sp + GUARD < stack->start)
        return false;
    return fault.address < (sp < stack->start ? stack->start : sp + REACH);
}

/* A large frame can reach far beyond the guard, and a coroutine has a stack of its own. But then the address lies
 * below a caller's frame: near the stack pointer, or just below that caller's stack. */
static bool lies_in_frame(const struct vs_dying_thread *dying, struct fault fault)
{
    const struct vs_frame *end = dying->frames.items + dying->frames.count, *caller = fault.frame + 1;
    while (caller < end && caller->method != VS_METHOD_SIGNAL && caller->sp <= fault.address)
        caller++;
    if (caller == end || caller->method == VS_METHOD_SIGNAL || caller->sp - fault.frame->sp > LARGEST_FRAME)
        return false;
    const struct vs_mapping *stack = vs_space_mapping(dying->space, caller->sp);
    return stack && (fault.address < fault.frame->sp + REACH || fault.address + GUARD >= stack->start);
}

/* A jump into the stack faults there too. */
static bool is_overflow(const struct vs_dying_thread *dying, struct fault fault)
{
    return fault.address != fault.frame->pc && fault.address >= fault.frame->sp - REACH &&
           (left_own_stack(dying, fault) || lies_in_frame(dying, fault));
}

/* A handler without a stack of its own cannot be entered, and the kernel sends a SIGSEGV that has no address. The main
 * stack grows on demand, so to be at its end means something only if it has reached the limit. */
static bool is_exhausted(const struct vs_dying_thread *dying)
{
    const struct vs_mapping *stack = own_stack(dying);
    uint64_t sp = dying->frames.items->sp;
    if (!stack || (dying->thread->tid == dying->core->pid && (stack->end - stack->start) % LIMIT_MULTIPLE))
        return false;
    return sp <= stack->start + dying->core->arch->red_zone && sp + GUARD >= stack->start;
}

/* Rust's runtime, Python's faulthandler and many servers catch the fault on another stack, and then end themselves. */
static bool is_handling_overflow(const struct vs_dying_thread *dying)
{
    for (size_t i = 1; i < dying->frames.count; i++) {
        const struct vs_frame *frame = &dying->frames.items[i];
        if (frame->method == VS_METHOD_SIGNAL &&
            is_overflow(dying, (struct fault){vs_last_fault_address(dying, frame - 1), frame}))
            return true;
    }
    return false;
}

bool vs_overflowed_stack(const struct vs_dying_thread *dying)
{
    const struct vs_core_signal *signal = &dying->core->signal;
    bool took_signal = dying->thread == dying->core->threads.items;
    if (took_signal && dying->core->fatal_signal == SIGSEGV && signal->code && dying->frames.count) {
        int code = signal->code->number;
        if (code == SI_KERNEL && is_exhausted(dying))
            return true;
        if ((code == SEGV_MAPERR || code == SEGV_ACCERR) &&
            is_overflow(dying, (struct fault){signal->address, dying->frames.items}))
            return true;
    }
    return is_handling_overflow(dying);
}
