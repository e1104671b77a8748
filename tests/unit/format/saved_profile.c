/* Saving a profile or a count, and reading it back. */
#include "../profiles.h"

#include <stdlib.h>

static unsigned below(unsigned *seed, unsigned limit)
{
    return (unsigned)rand_r(seed) % limit;
}

static const char *any_name(unsigned *seed)
{
    static const char *const names[] = {"main",  "a;b",       "say \"hi\" \\", "</script>",
                                        "größe", "\033[2J\n", "f(int)",        ""};
    return names[below(seed, VS_COUNT(names))];
}

static void add_any_tally(struct vs_profile *profile, unsigned *seed)
{
    const char *names = NULL;
    for (unsigned depth = below(seed, 5); depth; depth--)
        names = vs_arena_format(profile->arena, "%s%s%s", any_name(seed), names ? "|" : "", names ? names : "");
    struct vs_tally *tally = add_tally(profile, names, 1 + below(seed, 1000));
    tally->cpu = (int)below(seed, 3) - 1;
    tally->syscall = below(seed, 2) ? any_name(seed) : NULL;
    tally->file = below(seed, 2) ? any_name(seed) : NULL;
    if (!vs_profile_is_count(profile))
        return;
    tally->function = profile->kind == VS_COUNT_FUNCTIONS ? any_name(seed) : NULL;
    tally->errors = below(seed, (unsigned)tally->count);
    tally->time_ns = (uint64_t)below(seed, 1000) << 40;
    tally->histogram = vs_arena_alloc(profile->arena, VS_HISTOGRAM_BUCKETS, sizeof *tally->histogram);
    tally->histogram[below(seed, VS_HISTOGRAM_BUCKETS)] = tally->count;
}

static struct vs_profile *any_profile(struct vs_arena *arena, unsigned seed)
{
    struct vs_profile *profile = new_profile(arena, seed % 4);
    profile->lost = below(&seed, 3);
    profile->partial = below(&seed, 2);
    profile->slice_ns = 8 * VS_MS;
    vs_notice_add(arena, &profile->notices, any_name(&seed), NULL);
    for (unsigned i = below(&seed, 20); i; i--) {
        if (!below(&seed, 4))
            add_profile_thread(profile, 7 + (pid_t)i % 2, (pid_t)i + 9, any_name(&seed))->timeline[below(&seed, 256)] =
                i;
        add_any_tally(profile, &seed);
    }
    return profile;
}

TEST(a_saved_profile_looks_like_the_fresh_one_by_every_key)
{
    for (unsigned seed = 0; seed < 40; seed++) {
        struct vs_profile *fresh = any_profile(*state, seed);
        const char *json = shown_as("json", fresh, (struct vs_view){.key = seed / 5});
        struct vs_saved saved;
        assert_null(vs_saved_parse(json, strlen(json), *state, &saved));
        assert_int_equal(saved.key, seed / 5);
        for (struct vs_view view = {.verbose = true}; vs_key_names[view.key]; view.key++) {
            for (const struct vs_format *format = vs_formats; format->name; format++)
                if (format->profile && !format->binary)
                    assert_string_equal(shown_as(format->name, saved.profile, view),
                                        shown_as(format->name, fresh, view));
        }
    }
}

/* A count with one thread, one frame and one stack, and these tallies. */
static const char *count_with(struct vs_arena *arena, const char *tallies)
{
    return vs_arena_format(arena,
                           "{\"tallies\": [%s], \"stacks\": [[0]], \"frames\": [{\"function\": \"f\"}], "
                           "\"threads\": [{\"pid\": 1, \"tid\": 1}], \"mode\": \"syscalls\", \"later\": {\"a\": [1]}, "
                           "\"version\": 1, \"duration_s\": 1, \"format\": \"vstack-count\"}",
                           tallies);
}

static void assert_refused(struct vs_arena *arena, const char *json, const char *cause)
{
    struct vs_saved saved;
    struct vs_error *error = vs_saved_parse(json, strlen(json), arena, &saved);
    assert_null(saved.profile);
    assert_holds(error ? error->message : "no error", cause);
    vs_error_free(error);
}

