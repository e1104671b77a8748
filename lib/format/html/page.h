/* What the HTML pages share. A page is one file that asks nothing of the network. */
#pragma once

#include "vstack/format/format.h"

/* The files of web/ that each kind of page needs, as they were when the program was built. */
extern const char vs_web_dump_style[], vs_web_dump_script[], vs_web_profile_style[], vs_web_profile_script[];

/* The head, and the start of the body with `title` as its heading. */
void vs_html_begin(struct vs_out *out, const char *title, const char *style);
/* `script` may be NULL. */
void vs_html_end(struct vs_out *out, const char *script);
/* <TAG class="CLASSES">; `classes` may be NULL. */
void vs_html_open(struct vs_out *out, const char *tag, const char *classes);
/* <TAG class="CLASSES">TEXT</TAG>, of which only `text` is escaped. `classes` and `text` may be NULL. */
void vs_html_element(struct vs_out *out, const char *tag, const char *classes, const char *text);
/* A paragraph that says when and where something was captured. */
void vs_html_stamp(struct vs_out *out, const char *time, const struct vs_host *host);
/* A paragraph for each notice. */
void vs_html_notices(struct vs_out *out, const vs_notices *notices);
/* A search field, and the line on which web/search.js tells what was found. */
void vs_html_search(struct vs_out *out, const char *placeholder);
void vs_html_search_result(struct vs_out *out);
/* A name for a script. It is escaped as on the page, so that a control character shows and cannot reorder a line. */
void vs_html_json_name(struct vs_json *json, const char *key, const char *name);
