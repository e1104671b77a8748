/* Finds the ELF symbol tables of a module, and the best symbol for an address. */
#include "symtab.h"

#include "symbol/demangle.h"

#include <stdlib.h>
#include <string.h>

enum {
    VERSION_HIDDEN = 0x8000,
    MOST_OTHERS = 256,
    BLOCK_SIZE = 1024,
    BLOCKS = 8192
};

static struct vs_symtab table_of(const struct vs_module *module, struct vs_bytes entries, struct vs_bytes strings)
{
    const uint8_t *last = strings.size ? memrchr(strings.data, 0, strings.size) : NULL;
    if (!last)
        return (struct vs_symtab){0};
    bool wide = vs_image_is_64bit(module->image);
    return (struct vs_symtab){.entries = entries,
                              .strings = {strings.data, (size_t)(last - strings.data) + 1},
                              .count = entries.size / (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)),
                              .wide = wide};
}

struct vs_symtab vs_symtab_full(const struct vs_module *module)
{
    return table_of(module, vs_module_section(module, ".symtab", NULL), vs_module_section(module, ".strtab", NULL));
}

/* The value of a tag in the dynamic segment, or 0. */
static uint64_t dynamic_value(const struct vs_module *module, uint64_t tag)
{
    const GElf_Phdr *segment = vs_module_segment(module, PT_DYNAMIC);
    if (!segment)
        return 0;
    struct vs_bytes entries = vs_module_at(module, segment->p_vaddr);
    size_t word = vs_image_is_64bit(module->image) ? 8 : 4;
    for (size_t at = 0; vs_bytes_word(entries, at, word) != DT_NULL; at += 2 * word)
        if (vs_bytes_word(entries, at, word) == tag)
            return vs_bytes_word(entries, at + word, word);
    return 0;
}

static struct vs_bytes dynamic_bytes(const struct vs_module *module, uint64_t tag)
{
    uint64_t address = dynamic_value(module, tag);
    return address ? vs_module_at(module, address) : (struct vs_bytes){0};
}

/* The table's length is recorded nowhere: it ends with the last chain of the hash table. */
static size_t count_by_gnu_hash(struct vs_bytes hash, bool wide)
{
    uint64_t bucket_count = vs_bytes_word(hash, 0, 4), first = vs_bytes_word(hash, 4, 4);
    uint64_t buckets = 16 + vs_bytes_word(hash, 8, 4) * (wide ? 8 : 4), chains = buckets + 4 * bucket_count;
    if (chains > hash.size)
        return 0;
    uint64_t last = 0;
    for (uint64_t at = buckets; at < chains; at += 4) {
        uint64_t start = vs_bytes_word(hash, at, 4);
        last = VS_MAX(last, start);
    }
    if (last < first)
        return first;
    for (uint64_t at = chains + 4 * (last - first); at < hash.size; at += 4, last++)
        if (vs_bytes_word(hash, at, 4) & 1)
            return last + 1;
    return 0;
}

struct vs_symtab vs_symtab_dynamic(const struct vs_module *module)
{
    struct vs_bytes strings = dynamic_bytes(module, DT_STRTAB);
    uint64_t strings_size = dynamic_value(module, DT_STRSZ);
    strings.size = VS_MIN(strings.size, strings_size);
    struct vs_symtab table = table_of(module, dynamic_bytes(module, DT_SYMTAB), strings);
    table.versions = dynamic_bytes(module, DT_VERSYM);

    size_t count = vs_bytes_word(dynamic_bytes(module, DT_HASH), 4, 4);
    if (!count)
        count = count_by_gnu_hash(dynamic_bytes(module, DT_GNU_HASH), table.wide);
    /* With nothing to export, GNU ld's hash table leaves out the imports too. Its strings follow its symbols. */
    if (count == 1 && strings.data > table.entries.data)
        count = (size_t)(strings.data - table.entries.data) / (table.wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    table.count = VS_MIN(table.count, count);
    return table;
}

static enum vs_symbol_kind kind_of(const Elf64_Sym *entry)
{
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS)
        return VS_SYMBOL_OTHER;
    switch (ELF64_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
        return VS_SYMBOL_FUNCTION;
    case STT_NOTYPE:
        return VS_SYMBOL_LABEL;
    case STT_GNU_IFUNC:
        return VS_SYMBOL_RESOLVER;
    case STT_OBJECT:
        return VS_SYMBOL_VARIABLE;
    default:
        return VS_SYMBOL_OTHER;
    }
}

struct vs_symbol vs_symtab_symbol(const struct vs_symtab *table, size_t index)
{
    Elf64_Sym entry = vs_symtab_entry(table, index);
    bool named = entry.st_name && entry.st_name < table->strings.size;
    return (struct vs_symbol){.name = named ? (const char *)table->strings.data + entry.st_name : "",
                              .start = entry.st_value,
                              .size = entry.st_size,
                              .kind = named ? kind_of(&entry) : VS_SYMBOL_OTHER,
                              .local = ELF64_ST_BIND(entry.st_info) == STB_LOCAL,
                              .weak = ELF64_ST_BIND(entry.st_info) == STB_WEAK,
                              .obsolete = vs_bytes_word(table->versions, 2 * index, 2) & VERSION_HIDDEN};
}

