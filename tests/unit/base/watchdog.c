#include "vstack/base/watchdog.h"
#include "../unit.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs `work` in a worker, which dies wherever `work` calls _exit. */
static void attempt(struct vs_watchdog *watchdog, void (*work)(struct vs_watchdog *))
{
    pid_t worker = fork();
    if (worker == 0) {
        work(watchdog);
        _exit(0);
    }
    assert_int_equal(waitpid(worker, NULL, 0), worker);
}

static void die_in_inner_step(struct vs_watchdog *watchdog)
{
    VS_STEP(outer, watchdog, "naming frames");
    VS_STEP(inner, watchdog, "reading %s", "bad.so");
    if (!inner.banned)
        _exit(1);
}

TEST(the_innermost_step_is_banned_and_the_next_worker_goes_round)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    attempt(watchdog, die_in_inner_step);
    assert_true(vs_watchdog_look(watchdog).in_step);
    assert_true(vs_watchdog_blame(watchdog, "it crashed"));

    const char *step, *reason;
    assert_true(vs_watchdog_ban(watchdog, 0, &step, &reason));
    assert_string_equal(step, "reading bad.so");
    assert_string_equal(reason, "it crashed");
    assert_false(vs_watchdog_ban(watchdog, 1, &step, &reason));

    attempt(watchdog, die_in_inner_step);
    assert_false(vs_watchdog_look(watchdog).in_step);
    assert_int_equal(vs_watchdog_look(watchdog).steps_done, 1);
    vs_watchdog_free(watchdog);
}

static void die_in_third_process(struct vs_watchdog *watchdog)
{
    static const pid_t pids[] = {1, 1, 2, 2, 3, 3, 2};
    for (size_t i = 0; i < VS_COUNT(pids); i++) {
        VS_PROCESS_STEP(step, watchdog, "reading the memory", pids[i]);
        if (pids[i] == 3 && !step.banned)
            _exit(1);
    }
}

TEST(a_step_that_is_repeated_is_banned_for_its_own_process_alone)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    attempt(watchdog, die_in_third_process);
    assert_string_equal(vs_watchdog_step(watchdog), "reading the memory of 3");
    assert_true(vs_watchdog_blame(watchdog, "it blocked"));

    attempt(watchdog, die_in_third_process);
    assert_null(vs_watchdog_step(watchdog));
    assert_int_equal(vs_watchdog_look(watchdog).steps_done, 5);
    assert_int_equal(vs_watchdog_omissions(watchdog), 2);
    vs_watchdog_free(watchdog);
}

static void *die_in_second_step(void *watchdog)
{
    VS_STEP(step, watchdog, "second");
    _exit(step.banned != NULL);
}

static void die_with_two_threads_in_steps(struct vs_watchdog *watchdog)
{
    VS_STEP(step, watchdog, "first");
    pthread_t other;
    if (!step.banned && pthread_create(&other, NULL, die_in_second_step, watchdog) == 0)
        pthread_join(other, NULL);
}

TEST(nobody_is_blamed_while_several_threads_were_in_steps)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    bool parallel = vs_watchdog_threads(watchdog) > 1;
    attempt(watchdog, die_with_two_threads_in_steps);
    assert_true(vs_watchdog_blame(watchdog, "it crashed"));
    const char *step, *reason;
    assert_int_equal(vs_watchdog_ban(watchdog, 0, &step, &reason), !parallel);
    assert_int_equal(vs_watchdog_threads(watchdog), 1);
    vs_watchdog_free(watchdog);
}

TEST(a_fault_outside_any_step_is_not_tried_for_ever)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    vs_watchdog_blame(watchdog, "it crashed");
    assert_false(vs_watchdog_blame(watchdog, "it crashed"));
    vs_watchdog_free(watchdog);
}

TEST(a_name_too_long_to_keep_is_still_banned)
{
    char path[5000] = "";
    memset(path, 'x', sizeof path - 1);
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    assert_null(vs_step_enter(watchdog, "reading %s", path).banned);
    assert_true(vs_watchdog_blame(watchdog, "it blocked"));
    assert_string_equal(vs_step_enter(watchdog, "reading %s", path).banned, "it blocked");
    vs_watchdog_free(watchdog);
}

TEST(the_supervisor_sees_a_step_that_may_wait)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    struct vs_step step = vs_step_enter(watchdog, "watching");
    assert_false(vs_watchdog_look(watchdog).may_wait);
    vs_step_may_wait(&step);
    assert_true(vs_watchdog_look(watchdog).may_wait);
    vs_step_leave(&step);
    assert_false(vs_watchdog_look(watchdog).may_wait);
    vs_watchdog_free(watchdog);
}

TEST(the_log_is_kept_only_on_request_one_line_a_message)
{
    for (int debug = 0; debug < 2; debug++) {
        struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, debug);
        vs_debug(watchdog, "opened %s", "a\nb");
        assert_true(debug ? vs_ends_with(vs_watchdog_log(watchdog), "opened a b\n") : !*vs_watchdog_log(watchdog));
        vs_watchdog_free(watchdog);
    }
}

