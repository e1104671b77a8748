/* Makes a target's text harmless. In every mode a byte that is not valid UTF-8 becomes the four characters \xNN. */
#pragma once

#include "vstack/base/base.h"

enum vs_escape {
    VS_ESCAPE_UTF8,     /* nothing more */
    VS_ESCAPE_TERMINAL, /* control characters, and those that break or reorder a line, become \xNN too */
    VS_ESCAPE_FOLDED,   /* as TERMINAL, and ';' becomes ':' */
    VS_ESCAPE_HTML,     /* as TERMINAL, for the text of an element or a quoted attribute */
    VS_ESCAPE_DOT,      /* as TERMINAL, for a quoted Graphviz label */
    VS_ESCAPE_JSON,     /* for a JSON string, which keeps all valid UTF-8 */
    VS_ESCAPE_SCRIPT,   /* as JSON, as the text of an HTML element, even a script */
};

/* Passes the escaped text to `emit`, piece by piece. */
void vs_escape_each(const char *text, enum vs_escape mode, void (*emit)(void *context, const char *bytes, size_t size),
                    void *context);
/* The escaped text, on the heap. */
char *vs_escaped(const char *text, enum vs_escape mode);
