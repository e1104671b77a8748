/* What text and HTML say of a profile or a count, in the same words. */
#include "profile_wording.h"

#include <inttypes.h>
#include <stdio.h>

const char *vs_profile_unit(const struct vs_profile *profile)
{
    return vs_profile_is_count(profile) ? "calls" : "samples";
}

VS_PRINTF(1) static struct vs_phrase phrase(const char *format, ...)
{
    struct vs_phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct vs_phrase vs_phrase_ns(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double amount = (double)ns;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < VS_COUNT(units); unit++)
        amount /= 1000;
    int decimals = unit == 0 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    return phrase("%.*f%s", decimals, amount, units[unit]);
}

struct vs_phrase vs_phrase_percent(double share)
{
    return share > 0 && share < 0.0005 ? phrase("<0.1%%") : phrase("%.1f%%", 100 * share);
}

const char *vs_profile_title(struct vs_arena *arena, const struct vs_profile *profile)
{
    static const char *const titles[] = {
        [VS_PROFILE_CPU] = "CPU profile",
        [VS_PROFILE_WALL] = "Wall-clock profile",
        [VS_COUNT_SYSCALLS] = "System calls",
        [VS_COUNT_FUNCTIONS] = "Function calls",
    };
    const char *title = titles[profile->kind];
    VS_CLEANUP(vs_index_free) struct vs_index pids = {0};
    VS_EACH (thread, &profile->threads)
        vs_index_bytes(&pids, &(*thread)->pid, sizeof(pid_t));
    if (pids.count != 1)
        return pids.count ? vs_arena_format(arena, "%s of %zu processes", title, pids.count) : title;
    const struct vs_profile_thread *latest = profile->threads.items[profile->threads.count - 1]; /* after any exec */
    return vs_arena_format(arena, "%s of PID %s", title,
                           vs_profile_thread_key(arena, latest, VS_KEY_PROCESS, VS_WITH_IDS));
}

static uint64_t in_kernel(const struct vs_profile *profile)
{
    uint64_t count = 0;
    VS_EACH (each, &profile->tallies) {
        const struct vs_stack *stack = (*each)->stack;
        if (stack && stack->count && stack->items[0]->kernel)
            count += (*each)->count;
    }
    return count;
}

/* A thread is listed anew after each exec, and an entry without an ID stands for any number of threads. */
static void put_thread_count(struct vs_out *line, const struct vs_profile *profile)
{
    VS_CLEANUP(vs_index_free) struct vs_index ids = {0};
    bool lumped = false;
    VS_EACH (thread, &profile->threads) {
        vs_index_bytes(&ids, &(struct vs_id){(*thread)->pid, (*thread)->tid}, sizeof(struct vs_id));
        lumped |= !(*thread)->tid;
    }
    if (ids.count > 1)
        vs_out_printf(line, ", %s%zu threads", lumped ? "at least " : "", ids.count);
}

const char *vs_profile_extent(struct vs_arena *arena, const struct vs_profile *profile)
{
    VS_CLEANUP(vs_out_discard) struct vs_out line = VS_OUT_MEMORY;
    vs_out_printf(&line, "%" PRIu64 " %s%s in %s", profile->total, vs_profile_is_count(profile) ? "call" : "sample",
                  vs_plural(profile->total), vs_phrase_ns((uint64_t)profile->duration_ns).text);
    if (!vs_profile_is_count(profile) && profile->rate_hz)
        vs_out_printf(&line, " at %u Hz", profile->rate_hz);
    put_thread_count(&line, profile);
    /* Shares hide a change that is the same everywhere; this shows it. Repeated dumps cannot tell it. */
    double ticks = profile->rate_hz * (double)profile->duration_ns / VS_SECOND;
    if (profile->kind == VS_PROFILE_CPU && profile->total && ticks >= 1 && profile->source == VS_PROFILE_FROM_PERF)
        vs_out_printf(&line, ", %.2f CPUs busy", ((double)profile->total + (double)profile->lost) / ticks);
    /* No share of 0 is given: without privileges the kernel is not sampled at all. */
    uint64_t kernel = profile->kind == VS_PROFILE_CPU ? in_kernel(profile) : 0;
    if (kernel)
        vs_out_printf(&line, ", %s in the kernel", vs_phrase_percent(vs_profile_share(profile, kernel)).text);
    return vs_arena_strdup(arena, vs_out_string(&line));
}

vs_strings vs_profile_warnings(struct vs_arena *arena, const struct vs_profile *profile, const char *pointer)
{
    vs_strings warnings = {0};
    if (profile->lost) {
        double share = (double)profile->lost / ((double)profile->lost + (double)profile->total);
        VS_APPEND(arena, &warnings,
                  vs_arena_format(arena, "Lost %s: %" PRIu64 " (%s of all), which no row includes.",
                                  vs_profile_unit(profile), profile->lost, vs_phrase_percent(share).text));
    }
    if (profile->partial)
        VS_APPEND(arena, &warnings,
                  vs_arena_format(arena, "Partial: not all that was asked for could be observed; %s.", pointer));
    if (profile->kind == VS_PROFILE_CPU && profile->source == VS_PROFILE_FROM_DUMPS)
        VS_APPEND(arena, &warnings, "Sampled by repeated dumps, not by perf events.");
    return warnings;
}

