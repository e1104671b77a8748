#include "vstack/base/base.h"
#include "../unit.h"
#include "vstack/base/index.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(scanners_stop_at_the_first_stranger)
{
    const char *cursor = " \t18446744073709551615 0xfF-1";
    uint64_t value;
    assert_true(vs_scan_decimal(&cursor, &value));
    assert_int_equal(value, UINT64_MAX);
    assert_true(vs_scan_hex(&cursor, &value));
    assert_int_equal(value, 255);
    assert_false(vs_scan_decimal(&cursor, &value));
    assert_string_equal(cursor, "-1");
}

TEST(scanners_refuse_overflow_and_do_not_cross_lines)
{
    uint64_t value;
    assert_false(vs_scan_decimal(&(const char *){"18446744073709551616"}, &value));
    assert_false(vs_scan_hex(&(const char *){"10000000000000000"}, &value));
    assert_false(vs_scan_hex(&(const char *){"0x"}, &value));
    assert_false(vs_scan_decimal(&(const char *){"\n1"}, &value));
}

TEST(a_pid_is_never_rounded_to_one_that_it_resembles)
{
    static const char *const wrong[] = {"",   "0",    "-1",  "+1",         " 1",        "1 ",
                                        "1x", "0x10", "1.0", "2147483648", "4294967297"};
    pid_t pid;
    for (size_t i = 0; i < VS_COUNT(wrong); i++)
        assert_false(vs_parse_pid(wrong[i], &pid));
    assert_true(vs_parse_pid("2147483647", &pid));
    assert_int_equal(pid, INT32_MAX);
}

TEST(questions_about_strings_hold_at_the_edges)
{
    assert_true(vs_starts_with("", "") && vs_ends_with("a.so", ".so"));
    assert_false(vs_starts_with("a", "ab") || vs_ends_with("o", ".so"));
    assert_true(vs_same_text(NULL, NULL));
    assert_false(vs_same_text(NULL, ""));
    assert_string_equal(vs_basename("/lib/libc.so"), "libc.so");
    assert_string_equal(vs_basename("[vdso]"), "[vdso]");
}

TEST(an_error_says_what_failed_and_why)
{
    struct vs_error *error = vs_error_hint(vs_error_errno(EPERM, "cannot attach to %d", 7), "run as %s", "root");
    assert_string_equal(error->message, "cannot attach to 7: operation not permitted");
    assert_string_equal(error->hint, "run as root");
    assert_int_equal(error->code, EPERM);
    vs_error_free(error);
}

TEST(vectors_keep_their_items_as_they_grow)
{
    struct vs_arena *arena = vs_arena_new();
    VS_VEC(int) on_heap = {0};
    VS_VEC(int) in_arena = {0};
    for (int i = 0; i < 50000; i++) {
        VS_PUSH(&on_heap, i);
        VS_APPEND(arena, &in_arena, i);
    }
    int expected = 0;
    VS_EACH (item, &in_arena)
        assert_int_equal(*item, expected++);
    assert_int_equal(expected, 50000);
    assert_memory_equal(on_heap.items, in_arena.items, 50000 * sizeof(int));
    free(on_heap.items);
    vs_arena_free(arena);
}

TEST(arena_memory_is_zeroed_and_aligned)
{
    static const char zeros[300];
    struct vs_arena *arena = vs_arena_new();
    for (size_t size = 1; size < sizeof zeros; size++) {
        char *bytes = vs_arena_alloc(arena, size, 1);
        assert_int_equal((uintptr_t)bytes % sizeof(uint64_t), 0);
        assert_memory_equal(bytes, zeros, size);
        memset(bytes, 0xff, size);
    }
    assert_string_equal(vs_arena_strndup(arena, "transfer", 5), "trans");
    assert_null(vs_arena_strdup(arena, NULL));
    vs_arena_free(arena);
}

