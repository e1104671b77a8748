/* The files that the user names: pidfiles, cores and saved reports. */
#pragma once

#include "vstack/guard.h"

/* The caller's descriptor that a path such as "-", /dev/stdin or /dev/fd/63 stands for, or -1. */
int vs_input_descriptor(const char *path);
/* Opens a path for reading, which may block. Returns the descriptor, or -errno. */
int vs_input_open(const char *path);
/* The PID on the first line. */
struct vs_error *vs_pidfile_read(struct vs_guard *guard, const char *path, pid_t *pid);
