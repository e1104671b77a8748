/* The page of a profile, a count or a comparison of two. Tables are written here; scripts draw the rest from data. */
#include "format/profile_wording.h"
#include "page.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    ROW_LIMIT = 100,
    HISTOGRAM_LIMIT = 10,
    LEAD_ROWS = 3,
};

static void put_summary(struct vs_out *out, struct vs_arena *arena, const struct vs_profile *profile)
{
    vs_html_element(out, "p", NULL, vs_profile_extent(arena, profile));
    vs_html_stamp(out, profile->time, &profile->host);
    vs_strings warnings = vs_profile_warnings(arena, profile, "the notices below say why");
    VS_EACH (warning, &warnings)
        vs_html_element(out, "p", "warning", *warning);
    vs_html_notices(out, &profile->notices);
}

/* The answer in one line, before the graph. */
static void put_largest(struct vs_out *out, const struct vs_report *report)
{
    if (!report->rows.count || report->key == VS_KEY_STACK)
        return;
    vs_out_printf(out, "<section class=\"lead\"><h2>Most %s</h2>", vs_profile_unit(report->profile));
    for (size_t i = 0; i < report->rows.count && i < LEAD_ROWS && report->rows.items[i].self; i++) {
        const struct vs_row *row = &report->rows.items[i];
        vs_out_text(out, "<p>");
        vs_html_element(out, "b", NULL, vs_phrase_percent(vs_profile_share(report->profile, row->self)).text);
        vs_html_element(out, "code", NULL, row->key);
        vs_out_text(out, "</p>");
    }
    vs_out_text(out, "</section>\n");
}

static void put_flame(struct vs_out *out, bool comparing)
{
    vs_out_text(out, "<section>\n<div class=\"tools\"><h2>Flame graph <span id=\"scope\"></span></h2>");
    vs_html_search(out, "Search for a function");
    if (comparing)
        vs_out_text(out, "<select id=\"widths\" aria-label=\"Widths\" autocomplete=\"off\">"
                         "<option value=\"\">Widths of both</option><option value=\"before\">Widths before</option>"
                         "<option value=\"after\">Widths after</option></select>");
    vs_out_text(out, "<select id=\"order\" aria-label=\"Order\" autocomplete=\"off\">"
                     "<option value=\"\">Callers on top</option><option value=\"callees\">Callees on top</option>"
                     "</select><button id=\"reset\">Reset zoom</button></div>\n");
    vs_html_search_result(out);
    vs_out_text(out, "<noscript>The flame graph needs JavaScript.</noscript><p id=\"detail\" class=\"code\"></p>\n"
                     "<div id=\"flame\" role=\"group\" aria-label=\"Flame graph\"></div>\n<div class=\"legend\">"
                     "<button id=\"deeper\" hidden></button><span>Click to zoom; the arrow keys move</span>");
    vs_out_text(out, comparing ? "<span class=\"grew\">share grew</span><span class=\"cool\">share shrank</span>"
                               : "<span class=\"warm\">native</span><span class=\"runtime\">Python, Go, Java or "
                                 "JavaScript</span><span class=\"cool\">kernel</span>");
    vs_out_text(out, "</div>\n</section>\n");
}

/* It stands above the flame graph, so that a lane stays where it is when a click on it changes the graph's height. */
static void put_timeline(struct vs_out *out, const struct vs_profile *profile)
{
    bool wall = profile->kind == VS_PROFILE_WALL;
    vs_html_open(out, "section", wall ? "wall" : NULL);
    vs_out_printf(out,
                  "<h2>Timeline: when each thread %s</h2>\n"
                  "<div id=\"lanes\" role=\"group\" aria-label=\"Threads\"></div>\n<div class=\"legend\">"
                  "<button id=\"more\" hidden></button><span>Click a thread to see only its stacks below</span>%s"
                  "</div>\n</section>\n",
                  vs_profile_is_count(profile) ? "made its calls"
                  : wall                       ? "was awake"
                                               : "ran",
                  wall ? "<span class=\"running\">running or runnable</span><span class=\"waiting\">asleep</span>"
                       : "");
}

static void put_cells(struct vs_out *out, const char *tag, struct vs_cells cells, size_t from)
{
    for (size_t i = from; i < cells.count; i++)
        vs_html_element(out, tag, "number", cells.items[i].text);
}

static void begin_table(struct vs_out *out, struct vs_cells headings, enum vs_key key)
{
    vs_out_printf(out, "<section>\n<h2>By %s <span id=\"unscoped\"></span></h2>\n<table class=\"rows\">\n<tr>",
                  vs_key_names[key]);
    put_cells(out, "th", headings, 0);
    vs_out_printf(out, "<th class=\"key\">%s</th><th></th></tr>\n", vs_key_names[key]);
}

