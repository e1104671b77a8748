/* What differs on older kernels. This program's own uname and syscall stand in for them. */
#include "../unit.h"
#include "capture/bpf/program.h"
#include "vstack/proc/proc.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/utsname.h>

enum {
    SMALL_LIMIT = 4096,
    MAP_FD = 77
};

static const char *release;

int uname(struct utsname *name)
{
    *name = (struct utsname){0};
    (void)snprintf(name->release, sizeof name->release, "%s", release);
    return 0;
}

long syscall(long sysno, ...)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    errno = sysno == SYS_bpf ? EPERM : ENOSYS;
    return sysno == SYS_bpf && limit.rlim_cur > SMALL_LIMIT ? MAP_FD : -1;
}

static bool is_kernel_worker_on(const char *kernel)
{
    struct vs_stat stat;
    release = kernel;
    assert_true(vs_stat_parse("9 (CPU 0/KVM) R 1 9 9 0 -1 4194384 0 0 0 0 5 6 0 0 20 0 3 0 700 0 0 0 0 0 0 0 0 0 0 0 0 "
                              "0 0 0 -1 1 0",
                              &stat));
    return stat.kernel_worker;
}

TEST(a_thread_that_runs_a_guest_is_no_kernel_worker)
{
    assert_false(is_kernel_worker_on("4.18.0-553.el8_10.x86_64"));
    assert_false(is_kernel_worker_on("5.4.0-216-generic"));
    assert_true(is_kernel_worker_on("5.10.0-33-amd64"));
    assert_true(is_kernel_worker_on("6.1.0"));
}

TEST(the_limit_on_locked_memory_is_lifted_for_a_map_and_put_back)
{
    struct rlimit before, after;
    getrlimit(RLIMIT_MEMLOCK, &before);
    before.rlim_cur = SMALL_LIMIT;
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &before), 0);
    assert_int_equal(vs_bpf_map_new(BPF_MAP_TYPE_HASH, 1 << 15), MAP_FD);
    getrlimit(RLIMIT_MEMLOCK, &after);
    assert_memory_equal(&before, &after, sizeof before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_runs_a_guest_is_no_kernel_worker),
        cmocka_unit_test(the_limit_on_locked_memory_is_lifted_for_a_map_and_put_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
