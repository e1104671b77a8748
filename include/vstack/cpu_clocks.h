/* The scheduler's clocks, one for each CPU, by which it notes when a thread last ran. */
#pragma once

#include "vstack/base.h"

/* On the heap. Not for several threads at once. */
struct vs_cpu_clocks *vs_cpu_clocks_new(void);
/* Reads the clocks of these CPUs, unless that was done a moment ago. */
void vs_cpu_clocks_learn(struct vs_cpu_clocks *clocks, const cpu_set_t *cpus);
/* How long before `instant` a thread got this stamp on that CPU, at least; or -1. */
int64_t vs_cpu_clocks_age(const struct vs_cpu_clocks *clocks, int cpu, int64_t stamp, int64_t instant);
