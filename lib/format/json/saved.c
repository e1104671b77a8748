/* Finds the JSON in a saved file, and hands it to the reader of its kind. */
#include "reader.h"
#include "vstack/base/encoding.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *format;
    void (*read)(struct vs_json_reader *reader, struct vs_saved *saved);
} documents[] = {
    {"vstack-dump", vs_read_dump},
    {"vstack-profile", vs_read_profile},
    {"vstack-count", vs_read_profile},
};

static bool begins(const char *bytes, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static const char *decompressor_for(const char *bytes, size_t size)
{
    static const char *const decompressors[][2] = {
        {"\x1f\x8b", "gzip"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\3757zXZ", "xz"}, {"BZh", "bzip2"}, {"\4\"M\30", "lz4"}};
    for (size_t i = 0; i < VS_COUNT(decompressors); i++)
        if (begins(bytes, size, decompressors[i][0]))
            return decompressors[i][1];
    return NULL;
}

/* The remarks of ssh and kubectl. The last follows each dump that proves a hang, since its status is 4. */
static bool is_from_collector(const char *line, size_t size)
{
    return begins(line, size, "Warning: Permanently added ") || begins(line, size, "Connection to ") ||
           begins(line, size, "Shared connection to ") || begins(line, size, "Defaulted container ") ||
           begins(line, size, "command terminated with exit code ");
}

/* What `2>&1` puts around a document, and what a ticket does. No line of JSON starts like that. */
static bool is_wrapping(const char *line, size_t size)
{
    return begins(line, size, "vstack: ") || begins(line, size, "hint: ") || begins(line, size, "debug: ") ||
           begins(line, size, "```") || is_from_collector(line, size);
}

static void skip_wrapping(const char **bytes, size_t *size)
{
    while (is_wrapping(*bytes, *size)) {
        const char *end = memchr(*bytes, '\n', *size);
        size_t length = end ? (size_t)(end + 1 - *bytes) : *size;
        *bytes += length;
        *size -= length;
    }
}

static bool only_wrapping_follows(struct vs_json_reader *reader)
{
    while (!vs_read_at_end(reader)) {
        size_t size = (size_t)(reader->end - reader->at);
        if (reader->error || !is_wrapping(reader->at, size))
            return false;
        skip_wrapping(&reader->at, &size);
    }
    return true;
}

/* Refuses what shows in its first bytes to be no JSON. */
static struct vs_error *check_start(const struct vs_decoded *file)
{
    const char *bytes = file->text;
    size_t size = file->size;
    if (!bytes)
        return vs_error_new("it begins with the byte order mark of UTF-16, but is not valid UTF-16");
    const char *decompressor = decompressor_for(bytes, size);
    if (decompressor)
        return vs_error_hint(vs_error_new("it is compressed"), "unpack it first, with %s -d", decompressor);
    if (begins(bytes, size, ELFMAG))
        return vs_error_hint(vs_error_new("it is an ELF file, not JSON that vstack saved"),
                             "open a core by itself, and save its dump with --json");
    skip_wrapping(&bytes, &size);
    struct vs_json_reader reader = {.start = bytes, .end = bytes + size, .at = bytes};
    if (vs_read_at_end(&reader))
        return NULL;
    char first = *reader.at;
    const char *hint = first >= '1' && first <= '9' ? "for a file that holds a PID, use --pidfile"
                                                    : "only what was saved with --json can be opened again";
    return first == '{' ? NULL
                        : vs_error_hint(vs_error_new("it is neither a core nor JSON that vstack saved"), "%s", hint);
}

struct vs_error *vs_saved_sniff(const char *bytes, size_t size)
{
    struct vs_decoded file = vs_decode_text(bytes, size);
    struct vs_error *error = check_start(&file);
    free(file.copy);
    return error;
}

static json_t *top_member(struct vs_json_reader *reader, const char *key)
{
    return vs_read_seek(reader, key) ? vs_read_value(reader) : NULL;
}

static struct vs_error *check_version(struct vs_json_reader *reader)
{
    json_auto_t *version = top_member(reader, "version");
    json_int_t number = json_integer_value(version);
    if (reader->error)
        return reader->error;
    if (number < 1)
        return vs_error_new("its \"version\" is missing or not a number from 1 up");
    if (number > VS_JSON_VERSION)
        return vs_error_hint(vs_error_new("it has format version %lld, and this vstack reads up to version %d",
                                          (long long)number, VS_JSON_VERSION),
                             "open it with a newer vstack");
    return NULL;
}

static struct vs_error *read_document(struct vs_json_reader *reader, struct vs_saved *saved)
{
    json_auto_t *format = top_member(reader, "format");
    const char *name = json_string_value(format);
    if (reader->error)
        return reader->error;
    size_t kind = 0;
    while (kind < VS_COUNT(documents) && !vs_same_text(documents[kind].format, name))
        kind++;
    if (kind == VS_COUNT(documents))
        return name && vs_starts_with(name, "vstack-")
                   ? vs_error_new("its format is %.40s, not a dump, profile or count", name)
                   : vs_error_new("it is JSON, but not a dump, profile or count that vstack saved");
    struct vs_error *error = check_version(reader);
    if (error)
        return error;
    reader->at = reader->start;
    documents[kind].read(reader, saved);
    if (!only_wrapping_follows(reader))
        vs_read_fail(reader, "more text follows the end of the JSON; a file holds one document");
    return reader->error;
}

static struct vs_error *parse(const char *bytes, size_t size, bool mapped, struct vs_arena *arena,
                              struct vs_saved *saved)
{
    *saved = (struct vs_saved){0};
    struct vs_decoded file = vs_decode_text(bytes, size);
    VS_AUTOFREE char *copy = file.copy;
    struct vs_error *error = check_start(&file);
    if (error)
        return error;
    bool wrapped = is_wrapping(file.text, file.size);
    skip_wrapping(&file.text, &file.size);
    struct vs_json_reader reader = {.start = file.text, .end = file.text + file.size, .at = file.text, .arena = arena};
    reader.resident = mapped && !copy ? bytes : NULL;
    error = vs_read_at_end(&reader) ? vs_error_new(wrapped ? "it holds messages, but no report" : "it is empty")
                                    : read_document(&reader, saved);
    if (error)
        *saved = (struct vs_saved){0};
    return error;
}

struct vs_error *vs_saved_parse(const char *bytes, size_t size, struct vs_arena *arena, struct vs_saved *saved)
{
    return parse(bytes, size, false, arena, saved);
}

struct vs_error *vs_saved_parse_mapping(const char *bytes, size_t size, struct vs_arena *arena, struct vs_saved *saved)
{
    return parse(bytes, size, true, arena, saved);
}
