/* From one frame of the JVM's generated code to its caller, in a copy of the stack. */
#pragma once

#include "runtime/java/jvm.h"

struct vs_java_frame {
    uint64_t pc, sp, fp;
    enum vs_method method;
    const struct vs_regs *regs; /* if it was interrupted, and so may be half built; NULL if it made a call */
    /* Set by vs_java_identify. */
    const struct vs_location *location;
    const struct vs_java_site *site; /* NULL in the interpreter */
};

struct vs_java_stack {
    struct vs_jvm *jvm;
    const struct vs_memory *copy;
    uint64_t missing; /* an address that the copy lacked, and that may well be in the stack */
};

/* 0 if it is not in the copy, or not above the frame's sp. */
uint64_t vs_java_stack_word(struct vs_java_stack *stack, const struct vs_java_frame *frame, uint64_t address);
/* Whether it is a frame of a method or a stub. */
bool vs_java_identify(struct vs_java_stack *stack, struct vs_java_frame *frame);
/* Whether its next few callers are such frames too. */
bool vs_java_is_sound(struct vs_java_stack *stack, const struct vs_java_frame *frame);
/* The caller is identified, unless it is native code. */
bool vs_java_step(struct vs_java_stack *stack, const struct vs_java_frame *frame, struct vs_java_frame *caller);
