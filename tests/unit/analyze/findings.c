/* What findings say, for hangs that a test cannot bring about. */
#include "scenes.h"

#include <stdlib.h>
#include <string.h>

static struct vs_snapshot *snapshot;
static struct vs_process *server;

static int set_up(__attribute__((unused)) void **state)
{
    snapshot = vs_snapshot_new(vs_arena_new());
    server = add_process(snapshot, 10, 16);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    vs_arena_free(snapshot->arena);
    return 0;
}

static const struct vs_finding *only_finding(int64_t min_age_ms)
{
    vs_analyze(snapshot, min_age_ms);
    assert_int_equal(snapshot->findings.count, 1);
    return snapshot->findings.items;
}

static struct vs_thread *add_nfs_waiter(pid_t tid, const char *wchan)
{
    static struct vs_wait_mount mount = {"/mnt/nfs", "nfs", "srv:/export", 0};
    struct vs_thread *thread = add_thread(snapshot, server, tid);
    thread->name = "scan";
    thread->state = 'D';
    thread->last_ran_ms = 252000;
    thread->syscall.name = "newfstatat";
    thread->wchan = wchan;
    add_wait(snapshot, thread, VS_WAIT_FILE, NULL)->object = "/mnt/nfs/a";
    thread->wait->mount = &mount;
    return thread;
}

TEST(a_kernel_hang_is_told_in_one_sentence)
{
    add_nfs_waiter(11, "rpc_wait_bit_killable");
    const struct vs_finding *finding = only_finding(0);
    assert_string_equal(finding->summary, "11 \"scan\" uninterruptible for 4m12s in newfstatat(\"/mnt/nfs/a\"), on nfs "
                                          "mount srv:/export; SIGKILL will probably end it");
    assert_string_equal(finding->advice, "see whether the server of srv:/export answers");
    assert_false(vs_findings_fail(snapshot, 0));
    assert_true(vs_findings_fail(snapshot, VS_FINDING_BIT(VS_FINDING_UNINTERRUPTIBLE)));
}

TEST(what_sigkill_would_do_is_left_out_when_unsure)
{
    add_nfs_waiter(11, "some_new_function");
    assert_null(strstr(only_finding(0)->summary, "SIGKILL"));
}

TEST(threads_stuck_in_one_place_are_one_finding_that_is_as_old_as_the_oldest)
{
    add_nfs_waiter(11, "rpc_wait_bit_killable")->last_ran_ms = 5;
    add_nfs_waiter(12, "rpc_wait_bit_killable");
    assert_int_equal(only_finding(252000)->threads.count, 2);
    vs_analyze(snapshot, 252001);
    assert_int_equal(snapshot->findings.count, 0);
}

TEST(a_finding_of_unknown_age_does_not_meet_a_least_age)
{
    add_nfs_waiter(11, NULL)->last_ran_ms = VS_UNKNOWN;
    assert_int_equal(only_finding(0)->age_ms, VS_UNKNOWN);
    vs_analyze(snapshot, 1);
    assert_int_equal(snapshot->findings.count, 0);
}

TEST(a_pile_up_dates_from_its_third_thread)
{
    add_thread(snapshot, server, 10);
    for (pid_t tid = 11; tid <= 15; tid++) {
        struct vs_thread *thread = add_thread(snapshot, server, tid);
        thread->last_ran_ms = tid * INT64_C(1000);
        add_owner(snapshot, add_wait(snapshot, thread, VS_WAIT_MUTEX, "cache"), (struct vs_id){10, 10});
    }
    assert_int_equal(only_finding(0)->age_ms, 13000);
}

TEST(an_outsiders_own_deadlock_counts_only_if_it_holds_up_a_target)
{
    struct vs_process *other = add_process(snapshot, 20, 1);
    other->outsider = true;
    add_owner(snapshot, add_wait(snapshot, add_thread(snapshot, other, 20), VS_WAIT_MUTEX, "own"),
              (struct vs_id){20, 20});
    struct vs_thread *target = add_thread(snapshot, server, 10);
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 0);
    add_owner(snapshot, add_wait(snapshot, target, VS_WAIT_FILE_LOCK, "/data"), (struct vs_id){20, 0});
    assert_true(only_finding(0)->proven);
    assert_string_equal(only_finding(0)->advice, "keep this dump, then restart server (PID 20)");
}

TEST(a_thread_that_is_not_in_the_dump_keeps_a_cycle_from_being_proven)
{
    add_owner(snapshot, add_wait(snapshot, add_thread(snapshot, server, 10), VS_WAIT_FILE_LOCK, "/data"),
              (struct vs_id){10, 0});
    assert_true(only_finding(0)->proven);
    server->thread_count++;
    vs_analyze(snapshot, 0);
    assert_false(vs_findings_fail(snapshot, 0));
}

