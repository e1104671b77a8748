/* From what the user named to processes. Runs in a worker. */
#pragma once

#include "vstack/guard.h"
#include "vstack/proc.h"
#include "vstack/run.h"

struct vs_selected {
    pid_t pid;
    vs_pids tids;       /* empty for all threads */
    bool named;         /* asked for by its ID, so that its absence is a failure */
    const char *origin; /* the pidfile that named it, or NULL */
};

struct vs_selection {
    VS_VEC(struct vs_selected) processes; /* each once, in the order asked for */
    bool failed;                          /* a target led to no process; a notice says why */
};

/* Resolves every target but files, and --tree. vstack's own processes are left out.
 * A pidfile's target gets its `pid` set, and is not read if it has one. */
void vs_select(const struct vs_run_options *options, struct vs_guard *guard, struct vs_arena *arena,
               vs_notices *notices, struct vs_selection *selection);
void vs_selection_free(struct vs_selection *selection);
