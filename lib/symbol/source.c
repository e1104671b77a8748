/* Adds files, lines and inlined calls. Unpacking the debug info takes most of the time, so it starts early. */
#include "symbolizer.h"

enum {
    MOST_HEAD_STARTS = 4
};

static void open_debug_info(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    const struct vs_module *file = object->module;
    object->dwarf = vs_dwarf_open(file, VS_DWARF_WHOLE);
    if (!object->dwarf)
        object->dwarf = vs_dwarf_open(file = vs_debug_file(symbolizer, object), VS_DWARF_WHOLE);
    if (object->dwarf)
        vs_dwarf_set_common(object->dwarf,
                            vs_dwarf_open(vs_debug_file_common(symbolizer, object, file), VS_DWARF_COMMON));
}

static void plan(struct vs_symbolizer *symbolizer, struct vs_object *object, vs_queries *queries,
                 vs_unpack_tasks *tasks)
{
    VS_DEBUG_INFO_STEP(step, symbolizer->guard, object->loaded->path);
    if (step.banned || object->unpacking)
        return;
    if (queries) {
        vs_queries_sort(queries);
        vs_go_describe(object->module, queries, true, symbolizer->arena);
        if (!queries->count)
            return;
    }
    if (!object->dwarf)
        open_debug_info(symbolizer, object);
    vs_needs needs = {0};
    if (object->dwarf)
        vs_dwarf_list_needs(object->dwarf, queries, &needs);
    VS_EACH (need, &needs)
        VS_PUSH(tasks, (struct vs_unpack_task){*need, object->loaded->path});
    object->unpacking = needs.count;
    free(needs.items);
}

void vs_source_head_start(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    if (symbolizer->head_starts == MOST_HEAD_STARTS || object->module->go)
        return;
    vs_unpack_tasks tasks = {0};
    plan(symbolizer, object, NULL, &tasks);
    symbolizer->head_starts += tasks.count > 0;
    vs_unpacker_start(&symbolizer->unpackers, symbolizer->guard, tasks);
}

void vs_source_start(struct vs_symbolizer *symbolizer)
{
    vs_unpack_tasks tasks = {0};
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next) {
        if (!object->to_source.count)
            continue;
        plan(symbolizer, object, &object->to_source, &tasks);
        vs_space_rest(object->space);
    }
    vs_unpacker_start(&symbolizer->unpackers, symbolizer->guard, tasks);
}

struct round {
    struct vs_symbolizer *symbolizer;
    VS_VEC(struct vs_object *) objects;
};

static void describe(void *context, size_t index)
{
    struct round *round = context;
    struct vs_object *object = round->objects.items[index];
    VS_DEBUG_INFO_STEP(step, round->symbolizer->guard, object->loaded->path);
    if (!step.banned) {
        struct vs_split_search search = {round->symbolizer, object};
        vs_queries_sort(&object->to_source);
        vs_dwarf_describe(object->dwarf, &object->to_source, &(struct vs_split_finder){vs_split_file, &search},
                          round->symbolizer->arena);
    }
    object->to_source.count = 0;
}

/* Describes the places of every object that has debug info and is not being unpacked. */
static void describe_ready(struct vs_symbolizer *symbolizer)
{
    struct round round = {.symbolizer = symbolizer};
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        if (object->to_source.count && object->dwarf && !object->unpacking)
            VS_PUSH(&round.objects, object);
    vs_parallel_for(round.objects.count, symbolizer->unpackers ? 1 : vs_guard_threads(symbolizer->guard), describe,
                    &round);
    VS_EACH (object, &round.objects)
        vs_space_rest((*object)->space);
    free(round.objects.items);
}

static void describe_all(struct vs_symbolizer *symbolizer)
{
    vs_source_start(symbolizer);
    if (symbolizer->unpackers)
        describe_ready(symbolizer);
    vs_unpackers_finish(&symbolizer->unpackers);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        object->unpacking = false;
    describe_ready(symbolizer);
}

void vs_symbolizer_add_source(struct vs_symbolizer *symbolizer)
{
    vs_symbolizer_name(symbolizer);
    describe_all(symbolizer);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        if (object->to_source.count && vs_debug_file_fetch(symbolizer, object))
            describe_all(symbolizer);
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next)
        object->to_source.count = 0;
}
