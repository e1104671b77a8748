/* pprof's profile.proto, gzipped. It needs only two of protobuf's wire types, and its fields may come in any order,
 * so each string, function and location is written when it is first used. */
#include "format/profile_wording.h"

#include <libdeflate.h>

/* The numbers of the fields, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,

    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILE = 4,
};

enum {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
    GZIP_LEVEL = 1,
};

#define MESSAGE(name) VS_CLEANUP(vs_out_discard) struct vs_out name = VS_OUT_MEMORY

struct encoder {
    struct vs_out top;
    struct vs_arena *arena;
    struct vs_index strings, mappings, functions, locations;
    struct vs_index names; /* of the made-up locations of tallies without a stack */
    VS_VEC(struct vs_location *) named_locations;
};

static void put_varint(struct vs_out *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        vs_out_char(out, (char)(value | 0x80));
    vs_out_char(out, (char)value);
}

static void put_number(struct vs_out *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, value);
}

static void put_message(struct vs_out *out, unsigned field, struct vs_out *message)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, message->size);
    vs_out_bytes(out, vs_out_string(message), message->size);
}

/* Sets `*id` to the key's number, counted from 1 as pprof's IDs are. Returns whether the key is new. */
static bool is_new(struct vs_index *index, const void *key, size_t size, uint64_t *id)
{
    size_t known = index->count;
    *id = vs_index_bytes(index, key, size) + 1;
    return *id > known;
}

static uint64_t string_of(struct encoder *encoder, const char *text)
{
    text = text ? text : "";
    size_t known = encoder->strings.count, number = vs_index_text(&encoder->strings, text);
    if (number == known) {
        MESSAGE(safe);
        vs_out_escaped(&safe, text, VS_ESCAPE_TERMINAL); /* pprof prints names as they are */
        put_message(&encoder->top, PROFILE_STRING, &safe);
    }
    return number;
}

static uint64_t mapping_of(struct encoder *encoder, const char *module)
{
    uint64_t file = string_of(encoder, module), id;
    if (is_new(&encoder->mappings, &file, sizeof file, &id)) {
        MESSAGE(mapping);
        put_number(&mapping, MAPPING_ID, id);
        put_number(&mapping, MAPPING_FILE, file);
        put_number(&mapping, MAPPING_HAS_FUNCTIONS, true); /* or pprof would look for the file */
        put_message(&encoder->top, PROFILE_MAPPING, &mapping);
    }
    return id;
}

static uint64_t function_of(struct encoder *encoder, const struct vs_location *location)
{
    uint64_t strings[3], id;
    strings[0] = string_of(encoder, vs_location_key(encoder->arena, location));
    strings[1] = string_of(encoder, location->function);
    strings[2] = string_of(encoder, location->file);
    if (is_new(&encoder->functions, strings, sizeof strings, &id)) {
        MESSAGE(function);
        put_number(&function, FUNCTION_ID, id);
        put_number(&function, FUNCTION_NAME, strings[0]);
        put_number(&function, FUNCTION_SYSTEM_NAME, strings[1]);
        put_number(&function, FUNCTION_FILE, strings[2]);
        put_message(&encoder->top, PROFILE_FUNCTION, &function);
    }
    return id;
}

static uint64_t location_of(struct encoder *encoder, const struct vs_location *location)
{
    uint64_t address = (uintptr_t)location, id;
    if (is_new(&encoder->locations, &address, sizeof address, &id)) {
        MESSAGE(line);
        put_number(&line, LINE_FUNCTION, function_of(encoder, location));
        put_number(&line, LINE_NUMBER, location->line);
        MESSAGE(message);
        put_number(&message, LOCATION_ID, id);
        put_number(&message, LOCATION_MAPPING, mapping_of(encoder, location->module));
        put_number(&message, LOCATION_ADDRESS, location->offset);
        put_message(&message, LOCATION_LINE, &line);
        put_message(&encoder->top, PROFILE_LOCATION, &message);
    }
    return id;
}

static const struct vs_location *location_named(struct encoder *encoder, const char *name)
{
    size_t number = vs_index_text(&encoder->names, name);
    if (number == encoder->named_locations.count) {
        VS_APPEND(encoder->arena, &encoder->named_locations, VS_NEW(encoder->arena, struct vs_location));
        encoder->named_locations.items[number]->function = name;
    }
    return encoder->named_locations.items[number];
}

static void put_label(struct encoder *encoder, struct vs_out *sample, const struct vs_tally *tally, enum vs_key key)
{
    MESSAGE(label);
    put_number(&label, LABEL_KEY, string_of(encoder, vs_key_names[key]));
    put_number(&label, LABEL_TEXT, string_of(encoder, vs_tally_key(encoder->arena, tally, key, VS_WITH_IDS)));
    put_message(sample, SAMPLE_LABEL, &label);
}

static uint64_t period_of(const struct vs_profile *profile)
{
    return profile->rate_hz ? (uint64_t)VS_SECOND / profile->rate_hz : 0;
}

