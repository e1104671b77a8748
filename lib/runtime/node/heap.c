/* Objects, arrays and strings of V8's heap. */
#include "v8.h"
#include "vstack/base/encoding.h"

#include <stdlib.h>

enum {
    TAG = 1,
    WEAK_BIT = 2,
    MAP_TYPE = 12,
    LONGEST_BYTE_ARRAY = 1 << 20,
    LONGEST_TEXT = 1024,
    DEEPEST_STRING = 16,
    BYTE_ORDER_MARK = 0xfeff
};

/* A string's type is a set of bits. */
enum {
    FORM_MASK = 7,
    SEQUENTIAL = 0,
    CONS = 1,
    EXTERNAL = 2,
    SLICED = 3,
    THIN = 5,
    ONE_BYTE = 8,
    UNCACHED = 16,
    FIRST_OTHER_TYPE = 128
};
enum {
    STRING_LENGTH = 12,
    STRING_FIRST = 16,
    STRING_SECOND = 24
};

bool vs_v8_read(struct vs_v8 *v8, uint64_t address, void *buffer, size_t size)
{
    size_t cost = 1 + size / 4096;
    if (v8->reads_left < cost)
        return false;
    v8->reads_left -= cost;
    return vs_memory_read(&v8->memory, address, buffer, size);
}

uint64_t vs_v8_field(struct vs_v8 *v8, uint64_t object, int64_t offset)
{
    uint64_t word;
    return vs_v8_is_object(object) && vs_v8_read(v8, object - TAG + (uint64_t)offset, &word, sizeof word) ? word : 0;
}

int vs_v8_type(struct vs_v8 *v8, uint64_t object)
{
    /* An object that has moved has its new address here, without a tag. */
    uint64_t map = vs_v8_field(v8, object, 0);
    uint16_t type;
    return vs_v8_is_object(map) && vs_v8_read(v8, map - TAG + MAP_TYPE, &type, sizeof type) ? type : VS_V8_NO_TYPE;
}

uint64_t vs_v8_item(struct vs_v8 *v8, uint64_t array, int index)
{
    if (index < 0 || index >= vs_v8_smi(vs_v8_field(v8, array, VS_V8_ARRAY_LENGTH)))
        return 0;
    return vs_v8_field(v8, array, VS_V8_ARRAY_ITEMS + (int64_t)index * VS_V8_WORD) & ~(uint64_t)WEAK_BIT;
}

uint8_t *vs_v8_bytes(struct vs_v8 *v8, uint64_t array, size_t *size)
{
    int type = vs_v8_type(v8, array);
    int32_t length = vs_v8_smi(vs_v8_field(v8, array, VS_V8_ARRAY_LENGTH));
    *size = 0;
    if ((type != v8->layout.type.byte_array && type != v8->layout.type.trusted_byte_array) || length <= 0 ||
        length > LONGEST_BYTE_ARRAY)
        return NULL;
    uint8_t *bytes = vs_realloc(NULL, (size_t)length, 1);
    if (vs_v8_read(v8, array - TAG + VS_V8_ARRAY_ITEMS, bytes, (size_t)length))
        *size = (size_t)length;
    return bytes;
}

size_t vs_v8_string_length(struct vs_v8 *v8, uint64_t string)
{
    int type = vs_v8_type(v8, string);
    uint32_t length;
    bool is_string = type != VS_V8_NO_TYPE && type < FIRST_OTHER_TYPE;
    return is_string && vs_v8_read(v8, string - TAG + STRING_LENGTH, &length, sizeof length) ? length : 0;
}

static bool read_flat(struct vs_v8 *v8, uint64_t start, int type, size_t from, size_t count, uint16_t *characters)
{
    if (!(type & ONE_BYTE))
        return vs_v8_read(v8, start + 2 * from, characters, 2 * count);
    if (!vs_v8_read(v8, start + from, characters, count))
        return false;
    for (size_t i = count; i-- > 0;)
        characters[i] = ((const uint8_t *)characters)[i];
    return true;
}

static bool read_string(struct vs_v8 *v8, uint64_t string, size_t from, size_t count, uint16_t *characters, int depth)
{
    if (!count)
        return true;
    if (depth > DEEPEST_STRING || from + count > vs_v8_string_length(v8, string))
        return false;
    int type = vs_v8_type(v8, string);
    if ((type & FORM_MASK) == SEQUENTIAL)
        return read_flat(v8, string - TAG + STRING_FIRST, type, from, count, characters);
    uint64_t first = vs_v8_field(v8, string, STRING_FIRST), second = vs_v8_field(v8, string, STRING_SECOND);
    switch (type & FORM_MASK) {
    case EXTERNAL:
        return !(type & UNCACHED) && read_flat(v8, second, type, from, count, characters);
    case THIN:
        return read_string(v8, first, from, count, characters, depth + 1);
    case SLICED:
        return read_string(v8, first, from + (uint32_t)vs_v8_smi(second), count, characters, depth + 1);
    case CONS: {
        size_t split = vs_v8_string_length(v8, first), head = from < split ? VS_MIN(count, split - from) : 0;
        return read_string(v8, first, from, head, characters, depth + 1) &&
               read_string(v8, second, from + head - split, count - head, characters + head, depth + 1);
    }
    default:
        return false;
    }
}

bool vs_v8_characters(struct vs_v8 *v8, uint64_t string, size_t from, size_t count, uint16_t *characters)
{
    return read_string(v8, string, from, count, characters, 0);
}

char *vs_v8_text(struct vs_v8 *v8, uint64_t string)
{
    uint16_t characters[1 + LONGEST_TEXT] = {BYTE_ORDER_MARK};
    size_t length = vs_v8_string_length(v8, string);
    length = VS_MIN(length, (size_t)LONGEST_TEXT);
    if (!length || !vs_v8_characters(v8, string, 0, length, characters + 1))
        return NULL;
    struct vs_decoded decoded = vs_decode_text((const char *)characters, (1 + length) * sizeof *characters);
    VS_AUTOFREE char *copy = decoded.copy;
    return decoded.text && decoded.size && *decoded.text ? vs_format("%.*s", (int)decoded.size, decoded.text) : NULL;
}
