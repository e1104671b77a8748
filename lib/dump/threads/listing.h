/* What listing a process, reading it and looking at it again share. */
#pragma once

#include "vstack/dump/engine.h"

/* The note of a thread from its listing until it is read. */
#define VS_NOT_REACHED "not read: the time ran out first"

/* Fills in what stat says. */
void vs_record_stat(struct vs_engine *engine, const struct vs_process *process, const struct vs_stat *stat,
                    struct vs_thread *thread);
/* False once it is known to be dead or to run only in the kernel. */
bool vs_has_user_stack(const struct vs_thread *thread);
void vs_record_exit(struct vs_thread *thread);
/* Opens /proc/PID/task if it still is the process that was listed; -errno otherwise. */
int vs_process_handle_open_tasks(const struct vs_process_handle *handle);
/* Gives the process its `error` and the user a notice, and frees `cause`. `origin` is a pidfile, or NULL. */
void vs_process_handle_fail(struct vs_engine *engine, struct vs_process_handle *handle, const char *origin,
                            struct vs_error *cause);
