/* The memory that is left, from made-up trees of /proc and /sys. */
#include "run/memory_limit.h"
#include "../unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define V1 "sys/fs/cgroup/memory/"
#define V2 "sys/fs/cgroup/"
#define MEMINFO \
    { \
        "proc/meminfo", "MemTotal:  900 kB\nMemFree:  1 kB\nMemAvailable:    100 kB\n" \
    }

struct file {
    const char *path, *text;
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *location)
{
    (void)status, (void)type, (void)location;
    return remove(path);
}

static int64_t available_with(const struct file *files)
{
    VS_AUTOFREE char *folder = vs_format("%s/vstack-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    assert_non_null(mkdtemp(folder));
    VS_AUTOFREE char *root = vs_format("%s/", folder);
    for (; files->path; files++) {
        VS_AUTOFREE char *path = vs_format("%s%s", root, files->path);
        for (char *slash = path + strlen(root); (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "we");
        assert_true(file && fputs(files->text, file) >= 0 && fclose(file) == 0);
    }
    int64_t available = vs_memory_available(root);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return available;
}
#define AVAILABLE(...) available_with((const struct file[]){MEMINFO, __VA_ARGS__, {0}})

TEST(without_a_limit_it_is_what_the_machine_has)
{
    assert_int_equal(AVAILABLE({"proc/self/cgroup", "0::/a\n"}, {V2 "a/memory.max", "max\n"}), 102400);
    assert_int_equal(AVAILABLE({"proc/self/cgroup", "nonsense"}), 102400);
}

TEST(the_tightest_ancestor_counts)
{
    assert_int_equal(AVAILABLE({"proc/self/cgroup", "0::/a/b/c\n"}, {V2 "a/memory.max", "9000\n"},
                               {V2 "a/memory.current", "8500\n"}, {V2 "a/b/memory.max", "max\n"},
                               {V2 "a/b/c/memory.max", "2000\n"}, {V2 "a/b/c/memory.current", "1000\n"}),
                     500);
}

TEST(clean_cache_counts_as_free_unless_it_is_mapped_and_in_use)
{
    assert_int_equal(AVAILABLE({"proc/self/cgroup", "0::/\n"}, {V2 "memory.max", "9000\n"},
                               {V2 "memory.current", "9000\n"},
                               {V2 "memory.stat", "shmem 4000\nfile_mapped 300\nfile_dirty 20\ninactive_file 1000\n"
                                                  "active_file 500\nslab_reclaimable 8\n"}),
                     1184);
}

TEST(version_1_comes_first_and_its_limit_with_swap_counts_too)
{
    assert_int_equal(AVAILABLE({"proc/self/cgroup", "5:cpu,memory:/a\n0::/\n"},
                               {V1 "a/memory.limit_in_bytes", "5000\n"}, {V1 "a/memory.usage_in_bytes", "1000\n"},
                               {V1 "a/memory.memsw.limit_in_bytes", "6000\n"},
                               {V1 "a/memory.memsw.usage_in_bytes", "5300\n"}),
                     700);
}

TEST(a_container_that_sees_only_its_part_of_the_tree)
{
    assert_int_equal(
        AVAILABLE({"proc/self/cgroup", "4:memory:/pod/box\n"}, {V1 "memory.limit_in_bytes", "9223372036854771712\n"},
                  {V1 "memory.usage_in_bytes", "1000\n"}, {V1 "memory.stat", "hierarchical_memory_limit 3000\n"}),
        2000);
    assert_int_equal(AVAILABLE({"proc/self/cgroup", "0::/pod/box/job\n"}, {V2 "job/memory.max", "10\n"},
                               {V2 "job/memory.current", "30\n"}),
                     0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_limit_it_is_what_the_machine_has),
        cmocka_unit_test(the_tightest_ancestor_counts),
        cmocka_unit_test(clean_cache_counts_as_free_unless_it_is_mapped_and_in_use),
        cmocka_unit_test(version_1_comes_first_and_its_limit_with_swap_counts_too),
        cmocka_unit_test(a_container_that_sees_only_its_part_of_the_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