/* How far a name is from what people write; each term outweighs all that follow it. */
static uint64_t oddness(const struct vs_symbol *symbol)
{
    const char *name = symbol->name;
    size_t length = strnlen(name, VS_NAME_LIMIT);
    const char *version = memchr(name, '@', length);
    uint64_t score = vs_starts_with(name, "__GI_");
    score = score * 4 + (vs_is_mangled(name) ? 0 : (name[0] == '_') + vs_starts_with(name, "__"));
    score = score * 2 + (symbol->obsolete || (version && version[1] != '@'));
    score = score * 2 + symbol->local;
    return score * (VS_NAME_LIMIT + 1) + (version ? (size_t)(version - name) : length);
}

int vs_symbol_compare_aliases(const struct vs_symbol *a, const struct vs_symbol *b)
{
    uint64_t first = oddness(a), second = oddness(b);
    return first != second ? VS_COMPARE(first, second) : strncmp(a->name, b->name, VS_NAME_LIMIT);
}

/* Where one function lies inside another, as in hand-written assembly, the inner one is meant. */
static bool is_better(const struct vs_symbol *symbol, const struct vs_symbol *best)
{
    if (!best->name)
        return true;
    return symbol->start != best->start ? symbol->start > best->start : vs_symbol_compare_aliases(symbol, best) < 0;
}

/* What one pass over a table finds for a query. */
struct match {
    struct vs_symbol best;
    vs_symbols others; /* for the same code; kept only by the first query in it */
};

static void offer(struct match *match, const struct vs_symbol *symbol, bool is_first)
{
    bool better = is_better(symbol, &match->best);
    if (is_first && match->best.name && symbol->start == match->best.start && match->others.count < MOST_OTHERS)
        VS_PUSH(&match->others, better ? match->best : *symbol);
    if (better)
        match->best = *symbol;
}

static bool is_code(const struct vs_symbol *symbol)
{
    return symbol->kind != VS_SYMBOL_OTHER && symbol->kind != VS_SYMBOL_VARIABLE && *symbol->name;
}

/* Assemblers and linkers mark the bounds of sections, and where code and data alternate. */
static bool is_marker(const char *name)
{
    return *name == '$' || *name == '.' || vs_starts_with(name, "__start_") || vs_starts_with(name, "__stop_");
}

/* Returns how many bytes it names by itself: a function its first, but a label may stand in the middle of one. */
static uint64_t note_unsized(const struct vs_symtab *table, size_t index, vs_symbols *unsized)
{
    struct vs_symbol symbol = vs_symtab_symbol(table, index);
    if (!is_code(&symbol) || (symbol.kind == VS_SYMBOL_LABEL && is_marker(symbol.name)))
        return 0;
    if (unsized)
        VS_PUSH(unsized, symbol);
    return symbol.kind != VS_SYMBOL_LABEL;
}

static size_t block_of(uint64_t address)
{
    return address / BLOCK_SIZE % BLOCKS;
}

static void match_symbols(const struct vs_symtab *table, const vs_queries *queries, struct match *matches,
                          vs_symbols *unsized)
{
    /* Most symbols are far from any query, and this spares them the search. */
    bool has_query[BLOCKS] = {0};
    VS_EACH (query, queries)
        has_query[block_of(query->address)] = true;
    for (size_t index = 0; index < table->count; index++) {
        Elf64_Sym entry = vs_symtab_entry(table, index);
        uint64_t start = entry.st_value, size = entry.st_size;
        if (!size && entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS)
            size = note_unsized(table, index, unsized);
        if (size <= BLOCK_SIZE && !has_query[block_of(start)] && !has_query[block_of(start + size)])
            continue;
        VS_QUERIES_IN(i, queries, start, size)
        {
            struct vs_symbol symbol = vs_symtab_symbol(table, index);
            if (!is_code(&symbol))
                break;
            offer(&matches[i], &symbol, !i || queries->items[i - 1].address < symbol.start);
        }
    }
}

static void name_location(struct vs_location *location, const struct vs_symtab *table, const struct match *match,
                          struct vs_arena *arena)
{
    struct vs_name_buffer plain, further;
    vs_demangle_plainly(match->best.name, &plain);
    const char *name = vs_arena_strdup(arena, plain.text);
    if (vs_demangle_further(name, &further)) {
        location->fingerprint_name = location->fingerprint_name ?: name;
        name = vs_arena_strdup(arena, further.text);
    }
    location->folded_with = vs_twins_of(table, &match->best, name, &match->others, arena);
    location->function = name;
}

void vs_symtab_name(const struct vs_symtab *table, vs_queries *queries, vs_symbols *unsized, struct vs_arena *arena)
{
    if (!queries->count || !table->count)
        return;
    VS_AUTOFREE struct match *matches = vs_calloc(queries->count, sizeof *matches);
    match_symbols(table, queries, matches, unsized);
    for (size_t i = 0; i < queries->count; i++) {
        struct vs_location *location = queries->items[i].location;
        if (i && matches[i].best.name && matches[i].best.name == matches[i - 1].best.name) {
            const struct vs_location *before = queries->items[i - 1].location;
            location->folded_with = before->folded_with;
            location->fingerprint_name = before->fingerprint_name;
            location->function = before->function;
        } else if (matches[i].best.name) {
            name_location(location, table, &matches[i], arena);
        }
        free(matches[i].others.items);
    }
    vs_queries_drop_named(queries);
}
