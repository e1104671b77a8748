/* What the verdict makes of suspects. */
#include "scenes.h"
#include "vstack/analyze/groups.h"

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

static struct vs_thread *add_waiter(pid_t tid, const char *lock, pid_t suspect)
{
    struct vs_thread *thread = add_thread(snapshot, server, tid);
    thread->last_ran_ms = 1000;
    add_wait(snapshot, thread, VS_WAIT_LOCK, lock)->ownership = VS_OWNERSHIP_UNRECORDED;
    vs_suspects_add(snapshot->arena, &thread->wait->suspects, (struct vs_id){10, suspect}, "a reason");
    return thread;
}

static void add_queue(pid_t suspect)
{
    for (pid_t tid = 11; tid <= 14; tid++)
        add_waiter(tid, "a", suspect);
}

static const struct vs_finding *only_finding(enum vs_finding_kind kind)
{
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 1);
    assert_int_equal(snapshot->findings.items->kind, kind);
    assert_false(snapshot->findings.items->proven);
    return snapshot->findings.items;
}

TEST(a_pile_up_names_its_suspect_as_no_owner)
{
    add_queue(20);
    add_thread(snapshot, server, 20);
    const struct vs_finding *finding = only_finding(VS_FINDING_PILE_UP);
    assert_string_equal(finding->summary, "4 threads behind lock a, probably held by thread 20");
    assert_int_equal(finding->threads.count, 0);
    assert_int_equal(finding->suspects.items->id.tid, 20);
}

TEST(a_suspect_shares_no_group_with_its_likes)
{
    add_waiter(11, "a", 21);
    for (pid_t tid = 20; tid <= 22; tid++)
        add_thread(snapshot, server, tid);
    vs_groups groups = vs_group_threads(snapshot->arena, snapshot, true);
    assert_int_equal(groups.items->role, VS_ROLE_SUSPECT);
    assert_int_equal(groups.items->members.count, 1);
    assert_int_equal(groups.items->members.items->thread->tid, 21);
}

TEST(a_waiter_that_is_its_own_suspect_is_a_suspected_deadlock)
{
    add_queue(12);
    const struct vs_finding *finding = only_finding(VS_FINDING_DEADLOCK);
    assert_string_equal(finding->summary, "1 thread probably waits for itself, 3 more blocked behind it");
    vs_analyze(snapshot, 2000);
    assert_int_equal(snapshot->findings.count, 0);
}

TEST(a_cycle_of_an_owner_and_a_suspect_is_not_proven)
{
    add_waiter(11, "a", 12);
    add_owner(snapshot, add_wait(snapshot, add_thread(snapshot, server, 12), VS_WAIT_MUTEX, "b"),
              (struct vs_id){10, 11});
    assert_int_equal(only_finding(VS_FINDING_DEADLOCK)->threads.count, 2);
}

TEST(a_suspect_that_moved_closes_no_cycle)
{
    add_queue(12);
    server->threads.items[1].unmoved = false;
    only_finding(VS_FINDING_PILE_UP);
}

TEST(workers_that_queue_for_work_are_no_pile_up)
{
    add_queue(20);
    VS_EACH (thread, &server->threads)
        thread->wait->idle = true;
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count + snapshot->caveats.count, 0);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(a_pile_up_names_its_suspect_as_no_owner),
        SCENE(a_suspect_shares_no_group_with_its_likes),
        SCENE(a_waiter_that_is_its_own_suspect_is_a_suspected_deadlock),
        SCENE(a_cycle_of_an_owner_and_a_suspect_is_not_proven),
        SCENE(a_suspect_that_moved_closes_no_cycle),
        SCENE(workers_that_queue_for_work_are_no_pile_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
