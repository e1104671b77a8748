/* Reads back what profile.c wrote. The rows are passed over: they follow from the tallies. */
#include "format/profile_wording.h"
#include "reader.h"

#include <inttypes.h>
#include <string.h>

/* Counts stay exact in a double, and so in every program that reads JSON. */
#define MAX_COUNT (INT64_C(1) << 53)
#define MAX_SECONDS 1e9
/* Stacks refer to names, and tallies to stacks, so a small file could ask for a vast report. */
#define MAX_SPELLED_BYTES (UINT64_C(4) << 30)

struct loader {
    struct vs_json_reader *reader;
    struct vs_profile *profile;
    VS_VEC(const struct vs_location *) locations;
    VS_VEC(uint64_t) location_bytes, stack_bytes; /* about what each takes when spelled out */
    uint64_t spelled_bytes, time_ns;
};

static size_t length_of(const char *text)
{
    return text ? strlen(text) : 0;
}

static void spell(struct loader *loader, uint64_t bytes)
{
    loader->spelled_bytes += bytes;
    if (loader->spelled_bytes > MAX_SPELLED_BYTES)
        vs_read_fail(loader->reader, "its stacks, spelled out, pass the limit of %d GiB",
                     (int)(MAX_SPELLED_BYTES >> 30));
}

/* A position in the array called `name`, which has `count` items; VS_UNKNOWN after a failure. */
static int64_t get_position(struct vs_json_reader *reader, json_t *object, const char *key, const char *name,
                            size_t count)
{
    int64_t position = vs_get_int(reader, object, key, INT64_MAX, VS_UNKNOWN);
    if (position >= 0 && (uint64_t)position < count)
        return position;
    vs_read_fail(reader, "it refers to an item that \"%s\" does not have", name);
    return VS_UNKNOWN;
}

static void read_location(struct vs_json_reader *reader, void *context)
{
    struct loader *loader = context;
    json_auto_t *object = vs_read_object(reader, NULL, NULL);
    struct vs_location *location = vs_get_location(reader, object);
    location->start = vs_get_hex(reader, object, "start");
    location->kernel = vs_get_bool(reader, object, "kernel");
    VS_APPEND(reader->arena, &loader->locations, location);
    VS_APPEND(reader->arena, &loader->location_bytes,
              16 + length_of(location->function ? location->function : location->module));
}

static void read_stack(struct vs_json_reader *reader, void *context)
{
    struct loader *loader = context;
    json_auto_t *value = vs_read_value(reader);
    json_t *positions = vs_get(reader, value, NULL, JSON_ARRAY);
    struct vs_stack *stack = VS_NEW(reader->arena, struct vs_stack);
    stack->items = vs_arena_alloc(reader->arena, json_array_size(positions), sizeof *stack->items);
    uint64_t bytes = 0;
    for (; stack->count < json_array_size(positions); stack->count++) {
        int64_t at =
            get_position(reader, json_array_get(positions, stack->count), NULL, "frames", loader->locations.count);
        if (at == VS_UNKNOWN)
            return;
        stack->items[stack->count] = loader->locations.items[at];
        bytes += loader->location_bytes.items[at];
    }
    VS_APPEND(reader->arena, &loader->profile->stacks, stack);
    VS_APPEND(reader->arena, &loader->stack_bytes, bytes);
}

