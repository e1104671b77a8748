/* Opens again what vstack saved as JSON. Runs in a worker. */
#pragma once

#include "vstack/base/watchdog.h"
#include "vstack/format/format.h"
#include "vstack/run/run.h"

/* The most by which saved files and compressed cores put off the default deadline. */
#define VS_SAVED_POSTPONEMENT (600 * VS_SECOND)
/* How much of that a dump of these targets has. */
static inline int64_t vs_saved_postponement(const struct vs_run_options *options)
{
    return options->targets.items->kind == VS_TARGET_FILE ? VS_SAVED_POSTPONEMENT : 0;
}

/* Unless the user has set the deadline, puts it off by as long as this open file may take to read. */
void vs_saved_allow_time(const struct vs_run_options *options, struct vs_watchdog *watchdog, int fd);
/* Why a target could not be opened, without its name. `code` is the errno value. */
struct vs_error *vs_saved_open_failure(const char *path, int code);
/* Reads a regular file or a pipe from its start. An error's message is the cause alone. */
struct vs_error *vs_saved_read(int fd, struct vs_arena *arena, struct vs_saved *saved);

/* The same into `result`, whose snapshot then has its findings already.
 * On failure adds one notice that names `path` and the cause. */
bool vs_run_read_saved(const struct vs_run_options *options, struct vs_watchdog *watchdog, int fd, const char *path,
                       struct vs_result *result);
