/* Adds events up in a profile. It takes more memory only for what it has not seen before. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/model/profile.h"

/* Samples, or one call. Its strings and its stack are the aggregator's own, or otherwise equal only if identical. */
struct vs_event {
    struct vs_profile_thread *thread;
    const struct vs_stack *stack;
    const char *syscall, *file, *function;
    int cpu;

    bool failed;
    int64_t time;
    int64_t latency; /* or VS_UNKNOWN */
    uint64_t weight;
};

struct vs_aggregator {
    struct vs_profile *profile;
    int64_t began;
    struct vs_index stack_index, tally_index, text_index, overflow_index;
    VS_VEC(struct vs_stack *) stacks;
    VS_VEC(struct vs_tally *) tallies;
    VS_VEC(const char *) texts;
    VS_VEC(struct vs_profile_thread *) overflows;
    size_t file_count;
    bool files_merged;
};

/* Threads and files come and go without end on some hosts. Past these many, the rest are lumped together. */
enum {
    VS_MOST_THREADS = 10000,
    VS_MOST_FILES = 20000
};

void vs_aggregator_destroy(struct vs_aggregator *aggregator);
const char *vs_aggregator_text(struct vs_aggregator *aggregator, const char *text);
const char *vs_aggregator_file(struct vs_aggregator *aggregator, const char *path);
/* NULL if `count` is 0. */
const struct vs_stack *vs_aggregator_stack(struct vs_aggregator *aggregator, const struct vs_location **locations,
                                           size_t count);
/* Adds a thread; past the limit, several share one with a `tid` of 0. The names are the aggregator's. */
struct vs_profile_thread *vs_aggregator_thread(struct vs_aggregator *aggregator, struct vs_id id,
                                               const char *process_name, const char *thread_name);
void vs_aggregator_add(struct vs_aggregator *aggregator, const struct vs_event *event);
