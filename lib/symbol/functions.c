/* Gives locations their functions. */
#include "symbol/symtab/text_symbols.h"
#include "symbolizer.h"

static void name_from_disk(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    vs_queries *queries = &object->to_name;
    VS_SYMBOLS_STEP(step, symbolizer, object);
    if (step.banned)
        return;
    vs_go_describe(object->module, queries, false, symbolizer);
    vs_symbols unsized = {0};
    bool may_be_folded = vs_linker_may_fold(object->module);
    for (enum vs_symtab_source source = 0; source < VS_SYMTAB_SOURCES && queries->count; source++) {
        struct vs_symtab table = vs_object_symtab(symbolizer, object, source);
        table.may_be_folded =
            may_be_folded || (source == VS_SYMTAB_DEBUG_FILE && vs_linker_may_fold(object->debug_file));
        vs_symtab_name(&table, queries, &unsized, symbolizer->arena);
        if (source == VS_SYMTAB_DYNAMIC)
            vs_plt_name(object->module, &table, queries, symbolizer->arena);
        else
            object->has_symbols |= table.count > 0;
    }
    vs_unsized_name(object, &unsized, symbolizer->arena);
    free(unsized.items);
}

static void name_from_server(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    const struct vs_module *file = vs_debug_file_fetch(symbolizer, object);
    if (!file)
        return;
    VS_SYMBOLS_STEP(step, symbolizer, object);
    if (step.banned)
        return;
    struct vs_symtab table = vs_symtab_full(file);
    table.may_be_folded = vs_linker_may_fold(file);
    vs_symbols unsized = {0};
    vs_symtab_name(&table, &object->to_name, &unsized, symbolizer->arena);
    object->has_symbols |= table.count > 0;
    vs_unsized_name(object, &unsized, symbolizer->arena);
    free(unsized.items);
}

static void name_jit_code(struct vs_symbolizer *symbolizer, struct vs_jit_code *jit_code)
{
    vs_queries *queries = &jit_code->to_name;
    if (jit_code->local_pid)
        vs_jit_code_name_from_map(symbolizer, jit_code);
    size_t kept = 0;
    VS_EACH (query, queries) {
        const struct vs_mapping *mapping = vs_space_mapping(jit_code->space, query->address);
        if (mapping && mapping->executable)
            queries->items[kept++] = *query;
    }
    queries->count = kept;
    if (queries->count)
        vs_jit_code_name_registered(symbolizer, jit_code);
    VS_EACH (query, queries)
        jit_code->nameless |= !query->location->module;
    queries->count = 0;
}

static void name_kernel_locations(struct vs_symbolizer *symbolizer)
{
    vs_queries *queries = &symbolizer->kernel_to_name;
    VS_STEP(step, symbolizer->watchdog, "reading /proc/kallsyms");
    FILE *file = step.banned ? NULL : vs_kallsyms_open(symbolizer->kallsyms);
    size_t wanted = queries->count;
    if (file) {
        char buffer[1 << 16];
        setvbuf(file, buffer, _IOFBF, sizeof buffer);
        vs_queries_sort(queries);
        vs_kallsyms_name(file, queries, symbolizer->arena);
        fclose(file);
    }
    symbolizer->kernel_nameless = queries->count == wanted;
    queries->count = 0;
}

/* So that a profile can add up the samples of a function that has no name. */
static void find_starts(struct vs_symbolizer *symbolizer, struct vs_object *object)
{
    VS_STEP(step, symbolizer->watchdog, "reading the unwind tables of %s", object->loaded->path);
    VS_EACH (query, &object->to_name)
        query->location->start = step.banned ? 0 : vs_module_function_start(object->module, query->address);
}

void vs_symbolizer_name(struct vs_symbolizer *symbolizer)
{
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next) {
        if (!object->to_name.count)
            continue;
        vs_queries_sort(&object->to_name);
        VS_EACH (query, &object->to_name)
            VS_PUSH(&object->to_source, *query);
        name_from_disk(symbolizer, object);
        vs_space_close_fds(object->space);
    }
    for (struct vs_jit_code *jit_code = symbolizer->jit_code; jit_code; jit_code = jit_code->hh.next)
        if (jit_code->to_name.count)
            name_jit_code(symbolizer, jit_code);
    if (symbolizer->kernel_to_name.count)
        name_kernel_locations(symbolizer);
    if (symbolizer->options.source)
        vs_source_start(symbolizer);

    /* Servers come last: they may use up the time. */
    for (struct vs_object *object = symbolizer->objects; object; object = object->hh.next) {
        if (!object->to_name.count)
            continue;
        find_starts(symbolizer, object);
        name_from_server(symbolizer, object);
        VS_EACH (query, &object->to_name)
            VS_PUSH(&object->nameless, *query);
        object->to_name.count = 0;
    }
}

void vs_symbolizer_add_source(struct vs_symbolizer *symbolizer)
{
    vs_symbolizer_name(symbolizer);
    vs_source_finish(symbolizer);
    vs_stacks_finish(symbolizer);
}
