/* A profile or a count as JSON: its rows, then all that is needed to cut it another way. And a comparison of two. */
#include "format/profile_wording.h"

#include <stdlib.h>

static void put_histogram(struct vs_json *json, const uint64_t *histogram)
{
    vs_json_array(json, "histogram", VS_JSON_FLAT);
    for (size_t i = 0; histogram && i < VS_HISTOGRAM_BUCKETS; i++) {
        if (!histogram[i])
            continue;
        struct vs_bucket bucket = vs_bucket_bounds(i);
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_uint(json, "from_ns", bucket.from_ns);
        vs_json_uint(json, "to_ns", bucket.to_ns);
        vs_json_uint(json, "count", histogram[i]);
        vs_json_end(json);
    }
    vs_json_end(json);
}

static void put_calls(struct vs_json *json, uint64_t errors, uint64_t time_ns, const uint64_t *histogram)
{
    vs_json_uint(json, "errors", errors);
    vs_json_uint(json, "time_ns", time_ns);
    put_histogram(json, histogram);
}

static void put_row(struct vs_json *json, const struct vs_report *report, const struct vs_row *row)
{
    vs_json_object(json, NULL, VS_JSON_FLAT);
    vs_json_string(json, "key", row->key);
    if (vs_profile_is_count(report->profile)) {
        vs_json_uint(json, "count", row->self);
        put_calls(json, row->errors, row->time_ns, row->histogram);
    } else {
        vs_json_uint(json, "self", row->self);
        vs_json_uint(json, "total", row->total);
    }
    if (report->key == VS_KEY_FUNCTION)
        vs_json_string(json, "module", row->module);
    if (report->key == VS_KEY_THREAD || report->key == VS_KEY_PROCESS)
        vs_json_int(json, "pid", row->id.pid);
    if (report->key == VS_KEY_THREAD)
        vs_json_int(json, "tid", row->id.tid);
    vs_json_end(json);
}

/* Tallies refer to threads and stacks, and stacks to locations, by their positions in the document's arrays. */
struct positions {
    struct vs_index threads, stacks, locations;
};

static void put_threads(struct vs_json *json, const struct vs_profile *profile, struct positions *positions)
{
    vs_json_array(json, "threads", VS_JSON_LINES);
    VS_EACH (each, &profile->threads) {
        const struct vs_profile_thread *thread = *each;
        vs_index_pointer(&positions->threads, thread);
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_int(json, "pid", thread->pid);
        vs_json_int(json, "tid", thread->tid);
        vs_json_string(json, "process", thread->process_name);
        vs_json_string(json, "name", thread->thread_name);
        vs_json_timeline(json, thread);
        vs_json_end(json);
    }
    vs_json_end(json);
}

void vs_json_timeline(struct vs_json *json, const struct vs_profile_thread *thread)
{
    size_t slices = VS_TIMELINE_SLICES;
    while (slices && !thread->timeline[slices - 1])
        slices--;
    vs_json_array(json, "timeline", VS_JSON_FLAT);
    for (size_t i = 0; i < slices; i++)
        vs_json_uint(json, NULL, thread->timeline[i]);
    vs_json_end(json);
}

static void put_location(struct vs_json *json, const struct vs_location *location)
{
    vs_json_object(json, NULL, VS_JSON_FLAT);
    vs_json_string(json, "function", location->function);
    vs_json_string(json, "module", location->module);
    vs_json_hex(json, "offset", location->offset);
    if (location->start && !location->function)
        vs_json_hex(json, "start", location->start);
    else
        vs_json_null(json, "start");
    vs_json_string(json, "file", location->file);
    vs_json_known(json, "line", location->line ? (int64_t)location->line : VS_UNKNOWN);
    vs_json_bool(json, "inlined", location->inlined);
    vs_json_string(json, "language", location->language ? vs_language_names[location->language] : NULL);
    vs_json_bool(json, "kernel", location->kernel);
    vs_json_end(json);
}

static void put_stacks(struct vs_json *json, const struct vs_profile *profile, struct positions *positions)
{
    VS_VEC(const struct vs_location *) locations = {0};
    vs_json_array(json, "stacks", VS_JSON_LINES);
    VS_EACH (stack, &profile->stacks) {
        vs_index_pointer(&positions->stacks, *stack);
        vs_json_array(json, NULL, VS_JSON_FLAT);
        VS_EACH (location, *stack) {
            size_t position = vs_index_pointer(&positions->locations, *location);
            if (position == locations.count)
                VS_PUSH(&locations, *location);
            vs_json_uint(json, NULL, position);
        }
        vs_json_end(json);
    }
    vs_json_end(json);

    vs_json_array(json, "frames", VS_JSON_LINES);
    VS_EACH (location, &locations)
        put_location(json, *location);
    vs_json_end(json);
    free(locations.items);
}