static void put_sample(struct encoder *encoder, const struct vs_profile *profile, const struct vs_tally *tally)
{
    MESSAGE(locations);
    if (vs_tally_has_stack(tally)) {
        VS_EACH (location, tally->stack)
            put_varint(&locations, location_of(encoder, *location));
    } else {
        const char *name = vs_tally_key(encoder->arena, tally, VS_KEY_FUNCTION, VS_WITH_IDS);
        put_varint(&locations, location_of(encoder, location_named(encoder, name)));
    }

    MESSAGE(sample);
    put_message(&sample, SAMPLE_LOCATIONS, &locations);
    put_number(&sample, SAMPLE_VALUE, tally->count);
    if (vs_profile_is_count(profile))
        put_number(&sample, SAMPLE_VALUE, tally->errors);
    put_number(&sample, SAMPLE_VALUE,
               vs_profile_is_count(profile) ? tally->time_ns : tally->count * period_of(profile));

    put_label(encoder, &sample, tally, VS_KEY_PROCESS);
    put_label(encoder, &sample, tally, VS_KEY_THREAD);
    if (tally->cpu != VS_UNKNOWN)
        put_label(encoder, &sample, tally, VS_KEY_CPU);
    if (tally->syscall)
        put_label(encoder, &sample, tally, VS_KEY_SYSCALL);
    if (tally->file)
        put_label(encoder, &sample, tally, VS_KEY_FILE);
    put_message(&encoder->top, PROFILE_SAMPLE, &sample);
}

static void put_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
    MESSAGE(type);
    put_number(&type, TYPE_NAME, string_of(encoder, name));
    put_number(&type, TYPE_UNIT, string_of(encoder, unit));
    put_message(&encoder->top, field, &type);
}

static void put_header(struct encoder *encoder, const struct vs_profile *profile)
{
    string_of(encoder, ""); /* must be the first */
    put_type(encoder, PROFILE_SAMPLE_TYPE, vs_profile_unit(profile), "count");
    if (vs_profile_is_count(profile)) {
        put_type(encoder, PROFILE_SAMPLE_TYPE, "errors", "count");
        put_type(encoder, PROFILE_SAMPLE_TYPE, "time", "nanoseconds");
        put_number(&encoder->top, PROFILE_DEFAULT_TYPE, string_of(encoder, vs_profile_unit(profile)));
    } else {
        put_type(encoder, PROFILE_SAMPLE_TYPE, vs_profile_kind_names[profile->kind], "nanoseconds");
        put_type(encoder, PROFILE_PERIOD_TYPE, vs_profile_kind_names[profile->kind], "nanoseconds");
        put_number(&encoder->top, PROFILE_PERIOD, period_of(profile));
    }

    int64_t start;
    if (vs_time_parse(profile->time, &start))
        put_number(&encoder->top, PROFILE_TIME, (uint64_t)start * VS_SECOND);
    put_number(&encoder->top, PROFILE_DURATION, (uint64_t)profile->duration_ns);
    vs_strings warnings = vs_profile_warnings(encoder->arena, profile, "vstack said why on stderr");
    VS_EACH (warning, &warnings)
        put_number(&encoder->top, PROFILE_COMMENT, string_of(encoder, *warning));
}

/* pprof takes the first mapping for the program, which is where stacks most often start. */
static void put_program(struct encoder *encoder, const struct vs_profile *profile)
{
    VS_EACH (stack, &profile->stacks) {
        const struct vs_location *outermost = (*stack)->count ? (*stack)->items[(*stack)->count - 1] : NULL;
        if (outermost && vs_same_text(outermost->function, "_start")) {
            mapping_of(encoder, outermost->module);
            return;
        }
    }
}

static void put_gzipped(struct vs_out *out, const char *bytes, size_t size)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        vs_out_of_memory();
    size_t room = libdeflate_gzip_compress_bound(compressor, size);
    VS_AUTOFREE char *packed = vs_calloc(room, 1);
    vs_out_bytes(out, packed, libdeflate_gzip_compress(compressor, bytes, size, packed, room));
    libdeflate_free_compressor(compressor);
}

void vs_profile_pprof(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    (void)view;
    struct encoder encoder = {.top = VS_OUT_MEMORY, .arena = vs_arena_new()};
    put_header(&encoder, profile);
    put_program(&encoder, profile);
    VS_EACH (tally, &profile->tallies)
        put_sample(&encoder, profile, *tally);
    put_gzipped(out, encoder.top.bytes, encoder.top.size);

    struct vs_index *indexes[] = {&encoder.strings, &encoder.mappings, &encoder.functions, &encoder.locations,
                                  &encoder.names};
    for (size_t i = 0; i < VS_COUNT(indexes); i++)
        vs_index_free(indexes[i]);
    vs_out_discard(&encoder.top);
    vs_arena_free(encoder.arena);
}
