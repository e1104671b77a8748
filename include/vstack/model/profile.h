/* A profile or a count, as plain data in one arena. The rules at the top of snapshot.h hold here too. */
#pragma once

#include "vstack/model/snapshot.h"

enum vs_profile_kind {
    VS_PROFILE_CPU,
    VS_PROFILE_WALL,
    VS_COUNT_SYSCALLS,
    VS_COUNT_FUNCTIONS
};
extern const char *const vs_profile_kind_names[];

enum vs_profile_source {
    VS_PROFILE_SOURCE_UNKNOWN,
    VS_PROFILE_FROM_PERF,
    VS_PROFILE_FROM_DUMPS /* where perf events are forbidden */
};
extern const char *const vs_profile_source_names[]; /* the first is NULL */

/* The function and the module of the location that ends a stack whose outermost frames are missing. */
#define VS_INCOMPLETE "[incomplete]"

/* Innermost first, kernel locations before user locations. Each distinct stack exists once. */
struct vs_stack {
    const struct vs_location **items;
    size_t count;
};

/* A thread that was observed. `timeline` counts its events in each time slice, but for samples of its sleep. */
enum {
    VS_TIMELINE_SLICES = 256
};
struct vs_profile_thread {
    pid_t pid, tid;
    const char *process_name, *thread_name;
    uint32_t timeline[VS_TIMELINE_SLICES];
};

/* Bucket i counts latencies from 2^i up to 2^(i+1) nanoseconds; bucket 0 starts at 0. */
enum {
    VS_HISTOGRAM_BUCKETS = 48
};

/* All samples or calls that agree in every key, so that memory does not grow with the duration. */
struct vs_tally {
    const struct vs_profile_thread *thread;
    const struct vs_stack *stack; /* NULL if stacks were not taken */
    int cpu;                      /* or VS_UNKNOWN */
    const char *syscall, *file;
    const char *function; /* the function whose calls are counted */

    uint64_t count, errors, time_ns;
    uint64_t *histogram; /* VS_HISTOGRAM_BUCKETS counts; NULL in a profile */
};

struct vs_profile {
    struct vs_arena *arena;
    enum vs_profile_kind kind;
    const char *time;
    struct vs_host host;
    enum vs_profile_source source;
    unsigned rate_hz;
    int64_t duration_ns;
    int64_t slice_ns; /* the length of a timeline slice, doubled whenever the slices run out */
    uint64_t total, lost;
    VS_VEC(struct vs_profile_thread *) threads;
    VS_VEC(struct vs_stack *) stacks;
    VS_VEC(struct vs_tally *) tallies;
    vs_notices notices;
    bool partial; /* a target failed or the deadline passed */
};

enum vs_key {
    VS_KEY_FUNCTION,
    VS_KEY_MODULE,
    VS_KEY_STACK,
    VS_KEY_SYSCALL,
    VS_KEY_FILE,
    VS_KEY_THREAD,
    VS_KEY_PROCESS,
    VS_KEY_CPU,
};
extern const char *const vs_key_names[];

/* Whether it counts calls rather than samples. */
bool vs_profile_is_count(const struct vs_profile *profile);
/* Gives each inlined call a location of its own in the stacks.
 * Returns false, and does nothing, if that would add more than `most_added` frames. */
bool vs_profile_expand_inlined(struct vs_profile *profile, size_t most_added);
