/* Tasks in the verdict, in groups, in text and in a comparison. */
#include "vstack/analyze/tasks.h"
#include "scenes.h"
#include "vstack/format/format.h"

#include <string.h>

static struct vs_snapshot *snapshot;

static int set_up(__attribute__((unused)) void **state)
{
    snapshot = vs_snapshot_new(vs_arena_new());
    add_process(snapshot, 7, 0);
    return 0;
}

static int tear_down(__attribute__((unused)) void **state)
{
    vs_arena_free(snapshot->arena);
    return 0;
}

/* Its ID counts from 1. */
static struct vs_task *add_task(struct vs_snapshot *to, const char *function)
{
    struct vs_process *process = to->processes.items[0];
    struct vs_location location = {.function = function, .language = VS_LANGUAGE_GO};
    struct vs_frame frame = {.location = vs_arena_copy(to->arena, &location, 1, sizeof location)};
    struct vs_task task = {.id = (int64_t)process->tasks.count + 1, .state = "waiting"};
    task.frames = (struct vs_frames){vs_arena_copy(to->arena, &frame, 1, sizeof frame), 1};
    VS_APPEND(to->arena, &process->tasks, task);
    return &process->tasks.items[process->tasks.count - 1];
}

static struct vs_task *add_waiter(const char *lock, int64_t suspect)
{
    struct vs_task *task = add_task(snapshot, "main.serve");
    task->wait = add_wait(snapshot, &(struct vs_thread){0}, VS_WAIT_MUTEX, lock);
    if (suspect)
        VS_APPEND(snapshot->arena, &task->wait->suspects, (struct vs_suspect){.id.pid = 7, .why = "", .task = suspect});
    return task;
}

static const char *text_of(struct vs_view view)
{
    VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
    vs_dump_text(&out, snapshot, &view);
    return vs_arena_strdup(snapshot->arena, vs_out_string(&out));
}

static size_t count_lines(const char *text)
{
    size_t lines = 0;
    for (; (text = strchr(text, '\n')); text++)
        lines++;
    return lines;
}

TEST(a_cycle_takes_in_all_that_queue_behind_it)
{
    add_waiter("c", 2);
    add_waiter("a", 3);
    add_waiter("b", 4);
    add_waiter("a", 3);
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 1);
    const struct vs_finding *finding = snapshot->findings.items;
    assert_true(finding->kind == VS_FINDING_DEADLOCK && !finding->proven);
    assert_int_equal(finding->tasks.count, 2);
    assert_int_equal(finding->tasks.items[0].task + finding->tasks.items[1].task, 3 + 4);
    assert_int_equal(finding->task_victims.count, 2);
}

TEST(the_graph_draws_a_cycle_and_its_queue_but_no_idle_task)
{
    add_waiter("a", 2);
    add_waiter("b", 1);
    for (int i = 0; i < 3; i++)
        add_waiter("a", 2);
    add_waiter("turn", 7)->wait->idle = true;
    add_task(snapshot, "main.idle");
    vs_analyze(snapshot, 0);
    VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
    vs_dump_dot(&out, snapshot, &(struct vs_view){0});
    const char *graph = vs_out_string(&out);
    const char *wanted[] = {"task7_1 -> tasklock0;", "tasklock0 -> task7_2 ", "task7_2 -> tasklock1;",
                            "tasklock1 -> task7_1 ", "task7_3 -> tasklock0;", "3 goroutines 3-5"};
    for (size_t i = 0; i < VS_COUNT(wanted); i++)
        assert_non_null(strstr(graph, wanted[i]));
    assert_true(!strstr(graph, "task7_4") && !strstr(graph, "task7_6") && !strstr(graph, "task7_7"));
}

TEST(a_pile_up_is_at_the_head_of_its_chain)
{
    add_waiter("a", 3);
    add_waiter("a", 3);
    add_waiter("b", 4);
    add_task(snapshot, "main.hoard");
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 1);
    assert_string_equal(snapshot->findings.items->summary, "3 goroutines behind mutex b, probably held by goroutine 4");
}

TEST(what_is_no_finding_is_a_caveat_unless_it_is_idle)
{
    for (int i = 0; i < 5; i++)
        add_waiter("turn", 0)->wait->idle = true;
    add_waiter("a", 0);
    add_waiter("a", 0);
    vs_analyze(snapshot, 0);
    assert_int_equal(snapshot->findings.count, 0);
    assert_true(vs_starts_with(snapshot->caveats.items[0], "2 goroutines of PID 7 behind locks"));
}

TEST(min_age_allows_for_the_error_of_the_runtime)
{
    for (int i = 0; i < 3; i++)
        add_waiter("a", 0)->waited_ms = 180000;
    vs_analyze(snapshot, 60000);
    assert_int_equal(snapshot->findings.count, 1);
    vs_analyze(snapshot, 60001);
    assert_int_equal(snapshot->findings.count, 0);
}

TEST(many_stacks_fit_two_screens_with_the_blocked_and_the_many_first)
{
    for (int i = 0; i < 500; i++)
        add_task(snapshot, vs_arena_format(snapshot->arena, "main.f%d", i));
    for (int i = 0; i < 1000; i++)
        add_task(snapshot, "main.leak");
    add_waiter("a", 0);
    const char *text = text_of((struct vs_view){0});
    assert_in_range(count_lines(text), 40, 100);
    const char *blocked = strstr(text, "Goroutine 1501: waits for mutex a"),
               *many = strstr(text, "1000 goroutines 501-1500");
    assert_true(blocked && many > blocked && strstr(text, "1000 of them (66%) run main.leak"));
    assert_null(strstr(text, "main.f499"));
    assert_non_null(strstr(text_of((struct vs_view){.verbose = true}), "main.f499"));
    assert_non_null(strstr(text_of((struct vs_view){.summary = true}), "main.f499"));
}

TEST(asyncio_tasks_go_by_their_escaped_names)
{
    struct vs_task *task = add_task(snapshot, "serve");
    task->kind = VS_TASK_ASYNCIO;
    task->name = "Task\033-1";
    const char *text = text_of((struct vs_view){0});
    assert_non_null(strstr(text, "Asyncio task \"Task"));
    assert_null(strchr(text, '\033'));
}

TEST(a_comparison_goes_from_what_grew_to_what_shrank)
{
    struct vs_snapshot *later = vs_snapshot_new(snapshot->arena);
    add_process(later, 8, 0);
    add_task(snapshot, "main.ended");
    add_task(snapshot, "main.main");
    add_task(later, "main.main");
    add_task(later, "main.leak");
    add_task(later, "runtime.bgsweep")->internal = true;
    vs_task_changes changes = vs_compare_tasks(snapshot->arena, snapshot, later);
    static const size_t wanted[][2] = {{0, 1}, {1, 1}, {1, 0}};
    assert_int_equal(changes.count, VS_COUNT(wanted));
    for (size_t i = 0; i < VS_COUNT(wanted); i++)
        assert_true(changes.items[i].before == wanted[i][0] && changes.items[i].after == wanted[i][1]);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_cycle_takes_in_all_that_queue_behind_it),
        CASE(the_graph_draws_a_cycle_and_its_queue_but_no_idle_task),
        CASE(a_pile_up_is_at_the_head_of_its_chain),
        CASE(what_is_no_finding_is_a_caveat_unless_it_is_idle),
        CASE(min_age_allows_for_the_error_of_the_runtime),
        CASE(many_stacks_fit_two_screens_with_the_blocked_and_the_many_first),
        CASE(asyncio_tasks_go_by_their_escaped_names),
        CASE(a_comparison_goes_from_what_grew_to_what_shrank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
