/* From an offset in code to a character of a script, and from that to a line. */
#include "v8.h"

#include <stdlib.h>

enum {
    SCRIPT_SOURCE = 8,
    SCRIPT_LINE_OFFSET = 24,
    SCRIPT_ID = 64,
    CHUNK = 1 << 16,
    MOST_SOURCE = 64 << 20, /* characters, of all the scripts of a process */
    MOST_LINES = 1 << 21
};

struct vs_v8_position vs_v8_position_unpack(uint64_t packed)
{
    bool is_in_cxx = packed & 1;
    int32_t character = is_in_cxx ? 0 : (int32_t)(packed >> 1 & 0x3fffffff), inlining = packed >> 31 & 0xffff;
    return (struct vs_v8_position){character - 1, inlining - 1};
}

/* Seven bits a byte, with the sign in the lowest bit. */
static bool take_number(struct vs_bytes *table, int64_t *number)
{
    uint64_t bits = 0;
    for (unsigned shift = 0; table->size && shift < 64; shift += 7) {
        uint8_t byte = *table->data;
        *table = vs_bytes_from(*table, 1);
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80)) {
            *number = (int64_t)(bits >> 1 ^ -(bits & 1));
            return true;
        }
    }
    return false;
}

struct vs_v8_position vs_v8_position_find(struct vs_bytes table, int64_t offset)
{
    uint64_t reached = 0, packed = 0; /* the table counts from -1, the function's entry */
    if (offset < 0)
        return VS_V8_NOWHERE;
    for (int64_t code_step, source_step; take_number(&table, &code_step) && take_number(&table, &source_step);) {
        /* The sign only tells an expression from a statement. */
        reached += (uint64_t)(code_step < 0 ? ~code_step : code_step);
        if (reached > (uint64_t)offset + 1)
            break;
        packed += (uint64_t)source_step;
    }
    return vs_v8_position_unpack(packed);
}

/* Whether a line begins at `character`, given the one before it. */
static bool begins_line(uint16_t previous, uint16_t character)
{
    return previous == '\n' || (previous == '\r' && character != '\n') || previous == 0x2028 || previous == 0x2029;
}

/* V8 lists the ends of lines only once it has been asked for a line, but it always keeps the source. */
static vs_v8_lines find_lines(struct vs_v8 *v8, uint64_t source, size_t length)
{
    VS_AUTOFREE uint16_t *chunk = vs_realloc(NULL, CHUNK, sizeof *chunk);
    vs_v8_lines lines = {0};
    uint16_t previous = '\n';
    for (size_t from = 0; from < length; from += CHUNK) {
        size_t count = VS_MIN(length - from, (size_t)CHUNK);
        if (lines.count > MOST_LINES || !vs_v8_characters(v8, source, from, count, chunk)) {
            free(lines.items);
            return (vs_v8_lines){0};
        }
        for (size_t i = 0; i < count; previous = chunk[i++])
            if (begins_line(previous, chunk[i]))
                VS_PUSH(&lines, (uint32_t)(from + i));
    }
    return lines;
}

static const vs_v8_lines *lines_of(struct vs_v8 *v8, uint64_t script, uint64_t source, size_t length)
{
    uint64_t key[] = {script, vs_v8_field(v8, script, SCRIPT_ID), length};
    if (!vs_index_has(&v8->script_numbers, key, sizeof key) && v8->source_read + length > MOST_SOURCE)
        return NULL;
    size_t number = vs_index_bytes(&v8->script_numbers, key, sizeof key);
    if (number == v8->scripts.count) {
        v8->source_read += length;
        vs_v8_lines lines = find_lines(v8, source, length);
        VS_PUSH(&v8->scripts, lines);
    }
    return &v8->scripts.items[number];
}

uint32_t vs_v8_line(struct vs_v8 *v8, uint64_t script, int32_t character)
{
    if (character < 0)
        return 0;
    uint64_t source = vs_v8_field(v8, script, SCRIPT_SOURCE);
    size_t length = vs_v8_string_length(v8, source);
    const vs_v8_lines *lines = (size_t)character < length ? lines_of(v8, script, source, length) : NULL;
    if (!lines || !lines->count)
        return 0;
    size_t begun = 0;
    for (size_t end = lines->count; begun < end;) {
        size_t middle = (begun + end) / 2;
        if (lines->items[middle] <= (uint32_t)character)
            begun = middle + 1;
        else
            end = middle;
    }
    int64_t line = (int64_t)begun + vs_v8_smi(vs_v8_field(v8, script, SCRIPT_LINE_OFFSET));
    return line > 0 ? (uint32_t)line : 0;
}
