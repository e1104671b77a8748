/* Gathers the cells of a table, until it is laid out. */
#include "spans.h"

struct vs_out *vs_terminal_cell(struct vs_terminal *terminal, enum vs_style style)
{
    VS_PUSH(&terminal->cells, (struct vs_cell){.start = terminal->text.size, .style = style});
    return &terminal->text;
}

void vs_terminal_fitted_cell(struct vs_terminal *terminal, enum vs_style style, vs_fit_fn *fit, const void *subject)
{
    VS_PUSH(&terminal->cells,
            (struct vs_cell){.start = terminal->text.size, .style = style, .fit = fit, .subject = subject});
    fit(&terminal->text, subject, SIZE_MAX);
}

struct vs_out *vs_terminal_remark(struct vs_terminal *terminal, enum vs_style style)
{
    VS_PUSH(&terminal->cells, (struct vs_cell){.start = terminal->text.size, .style = style, .remark = true});
    return &terminal->text;
}

struct vs_out *vs_terminal_indented_remark(struct vs_terminal *terminal, enum vs_style style)
{
    struct vs_out *out = vs_terminal_remark(terminal, style);
    terminal->cells.items[terminal->cells.count - 1].indented = true;
    return out;
}

void vs_terminal_drop(struct vs_terminal *terminal)
{
    terminal->cells.count = terminal->text.size = 0;
}

/* What a sink holds of saved cells. Their text follows, and each `start` counts from there. */
struct saved_cells {
    size_t count;
    struct vs_cell items[];
};

void vs_terminal_save_cells(struct vs_terminal *terminal, size_t first, struct vs_out *saved)
{
    const char *text = vs_out_string(&terminal->text);
    size_t start = terminal->cells.items[first].start;
    vs_out_bytes(saved, &(struct saved_cells){terminal->cells.count - first}, sizeof(struct saved_cells));
    for (size_t i = first; i < terminal->cells.count; i++) {
        struct vs_cell cell = terminal->cells.items[i];
        cell.columns = vs_span_columns(vs_cell_text(terminal, &terminal->cells.items[i]));
        cell.measured = true;
        cell.start -= start;
        vs_out_bytes(saved, &cell, sizeof cell);
    }
    vs_out_bytes(saved, text + start, terminal->text.size - start);
}

void vs_terminal_repeat_cells(struct vs_terminal *terminal, const struct vs_out *saved, const void *subject)
{
    const struct saved_cells *cells = (const void *)saved->bytes;
    if (terminal->cells.capacity - terminal->cells.count < cells->count)
        VS_RESERVE(NULL, &terminal->cells, 2 * (terminal->cells.count + cells->count));
    for (size_t i = 0; i < cells->count; i++) {
        struct vs_cell *cell = &terminal->cells.items[terminal->cells.count++];
        *cell = cells->items[i];
        cell->start += terminal->text.size;
        cell->subject = subject;
    }
    const char *text = (const char *)(cells->items + cells->count);
    vs_out_bytes(&terminal->text, text, (size_t)(saved->bytes + saved->size - text));
}