static void put_tally(struct vs_json *json, const struct vs_profile *profile, const struct vs_tally *tally,
                      struct positions *positions)
{
    vs_json_object(json, NULL, VS_JSON_FLAT);
    vs_json_uint(json, "thread", vs_index_pointer(&positions->threads, tally->thread));
    vs_json_known(json, "stack",
                  tally->stack ? (int64_t)vs_index_pointer(&positions->stacks, tally->stack) : VS_UNKNOWN);
    vs_json_known(json, "cpu", tally->cpu);
    vs_json_string(json, "syscall", tally->syscall);
    vs_json_string(json, "file", tally->file);
    if (vs_profile_is_count(profile))
        vs_json_string(json, "function", tally->function);
    vs_json_uint(json, "count", tally->count);
    if (vs_profile_is_count(profile))
        put_calls(json, tally->errors, tally->time_ns, tally->histogram);
    vs_json_end(json);
}

static void put_extent(struct vs_json *json, const struct vs_profile *profile)
{
    vs_json_stamp(json, profile->time, &profile->host);
    vs_json_real(json, "duration_s", (double)profile->duration_ns / VS_SECOND);
    vs_json_uint(json, "total", profile->total);
    vs_json_uint(json, "lost", profile->lost);
    vs_json_bool(json, "partial", profile->partial);
}

void vs_profile_json(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    struct vs_json json = {.out = out};
    vs_json_document(&json, vs_profile_is_count(profile) ? "vstack-count" : "vstack-profile");
    vs_json_string(&json, "mode", vs_profile_kind_names[profile->kind]);
    put_extent(&json, profile);
    vs_json_string(&json, "source", vs_profile_source_names[profile->source]);
    if (!vs_profile_is_count(profile))
        vs_json_uint(&json, "rate_hz", profile->rate_hz);
    vs_json_notices(&json, &profile->notices);

    struct vs_report *report = vs_report_new(profile, view->key, VS_WITH_IDS);
    vs_json_string(&json, "by", vs_key_names[view->key]);
    vs_json_array(&json, "rows", VS_JSON_LINES);
    VS_EACH (row, &report->rows)
        put_row(&json, report, row);
    vs_json_end(&json);
    vs_report_free(report);

    struct positions positions = {0};
    vs_json_int(&json, "slice_ns", profile->slice_ns);
    put_threads(&json, profile, &positions);
    put_stacks(&json, profile, &positions);
    vs_json_array(&json, "tallies", VS_JSON_LINES);
    VS_EACH (tally, &profile->tallies)
        put_tally(&json, profile, *tally, &positions);
    vs_json_end(&json);
    vs_json_end(&json);
    vs_index_free(&positions.threads);
    vs_index_free(&positions.stacks);
    vs_index_free(&positions.locations);
}

static void put_side(struct vs_json *json, const char *key, const struct vs_report *side)
{
    vs_json_object(json, key, VS_JSON_FLAT);
    put_extent(json, side->profile);
    vs_json_end(json);
}

void vs_profile_diff_json(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view)
{
    const struct vs_profile *after = diff->after->profile;
    struct vs_json json = {.out = out};
    vs_json_document(&json, "vstack-diff");
    vs_json_string(&json, "of", vs_profile_is_count(after) ? "count" : "profile");
    vs_json_string(&json, "mode", vs_profile_kind_names[after->kind]);
    put_side(&json, "before", diff->before);
    put_side(&json, "after", diff->after);
    vs_json_string(&json, "by", vs_key_names[view->key]);
    vs_json_array(&json, "rows", VS_JSON_LINES);
    VS_EACH (change, &diff->rows) {
        vs_json_object(&json, NULL, VS_JSON_FLAT);
        vs_json_string(&json, "key", change->key);
        vs_json_real(&json, "before", change->before.self);
        vs_json_real(&json, "after", change->after.self);
        vs_json_real(&json, "before_total", change->before.total);
        vs_json_real(&json, "after_total", change->after.total);
        vs_json_uint(&json, "before_count", change->before.count);
        vs_json_uint(&json, "after_count", change->after.count);
        vs_json_bool(&json, "may_be_chance", change->self_by_chance);
        vs_json_end(&json);
    }
    vs_json_end(&json);
    vs_json_end(&json);
}
