/* Unpacking the start of a section, and streaming one. */
#include "symbol/debuginfo/section.h"
#include "../unit.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum {
    SIZE = 3 << 20,
    ROOM = SIZE + (1 << 16)
};

static uint8_t plain[SIZE], packed[ROOM];

/* Stretches of noise, of long repeats and of few distinct bytes, so that every kind of block is written. */
static int fill(__attribute__((unused)) void **state)
{
    unsigned seed = 1;
    for (size_t i = 0; i < SIZE; i++) {
        size_t stretch = i / 150000 % 3;
        plain[i] = stretch == 1 ? plain[i - 777] : (uint8_t)(rand_r(&seed) >> 8) % (stretch ? 5 : 256);
    }
    return 0;
}

static struct vs_section with_zlib(int level)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    size_t size = libdeflate_zlib_compress(compressor, plain, SIZE, packed, ROOM);
    libdeflate_free_compressor(compressor);
    return (struct vs_section){ELFCOMPRESS_ZLIB, {packed, size}, .size = SIZE};
}

static struct vs_section with_zstd_in_two_frames(void)
{
    size_t size = ZSTD_compress(packed, ROOM, plain, SIZE / 2, 1);
    size += ZSTD_compress(packed + size, ROOM - size, plain + SIZE / 2, SIZE / 2, 1);
    return (struct vs_section){ELFCOMPRESS_ZSTD, {packed, size}, .size = SIZE};
}

static void check_every_start(const struct vs_section fresh)
{
    for (size_t end = 1; end < SIZE; end += 1 + end / 4) {
        struct vs_section section = fresh;
        struct vs_bytes start = vs_section_up_to(&section, end);
        assert_in_range(start.size, end, end > SIZE / 2 ? SIZE : end);
        assert_true(memcmp(start.data, plain, start.size) == 0);
        vs_section_close(&section);
    }
}

static void check_growth(struct vs_section section)
{
    const uint8_t *start = vs_section_up_to(&section, 1000).data;
    struct vs_bytes whole = vs_section_up_to(&section, 1001);
    assert_ptr_equal(whole.data, start);
    assert_int_equal(whole.size, SIZE);
    assert_true(memcmp(whole.data, plain, SIZE) == 0);
    assert_false(section.damaged);
    vs_section_close(&section);
}

static void check_cut_off(struct vs_section section)
{
    section.packed.size /= 2;
    assert_int_equal(vs_section_up_to(&section, 1000).size, 1000);
    assert_int_equal(vs_section_from(&section, 0).size, 1000);
    assert_true(section.damaged);
    assert_memory_equal(section.ready.data, plain, 1000);
    vs_section_close(&section);
}

TEST(any_start_is_right_and_a_short_one_is_unpacked_alone)
{
    check_every_start(with_zlib(0));
    check_every_start(with_zlib(1));
    check_every_start(with_zstd_in_two_frames());
}

TEST(asking_for_more_gives_all_in_the_same_location)
{
    check_growth(with_zlib(1));
    check_growth(with_zstd_in_two_frames());
}

TEST(a_section_that_is_cut_off_is_damaged)
{
    check_cut_off(with_zlib(1));
    check_cut_off(with_zstd_in_two_frames());
}

static void check_parts(struct vs_section *section, int count)
{
    unsigned seed = 2;
    section->streamed = true;
    const uint8_t *first = vs_section_at(section, 5, 300000).data;
    for (int i = 0; i < count; i++) {
        size_t offset = (size_t)rand_r(&seed) % SIZE, size = 1 + (size_t)rand_r(&seed) % VS_LONGEST_PEEK;
        size = VS_MIN(size, SIZE - offset);
        struct vs_bytes part = i % 2 ? vs_section_peek(section, offset, size) : vs_section_at(section, offset, size);
        assert_in_range(part.size, size, i % 2 ? SIZE - offset : size);
        assert_true(memcmp(part.data, plain + offset, part.size) == 0);
        assert_string_equal(vs_section_string(section, offset % (SIZE / 32)), (char *)plain + offset % (SIZE / 32));
    }
    assert_true(memcmp(first, plain + 5, 300000) == 0);
    assert_int_equal(vs_section_at(section, SIZE - 1, 2).size, 0);
    assert_false(section->damaged);
}

TEST(parts_of_a_streamed_section_are_right_in_any_order_and_the_rest_is_not_kept)
{
    struct vs_section section = with_zlib(1);
    check_parts(&section, 20);
    assert_null(section.ready.data);
    vs_section_close(&section);
    section = with_zstd_in_two_frames();
    check_parts(&section, 3);
    assert_null(section.ready.data);
    vs_section_close(&section);
}

TEST(reads_that_jump_about_cost_no_more_than_a_few_passes)
{
    for (int zstd = 0; zstd < 2; zstd++) {
        struct vs_section section = zstd ? with_zstd_in_two_frames() : with_zlib(1);
        check_parts(&section, 500);
        assert_int_equal(section.ready.size, SIZE);
        assert_in_range(vs_window_work(section.window), SIZE, 6 * SIZE);
        vs_section_close(&section);
    }
}

TEST(a_streamed_section_that_is_cut_off_gives_what_comes_before_the_cut)
{
    for (int zstd = 0; zstd < 2; zstd++) {
        struct vs_section section = zstd ? with_zstd_in_two_frames() : with_zlib(1);
        section.packed.size /= 2;
        section.streamed = true;
        assert_int_equal(vs_section_at(&section, SIZE - 100, 100).size, 0);
        assert_true(section.damaged);
        assert_memory_equal(vs_section_at(&section, 1000, 100).data, plain + 1000, 100);
        vs_section_close(&section);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_start_is_right_and_a_short_one_is_unpacked_alone),
        cmocka_unit_test(asking_for_more_gives_all_in_the_same_location),
        cmocka_unit_test(a_section_that_is_cut_off_is_damaged),
        cmocka_unit_test(parts_of_a_streamed_section_are_right_in_any_order_and_the_rest_is_not_kept),
        cmocka_unit_test(reads_that_jump_about_cost_no_more_than_a_few_passes),
        cmocka_unit_test(a_streamed_section_that_is_cut_off_gives_what_comes_before_the_cut),
    };
    return cmocka_run_group_tests(tests, fill, NULL);
}
