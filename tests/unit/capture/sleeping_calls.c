/* Which sleeping threads may be stopped. tests/unit/wait/kernel.c shows that the kernel agrees. */
#include "capture/sleeping_calls.h"
#include "../unit.h"

#include <signal.h>
#include <stdio.h>
#include <sys/random.h>

static struct vs_thread_copy sleeper(char state, const char *call, const char *wchan)
{
    struct vs_thread_copy copy = {.stat.state = state};
    copy.point.number = call ? vs_syscall_number(vs_arch_native(), call) : -1;
    snprintf(copy.wchan, sizeof copy.wchan, "%s", wchan);
    return copy;
}

static bool may_stop(char state, const char *call, const char *wchan)
{
    struct vs_thread_copy copy = sleeper(state, call, wchan);
    return vs_stop_is_harmless(vs_arch_native(), &copy);
}

TEST(calls_that_restart_may_be_stopped)
{
    static const char *const calls[] = {"futex", "ppoll", "pselect6", "clock_nanosleep", "wait4", "restart_syscall"};
    for (size_t i = 0; i < VS_COUNT(calls); i++)
        assert_true(may_stop('S', calls[i], "schedule"));
}

TEST(calls_that_fail_or_end_early_may_not_and_nor_may_unknown_ones)
{
    static const char *const calls[] = {"epoll_pwait", "rt_sigtimedwait", "semtimedop", "io_getevents",  "write",
                                        "recvfrom",    "connect",         "ioctl",      "io_uring_enter"};
    for (size_t i = 0; i < VS_COUNT(calls); i++)
        assert_false(may_stop('S', calls[i], "schedule"));
}

TEST(a_thread_that_is_stuck_or_has_a_tracer_is_left_alone_whatever_its_call)
{
    assert_false(may_stop('D', "futex", "futex_wait"));
    assert_false(may_stop('t', "futex", "ptrace_stop"));
    assert_false(may_stop('S', "ppoll", "request_wait_answer"));
    assert_false(may_stop('S', NULL, "")); /* a page fault */
}

TEST(a_thread_that_a_signal_has_stopped_has_nothing_left_to_lose)
{
    assert_true(may_stop('T', "epoll_pwait", "do_signal_stop"));
}

TEST(only_a_write_that_moved_some_but_not_all_was_cut_short)
{
    const struct vs_arch *arch = vs_arch_native();
    struct vs_sleep_point call = {.number = vs_syscall_number(arch, "write"), .args = {1, 0, 100}};
    assert_true(vs_call_was_cut_short(arch, &call, 60));
    assert_false(vs_call_was_cut_short(arch, &call, 100));
    assert_false(vs_call_was_cut_short(arch, &call, -4));
    call.number = vs_syscall_number(arch, "read");
    assert_false(vs_call_was_cut_short(arch, &call, 60));
}

TEST(a_getrandom_is_repeated_only_if_its_result_is_a_short_count)
{
    const struct vs_arch *arch = vs_arch_native();
    struct vs_sleep_point call = {.number = vs_syscall_number(arch, "getrandom"), .args = {0x1000, 1 << 20, 0}};
    assert_true(vs_short_call_can_be_repeated(arch, &call, 4096));
    assert_false(vs_short_call_can_be_repeated(arch, &call, 1 << 20));
    assert_false(vs_short_call_can_be_repeated(arch, &call, call.number)); /* its restart is set up already */
    for (int result = -600; result <= SIGRTMAX; result++)                  /* an error, or a handler's argument */
        assert_false(vs_short_call_can_be_repeated(arch, &call, result));
    call.args[2] = GRND_RANDOM;
    assert_false(vs_short_call_can_be_repeated(arch, &call, 4096));
    call = (struct vs_sleep_point){.number = vs_syscall_number(arch, "read"), .args = {0, 1 << 20, 1 << 20}};
    assert_false(vs_short_call_can_be_repeated(arch, &call, 4096));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_that_restart_may_be_stopped),
        cmocka_unit_test(calls_that_fail_or_end_early_may_not_and_nor_may_unknown_ones),
        cmocka_unit_test(a_thread_that_is_stuck_or_has_a_tracer_is_left_alone_whatever_its_call),
        cmocka_unit_test(a_thread_that_a_signal_has_stopped_has_nothing_left_to_lose),
        cmocka_unit_test(only_a_write_that_moved_some_but_not_all_was_cut_short),
        cmocka_unit_test(a_getrandom_is_repeated_only_if_its_result_is_a_short_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
