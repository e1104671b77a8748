/* Cutting a profile into rows and folded stacks, and comparing two. */
#include "../profiles.h"

#include <inttypes.h>

/* "key self/total, ..." */
static const char *rows_of(const struct vs_profile *profile, enum vs_key key)
{
    struct vs_report *report = vs_report_new(profile, key, VS_WITH_IDS);
    const char *text = "";
    VS_EACH (row, &report->rows)
        text = vs_arena_format(profile->arena, "%s%s%s %" PRIu64 "/%" PRIu64, text, *text ? ", " : "", row->key,
                               row->self, row->total);
    vs_report_free(report);
    return text;
}

/* "key before>after, ...", in percent. */
static const char *changes_of(const struct vs_profile *before, const struct vs_profile *after, enum vs_key key)
{
    struct vs_profile_diff *diff = vs_profile_diff_new(before, after, key);
    const char *text = "";
    VS_EACH (row, &diff->rows)
        text = vs_arena_format(after->arena, "%s%s%s %.0f>%.0f", text, *text ? ", " : "", row->key,
                               100 * row->before.self, 100 * row->after.self);
    vs_profile_diff_free(diff);
    return text;
}

TEST(callers_have_samples_as_total_and_not_as_self)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    add_tally(profile, "pack|reply|main", 3);
    add_tally(profile, "sum|parse|main", 7);
    assert_string_equal(rows_of(profile, VS_KEY_FUNCTION), "sum 7/7, pack 3/3, main 0/10, parse 0/7, reply 0/3");
    assert_string_equal(rows_of(profile, VS_KEY_STACK), "main;parse;sum 7/7, main;reply;pack 3/3");
}

TEST(recursion_counts_once)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    add_tally(profile, "even|odd|even|odd|main", 4);
    add_tally(profile, "odd|even|odd|main", 1);
    assert_string_equal(rows_of(profile, VS_KEY_FUNCTION), "even 4/5, odd 1/5, main 0/5");
}

TEST(a_module_that_calls_back_counts_once)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    add_tally(profile, "compare|qsort@/lib/libc.so|main|start@/lib/libc.so", 5);
    add_tally(profile, "vfs_read@[kernel]|read@/lib/libc.so|main", 2);
    assert_string_equal(rows_of(profile, VS_KEY_MODULE), "/bin/shop 5/7, [kernel] 2/2, /lib/libc.so 0/7");
}

TEST(overloads_share_a_row_and_nameless_code_is_told_by_where_it_begins)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    add_tally(profile, "Cart::add(int) const", 2);
    add_tally(profile, "Cart::add(Item const&)", 2);
    add_tally(profile, "@/lib/libz.so", 1);
    add_tally(profile, "@/lib/libz.so", 1);
    assert_string_equal(rows_of(profile, VS_KEY_FUNCTION), "Cart::add 4/4, libz.so+0x1000 2/2");
}

TEST(a_name_in_two_modules_is_given_to_neither)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    add_tally(profile, "init@/lib/a.so", 1);
    add_tally(profile, "init@/lib/b.so", 1);
    add_tally(profile, "init@/lib/a.so", 1);
    struct vs_report *report = vs_report_new(profile, VS_KEY_FUNCTION, VS_WITH_IDS);
    assert_int_equal(report->rows.count, 1);
    assert_null(report->rows.items[0].module);
    vs_report_free(report);
}

TEST(what_lacks_a_key_still_has_a_row)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_WALL);
    struct vs_tally *reading = add_tally(profile, "read|main", 3);
    reading->syscall = "read";
    reading->file = "/var/orders";
    reading->cpu = 1;
    add_profile_thread(profile, 7, 8, NULL);
    add_tally(profile, NULL, 2);
    assert_string_equal(rows_of(profile, VS_KEY_FUNCTION), "read 3/3, [no stack] 2/2, main 0/3");
    assert_string_equal(rows_of(profile, VS_KEY_SYSCALL), "read 3/3, [none] 2/2");
    assert_string_equal(rows_of(profile, VS_KEY_FILE), "/var/orders 3/3, [none] 2/2");
    assert_string_equal(rows_of(profile, VS_KEY_CPU), "1 3/3, [unknown] 2/2");
    assert_string_equal(rows_of(profile, VS_KEY_THREAD), "7/7 main 3/3, 7/8 [unknown] 2/2");
    assert_string_equal(rows_of(profile, VS_KEY_PROCESS), "7 shop 5/5");
}

