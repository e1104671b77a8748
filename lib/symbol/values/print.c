/* Values as text. ASCII's control characters, and bytes that are no UTF-8, get the escapes of C here. */
#include "print.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>

/* A longer one is taken for an object that is not yet, or no longer, a string. */
#define IMPLAUSIBLE_LENGTH (UINT64_C(1) << 40)

enum {
    INCOMPLETE_CHARACTER = -2 /* from u8_mbtoucr */
};

struct printer {
    const struct vs_memory *memory;
    struct vs_printed *out;
};

VS_PRINTF(2) static void put(const struct printer *printer, const char *format, ...)
{
    struct vs_printed *out = printer->out;
    size_t room = sizeof out->text - out->length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(out->text + out->length, room, format, arguments);
    va_end(arguments);
    out->length += VS_MIN((size_t)VS_MAX(length, 0), room - 1);
}

static void put_character(const struct printer *printer, uint8_t byte, uint8_t quote)
{
    static const char controls[] = "\a\b\t\n\v\f\r", letters[] = "abtnvfr";
    const char *control = byte ? strchr(controls, byte) : NULL;
    struct vs_printed *out = printer->out;
    if (control)
        put(printer, "\\%c", letters[control - controls]);
    else if (byte == '\\' || byte == quote)
        put(printer, "\\%c", byte);
    else if (byte < ' ' || byte >= 0x7f)
        put(printer, "\\%03o", byte);
    else if (out->length + 1 < sizeof out->text)
        out->text[out->length++] = (char)byte;
}

static void put_text(const struct printer *printer, const uint8_t *bytes, size_t length, bool goes_on)
{
    bool is_cut = goes_on || length > VS_LONGEST_STRING;
    put(printer, "\"");
    for (const uint8_t *end = bytes + VS_MIN(length, (size_t)VS_LONGEST_STRING); bytes < end;) {
        int size = *bytes > 0x7f ? u8_mbtoucr(&(ucs4_t){0}, bytes, (size_t)(end - bytes)) : 1;
        if (size == INCOMPLETE_CHARACTER && is_cut) /* its escapes would suggest that the text is no UTF-8 */
            break;
        if (size > 1)
            put(printer, "%.*s", size, (const char *)bytes);
        else
            put_character(printer, *bytes, '"');
        bytes += VS_MAX(size, 1);
    }
    put(printer, "\"%s", is_cut ? "..." : "");
}

static bool put_c_string(const struct printer *printer, uint64_t address)
{
    uint8_t bytes[VS_LONGEST_STRING + 1];
    size_t read = printer->memory->read(printer->memory->context, address, bytes, sizeof bytes);
    size_t length = strnlen((const char *)bytes, read);
    if (read)
        put_text(printer, bytes, length, length == read);
    return read;
}

static bool put_counted(const struct printer *printer, const struct vs_value_location *text, uint64_t offset,
                        uint64_t length)
{
    uint8_t bytes[VS_LONGEST_STRING];
    size_t shown = VS_MIN(length, sizeof bytes);
    if (length >= IMPLAUSIBLE_LENGTH || !vs_location_read(text, printer->memory, offset, bytes, shown))
        return false;
    put_text(printer, bytes, shown, shown < length);
    return true;
}

static bool put_string(const struct printer *printer, const struct vs_type *type,
                       const struct vs_value_location *object)
{
    const struct vs_memory *memory = printer->memory;
    uint64_t word = type->size, data = 0, length = 0, data_offset = type->data_offset,
             length_offset = type->length_offset;
    if (type->kind == VS_TYPE_LIBCXX_STRING) {
        uint8_t first; /* its low bit marks a long text; the others are the length of a short one */
        if (!vs_location_read(object, memory, 0, &first, 1))
            return false;
        if (!(first & 1))
            return first / 2 < 3 * word && put_counted(printer, object, 1, first / 2);
        length_offset = word;
        data_offset = 2 * word;
    }
    if (!vs_location_read(object, memory, data_offset, &data, word))
        return false;
    bool has_length = type->kind == VS_TYPE_COW_STRING ? vs_memory_word(memory, data - 3 * word, word, &length)
                                                       : vs_location_read(object, memory, length_offset, &length, word);
    struct vs_value_location text = vs_location_in_memory(data);
    return has_length && put_counted(printer, &text, 0, length);
}

static void put_integer(const struct printer *printer, const struct vs_type *type, unsigned __int128 bits)
{
    unsigned spare = 128 - 8 * type->size;
    bool negative = type->is_signed && bits >> (8 * type->size - 1);
    unsigned __int128 magnitude = negative ? -bits << spare >> spare : bits;
    char digits[40] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    put(printer, "%s%s", negative ? "-" : "", first);
}

