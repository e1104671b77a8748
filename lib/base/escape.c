/* Escaping a target's text for each format. */
#include "vstack/base/escape.h"

#include <stdio.h>
#include <string.h>
#include <unistr.h>

enum {
    SPELLING_SIZE = 24
};

/* C0 and C1 controls, line separators, the marks that reverse the direction of text, and what XML forbids. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static bool is_json(enum vs_escape mode)
{
    return mode == VS_ESCAPE_JSON || mode == VS_ESCAPE_SCRIPT;
}

static bool doubles_backslashes(enum vs_escape mode)
{
    return is_json(mode) || mode == VS_ESCAPE_DOT;
}

/* What stands for a printable character that has a meaning in the format, or NULL. */
static const char *replacement(uint32_t code, enum vs_escape mode)
{
    bool html = mode == VS_ESCAPE_HTML;
    switch (code) {
    case '"':
        return html ? "&quot;" : doubles_backslashes(mode) ? "\\\"" : NULL;
    case '\\':
        return doubles_backslashes(mode) ? "\\\\" : NULL;
    case '&':
        return html || mode == VS_ESCAPE_DOT ? "&amp;" : mode == VS_ESCAPE_SCRIPT ? "\\u0026" : NULL;
    case '\'':
        return html ? "&#39;" : NULL;
    case '<':
        return html ? "&lt;" : mode == VS_ESCAPE_SCRIPT ? "\\u003c" : NULL;
    case '>':
        return html ? "&gt;" : NULL;
    case ';':
        return mode == VS_ESCAPE_FOLDED ? ":" : NULL;
    default:
        return NULL;
    }
}

static const char *spell_bytes(const unsigned char *bytes, size_t length, enum vs_escape mode, char *spelling)
{
    char *end = spelling;
    for (size_t i = 0; i < length; i++)
        end += sprintf(end, "%sx%02x", doubles_backslashes(mode) ? "\\\\" : "\\", bytes[i]);
    return spelling;
}

/* What stands for the character at `bytes`, or NULL if it may stay. `length` is how many bytes it takes up. */
static const char *spell(const unsigned char *bytes, enum vs_escape mode, size_t *length, char *spelling)
{
    uint32_t code = *bytes;
    int decoded = code < 0x80 ? 1 : u8_strmbtouc(&code, bytes);
    *length = (size_t)VS_MAX(decoded, 1);
    if (decoded < 0)
        return spell_bytes(bytes, 1, mode, spelling);
    if (!is_control(code) || mode == VS_ESCAPE_UTF8)
        return replacement(code, mode);
    if (!is_json(mode))
        return spell_bytes(bytes, *length, mode, spelling);
    snprintf(spelling, SPELLING_SIZE, "\\u%04x", (unsigned)code);
    return spelling;
}

/* Letters, digits, '_', '.' and '/' among others: most of any name or path. */
static bool is_plain_everywhere(unsigned char byte)
{
    return (byte >= '?' && byte < 0x7f && byte != '\\') || (byte >= '(' && byte <= ':');
}

void vs_escape_each(const char *text, enum vs_escape mode, void (*emit)(void *context, const char *bytes, size_t size),
                    void *context)
{
    const char *plain = text;
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        if (is_plain_everywhere(byte)) {
            text++;
            continue;
        }
        char buffer[SPELLING_SIZE];
        size_t length;
        const char *spelling = spell((const unsigned char *)text, mode, &length, buffer);
        if (spelling) {
            emit(context, plain, (size_t)(text - plain));
            emit(context, spelling, strlen(spelling));
            plain = text + length;
        }
        text += length;
    }
    emit(context, plain, (size_t)(text - plain));
}

static void measure(void *total, const char *bytes, size_t size)
{
    (void)bytes;
    *(size_t *)total += size;
}

static void copy(void *cursor, const char *bytes, size_t size)
{
    *(char **)cursor = mempcpy(*(char **)cursor, bytes, size);
}

char *vs_escaped(const char *text, enum vs_escape mode)
{
    size_t size = 1;
    vs_escape_each(text, mode, measure, &size);
    char *escaped = vs_calloc(size, 1), *cursor = escaped;
    vs_escape_each(text, mode, copy, &cursor);
    return escaped;
}
