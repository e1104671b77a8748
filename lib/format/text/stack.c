/* One stack as a table, from the kernel outward, with recursion folded. */
#include "dump.h"

enum {
    LONGEST_ROUND = 32, /* frames in one round of a recursion */
    LEAST_FOLDED = 3,   /* frames worth a line that says so */
};

struct recursion {
    size_t period, rounds;
};

/* A recursion may call itself from several lines, so a name is enough where there is one. */
static bool same_function(const struct vs_frame *a, const struct vs_frame *b)
{
    if (a->method == VS_METHOD_SIGNAL || b->method == VS_METHOD_SIGNAL)
        return false;
    return a->location->function ? vs_same_text(a->location->function, b->location->function)
                                 : a->pc == b->pc && !b->location->function;
}

/* The repetition from `frames` on that covers the most. */
static struct recursion find_recursion(const struct vs_frame *frames, size_t count)
{
    struct recursion best = {1, 1};
    for (size_t period = 1; period <= LONGEST_ROUND && 2 * period <= count; period++) {
        if (best.rounds > 1 && period % best.period == 0 && 2 * period <= best.period * best.rounds)
            continue;
        size_t end = period;
        while (end < count && same_function(&frames[end], &frames[end - period]))
            end++;
        size_t rounds = end / period;
        if (rounds > 2 && rounds * period > best.rounds * best.period)
            best = (struct recursion){period, rounds};
    }
    return best;
}

/* The innermost round often leaves by another line than the rest; then the second is shown too. */
static size_t rounds_to_show(const struct vs_frame *frames, struct recursion recursion)
{
    size_t shown = 1;
    for (size_t i = 0; recursion.rounds > 1 && i < recursion.period; i++)
        if (frames[i].pc != frames[i + recursion.period].pc ||
            frames[i].location->line != frames[i + recursion.period].location->line)
            shown = 2;
    return (recursion.rounds - shown) * recursion.period < LEAST_FOLDED ? recursion.rounds : shown;
}

static void put_number(struct vs_terminal *terminal, char mark, size_t number)
{
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_FAINT);
    vs_out_char(out, mark);
    vs_out_decimal(out, number);
}

static void put_kernel_frame(struct vs_terminal *terminal, const struct vs_frame *frame, size_t number)
{
    const struct vs_location *location = frame->location;
    put_number(terminal, 'k', number);
    vs_terminal_cell(terminal, VS_STYLE_PLAIN);
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_PLAIN);
    vs_out_safe(out, location->function ?: "??");
    if (terminal->verbose && location->function) {
        vs_out_char(out, '+');
        vs_out_hex(out, location->offset);
    }
    vs_terminal_cell(terminal, VS_STYLE_PLAIN);
    vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_FAINT), location->module ?: VS_KERNEL_MODULE);
}

static void put_origin(struct vs_terminal *terminal, const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_FAINT);
    if (location->inlined) {
        vs_out_text(out, "(inlined)");
    } else if (location->module && terminal->verbose) {
        vs_out_safe(out, vs_basename(location->module));
        vs_out_char(out, '+');
        vs_out_hex(out, location->offset);
    } else if (location->module && location->function) {
        vs_out_safe(out, vs_basename(location->module));
    }
    if (terminal->verbose && !location->inlined && frame->method == VS_METHOD_FRAME_POINTER)
        vs_out_text(out, " (by frame pointer)");
}

static void put_frame(struct vs_terminal *terminal, const struct vs_frame *frame, size_t number,
                      const struct vs_frame *app_frame)
{
    put_number(terminal, '#', number);
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_FAINT);
    if (terminal->verbose)
        vs_out_hex(out, frame->pc);

    bool faint = terminal->color && frame != app_frame && vs_is_library_frame(frame);
    out = vs_terminal_cell(terminal, frame == app_frame ? VS_STYLE_STRONG : faint ? VS_STYLE_FAINT : VS_STYLE_PLAIN);
    if (terminal->verbose)
        vs_out_safe(out, frame->location->function ?: "??");
    else
        vs_out_short_location(out, frame);
    vs_out_text(out, frame->method == VS_METHOD_SCAN ? " (guess)" : "");
    vs_out_source(vs_terminal_cell(terminal, faint ? VS_STYLE_FAINT : VS_STYLE_SOURCE), frame->location,
                  terminal->verbose);
    put_origin(terminal, frame);
}