TEST(a_ban_counts_as_an_omission_unless_the_step_adds_only_detail)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    vs_step_enter(watchdog, "reading");
    vs_watchdog_blame(watchdog, "it blocked");
    assert_non_null(vs_detail_step_enter(watchdog, "reading").banned);
    assert_int_equal(vs_watchdog_omissions(watchdog), 0);
    assert_non_null(vs_step_enter(watchdog, "reading").banned);
    assert_int_equal(vs_watchdog_omissions(watchdog), 1);
    vs_watchdog_free(watchdog);
}

TEST(a_step_in_the_background_is_not_timed_but_can_be_blamed)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    struct vs_step step = vs_step_enter(watchdog, "unpacking");
    vs_step_in_background(&step);
    assert_false(vs_watchdog_look(watchdog).in_step);
    assert_string_equal(vs_watchdog_step(watchdog), "unpacking");
    vs_watchdog_free(watchdog);
}

TEST(the_deadline_comes_sooner_for_a_large_result_but_only_by_so_much)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(10 * VS_SECOND, false);
    struct vs_arena *arena = vs_arena_new_shared();
    vs_watchdog_set_budget(watchdog, (struct vs_budget){arena, .report_limit = 5 * VS_SECOND, .memory = INT64_MAX});
    vs_arena_alloc(arena, 1 << 20, 1);
    assert_int_equal(vs_watchdog_deadline(watchdog), 10 * VS_SECOND);
    vs_arena_alloc(arena, 1 << 20, 50);
    assert_in_range(vs_watchdog_deadline(watchdog), 6 * VS_SECOND, 9 * VS_SECOND);
    vs_arena_alloc(arena, 1 << 20, 150);
    assert_int_equal(vs_watchdog_deadline(watchdog), 5 * VS_SECOND);
    vs_arena_free(arena);
    vs_watchdog_free(watchdog);
}

TEST(memory_is_low_while_there_is_still_room_for_the_report)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    struct vs_arena *arena = vs_arena_new_shared();
    vs_watchdog_set_budget(watchdog, (struct vs_budget){arena, .memory = 10 << 20});
    vs_arena_alloc(arena, 1 << 20, 4);
    assert_false(vs_watchdog_low_on_memory(watchdog));
    vs_arena_alloc(arena, 1 << 20, 2);
    assert_true(vs_watchdog_low_on_memory(watchdog));
    assert_in_range(vs_watchdog_memory_left(watchdog), 3 << 20, 4 << 20);
    vs_arena_free(arena);
    vs_watchdog_free(watchdog);
}

TEST(a_step_in_the_background_takes_a_cpu_from_short_loops)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    unsigned threads = vs_watchdog_threads(watchdog);
    VS_STEP(step, watchdog, "unpacking");
    assert_int_equal(vs_watchdog_idle_threads(watchdog), threads);
    vs_step_in_background(&step);
    assert_int_equal(vs_watchdog_idle_threads(watchdog), VS_MAX(threads - 1, 1));
    vs_step_leave(&step);
    assert_int_equal(vs_watchdog_idle_threads(watchdog), threads);
    vs_watchdog_free(watchdog);
}

TEST(no_watchdog_bans_nothing)
{
    VS_STEP(step, NULL, "anything");
    assert_null(step.banned);
    assert_false(vs_watchdog_interrupted(NULL));
    assert_int_equal(vs_watchdog_threads(NULL), 1);
}

static void *take_many_steps(void *watchdog)
{
    while (!vs_watchdog_interrupted(watchdog)) {
        VS_STEP(step, watchdog, "a short step");
    }
    return NULL;
}

TEST(a_step_that_ends_as_it_is_looked_at_does_not_seem_ancient)
{
    struct vs_watchdog *watchdog = vs_watchdog_new(INT64_MAX, false);
    int64_t began = vs_now();
    size_t in_step = 0, ancient = 0;
    pthread_t worker;
    pthread_create(&worker, NULL, take_many_steps, watchdog);
    for (size_t looks = 0; looks < 200000 || !in_step; looks++) {
        struct vs_watchdog_view view = vs_watchdog_look(watchdog);
        in_step += view.in_step;
        ancient += view.in_step && view.entered < began;
    }
    vs_watchdog_interrupt(watchdog);
    pthread_join(worker, NULL);
    assert_int_equal(ancient, 0);
    vs_watchdog_free(watchdog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_step_is_banned_and_the_next_worker_goes_round),
        cmocka_unit_test(a_step_that_is_repeated_is_banned_for_its_own_process_alone),
        cmocka_unit_test(nobody_is_blamed_while_several_threads_were_in_steps),
        cmocka_unit_test(a_fault_outside_any_step_is_not_tried_for_ever),
        cmocka_unit_test(a_name_too_long_to_keep_is_still_banned),
        cmocka_unit_test(the_supervisor_sees_a_step_that_may_wait),
        cmocka_unit_test(the_log_is_kept_only_on_request_one_line_a_message),
        cmocka_unit_test(a_step_that_ends_as_it_is_looked_at_does_not_seem_ancient),
        cmocka_unit_test(a_ban_counts_as_an_omission_unless_the_step_adds_only_detail),
        cmocka_unit_test(a_step_in_the_background_is_not_timed_but_can_be_blamed),
        cmocka_unit_test(the_deadline_comes_sooner_for_a_large_result_but_only_by_so_much),
        cmocka_unit_test(memory_is_low_while_there_is_still_room_for_the_report),
        cmocka_unit_test(a_step_in_the_background_takes_a_cpu_from_short_loops),
        cmocka_unit_test(no_watchdog_bans_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
