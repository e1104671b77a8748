/* A dump as gstack prints it, which is gdb's backtraces without their other lines. Scripts depend on every blank.
 * The format "pstack" is the older script's, and "gstack" that of the script which gdb has had since version 16. */
#include "format/stack_wording.h"
#include "format/text/dump.h"

#include <inttypes.h>
#include <string.h>

enum { /* in digits */
    NARROW_ADDRESS = 8,
    WIDE_ADDRESS = 16
};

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

static void put_address(struct vs_out *out, uint64_t pc, int digits)
{
    char text[] = "0000000000000000 in ";
    char *digit = strchr(text, ' ');
    for (; pc || digits > 0; pc >>= 4, digits--)
        *--digit = "0123456789abcdef"[pc & 15];
    vs_out_text(out, "0x");
    vs_out_text(out, digit);
}

static void put_location(struct vs_out *out, const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    /* With debug info gdb shows arguments in place of a C++ function's parameters. */
    bool strip = location->file && location->function && strchr(location->function, '(');
    VS_AUTOFREE char *bare = strip ? vs_bare_function(location->function) : NULL;
    vs_out_safe(out, bare ?: location->function ?: "??");
    vs_out_text(out, " (");
    vs_out_args(out, frame->args);
    vs_out_char(out, ')');
    if (location->file && location->line) {
        vs_out_text(out, " at ");
        vs_out_source(out, location, true);
    } else if (location->module && strstr(vs_basename(location->module), ".so")) {
        vs_out_text(out, " from ");
        vs_out_safe(out, location->module);
    }
}

static void put_frames(struct vs_out *out, const struct vs_frames *frames, int digits)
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
            put_address(out, frame->pc, digits);
        put_location(out, frame);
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
            put_frames(out, &process->threads.items[number - 1].frames, WIDE_ADDRESS);
        }
    }
}

/* The function that gdb takes for the program's own start: in C, in Go, or in the root of a Rust crate. */
static bool is_main(const struct vs_location *location)
{
    const char *name = location->function;
    if (!name || location->inlined || !vs_location_is_native(location))
        return false;
    if (location->file && vs_ends_with(location->file, ".rs"))
        return vs_same_text(strchr(name, ':'), "::main");
    return vs_same_text(name, "main") || vs_same_text(name, "main.main");
}

static struct vs_frames up_to_main(struct vs_frames frames)
{
    for (size_t i = 0; i < frames.count; i++)
        if (is_main(frames.items[i].location))
            frames.count = i + 1;
    return frames;
}

void vs_dump_gstack(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    (void)view;
    const char *separator = "";
    VS_EACH (item, &snapshot->processes) {
        const struct vs_process *process = *item;
        for (size_t number = process->outsider ? 0 : process->threads.count; number && !out->error; number--) {
            const struct vs_thread *thread = &process->threads.items[number - 1];
            struct vs_frames frames = up_to_main(thread->frames);
            vs_out_text(out, separator);
            put_header(out, thread, number);
            put_frames(out, &frames, process->word_size == sizeof(uint32_t) ? NARROW_ADDRESS : WIDE_ADDRESS);
            separator = "\n";
        }
    }
}
