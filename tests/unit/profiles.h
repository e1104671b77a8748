/* Profiles made from a line of text for each tally. */
#pragma once

#include "unit.h"
#include "vstack/analyze/report.h"
#include "vstack/format/format.h"

#include <string.h>

/* Gives each test an arena, as `*state`. */
#define TEST_WITH_ARENA(name) cmocka_unit_test_setup_teardown(name, open_arena, close_arena)

static inline int open_arena(void **state)
{
    *state = vs_arena_new();
    return 0;
}

static inline int close_arena(void **state)
{
    vs_arena_free(*state);
    return 0;
}

static inline struct vs_profile_thread *add_profile_thread(struct vs_profile *profile, pid_t pid, pid_t tid,
                                                           const char *name)
{
    struct vs_profile_thread *thread = VS_NEW(profile->arena, struct vs_profile_thread);
    *thread = (struct vs_profile_thread){.pid = pid, .tid = tid, .process_name = "shop", .thread_name = name};
    VS_APPEND(profile->arena, &profile->threads, thread);
    return thread;
}

static inline struct vs_profile *new_profile(struct vs_arena *arena, enum vs_profile_kind kind)
{
    struct vs_profile *profile = VS_NEW(arena, struct vs_profile);
    *profile = (struct vs_profile){.arena = arena, .kind = kind, .rate_hz = 99, .duration_ns = VS_SECOND};
    add_profile_thread(profile, 7, 7, "main");
    return profile;
}

/* `names` is "inner|...|outer", each a function of /bin/shop or "function@module"; NULL for no stack.
 * The tally is of the thread that was added last. */
static inline struct vs_tally *add_tally(struct vs_profile *profile, const char *names, uint64_t count)
{
    struct vs_arena *arena = profile->arena;
    struct vs_tally *tally = VS_NEW(arena, struct vs_tally);
    *tally = (struct vs_tally){
        .thread = profile->threads.items[profile->threads.count - 1], .count = count, .cpu = VS_UNKNOWN};
    VS_APPEND(arena, &profile->tallies, tally);
    profile->total += count;
    if (!names)
        return tally;

    VS_VEC(const struct vs_location *) locations = {0};
    for (char *rest = vs_arena_strdup(arena, names); rest;) {
        char *module = strsep(&rest, "|"), *function = strsep(&module, "@");
        struct vs_location location = {.function = *function ? function : NULL,
                                       .module = module ? module : "/bin/shop"};
        location.offset = 0x1000 + profile->total;
        location.start = location.function ? 0 : 0x1000;
        location.kernel = vs_same_text(module, VS_KERNEL_MODULE);
        VS_APPEND(arena, &locations, vs_arena_copy(arena, &location, 1, sizeof location));
    }
    struct vs_stack *stack = VS_NEW(arena, struct vs_stack);
    *stack = (struct vs_stack){locations.items, locations.count};
    VS_APPEND(arena, &profile->stacks, stack);
    tally->stack = stack;
    return tally;
}

static inline const char *shown_as(const char *format, const struct vs_profile *profile, struct vs_view view)
{
    VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
    vs_format_find(format)->profile(&out, profile, &view);
    return vs_arena_strdup(profile->arena, vs_out_string(&out));
}

static inline const char *shown(const struct vs_profile *profile, struct vs_view view)
{
    return shown_as("text", profile, view);
}

#define assert_holds(text, part) \
    do { \
        if (!strstr(text, part)) \
            fail_msg("'%s' is missing from:\n%s", part, text); \
    } while (0)
