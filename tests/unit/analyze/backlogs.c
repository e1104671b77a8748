/* Who a backlog names, and when a server's troubles concern its client. */
#include "scenes.h"

#include <string.h>

static struct vs_snapshot *snapshot;

static int set_up(__attribute__((unused)) void **state)
{
    snapshot = vs_snapshot_new(vs_arena_new());
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    vs_arena_free(snapshot->arena);
    return 0;
}

static struct vs_process *add_single(pid_t pid, pid_t parent)
{
    struct vs_process *process = add_process(snapshot, pid, 1);
    process->ppid = parent;
    add_thread(snapshot, process, pid)->last_ran_ms = 60000;
    return process;
}

static struct vs_listener *add_listener(struct vs_process *process, uint64_t inode, enum vs_acceptor_sign sign)
{
    struct vs_listener listener = {
        .address = "here", .inode = inode, .waiting = 2, .limit = 8, .stalled_ms = 300, .sign = sign};
    VS_APPEND(snapshot->arena, &listener.acceptors, (struct vs_id){process->pid, process->pid});
    VS_APPEND(snapshot->arena, &process->listeners, listener);
    return &process->listeners.items[process->listeners.count - 1];
}

static const struct vs_finding *only_finding(void)
{
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 1);
    return snapshot->findings.items;
}

TEST(a_parent_is_named_only_if_its_own_code_accepts)
{
    struct vs_listener *parents = add_listener(add_single(10, 1), 7, VS_ACCEPTOR_MAIN);
    add_listener(add_single(11, 10), 7, VS_ACCEPTOR_SERVES);
    add_listener(add_single(12, 10), 7, VS_ACCEPTOR_MAIN);
    assert_string_equal(only_finding()->summary, "2 connections wait on here for 2 threads of server to accept");
    assert_int_equal(only_finding()->threads.items[0].pid, 11);
    parents->sign = VS_ACCEPTOR_CALLS_ACCEPT;
    assert_int_equal(only_finding()->threads.count, 1);
    assert_int_equal(only_finding()->threads.items[0].pid, 10);
}

TEST(listeners_that_are_left_to_the_same_threads_are_one_finding)
{
    struct vs_process *server = add_single(10, 1);
    add_listener(server, 7, VS_ACCEPTOR_MAIN);
    add_listener(server, 8, VS_ACCEPTOR_MAIN);
    assert_non_null(strstr(only_finding()->summary, "4 connections wait on here and 1 more listener"));
}

TEST(only_a_unix_backlog_is_dated_by_its_acceptors)
{
    struct vs_listener *listener = add_listener(add_single(10, 1), 7, VS_ACCEPTOR_MAIN);
    assert_int_equal(only_finding()->age_ms, 300);
    listener->is_unix = true;
    assert_int_equal(only_finding()->age_ms, 60000);
}

TEST(a_deadlock_in_an_upstream_is_shown_but_is_no_reason_to_restart_its_client)
{
    struct vs_wait *polling = add_wait(snapshot, add_single(10, 1)->threads.items, VS_WAIT_POLL, NULL);
    struct vs_process *server = add_single(20, 1);
    server->outsider = true;
    add_owner(snapshot, add_wait(snapshot, server->threads.items, VS_WAIT_MUTEX, "own"), (struct vs_id){20, 20});
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 0);
    VS_APPEND(snapshot->arena, &polling->upstreams, (struct vs_upstream){"127.0.0.1:80", 20, 3, 900});
    assert_non_null(strstr(only_finding()->evidence, "server (PID 10) is connected to 127.0.0.1:80"));
    assert_false(vs_findings_fail(snapshot, 0));
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(a_parent_is_named_only_if_its_own_code_accepts),
        SCENE(listeners_that_are_left_to_the_same_threads_are_one_finding),
        SCENE(only_a_unix_backlog_is_dated_by_its_acceptors),
        SCENE(a_deadlock_in_an_upstream_is_shown_but_is_no_reason_to_restart_its_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
