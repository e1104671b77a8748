#include "vstack/proc/proc.h"
#include "../unit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAT_TAIL(flags) \
    " S 17 42 42 0 -1 " flags " 90 0 0 0 120 34 0 0 -2 -20 9 0 5551 8192 200 18446744073709551615 1 2 3 0 0 0 0 0 0 " \
    "0 0 0 17 3 0 0 0 0 0\n"

TEST(stat_gives_its_fields)
{
    struct vs_stat stat;
    assert_true(vs_stat_parse("42 (bankd)" STAT_TAIL("4194560"), &stat));
    assert_string_equal(stat.name, "bankd");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.ppid, 17);
    assert_int_equal(stat.threads, 9);
    assert_int_equal(stat.cpu, 3);
    assert_int_equal(stat.user_ticks, 120);
    assert_int_equal(stat.system_ticks, 34);
    assert_int_equal(stat.start_ticks, 5551);
    assert_false(stat.kernel || stat.exiting);

    assert_true(vs_stat_parse("2 (kthreadd)" STAT_TAIL("2129988"), &stat));
    assert_true(stat.kernel && stat.exiting);
}

TEST(a_name_cannot_forge_stat_fields)
{
    struct vs_stat stat;
    assert_true(vs_stat_parse("42 (a) R 1\n(b)" STAT_TAIL("0"), &stat));
    assert_string_equal(stat.name, "a) R 1\n(b");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.ppid, 17);
}

TEST(a_cut_off_stat_is_refused)
{
    char text[] = "42 (bankd)" STAT_TAIL("0");
    struct vs_stat stat;
    for (char *end = strstr(text, " 17 3 ") + strlen(" 17 "); end >= text; end--) {
        *end = '\0';
        assert_false(vs_stat_parse(text, &stat));
    }
}

TEST(a_field_matches_a_whole_key_at_the_start_of_a_line)
{
    const char *status = "Name:\tPid: 7\nPPid:\t1\nPid:\t42\nVmRSS:\t    1024 kB\nHuge:\t9223372036854775808\n";
    assert_int_equal(vs_field_number(status, "Pid"), 42);
    assert_int_equal(vs_field_number(status, "VmRSS"), 1024);
    assert_int_equal(vs_field_number(status, "Vm"), -1);
    assert_int_equal(vs_field_number(status, "Name"), -1);
    assert_int_equal(vs_field_number(status, "Huge"), -1);
    assert_null(vs_field(status, "Tgid"));
}

TEST(the_local_id_is_that_of_the_innermost_namespace)
{
    assert_int_equal(vs_status_local_id("Pid:\t900\nNSpid:\t900\t31\t2\nNSpgid:\t5\n"), 2);
    assert_int_equal(vs_status_local_id("Pid:\t900\n"), 900);
    assert_int_equal(vs_status_local_id(""), 0);
}

TEST(a_sleep_point_has_three_forms)
{
    struct vs_sleep_point point;
    assert_true(vs_sleep_point_parse("202 0x10 0x80 0x2 0x0 0x0 0xffffffffffffffff 0x7ffc10 0x7f0012\n", &point));
    assert_int_equal(point.number, 202);
    assert_int_equal(point.args[1], 0x80);
    assert_int_equal(point.args[5], UINT64_MAX);
    assert_int_equal(point.sp, 0x7ffc10);
    assert_int_equal(point.pc, 0x7f0012);

    assert_true(vs_sleep_point_parse("-1 0x7ffc10 0x401000\n", &point));
    assert_true(point.number < 0 && !point.running);
    assert_int_equal(point.pc, 0x401000);

    assert_true(vs_sleep_point_parse("running\n", &point));
    assert_true(point.running);

    assert_false(vs_sleep_point_parse("202 0x10 0x80\n", &point));
    assert_false(vs_sleep_point_parse("", &point));
}

TEST(run_counters_of_all_zeros_are_no_evidence)
{
    struct vs_run_counters before, after;
    assert_false(vs_run_counters_parse("0 0 0\n", &before));
    assert_true(vs_run_counters_parse("1500 20 3\n", &before));
    assert_true(vs_run_counters_parse("1500 20 4\n", &after));
    assert_true(vs_run_counters_equal(&before, &before));
    assert_false(vs_run_counters_equal(&before, &after));
}

TEST(last_ran_is_in_nanoseconds_and_cannot_be_forged_by_a_name)
{
    assert_int_equal(vs_sched_last_ran("\nse.exec_start: (9, #threads: 1)\n---\nse.exec_start     :    1234.000567\n"),
                     1234 * VS_MS + 567);
    assert_int_equal(vs_sched_last_ran("a (9, #threads: 1)\nse.exec_start     :  99999999999999999.000000\n"), -1);
    assert_int_equal(vs_sched_last_ran("a (9, #threads: 1)\n"), -1);
}

TEST(kernel_lines_may_have_a_module_or_no_name)
{
    const char *cursor = "[<0>] fuse_simple_request+0x18f/0x2a0 [fuse]\n[<0>] do_wait+0x5/0x10\n[<0>] 0xffffffffc0a1";
    struct vs_kernel_line line;
    assert_true(vs_kernel_line_parse(&cursor, &line));
    assert_string_equal(line.function, "fuse_simple_request");
    assert_string_equal(line.module, "fuse");
    assert_int_equal(line.offset, 0x18f);

    assert_true(vs_kernel_line_parse(&cursor, &line));
    assert_string_equal(line.function, "do_wait");
    assert_string_equal(line.module, "");

    assert_true(vs_kernel_line_parse(&cursor, &line));
    assert_string_equal(line.function, "");
    assert_int_equal(line.address, 0xffffffffc0a1);
    assert_false(vs_kernel_line_parse(&cursor, &line));
}

