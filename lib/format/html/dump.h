/* What the parts of a dump's page share. Its words are those of the text, so that the two never disagree. */
#pragma once

#include "format/text/dump.h"
#include "page.h"

struct vs_dump_html {
    struct vs_out *out;
    struct vs_arena *arena;
    struct vs_dump_terminal dump;     /* its page writes to `text` */
    struct vs_out text;               /* for a terminal, until vs_html_flush */
    const struct vs_group **group_of; /* by place in the thread index; NULL for a process */
};

/* Moves what `text` holds to the page, each line as a <div>. */
void vs_html_flush(struct vs_dump_html *html);
/* "proven" or "suspected" for those that a finding blames, otherwise "plain". `group` may be NULL. */
const char *vs_html_certainty_class(const struct vs_dump_html *html, const struct vs_group *group);

/* The section with the wait-for graph; nothing if no thread waits for another. */
void vs_html_wait_graph(struct vs_dump_html *html);
