/* How much memory vstack may use: the supervisor, its worker and the results that they share. */
#pragma once

#include "vstack/base/base.h"

struct vs_memory_budget {
    int64_t limit;   /* as it was at the start. A worker that goes past it is ended */
    int64_t current; /* less, if the target or the kernel have taken some since. A worker plans with this */
    int64_t margin;  /* of what is available, left to those two */
    int64_t next_check;
};

struct vs_memory_budget vs_memory_budget_new(void);
/* Measures again if it is time to. `in_use` is what vstack has now. */
void vs_memory_budget_renew(struct vs_memory_budget *budget, int64_t in_use);
/* Should memory run out all the same, the kernel is to take this process or its children, and not the target. */
void vs_volunteer_for_oom_kill(void);
