/* Goroutines in made-up memory: the walk on both architectures, and what is done about damage and movement. */
#include "../go_scene.h"
#include "../unit.h"

static const unsigned go_machines[] = {EM_X86_64, EM_AARCH64};
static const enum go_function in_mutex[] = {GOPARK, SEMACQUIRE, MUTEX_LOCK, SERVE, GOEXIT};

static void assert_functions(const struct vs_task *task, const enum go_function *functions, size_t count)
{
    assert_int_equal(task->frames.count, count);
    for (size_t i = 0; i < count; i++)
        assert_string_equal(task->frames.items[i].location->function, go_names[functions[i]]);
}

TEST(a_mutex_is_found_from_the_spilled_argument)
{
    for (size_t i = 0; i < VS_COUNT(go_machines); i++) {
        struct go_scene scene;
        go_scene_init(&scene, go_machines[i]);
        go_set(&scene, go_park(&scene, in_mutex, 0xc004), VS_G_STATUS, VS_GO_WAITING | 0x1000);
        go_set(&scene, go_park(&scene, in_mutex, 0xc004), VS_G_STATUS, VS_GO_DEAD);
        const struct vs_process *process = go_list(&scene, 100);
        assert_int_equal(process->tasks.count, 1);
        const struct vs_task *task = process->tasks.items;
        assert_functions(task, in_mutex, VS_COUNT(in_mutex));
        assert_null(task->stop_reason);
        assert_int_equal(task->wait->kind, VS_WAIT_MUTEX);
        assert_string_equal(task->wait->object, "0xc000");
        vs_arena_free(scene.snapshot->arena);
    }
}

TEST(a_preempted_function_is_not_at_a_return_address)
{
    static const enum go_function preempted[] = {GOPARK, PREEMPT, SERVE, SERVE, GOEXIT};
    for (size_t i = 0; i < VS_COUNT(go_machines); i++) {
        struct go_scene scene;
        go_scene_init(&scene, go_machines[i]);
        go_set(&scene, go_park(&scene, preempted, 0), VS_G_STATUS, VS_GO_PREEMPTED);
        const struct vs_task *task = go_list(&scene, 100)->tasks.items;
        assert_functions(task, preempted, VS_COUNT(preempted));
        assert_false(task->frames.items[2].is_return);
        assert_true(task->frames.items[3].is_return);
        assert_null(task->wait);
        vs_arena_free(scene.snapshot->arena);
    }
}

TEST(a_stack_that_ends_early_says_why)
{
    struct go_scene scene;
    go_scene_init(&scene, EM_X86_64);
    go_park(&scene, in_mutex, 0xc004);
    go_park(&scene, in_mutex, 0xc004);
    go_put(&scene, GO_STACKS + GO_FRAME_SIZE, 0xbad);
    const struct vs_task *tasks = go_list(&scene, 3)->tasks.items;
    assert_functions(&tasks[0], in_mutex, 1);
    assert_string_equal(tasks[0].stop_reason, vs_walk_end_sentence(VS_END_NOT_CODE));
    assert_functions(&tasks[1], in_mutex, 3);
    assert_string_equal(tasks[1].stop_reason, vs_walk_end_sentence(VS_END_DEPTH));
    assert_false(tasks[0].internal);
    vs_arena_free(scene.snapshot->arena);
}

static void move_stack(struct go_scene *scene, uint64_t address)
{
    if (address >= GO_STACKS)
        go_set(scene, GO_RECORDS, VS_G_STACK_HIGH, GO_MEMORY_SIZE);
}

TEST(frames_are_not_shown_if_they_may_be_stale)
{
    struct go_scene scene;
    go_scene_init(&scene, EM_X86_64);
    go_park(&scene, in_mutex, 0xc004);
    go_set(&scene, go_park(&scene, in_mutex, 0xc004), VS_G_STATUS, VS_GO_RUNNING);
    scene.meanwhile = move_stack;
    const struct vs_process *process = go_list(&scene, 100);
    assert_int_equal(process->tasks.count, 2);
    VS_EACH (task, &process->tasks)
        assert_true(!task->frames.count && !task->wait && task->stop_reason);
    vs_arena_free(scene.snapshot->arena);
}

TEST(goroutines_that_cannot_be_read_are_owned_up_to)
{
    struct go_scene scene;
    go_scene_init(&scene, EM_X86_64);
    go_put(&scene, GO_ALLGS + VS_GO_WORD, UINT64_MAX);
    assert_int_equal(go_list(&scene, 100)->tasks.count, 0);
    assert_int_equal(scene.snapshot->notices.count, 1);
    vs_arena_free(scene.snapshot->arena);
}

/* The module data is made of the words that vstack reads, as Go 1.26 and 1.27 place them. */
TEST(the_trees_of_inlined_calls_are_found_in_either_module_data)
{
    enum {
        RECORD = 16,
        HEADER = 64,
        TREES = 0x7000
    };
    static const uint64_t tails[][7] = {{0x5000, 0x6000, 0x5000, TREES}, {0x5000, 0x800, 0x6000, 8, 8, 0x5000, TREES}};
    for (size_t i = 0; i < VS_COUNT(tails); i++) {
        uint64_t words[128] = {4, UINT64_C(0x6f4700000004)}, header = HEADER * sizeof *words;
        memcpy(words + HEADER, (uint64_t[]){UINT64_C(0x08010000fffffff1), 1, 0, 0, 72, 80, 88, 96, 104}, 72);
        memcpy(words + RECORD, (uint64_t[]){header, header + 72, 0, 0, header + 80}, 40);
        memcpy(words + RECORD + 37, tails[i], sizeof tails[i]);
        GElf_Phdr segments[] = {{.p_type = PT_LOAD, .p_flags = PF_W, .p_filesz = sizeof words},
                                {.p_type = PT_NOTE, .p_filesz = 16}};
        struct vs_module module = {.image = {(uint8_t *)words, sizeof words}, .segments = {segments, 2, 0}};
        VS_AUTOFREE struct vs_go_table *table = vs_go_table_find(&module);
        assert_int_equal(table ? table->extras : 0, TREES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mutex_is_found_from_the_spilled_argument),
        cmocka_unit_test(a_preempted_function_is_not_at_a_return_address),
        cmocka_unit_test(a_stack_that_ends_early_says_why),
        cmocka_unit_test(frames_are_not_shown_if_they_may_be_stale),
        cmocka_unit_test(goroutines_that_cannot_be_read_are_owned_up_to),
        cmocka_unit_test(the_trees_of_inlined_calls_are_found_in_either_module_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
