/* Parses the symbol lists that are text: /proc/kallsyms and perf maps. */
#include "text_symbols.h"

#include "symbol/demangle.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* kallsyms gives no sizes. No function is this long, so an address this far from a symbol lies in a gap. */
    LONGEST_KERNEL_FUNCTION = 256 << 10
};

struct lines {
    FILE *file;
    size_t budget;
    char text[VS_NAME_LIMIT];
};

/* The next whole line, cut to fit. One without its end may still be being written. */
static bool next_line(struct lines *lines)
{
    size_t length = 0;
    for (int byte; lines->budget && (byte = getc_unlocked(lines->file)) != EOF;) {
        lines->budget--;
        if (byte == '\n') {
            lines->text[length - (length && lines->text[length - 1] == '\r')] = '\0';
            return true;
        }
        if (length < sizeof lines->text - 1)
            lines->text[length++] = (char)byte;
    }
    return false;
}

struct kernel_symbol {
    uint64_t start;
    bool is_code;
    char text[200]; /* "NAME\t[MODULE]" */
};

static bool parse_kernel_symbol(const char *line, uint64_t *start, bool *is_code, const char **name)
{
    /* Addresses read as zero for those who may not know them. */
    if (!vs_scan_hex(&line, start) || !*start || line[0] != ' ' || !line[1] || line[2] != ' ' || !line[3])
        return false;
    *name = line + 3;
    *is_code = strchr("tTwW", line[1]) && strcmp(*name, "_etext") != 0 && strcmp(*name, "_einittext") != 0;
    return true;
}

static void name_kernel_location(const struct vs_query *query, const struct kernel_symbol *symbol,
                                 struct vs_arena *arena)
{
    char name[sizeof symbol->text];
    memcpy(name, symbol->text, sizeof name);
    char *module = strchr(name, '[');
    name[strcspn(name, "\t [")] = '\0';
    if (module)
        query->location->module = vs_arena_strndup(arena, module + 1, strcspn(module + 1, "]"));
    query->location->offset = query->address - symbol->start;
    query->location->function = vs_demangle_into(arena, name);
}

void vs_kallsyms_name(FILE *file, vs_queries *queries, struct vs_arena *arena)
{
    if (!queries->count)
        return;
    /* For each query, the last symbol between it and the query before. Modules come in no order. */
    VS_AUTOFREE struct kernel_symbol *nearest = vs_calloc(queries->count, sizeof *nearest);
    struct lines lines = {.file = file, .budget = SIZE_MAX};
    while (next_line(&lines)) {
        uint64_t start;
        bool is_code;
        const char *name;
        if (!parse_kernel_symbol(lines.text, &start, &is_code, &name))
            continue;
        size_t index = vs_queries_from(queries, start);
        if (index == queries->count)
            continue;
        struct kernel_symbol *best = &nearest[index];
        bool better_alias = is_code && (!best->is_code || strspn(name, "_") < strspn(best->text, "_"));
        if (start < best->start || (start == best->start && !better_alias))
            continue;
        best->start = start;
        best->is_code = is_code;
        *(char *)mempcpy(best->text, name, strnlen(name, sizeof best->text - 1)) = '\0';
    }
    const struct kernel_symbol *symbol = nearest;
    for (size_t i = 0; i < queries->count; i++) {
        if (nearest[i].start)
            symbol = &nearest[i];
        if (symbol->is_code && queries->items[i].address - symbol->start < LONGEST_KERNEL_FUNCTION)
            name_kernel_location(&queries->items[i], symbol, arena);
    }
    vs_queries_drop_named(queries);
}

void vs_perf_map_name(FILE *file, vs_queries *queries, struct vs_arena *arena)
{
    if (!queries->count)
        return;
    VS_AUTOFREE char **latest = vs_calloc(queries->count, sizeof *latest);
    struct lines lines = {.file = file, .budget = VS_PERF_MAP_LIMIT};
    while (next_line(&lines)) {
        const char *cursor = lines.text;
        uint64_t start, size;
        if (!vs_scan_hex(&cursor, &start) || !vs_scan_hex(&cursor, &size) || *cursor != ' ')
            continue;
        cursor += strspn(cursor, " ");
        VS_QUERIES_IN(i, queries, start, size)
        {
            free(latest[i]);
            latest[i] = *cursor ? vs_strdup(cursor) : NULL;
        }
    }
    for (size_t i = 0; i < queries->count; i++) {
        queries->items[i].location->function = vs_arena_strdup(arena, latest[i]);
        free(latest[i]);
    }
    vs_queries_drop_named(queries);
}
