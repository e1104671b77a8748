/* A dump from start to end, in a worker and under a deadline. */
#pragma once

#include "vstack/run/run.h"

/* Dumps the targets, or reads the one saved file among them. A snapshot comes back with its inlined calls as frames,
 * and without findings. */
struct vs_result *vs_run_dump(const struct vs_run_options *options);
