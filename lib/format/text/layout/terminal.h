/* Text for a terminal: wrapped paragraphs, and tables that fit. All that it is given must be escaped already. */
#pragma once

#include "vstack/format/format.h"

enum {
    VS_TABLE_COLUMNS = 8,
    VS_LONG_NAME = 48, /* columns, beyond which a qualified name is shortened even if there is room */
};

/* In text that awaits its layout, this byte and a digit stand for a change of style. Escaped text never holds it. */
#define VS_STYLE_MARK '\33'

/* Writes as much about `subject` as fits into `room` columns, or more if it cannot be said in so few. */
typedef void vs_fit_fn(struct vs_out *out, const void *subject, size_t room);

struct vs_cell {
    size_t start, columns;
    enum vs_style style;
    bool remark, indented;
    bool measured;  /* its `columns` are known before the layout */
    vs_fit_fn *fit; /* or NULL */
    const void *subject;
};

/* Takes the text and the cells in place of the terminal's own layout, so that a page can say the same words. */
struct vs_terminal;
struct vs_renderer {
    void (*paragraph)(struct vs_terminal *terminal, size_t indent);
    void (*table)(struct vs_terminal *terminal, size_t indent, const char *layout);
    void (*blank)(struct vs_terminal *terminal);
};

struct vs_terminal {
    struct vs_out *out;
    size_t width, lines;
    bool color, verbose;
    bool folded_frames; /* a stack was printed without some of its frames */
    struct vs_out text; /* the paragraph, or the cells of the table, being written */
    VS_VEC(struct vs_cell) cells;
    const struct vs_renderer *renderer; /* or NULL */
    struct vs_frame_cache *frames;      /* their saved cells */
};

struct vs_terminal vs_terminal_on(struct vs_out *out, const struct vs_view *view);
void vs_terminal_free(struct vs_terminal *terminal);

/* Changes the style within a paragraph, which must end plain. */
void vs_terminal_style(struct vs_terminal *terminal, enum vs_style style);
/* Shortens the long qualified names in the paragraph so far, unless the terminal is verbose. */
void vs_terminal_shorten_names(struct vs_terminal *terminal);
/* Prints `text` as a paragraph, whose further lines are indented by `hang`. */
void vs_terminal_paragraph(struct vs_terminal *terminal, size_t indent, size_t hang);
void vs_terminal_blank(struct vs_terminal *terminal);

/* Begins the next cell of a table, and returns where to write it. */
struct vs_out *vs_terminal_cell(struct vs_terminal *terminal, enum vs_style style);
/* A whole cell, which is written anew where another would be cut. `subject` must live until the table is printed. */
void vs_terminal_fitted_cell(struct vs_terminal *terminal, enum vs_style style, vs_fit_fn *fit, const void *subject);
/* Begins a row of one cell, which starts in the second column and takes no part in the layout. */
struct vs_out *vs_terminal_remark(struct vs_terminal *terminal, enum vs_style style);
/* The same, further in, for what belongs to the row above. */
struct vs_out *vs_terminal_indented_remark(struct vs_terminal *terminal, enum vs_style style);
/* Saves the cells from the `first` on in a memory sink. The second adds them to a table again, where `subject` is that
 * of the fitted ones. */
void vs_terminal_save_cells(struct vs_terminal *terminal, size_t first, struct vs_out *saved);
void vs_terminal_repeat_cells(struct vs_terminal *terminal, const struct vs_out *saved, const void *subject);
/* A layout has a letter for each column: 'l' is aligned left and 'r' right. If the table is too wide and the terminal
 * not verbose, an 'e' column loses the end of its cells, an 'm' column their middle, and a last column 'W' is wrapped.
 * A column with a capital may stay twice as wide as the others. 'F' is an 'M' that keeps room for a file and a line. */
bool vs_terminal_table_fits(struct vs_terminal *terminal, size_t indent, const char *layout);
void vs_terminal_table(struct vs_terminal *terminal, size_t indent, const char *layout);
/* Forgets the cells. */
void vs_terminal_drop(struct vs_terminal *terminal);
