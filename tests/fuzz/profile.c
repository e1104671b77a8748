/* The reader of saved profiles and counts. Whatever it accepts must go through every format, and save unchanged. */
#include "vstack/analyze/report.h"
#include "vstack/format/format.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_rows(const struct vs_profile *profile, enum vs_key key)
{
    struct vs_report *report = vs_report_new(profile, key, VS_WITH_IDS);
    uint64_t sum = 0;
    VS_EACH (row, &report->rows) {
        assert(row->self <= row->total && row->total <= profile->total && row->errors <= row->self);
        sum += row->self;
    }
    assert(sum == profile->total);
    vs_report_free(report);
}

static void check_formats(const struct vs_profile *profile, enum vs_key key)
{
    struct vs_view view = {.key = key, .width = 40};
    struct vs_profile_diff *diff = vs_profile_diff_new(profile, profile, key);
    for (const struct vs_format *format = vs_formats; format->name; format++) {
        VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
        if (format->profile)
            format->profile(&out, profile, &view);
        if (format->profile_diff)
            format->profile_diff(&out, diff, &view);
        assert(format->binary || !strpbrk(vs_out_string(&out), "\033\r\b\a"));
    }
    vs_profile_diff_free(diff);
}

static void check_saving(const struct vs_saved *saved, struct vs_arena *arena)
{
    VS_CLEANUP(vs_out_discard) struct vs_out first = VS_OUT_MEMORY;
    VS_CLEANUP(vs_out_discard) struct vs_out second = VS_OUT_MEMORY;
    vs_profile_json(&first, saved->profile, &(struct vs_view){.key = saved->key});
    struct vs_saved again;
    struct vs_error *error = vs_saved_parse(first.bytes, first.size, arena, &again);
    assert(!error);
    vs_profile_json(&second, again.profile, &(struct vs_view){.key = again.key});
    assert(strcmp(vs_out_string(&first), vs_out_string(&second)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_saved saved;
    vs_error_free(vs_saved_parse((const char *)data, size, arena, &saved));
    if (saved.profile) {
        for (enum vs_key key = 0; vs_key_names[key]; key++)
            check_rows(saved.profile, key);
        check_formats(saved.profile, saved.key);
        check_saving(&saved, arena);
    }
    vs_arena_free(arena);
    return 0;
}
