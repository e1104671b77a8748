/* What the samples of a running thread show: the function that it is mostly in, and whether it stays in one loop. */
#pragma once

#include "vstack/model/snapshot.h"

enum {
    VS_COUNTED_FUNCTIONS = 16
};

/* The functions that were seen most often. */
struct vs_function_counts {
    struct {
        char *name;
        size_t count;
    } items[VS_COUNTED_FUNCTIONS];
};
/* NULL if no sample had a name. */
const char *vs_hottest_function(const struct vs_function_counts *counts);

/* The samples since the last that lay elsewhere. */
struct vs_loop {
    unsigned samples;
    uint64_t lowest, highest, caller; /* all 0 while it was seen only in functions that are made for spinning */
    bool yields;
};

struct vs_samples {
    struct vs_loop loop;
    struct vs_function_counts overall, in_loop;
    struct vs_function_counts keys_in_loop; /* by the names that fingerprints take */
};

/* `thread` has a frame at least, with its name. A sample outside the loop begins another. */
void vs_samples_add(struct vs_samples *samples, const struct vs_thread *thread);
/* The times are those that the thread has spent since the loop began, in any one unit. */
bool vs_loop_is_spin(const struct vs_loop *loop, uint64_t user_time, uint64_t system_time);
void vs_samples_free(struct vs_samples *samples);
