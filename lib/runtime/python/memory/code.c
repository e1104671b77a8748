/* Code objects: their names, their three kinds of line table, and their handlers. */
#include "cpython.h"

#include <stdlib.h>

enum {
    UNIT = 2, /* bytes of bytecode */
    LARGEST_TABLE = 4 << 20,
    BLOCK_SIZE = 12, /* of an entry in a frame's stack of blocks, before 3.11 */
    NO_LINE_DELTA = -128,
    /* From 3.11 an entry's first byte is 1KKKKLLL: its kind, and how many units it covers, less one. */
    ENTRY_START = 0x80,
    KIND_SAME_LINE = 10, /* this and the next two add 0, 1 and 2 lines; those below add none */
    KIND_NO_COLUMNS = 13,
    KIND_LONG = 14,
    KIND_NO_LINE = 15,
    MORE_BITS = 0x40
};

/* To 3.9: pairs of the bytes that pass before a change, and the change of line. */
static int64_t line_by_steps(struct vs_bytes table, int64_t line, int64_t offset)
{
    for (size_t at = 0; at + 1 < table.size && (offset -= table.data[at]) >= 0; at += 2)
        line += (int8_t)table.data[at + 1];
    return line;
}

/* 3.10: pairs of the length of a range, and the change of line for it. */
static int64_t line_by_ranges(struct vs_bytes table, int64_t line, int64_t offset)
{
    for (size_t at = 0; at + 1 < table.size; at += 2) {
        int8_t delta = (int8_t)table.data[at + 1];
        line += delta == NO_LINE_DELTA ? 0 : delta;
        if ((offset -= table.data[at]) < 0)
            return delta == NO_LINE_DELTA ? 0 : line;
    }
    return 0;
}

static int64_t signed_varint(struct vs_bytes bytes)
{
    int64_t value = 0;
    for (size_t i = 0; i < bytes.size && i < 6; i++) {
        value |= (int64_t)(bytes.data[i] & (MORE_BITS - 1)) << 6 * i;
        if (!(bytes.data[i] & MORE_BITS))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

static int64_t line_by_entries(struct vs_bytes table, int64_t line, int64_t offset)
{
    for (size_t at = 0; at < table.size; at++) {
        int first = table.data[at], kind = first >> 3 & 15;
        if (!(first & ENTRY_START))
            continue;
        if (kind == KIND_NO_COLUMNS || kind == KIND_LONG)
            line += signed_varint(vs_bytes_from(table, at + 1));
        else if (kind > KIND_SAME_LINE && kind < KIND_NO_COLUMNS)
            line += kind - KIND_SAME_LINE;
        if ((offset -= (int64_t)((first & 7) + 1) * UNIT) < 0)
            return kind == KIND_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t vs_py_line(int minor, struct vs_bytes table, int64_t first_line, int64_t offset)
{
    int64_t line = offset < 0    ? first_line
                   : minor < 10  ? line_by_steps(table, first_line, offset)
                   : minor == 10 ? line_by_ranges(table, first_line, offset)
                                 : line_by_entries(table, first_line, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

/* Where the bytecode begins that holds `position`. Without a GIL, each thread runs a copy of its own. */
static uint64_t bytecode_at(struct vs_py *py, uint64_t code, uint64_t position)
{
    uint64_t copies = py->at.code_copies ? vs_py_word(py, code, py->at.code_copies) : 0;
    uint64_t count = vs_py_word(py, copies, 0), size = vs_py_size(py, code) * UNIT;
    for (int64_t i = 1; (uint64_t)i <= count && i <= VS_PY_MOST_THREADS; i++) {
        uint64_t start = vs_py_word(py, copies, i * VS_PY_WORD);
        if (position - start < size)
            return start;
    }
    return code + py->at.code_bytecode;
}

static int64_t offset_of(struct vs_py *py, uint64_t code, uint64_t position)
{
    return (int64_t)(py->minor < 11 ? position : position - bytecode_at(py, code, position));
}

/* A bytes object of the code, on the heap. Its size is 0 if it cannot be read. */
static uint8_t *read_table(struct vs_py *py, uint64_t code, int32_t member, size_t *size)
{
    uint64_t table = vs_py_word(py, code, member), length = vs_py_size(py, table);
    length = length <= LARGEST_TABLE && vs_py_has_flag(py, table, VS_PY_BYTES) ? length : 0;
    uint8_t *bytes = vs_realloc(NULL, length + 1, 1);
    py->effort_left -= (int64_t)length / VS_PY_WORD;
    *size = vs_py_read(py, table + py->at.bytes_data, bytes, length) ? length : 0;
    return bytes;
}

bool vs_py_place(struct vs_py *py, uint64_t code, uint64_t position, struct vs_py_place *place)
{
    if (!vs_py_is(py, code, "code") || !vs_py_text(py, vs_py_word(py, code, py->at.code_name), &place->function))
        return false;
    vs_py_text(py, vs_py_word(py, code, py->at.code_file), &place->file);
    int64_t offset = offset_of(py, code, position), first_line = vs_py_int(py, code, py->at.code_first_line);
    size_t size;
    VS_AUTOFREE uint8_t *table = read_table(py, code, py->at.code_lines, &size);
    place->started = py->minor < 11 || offset >= (int64_t)vs_py_int(py, code, py->at.code_first_traceable) * UNIT;
    place->line = offset < -UNIT ? 0 : vs_py_line(py->minor, (struct vs_bytes){table, size}, first_line, offset);
    return true;
}

/* In the table of handlers the highest bits come first. */
static int64_t take_varint(struct vs_bytes *bytes)
{
    uint32_t value = 0;
    for (bool more = true; more && bytes->size; *bytes = vs_bytes_from(*bytes, 1)) {
        value = value << 6 | (*bytes->data & (MORE_BITS - 1));
        more = *bytes->data & MORE_BITS;
    }
    return value;
}

int64_t vs_py_guarded_depth(struct vs_py *py, const struct vs_py_frame *frame)
{
    if (py->minor < 11) {
        int64_t blocks = vs_py_int(py, frame->address, py->at.frame_block_count);
        return blocks > 0 ? vs_py_int(py, frame->address, py->at.frame_block_level + (blocks - 1) * BLOCK_SIZE) : 0;
    }
    size_t size;
    VS_AUTOFREE uint8_t *table = read_table(py, frame->code, py->at.code_handlers, &size);
    int64_t unit = offset_of(py, frame->code, frame->position) / UNIT;
    for (struct vs_bytes rest = {table, size}; rest.size;) {
        int64_t start = take_varint(&rest), length = take_varint(&rest);
        take_varint(&rest); /* the handler */
        int64_t depth = take_varint(&rest) >> 1;
        if (unit >= start && unit < start + length)
            return depth;
    }
    return 0;
}
