/* Numbers in text, and small questions about strings. */
#include "vstack/base/base.h"

#include <string.h>

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

static inline bool scan(const char **cursor, unsigned base, uint64_t *value)
{
    const char *at = *cursor;
    while (*at == ' ' || *at == '\t')
        at++;
    if (base == 16 && at[0] == '0' && at[1] == 'x')
        at += 2;
    if (digit_value(*at) >= base)
        return false;
    uint64_t number = 0;
    for (unsigned digit; (digit = digit_value(*at)) < base; at++)
        if (__builtin_mul_overflow(number, base, &number) || __builtin_add_overflow(number, digit, &number))
            return false;
    *value = number;
    *cursor = at;
    return true;
}

bool vs_scan_decimal(const char **cursor, uint64_t *value)
{
    return scan(cursor, 10, value);
}

bool vs_scan_hex(const char **cursor, uint64_t *value)
{
    return scan(cursor, 16, value);
}

bool vs_parse_pid(const char *text, pid_t *pid)
{
    uint64_t number;
    if (digit_value(*text) >= 10 || !vs_scan_decimal(&text, &number) || *text || number < 1 || number > INT32_MAX)
        return false;
    *pid = (pid_t)number;
    return true;
}

bool vs_starts_with(const char *text, const char *prefix)
{
    return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

bool vs_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool vs_has_word(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if (at > list && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const char *vs_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *vs_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