/* Whether a row's total can differ from its self. */
static bool has_totals(const struct vs_report *report)
{
    return !vs_profile_is_count(report->profile) && (report->key == VS_KEY_FUNCTION || report->key == VS_KEY_MODULE);
}

struct vs_cells vs_row_headings(const struct vs_report *report)
{
    if (report->profile->kind == VS_COUNT_SYSCALLS)
        return (struct vs_cells){{{"SHARE"}, {"CALLS"}, {"ERRORS"}, {"TIME"}, {"MEAN"}}, 5};
    if (report->profile->kind == VS_COUNT_FUNCTIONS)
        return (struct vs_cells){{{"SHARE"}, {"CALLS"}, {"TIME"}, {"MEAN"}}, 4};
    if (has_totals(report))
        return (struct vs_cells){{{"SELF"}, {"TOTAL"}, {"SAMPLES"}}, 3};
    return (struct vs_cells){{{"SHARE"}, {"SAMPLES"}}, 2};
}

/* A call that had not returned when the count ended has no latency. */
static uint64_t timed_calls(const struct vs_row *row)
{
    uint64_t calls = 0;
    for (size_t i = 0; row->histogram && i < VS_HISTOGRAM_BUCKETS; i++)
        calls += row->histogram[i];
    return calls;
}

struct vs_cells vs_row_cells(const struct vs_report *report, const struct vs_row *row)
{
    const struct vs_profile *profile = report->profile;
    struct vs_cells cells = {{vs_phrase_percent(vs_profile_share(profile, row->self))}, 1};
    if (has_totals(report))
        cells.items[cells.count++] = vs_phrase_percent(vs_profile_share(profile, row->total));
    cells.items[cells.count++] = phrase("%" PRIu64, row->self);
    if (profile->kind == VS_COUNT_SYSCALLS)
        cells.items[cells.count++] = phrase("%" PRIu64, row->errors);
    if (vs_profile_is_count(profile)) {
        uint64_t timed = timed_calls(row);
        cells.items[cells.count++] = timed ? vs_phrase_ns(row->time_ns) : phrase("-");
        cells.items[cells.count++] = timed ? vs_phrase_ns(row->time_ns / timed) : phrase("-");
    }
    return cells;
}

struct vs_cells vs_change_headings(const struct vs_profile_diff *diff)
{
    if (has_totals(diff->after))
        return (struct vs_cells){{{"CHANGE"}, {"BEFORE"}, {"AFTER"}, {"WITH CALLEES"}}, 4};
    if (vs_profile_is_count(diff->after->profile))
        return (struct vs_cells){{{"CHANGE"}, {"BEFORE"}, {"AFTER"}, {"CALLS BEFORE"}, {"CALLS AFTER"}}, 5};
    return (struct vs_cells){{{"CHANGE"}, {"BEFORE"}, {"AFTER"}}, 3};
}

const char *vs_change_legend(const struct vs_profile_diff *diff)
{
    return vs_profile_is_count(diff->after->profile)
               ? "Changes are in percentage points."
               : "Changes are in percentage points; one with ~ may be chance, and longer profiles would tell.";
}

static int sign_of(double change)
{
    return (change >= 0.0005) - (change <= -0.0005);
}

int vs_change_sign(const struct vs_change *change)
{
    return change->self_by_chance ? 0 : sign_of(change->after.self - change->before.self);
}

static struct vs_phrase points(double before, double after, bool by_chance)
{
    return sign_of(after - before) ? phrase("%s%+.1f", by_chance ? "~" : "", 100 * (after - before)) : phrase("0.0");
}

struct vs_cells vs_change_cells(const struct vs_profile_diff *diff, const struct vs_change *change)
{
    const struct vs_shares *before = &change->before, *after = &change->after;
    struct vs_cells cells = {{points(before->self, after->self, change->self_by_chance),
                              vs_phrase_percent(before->self), vs_phrase_percent(after->self)},
                             3};
    if (has_totals(diff->after))
        cells.items[cells.count++] = points(before->total, after->total, change->total_by_chance);
    if (vs_profile_is_count(diff->after->profile)) {
        cells.items[cells.count++] = phrase("%" PRIu64, before->count);
        cells.items[cells.count++] = phrase("%" PRIu64, after->count);
    }
    return cells;
}

struct vs_bucket vs_bucket_bounds(size_t index)
{
    return (struct vs_bucket){index ? UINT64_C(1) << index : 0, UINT64_C(2) << index};
}

struct vs_bucket_range vs_histogram_range(const uint64_t *histogram)
{
    struct vs_bucket_range range = {0};
    for (size_t i = 0; histogram && i < VS_HISTOGRAM_BUCKETS; i++) {
        if (!histogram[i])
            continue;
        if (!range.tallest)
            range.first = i;
        range.end = i + 1;
        range.tallest = VS_MAX(range.tallest, histogram[i]);
    }
    return range;
}

bool vs_view_folds_waits(const struct vs_profile *profile, const struct vs_view *view)
{
    return profile->kind == VS_PROFILE_WALL && vs_key_is_of_stack(view->key) && !view->verbose;
}

const struct vs_profile *vs_profile_as_shown(struct vs_arena *arena, const struct vs_profile *profile,
                                             const struct vs_view *view)
{
    return vs_view_folds_waits(profile, view) ? vs_profile_fold_waits(arena, profile, view->key == VS_KEY_STACK)
                                              : profile;
}