/* The key stands on a bar whose length is `share`. */
static void put_row(struct vs_out *out, struct vs_cells cells, int sign, double share, const char *key,
                    const char *note)
{
    vs_out_text(out, "<tr>");
    vs_html_element(out, "td", !sign ? "number" : sign > 0 ? "number up" : "number down", cells.items[0].text);
    put_cells(out, "td", cells, 1);
    vs_out_printf(out, "<td class=\"key code\" style=\"--share:%.1f%%\">", 100 * share);
    vs_out_escaped(out, key, VS_ESCAPE_HTML);
    vs_out_text(out, "</td>");
    vs_html_element(out, "td", "module faint", note);
    vs_out_text(out, "</tr>\n");
}

static void end_table(struct vs_out *out, size_t rows)
{
    vs_out_text(out, "</table>\n");
    if (rows > ROW_LIMIT)
        vs_out_printf(out, "<p class=\"faint\">... and %zu more</p>\n", rows - ROW_LIMIT);
    vs_out_text(out, "</section>\n");
}

static void put_histogram(struct vs_out *out, const struct vs_row *row)
{
    struct vs_bucket_range range = vs_histogram_range(row->histogram);
    if (!range.tallest)
        return;
    vs_out_text(out, "<section>\n<h2>Latency of ");
    vs_html_element(out, "code", NULL, row->key);
    vs_out_text(out, "</h2>\n<table class=\"histogram\">\n");
    for (size_t i = range.first; i < range.end; i++) {
        struct vs_bucket bucket = vs_bucket_bounds(i);
        vs_out_printf(out,
                      "<tr><td class=\"number\">%s to %s</td><td class=\"number\">%" PRIu64
                      "</td><td class=\"key\" style=\"--share:%.1f%%\"></td></tr>\n",
                      vs_phrase_ns(bucket.from_ns).text, vs_phrase_ns(bucket.to_ns).text, row->histogram[i],
                      100 * (double)row->histogram[i] / (double)range.tallest);
    }
    vs_out_text(out, "</table>\n</section>\n");
}

static void put_rows(struct vs_out *out, const struct vs_report *report)
{
    const struct vs_row *rows = report->rows.items;
    begin_table(out, vs_row_headings(report), report->key);
    for (size_t i = 0; i < report->rows.count && i < ROW_LIMIT; i++)
        put_row(out, vs_row_cells(report, &rows[i]), 0, vs_profile_share(report->profile, rows[i].self), rows[i].key,
                rows[i].module ? vs_basename(rows[i].module) : NULL);
    end_table(out, report->rows.count);
    for (size_t i = 0; i < report->rows.count && i < HISTOGRAM_LIMIT; i++)
        put_histogram(out, &rows[i]);
}

static void put_folding_hint(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    if (vs_view_folds_waits(profile, view))
        vs_html_element(out, "p", "faint",
                        "A wait counts for the code that asked for it; the flame graph shows the frames within.");
}

static void put_weights(struct vs_json *json, const char *key, struct vs_folded_stacks *folded,
                        const struct vs_profile *profile)
{
    const uint64_t *weights = vs_folded_stacks_weigh(folded, profile);
    vs_json_array(json, key, VS_JSON_FLAT);
    for (size_t i = 0; i < folded->stacks.count; i++)
        vs_json_uint(json, NULL, weights[i]);
    vs_json_end(json);
}

/* What web/profile/main.js reads. */
static struct vs_json begin_data(struct vs_out *out, struct vs_folded_stacks *folded, const struct vs_profile *profile)
{
    struct vs_json json = {.out = out, .in_script = true};
    vs_out_text(out, "<script id=\"data\" type=\"application/json\">");
    vs_json_object(&json, NULL, VS_JSON_LINES);
    vs_json_string(&json, "unit", vs_profile_unit(profile));
    vs_json_array(&json, "labels", VS_JSON_LINES);
    VS_EACH (label, &folded->labels) {
        vs_json_object(&json, NULL, VS_JSON_FLAT);
        vs_html_json_name(&json, "name", label->name);
        vs_html_json_name(&json, "module", label->module ? vs_basename(label->module) : NULL);
        vs_json_bool(&json, "kernel", label->kernel);
        vs_json_bool(&json, "runtime", label->language);
        vs_json_end(&json);
    }
    vs_json_end(&json);
    vs_json_array(&json, "paths", VS_JSON_LINES);
    VS_EACH (stack, &folded->stacks) {
        vs_json_array(&json, NULL, VS_JSON_FLAT);
        VS_EACH (label, stack)
            vs_json_uint(&json, NULL, *label);
        vs_json_end(&json);
    }
    vs_json_end(&json);
    put_weights(&json, "weights", folded, profile);
    return json;
}

static void end_data(struct vs_json *json)
{
    vs_json_end(json);
    vs_out_text(json->out, "</script>\n");
}

