/* What listing a process, reading it and looking at it again share. */
#pragma once

#include "vstack/dump/engine.h"

/* opening.c */
/* Opens /proc/PID/task if it still is the process that was listed; -errno otherwise. */
int vs_process_handle_open_tasks(const struct vs_process_handle *handle);
/* Does that, and reads its memory use, command line and mappings unless it has a `space` already. Returns the errno
 * value that keeps us from it, or 0. It may run beside the listing of its threads, and the opening of other processes.
 */
int vs_process_handle_open(struct vs_engine *engine, struct vs_process_handle *handle, int *opened_tasks);
/* Reads the memory use and command line of a captured process again. */
void vs_process_handle_renew(struct vs_engine *engine, struct vs_process_handle *handle);

/* listing.c */
/* Gives the process its `error` and the user a notice, and frees `cause`. `origin` is a pidfile, or NULL. */
void vs_process_handle_fail(struct vs_engine *engine, struct vs_process_handle *handle, const char *origin,
                            struct vs_error *cause);
