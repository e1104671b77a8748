/* The wording that the formats of profiles and counts share. */
#pragma once

#include "vstack/analyze/report.h"
#include "vstack/format/format.h"

/* "samples" or "calls" */
const char *vs_profile_unit(const struct vs_profile *profile);
/* Lines without their ends, in `arena` and not yet escaped. */
const char *vs_profile_title(struct vs_arena *arena, const struct vs_profile *profile); /* CPU profile of PID 7 bankd */
const char *vs_profile_extent(struct vs_arena *arena, const struct vs_profile *profile); /* 495 samples in 5.00s ... */
/* What the numbers leave out, such as lost events. `pointer` says where the reader finds the notices. */
vs_strings vs_profile_warnings(struct vs_arena *arena, const struct vs_profile *profile, const char *pointer);

struct vs_phrase vs_phrase_ns(uint64_t ns);       /* 812ns, 1.02us, 33.6ms, 5.00s */
struct vs_phrase vs_phrase_percent(double share); /* 74.9% */

/* The columns of numbers in a table, which stand before the key. */
struct vs_cells {
    struct vs_phrase items[6];
    size_t count;
};
struct vs_cells vs_row_headings(const struct vs_report *report);
struct vs_cells vs_row_cells(const struct vs_report *report, const struct vs_row *row);
struct vs_cells vs_change_headings(const struct vs_profile_diff *diff);
struct vs_cells vs_change_cells(const struct vs_profile_diff *diff, const struct vs_change *change);
const char *vs_change_legend(const struct vs_profile_diff *diff);
/* 1 if the share has grown beyond rounding and chance, -1 if it has shrunk so, otherwise 0. */
int vs_change_sign(const struct vs_change *change);

struct vs_bucket {
    uint64_t from_ns, to_ns;
};
struct vs_bucket vs_bucket_bounds(size_t index);

/* A histogram from its first bucket that holds a call to its last. */
struct vs_bucket_range {
    size_t first, end;
    uint64_t tallest;
};
struct vs_bucket_range vs_histogram_range(const uint64_t *histogram);

/* Writes "timeline", without the empty slices at its end. */
void vs_json_timeline(struct vs_json *json, const struct vs_profile_thread *thread);

/* In the tables of a wall-clock profile, a wait counts for the code that asked for it, unless the view is verbose. */
bool vs_view_folds_waits(const struct vs_profile *profile, const struct vs_view *view);
/* The profile for those tables. It lives as long as `arena` and `profile`. */
const struct vs_profile *vs_profile_as_shown(struct vs_arena *arena, const struct vs_profile *profile,
                                             const struct vs_view *view);
