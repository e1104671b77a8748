/* Mangled names, kallsyms, perf maps and ELF symbol tables, all from the same bytes. */
#include "symbol/demangle.h"
#include "symbol/symtab/symtab.h"
#include "symbol/symtab/text_symbols.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct trial {
    struct vs_location locations[4];
    vs_queries queries;
    struct vs_arena *arena;
};

static vs_queries *fresh_queries(struct trial *trial)
{
    static const uint64_t addresses[VS_COUNT(trial->locations)] = {0, 0x1010, 0xffffffff81000120, UINT64_MAX};
    trial->queries.count = 0;
    for (size_t i = 0; i < VS_COUNT(addresses); i++) {
        assert(!trial->locations[i].function || strlen(trial->locations[i].function) <= VS_NAME_LIMIT);
        trial->locations[i] = (struct vs_location){0};
        VS_APPEND(trial->arena, &trial->queries, (struct vs_query){addresses[i], &trial->locations[i]});
    }
    return &trial->queries;
}

static void read_as_text(struct trial *trial, const uint8_t *data, size_t size)
{
    char *symbol = vs_arena_strndup(trial->arena, (const char *)data, size);
    symbol[strcspn(symbol, "\n")] = '\0';
    trial->locations[0].function = vs_demangle_into(trial->arena, symbol);

    FILE *file = fmemopen((void *)data, size, "r");
    vs_kallsyms_name(file, fresh_queries(trial), trial->arena);
    rewind(file);
    vs_perf_map_name(file, fresh_queries(trial), trial->arena);
    fclose(file);
}

/* The bytes are a module's only segment, which starts with its dynamic section. */
static void read_as_module(struct trial *trial, const uint8_t *data, size_t size)
{
    GElf_Phdr segments[] = {{.p_type = PT_LOAD, .p_filesz = size}, {.p_type = PT_DYNAMIC}};
    struct vs_module module = {.image = {data, size}, .segments = {segments, VS_COUNT(segments), 0}};
    struct vs_symtab table = vs_symtab_dynamic(&module);
    vs_symtab_name(&table, fresh_queries(trial), NULL, trial->arena);
    vs_plt_name(&module, &table, fresh_queries(trial), trial->arena);
    table = vs_symtab_full(&module);
    vs_symtab_name(&table, fresh_queries(trial), NULL, trial->arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct trial trial = {.arena = vs_arena_new()};
    read_as_text(&trial, data, size);
    read_as_module(&trial, data, size);
    fresh_queries(&trial);
    vs_arena_free(trial.arena);
    return 0;
}
