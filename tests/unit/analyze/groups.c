/* Grouping threads, and comparing two dumps. */
#include "vstack/analyze/groups.h"
#include "../unit.h"

#include <stdlib.h>

static const struct vs_location locations[] = {
    {.function = "futex_wait", .module = "/lib/libc.so.6", .offset = 0x10},
    {.function = "serve", .module = "/bin/app", .offset = 0x20},
    {.function = "serve", .module = "/bin/app", .offset = 0x28},
    {.function = "main", .module = "/bin/app", .offset = 0x30},
    {.function = "helper", .module = "/bin/app", .offset = 0x20, .inlined = true},
};

static struct vs_arena *arena;

static struct vs_snapshot *snapshot_at(const char *time)
{
    struct vs_snapshot *snapshot = vs_snapshot_new(arena);
    snapshot->time = time;
    return snapshot;
}

/* `stack` has a digit for each frame, the number of its place. Each process maps its code somewhere else. */
static struct vs_thread *add(struct vs_snapshot *snapshot, pid_t pid, pid_t tid, const char *stack)
{
    struct vs_process *process = NULL;
    VS_EACH (known, &snapshot->processes)
        if ((*known)->pid == pid)
            process = *known;
    if (!process) {
        process = vs_process_new(arena, pid);
        process->name = "app";
        VS_RESERVE(arena, &process->threads, 256);
        VS_APPEND(arena, &snapshot->processes, process);
    }
    struct vs_thread thread = vs_thread_blank(tid);
    thread.state = 'S';
    thread.complete = true;
    thread.frames.items = vs_arena_alloc(arena, 8, sizeof(struct vs_frame));
    for (; *stack; stack++) {
        struct vs_location *location = vs_arena_copy(arena, &locations[*stack - '0'], 1, sizeof *location);
        thread.frames.items[thread.frames.count++] =
            (struct vs_frame){((uint64_t)pid << 32) + location->offset, .location = location, .method = VS_METHOD_CFI};
    }
    VS_APPEND(arena, &process->threads, thread);
    return &process->threads.items[process->threads.count - 1];
}

static void wait_for(struct vs_thread *thread, const char *lock)
{
    thread->wait = VS_NEW(arena, struct vs_wait);
    thread->wait->object = thread->wait->key = lock;
}

TEST(the_same_code_groups_across_processes)
{
    struct vs_snapshot *snapshot = snapshot_at(NULL);
    add(snapshot, 2, 2, "013");
    add(snapshot, 1, 1, "013");
    vs_groups groups = vs_group_threads(arena, snapshot, true);
    assert_int_equal(groups.count, 1);
    assert_int_equal(groups.items->members.items[0].thread->tid, 1);
    assert_int_equal(vs_group_threads(arena, snapshot, false).count, 2);
}

TEST(any_visible_difference_sets_a_thread_apart)
{
    struct vs_snapshot *snapshot = snapshot_at(NULL);
    add(snapshot, 1, 1, "013");
    add(snapshot, 1, 2, "023");
    add(snapshot, 1, 3, "01");
    add(snapshot, 1, 4, "013")->state = 'D';
    add(snapshot, 1, 5, "013")->frames.items[2].method = VS_METHOD_SCAN;
    add(snapshot, 1, 6, "013")->activity = VS_ACTIVITY_WAKING;
    vs_thread_set_end(add(snapshot, 1, 7, "013"), VS_END_DEPTH);
    add(snapshot, 1, 8, "013")->syscall.name = "read";
    wait_for(add(snapshot, 1, 9, "013"), "a");
    assert_int_equal(vs_group_threads(arena, snapshot, true).count, 9);
}

TEST(a_group_is_parted_by_lock)
{
    struct vs_snapshot *snapshot = snapshot_at(NULL);
    for (pid_t tid = 1; tid <= 5; tid++)
        wait_for(add(snapshot, 1, tid, "013"), tid == 1 ? "rare" : "common");
    vs_groups groups = vs_group_threads(arena, snapshot, true);
    assert_int_equal(groups.count, 1);
    assert_int_equal(groups.items->parts.count, 2);
    assert_int_equal(groups.items->parts.items[0].count, 4);
    assert_int_equal(groups.items->parts.items[1].items->thread->tid, 1);
}

TEST(culprits_come_before_victims_then_the_active_then_the_rest)
{
    struct vs_snapshot *snapshot = snapshot_at(NULL);
    for (pid_t tid = 1; tid <= 4; tid++)
        add(snapshot, 1, tid, "013")->state = tid == 2 ? 'R' : 'S';
    struct vs_finding finding = {0};
    VS_APPEND(arena, &finding.threads, (struct vs_id){1, 4});
    VS_APPEND(arena, &finding.victims, (struct vs_id){1, 3});
    VS_APPEND(arena, &finding.victims, (struct vs_id){7, 7}); /* not in the dump */
    VS_APPEND(arena, &snapshot->findings, finding);
    vs_groups groups = vs_group_threads(arena, snapshot, true);
    assert_int_equal(groups.count, 4);
    for (int i = 0; i < 4; i++)
        assert_int_equal(groups.items[i].members.items->thread->tid, 4 - i);
}

