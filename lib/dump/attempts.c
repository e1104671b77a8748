/* Which of two attempts at a dump holds more. */
#include "attempts.h"

struct totals {
    size_t threads, stacks, named_stacks, lines, stalls;
};

static struct totals totals_of(const struct vs_snapshot *snapshot)
{
    struct totals totals = {0};
    if (!snapshot)
        return totals;
    totals.stalls = snapshot->episodes.count + snapshot->watched_ages.count;
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads) {
            bool named = false;
            VS_EACH (frame, &thread->frames) {
                named |= frame->location->function != NULL;
                totals.lines += frame->location->line != 0;
            }
            totals.threads++;
            totals.stacks += thread->frames.count > 0;
            totals.named_stacks += named;
        }
    return totals;
}

/* Bare addresses are worth less than names, but not nothing. */
static size_t worth(struct totals totals)
{
    return totals.stacks + 2 * totals.named_stacks;
}

static bool has_verdict(const struct vs_result *result)
{
    return result->snapshot && !result->snapshot->inconclusive;
}

bool vs_dump_is_worse(const struct vs_result *later, const struct vs_result *earlier)
{
    struct totals a = totals_of(later->snapshot), b = totals_of(earlier->snapshot);
    /* Threads come and go, so a few fewer mean nothing. But the target may have died in between. */
    if (2 * worth(a) < worth(b))
        return true;
    /* A fresh start cannot bring back what a watch saw. */
    if (a.stalls < b.stalls)
        return true;
    /* Lines and values do not make up for a verdict, which a fresh start may lack the time to reach again. */
    if (has_verdict(earlier) && !has_verdict(later))
        return true;
    int order = VS_COMPARE(later->stages_done, earlier->stages_done) ?: VS_COMPARE(worth(a), worth(b));
    order = order ?: VS_COMPARE(a.lines, b.lines);
    return (order ?: VS_COMPARE(a.threads, b.threads)) < 0;
}
