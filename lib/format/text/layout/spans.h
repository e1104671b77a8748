/* Text with changes of style in it, as paragraphs and tables both print it. */
#pragma once

#include "terminal.h"

struct vs_span {
    const char *start, *end;
};

/* Passes over a character or a change of style, and returns its columns. */
size_t vs_span_step(const char **at, const char *end);
size_t vs_span_columns(struct vs_span span);
void vs_out_span(struct vs_out *out, const char *start, const char *end);
/* Goes on from column `indent`, and leaves the last line open. */
void vs_terminal_wrap(struct vs_terminal *terminal, const char *text, size_t indent, size_t hang);

static inline struct vs_span vs_cell_text(const struct vs_terminal *terminal, const struct vs_cell *cell)
{
    bool last = cell + 1 == terminal->cells.items + terminal->cells.count;
    return (struct vs_span){terminal->text.bytes + cell->start,
                            terminal->text.bytes + (last ? terminal->text.size : cell[1].start)};
}
