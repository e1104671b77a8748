/* A profile or a count cut by one key, its stacks by name, and the comparison of two of them. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/model/profile.h"

#define VS_NO_STACK "[no stack]"
#define VS_UNKNOWN_KEY "[unknown]"

/* Whether rows by this key come from stacks, rather than from a tally's other fields. */
bool vs_key_is_of_stack(enum vs_key key);
enum vs_key vs_profile_default_key(const struct vs_profile *profile);
/* Why the profile cannot be cut by `key`, and in `hint` how to get one that can; NULL if it can. */
const char *vs_profile_lacks(const struct vs_profile *profile, enum vs_key key, const char **hint);

/* A location's function without its parameters, or else where that begins, as "libc.so.6+0x1f30". */
const char *vs_location_key(struct vs_arena *arena, const struct vs_location *location);

struct vs_row {
    const char *key;
    const char *module;           /* by function: where it is, unless the name is that of functions in several */
    const struct vs_stack *stack; /* by stack: one of those that read the same, or NULL */
    struct vs_id id;              /* by thread or process */
    uint64_t self;                /* samples or calls; over all rows they add up to the profile's total */
    uint64_t total;               /* by function or module, those with it anywhere in their stack; otherwise `self` */
    uint64_t errors, time_ns;
    uint64_t *histogram; /* VS_HISTOGRAM_BUCKETS counts, or NULL */
};

struct vs_report {
    struct vs_arena *arena; /* holds the report itself too */
    const struct vs_profile *profile;
    enum vs_key key;
    VS_VEC(struct vs_row) rows; /* largest first */
};

/* IDs differ from run to run, so a comparison knows threads and processes by their names alone. */
enum vs_naming {
    VS_WITH_IDS,
    VS_WITHOUT_IDS
};

/* A thread's key by thread ("4711/4713 debit") or by process ("4711 bankd"). */
const char *vs_profile_thread_key(struct vs_arena *arena, const struct vs_profile_thread *thread, enum vs_key key,
                                  enum vs_naming naming);
/* A tally's key by anything that is not of its stack; by the rest, what stands in for a stack that it lacks. */
const char *vs_tally_key(struct vs_arena *arena, const struct vs_tally *tally, enum vs_key key, enum vs_naming naming);
bool vs_tally_has_stack(const struct vs_tally *tally);

/* Whether its samples, in a wall-clock profile, found a thread asleep and took its stack. */
bool vs_tally_is_asleep(const struct vs_tally *tally);
/* A wall-clock profile whose sleeping stacks begin at the program's own function, or with `keeps_call` at the one that
 * this called. No stack has the frames by which a thread starts. It lives as long as both arguments. */
const struct vs_profile *vs_profile_fold_waits(struct vs_arena *arena, const struct vs_profile *profile,
                                               bool keeps_call);

struct vs_report *vs_report_new(const struct vs_profile *profile, enum vs_key key, enum vs_naming naming);
void vs_report_free(struct vs_report *report);
/* `part` as a share of all that the profile holds, from 0 to 1. */
double vs_profile_share(const struct vs_profile *profile, uint64_t part);

/* One box of a flame graph, or one frame of a folded line. */
struct vs_label {
    const char *name, *module;
    bool kernel;
    enum vs_language language;
};

/* Numbers of labels, outermost first; never empty. */
struct vs_folded_stack {
    const uint32_t *items;
    size_t count;
};

/* The distinct stacks of one or more profiles, told apart by their functions' names only. Under a key that no frame
 * shows, such as the thread or the file, a stack starts with that key. */
struct vs_folded_stacks {
    struct vs_arena *arena;
    enum vs_key key;
    enum vs_naming naming;
    VS_VEC(struct vs_label) labels;
    VS_VEC(struct vs_folded_stack) stacks;

    struct vs_index label_index, stack_index, location_index, source_index;
    VS_VEC(uint32_t) label_of_location, stack_of_source;
};

struct vs_folded_stacks *vs_folded_stacks_of(const struct vs_profile *profile, enum vs_key key);
/* The samples or calls on each stack, of a profile that was folded. It lives as long as `folded`. */
const uint64_t *vs_folded_stacks_weigh(struct vs_folded_stacks *folded, const struct vs_profile *profile);

struct vs_weight {
    size_t stack;
    uint64_t count;
};

struct vs_thread_weights {
    const struct vs_profile_thread *thread;
    VS_VEC(struct vs_weight) weights; /* a stack may come more than once */
};

struct vs_weights_by_thread {
    struct vs_thread_weights *items;
    size_t count, capacity;
};

/* The same for each thread that has any. */
struct vs_weights_by_thread vs_folded_stacks_weigh_threads(struct vs_folded_stacks *folded,
                                                           const struct vs_profile *profile);
void vs_folded_stacks_free(struct vs_folded_stacks *folded);

/* A row as it is on one side of a comparison. */
struct vs_shares {
    uint64_t count;
    double self, total;
};

struct vs_change {
    const char *key;
    const struct vs_stack *stack;
    struct vs_shares before, after;
    bool self_by_chance, total_by_chance; /* two samplings of the same work could well differ by as much */
};

struct vs_profile_diff {
    struct vs_report *before, *after;
    VS_VEC(struct vs_change) rows; /* largest change of `self` first */
};

/* The two must be of one kind. */
struct vs_profile_diff *vs_profile_diff_new(const struct vs_profile *before, const struct vs_profile *after,
                                            enum vs_key key);
/* The folded stacks of both sides. */
struct vs_folded_stacks *vs_folded_stacks_of_diff(const struct vs_profile_diff *diff);
void vs_profile_diff_free(struct vs_profile_diff *diff);