TEST(a_count_says_which_keys_it_did_not_record)
{
    struct vs_profile *count = new_profile(*state, VS_COUNT_SYSCALLS);
    add_tally(count, NULL, 1)->syscall = "getppid";
    const char *hint = NULL;
    assert_null(vs_profile_lacks(count, VS_KEY_THREAD, &hint));
    assert_non_null(vs_profile_lacks(count, VS_KEY_MODULE, &hint));
    assert_holds(hint, "--by stack");
    assert_non_null(vs_profile_lacks(count, VS_KEY_FILE, &hint));
    assert_holds(hint, "--by file");
}

TEST(folded_lines_merge_across_threads_unless_cut_by_thread)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    add_tally(profile, "sum|main", 3);
    add_profile_thread(profile, 7, 8, "a;b");
    add_tally(profile, "sum|main", 2);
    assert_string_equal(shown_as("folded", profile, (struct vs_view){0}), "main;sum 5\n");
    assert_string_equal(shown_as("folded", profile, (struct vs_view){.key = VS_KEY_THREAD}),
                        "7/7 main;main;sum 3\n7/8 a:b;main;sum 2\n");
}

TEST(runs_of_different_length_are_compared_by_share)
{
    struct vs_profile *before = new_profile(*state, VS_PROFILE_CPU), *after = new_profile(*state, VS_PROFILE_CPU);
    add_tally(before, "steady", 500);
    add_tally(before, "old", 400);
    add_tally(before, "grows", 100);
    add_tally(after, "steady", 5);
    add_tally(after, "grows", 4);
    add_tally(after, "new", 1);
    assert_string_equal(changes_of(before, after, VS_KEY_FUNCTION), "old 40>0, grows 10>40, new 0>10, steady 50>50");
}

TEST(of_equal_changes_the_growth_comes_first)
{
    struct vs_profile *before = new_profile(*state, VS_PROFILE_CPU), *after = new_profile(*state, VS_PROFILE_CPU);
    add_tally(before, "a", 9);
    add_tally(before, "b", 1);
    add_tally(after, "a", 3);
    add_tally(after, "b", 7);
    assert_string_equal(changes_of(before, after, VS_KEY_FUNCTION), "b 10>70, a 90>30");
}

TEST(threads_are_compared_by_name_across_a_restart)
{
    struct vs_profile *before = new_profile(*state, VS_PROFILE_CPU), *after = new_profile(*state, VS_PROFILE_CPU);
    add_profile_thread(before, 7, 8, "worker");
    add_tally(before, "sum", 1);
    add_profile_thread(after, 90, 91, "worker");
    add_tally(after, "sum", 1);
    add_profile_thread(after, 90, 92, "worker");
    add_tally(after, "sum", 1);
    assert_string_equal(changes_of(before, after, VS_KEY_THREAD), "worker 100>100");
}

TEST(an_empty_side_has_shares_of_zero)
{
    struct vs_profile *before = new_profile(*state, VS_PROFILE_CPU), *after = new_profile(*state, VS_PROFILE_CPU);
    add_tally(after, "sum", 1);
    assert_string_equal(changes_of(before, after, VS_KEY_FUNCTION), "sum 0>100");
}