static void read_thread(struct vs_json_reader *reader, void *context)
{
    struct loader *loader = context;
    json_auto_t *object = vs_read_object(reader, NULL, NULL);
    int64_t pid = vs_get_int(reader, object, "pid", INT32_MAX, VS_UNKNOWN);
    int64_t tid = vs_get_int(reader, object, "tid", INT32_MAX, VS_UNKNOWN);
    if (pid == VS_UNKNOWN || tid == VS_UNKNOWN)
        vs_read_fail(reader, "a thread has no \"pid\" or no \"tid\"");
    struct vs_profile_thread *thread = VS_NEW(reader->arena, struct vs_profile_thread);
    thread->pid = (pid_t)pid;
    thread->tid = (pid_t)tid;
    thread->process_name = vs_get_text(reader, object, "process");
    thread->thread_name = vs_get_text(reader, object, "name");

    json_t *timeline = vs_get(reader, object, "timeline", JSON_ARRAY);
    if (json_array_size(timeline) > VS_TIMELINE_SLICES)
        vs_read_fail(reader, "a timeline is longer than the limit of %d slices", VS_TIMELINE_SLICES);
    for (size_t i = 0; i < json_array_size(timeline) && !reader->error; i++)
        thread->timeline[i] = (uint32_t)vs_get_int(reader, json_array_get(timeline, i), NULL, UINT32_MAX, 0);
    VS_APPEND(reader->arena, &loader->profile->threads, thread);
}

static uint64_t *get_histogram(struct vs_json_reader *reader, json_t *object, uint64_t calls)
{
    json_t *buckets = vs_get(reader, object, "histogram", JSON_ARRAY);
    if (!json_array_size(buckets))
        return NULL;
    uint64_t *histogram = vs_arena_alloc(reader->arena, VS_HISTOGRAM_BUCKETS, sizeof *histogram);
    for (size_t i = 0; i < json_array_size(buckets) && !reader->error; i++) {
        json_t *bucket = json_array_get(buckets, i);
        uint64_t from = (uint64_t)vs_get_int(reader, bucket, "from_ns", INT64_MAX, 0);
        uint64_t count = (uint64_t)vs_get_int(reader, bucket, "count", MAX_COUNT, 0);
        size_t index = (size_t)(63 - __builtin_clzll(from | 1));
        if (index >= VS_HISTOGRAM_BUCKETS || vs_bucket_bounds(index).from_ns != from)
            vs_read_fail(reader, "a histogram has a bucket that vstack does not use");
        else if (__builtin_sub_overflow(calls, count, &calls))
            vs_read_fail(reader, "a histogram holds more calls than were made");
        else
            histogram[index] += count;
    }
    return histogram;
}

static void get_amounts(struct loader *loader, json_t *object, struct vs_tally *tally)
{
    struct vs_json_reader *reader = loader->reader;
    if (!vs_get(reader, object, "count", JSON_INTEGER))
        vs_read_fail(reader, "a tally has no \"count\"");
    tally->count = (uint64_t)vs_get_int(reader, object, "count", MAX_COUNT, 0);
    if (vs_profile_is_count(loader->profile)) {
        tally->function = vs_get_text(reader, object, "function");
        tally->errors = (uint64_t)vs_get_int(reader, object, "errors", (int64_t)tally->count, 0);
        tally->time_ns = (uint64_t)vs_get_int(reader, object, "time_ns", INT64_MAX, 0);
        tally->histogram = get_histogram(reader, object, tally->count);
    }
    loader->profile->total += tally->count;
    loader->time_ns += tally->time_ns;
    if (loader->profile->total > MAX_COUNT || loader->time_ns > INT64_MAX)
        vs_read_fail(reader, "its tallies add up to more than can be counted");
}

static void read_tally(struct vs_json_reader *reader, void *context)
{
    struct loader *loader = context;
    struct vs_profile *profile = loader->profile;
    json_auto_t *object = vs_read_object(reader, NULL, NULL);
    int64_t thread = get_position(reader, object, "thread", "threads", profile->threads.count), stack = VS_UNKNOWN;
    if (vs_get(reader, object, "stack", JSON_INTEGER))
        stack = get_position(reader, object, "stack", "stacks", profile->stacks.count);
    if (thread == VS_UNKNOWN)
        return;

    struct vs_tally *tally = VS_NEW(reader->arena, struct vs_tally);
    tally->thread = profile->threads.items[thread];
    spell(loader, length_of(tally->thread->process_name) + length_of(tally->thread->thread_name));
    if (stack != VS_UNKNOWN) {
        tally->stack = profile->stacks.items[stack];
        spell(loader, loader->stack_bytes.items[stack]);
    }
    tally->cpu = (int)vs_get_int(reader, object, "cpu", INT32_MAX, VS_UNKNOWN);
    tally->syscall = vs_get_text(reader, object, "syscall");
    tally->file = vs_get_text(reader, object, "file");
    get_amounts(loader, object, tally);
    VS_APPEND(reader->arena, &profile->tallies, tally);
}

