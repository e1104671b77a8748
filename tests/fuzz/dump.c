/* The reader of saved dumps. Whatever it accepts must go through the verdict and every format, and save unchanged. */
#include "vstack/analyze/verdict.h"
#include "vstack/format/format.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_formats(const struct vs_snapshot *snapshot)
{
    static const struct vs_view views[] = {
        {.width = 1}, {.verbose = true}, {.summary = true}, {.no_group = true, .width = 80}};
    VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
    for (size_t i = 0; i < VS_COUNT(views); i++)
        vs_dump_text(&out, snapshot, &views[i]);
    for (const struct vs_format *format = vs_formats; format->name; format++) {
        if (format->dump && !format->binary)
            format->dump(&out, snapshot, views);
        if (format->dump_diff && !format->binary) {
            format->dump_diff(&out, snapshot, snapshot, views);
            format->dump_diff(&out, snapshot, &(struct vs_snapshot){0}, views);
        }
    }
    assert(strlen(vs_out_string(&out)) == out.size && !strpbrk(out.bytes, "\033\r\b\a\t"));
    vs_dump_text(&out, snapshot, &(struct vs_view){.color = true, .width = 1});
}

static void check_saving(const struct vs_snapshot *snapshot, struct vs_arena *arena)
{
    VS_CLEANUP(vs_out_discard) struct vs_out first = VS_OUT_MEMORY, second = VS_OUT_MEMORY;
    vs_dump_json(&first, snapshot, &(struct vs_view){0});
    struct vs_saved again;
    struct vs_error *error = vs_saved_parse(first.bytes, first.size, arena, &again);
    assert(!error);
    vs_dump_json(&second, again.snapshot, &(struct vs_view){0});
    assert(strcmp(vs_out_string(&first), vs_out_string(&second)) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_saved saved;
    vs_error_free(vs_saved_parse((const char *)data, size, arena, &saved));
    if (saved.snapshot) {
        check_formats(saved.snapshot);
        check_saving(saved.snapshot, arena);
        vs_analyze(saved.snapshot, 0);
        check_formats(saved.snapshot);
    }
    vs_arena_free(arena);
    return 0;
}
