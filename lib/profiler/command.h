/* A command that vstack starts. The supervisor forks it, so that it has the caller's descriptors and terminal, and it
 * waits at a gate until the worker is ready to observe it. */
#pragma once

#include "vstack/model/snapshot.h"

/* Lies in shared memory. */
struct vs_launch {
    pid_t pid;
    uint32_t open; /* a futex */
    int failure;   /* the errno of its exec */
};

struct vs_error *vs_launch_prepare(struct vs_launch *launch, char **program, bool to_stderr);
void vs_launch_release(struct vs_launch *launch);
/* Ends a command that never passed the gate, and leaves any other alone. Says what became of it, unless it succeeded.
 */
void vs_launch_conclude(struct vs_launch *launch, const char *name, struct vs_arena *arena, vs_notices *notices);
