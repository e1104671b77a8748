/* The reader of saved fleets. Whatever it accepts must go through every format, and save unchanged. */
#include "vstack/analyze/verdict.h"
#include "vstack/format/format.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_formats(const struct vs_fleet *fleet)
{
    static const struct vs_view views[] = {{.width = 1}, {.verbose = true}, {.summary = true, .width = 80}};
    VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
    for (size_t i = 1; i < VS_COUNT(views); i++)
        vs_fleet_text(&out, fleet, &views[i]);
    for (const struct vs_format *format = vs_formats; format->name; format++)
        if (format->fleet)
            format->fleet(&out, fleet, views);
    assert(strlen(vs_out_string(&out)) == out.size && !strpbrk(out.bytes, "\033\r\b\a\t"));
}

static void check_saving(const struct vs_fleet *fleet, struct vs_arena *arena)
{
    VS_CLEANUP(vs_out_discard) struct vs_out first = VS_OUT_MEMORY, second = VS_OUT_MEMORY;
    vs_fleet_json(&first, fleet, &(struct vs_view){0});
    struct vs_saved again;
    struct vs_error *error = vs_saved_parse(first.bytes, first.size, arena, &again);
    assert(!error);
    vs_fleet_arrange(again.fleet);
    vs_fleet_json(&second, again.fleet, &(struct vs_view){0});
    assert(strcmp(vs_out_string(&first), vs_out_string(&second)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_saved saved;
    vs_error_free(vs_saved_parse((const char *)data, size, arena, &saved));
    if (saved.fleet) {
        saved.fleet->notices.count = 0; /* they are of this reading, and no later one keeps them */
        vs_fleet_arrange(saved.fleet);
        check_formats(saved.fleet);
        check_saving(saved.fleet, arena);
        VS_EACH (dump, &saved.fleet->dumps)
            vs_analyze(dump->snapshot, 0);
        check_formats(saved.fleet);
    }
    vs_arena_free(arena);
    return 0;
}