TEST(random_threads_share_a_group_exactly_if_their_stacks_are_equal)
{
    unsigned seed = 1;
    for (int round = 0; round < 50; round++) {
        struct vs_snapshot *snapshot = snapshot_at(NULL);
        int code_of[201], population[64] = {0};
        for (pid_t tid = 1; tid <= 200; tid++) {
            int code = code_of[tid] = rand_r(&seed) % 64;
            population[code]++;
            add(snapshot, 1 + rand_r(&seed) % 3, tid,
                vs_arena_format(arena, "%d%d%d", code / 16, code / 4 % 4, code % 4));
        }
        vs_groups groups = vs_group_threads(arena, snapshot, true);
        size_t total = 0;
        VS_EACH (group, &groups) {
            int code = code_of[group->members.items->thread->tid];
            assert_int_equal(group->members.count, population[code]);
            VS_EACH (member, &group->members)
                assert_int_equal(code_of[member->thread->tid], code);
            total += group->members.count;
        }
        assert_int_equal(total, 200);
    }
}

TEST(the_first_app_frame_is_the_programs_own)
{
    struct vs_snapshot *snapshot = snapshot_at(NULL);
    assert_string_equal(vs_first_app_frame(add(snapshot, 1, 1, "0013"))->location->function, "serve");
    assert_string_equal(vs_first_app_frame(add(snapshot, 1, 2, "00"))->location->function, "futex_wait");
    assert_null(vs_first_app_frame(add(snapshot, 1, 3, "")));
}

TEST(a_diff_ignores_inlining_and_depth)
{
    struct vs_snapshot *before = snapshot_at(NULL), *after = snapshot_at(NULL);
    static const struct {
        const char *before, *after;
        bool cut;
        enum vs_move move;
    } cases[] = {{"013", "0413", false, VS_MOVE_SAME},
                 {"013", "01", true, VS_MOVE_SAME},
                 {"013", "01", false, VS_MOVE_MOVED},
                 {"013", "023", false, VS_MOVE_MOVED},
                 {"013", "", true, VS_MOVE_SAME}};
    for (pid_t i = 0; i < (pid_t)VS_COUNT(cases); i++) {
        add(before, 1, i + 1, cases[i].before);
        add(after, 1, i + 1, cases[i].after)->complete = !cases[i].cut;
    }
    struct vs_snapshot_diff diff = vs_compare_snapshots(arena, before, after);
    assert_false(diff.has_elapsed);
    for (size_t i = 0; i < VS_COUNT(cases); i++) {
        assert_int_equal(diff.threads.items[i].move, cases[i].move);
        assert_int_equal(diff.threads.items[i].blind, !*cases[i].after);
    }
}

TEST(a_diff_says_that_a_thread_never_ran_only_beyond_doubt)
{
    struct vs_snapshot *before = snapshot_at("2026-12-31T23:59:55Z"), *after = snapshot_at("2027-01-01T00:00:05Z");
    static const struct {
        int64_t last_ran_ms;
        enum vs_capture first_capture;
        enum vs_ran ran;
    } cases[] = {{11000, VS_CAPTURE_NO_STOP, VS_RAN_NO},
                 {10400, VS_CAPTURE_NO_STOP, VS_RAN_UNKNOWN},
                 {5, VS_CAPTURE_NO_STOP, VS_RAN_YES},
                 {5, VS_CAPTURE_PTRACE, VS_RAN_UNKNOWN},
                 {VS_UNKNOWN, VS_CAPTURE_NO_STOP, VS_RAN_UNKNOWN}};
    for (pid_t i = 0; i < (pid_t)VS_COUNT(cases); i++) {
        add(before, 1, i + 1, "013")->capture = cases[i].first_capture;
        add(after, 1, i + 1, "013")->last_ran_ms = cases[i].last_ran_ms;
    }
    struct vs_snapshot_diff diff = vs_compare_snapshots(arena, before, after);
    assert_int_equal(diff.elapsed_s, 10);
    for (size_t i = 0; i < VS_COUNT(cases); i++)
        assert_int_equal(diff.threads.items[i].ran, cases[i].ran);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_code_groups_across_processes),
        cmocka_unit_test(any_visible_difference_sets_a_thread_apart),
        cmocka_unit_test(a_group_is_parted_by_lock),
        cmocka_unit_test(culprits_come_before_victims_then_the_active_then_the_rest),
        cmocka_unit_test(random_threads_share_a_group_exactly_if_their_stacks_are_equal),
        cmocka_unit_test(the_first_app_frame_is_the_programs_own),
        cmocka_unit_test(a_diff_ignores_inlining_and_depth),
        cmocka_unit_test(a_diff_says_that_a_thread_never_ran_only_beyond_doubt),
    };
    arena = vs_arena_new();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    vs_arena_free(arena);
    return failed;
}
