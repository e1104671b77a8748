/* What the ways of reading a thread share. */
#pragma once

#include "vstack/capture/capture.h"

enum {
    VS_FIRST_PIECE_SIZE = 64 << 10
};

/* The thread's pthread_t, or 0. It looks in the stack copy before it reads the target. */
uint64_t vs_find_pthread(struct vs_thread_copy *copy);