TEST(members_may_come_in_any_order_and_unknown_ones_do_no_harm)
{
    const char *json = count_with(*state, "{\"count\": 3, \"stack\": 0, \"thread\": 0, \"later\": true}");
    struct vs_saved saved;
    assert_null(vs_saved_parse(json, strlen(json), *state, &saved));
    assert_string_equal(shown_as("folded", saved.profile, (struct vs_view){0}), "f 3\n");
}

TEST(tallies_that_cannot_be_true_are_refused)
{
    static const char *const cases[][2] = {
        {"{\"thread\": 1, \"count\": 1}", "\"threads\" does not have"},
        {"{\"thread\": 0, \"stack\": 1, \"count\": 1}", "\"stacks\" does not have"},
        {"{\"thread\": 0, \"count\": -1}", "\"count\""},
        {"{\"thread\": 0, \"count\": \"1\"}", "\"count\""},
        {"{\"thread\": 0}", "\"count\""},
        {"{\"thread\": 0, \"count\": 1, \"errors\": 2}", "\"errors\""},
        {"{\"thread\": 0, \"count\": 1, \"histogram\": [{\"from_ns\": 3, \"count\": 1}]}", "bucket"},
        {"{\"thread\": 0, \"count\": 1, \"histogram\": [{\"from_ns\": 4, \"count\": 2}]}", "more calls than were made"},
        {"{\"thread\": 0, \"count\": 9007199254740992}, {\"thread\": 0, \"count\": 1}", "more than can be counted"},
    };
    for (size_t i = 0; i < VS_COUNT(cases); i++)
        assert_refused(*state, count_with(*state, cases[i][0]), cases[i][1]);
}

TEST(a_file_that_has_lost_a_part_is_refused)
{
    const char *head = "{\"format\": \"vstack-profile\", \"version\": 1, \"duration_s\": 1";
    assert_refused(*state, vs_arena_format(*state, "%s, \"mode\": \"cpu\", \"rows\": []}", head), "no \"tallies\"");
    assert_refused(*state, vs_arena_format(*state, "%s, \"mode\": \"cpu\", \"total\": 5, \"tallies\": []}", head),
                   "add up to 0, not to its \"total\" of 5");
    assert_refused(*state, vs_arena_format(*state, "%s, \"mode\": \"syscalls\", \"tallies\": []}", head), "\"mode\"");

    assert_refused(*state, "{\"format\": \"vstack-profile\", \"version\": 1, \"mode\": \"cpu\", \"tallies\": []}",
                   "duration_s");

    const char *whole = shown_as("json", any_profile(*state, 2), (struct vs_view){0});
    for (size_t size = 1; size < strlen(whole) - 1; size += 7)
        assert_refused(*state, vs_arena_strndup(*state, whole, size), "cut off");
}

TEST(a_small_file_cannot_ask_for_a_vast_report)
{
    VS_CLEANUP(vs_out_discard) struct vs_out json = VS_OUT_MEMORY;
    vs_out_printf(&json,
                  "{\"format\": \"vstack-profile\", \"version\": 1, \"duration_s\": 1, \"mode\": \"cpu\", \"frames\": "
                  "[{\"function\": "
                  "\"%0100000d\"}], \"threads\": [{\"pid\": 1, \"tid\": 1}], \"stacks\": [[0",
                  0);
    for (int i = 0; i < 50000; i++)
        vs_out_text(&json, ",0");
    vs_out_text(&json, "]], \"tallies\": [{\"thread\": 0, \"stack\": 0, \"count\": 1}]}");
    assert_refused(*state, vs_out_string(&json), "pass the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH_ARENA(a_saved_profile_looks_like_the_fresh_one_by_every_key),
        TEST_WITH_ARENA(members_may_come_in_any_order_and_unknown_ones_do_no_harm),
        TEST_WITH_ARENA(tallies_that_cannot_be_true_are_refused),
        TEST_WITH_ARENA(a_file_that_has_lost_a_part_is_refused),
        TEST_WITH_ARENA(a_small_file_cannot_ask_for_a_vast_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
