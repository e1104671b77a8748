/* A dump from start to end, in a worker and under a deadline. */
#pragma once

#include "vstack/run/run.h"

/* Dumps the targets, or reads the one saved file among them. A snapshot comes back with its inlined calls as frames,
 * and without findings. */
struct vs_result *vs_run_dump(const struct vs_run_options *options);
/* Reads the saved dumps among several targets into the result's `fleet`. `rest` gets the other targets, which are live
 * or cores, and the time that is left for them. It lives as long as the result. `ids_may_repeat` tells whether a
 * core among them may share an ID with another of them, as the cores of containers do. */
struct vs_result *vs_run_read_fleet(const struct vs_run_options *options, struct vs_run_options *rest,
                                    bool *ids_may_repeat);
