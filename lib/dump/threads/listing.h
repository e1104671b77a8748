/* What listing a process, reading it and looking at it again share. */
#pragma once

#include "vstack/dump/engine.h"

/* Opens /proc/PID/task if it still is the process that was listed; -errno otherwise. */
int vs_process_handle_open_tasks(const struct vs_process_handle *handle);
/* Reads its memory use, command line and mappings ahead of its capture, which tries again if this fails. It touches
 * nothing that the listing of its threads does. */
void vs_process_handle_open(struct vs_engine *engine, struct vs_process_handle *handle);
/* Reads the memory use and command line of a captured process again. */
void vs_process_handle_renew(struct vs_engine *engine, struct vs_process_handle *handle);
/* Gives the process its `error` and the user a notice, and frees `cause`. `origin` is a pidfile, or NULL. */
void vs_process_handle_fail(struct vs_engine *engine, struct vs_process_handle *handle, const char *origin,
                            struct vs_error *cause);
