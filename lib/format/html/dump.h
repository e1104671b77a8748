/* What the parts of a dump's page share. Its words are those of the text, so that the two never disagree. */
#pragma once

#include "format/text/dump.h"
#include "page.h"

struct vs_style_change {
    size_t offset;
    enum vs_style style;
};

/* Laid-out text on its way to the page. */
struct vs_html_lines {
    struct vs_out text; /* first, so that its style hook can find the rest */
    VS_VEC(struct vs_style_change) changes;
    size_t done, changes_done; /* how much of each is on the page */
};
void vs_html_note_style(struct vs_out *text, enum vs_style style);
/* Writes the next line as a <div>. */
void vs_html_put_line(struct vs_out *out, struct vs_html_lines *lines);
/* The same for all that are left, but for blank ones at the very start. Empties `lines`. */
void vs_html_flush(struct vs_out *out, struct vs_html_lines *lines);

struct vs_dump_html {
    struct vs_out *out;
    struct vs_arena *arena;
    struct vs_dump_terminal dump; /* it writes to `lines` */
    struct vs_html_lines lines;
    const struct vs_group **group_of; /* by position in the thread index; NULL for a process */
};

/* The section with the wait-for graph; nothing if no thread waits for another. */
void vs_html_wait_graph(struct vs_dump_html *html);
