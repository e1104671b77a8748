/*
 * Where a call of a function begins and ends. Part of the unwind layer.
 *
 * The kernel can report a return by changing the return address on the stack. That crashes a program that reads its own
 * stack: to throw an exception, to cancel a thread, to move a goroutine. So the instructions that return are looked
 * for, in the function and in those that it jumps to.
 */
#pragma once

#include "vstack/unwind/unwind.h"

struct vs_return_sites {
    uint64_t entry;           /* passed once in each call; in Go it lies after the check for room on the stack */
    VS_VEC(uint64_t) returns; /* on the heap */
    bool is_go;
    bool loops;   /* the code jumps back to `entry` */
    bool unbound; /* it jumps to a library that is not loaded yet */
};

/* Where the dynamic loader will send the jump at `address`, or 0. */
typedef uint64_t vs_binder(void *context, uint64_t address);

/* Finds at most `most` returns. Each is certain to be the start of an instruction. */
void vs_find_return_sites(struct vs_unwinder *unwinder, struct vs_address_space *space, uint64_t function, size_t most,
                          vs_binder *bind, void *context, struct vs_return_sites *sites);
