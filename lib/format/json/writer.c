/* JSON is written as it goes: a tree of a large dump would take longer to build than the dump itself. */
#include "vstack/format/format.h"

#include <math.h>
#include <string.h>

static void new_line(struct vs_json *json)
{
    vs_out_char(json->out, '\n');
    vs_out_repeat(json->out, ' ', json->depth);
}

/* A large dump has a million items, so each asks the sink for room only once. */
static void begin_item(struct vs_json *json, const char *key)
{
    size_t length = key ? strlen(key) : 0;
    char *start = vs_out_reserve(json->out, strlen(",\n\"\": ") + json->depth + length), *at = start;
    if (json->has_items)
        *at++ = ',';
    if (json->has_items && json->flat_from)
        *at++ = ' ';
    if (json->depth && !json->flat_from) {
        *at++ = '\n';
        at = (char *)memset(at, ' ', json->depth) + json->depth;
    }
    if (key) {
        *at++ = '"';
        at = stpcpy(mempcpy(at, key, length), "\": ");
    }
    json->out->size += (size_t)(at - start);
    json->has_items = true;
}

static void open_container(struct vs_json *json, const char *key, enum vs_json_layout layout, bool array)
{
    begin_item(json, key);
    vs_out_char(json->out, array ? '[' : '{');
    json->depth++;
    json->arrays = json->arrays << 1 | array;
    json->has_items = false;
    if (layout == VS_JSON_FLAT && !json->flat_from)
        json->flat_from = json->depth;
}

void vs_json_object(struct vs_json *json, const char *key, enum vs_json_layout layout)
{
    open_container(json, key, layout, false);
}

void vs_json_array(struct vs_json *json, const char *key, enum vs_json_layout layout)
{
    open_container(json, key, layout, true);
}

void vs_json_end(struct vs_json *json)
{
    json->depth--;
    if (json->has_items && !json->flat_from)
        new_line(json);
    if (json->flat_from > json->depth)
        json->flat_from = 0;
    vs_out_char(json->out, json->arrays & 1 ? ']' : '}');
    json->arrays >>= 1;
    json->has_items = true;
    if (json->depth == 0)
        vs_out_char(json->out, '\n');
}

void vs_json_document(struct vs_json *json, const char *format)
{
    vs_json_object(json, NULL, VS_JSON_LINES);
    vs_json_string(json, "format", format);
    vs_json_int(json, "version", VS_JSON_VERSION);
}

void vs_json_stamp(struct vs_json *json, const char *time, const struct vs_host *host)
{
    vs_json_string(json, "time", time);
    vs_json_object(json, "host", VS_JSON_FLAT);
    vs_json_string(json, "name", host->name);
    vs_json_string(json, "kernel", host->kernel);
    vs_json_string(json, "arch", host->arch);
    vs_json_end(json);
}

void vs_json_notices(struct vs_json *json, const vs_notices *notices)
{
    vs_json_array(json, "notices", VS_JSON_LINES);
    VS_EACH (notice, notices) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_string(json, "message", notice->message);
        vs_json_string(json, "hint", notice->hint);
        vs_json_end(json);
    }
    vs_json_end(json);
}

void vs_json_string(struct vs_json *json, const char *key, const char *text)
{
    if (!text) {
        vs_json_null(json, key);
        return;
    }
    begin_item(json, key);
    vs_out_char(json->out, '"');
    vs_out_escaped(json->out, text, json->in_script ? VS_ESCAPE_SCRIPT : VS_ESCAPE_JSON);
    vs_out_char(json->out, '"');
}

void vs_json_int(struct vs_json *json, const char *key, int64_t value)
{
    begin_item(json, key);
    if (value < 0)
        vs_out_char(json->out, '-');
    vs_out_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void vs_json_uint(struct vs_json *json, const char *key, uint64_t value)
{
    begin_item(json, key);
    vs_out_decimal(json->out, value);
}

void vs_json_known(struct vs_json *json, const char *key, int64_t value)
{
    if (value == VS_UNKNOWN)
        vs_json_null(json, key);
    else
        vs_json_int(json, key, value);
}

void vs_json_hex(struct vs_json *json, const char *key, uint64_t value)
{
    begin_item(json, key);
    vs_out_char(json->out, '"');
    vs_out_hex(json->out, value);
    vs_out_char(json->out, '"');
}

void vs_json_real(struct vs_json *json, const char *key, double value)
{
    if (!isfinite(value)) {
        vs_json_null(json, key);
        return;
    }
    begin_item(json, key);
    vs_out_printf(json->out, "%.9g", value);
}

void vs_json_bool(struct vs_json *json, const char *key, bool value)
{
    if (value)
        vs_json_raw(json, key, "true", strlen("true"));
    else
        vs_json_raw(json, key, "false", strlen("false"));
}

void vs_json_null(struct vs_json *json, const char *key)
{
    vs_json_raw(json, key, "null", 4);
}

void vs_json_raw(struct vs_json *json, const char *key, const char *bytes, size_t size)
{
    begin_item(json, key);
    vs_out_bytes(json->out, bytes, size);
}
