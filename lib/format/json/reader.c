/* Walks the arrays and objects of a saved document. */
#include "reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MAX_DEPTH = 64,
    /* How much of one object may become a tree, which can take 80 times the room of its text. */
    MAX_TREE_BYTES = 4 << 20,
    RESIDENT_BYTES = 4 << 20, /* a whole number of pages */
};

void vs_read_fail(struct vs_json_reader *reader, const char *format, ...)
{
    if (reader->error)
        return;
    char cause[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t line = 1;
    for (const char *at = reader->start; (at = memchr(at, '\n', (size_t)(reader->at - at))); at++)
        line++;
    reader->error = vs_error_new("%s (near line %zu)", cause, line);
}

static void fail_syntax(struct vs_json_reader *reader, const char *wanted)
{
    if (reader->at == reader->end)
        vs_read_fail(reader, "it is cut off before its end");
    else
        vs_read_fail(reader, "invalid JSON: expected %s", wanted);
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* The next character that is not blank; NUL at the end and after a failure. */
static char peek(struct vs_json_reader *reader)
{
    while (reader->at < reader->end && is_blank(*reader->at))
        reader->at++;
    return reader->error || reader->at == reader->end ? '\0' : *reader->at;
}

bool vs_read_at_end(struct vs_json_reader *reader)
{
    return !peek(reader) && reader->at == reader->end;
}

static bool take(struct vs_json_reader *reader, char c)
{
    bool found = peek(reader) == c;
    reader->at += found;
    return found;
}

static bool expect(struct vs_json_reader *reader, char c, const char *wanted)
{
    bool found = take(reader, c);
    if (!found)
        fail_syntax(reader, wanted);
    return found;
}

/* From an opening quote to just past the closing one; NULL if there is none. */
static const char *past_string(const char *at, const char *end)
{
    for (at++; at < end; at++) {
        if (*at == '"')
            return at + 1;
        if (*at == '\\' && ++at == end)
            break;
    }
    return NULL;
}

/* A string, or a container with all that it holds. */
static void skip_nested(struct vs_json_reader *reader)
{
    const char *at = reader->at;
    int depth = 0;
    do {
        if (*at == '"') {
            at = past_string(at, reader->end);
        } else if (*at == '\0') {
            break;
        } else {
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
            at++;
        }
    } while (at && at < reader->end && depth > 0 && depth <= MAX_DEPTH);
    reader->at = at ? at : reader->end;
    if (depth > MAX_DEPTH)
        vs_read_fail(reader, "it is nested more than %d deep", MAX_DEPTH);
    else if (!at || depth > 0)
        fail_syntax(reader, "text, not a NUL byte");
}

const char *vs_read_skip(struct vs_json_reader *reader)
{
    char first = peek(reader);
    const char *start = reader->at;
    if (first == '"' || first == '{' || first == '[') {
        skip_nested(reader);
    } else if (!reader->error) {
        while (reader->at < reader->end && !strchr(",]} \t\r\n", *reader->at))
            reader->at++;
        if (reader->at == start || reader->at == reader->end)
            fail_syntax(reader, "a value");
    }
    return start;
}

static bool is_plain_string(const char *text, size_t size)
{
    if (text[0] != '"')
        return false;
    for (size_t i = 1; i < size; i++)
        if (text[i] < ' ' || text[i] > '~' || text[i] == '\\')
            return false;
    return true;
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return size == strlen(word) && memcmp(text, word, size) == 0;
}

/* Most of a dump is names and words, for which starting the parser costs more than all else. NULL for any other. */
static json_t *parse_plain(const char *text, size_t size)
{
    return is_plain_string(text, size)    ? json_stringn_nocheck(text + 1, size - 2)
           : is_word(text, size, "null")  ? json_null()
           : is_word(text, size, "false") ? json_false()
                                          : NULL;
}

/* Parses the next value, charging its size to `budget`. */
static json_t *parse(struct vs_json_reader *reader, size_t *budget)
{
    const char *start = vs_read_skip(reader);
    size_t size = (size_t)(reader->at - start);
    if (size > *budget)
        vs_read_fail(reader, "one record is larger than the limit of %d MiB", MAX_TREE_BYTES >> 20);
    if (reader->error)
        return NULL;
    *budget -= size;
    json_error_t error;
    json_t *value = parse_plain(start, size) ?: json_loadb(start, size, JSON_DECODE_ANY, &error);
    if (!value) {
        reader->at = start + VS_MIN((size_t)error.position, size);
        bool nul = json_error_code(&error) == json_error_null_character;
        vs_read_fail(reader, "invalid JSON: %s", nul ? "a string holds a NUL" : error.text);
    }
    return value;
}

bool vs_read_repeat(struct vs_json_reader *reader, const char *object, size_t size)
{
    bool found = peek(reader) && size <= (size_t)(reader->end - reader->at) && memcmp(reader->at, object, size) == 0;
    reader->at += found ? size : 0;
    return found;
}

json_t *vs_read_value(struct vs_json_reader *reader)
{
    size_t budget = MAX_TREE_BYTES;
    return parse(reader, &budget);
}

/* Takes a member's name and the colon after it. */
static json_t *read_key(struct vs_json_reader *reader, size_t *budget)
{
    if (peek(reader) != '"')
        fail_syntax(reader, "a name in quotes");
    json_auto_t *key = parse(reader, budget);
    return expect(reader, ':', "':'") ? json_incref(key) : NULL;
}

/* Pages of a mapped file come back by themselves if they are needed again. */
static void release_pages(struct vs_json_reader *reader)
{
    for (; reader->resident && reader->at - reader->resident > RESIDENT_BYTES; reader->resident += RESIDENT_BYTES)
        madvise((void *)reader->resident, RESIDENT_BYTES, MADV_DONTNEED);
}

void vs_read_list(struct vs_json_reader *reader, const struct vs_json_list *list, void *context)
{
    if (!take(reader, '[')) {
        json_auto_t *value = vs_read_value(reader);
        if (!json_is_null(value))
            vs_read_fail(reader, "\"%s\" is not an array", list->key);
        return;
    }
    if (take(reader, ']'))
        return;
    do {
        list->read_item(reader, (char *)context + list->offset);
        release_pages(reader);
    } while (take(reader, ','));
    expect(reader, ']', "',' or ']'");
}

static void read_member(struct vs_json_reader *reader, json_t *tree, size_t *budget, const struct vs_json_list *lists,
                        void *context)
{
    json_auto_t *key = read_key(reader, budget);
    if (!key)
        return;
    const char *name = json_string_value(key);
    if (json_object_get(tree, name))
        vs_read_fail(reader, "\"%.40s\" is given twice", name);
    while (lists && lists->key && strcmp(lists->key, name) != 0)
        lists++;
    if (lists && lists->key) {
        vs_read_list(reader, lists, context);
        json_object_set_new_nocheck(tree, name, json_null());
    } else {
        json_object_set_new_nocheck(tree, name, parse(reader, budget));
    }
}

json_t *vs_read_object(struct vs_json_reader *reader, const struct vs_json_list *lists, void *context)
{
    if (!expect(reader, '{', "an object"))
        return NULL;
    json_t *tree = json_object();
    if (!tree)
        vs_out_of_memory();
    if (take(reader, '}'))
        return tree;
    size_t budget = MAX_TREE_BYTES;
    do
        read_member(reader, tree, &budget, lists, context);
    while (take(reader, ','));
    expect(reader, '}', "',' or '}'");
    return tree;
}

bool vs_read_seek(struct vs_json_reader *reader, const char *key)
{
    if (reader->error)
        return false;
    reader->at = reader->start;
    if (!expect(reader, '{', "an object") || take(reader, '}'))
        return false;
    size_t budget = MAX_TREE_BYTES;
    do {
        json_auto_t *name = read_key(reader, &budget);
        if (vs_same_text(json_string_value(name), key))
            return true;
        vs_read_skip(reader);
    } while (take(reader, ','));
    expect(reader, '}', "',' or '}'");
    return false;
}
