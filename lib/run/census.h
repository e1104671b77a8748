/* Every process that can be seen, for --name, --all and --tree. */
#pragma once

#include "vstack/guard.h"
#include "vstack/proc.h"

struct vs_resident {
    pid_t pid, ppid;
    char name[64];
};
typedef VS_VEC(struct vs_resident) vs_census;

/* Appends them to a heap vector, in the order of their IDs. vstack's supervisor and workers are left out. */
struct vs_error *vs_census_take(vs_census *census);
/* Whether the kernel knows it by this name, or it was started as a program of this name. */
bool vs_resident_is_called(struct vs_guard *guard, const struct vs_resident *resident, const char *name);
bool vs_is_own_process(pid_t pid);
