/* The members of a parsed object, with their types and ranges checked. */
#include "reader.h"

#include <inttypes.h>
#include <stdio.h>

static json_t *member(struct vs_json_reader *reader, json_t *object, const char *key)
{
    if (key && object && !json_is_object(object))
        vs_read_fail(reader, "expected an object with \"%s\"", key);
    json_t *value = key ? json_object_get(object, key) : object;
    return reader->error || json_is_null(value) ? NULL : value;
}

static void fail_type(struct vs_json_reader *reader, const char *key, const char *wanted)
{
    if (key)
        vs_read_fail(reader, "\"%s\" is not %s", key, wanted);
    else
        vs_read_fail(reader, "an item of an array is not %s", wanted);
}

json_t *vs_get(struct vs_json_reader *reader, json_t *object, const char *key, json_type type)
{
    json_t *value = member(reader, object, key);
    if (!value || json_typeof(value) == type)
        return value;
    fail_type(reader, key,
              type == JSON_OBJECT   ? "an object"
              : type == JSON_ARRAY  ? "an array"
              : type == JSON_STRING ? "a string"
                                    : "a whole number");
    return NULL;
}

const char *vs_get_text(struct vs_json_reader *reader, json_t *object, const char *key)
{
    return vs_arena_strdup(reader->arena, json_string_value(vs_get(reader, object, key, JSON_STRING)));
}

int64_t vs_get_int(struct vs_json_reader *reader, json_t *object, const char *key, int64_t max, int64_t absent)
{
    json_t *value = vs_get(reader, object, key, JSON_INTEGER);
    if (!value)
        return absent;
    int64_t number = json_integer_value(value);
    if (number >= 0 && number <= max)
        return number;
    char range[48];
    snprintf(range, sizeof range, "between 0 and %" PRId64, max);
    fail_type(reader, key, range);
    return absent;
}

double vs_get_real(struct vs_json_reader *reader, json_t *object, const char *key)
{
    json_t *value = member(reader, object, key);
    if (value && !json_is_number(value))
        fail_type(reader, key, "a number");
    return json_number_value(value);
}

uint64_t vs_get_hex(struct vs_json_reader *reader, json_t *object, const char *key)
{
    const char *text = json_string_value(vs_get(reader, object, key, JSON_STRING));
    uint64_t value = 0;
    if (text && !(vs_starts_with(text, "0x") && vs_scan_hex(&text, &value) && !*text))
        fail_type(reader, key, "a hex number such as \"0x1f\"");
    return value;
}

bool vs_get_bool(struct vs_json_reader *reader, json_t *object, const char *key)
{
    json_t *value = member(reader, object, key);
    if (value && !json_is_boolean(value))
        fail_type(reader, key, "true or false");
    return json_is_true(value);
}

int vs_get_name(struct vs_json_reader *reader, json_t *object, const char *key, const char *const *names, int absent)
{
    const char *text = json_string_value(vs_get(reader, object, key, JSON_STRING));
    int index = text ? vs_name_index(names, text) : -1;
    if (text && index < 0)
        reader->unknown_key = key;
    return index < 0 ? absent : index;
}

struct vs_location *vs_get_location(struct vs_json_reader *reader, json_t *object)
{
    struct vs_location *location = VS_NEW(reader->arena, struct vs_location);
    location->function = vs_get_text(reader, object, "function");
    location->module = vs_get_text(reader, object, "module");
    location->file = vs_get_text(reader, object, "file");
    location->offset = vs_get_hex(reader, object, "offset");
    location->line = (uint32_t)vs_get_int(reader, object, "line", UINT32_MAX, 0);
    location->inlined = vs_get_bool(reader, object, "inlined");
    location->language = vs_get_name(reader, object, "language", vs_language_names, VS_LANGUAGE_NATIVE);
    return location;
}

void vs_get_stamp(struct vs_json_reader *reader, json_t *object, const char **time, struct vs_host *host)
{
    *time = vs_get_text(reader, object, "time");
    json_t *members = vs_get(reader, object, "host", JSON_OBJECT);
    host->name = vs_get_text(reader, members, "name");
    host->kernel = vs_get_text(reader, members, "kernel");
    host->arch = vs_get_text(reader, members, "arch");
}

void vs_get_notices(struct vs_json_reader *reader, json_t *object, vs_notices *notices)
{
    json_t *items = vs_get(reader, object, "notices", JSON_ARRAY);
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        struct vs_notice notice = {vs_get_text(reader, item, "message"), .hint = vs_get_text(reader, item, "hint")};
        if (notice.message)
            VS_APPEND(reader->arena, notices, notice);
    }
}
