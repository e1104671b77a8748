/* Sets the memory budget, and measures it again as a run goes on. */
#include "budget.h"

#include "memory_limit.h"

#include <fcntl.h>
#include <linux/oom.h>
#include <stdio.h>
#include <unistd.h>

#define SHORTEST_INTERVAL (2 * VS_MS)
#define LONGEST_INTERVAL (250 * VS_MS)

enum {
    MACHINE_SHARE = 4, /* of its memory: a library may ask for all of it over a garbled file */
    MARGIN_SHARE = 4
};

/* Others are taken to use up no more than a byte a nanosecond. The kernel is one of them: for each thread that is
 * read it keeps some KiB of /proc, at the cost of our cgroup. */
static void plan_check(struct vs_memory_budget *budget, int64_t left)
{
    budget->next_check = vs_now() + VS_MIN(VS_MAX(left, SHORTEST_INTERVAL), LONGEST_INTERVAL);
}

struct vs_memory_budget vs_memory_budget_new(void)
{
    int64_t available = vs_memory_available("/"), machine = (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
    struct vs_memory_budget budget = {.margin = available / MARGIN_SHARE};
    budget.limit = budget.current = VS_MIN(available - budget.margin, machine / MACHINE_SHARE);
    budget.margin = VS_MIN(budget.margin, budget.limit);
    plan_check(&budget, budget.limit);
    return budget;
}

void vs_memory_budget_renew(struct vs_memory_budget *budget, int64_t in_use)
{
    if (vs_now() < budget->next_check)
        return;
    int64_t left = vs_memory_available("/") - budget->margin;
    budget->current = VS_MIN(VS_MAX(in_use + left, 0), budget->limit);
    plan_check(budget, left);
}

void vs_volunteer_for_oom_kill(void)
{
    VS_AUTOCLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0)
        dprintf(score, "%d", OOM_SCORE_ADJ_MAX);
}
