/* The scheduler's clocks, one for each CPU, by which it notes when a thread last ran. */
#pragma once

#include "vstack/base/base.h"

/* Not for several threads at once. */
struct vs_cpu_clocks *vs_cpu_clocks_new(void);
void vs_cpu_clocks_free(struct vs_cpu_clocks *clocks);
/* Starts to read a CPU's clock in the background, unless that was done a moment ago. */
void vs_cpu_clocks_ask(struct vs_cpu_clocks *clocks, int cpu);
/* Asks for all of them if they are few. Later, vstack's own threads would be in the way on every one. */
void vs_cpu_clocks_ask_ahead(struct vs_cpu_clocks *clocks);
/* Waits for the clocks that were asked for. It comes before their use. */
void vs_cpu_clocks_collect(struct vs_cpu_clocks *clocks);
/* How long before `instant` a thread got this stamp on that CPU, at least; or -1. */
int64_t vs_cpu_clocks_age(const struct vs_cpu_clocks *clocks, int cpu, int64_t stamp, int64_t instant);
/* Whether ages on that CPU are exact, and not just lower bounds. */
bool vs_cpu_clocks_is_exact(const struct vs_cpu_clocks *clocks, int cpu);
