/* The unwinder on made-up stacks of every architecture: with and without tables and registers, whole and smashed. */
#include "../synthetic.h"
#include "../unit.h"
#include "../walked.h"

static struct walked walk(const struct synthetic *made, uint32_t known)
{
    struct vs_core *core;
    assert_null(vs_core_parse((struct vs_bytes){made->bytes, CORE_SIZE}, &core));
    return walk_core(core, known);
}

static void assert_true_frames(const struct synthetic *made, const struct walked *walked, size_t count)
{
    if (walked->count != count)
        fail_msg("%s: %zu frames, not %zu: end %d", made->arch->name, walked->count, count, walked->end);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(walked->frames[i].pc, BASE + made->machine->pcs[i]);
    assert_int_equal(walked->end == VS_END_OUTERMOST, count == 3);
}

static void erase_tables(struct synthetic *made)
{
    memset(made->bytes + PROGRAM_AT + TABLE_HEAD, 0, PROGRAM_SIZE - TABLE_HEAD);
}

static void set_outer_return_address(struct synthetic *made, uint64_t address)
{
    put_word_at(made, STACK_AT + SP - STACK + made->machine->saved_pcs[1], address);
}

TEST(tables_lead_to_the_outermost_frame)
{
    VS_EACH (machine, &all_machines) {
        struct synthetic made;
        synthesize(&made, machine);
        struct walked walked = walk(&made, UINT32_MAX);
        assert_true_frames(&made, &walked, 3);
        assert_int_equal(walked.frames[0].method, VS_METHOD_REGISTERS);
        assert_int_equal(walked.frames[1].method, VS_METHOD_CFI);
        assert_int_equal(walked.frames[2].method, VS_METHOD_CFI);
    }
}

TEST(a_sleeper_needs_only_sp_and_pc)
{
    VS_EACH (machine, &all_machines) {
        struct synthetic made;
        synthesize(&made, machine);
        struct walked walked = walk(&made, 0);
        assert_true_frames(&made, &walked, 3);
    }
}

TEST(without_tables_the_code_is_read_and_the_method_says_so)
{
    VS_EACH (machine, &all_machines) {
        struct synthetic made;
        synthesize(&made, machine);
        erase_tables(&made);
        struct walked walked = walk(&made, UINT32_MAX);
        assert_true_frames(&made, &walked, 3);
        assert_int_not_equal(walked.frames[1].method, VS_METHOD_CFI);
        assert_int_not_equal(walked.frames[2].method, VS_METHOD_CFI);
    }
}

TEST(a_smashed_return_address_ends_the_walk)
{
    static const uint64_t garbage[] = {0, 0x41414141, STACK + 8, BASE + INNER + 1, BASE + OUTER};
    VS_EACH (machine, &all_machines) {
        for (size_t i = 0; i < 2 * VS_COUNT(garbage); i++) {
            struct synthetic made;
            synthesize(&made, machine);
            if (i % 2)
                erase_tables(&made);
            set_outer_return_address(&made, garbage[i / 2]);
            struct walked walked = walk(&made, UINT32_MAX);
            assert_true_frames(&made, &walked, 2);
        }
    }
}

TEST(a_frame_that_is_its_own_caller_ends_the_walk)
{
    VS_EACH (machine, &all_machines) {
        struct synthetic made;
        synthesize(&made, machine);
        put_word_at(&made, STACK_AT + SP - STACK + machine->fp, SP + machine->fp);
        set_outer_return_address(&made, BASE + machine->pcs[1]);
        struct walked walked = walk(&made, UINT32_MAX);
        assert_in_range(walked.count, 2, 3);
        assert_int_not_equal(walked.end, VS_END_OUTERMOST);
    }
}

TEST(garbled_tables_invent_no_frame)
{
    VS_EACH (machine, &all_machines) {
        for (size_t at = TABLE_HEAD; at < TABLE + 4 * 32; at++) {
            struct synthetic made;
            synthesize(&made, machine);
            made.bytes[PROGRAM_AT + at] ^= 0xa5;
            struct walked walked = walk(&made, UINT32_MAX);
            assert_in_range(walked.count, 1, 3);
            for (size_t i = 0; i < walked.count; i++)
                assert_int_equal(walked.frames[i].pc, BASE + machine->pcs[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_lead_to_the_outermost_frame),
        cmocka_unit_test(a_sleeper_needs_only_sp_and_pc),
        cmocka_unit_test(without_tables_the_code_is_read_and_the_method_says_so),
        cmocka_unit_test(a_smashed_return_address_ends_the_walk),
        cmocka_unit_test(a_frame_that_is_its_own_caller_ends_the_walk),
        cmocka_unit_test(garbled_tables_invent_no_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
