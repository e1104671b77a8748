/*
 * Adds files, lines and inlined calls. Unpacking the debug info takes most of the time, so it starts early.
 * Modules are read cheapest first, so that a lack of time or memory costs the lines of as few as can be.
 */
#include "symbolizer.h"

enum {
    MOST_HEAD_STARTS = 4,
    UNPACKING_COST = 16, /* of a byte, against one that is there to be read */
    /* Of the memory left: what unpacking may have while stacks or waits are still to be read, and afterwards. */
    EARLY_SHARE = 8,
    LAST_SHARE = 1
};

/* What is to be unpacked for one object. */
struct plan {
    struct vs_object *object;
    vs_needs needs;
    uint64_t memory;
};
typedef VS_VEC(struct plan) plans;

void vs_source_open(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    const struct vs_module *file = object->module;
    object->dwarf = vs_dwarf_open(file, VS_DWARF_WHOLE);
    if (!object->dwarf)
        object->dwarf = vs_dwarf_open(file = vs_debug_file(symbolizer, object), VS_DWARF_WHOLE);
    if (object->dwarf)
        vs_dwarf_set_common(object->dwarf,
                            vs_dwarf_open(vs_debug_file_common(symbolizer, object, file), VS_DWARF_COMMON));
}

static struct plan make_plan(struct vs_symbolizer *symbolizer, struct vs_object *object, vs_queries *queries)
{
    struct plan plan = {.object = object};
    VS_DEBUG_INFO_STEP(step, symbolizer->watchdog, object->loaded->path);
    if (step.banned || object->decompressing)
        return plan;
    if (queries) {
        vs_queries_sort(queries);
        vs_go_describe(object->module, queries, true, symbolizer);
        if (!queries->count)
            return plan;
    }
    if (!object->dwarf)
        vs_source_open(symbolizer, object);
    if (!object->dwarf)
        return plan;
    vs_dwarf_list_needs(object->dwarf, queries, &plan.needs);
    VS_EACH (need, &plan.needs)
        plan.memory += vs_section_memory(need->section, need->end);
    object->cost = plan.memory + vs_dwarf_streamed_size(object->dwarf) + vs_dwarf_size(object->dwarf) / UNPACKING_COST;
    return plan;
}

/* Turns the plan into jobs if it fits into that share of the memory, and frees it. */
static void admit(struct vs_symbolizer *symbolizer, struct plan *plan, int share, vs_decompress_jobs *jobs)
{
    struct vs_object *object = plan->object;
    int64_t room = vs_watchdog_memory_left(symbolizer->watchdog) / share;
    bool fits = !plan->needs.count || (int64_t)(symbolizer->unpacked + plan->memory) <= room;
    object->too_large = !fits && share == LAST_SHARE;
    if (fits) {
        VS_EACH (need, &plan->needs)
            VS_PUSH(jobs, (struct vs_decompress_job){.need = *need, .path = object->loaded->path, .owner = object});
        object->decompressing |= plan->needs.count > 0;
        symbolizer->unpacked += plan->memory;
    }
    free(plan->needs.items);
}

void vs_source_head_start(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    if (symbolizer->head_starts == MOST_HEAD_STARTS || object->module->go)
        return;
    vs_decompress_jobs jobs = {0};
    struct plan plan = make_plan(symbolizer, object, NULL);
    admit(symbolizer, &plan, EARLY_SHARE, &jobs);
    symbolizer->head_starts += jobs.count > 0;
    vs_decompressor_start(&symbolizer->decompressors, symbolizer->watchdog, jobs);
}

static int cheapest_first(const void *a, const void *b)
{
    return VS_COMPARE(((const struct plan *)a)->object->cost, ((const struct plan *)b)->object->cost);
}

/* Returns the plans, cheapest first, for the order of their objects. */
static plans start_unpacking(struct vs_symbolizer *symbolizer, int share)
{
    plans all = {0};
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next) {
        if (!object->to_source.count)
            continue;
        VS_PUSH(&all, make_plan(symbolizer, object, &object->to_source));
        vs_space_close_fds(object->space);
    }
    VS_SORT(&all, cheapest_first);
    vs_decompress_jobs jobs = {0};
    VS_EACH (plan, &all)
        admit(symbolizer, plan, share, &jobs);
    vs_decompressor_start(&symbolizer->decompressors, symbolizer->watchdog, jobs);
    return all;
}

void vs_source_start(struct vs_symbolizer *symbolizer)
{
    free(start_unpacking(symbolizer, EARLY_SHARE).items);
}

struct round {
    struct vs_symbolizer *symbolizer;
    VS_VEC(struct vs_object *) objects;
};

static void describe(void *context, size_t index)
{
    struct round *round = context;
    struct vs_object *object = round->objects.items[index];
    VS_DEBUG_INFO_STEP(step, round->symbolizer->watchdog, object->loaded->path);
    vs_decompressors_finish_for(round->symbolizer->decompressors, object);
    if (!step.banned && !object->too_large) {
        struct vs_split_search search = {round->symbolizer, object};
        vs_queries_sort(&object->to_source);
        vs_dwarf_describe(object->dwarf, &object->to_source, &(struct vs_split_finder){vs_split_file, &search},
                          round->symbolizer->arena);
    }
    object->to_source.count = 0;
}

static void describe_all(struct vs_symbolizer *symbolizer)
{
    plans order = start_unpacking(symbolizer, LAST_SHARE);
    struct round round = {.symbolizer = symbolizer};
    VS_EACH (plan, &order)
        if (plan->object->to_source.count && plan->object->dwarf)
            VS_PUSH(&round.objects, plan->object);
    vs_parallel_for(round.objects.count, vs_watchdog_threads(symbolizer->watchdog), describe, &round);
    vs_decompressors_finish(&symbolizer->decompressors);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        object->decompressing = false;
    VS_EACH (object, &round.objects)
        vs_space_close_fds((*object)->space);
    free(round.objects.items);
    free(order.items);
}

void vs_source_finish(struct vs_symbolizer *symbolizer)
{
    describe_all(symbolizer);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        if (object->to_source.count && vs_debug_file_fetch(symbolizer, object))
            describe_all(symbolizer);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        object->to_source.count = 0;
}
