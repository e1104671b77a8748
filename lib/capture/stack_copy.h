/* What the ways of reading a thread share. */
#pragma once

#include "vstack/capture/capture.h"

enum {
    VS_FIRST_PIECE_SIZE = 64 << 10
};

/* Adds a piece of at most `most` bytes that begins `below` bytes below the address, if any of that can be read. */
void vs_stack_piece_take(struct vs_address_space *space, struct vs_stack_copy *stack, uint64_t address, size_t below,
                         size_t most);
void vs_stack_copy_free(struct vs_stack_copy *stack);

/* The thread's pthread_t, or 0. It looks in the stack copy before it reads the target. */
uint64_t vs_find_pthread(struct vs_thread_copy *copy);