TEST(what_a_child_puts_in_a_shared_arena_outlives_it)
{
    struct vs_arena *arena = vs_arena_new_shared();
    char **message = VS_NEW(arena, char *);
    pid_t child = fork();
    if (child == 0) {
        *message = vs_arena_format(arena, "from %s", "the worker");
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    vs_arena_strdup(arena, "must not overwrite it");
    assert_string_equal(*message, "from the worker");
    vs_arena_free(arena);
}

TEST(reading_a_whole_file_has_a_limit)
{
    size_t length;
    VS_AUTOFREE char *program = vs_read_all(AT_FDCWD, "/proc/self/exe", SIZE_MAX, &length);
    assert_memory_equal(program, "\177ELF", 4);
    assert_int_equal(program[length], '\0');
    assert_null(vs_read_all(AT_FDCWD, "/proc/self/exe", length - 1, NULL));
    assert_int_equal(errno, EFBIG);
    assert_null(vs_read_all(AT_FDCWD, "/dev/zero", 1 << 20, NULL));

    char start[4];
    assert_int_equal(vs_read_small(AT_FDCWD, "/proc/self/exe", start, sizeof start), 3);
    assert_string_equal(start, "\177EL");
    assert_int_equal(vs_read_small(AT_FDCWD, "/proc/self/none", start, sizeof start), -ENOENT);
}

static size_t read_six_bytes(void *bytes, uint64_t address, void *buffer, size_t size)
{
    size_t length = VS_MIN(size, 6 - address);
    memcpy(buffer, (char *)bytes + address, length);
    return length;
}

TEST(a_short_read_of_memory_is_a_failure)
{
    uint8_t bytes[] = {1, 2, 3, 4, 5, 6};
    struct vs_memory memory = {read_six_bytes, bytes};
    uint64_t word = UINT64_MAX;
    assert_true(vs_memory_word(&memory, 2, 4, &word));
    assert_int_equal(word, 0x06050403);
    assert_false(vs_memory_word(&memory, 0, 8, &word));
}

TEST(an_index_numbers_each_distinct_key_once)
{
    VS_CLEANUP(vs_index_free) struct vs_index index = {0};
    static const char zeros[40];
    assert_false(vs_index_has(&index, zeros, 0));
    for (int round = 0; round < 2; round++) {
        for (size_t size = 0; size < sizeof zeros; size++)
            assert_int_equal(vs_index_bytes(&index, zeros, size), size);
        for (uint64_t key = 1; key < 200000; key++) /* enough for some hashes to be equal */
            assert_int_equal(vs_index_bytes(&index, (uint64_t[]){key << 20, key}, 16), sizeof zeros + key - 1);
    }
    assert_true(vs_index_has(&index, zeros, 9));
    assert_false(vs_index_has(&index, "\1", 1));
    vs_index_free(&index);
    assert_int_equal(vs_index_text(&index, "again"), 0);
}

TEST(an_unshared_block_leaves_its_neighbours_alone)
{
    const size_t size = 7 << 20;
    struct vs_arena *arena = vs_arena_new_shared();
    const char *before = vs_arena_strdup(arena, "before");
    char *block = vs_arena_alloc_unshared(arena, size, 1);
    const char *after = vs_arena_strdup(arena, "after");
    assert_true(block[0] == 0 && memcmp(block, block + 1, size - 1) == 0);
    memset(block, 1, size);
    assert_string_equal(before, "before");
    assert_string_equal(after, "after");
    vs_arena_free(arena);
}

TEST(an_unshared_block_does_not_make_the_host_compact_its_memory)
{
    struct vs_arena *arena = vs_arena_new_shared();
    vs_arena_alloc_unshared(arena, 7 << 20, 1);
    VS_AUTOFREE char *mappings = vs_read_all(AT_FDCWD, "/proc/self/smaps", 16 << 20, NULL);
    assert_non_null(strstr(mappings, "VmFlags:"));
    assert_null(strstr(mappings, " hg "));
    vs_arena_free(arena);
}

static void count_visit(void *visits, size_t index)
{
    ((atomic_int *)visits)[index]++;
}

TEST(a_parallel_loop_visits_each_index_once)
{
    for (unsigned threads = 0; threads < 12; threads++) {
        atomic_int visits[1001] = {0};
        vs_parallel_for(1000, threads, count_visit, visits);
        for (size_t i = 0; i < VS_COUNT(visits); i++)
            assert_int_equal(visits[i], i < 1000);
    }
}

TEST(a_bare_function_keeps_the_brackets_of_its_name)
{
    static const char *const names[][2] = {
        {"main::{lambda}::operator()", "main::{lambda}::operator()"},
        {"A::operator()(int) const", "A::operator()"},
        {"A::operator()()", "A::operator()"},
        {"call_operator()", "call_operator"},
    };
    for (size_t i = 0; i < VS_COUNT(names); i++) {
        VS_AUTOFREE char *bare = vs_bare_function(names[i][0]);
        assert_string_equal(bare, names[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_function_keeps_the_brackets_of_its_name),
        cmocka_unit_test(scanners_stop_at_the_first_stranger),
        cmocka_unit_test(scanners_refuse_overflow_and_do_not_cross_lines),
        cmocka_unit_test(a_pid_is_never_rounded_to_one_that_it_resembles),
        cmocka_unit_test(questions_about_strings_hold_at_the_edges),
        cmocka_unit_test(an_error_says_what_failed_and_why),
        cmocka_unit_test(vectors_keep_their_items_as_they_grow),
        cmocka_unit_test(arena_memory_is_zeroed_and_aligned),
        cmocka_unit_test(what_a_child_puts_in_a_shared_arena_outlives_it),
        cmocka_unit_test(reading_a_whole_file_has_a_limit),
        cmocka_unit_test(a_short_read_of_memory_is_a_failure),
        cmocka_unit_test(an_index_numbers_each_distinct_key_once),
        cmocka_unit_test(an_unshared_block_leaves_its_neighbours_alone),
        cmocka_unit_test(an_unshared_block_does_not_make_the_host_compact_its_memory),
        cmocka_unit_test(a_parallel_loop_visits_each_index_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
