/* Compares two profiles or counts by share, so that runs of different length or rate can be compared. */
#include "vstack/analyze/report.h"

#include <math.h>
#include <string.h>

static void add_side(struct vs_profile_diff *diff, struct vs_index *keys, const struct vs_report *side)
{
    VS_EACH (row, &side->rows) {
        size_t number = vs_index_text(keys, row->key);
        if (number == diff->rows.count)
            VS_APPEND(diff->after->arena, &diff->rows, (struct vs_change){.key = row->key, .stack = row->stack});
        struct vs_change *change = &diff->rows.items[number];
        *(side == diff->before ? &change->before : &change->after) = (struct vs_shares){
            .count = row->self,
            .self = vs_profile_share(side->profile, row->self),
            .total = vs_profile_share(side->profile, row->total),
        };
    }
}

/* The z-test of two proportions, at 99%. A count is exact, so nothing in it is the sampler's doing. */
static bool may_be_chance(const struct vs_profile_diff *diff, double before, double after)
{
    const double critical = 2.576;
    double first = (double)diff->before->profile->total, second = (double)diff->after->profile->total;
    if (vs_profile_is_count(diff->after->profile) || first == 0 || second == 0)
        return false;
    double pooled = (before * first + after * second) / (first + second);
    return pow(after - before, 2) <= pow(critical, 2) * pooled * (1 - pooled) * (1 / first + 1 / second);
}

/* Rounded, so that changes that are equal on paper are equal here. */
static long long size_of(double change)
{
    return vs_round(fabs(change) * 1e12);
}

/* Of two equal changes, the growth comes first: it is what the reader is after. */
static int compare_changes(const void *left, const void *right)
{
    const struct vs_change *a = left, *b = right;
    double self_a = a->after.self - a->before.self, self_b = b->after.self - b->before.self;
    double total_a = a->after.total - a->before.total, total_b = b->after.total - b->before.total;
    int order = VS_COMPARE(size_of(self_b), size_of(self_a));
    order = order ?: VS_COMPARE(self_b > 0, self_a > 0);
    return order ?: VS_COMPARE(size_of(total_b), size_of(total_a)) ?: strcmp(a->key, b->key);
}

struct vs_profile_diff *vs_profile_diff_new(const struct vs_profile *before, const struct vs_profile *after,
                                            enum vs_key key)
{
    struct vs_report *last = vs_report_new(after, key, VS_WITHOUT_IDS);
    struct vs_profile_diff *diff = VS_NEW(last->arena, struct vs_profile_diff);
    diff->before = vs_report_new(before, key, VS_WITHOUT_IDS);
    diff->after = last;

    VS_CLEANUP(vs_index_free) struct vs_index keys = {0};
    add_side(diff, &keys, diff->before);
    add_side(diff, &keys, diff->after);
    VS_EACH (change, &diff->rows) {
        change->self_by_chance = may_be_chance(diff, change->before.self, change->after.self);
        change->total_by_chance = may_be_chance(diff, change->before.total, change->after.total);
    }
    VS_SORT(&diff->rows, compare_changes);
    return diff;
}

void vs_profile_diff_free(struct vs_profile_diff *diff)
{
    vs_report_free(diff->before);
    vs_report_free(diff->after); /* its arena holds the comparison too */
}