static void skip_item(struct vs_json_reader *reader, void *context)
{
    (void)context;
    vs_read_skip(reader);
}

static void get_header(struct vs_json_reader *reader, json_t *object, struct vs_profile *profile)
{
    int kind = vs_get_name(reader, object, "mode", vs_profile_kind_names, VS_UNKNOWN);
    profile->kind = kind == VS_UNKNOWN ? VS_PROFILE_CPU : (enum vs_profile_kind)kind;
    bool count = vs_same_text(vs_get_text(reader, object, "format"), "vstack-count");
    if (kind == VS_UNKNOWN || vs_profile_is_count(profile) != count)
        vs_read_fail(reader, "\"mode\" is not %s", count ? "syscalls or functions" : "cpu or wall");

    double seconds = vs_get_real(reader, object, "duration_s");
    if (json_is_number(json_object_get(object, "duration_s")) && seconds >= 0 && seconds <= MAX_SECONDS)
        profile->duration_ns = vs_round(seconds * VS_SECOND);
    else
        vs_read_fail(reader, "\"duration_s\" is not a number from 0 to %.0f", MAX_SECONDS);

    vs_get_stamp(reader, object, &profile->time, &profile->host);
    profile->source = 1 + vs_get_name(reader, object, "source", vs_profile_source_names + 1, -1);
    profile->rate_hz = (unsigned)vs_get_int(reader, object, "rate_hz", INT32_MAX, 0);
    profile->slice_ns = vs_get_int(reader, object, "slice_ns", INT64_MAX, 0);
    profile->lost = (uint64_t)vs_get_int(reader, object, "lost", INT64_MAX, 0);
    profile->partial = vs_get_bool(reader, object, "partial");
    vs_get_notices(reader, object, &profile->notices);
}

void vs_read_profile(struct vs_json_reader *reader, struct vs_saved *saved)
{
    struct vs_profile *profile = VS_NEW(reader->arena, struct vs_profile);
    profile->arena = reader->arena;
    struct loader loader = {.reader = reader, .profile = profile};

    static const struct vs_json_list first[] = {{"rows", skip_item, 0},      {"frames", read_location, 0},
                                                {"threads", read_thread, 0}, {"stacks", skip_item, 0},
                                                {"tallies", skip_item, 0},   {0}};
    json_auto_t *object = vs_read_object(reader, first, &loader);
    const char *end = reader->at;
    get_header(reader, object, profile);

    /* Whatever their order in the file, these are read after the arrays that they refer to. */
    static const struct vs_json_list later[] = {{"stacks", read_stack, 0}, {"tallies", read_tally, 0}};
    for (size_t i = 0; i < VS_COUNT(later); i++)
        if (vs_read_seek(reader, later[i].key))
            vs_read_list(reader, &later[i], &loader);
    reader->at = end;
    if (!json_object_get(object, "tallies"))
        vs_read_fail(reader, "it has no \"tallies\", from which every report is made");
    uint64_t total = (uint64_t)vs_get_int(reader, object, "total", INT64_MAX, (int64_t)profile->total);
    if (total != profile->total)
        vs_read_fail(reader, "its tallies add up to %" PRIu64 ", not to its \"total\" of %" PRIu64, profile->total,
                     total);

    saved->profile = profile;
    saved->key = (enum vs_key)vs_get_name(reader, object, "by", vs_key_names, (int)vs_profile_default_key(profile));
}
