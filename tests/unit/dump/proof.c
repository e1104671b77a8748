/* The proof's second look, over a scripted source. Two threads wait for each other's mutex, and something happens to
 * the second of them while the evidence is read again. */
#include "../analyze/scenes.h"
#include "dump/waits/waits.h"

#include <errno.h>
#include <fcntl.h>

enum {
    PID = 4711,
    SECOND = PID + 1,
    START_TICKS = 700,
    LOCK = 0x1000,
    ALWAYS = 1000
};

enum event {
    NOTHING,
    RUNS,     /* and is back in the same call */
    IS_WOKEN, /* and has had no CPU yet */
    CHANGES_CALL,
    CHANGES_LOCK,
    EXITS,
    LOSES_PID /* to a process that looks just the same */
};

static struct script {
    enum event event;
    int times;     /* how many more attempts it happens in */
    bool happened; /* in this attempt */
    bool between;  /* the first look is over */
    uint64_t turns;
} script;

static bool shows(enum event event, pid_t tid)
{
    return script.happened && script.event == event && (tid == SECOND || event == LOSES_PID);
}

/* Each look opens the process once. What happened lasts until the next attempt, so only the second look can see it. */
static int open_tasks(pid_t pid)
{
    assert_int_equal(pid, PID);
    script.happened &= script.between;
    script.between = false;
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void decode(struct vs_wait_decoder *decoder, const struct vs_process *process, struct vs_address_space *space,
                   struct vs_thread *thread)
{
    (void)decoder, (void)process, (void)space;
    script.between = true;
    if (thread->tid != SECOND || script.times-- <= 0)
        return;
    script.happened = true;
    script.turns += script.event == RUNS;
}

static bool read_stat(int tasks, pid_t tid, struct vs_stat *stat)
{
    (void)tasks;
    *stat = (struct vs_stat){.state = 'S', .threads = 2, .cpu = -1, .start_ticks = START_TICKS + shows(LOSES_PID, tid)};
    return true;
}

static int read_sleep_point(int tasks, pid_t tid, struct vs_sleep_point *point)
{
    (void)tasks;
    *point = (struct vs_sleep_point){
        .running = shows(IS_WOKEN, tid),
        .number = vs_syscall_number(vs_arch_native(), shows(CHANGES_CALL, tid) ? "read" : "futex"),
        .args = {LOCK + shows(CHANGES_LOCK, tid)},
    };
    return shows(EXITS, tid) ? ESRCH : 0;
}

static bool read_counters(int tasks, pid_t tid, struct vs_run_counters *counters)
{
    (void)tasks;
    *counters = (struct vs_run_counters){.turns = tid == SECOND ? script.turns : 0};
    return true;
}

/* Each wait is old enough, so that no test waits for it to stand. */
static void read_kernel_state(int tasks, struct vs_thread_copy *copy, bool with_stack)
{
    (void)with_stack;
    read_stat(tasks, copy->tid, &copy->stat);
    copy->read_at = vs_now() - VS_SECOND;
}

static const struct vs_sources scripted = {
    .open_tasks = open_tasks,
    .stat = read_stat,
    .sleep_point = read_sleep_point,
    .counters = read_counters,
    .kernel_state = read_kernel_state,
};

static struct vs_process *add_deadlock(struct vs_snapshot *snapshot)
{
    struct vs_process *process = add_process(snapshot, PID, 2);
    for (pid_t tid = PID; tid <= SECOND; tid++) {
        struct vs_thread *thread = add_thread(snapshot, process, tid);
        thread->unmoved = false;
        thread->syscall = (struct vs_syscall){"futex", .args = {LOCK}};
        struct vs_wait *wait = add_wait(snapshot, thread, VS_WAIT_MUTEX, tid == PID ? "left" : "right");
        add_owner(snapshot, wait, (struct vs_id){PID, tid == PID ? SECOND : PID});
    }
    return process;
}

static bool is_proven(enum event event, int times)
{
    script = (struct script){event, .times = times};
    struct vs_run_options options = {.timeout = 3600 * VS_SECOND};
    struct vs_arena *arena = vs_arena_new();
    struct vs_engine engine;
    vs_engine_init(&engine, &options, NULL, arena);
    engine.sources = &scripted;
    struct vs_process_handle handle = {add_deadlock(engine.snapshot), vs_space_empty(engine.modules, PID),
                                       .start_ticks = START_TICKS};
    VS_PUSH(&engine.handles, &handle);

    vs_prove_waits(&engine, decode);
    vs_analyze(engine.snapshot, 0);
    bool proven = vs_findings_fail(engine.snapshot, 0);
    const struct vs_thread *second = &handle.process->threads.items[1];
    assert_int_equal(second->unmoved, proven);
    /* The owner that was read for a thread that moved may be of another instant. */
    assert_int_equal(second->wait->owners.count, proven);
    vs_engine_destroy(&engine);
    vs_arena_free(arena);
    return proven;
}

TEST(threads_that_slept_through_both_looks_are_proven)
{
    assert_true(is_proven(NOTHING, ALWAYS));
}

TEST(a_thread_that_ran_or_woke_is_not_proven)
{
    assert_false(is_proven(RUNS, ALWAYS));
    assert_false(is_proven(IS_WOKEN, ALWAYS));
}

TEST(a_thread_that_changed_its_call_is_not_proven)
{
    assert_false(is_proven(CHANGES_CALL, ALWAYS));
    assert_false(is_proven(CHANGES_LOCK, ALWAYS));
}

TEST(a_thread_that_exited_or_lost_its_pid_is_not_proven)
{
    assert_false(is_proven(EXITS, ALWAYS));
    assert_false(is_proven(LOSES_PID, ALWAYS));
}

TEST(a_thread_that_was_woken_once_is_proven_by_the_next_attempt)
{
    assert_true(is_proven(IS_WOKEN, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_slept_through_both_looks_are_proven),
        cmocka_unit_test(a_thread_that_ran_or_woke_is_not_proven),
        cmocka_unit_test(a_thread_that_changed_its_call_is_not_proven),
        cmocka_unit_test(a_thread_that_exited_or_lost_its_pid_is_not_proven),
        cmocka_unit_test(a_thread_that_was_woken_once_is_proven_by_the_next_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
