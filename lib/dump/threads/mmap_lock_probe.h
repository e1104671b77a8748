/* Finding out, for many processes at once, whose memory is locked by a thread that is stuck. */
#pragma once

#include "vstack/dump/engine.h"

/* Sets `memory_locked` of each such handle. Its probe, a thread, may stay blocked until the worker exits, and
 * `arena` must last as long. */
void vs_probe_mmap_locks(struct vs_arena *arena, struct vs_process_handle **handles, size_t count);