static void put_float(const struct printer *printer, const struct vs_type *type, unsigned __int128 bits)
{
    union {
        unsigned __int128 bits;
        float single;
        double twice;
        long double extended;
    } number = {bits};
    if (type->size == sizeof number.single)
        put(printer, "%.9g", number.single);
    else if (type->size == sizeof number.twice)
        put(printer, "%.17g", number.twice);
    else
        put(printer, "%.*Lg", LDBL_DECIMAL_DIG, number.extended);
}

/* "(READ | WRITE)", if each enumerator is one bit or none, and together they make up the value. */
static bool put_flags(const struct printer *printer, const struct vs_type *type, uint64_t bits)
{
    uint64_t named = 0;
    VS_EACH (enumerator, &type->enumerators) {
        if (enumerator->value & (enumerator->value - 1))
            return false;
        named |= enumerator->value;
    }
    if (!bits || bits & ~named)
        return false;
    const char *separator = "(";
    VS_EACH (enumerator, &type->enumerators)
        if (bits & enumerator->value) {
            put(printer, "%s%s%s", separator, type->scope, enumerator->name);
            bits &= ~enumerator->value;
            separator = " | ";
        }
    put(printer, ")");
    return true;
}

static void put_enum(const struct printer *printer, const struct vs_type *type, unsigned __int128 bits)
{
    uint64_t mask = type->size < sizeof mask ? (UINT64_C(1) << 8 * type->size) - 1 : UINT64_MAX;
    VS_EACH (enumerator, &type->enumerators)
        if ((enumerator->value & mask) == bits) {
            put(printer, "%s%s", type->scope, enumerator->name);
            return;
        }
    if (bits > UINT64_MAX || !put_flags(printer, type, (uint64_t)bits))
        put_integer(printer, type, bits);
}

static bool is_string(const struct vs_type *type)
{
    return type->kind >= VS_TYPE_STRING;
}

static bool put_value(const struct printer *printer, const struct vs_type *type,
                      const struct vs_value_location *location);

/* The address stands alone if what it leads to cannot be read. */
static void put_pointer(const struct printer *printer, const struct vs_type *type, uint64_t address)
{
    const struct vs_type *target = type->target;
    bool is_reference = type->kind == VS_TYPE_REFERENCE;
    put(printer, "%s0x%" PRIx64, is_reference ? "@" : "", address);
    if (target && target->is_function)
        printer->out->function = address;
    bool is_text = target && !is_reference && target->kind == VS_TYPE_CHARACTER;
    if (!address || !target || !(is_text || is_string(target) || (is_reference && target->kind != VS_TYPE_OTHER)))
        return;
    size_t length = printer->out->length;
    put(printer, is_reference ? ": " : " ");
    struct vs_value_location location = vs_location_in_memory(address);
    if (!(is_text ? put_c_string(printer, address) : put_value(printer, target, &location)))
        printer->out->text[printer->out->length = length] = '\0';
}

static bool put_value(const struct printer *printer, const struct vs_type *type,
                      const struct vs_value_location *location)
{
    if (is_string(type))
        return put_string(printer, type, location);
    unsigned __int128 bits = 0;
    if (type->kind != VS_TYPE_OTHER && !vs_location_read(location, printer->memory, 0, &bits, type->size))
        return false;
    switch (type->kind) {
    case VS_TYPE_BOOLEAN:
        if (bits > 1)
            put_integer(printer, type, bits);
        else
            put(printer, bits ? "true" : "false");
        break;
    case VS_TYPE_CHARACTER:
        put_integer(printer, type, bits);
        put(printer, " '");
        put_character(printer, (uint8_t)bits, '\'');
        put(printer, "'");
        break;
    case VS_TYPE_INTEGER:
        put_integer(printer, type, bits);
        break;
    case VS_TYPE_FLOAT:
        put_float(printer, type, bits);
        break;
    case VS_TYPE_ENUM:
        put_enum(printer, type, bits);
        break;
    case VS_TYPE_POINTER:
    case VS_TYPE_REFERENCE:
        put_pointer(printer, type, (uint64_t)bits);
        break;
    default:
        put(printer, "...");
    }
    return true;
}

bool vs_print_value(const struct vs_type *type, const struct vs_value_location *location,
                    const struct vs_memory *memory, struct vs_printed *out)
{
    out->length = out->function = 0;
    /* Only very many or very long enumerators fill the room. */
    return put_value(&(struct printer){memory, out}, type, location) && out->length + 1 < sizeof out->text;
}