TEST(maps_keep_odd_paths_and_skip_broken_lines)
{
    char text[] = "400000-401000 r-xp 00002000 fd:1a 77       /opt/my app/bank (deleted)\n"
                  "500000-400000 r-xp 00000000 00:00 0\n"
                  "nonsense\n"
                  "7f00-8f00 rw-s 00000000 00:00 0 \n";
    vs_mappings maps = {0};
    vs_maps_parse(text, &maps);
    assert_int_equal(maps.count, 2);
    const struct vs_mapping *program = &maps.items[0], *anonymous = &maps.items[1];
    assert_string_equal(program->path, "/opt/my app/bank");
    assert_true(program->deleted && program->readable && program->executable && !program->writable);
    assert_int_equal(program->offset, 0x2000);
    assert_int_equal(program->device, makedev(0xfd, 0x1a));
    assert_int_equal(program->inode, 77);
    assert_string_equal(anonymous->path, "");
    assert_true(anonymous->shared && anonymous->writable && !anonymous->deleted);
    free(maps.items);
}

TEST(mounts_are_unescaped_and_may_have_optional_fields)
{
    char text[] = "36 35 0:52 / /mnt/my\\040-\\040disk rw shared:1 master:2 - fuse.sshfs me@db:/a\\134b rw,user_id=0\n"
                  "37 35 8:1 / /cut rw\n";
    vs_mounts mounts = {0};
    vs_mounts_parse(text, &mounts);
    assert_int_equal(mounts.count, 1);
    assert_int_equal(mounts.items[0].id, 36);
    assert_int_equal(mounts.items[0].device, makedev(0, 52));
    assert_string_equal(mounts.items[0].point, "/mnt/my - disk");
    assert_string_equal(mounts.items[0].source, "me@db:/a\\b");
    assert_string_equal(mounts.items[0].options, "rw,user_id=0");
    assert_true(vs_mount_type_is_remote(mounts.items[0].type));
    assert_false(vs_mount_type_is_remote("ext4"));
    free(mounts.items);
}

TEST(this_kernel_describes_us_as_the_parsers_expect)
{
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(getpid());
    vs_pids tids = {0};
    assert_int_equal(vs_proc_list(tasks, ".", &tids), 0);
    assert_int_equal(tids.count, 1);
    assert_int_equal(tids.items[0], gettid());
    free(tids.items);

    struct vs_stat stat;
    assert_true(vs_stat_read(tasks, gettid(), &stat));
    assert_int_equal(stat.state, 'R');
    assert_int_equal(stat.ppid, getppid());

    struct vs_run_counters before, after;
    assert_true(vs_run_counters_read(tasks, gettid(), &before));
    vs_sleep(VS_MS);
    assert_true(vs_run_counters_read(tasks, gettid(), &after));
    assert_false(vs_run_counters_equal(&before, &after));
}

TEST(a_held_folder_dies_with_its_process)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    VS_AUTOCLOSE int folder = vs_proc_open(child);
    char text[64];
    assert_true(vs_read_small(folder, "stat", text, sizeof text) > 0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_true(vs_read_small(folder, "stat", text, sizeof text) < 0);
    assert_int_equal(vs_proc_open(child), -ENOENT);
}

static void *wait_at(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

static void a_long_listing_has_every_thread(void **state)
{
    (void)state;
    enum {
        COUNT = 2500 /* more than two reads of the folder give */
    };
    static pthread_t threads[COUNT];
    pthread_barrier_t barrier;
    pthread_attr_t small;
    pthread_barrier_init(&barrier, NULL, COUNT + 1);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], &small, wait_at, &barrier), 0);
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(getpid());
    vs_pids tids = {0};
    vs_proc_list(tasks, ".", &tids);
    wait_at(&barrier);
    for (size_t i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(tids.count, COUNT + 1);
    free(tids.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_gives_its_fields),
        cmocka_unit_test(a_name_cannot_forge_stat_fields),
        cmocka_unit_test(a_cut_off_stat_is_refused),
        cmocka_unit_test(a_field_matches_a_whole_key_at_the_start_of_a_line),
        cmocka_unit_test(the_local_id_is_that_of_the_innermost_namespace),
        cmocka_unit_test(a_sleep_point_has_three_forms),
        cmocka_unit_test(run_counters_of_all_zeros_are_no_evidence),
        cmocka_unit_test(last_ran_is_in_nanoseconds_and_cannot_be_forged_by_a_name),
        cmocka_unit_test(kernel_lines_may_have_a_module_or_no_name),
        cmocka_unit_test(maps_keep_odd_paths_and_skip_broken_lines),
        cmocka_unit_test(mounts_are_unescaped_and_may_have_optional_fields),
        cmocka_unit_test(this_kernel_describes_us_as_the_parsers_expect),
        cmocka_unit_test(a_held_folder_dies_with_its_process),
        cmocka_unit_test(a_long_listing_has_every_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
