/* One stack as a table, from the kernel outward, with recursion and the C library's frames folded. */
#include "dump.h"
#include "format/frame_cache.h"
#include "format/stack_wording.h"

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
    } else if (location->tail_call) {
        vs_out_text(out, "(tail call)");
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

static void put_twin(struct vs_out *out, const vs_strings *twins, bool in_full)
{
    enum {
        ROOM = 32
    };
    vs_out_text(out, " (or ");
    if (in_full)
        vs_out_safe(out, twins->items[0]);
    else
        vs_out_fitted_location(out, &(struct vs_frame){.location = &(struct vs_location){.function = twins->items[0]}},
                               ROOM);
    vs_out_text(out, twins->count > 1 ? ", ...)" : ")");
}

void vs_out_doubt(struct vs_out *out, const struct vs_frame *frame, bool in_full)
{
    if (frame->location->folded_with)
        put_twin(out, frame->location->folded_with, in_full);
    if (frame->method == VS_METHOD_SCAN)
        vs_out_text(out, " (guess)");
}

static void fit_function(struct vs_out *out, const void *frame, size_t room)
{
    size_t start = out->size;
    vs_out_doubt(out, frame, false);
    size_t taken = out->size - start;
    out->size = start;
    vs_out_fitted_location(out, frame, room - VS_MIN(room, taken));
    vs_out_doubt(out, frame, false);
}

static void put_frame_cells(struct vs_terminal *terminal, const struct vs_frame *frame, bool is_first_own)
{
    const struct vs_location *location = frame->location;
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_FAINT);
    if (terminal->verbose)
        vs_out_hex(out, frame->pc);

    bool faint = terminal->color && !is_first_own && vs_is_library_frame(frame);
    enum vs_style style = is_first_own ? VS_STYLE_STRONG : faint ? VS_STYLE_FAINT : VS_STYLE_PLAIN;
    if (terminal->verbose) {
        vs_out_safe(vs_terminal_cell(terminal, style), location->function ?: "??");
        vs_out_doubt(&terminal->text, frame, true);
    } else {
        vs_terminal_fitted_cell(terminal, style, fit_function, frame);
    }
    vs_out_source(vs_terminal_cell(terminal, faint ? VS_STYLE_FAINT : VS_STYLE_SOURCE), location, terminal->verbose);
    put_origin(terminal, frame);
}

static void put_frame(struct vs_terminal *terminal, const struct vs_frame *frame, size_t number, bool is_first_own)
{
    put_number(terminal, '#', number);
    uint8_t variant = (uint8_t)(terminal->verbose << 2 | terminal->color << 1 | is_first_own);
    struct vs_out *saved = vs_frame_cache_at(&terminal->frames, frame, variant);
    if (saved->size) {
        vs_terminal_repeat_cells(terminal, saved, frame);
        return;
    }
    size_t first = terminal->cells.count;
    put_frame_cells(terminal, frame, is_first_own);
    vs_terminal_save_cells(terminal, first, saved);
}

static void put_args_line(void *terminal, const char *line)
{
    vs_out_text(vs_terminal_indented_remark(terminal, VS_STYLE_PLAIN), line);
}

static void put_frames(struct vs_terminal *terminal, struct vs_frames frames, const size_t *numbers,
                       const vs_thread_refs *members)
{
    VS_CLEANUP(vs_group_args_free) struct vs_group_args args = vs_group_args_of(members, terminal->verbose);
    const struct vs_frame *items = frames.items;
    size_t first_own = SIZE_MAX;
    if (terminal->color && frames.count)
        first_own = (size_t)(vs_first_app_frame(&(struct vs_thread){.frames = frames}) - items);
    for (size_t at = 0; at < frames.count;) {
        struct vs_frame_run run = vs_frame_run_at(&items[at], terminal->verbose ? 1 : frames.count - at);
        size_t from = at + run.shown, end = from + run.folded;
        for (; at < from; at++) {
            if (at && vs_frame_was_interrupted(&items[at]))
                vs_out_text(vs_terminal_remark(terminal, VS_STYLE_WARNING), VS_INTERRUPTED_REMARK);
            put_frame(terminal, &items[at], numbers[at], at == first_own);
            vs_group_args_lines(&args, numbers[at], put_args_line, terminal);
        }
        if (from == end)
            continue;
        vs_out_recursion(vs_terminal_remark(terminal, VS_STYLE_WARNING), run, numbers[from], numbers[end - 1]);
        at = end;
    }
}

static void put_stack(struct vs_terminal *terminal, const struct vs_thread *thread, const vs_thread_refs *members,
                      bool folds_inner)
{
    for (size_t i = 0; i < thread->kernel_frames.count; i++)
        put_kernel_frame(terminal, &thread->kernel_frames.items[i], i);
    VS_AUTOFREE size_t *numbers = vs_calloc(thread->frames.count + 1, sizeof *numbers);
    struct vs_frames frames = vs_frames_without_machinery(&thread->frames, terminal->verbose, numbers);
    VS_AUTOFREE struct vs_frame *items = frames.items;
    size_t first = terminal->verbose || !folds_inner ? 0 : vs_frames_below_call(&frames);
    size_t end = terminal->verbose || !thread->complete ? frames.count : vs_frames_above_start(&frames);
    terminal->folded_frames |= end - first < thread->frames.count;
    put_frames(terminal, (struct vs_frames){items + first, end - first}, numbers + first, members);
    if (vs_stack_has_ending(thread))
        vs_out_stack_ending(vs_terminal_remark(terminal, VS_STYLE_FAINT), thread);
    vs_terminal_table(terminal, 2, "llmFm");
}

void vs_text_stack(struct vs_terminal *terminal, const struct vs_thread *thread, const vs_thread_refs *members)
{
    put_stack(terminal, thread, members, thread->state != 'R');
}

void vs_text_fatal_stack(struct vs_terminal *terminal, const struct vs_thread *thread, const vs_thread_refs *members)
{
    put_stack(terminal, thread, members, false);
}

void vs_text_folding_hint(struct vs_terminal *terminal)
{
    if (!terminal->folded_frames)
        return;
    vs_terminal_style(terminal, VS_STYLE_FAINT);
    vs_out_text(&terminal->text, "Frames within the C library or a runtime are folded; -v shows them.");
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, 0, 4);
}
