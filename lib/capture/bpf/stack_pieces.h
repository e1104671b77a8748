/* The pieces of a stack that lie beyond a perf sample, copied by a BPF program in the interrupt that takes the sample.
 * Read at any other instant, they might hold the callers of another call. */
#pragma once

#include "vstack/capture/capture.h"

struct vs_bpf_pieces {
    int map, program;           /* descriptors; negative if there are none */
    struct vs_stack_copy stack; /* where the pieces lie, and room for them */
};

/* Makes a program for the further pieces of the copy's request. It needs root and Linux 5.5. Its event must not tick in
 * the kernel: in some, as in Linux 6.1, the copy takes vmap_area_lock, which the interrupted code may hold. */
struct vs_bpf_pieces vs_bpf_pieces_open(const struct vs_thread_copy *copy);
/* Once the sample is there, moves the pieces that could be copied to `stack`. */
void vs_bpf_pieces_take(struct vs_bpf_pieces *pieces, struct vs_stack_copy *stack);
void vs_bpf_pieces_close(struct vs_bpf_pieces *pieces);
