/* What the two parts of the graph for Graphviz share. */
#pragma once

#include "format/text/dump.h"

#define VS_DOT_CULPRIT ", color=\"#c62828\", fillcolor=\"#ffebee\", penwidth=2"
#define VS_DOT_SUSPECT_EDGE " [style=dotted, label=\" suspect\"];\n"

/* Moves `label`, which is escaped for a terminal, to `out`. */
static inline void vs_dot_flush_label(struct vs_out *out, struct vs_out *label, const char *ending)
{
    vs_out_escaped(out, vs_out_string(label), VS_ESCAPE_DOT);
    vs_out_text(out, ending);
    label->size = 0;
}

/* dot_tasks.c */
void vs_dot_tasks(struct vs_out *out, const struct vs_snapshot *snapshot);