/* Inlined and interpreted frames have the method of the one that holds them. Only the innermost of them counts. */
static bool was_interrupted(const struct vs_frame *frame)
{
    const struct vs_frame *callee = frame - 1;
    bool is_part = callee->location->inlined || (!vs_location_is_native(callee->location) && callee->pc == frame->pc);
    return frame->method == VS_METHOD_SIGNAL && !is_part;
}

/* The frames to show, on the heap, and each one's number in the whole stack. */
static struct vs_frames fold_internal(const struct vs_frames *all, bool keep_internal, size_t *numbers)
{
    struct vs_frames shown = {vs_calloc(all->count + 1, sizeof *all->items), 0};
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].internal && !keep_internal)
            continue;
        numbers[shown.count] = i;
        shown.items[shown.count++] = all->items[i];
    }
    return shown;
}

static void put_frames(struct vs_terminal *terminal, const struct vs_thread *thread)
{
    VS_AUTOFREE size_t *numbers = vs_calloc(thread->frames.count + 1, sizeof *numbers);
    struct vs_frames frames = fold_internal(&thread->frames, terminal->verbose, numbers);
    VS_AUTOFREE struct vs_frame *items = frames.items;
    const struct vs_frame *app_frame =
        terminal->color ? vs_first_app_frame(&(struct vs_thread){.frames = frames}) : NULL;
    for (size_t at = 0; at < frames.count;) {
        const struct vs_frame *rest = &items[at];
        struct recursion found = terminal->verbose ? (struct recursion){1, 1} : find_recursion(rest, frames.count - at);
        size_t shown = rounds_to_show(rest, found), from = at + shown * found.period;
        size_t end = at + found.rounds * found.period;
        for (; at < from; at++) {
            if (at && was_interrupted(&items[at]))
                vs_out_text(vs_terminal_remark(terminal, VS_STYLE_WARNING),
                            "-- a signal interrupted the frame below --");
            put_frame(terminal, &items[at], numbers[at], app_frame);
        }
        if (from == end)
            continue;
        struct vs_out *out = vs_terminal_remark(terminal, VS_STYLE_WARNING);
        vs_out_printf(out, "... #%zu to #%zu: the ", numbers[from], numbers[end - 1]);
        if (found.period > 1)
            vs_out_printf(out, "%zu ", found.period);
        vs_out_printf(out, "function%s above, %zu more time%s", vs_plural(found.period), found.rounds - shown,
                      vs_plural(found.rounds - shown));
        at = end;
    }
}

static void put_ending(struct vs_terminal *terminal, const struct vs_thread *thread)
{
    const char *reason = thread->frames.count ? thread->stop_reason : thread->note ?: thread->stop_reason;
    if (thread->complete || (!thread->frames.count && !reason))
        return;
    struct vs_out *out = vs_terminal_remark(terminal, VS_STYLE_FAINT);
    vs_out_text(out, thread->frames.count ? "... incomplete" : "no user stack");
    if (reason) {
        vs_out_text(out, ": ");
        vs_out_safe(out, reason);
    }
    if (thread->frames.count && thread->note && thread->end != VS_END_DEPTH) {
        vs_out_text(out, "; ");
        vs_out_safe(out, thread->note);
    }
}

void vs_text_stack(struct vs_terminal *terminal, const struct vs_thread *thread)
{
    for (size_t i = 0; i < thread->kernel_frames.count; i++)
        put_kernel_frame(terminal, &thread->kernel_frames.items[i], i);
    put_frames(terminal, thread);
    put_ending(terminal, thread);
    vs_terminal_table(terminal, 2, "llmmm");
}
