/* Reads DWARF's numbers and strings in order. After a read past the end, every read gives 0 or NULL. */
#pragma once

#include "vstack/module/module.h"

#include <string.h>

struct vs_reader {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct vs_reader vs_reader_of(struct vs_bytes bytes)
{
    return (struct vs_reader){.at = bytes.data, .left = bytes.size};
}

static inline void vs_reader_fail(struct vs_reader *reader)
{
    reader->left = 0;
    reader->failed = true;
}

static inline struct vs_bytes vs_take_bytes(struct vs_reader *reader, uint64_t size)
{
    if (size > reader->left)
        vs_reader_fail(reader);
    if (!size || reader->failed)
        return VS_NO_BYTES;
    struct vs_bytes bytes = {reader->at, size};
    reader->at += size;
    reader->left -= size;
    return bytes;
}

/* Of a number wider than 8 bytes, the low ones. */
static inline uint64_t vs_take(struct vs_reader *reader, size_t size)
{
    struct vs_bytes bytes = vs_take_bytes(reader, size);
    if (bytes.size == 4 || bytes.size == 8) /* one load */
        return bytes.size == 4 ? vs_bytes_word(bytes, 0, 4) : vs_bytes_word(bytes, 0, 8);
    uint64_t value = 0;
    for (size_t i = VS_MIN(bytes.size, sizeof value); i-- > 0;)
        value = value << 8 | bytes.data[i];
    return value;
}

static inline uint64_t vs_take_leb(struct vs_reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (size_t shift = 0; reader->left;) {
        uint8_t byte = *reader->at++;
        reader->left--;
        if (shift < 64)
            value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (byte < 0x80)
            return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
    }
    vs_reader_fail(reader);
    return 0;
}

static inline uint64_t vs_take_unsigned(struct vs_reader *reader)
{
    return vs_take_leb(reader, false);
}

/* In two's complement, so that sums wrap. */
static inline uint64_t vs_take_signed(struct vs_reader *reader)
{
    return vs_take_leb(reader, true);
}

static inline const char *vs_take_string(struct vs_reader *reader)
{
    size_t length = reader->left ? strnlen((const char *)reader->at, reader->left) : 0;
    return (const char *)vs_take_bytes(reader, length + 1).data;
}

/* Every table starts with its length, whose form also tells how wide the offsets in it are. */
static inline uint64_t vs_take_length(struct vs_reader *reader, uint8_t *offset_size)
{
    uint64_t length = vs_take(reader, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return length == UINT32_MAX ? vs_take(reader, 8) : length;
}

/* Takes a whole table, and returns a reader of what follows its length. */
static inline struct vs_reader vs_take_table(struct vs_reader *reader, uint8_t *offset_size)
{
    uint64_t length = vs_take_length(reader, offset_size);
    return vs_reader_of(vs_take_bytes(reader, length));
}
