/* Opens again what vstack saved as JSON. Runs in a worker. */
#pragma once

#include "vstack/run/run.h"

/* Reads a regular file or a pipe from its start into `result`, whose snapshot then has its findings already.
 * On failure adds one notice that names `path` and the cause. */
bool vs_run_read_saved(int fd, const char *path, struct vs_result *result);
