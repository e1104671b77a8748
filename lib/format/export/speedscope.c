/* speedscope's file format: one sampled profile of everything, then one for each thread if there are several. */
#include "format/profile_wording.h"

static void put_profile(struct vs_json *json, const struct vs_folded_stacks *folded, const char *name,
                        const struct vs_weight *weights, size_t count)
{
    vs_json_object(json, NULL, VS_JSON_LINES);
    vs_json_string(json, "type", "sampled");
    vs_json_string(json, "name", name);
    vs_json_string(json, "unit", "none");

    vs_json_array(json, "samples", VS_JSON_LINES);
    for (size_t i = 0; i < count; i++) {
        vs_json_array(json, NULL, VS_JSON_FLAT);
        VS_EACH (label, &folded->stacks.items[weights[i].stack])
            vs_json_uint(json, NULL, *label);
        vs_json_end(json);
    }
    vs_json_end(json);

    uint64_t total = 0;
    vs_json_array(json, "weights", VS_JSON_FLAT);
    for (size_t i = 0; i < count; i++) {
        vs_json_uint(json, NULL, weights[i].count);
        total += weights[i].count;
    }
    vs_json_end(json);
    vs_json_uint(json, "startValue", 0);
    vs_json_uint(json, "endValue", total);
    vs_json_end(json);
}

static void put_whole(struct vs_json *json, struct vs_folded_stacks *folded, const struct vs_profile *profile,
                      const char *title)
{
    const uint64_t *counts = vs_folded_stacks_weigh(folded, profile);
    struct vs_weight *weights = vs_arena_alloc(folded->arena, folded->stacks.count, sizeof *weights);
    for (size_t i = 0; i < folded->stacks.count; i++)
        weights[i] = (struct vs_weight){i, counts[i]};
    put_profile(json, folded, title, weights, folded->stacks.count);
}

static void put_frames(struct vs_json *json, const struct vs_folded_stacks *folded)
{
    vs_json_object(json, "shared", VS_JSON_LINES);
    vs_json_array(json, "frames", VS_JSON_LINES);
    VS_EACH (label, &folded->labels) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_json_string(json, "name", label->name);
        if (label->module)
            vs_json_string(json, "file", label->module);
        vs_json_end(json);
    }
    vs_json_end(json);
    vs_json_end(json);
}

void vs_profile_speedscope(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    struct vs_folded_stacks *folded = vs_folded_stacks_of(profile, view->key);
    struct vs_weights_by_thread threads = vs_folded_stacks_weigh_threads(folded, profile);
    const char *title = vs_profile_title(folded->arena, profile);

    struct vs_json json = {.out = out};
    vs_json_object(&json, NULL, VS_JSON_LINES);
    vs_json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    vs_json_string(&json, "exporter", "vstack");
    vs_json_string(&json, "name", title);
    put_frames(&json, folded);

    vs_json_array(&json, "profiles", VS_JSON_LINES);
    put_whole(&json, folded, profile, title);
    if (threads.count > 1)
        VS_EACH (each, &threads)
            put_profile(&json, folded, vs_profile_thread_key(folded->arena, each->thread, VS_KEY_THREAD, VS_WITH_IDS),
                        each->weights.items, each->weights.count);
    vs_json_end(&json);
    vs_json_end(&json);
    vs_folded_stacks_free(folded);
}