TEST(a_runtime_that_keeps_its_locks_to_itself_is_named)
{
    static const struct vs_location location = {.module = "/usr/lib/jvm/lib/server/libjvm.so"};
    static struct vs_frame frame = {.location = &location};
    struct vs_thread *thread = add_thread(snapshot, server, 10);
    thread->frames = (struct vs_frames){&frame, 1};
    add_wait(snapshot, thread, VS_WAIT_CONDVAR, NULL);
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->caveats.count, 1);
    assert_non_null(strstr(snapshot->caveats.items[0], "Java's locks were not analysed"));
}

/* Users keep fingerprints in their tickets. */
TEST(fingerprints_do_not_change_between_releases)
{
    static const struct vs_location location = {.function = "transfer", .module = "/usr/sbin/server"};
    static struct vs_frame frame = {.location = &location};
    struct vs_thread *thread = add_thread(snapshot, server, 10);
    thread->frames = (struct vs_frames){&frame, 1};
    add_owner(snapshot, add_wait(snapshot, thread, VS_WAIT_MUTEX, "ledger"), (struct vs_id){10, 10});
    assert_string_equal(only_finding(0)->fingerprint, "60d87ab1");
}

TEST(fingerprints_of_stalls_do_not_change_between_releases)
{
    struct vs_thread *thread = add_thread(snapshot, server, 10);
    thread->spinning = true;
    assert_string_equal(only_finding(0)->fingerprint, "cfd75231");
    thread->spinning = false;
    thread->state = 'T';
    assert_string_equal(only_finding(0)->fingerprint, "21b24b23");
    thread->state = 't';
    assert_string_equal(only_finding(0)->fingerprint, "3e3a10e8");
    add_wait(snapshot, thread, VS_WAIT_FROZEN, NULL);
    assert_string_equal(only_finding(0)->fingerprint, "d86af62b");
}

TEST(every_kind_has_a_row_with_a_name_of_its_own)
{
    struct vs_kind_names waits = vs_wait_kind_names(), findings = vs_finding_kind_names();
    for (int kind = 0; kind < VS_WAIT_KINDS; kind++)
        assert_int_equal(vs_name_index(waits.items, vs_wait_kinds[kind].name), kind);
    for (int kind = 0; kind < VS_FINDING_KINDS; kind++)
        assert_int_equal(vs_name_index(findings.items, vs_finding_kinds[kind].name), kind);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static size_t count_provable(void)
{
    vs_thread_list threads = {0};
    vs_list_provable(snapshot, &threads);
    free(threads.items);
    return threads.count;
}

TEST(only_what_could_be_proven_is_worth_waiting_for)
{
    struct vs_wait *left = add_wait(snapshot, add_thread(snapshot, server, 11), VS_WAIT_MUTEX, "a");
    struct vs_wait *right = add_wait(snapshot, add_thread(snapshot, server, 12), VS_WAIT_MUTEX, "b");
    add_owner(snapshot, left, (struct vs_id){10, 12});
    add_owner(snapshot, right, (struct vs_id){10, 11});
    add_owner(snapshot, add_wait(snapshot, add_thread(snapshot, server, 13), VS_WAIT_MUTEX, "a"),
              (struct vs_id){10, 12});
    assert_int_equal(count_provable(), 2);
    left->timed = true;
    assert_int_equal(count_provable(), 0);
    left->timed = false;
    add_owner(snapshot, right, (struct vs_id){20, 20});
    assert_int_equal(count_provable(), 0);

    struct vs_wait *orphan = add_wait(snapshot, add_thread(snapshot, server, 14), VS_WAIT_MUTEX, "c");
    orphan->ownership = VS_OWNERSHIP_EXITED;
    assert_int_equal(count_provable(), 1);
    orphan->doubt = "its owner may be elsewhere";
    assert_int_equal(count_provable(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(a_kernel_hang_is_told_in_one_sentence),
        SCENE(what_sigkill_would_do_is_left_out_when_unsure),
        SCENE(only_what_could_be_proven_is_worth_waiting_for),
        SCENE(threads_stuck_in_one_place_are_one_finding_that_is_as_old_as_the_oldest),
        SCENE(a_finding_of_unknown_age_does_not_meet_a_least_age),
        SCENE(a_pile_up_dates_from_its_third_thread),
        SCENE(an_outsiders_own_deadlock_counts_only_if_it_holds_up_a_target),
        SCENE(a_thread_that_is_not_in_the_dump_keeps_a_cycle_from_being_proven),
        SCENE(a_runtime_that_keeps_its_locks_to_itself_is_named),
        SCENE(fingerprints_do_not_change_between_releases),
        SCENE(fingerprints_of_stalls_do_not_change_between_releases),
        SCENE(every_kind_has_a_row_with_a_name_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