/* What web/profile/timeline.js reads. */
static void put_threads(struct vs_json *json, struct vs_folded_stacks *folded, const struct vs_profile *profile)
{
    vs_json_uint(json, "rate_hz", vs_profile_is_count(profile) ? 0 : profile->rate_hz);
    vs_json_bool(json, "wall", profile->kind == VS_PROFILE_WALL);
    vs_json_real(json, "slice_s", (double)profile->slice_ns / VS_SECOND);
    vs_json_real(json, "duration_s", (double)profile->duration_ns / VS_SECOND);
    struct vs_weights_by_thread threads = vs_folded_stacks_weigh_threads(folded, profile);
    vs_json_array(json, "threads", VS_JSON_LINES);
    VS_EACH (each, &threads) {
        vs_json_object(json, NULL, VS_JSON_FLAT);
        vs_html_json_name(json, "name", vs_profile_thread_key(folded->arena, each->thread, VS_KEY_THREAD, VS_WITH_IDS));
        vs_json_timeline(json, each->thread);
        vs_json_array(json, "weights", VS_JSON_FLAT);
        VS_EACH (weight, &each->weights) {
            vs_json_array(json, NULL, VS_JSON_FLAT);
            vs_json_uint(json, NULL, weight->stack);
            vs_json_uint(json, NULL, weight->count);
            vs_json_end(json);
        }
        vs_json_end(json);
        vs_json_end(json);
    }
    vs_json_end(json);
}

void vs_profile_html(struct vs_out *out, const struct vs_profile *profile, const struct vs_view *view)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_report *report = vs_report_new(vs_profile_as_shown(arena, profile, view), view->key, VS_WITH_IDS);
    vs_html_begin(out, vs_profile_title(report->arena, profile), vs_web_profile_style);
    put_summary(out, report->arena, profile);
    put_largest(out, report);
    put_timeline(out, profile);
    put_flame(out, false);
    put_rows(out, report);
    put_folding_hint(out, profile, view);
    vs_report_free(report);
    vs_arena_free(arena);

    struct vs_folded_stacks *folded = vs_folded_stacks_of(profile, view->key);
    struct vs_json json = begin_data(out, folded, profile);
    put_threads(&json, folded, profile);
    end_data(&json);
    vs_folded_stacks_free(folded);
    vs_html_end(out, vs_web_profile_script);
}

static void put_side(struct vs_out *out, const char *name, const struct vs_report *side)
{
    vs_out_text(out, "<section>\n");
    vs_html_element(out, "h2", NULL,
                    vs_arena_format(side->arena, "%s: %s", name, vs_profile_title(side->arena, side->profile)));
    put_summary(out, side->arena, side->profile);
    vs_out_text(out, "</section>\n");
}

/* Shares alone would hide that one run did ten times the work of the other. A count's cells have its calls already. */
static struct vs_cells with_samples(const struct vs_profile_diff *diff, struct vs_cells cells, struct vs_phrase before,
                                    struct vs_phrase after)
{
    if (!vs_profile_is_count(diff->after->profile)) {
        cells.items[cells.count++] = before;
        cells.items[cells.count++] = after;
    }
    return cells;
}

static void put_changes(struct vs_out *out, const struct vs_profile_diff *diff, enum vs_key key)
{
    struct vs_phrase before = {"SAMPLES BEFORE"}, after = {"SAMPLES AFTER"};
    begin_table(out, with_samples(diff, vs_change_headings(diff), before, after), key);
    for (size_t i = 0; i < diff->rows.count && i < ROW_LIMIT; i++) {
        const struct vs_change *change = &diff->rows.items[i];
        snprintf(before.text, sizeof before.text, "%" PRIu64, change->before.count);
        snprintf(after.text, sizeof after.text, "%" PRIu64, change->after.count);
        put_row(out, with_samples(diff, vs_change_cells(diff, change), before, after), vs_change_sign(change),
                fabs(change->after.self - change->before.self), change->key, NULL);
    }
    end_table(out, diff->rows.count);
    vs_html_element(out, "p", "faint", vs_change_legend(diff));
}

static void put_changes_as_shown(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_profile_diff *shown =
        vs_profile_diff_new(vs_profile_as_shown(arena, diff->before->profile, view),
                            vs_profile_as_shown(arena, diff->after->profile, view), view->key);
    put_changes(out, shown, view->key);
    put_folding_hint(out, diff->after->profile, view);
    vs_profile_diff_free(shown);
    vs_arena_free(arena);
}

void vs_profile_diff_html(struct vs_out *out, const struct vs_profile_diff *diff, const struct vs_view *view)
{
    vs_html_begin(out, "What changed", vs_web_profile_style);
    vs_out_text(out, "<div class=\"sides\">\n");
    put_side(out, "Before", diff->before);
    put_side(out, "After", diff->after);
    vs_out_text(out, "</div>\n");
    put_flame(out, true);
    put_changes_as_shown(out, diff, view);

    struct vs_folded_stacks *folded = vs_folded_stacks_of_diff(diff);
    struct vs_json json = begin_data(out, folded, diff->after->profile);
    put_weights(&json, "before", folded, diff->before->profile);
    end_data(&json);
    vs_folded_stacks_free(folded);
    vs_html_end(out, vs_web_profile_script);
}
