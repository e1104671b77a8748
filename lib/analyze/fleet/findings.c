/* The findings, episodes and caveats that several dumps have, each as one. */
#include "fleet.h"
#include "vstack/analyze/verdict.h"

#include <string.h>

/* What has no fingerprint is like nothing else. */
static size_t bug_number(struct vs_index *bugs, enum vs_finding_kind kind, const char *fingerprint, const void *record)
{
    VS_AUTOFREE char *key = fingerprint ? vs_format("%d %s", kind, fingerprint) : vs_format("%p", record);
    return vs_index_text(bugs, key);
}

static bool is_worse(const struct vs_finding *a, const struct vs_finding *b)
{
    int order = VS_COMPARE(vs_finding_rank(b), vs_finding_rank(a));
    return (order ?: VS_COMPARE(vs_finding_size(a), vs_finding_size(b))) > 0;
}

static void add_finding(struct vs_arena *arena, struct vs_fleet_finding *all, const struct vs_finding *one, size_t dump)
{
    if (!all->example || is_worse(one, all->example)) {
        all->example = one;
        all->dump = dump;
    }
    if (one->age_ms > all->longest_ms) {
        all->longest_ms = one->age_ms;
        all->longest_dump = dump;
    }
    all->count++;
    vs_dumps_add(arena, &all->dumps, dump);
    if (one->proven)
        vs_dumps_add(arena, &all->proven, dump);
}

static int compare_findings(const void *left, const void *right)
{
    const struct vs_fleet_finding *a = left, *b = right;
    int order = VS_COMPARE(vs_finding_rank(a->example), vs_finding_rank(b->example));
    order = order ?: VS_COMPARE(b->dumps.count, a->dumps.count);
    return order ?: VS_COMPARE(a->dump, b->dump) ?: VS_COMPARE(a->example, b->example);
}

size_t **vs_fleet_merge_findings(struct vs_fleet_analysis *analysis)
{
    struct vs_arena *arena = analysis->arena;
    const struct vs_fleet *fleet = analysis->fleet;
    VS_CLEANUP(vs_index_free) struct vs_index bugs = {0}, sorted = {0};
    for (size_t dump = 0; dump < fleet->dumps.count; dump++)
        VS_EACH (one, &fleet->dumps.items[dump].snapshot->findings) {
            size_t number = bug_number(&bugs, one->kind, one->fingerprint, one);
            if (number >= analysis->findings.count)
                VS_APPEND(arena, &analysis->findings, (struct vs_fleet_finding){.longest_ms = VS_UNKNOWN});
            add_finding(arena, &analysis->findings.items[number], one, dump);
        }
    VS_SORT(&analysis->findings, compare_findings);
    VS_EACH (all, &analysis->findings)
        bug_number(&sorted, all->example->kind, all->example->fingerprint, all->example);

    size_t **positions = vs_arena_alloc(arena, fleet->dumps.count, sizeof *positions);
    for (size_t dump = 0; dump < fleet->dumps.count; dump++) {
        const struct vs_snapshot *snapshot = fleet->dumps.items[dump].snapshot;
        size_t *position = positions[dump] = vs_arena_alloc(arena, snapshot->findings.count, sizeof *position);
        VS_EACH (one, &snapshot->findings)
            *position++ = bug_number(&sorted, one->kind, one->fingerprint, one);
    }
    return positions;
}

static int compare_episodes(const void *left, const void *right)
{
    const struct vs_fleet_episode *a = left, *b = right;
    int order = VS_COMPARE(b->longest->duration_ms, a->longest->duration_ms);
    return order ?: VS_COMPARE(a->dump, b->dump) ?: VS_COMPARE(a->longest, b->longest);
}

void vs_fleet_merge_episodes(struct vs_fleet_analysis *analysis)
{
    VS_CLEANUP(vs_index_free) struct vs_index bugs = {0};
    for (size_t dump = 0; dump < analysis->fleet->dumps.count; dump++)
        VS_EACH (one, &analysis->fleet->dumps.items[dump].snapshot->episodes) {
            size_t number = bug_number(&bugs, one->kind, one->fingerprint, one);
            if (number >= analysis->episodes.count)
                VS_APPEND(analysis->arena, &analysis->episodes, (struct vs_fleet_episode){one, .dump = dump});
            struct vs_fleet_episode *all = &analysis->episodes.items[number];
            if (one->duration_ms > all->longest->duration_ms) {
                all->longest = one;
                all->dump = dump;
            }
            all->count++;
            vs_dumps_add(analysis->arena, &all->dumps, dump);
        }
    VS_SORT(&analysis->episodes, compare_episodes);
}

static int compare_caveats(const void *left, const void *right)
{
    const struct vs_fleet_caveat *a = left, *b = right;
    int order = VS_COMPARE(b->dumps.count, a->dumps.count) ?: VS_COMPARE(a->dumps.items[0], b->dumps.items[0]);
    return order ?: strcmp(a->text, b->text);
}

void vs_fleet_merge_caveats(struct vs_fleet_analysis *analysis)
{
    VS_CLEANUP(vs_index_free) struct vs_index texts = {0};
    for (size_t dump = 0; dump < analysis->fleet->dumps.count; dump++)
        VS_EACH (text, &analysis->fleet->dumps.items[dump].snapshot->caveats) {
            size_t number = vs_index_text(&texts, *text);
            if (number >= analysis->caveats.count)
                VS_APPEND(analysis->arena, &analysis->caveats, (struct vs_fleet_caveat){.text = *text});
            vs_dumps_add(analysis->arena, &analysis->caveats.items[number].dumps, dump);
        }
    VS_SORT(&analysis->caveats, compare_caveats);
}
