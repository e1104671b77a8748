/* Judgements of a sleeping thread that only this layer needs. */
#pragma once

#include "vstack/capture/capture.h"

/* Whether it is in state D, waits for a file system or is frozen. */
bool vs_is_stuck_in_kernel(const struct vs_thread_copy *sleeper);
/* Whether a call that was interrupted with this result may have moved fewer bytes than it would have. */
bool vs_call_was_cut_short(const struct vs_arch *arch, const struct vs_sleep_point *call, int64_t result);
/* Whether it gave fewer bytes than were asked for, and nothing is lost if it is made again from the start. */
bool vs_short_call_can_be_repeated(const struct vs_arch *arch, const struct vs_sleep_point *call, int64_t result);
