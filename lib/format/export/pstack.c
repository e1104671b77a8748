/* A dump as gstack prints it, which is gdb's backtraces without their other lines. Scripts depend on every blank. */
#include "format/text/dump.h"

#include <inttypes.h>
#include <string.h>

static void put_header(struct vs_out *out, const struct vs_thread *thread, size_t number)
{
    vs_out_printf(out, "Thread %zu (", number);
    if (thread->pthread)
        vs_out_printf(out, "Thread %#" PRIx64 " (LWP %d)", thread->pthread, thread->tid);
    else
        vs_out_printf(out, "LWP %d", thread->tid);
    if (thread->name) {
        vs_out_text(out, " \"");
        vs_out_safe(out, thread->name);
        vs_out_char(out, '"');
    }
    vs_out_text(out, "):\n");
}

static void put_address(struct vs_out *out, uint64_t pc)
{
    char text[] = "0x0000000000000000 in ";
    for (char *digit = text + strlen("0x") + 15; pc; pc >>= 4)
        *digit-- = "0123456789abcdef"[pc & 15];
    vs_out_bytes(out, text, sizeof text - 1);
}

static void put_location(struct vs_out *out, const struct vs_location *location)
{
    /* With debug info gdb shows arguments in place of a C++ function's parameters. */
    bool strip = location->file && location->function && strchr(location->function, '(');
    VS_AUTOFREE char *bare = strip ? vs_bare_function(location->function) : NULL;
    vs_out_safe(out, bare ?: location->function ?: "??");
    vs_out_text(out, " ()");
    if (location->file && location->line) {
        vs_out_text(out, " at ");
        vs_out_source(out, location, true);
    } else if (location->module && strstr(vs_basename(location->module), ".so")) {
        vs_out_text(out, " from ");
        vs_out_safe(out, location->module);
    }
}

static void put_frames(struct vs_out *out, const struct vs_frames *frames)
{
    for (size_t i = 0, number = 0, depth = vs_native_depth(frames); i < depth; i++) {
        const struct vs_frame *frame = &frames->items[i];
        if (!vs_location_is_native(frame->location))
            continue;
        vs_out_char(out, '#');
        vs_out_decimal(out, number);
        vs_out_text(out, number++ < 10 ? "  " : " ");
        if (i + 1 < frames->count && frame[1].method == VS_METHOD_SIGNAL && !frame->location->inlined) {
            vs_out_text(out, "<signal handler called>\n");
            continue;
        }
        if (i == 0 || !frame[-1].location->inlined)
            put_address(out, frame->pc);
        put_location(out, frame->location);
        vs_out_char(out, '\n');
    }
}

void vs_dump_pstack(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    (void)view;
    size_t targets = 0;
    VS_EACH (process, &snapshot->processes)
        targets += !(*process)->outsider && !(*process)->error;
    VS_EACH (item, &snapshot->processes) {
        const struct vs_process *process = *item;
        /* Without headers, the stacks of several processes would read as one. */
        bool headers = targets > 1 || process->threads.count > 1 || process->thread_count > 1;
        for (size_t number = process->outsider ? 0 : process->threads.count; number && !out->error; number--) {
            if (headers)
                put_header(out, &process->threads.items[number - 1], number);
            put_frames(out, &process->threads.items[number - 1].frames);
        }
    }
}
