/* Why the kernel refuses us a process or a thread, and what to do about it. */
#pragma once

#include "vstack/guard.h"

/* The errno value with which the kernel refuses us the memory of a process, or 0. */
int vs_probe_access(struct vs_guard *guard, pid_t pid, int tasks, pid_t tid);
/* The cause, without the process's ID, and a hint. `code` is the errno value that was met. */
struct vs_error *vs_explain_refusal(pid_t pid, int code);
/* The process that traces a thread, or 0. */
pid_t vs_tracer_of(int tasks, pid_t tid);
