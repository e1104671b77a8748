/* Types, strings and numbers. */
#include "cpython.h"

#include <string.h>
#include <unistr.h>

enum {
    /* A str's state, after the bits that say whether it is interned. */
    WIDTH_MASK = 7,
    IS_COMPACT = 1 << 3,
    IS_ASCII = 1 << 4,
    /* A byte of a file name that is not UTF-8 is kept as this code point plus the byte. */
    ESCAPED_BYTES = 0xdc00,
    DIGIT_BITS = 30,
    MOST_DIGITS = 3,
    SIGN_BITS = 3 /* below the number of digits, from 3.12 */
};

uint64_t vs_py_type(struct vs_py *py, uint64_t object)
{
    return object % VS_PY_WORD ? 0 : vs_py_word(py, object, py->at.object_type);
}

bool vs_py_has_flag(struct vs_py *py, uint64_t object, enum vs_py_type_flag flag)
{
    return vs_py_word(py, vs_py_type(py, object), py->at.type_flags) & flag;
}

bool vs_py_is(struct vs_py *py, uint64_t object, const char *type_name)
{
    return vs_py_string_is(py, vs_py_word(py, vs_py_type(py, object), py->at.type_name), type_name);
}

uint64_t vs_py_member(struct vs_py *py, uint64_t object, int index)
{
    return vs_py_word(py, object, py->at.object_size + index * VS_PY_WORD);
}

uint64_t vs_py_size(struct vs_py *py, uint64_t object)
{
    return vs_py_member(py, object, 0);
}

/* Returns where the characters of a str are, or 0. */
static uint64_t characters_of(struct vs_py *py, uint64_t object, size_t *width)
{
    if (!vs_py_has_flag(py, object, VS_PY_STR))
        return 0;
    uint32_t state = (uint32_t)vs_py_int(py, object, py->at.text_state) >> (py->free_threaded ? 8 : 2);
    *width = state & WIDTH_MASK;
    if (*width != 1 && *width != 2 && *width != 4)
        return 0;
    if (!(state & IS_COMPACT))
        return vs_py_word(py, object, py->at.text_compact);
    return object + (state & IS_ASCII ? py->at.text_ascii : py->at.text_compact);
}

/* Returns the bytes written, or 0 if they do not fit. */
static size_t encode(uint32_t character, uint8_t *to, size_t room)
{
    if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xff && room) {
        *to = (uint8_t)character;
        return 1;
    }
    int length = u8_uctomb(to, character, (int)room);
    if (length == -1 || !character)
        length = u8_uctomb(to, '?', (int)room);
    return length < 0 ? 0 : (size_t)length;
}

bool vs_py_text(struct vs_py *py, uint64_t object, struct vs_py_text *text)
{
    uint8_t raw[sizeof text->text * sizeof(uint32_t)];
    size_t width = 0, used = 0, length = 1;
    uint64_t characters = characters_of(py, object, &width), count = vs_py_size(py, object);
    count = VS_MIN(count, sizeof text->text);
    bool readable = characters && vs_py_read(py, characters, raw, count * width);
    for (size_t i = 0; readable && length && i < count; i++) {
        uint32_t character = 0;
        memcpy(&character, raw + i * width, width);
        used += length = encode(character, (uint8_t *)text->text + used, sizeof text->text - 1 - used);
    }
    text->text[used] = '\0';
    return readable;
}

bool vs_py_text_is(struct vs_py *py, uint64_t object, const char *ascii)
{
    size_t width = 0;
    return vs_py_size(py, object) == strlen(ascii) && vs_py_string_is(py, characters_of(py, object, &width), ascii);
}

uint64_t vs_py_number(struct vs_py *py, uint64_t object)
{
    uint64_t count = vs_py_size(py, object), value = 0;
    if (py->minor >= 12)
        count = count % 4 ? 0 : count >> SIGN_BITS;
    if (count > MOST_DIGITS || !vs_py_has_flag(py, object, VS_PY_INT))
        return 0;
    while (count--) {
        if (value >> (64 - DIGIT_BITS))
            return 0;
        value = value << DIGIT_BITS | (uint32_t)vs_py_int(py, object, py->at.object_size + VS_PY_WORD + 4 * (int)count);
    }
    return value;
}
