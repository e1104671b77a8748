/* A fleet as JSON: one dump's document, in which each process, finding and episode says which of "dumps" it is of. */
#include "dump.h"
#include "vstack/analyze/verdict.h"

#include <stdlib.h>

struct listed_finding {
    const struct vs_finding *finding;
    const struct vs_json_origin *origin;
};

/* What holds for the fleet as a whole, so that a script written for one dump takes no gap for an all-clear. */
static struct vs_snapshot sum_up(const struct vs_fleet *fleet, struct vs_arena *arena)
{
    struct vs_snapshot sum = {.notices = fleet->notices, .inconclusive = fleet->skipped.count > 0};
    VS_EACH (dump, &fleet->dumps) {
        const struct vs_snapshot *snapshot = dump->snapshot;
        sum.partial |= snapshot->partial;
        sum.inconclusive |= !vs_snapshot_has_verdict(snapshot);
        sum.min_age_ms = VS_MAX(sum.min_age_ms, snapshot->min_age_ms);
        sum.watched_ms = VS_MAX(sum.watched_ms, snapshot->watched_ms);
        sum.episode_count += snapshot->episode_count;
        VS_EACH (caveat, &snapshot->caveats)
            VS_APPEND(arena, &sum.caveats, vs_arena_format(arena, "%s: %s", dump->label, *caveat));
    }
    sum.time = vs_fleet_time_span(fleet).first;
    sum.partial |= sum.inconclusive;
    return sum;
}

static void put_files(struct vs_json *json, const struct vs_fleet *fleet)
{
    vs_json_array(json, "dumps", VS_JSON_LINES);
    VS_EACH (dump, &fleet->dumps) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_string(json, "file", dump->file);
        vs_json_dump_head(json, dump->snapshot);
        vs_json_end(json);
    }
    vs_json_end(json);
    vs_json_array(json, "skipped", VS_JSON_LINES);
    VS_EACH (skipped, &fleet->skipped) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_string(json, "file", skipped->file);
        vs_json_string(json, "reason", skipped->reason);
        vs_json_string(json, "hint", skipped->hint);
        vs_json_end(json);
    }
    vs_json_end(json);
}

static int compare_findings(const void *left, const void *right)
{
    const struct listed_finding *a = left, *b = right;
    int order = VS_COMPARE(vs_finding_rank(a->finding), vs_finding_rank(b->finding));
    return order ?: VS_COMPARE(a->origin, b->origin) ?: VS_COMPARE(a->finding, b->finding);
}

static void put_findings(struct vs_json *json, const struct vs_fleet *fleet, const struct vs_json_origin *origins)
{
    VS_VEC(struct listed_finding) all = {0};
    for (size_t i = 0; i < fleet->dumps.count; i++)
        VS_EACH (finding, &fleet->dumps.items[i].snapshot->findings)
            VS_PUSH(&all, (struct listed_finding){finding, &origins[i]});
    VS_SORT(&all, compare_findings);
    vs_json_array(json, "findings", VS_JSON_LINES);
    VS_EACH (item, &all)
        vs_json_finding(json, item->finding, item->origin);
    vs_json_end(json);
    free(all.items);
}

void vs_fleet_json(struct vs_out *out, const struct vs_fleet *fleet, const struct vs_view *view)
{
    (void)view;
    const struct vs_fleet_dump *dumps = fleet->dumps.items;
    struct vs_arena *arena = vs_arena_new();
    struct vs_json_origin *origins = vs_arena_alloc(arena, fleet->dumps.count, sizeof *origins);
    for (size_t i = 0; i < fleet->dumps.count; i++)
        origins[i] = (struct vs_json_origin){dumps[i].snapshot->host.name, i};
    struct vs_snapshot sum = sum_up(fleet, arena);
    struct vs_json *json = &(struct vs_json){.out = out};
    vs_json_document(json, "vstack-dump");
    vs_json_dump_head(json, &sum);
    put_files(json, fleet);
    put_findings(json, fleet, origins);
    if (sum.watched_ms) {
        vs_json_array(json, "episodes", VS_JSON_LINES);
        for (size_t i = 0; i < fleet->dumps.count; i++)
            vs_json_episodes(json, dumps[i].snapshot, &origins[i]);
        vs_json_end(json);
    }
    vs_json_owner_sets sets = {0};
    vs_json_array(json, "processes", VS_JSON_LINES);
    for (size_t i = 0; i < fleet->dumps.count && !out->error; i++)
        vs_json_processes(json, dumps[i].snapshot, &origins[i], &sets);
    vs_json_end(json);
    vs_json_finish_owner_sets(json, &sets);
    vs_json_end(json);
    vs_arena_free(arena);
}
