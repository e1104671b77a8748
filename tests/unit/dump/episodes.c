/* From the findings of successive looks to episodes and ages. */
#include "dump/watch/episodes.h"
#include "../unit.h"
#include "vstack/analyze/verdict.h"

enum {
    PID = 1,
    HOLDER = 10,
    PILE_UPS = VS_FINDING_BIT(VS_FINDING_PILE_UP)
};

static struct vs_episode_log episodes;
static struct vs_arena *arena;

static int set_up(__attribute__((unused)) void **state)
{
    episodes = (struct vs_episode_log){0};
    arena = vs_arena_new();
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    vs_episode_log_free(&episodes);
    vs_arena_free(arena);
    return 0;
}

static void see_nothing(int64_t now_ms)
{
    vs_episode_log_update(&episodes, vs_snapshot_new(arena), now_ms);
}

/* A pile-up whose victims are the threads from `first` to `last`. */
static void see(int64_t now_ms, int64_t age_ms, pid_t first, pid_t last)
{
    struct vs_snapshot *snapshot = vs_snapshot_new(arena);
    struct vs_finding finding = {.kind = VS_FINDING_PILE_UP, .summary = "a queue", .age_ms = age_ms};
    VS_APPEND(arena, &finding.threads, (struct vs_id){.pid = PID, .tid = HOLDER});
    for (pid_t tid = first; tid <= last; tid++)
        VS_APPEND(arena, &finding.victims, (struct vs_id){.pid = PID, .tid = tid});
    VS_APPEND(arena, &snapshot->findings, finding);
    vs_episode_log_update(&episodes, snapshot, now_ms);
}

static const struct vs_snapshot *published(void)
{
    struct vs_snapshot *snapshot = vs_snapshot_new(arena);
    vs_episode_log_publish(&episodes, snapshot);
    return snapshot;
}

TEST(an_episode_runs_from_its_age_to_between_two_looks_and_keeps_its_longest_queue)
{
    see(1000, 100, 21, 23);
    see(1200, 300, 21, 25);
    see(1400, 500, 22, 24);
    assert_int_equal(published()->episodes.count, 0);
    see_nothing(1500);
    const struct vs_snapshot *snapshot = published();
    assert_int_equal(snapshot->episodes.count, 1);
    assert_int_equal(snapshot->episodes.items->start_ms, 900);
    assert_int_equal(snapshot->episodes.items->duration_ms, 550);
    assert_int_equal(snapshot->episodes.items->victims.count, 5);
}

TEST(a_queue_of_a_moment_is_no_episode)
{
    see(1000, 3, 21, 23);
    see_nothing(2000);
    assert_int_equal(published()->episodes.count, 0);
}

TEST(episodes_of_the_same_threads_do_not_overlap)
{
    see(1000, 500, 21, 23);
    see_nothing(1100);
    see(1200, 700, 21, 23);
    see_nothing(1300);
    assert_int_equal(published()->episodes.items[1].start_ms, 1050);
}

TEST(the_same_waiters_at_every_look_give_a_finding_its_age)
{
    episodes.min_age_ms = 1000;
    see(0, 5, 21, 23);
    see(1000, 5, 21, 23);
    assert_false(vs_episode_log_has_stood(&episodes, PILE_UPS));
    see(1100, 5, 21, 24);
    assert_true(vs_episode_log_has_stood(&episodes, PILE_UPS));
    assert_false(vs_episode_log_has_stood(&episodes, VS_FINDING_BIT(VS_FINDING_STOPPED)));
    assert_int_equal(published()->watched_ages.items->age_ms, 1100);
}

TEST(a_queue_that_moves_never_stands)
{
    episodes.min_age_ms = 200;
    for (int look = 0; look < 20; look++) {
        see((int64_t)look * 100, 5, 21 + look, 30 + look);
        assert_false(vs_episode_log_has_stood(&episodes, PILE_UPS));
    }
}

TEST(victims_that_leave_between_two_looks_end_the_episode)
{
    VS_CLEANUP(vs_index_free) struct vs_index departed = {0};
    for (pid_t tid = 21; tid <= 23; tid++)
        vs_index_bytes(&departed, &tid, sizeof tid);
    see(1000, 200, 21, 23);
    vs_episode_log_depart(&episodes, &departed, 1100);
    see(3000, 200, 21, 23);
    see_nothing(3100);
    const struct vs_snapshot *snapshot = published();
    assert_int_equal(snapshot->episodes.count, 2);
    assert_int_equal(snapshot->episodes.items->duration_ms, 300);
}

TEST(tasks_are_followed_as_threads_are)
{
    struct vs_snapshot *snapshot = vs_snapshot_new(arena);
    struct vs_finding finding = {.kind = VS_FINDING_PILE_UP, .summary = "a queue", .age_ms = VS_UNKNOWN};
    VS_APPEND(arena, &finding.task_victims, (struct vs_task_id){PID, 7});
    VS_APPEND(arena, &snapshot->findings, finding);
    for (int64_t now_ms = 0; now_ms <= 200; now_ms += 100)
        vs_episode_log_update(&episodes, snapshot, now_ms);
    assert_int_equal(published()->watched_ages.items->task, 7);
    see_nothing(300);
    assert_int_equal(published()->episodes.items->task_victims.count, 1);
}

TEST(only_the_longest_episodes_are_kept_and_all_are_counted)
{
    for (int64_t i = 1; i <= VS_MOST_EPISODES + 10; i++) {
        see(i * 1000, 100 + i, 21, 23);
        see_nothing(i * 1000);
    }
    const struct vs_snapshot *snapshot = published();
    assert_int_equal(snapshot->episode_count, VS_MOST_EPISODES + 10);
    assert_int_equal(snapshot->episodes.count, VS_MOST_EPISODES);
    assert_int_equal(snapshot->episodes.items->duration_ms, 111);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_episode_runs_from_its_age_to_between_two_looks_and_keeps_its_longest_queue),
        CASE(a_queue_of_a_moment_is_no_episode),
        CASE(episodes_of_the_same_threads_do_not_overlap),
        CASE(the_same_waiters_at_every_look_give_a_finding_its_age),
        CASE(a_queue_that_moves_never_stands),
        CASE(victims_that_leave_between_two_looks_end_the_episode),
        CASE(tasks_are_followed_as_threads_are),
        CASE(only_the_longest_episodes_are_kept_and_all_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
