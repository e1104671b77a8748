/* The end of a walk as a saved dump gives it, and what frames keep when inlined calls are expanded. */
#include "../unit.h"
#include "vstack/arch/arch.h"
#include "vstack/model/snapshot.h"

TEST(each_end_is_known_again_by_what_is_saved_of_it)
{
    for (enum vs_walk_end end = VS_END_NONE; end < VS_END_OTHER; end++) {
        struct vs_thread thread = vs_thread_blank(1);
        vs_thread_set_end(&thread, end);
        assert_int_equal(vs_walk_end_parse(thread.stop_reason, thread.complete), end);
    }
    assert_int_equal(vs_walk_end_parse("a reason of a later release", false), VS_END_OTHER);
}

TEST(no_thread_gets_the_sp_or_registers_of_another)
{
    static const struct vs_location inlined = {.inlined = true}, outer = {.inner = &inlined};
    static const struct vs_regs regs = {.pc = 1};
    struct vs_frame frames[] = {
        {.pc = 1, .sp = 0x100, .location = &outer},
        {.pc = 1, .sp = 0x200, .location = &outer},
        {.pc = 1, .sp = 0x300, .location = &outer, .regs = &regs, .sp_is_lower_bound = true},
    };
    struct vs_arena *arena = vs_arena_new();
    struct vs_snapshot *snapshot = vs_snapshot_new(arena);
    struct vs_process *process = vs_process_new(arena, 1);
    VS_APPEND(arena, &snapshot->processes, process);
    for (size_t i = 0; i < VS_COUNT(frames); i++)
        VS_APPEND(arena, &process->threads, (struct vs_thread){.frames = {&frames[i], 1}});
    assert_true(vs_snapshot_expand_inlined(snapshot, 10, (struct vs_frame_limits){10, 10}));

    const struct vs_thread *threads = process->threads.items;
    assert_ptr_equal(threads[0].frames.items, threads[1].frames.items);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(threads[1].frames.items[i].sp, 0);
        assert_int_equal(threads[2].frames.items[i].sp, 0x300);
        assert_true(threads[2].frames.items[i].sp_is_lower_bound);
        assert_ptr_equal(threads[2].frames.items[i].regs, &regs);
    }
    vs_arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_end_is_known_again_by_what_is_saved_of_it),
        cmocka_unit_test(no_thread_gets_the_sp_or_registers_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
