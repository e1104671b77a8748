/* Locks as C libraries lay them out that the live tests cannot count on finding, and rows of the lock table. */
#include "../lock_bench.h"
#include "../unit.h"
#include "wait/fd/file_locks.h"

#include <sys/sysmacros.h>

enum {
    LOCK = 256,
    WAIT = FUTEX_WAIT_PRIVATE,
    WAIT_UNTIL = FUTEX_WAIT_BITSET_PRIVATE,
};

#define LAY_OUT(bench, offset, ...) \
    memcpy((bench)->page + (offset), (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static struct bench glibc(unsigned machine, int version, enum vs_wait_kind named)
{
    return (struct bench){.machine = machine, .site = {.libc = VS_LIBC_GLIBC, .version = version, .named = named}};
}

static void assert_lock(struct recognition got, enum vs_wait_kind kind, pid_t owner)
{
    assert_string_equal(vs_wait_kinds[got.kind].name, vs_wait_kinds[kind].name);
    assert_int_equal(got.owner, owner);
    assert_int_equal(got.offset, LOCK);
}

TEST(a_mutex_has_an_owner_only_if_its_code_and_its_contents_agree)
{
    struct bench bench = glibc(EM_AARCH64, 36, VS_WAIT_FUTEX);
    LAY_OUT(&bench, LOCK, 2, 0, BENCH_HOLDER, 1, 0);
    assert_int_equal(bench_recognise(&bench, LOCK, WAIT, 2).owner, 0);
    bench.site.reads_own_id = true;
    assert_lock(bench_recognise(&bench, LOCK, WAIT, 2), VS_WAIT_MUTEX, BENCH_HOLDER);
    LAY_OUT(&bench, LOCK, 2, 0, BENCH_HOLDER, 0, 0);
    assert_int_equal(bench_recognise(&bench, LOCK, WAIT, 2).owner, 0);
    LAY_OUT(&bench, LOCK, 2, 0, BENCH_HOLDER, 1, 0x5000);
    assert_int_equal(bench_recognise(&bench, LOCK, WAIT, 2).owner, 0);
}

TEST(an_unknown_library_gives_no_owner)
{
    struct bench bench = {.machine = EM_X86_64, .site = {.named = VS_WAIT_MUTEX}};
    LAY_OUT(&bench, LOCK, 2, 0, BENCH_HOLDER, 1, 0);
    assert_lock(bench_recognise(&bench, LOCK, WAIT, 2), VS_WAIT_MUTEX, 0);
}

TEST(a_core_has_no_dead_owner_unless_it_shows_its_threads_own_ids)
{
    struct bench bench = glibc(EM_X86_64, 36, VS_WAIT_MUTEX);
    LAY_OUT(&bench, LOCK, 2, 0, 7, 1, 0);
    assert_int_equal(bench_recognise(&bench, LOCK, WAIT, 2).ownership, VS_OWNERSHIP_UNKNOWN);
}

TEST(the_rwlock_of_old_releases_names_its_writer)
{
    struct bench bench = glibc(EM_X86_64, 17, VS_WAIT_RWLOCK);
    LAY_OUT(&bench, LOCK, 0, 0, 0, 0, 1, 1, BENCH_HOLDER);
    assert_lock(bench_recognise(&bench, LOCK + 8, WAIT, 0), VS_WAIT_RWLOCK, BENCH_HOLDER);
    assert_lock(bench_recognise(&bench, LOCK + 12, WAIT, 0), VS_WAIT_RWLOCK, BENCH_HOLDER);
}

/* Each has served three waiters, and has one more in its second group. */
TEST(the_start_of_a_condition_variable_is_found_in_each_layout)
{
    struct bench bench = glibc(EM_X86_64, 36, VS_WAIT_FUTEX);
    LAY_OUT(&bench, LOCK, 9, 0, 5, 0, 0, 2, 0, 0, 4, 8, 0, 0);
    assert_lock(bench_recognise(&bench, LOCK + 44, WAIT_UNTIL, 0), VS_WAIT_CONDVAR, 0);
    LAY_OUT(&bench, LOCK, 9, 0, 2, 0, 0, 0, 4, 8, 3, 2, 0, 0);
    assert_lock(bench_recognise(&bench, LOCK + 36, WAIT_UNTIL, 2), VS_WAIT_CONDVAR, 0);
    LAY_OUT(&bench, LOCK, 9, 0, 2, 0, 0, 0, 0, 0, 4, 8, 3, 2);
    assert_lock(bench_recognise(&bench, LOCK + 44, WAIT_UNTIL, 2), VS_WAIT_CONDVAR, 0);
}

/* The layouts differ by eight bytes, so the number that lies before one is read as part of another. */
TEST(a_condition_variable_is_not_taken_to_start_at_its_neighbour)
{
    static const struct {
        uint32_t words[12], offset, value;
    } samples[] = {
        {{2, 0, 0, 0, 2, 0, 0, 0, 0, 8, 0, 0}, 40, 0}, /* new, in each layout */
        {{2, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0}, 32, 0},  {{2, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0}, 40, 0},
        {{17, 0, 6, 0, 0, 0, 4, 8, 7, 6, 0, 0}, 36, 6}, /* after seven signals */
        {{17, 0, 6, 0, 0, 0, 0, 0, 4, 8, 7, 6}, 44, 6},
    };
    for (size_t i = 0; i < VS_COUNT(samples); i++)
        for (uint32_t neighbour = 0; neighbour < 100; neighbour++) {
            struct bench bench = glibc(EM_X86_64, 39, VS_WAIT_FUTEX);
            LAY_OUT(&bench, LOCK - 8, neighbour);
            memcpy(bench.page + LOCK, samples[i].words, sizeof samples[i].words);
            assert_lock(bench_recognise(&bench, LOCK + samples[i].offset, WAIT_UNTIL, samples[i].value),
                        VS_WAIT_CONDVAR, 0);
        }
}

TEST(an_old_condition_variable_with_two_waiters_is_no_contended_lock)
{
    for (int version = 0; version <= 17; version += 17) {
        struct bench bench = glibc(EM_X86_64, version, VS_WAIT_FUTEX);
        LAY_OUT(&bench, LOCK, 0, 2, 2, 0, 0, 0, 0, 0, BENCH_ADDRESS, 0, 4, 0);
        assert_lock(bench_recognise(&bench, LOCK + 4, WAIT, 2), VS_WAIT_CONDVAR, 0);
    }
}

TEST(a_condition_variable_that_fits_no_layout_has_no_address)
{
    struct bench bench = glibc(EM_X86_64, 39, VS_WAIT_CONDVAR);
    struct recognition got = bench_recognise(&bench, LOCK + 40, WAIT_UNTIL, 0);
    assert_int_equal(got.kind, VS_WAIT_CONDVAR);
    assert_int_equal(got.offset + BENCH_ADDRESS, 0);
}

TEST(a_join_finds_its_thread_by_its_id_and_in_later_releases_by_its_state)
{
    enum {
        LINKS = LOCK + 0xc0,
        STATE = LOCK + 0x41c,
        HEAD = 3000
    };
    struct bench bench = glibc(EM_AARCH64, 42, VS_WAIT_FUTEX);
    LAY_OUT(&bench, LINKS, BENCH_ADDRESS + HEAD, 0, BENCH_ADDRESS + HEAD, 0, BENCH_HOLDER);
    LAY_OUT(&bench, HEAD, BENCH_ADDRESS + LINKS, 0, BENCH_ADDRESS + LINKS, 0);
    LAY_OUT(&bench, STATE, 2);
    assert_lock(bench_recognise(&bench, LINKS + 16, FUTEX_WAIT_BITSET, BENCH_HOLDER), VS_WAIT_JOIN, BENCH_HOLDER);
    assert_int_equal(bench_recognise(&bench, STATE, FUTEX_WAIT_BITSET, 2).kind, VS_WAIT_FUTEX);
    bench.site.version = 43;
    assert_lock(bench_recognise(&bench, STATE, FUTEX_WAIT_BITSET, 2), VS_WAIT_JOIN, BENCH_HOLDER);
}

TEST(a_priority_inheritance_word_names_its_owner_but_never_the_waiter)
{
    struct bench bench = {.machine = EM_X86_64, .site = {.named = VS_WAIT_FUTEX}};
    LAY_OUT(&bench, LOCK, FUTEX_WAITERS | BENCH_HOLDER);
    assert_lock(bench_recognise(&bench, LOCK, FUTEX_LOCK_PI, 0), VS_WAIT_MUTEX, BENCH_HOLDER);
    LAY_OUT(&bench, LOCK, FUTEX_WAITERS | BENCH_WAITER);
    assert_lock(bench_recognise(&bench, LOCK, FUTEX_LOCK_PI, 0), VS_WAIT_MUTEX, 0);
}

static struct vs_file_lock parsed(const char *row)
{
    struct vs_file_lock lock;
    assert_true(vs_file_lock_parse(row, &lock));
    return lock;
}

TEST(rows_of_the_lock_table_are_read)
{
    struct vs_file_lock lock = parsed("12: POSIX  ADVISORY  WRITE 4711 fe:1a:1234 100 199\n");
    assert_true(lock.family == VS_LOCK_POSIX && lock.exclusive && lock.pid == 4711 && lock.inode == 1234);
    assert_true(lock.device == makedev(0xfe, 0x1a) && lock.first == 100 && lock.last == 199);
    lock = parsed("1: OFDLCK ADVISORY  READ -1 00:2f:7 0 EOF");
    assert_true(lock.family == VS_LOCK_OFD && !lock.exclusive && !lock.pid && lock.last == UINT64_MAX);
    assert_false(vs_file_lock_parse("1: -> FLOCK  ADVISORY  WRITE 4712 fe:00:1234 0 EOF", &lock));
    assert_false(vs_file_lock_parse("2: LEASE  ACTIVE    READ 4712 fe:00:1234 0 EOF", &lock));
    assert_false(vs_file_lock_parse("3: FLOCK  ADVISORY  WRITE 4712 fe:00:12", &lock));
}

TEST(file_locks_conflict_by_family_mode_and_range)
{
    struct vs_file_lock head = {VS_LOCK_POSIX, true, .last = 99}, tail = {VS_LOCK_OFD, false, .first = 99, .last = 200};
    struct vs_file_lock whole = {VS_LOCK_FLOCK, true, .last = UINT64_MAX};
    assert_true(vs_file_locks_conflict(&head, &tail));
    assert_false(vs_file_locks_conflict(&tail, &tail));
    assert_false(vs_file_locks_conflict(&head, &whole));
    tail.first++;
    assert_false(vs_file_locks_conflict(&head, &tail));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mutex_has_an_owner_only_if_its_code_and_its_contents_agree),
        cmocka_unit_test(an_unknown_library_gives_no_owner),
        cmocka_unit_test(a_core_has_no_dead_owner_unless_it_shows_its_threads_own_ids),
        cmocka_unit_test(the_rwlock_of_old_releases_names_its_writer),
        cmocka_unit_test(the_start_of_a_condition_variable_is_found_in_each_layout),
        cmocka_unit_test(a_condition_variable_is_not_taken_to_start_at_its_neighbour),
        cmocka_unit_test(an_old_condition_variable_with_two_waiters_is_no_contended_lock),
        cmocka_unit_test(a_condition_variable_that_fits_no_layout_has_no_address),
        cmocka_unit_test(a_join_finds_its_thread_by_its_id_and_in_later_releases_by_its_state),
        cmocka_unit_test(a_priority_inheritance_word_names_its_owner_but_never_the_waiter),
        cmocka_unit_test(rows_of_the_lock_table_are_read),
        cmocka_unit_test(file_locks_conflict_by_family_mode_and_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
