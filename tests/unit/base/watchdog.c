#include "vstack/base/watchdog.h"
#include "../unit.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs `work` in a worker, which dies wherever `work` calls _exit. */
static void attempt(struct vs_guard *guard, void (*work)(struct vs_guard *))
{
    pid_t worker = fork();
    if (worker == 0) {
        work(guard);
        _exit(0);
    }
    assert_int_equal(waitpid(worker, NULL, 0), worker);
}

static void die_in_inner_step(struct vs_guard *guard)
{
    VS_STEP(outer, guard, "naming frames");
    VS_STEP(inner, guard, "reading %s", "bad.so");
    if (!inner.banned)
        _exit(1);
}

TEST(the_innermost_step_is_banned_and_the_next_worker_goes_round)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    attempt(guard, die_in_inner_step);
    assert_true(vs_guard_look(guard).in_step);
    assert_true(vs_guard_blame(guard, "it crashed"));

    const char *step, *reason;
    assert_true(vs_guard_ban(guard, 0, &step, &reason));
    assert_string_equal(step, "reading bad.so");
    assert_string_equal(reason, "it crashed");
    assert_false(vs_guard_ban(guard, 1, &step, &reason));

    attempt(guard, die_in_inner_step);
    assert_false(vs_guard_look(guard).in_step);
    assert_int_equal(vs_guard_look(guard).steps_done, 1);
    vs_guard_free(guard);
}

static void *die_in_second_step(void *guard)
{
    VS_STEP(step, guard, "second");
    _exit(step.banned != NULL);
}

static void die_with_two_threads_in_steps(struct vs_guard *guard)
{
    VS_STEP(step, guard, "first");
    pthread_t other;
    if (!step.banned && pthread_create(&other, NULL, die_in_second_step, guard) == 0)
        pthread_join(other, NULL);
}

TEST(nobody_is_blamed_while_several_threads_were_in_steps)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    bool parallel = vs_guard_threads(guard) > 1;
    attempt(guard, die_with_two_threads_in_steps);
    assert_true(vs_guard_blame(guard, "it crashed"));
    const char *step, *reason;
    assert_int_equal(vs_guard_ban(guard, 0, &step, &reason), !parallel);
    assert_int_equal(vs_guard_threads(guard), 1);
    vs_guard_free(guard);
}

TEST(a_fault_outside_any_step_is_not_tried_for_ever)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    vs_guard_blame(guard, "it crashed");
    assert_false(vs_guard_blame(guard, "it crashed"));
    vs_guard_free(guard);
}

TEST(a_name_too_long_to_keep_is_still_banned)
{
    char path[5000] = "";
    memset(path, 'x', sizeof path - 1);
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    assert_null(vs_step_enter(guard, "reading %s", path).banned);
    assert_true(vs_guard_blame(guard, "it blocked"));
    assert_string_equal(vs_step_enter(guard, "reading %s", path).banned, "it blocked");
    vs_guard_free(guard);
}

TEST(the_supervisor_sees_a_step_that_may_wait)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    struct vs_step step = vs_step_enter(guard, "watching");
    assert_false(vs_guard_look(guard).may_wait);
    vs_step_may_wait(&step);
    assert_true(vs_guard_look(guard).may_wait);
    vs_step_leave(&step);
    assert_false(vs_guard_look(guard).may_wait);
    vs_guard_free(guard);
}

TEST(the_log_is_kept_only_on_request_one_line_a_message)
{
    for (int debug = 0; debug < 2; debug++) {
        struct vs_guard *guard = vs_guard_new(INT64_MAX, debug);
        vs_debug(guard, "opened %s", "a\nb");
        assert_true(debug ? vs_ends_with(vs_guard_log(guard), "opened a b\n") : !*vs_guard_log(guard));
        vs_guard_free(guard);
    }
}

TEST(a_ban_counts_as_an_omission_unless_the_step_adds_only_detail)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    vs_step_enter(guard, "reading");
    vs_guard_blame(guard, "it blocked");
    assert_non_null(vs_detail_step_enter(guard, "reading").banned);
    assert_int_equal(vs_guard_omissions(guard), 0);
    assert_non_null(vs_step_enter(guard, "reading").banned);
    assert_int_equal(vs_guard_omissions(guard), 1);
    vs_guard_free(guard);
}

TEST(a_step_in_the_background_is_not_timed_but_can_be_blamed)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    struct vs_step step = vs_step_enter(guard, "unpacking");
    vs_step_in_background(&step);
    assert_false(vs_guard_look(guard).in_step);
    assert_string_equal(vs_guard_step(guard), "unpacking");
    vs_guard_free(guard);
}

TEST(the_deadline_comes_sooner_for_a_large_result_but_only_by_so_much)
{
    struct vs_guard *guard = vs_guard_new(10 * VS_SECOND, false);
    struct vs_arena *arena = vs_arena_new_shared();
    vs_guard_set_budget(guard, (struct vs_budget){arena, .report_limit = 5 * VS_SECOND, .memory = INT64_MAX});
    vs_arena_alloc(arena, 1 << 20, 1);
    assert_int_equal(vs_guard_deadline(guard), 10 * VS_SECOND);
    vs_arena_alloc(arena, 1 << 20, 50);
    assert_in_range(vs_guard_deadline(guard), 6 * VS_SECOND, 9 * VS_SECOND);
    vs_arena_alloc(arena, 1 << 20, 150);
    assert_int_equal(vs_guard_deadline(guard), 5 * VS_SECOND);
    vs_arena_free(arena);
    vs_guard_free(guard);
}

TEST(memory_is_low_while_there_is_still_room_for_the_report)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    struct vs_arena *arena = vs_arena_new_shared();
    vs_guard_set_budget(guard, (struct vs_budget){arena, .memory = 10 << 20});
    vs_arena_alloc(arena, 1 << 20, 4);
    assert_false(vs_guard_low_on_memory(guard));
    vs_arena_alloc(arena, 1 << 20, 2);
    assert_true(vs_guard_low_on_memory(guard));
    assert_in_range(vs_guard_memory_left(guard), 3 << 20, 4 << 20);
    vs_arena_free(arena);
    vs_guard_free(guard);
}

TEST(no_guard_bans_nothing)
{
    VS_STEP(step, NULL, "anything");
    assert_null(step.banned);
    assert_false(vs_guard_interrupted(NULL));
    assert_int_equal(vs_guard_threads(NULL), 1);
}

static void *take_many_steps(void *guard)
{
    while (!vs_guard_interrupted(guard)) {
        VS_STEP(step, guard, "a short step");
    }
    return NULL;
}

TEST(a_step_that_ends_as_it_is_looked_at_does_not_seem_ancient)
{
    struct vs_guard *guard = vs_guard_new(INT64_MAX, false);
    int64_t began = vs_now();
    size_t in_step = 0, ancient = 0;
    pthread_t worker;
    pthread_create(&worker, NULL, take_many_steps, guard);
    for (size_t looks = 0; looks < 200000 || !in_step; looks++) {
        struct vs_guard_view view = vs_guard_look(guard);
        in_step += view.in_step;
        ancient += view.in_step && view.entered < began;
    }
    vs_guard_interrupt(guard);
    pthread_join(worker, NULL);
    assert_int_equal(ancient, 0);
    vs_guard_free(guard);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_step_is_banned_and_the_next_worker_goes_round),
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
        cmocka_unit_test(no_guard_bans_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
