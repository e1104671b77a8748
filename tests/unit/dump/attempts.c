/* Which of two attempts at a dump is shown. */
#include "dump/attempts.h"
#include "../unit.h"

TEST(a_verdict_outweighs_later_stages)
{
    struct vs_snapshot with = {0}, without = {.inconclusive = true};
    struct vs_result judged = {.snapshot = &with, .stages_done = 2};
    struct vs_result further = {.snapshot = &without, .stages_done = 3};
    assert_true(vs_dump_is_worse(&further, &judged));
    further.snapshot = &with;
    assert_false(vs_dump_is_worse(&further, &judged));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_verdict_outweighs_later_stages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
