/* What another source of sleepers still takes from /proc. */
#pragma once

#include "vstack/capture/capture.h"

/* Reads `kernel_stack` if the user asked for all of them, or if this one is all or most of what there is to see. */
void vs_read_kernel_stack_if_wanted(struct vs_thread_copy *copy);
