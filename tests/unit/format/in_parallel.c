/* Lists that several threads render come out as one thread would write them. */
#include "../unit.h"
#include "vstack/format/format.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Some chunks are larger than their buffer. */
static void put_items(struct vs_out *out, void *written, size_t first, size_t past)
{
    for (size_t i = first; i < past; i++) {
        vs_out_decimal(out, i);
        vs_out_repeat(out, '.', i % 100 < 4 ? 100000 : 1);
    }
    *(atomic_size_t *)written += past - first;
}

TEST(items_keep_their_order_and_their_place)
{
    static const size_t counts[] = {0, 1, VS_WORTH_PARALLEL - 1, VS_WORTH_PARALLEL, 3001};
    for (size_t i = 0; i < VS_COUNT(counts); i++) {
        atomic_size_t written = 0;
        VS_AUTOCLOSE int fd = memfd_create("list", MFD_CLOEXEC);
        VS_CLEANUP(vs_out_discard) struct vs_out wanted = VS_OUT_MEMORY;
        struct vs_out file = VS_OUT_FD(fd);
        vs_out_char(&wanted, '[');
        put_items(&wanted, &written, 0, counts[i]);
        vs_out_char(&wanted, ']');
        vs_out_char(&file, '[');
        vs_out_in_parallel(&file, counts[i], put_items, &written);
        vs_out_char(&file, ']');
        assert_int_equal(vs_out_finish(&file), 0);
        VS_AUTOFREE char *got = vs_calloc(wanted.size + 2, 1);
        assert_int_equal(vs_read_start(fd, got, wanted.size + 2), wanted.size);
        assert_memory_equal(got, wanted.bytes, wanted.size);
    }
}

TEST(a_failed_write_ends_the_rendering)
{
    atomic_size_t written = 0;
    VS_AUTOCLOSE int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    struct vs_out file = VS_OUT_FD(fd);
    vs_out_in_parallel(&file, 100000, put_items, &written);
    assert_int_equal(vs_out_finish(&file), ENOSPC);
    assert_true(written < 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_keep_their_order_and_their_place),
        cmocka_unit_test(a_failed_write_ends_the_rendering),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
