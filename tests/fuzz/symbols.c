/* Mangled names, kallsyms, perf maps, ELF symbol tables, jumps and gdb's JIT interface, all from the same bytes. */
#include "symbol/calls/calls.h"
#include "symbol/demangle.h"
#include "symbol/symtab/jit_interface.h"
#include "symbol/symtab/symtab.h"
#include "symbol/symtab/text_symbols.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct trial {
    struct vs_location locations[6];
    vs_queries queries;
    struct vs_arena *arena;
};

static vs_queries *fresh_queries(struct trial *trial)
{
    static const uint64_t addresses[VS_COUNT(trial->locations)] = {0,         0x7a, 0x90, 0x1010, 0xffffffff81000120,
                                                                   UINT64_MAX};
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

static void read_exits(struct trial *trial, const struct vs_module *module)
{
    struct vs_symbolizer *symbolizer = vs_symbolizer_new(trial->arena, NULL, NULL, &(struct vs_symbol_options){0});
    vs_code_ranges functions = vs_module_functions(module);
    VS_EACH (function, &functions) {
        const vs_exits *exits = function - functions.items < 4 ? vs_exits_of(symbolizer, module, *function) : NULL;
        for (size_t i = 0; exits && i < exits->count; i++)
            assert(exits->items[i].target - function->start >= function->size || !exits->items[i].target);
        vs_call_before(module, function->start + function->size);
    }
    free(functions.items);
    vs_symbolizer_free(symbolizer);
}

/* The bytes are a module's only segment, which starts with its dynamic section. */
static void read_as_module(struct trial *trial, const uint8_t *data, size_t size)
{
    GElf_Phdr segments[] = {{.p_type = PT_LOAD, .p_filesz = size}, {.p_type = PT_DYNAMIC}};
    struct vs_module module = {
        .image = {data, size}, .segments = {segments, VS_COUNT(segments), 0}, .arch = vs_arch_for_machine(EM_X86_64)};
    struct vs_symtab table = vs_symtab_dynamic(&module);
    vs_symtab_name(&table, fresh_queries(trial), NULL, trial->arena);
    vs_plt_name(&module, &table, fresh_queries(trial), trial->arena);
    table = vs_symtab_full(&module);
    table.may_be_folded = vs_linker_may_fold(&module);
    vs_symbols unsized = {0};
    vs_symtab_name(&table, fresh_queries(trial), &unsized, trial->arena);
    struct vs_object object = {.module = &module, .to_name = trial->queries, .has_symbols = true};
    vs_unsized_name(&object, &unsized, trial->arena);
    free(unsized.items);
    free(object.functions.items);
    read_exits(trial, &module);
}

static size_t read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    struct vs_bytes rest = vs_bytes_from(*(const struct vs_bytes *)context, address);
    size = VS_MIN(size, rest.size);
    if (size)
        memcpy(buffer, rest.data, size);
    return size;
}

/* The bytes follow a descriptor and an entry. They are that entry's file, and their end is the next entry. */
static void read_as_jit_list(struct trial *trial, const uint8_t *data, size_t size)
{
    enum {
        WORD = sizeof(uint64_t),
        ENTRY = 3 * WORD,
        FILE_START = 7 * WORD
    };
    const uint64_t head[] = {1, 0, ENTRY, FILE_START + size - 4 * WORD, 0, FILE_START, size};
    VS_AUTOFREE uint8_t *bytes = vs_calloc(sizeof head + size, 1);
    memcpy(mempcpy(bytes, head, sizeof head), data, size);
    struct vs_bytes memory = {bytes, sizeof head + size};
    elf_version(EV_CURRENT);
    vs_jit_list_name(&(struct vs_jit_list){{read_memory, &memory}, WORD, 0, size}, fresh_queries(trial), trial->arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct trial trial = {.arena = vs_arena_new()};
    read_as_text(&trial, data, size);
    read_as_module(&trial, data, size);
    read_as_jit_list(&trial, data, size);
    fresh_queries(&trial);
    vs_arena_free(trial.arena);
    return 0;
}
