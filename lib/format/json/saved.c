/* Tells what a saved file is, whatever an editor or a mail program has done to its encoding. */
#include "reader.h"

#include <elf.h>
#include <string.h>

static const struct {
    const char *format;
    void (*read)(struct vs_json_reader *reader, struct vs_saved *saved);
} documents[] = {
    {"vstack-dump", vs_read_dump},
    {"vstack-profile", vs_read_profile},
    {"vstack-count", vs_read_profile},
};

enum encoding {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG
};

static bool begins(const char *bytes, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool skip(const char **bytes, size_t *size, const char *mark)
{
    if (!begins(*bytes, *size, mark))
        return false;
    *bytes += strlen(mark);
    *size -= strlen(mark);
    return true;
}

/* Passes over a byte order mark. Without one, UTF-16 shows in the NUL half of the first character. */
static enum encoding take_encoding(const char **bytes, size_t *size)
{
    if (skip(bytes, size, "\xff\xfe") || (*size > 1 && (*bytes)[0] && !(*bytes)[1]))
        return UTF16_LITTLE;
    if (skip(bytes, size, "\xfe\xff") || (*size > 1 && !(*bytes)[0] && (*bytes)[1]))
        return UTF16_BIG;
    while (skip(bytes, size, "\xef\xbb\xbf"))
        continue;
    return UTF8;
}

static unsigned unit_at(const char *bytes, enum encoding encoding)
{
    const unsigned char *at = (const unsigned char *)bytes;
    return encoding == UTF8 ? at[0] : encoding == UTF16_LITTLE ? at[0] | at[1] << 8 : at[1] | at[0] << 8;
}

/* Whatever is not ASCII is inside a string, where JSON's own escapes are UTF-16 too. */
static void from_utf16(struct vs_out *out, const char *bytes, size_t size, enum encoding encoding)
{
    for (size_t i = 0; i + 1 < size; i += 2) {
        unsigned unit = unit_at(bytes + i, encoding);
        if (unit >= 0x80)
            vs_out_printf(out, "\\u%04x", unit);
        else
            vs_out_char(out, (char)unit);
        if (!unit) /* no JSON has one, so there is no need to go on */
            return;
    }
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

/* What `2>&1` puts around a document, and what a ticket does. No line of JSON starts like that. */
static bool is_wrapping(const char *line, size_t size)
{
    return begins(line, size, "vstack: ") || begins(line, size, "hint: ") || begins(line, size, "debug: ") ||
           begins(line, size, "```");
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

struct vs_error *vs_saved_sniff(const char *bytes, size_t size)
{
    const char *decompressor = decompressor_for(bytes, size);
    if (decompressor)
        return vs_error_hint(vs_error_new("it is compressed"), "unpack it first, with %s -d", decompressor);
    if (size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0)
        return vs_error_hint(vs_error_new("a core cannot be read from a pipe"), "save it to a file first");
    enum encoding encoding = take_encoding(&bytes, &size);
    skip_wrapping(&bytes, &size);
    size_t step = encoding == UTF8 ? 1 : 2;
    for (size_t i = 0; i + step <= size; i += step) {
        unsigned unit = unit_at(bytes + i, encoding);
        if (unit == '{')
            break;
        if (unit >= '1' && unit <= '9')
            return vs_error_hint(vs_error_new("it is neither a core nor JSON that vstack saved"),
                                 "for a file that holds a PID, use --pidfile");
        if (unit != ' ' && unit != '\t' && unit != '\r' && unit != '\n')
            return vs_error_hint(vs_error_new("it is neither a core nor JSON that vstack saved"),
                                 "only what was saved with --json can be opened again");
    }
    return NULL;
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
    const char *first = bytes;
    *saved = (struct vs_saved){0};
    struct vs_error *error = vs_saved_sniff(bytes, size);
    if (error)
        return error;
    VS_CLEANUP(vs_out_discard) struct vs_out converted = VS_OUT_MEMORY;
    enum encoding encoding = take_encoding(&bytes, &size);
    if (encoding != UTF8) {
        from_utf16(&converted, bytes, size, encoding);
        bytes = vs_out_string(&converted);
        size = converted.size;
    }
    bool wrapped = is_wrapping(bytes, size);
    skip_wrapping(&bytes, &size);
    struct vs_json_reader reader = {.start = bytes, .end = bytes + size, .at = bytes, .arena = arena};
    reader.resident = mapped && encoding == UTF8 ? first : NULL;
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