TEST(a_change_that_few_samples_show_may_be_chance)
{
    static const struct {
        enum vs_profile_kind kind;
        uint64_t scale;
        bool by_chance;
    } cases[] = {{VS_PROFILE_CPU, 10, true}, {VS_PROFILE_CPU, 15, false}, {VS_COUNT_FUNCTIONS, 1, false}};
    for (size_t i = 0; i < VS_COUNT(cases); i++) {
        struct vs_profile *before = new_profile(*state, cases[i].kind), *after = new_profile(*state, cases[i].kind);
        add_tally(before, "a", 4 * cases[i].scale); /* from 40% to 55%: z is 2.1 with 100 samples, and 2.6 with 150 */
        add_tally(before, "b", 6 * cases[i].scale);
        add_tally(after, "a", 11 * cases[i].scale / 2 + cases[i].scale % 2);
        add_tally(after, "b", 9 * cases[i].scale / 2);
        struct vs_profile_diff *diff = vs_profile_diff_new(before, after, VS_KEY_FUNCTION);
        assert_int_equal(diff->rows.items[0].self_by_chance, cases[i].by_chance);
        vs_profile_diff_free(diff);
    }
}

TEST(a_costly_caller_is_shown_however_many_functions_have_more_of_their_own)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    for (int i = 0; i < 100; i++)
        add_tally(profile, vs_arena_format(*state, "f%d|g%d|export", i, i), 1);
    assert_holds(shown(profile, (struct vs_view){0}), "\n\n0.0%  100.0%        0  shop    export\n");
}

TEST(long_names_give_up_their_middle_to_fit_the_terminal)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    const char *name = vs_arena_format(*state, "größe_%0200d_end", 0);
    add_tally(profile, name, 1);
    const char *text = shown(profile, (struct vs_view){.width = 60});
    assert_holds(text, "\n100.0%  100.0%        1  shop    größe_00...000000000000_end\n");
    assert_holds(shown(profile, (struct vs_view){.width = 60, .verbose = true}), name);
}

TEST(text_owns_up_to_rows_left_out_and_events_lost)
{
    struct vs_profile *profile = new_profile(*state, VS_PROFILE_CPU);
    for (int i = 0; i < 100; i++)
        add_tally(profile, vs_arena_format(*state, "f%d", i), 3);
    profile->lost = 100;
    const char *text = shown(profile, (struct vs_view){0});
    assert_holds(text, "... and 75 more, with 75.0% between them");
    assert_holds(text, "Lost samples: 100 (25.0% of all)");
}

TEST(the_mean_is_of_the_calls_that_were_timed)
{
    struct vs_profile *count = new_profile(*state, VS_COUNT_SYSCALLS);
    struct vs_tally *reads = add_tally(count, NULL, 3);
    reads->syscall = "read";
    reads->time_ns = 3000;
    reads->histogram = (uint64_t[VS_HISTOGRAM_BUCKETS]){[10] = 2};
    add_tally(count, NULL, 1)->syscall = "exit_group";
    const char *text = shown(count, (struct vs_view){.key = VS_KEY_SYSCALL});
    assert_holds(text, "3.00us  1.50us  read\n");
    assert_holds(text, "     -       -  exit_group\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH_ARENA(callers_have_samples_as_total_and_not_as_self),
        TEST_WITH_ARENA(recursion_counts_once),
        TEST_WITH_ARENA(a_module_that_calls_back_counts_once),
        TEST_WITH_ARENA(overloads_share_a_row_and_nameless_code_is_told_by_where_it_begins),
        TEST_WITH_ARENA(a_name_in_two_modules_is_given_to_neither),
        TEST_WITH_ARENA(what_lacks_a_key_still_has_a_row),
        TEST_WITH_ARENA(a_count_says_which_keys_it_did_not_record),
        TEST_WITH_ARENA(folded_lines_merge_across_threads_unless_cut_by_thread),
        TEST_WITH_ARENA(runs_of_different_length_are_compared_by_share),
        TEST_WITH_ARENA(of_equal_changes_the_growth_comes_first),
        TEST_WITH_ARENA(threads_are_compared_by_name_across_a_restart),
        TEST_WITH_ARENA(an_empty_side_has_shares_of_zero),
        TEST_WITH_ARENA(a_change_that_few_samples_show_may_be_chance),
        TEST_WITH_ARENA(a_costly_caller_is_shown_however_many_functions_have_more_of_their_own),
        TEST_WITH_ARENA(long_names_give_up_their_middle_to_fit_the_terminal),
        TEST_WITH_ARENA(text_owns_up_to_rows_left_out_and_events_lost),
        TEST_WITH_ARENA(the_mean_is_of_the_calls_that_were_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
