/* What the HTML pages share. A page is one file that asks nothing of the network. */
#pragma once

#include "vstack/format/format.h"

/* The files of web/, as they were when the program was built. */
extern const char vs_web_style[], vs_web_flame[], vs_web_timeline[], vs_web_dump[];

/* The head, and the start of the body with `title` as its heading. */
void vs_html_begin(struct vs_out *out, const char *title);
/* Ends the page with scripts; the list ends with NULL. */
void vs_html_end(struct vs_out *out, const char *const *scripts);
/* <TAG class="CLASSES">TEXT</TAG>, of which only `text` is escaped. `classes` and `text` may be NULL. */
void vs_html_element(struct vs_out *out, const char *tag, const char *classes, const char *text);
/* A paragraph that says when and where something was captured. */
void vs_html_stamp(struct vs_out *out, const char *time, const struct vs_host *host);
/* A paragraph for each notice. */
void vs_html_notices(struct vs_out *out, const vs_notices *notices);
/* A search field, and before it the place where a script tells what was found. */
void vs_html_search(struct vs_out *out, const char *placeholder);
