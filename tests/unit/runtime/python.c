/* The reader of CPython's memory, on recorded images of each layout and on literals. */
#include "../unit.h"
#include "python_image.h"

static void open_image(struct vs_py *py, struct python_image *image)
{
    assert_true(vs_py_open(py, (struct vs_memory){image_read, image}, image->runtime, (uint32_t)image->version));
}

static void assert_same(const char *name, const json_t *got, const json_t *wanted)
{
    if (!json_equal(got, wanted))
        fail_msg("%s: got %s, wanted %s", name, json_dumps(got, JSON_ENCODE_ANY), json_dumps(wanted, JSON_ENCODE_ANY));
}

/* From 3.11 the name has its class before it. */
static bool is_in_function(const json_t *places, size_t index, const char *name)
{
    return vs_ends_with(json_string_value(json_array_get(json_array_get(places, index), 0)) ?: "", name);
}

static void check_tasks(const json_t *tasks, const json_t *names)
{
    assert_int_equal(json_object_size(tasks), json_array_size(names));
    for (size_t i = 0; i < json_array_size(names); i++)
        assert_non_null(json_object_get(tasks, json_string_value(json_array_get(names, i))));
    const json_t *stream = json_object_get(tasks, "stream");
    assert_int_equal(json_array_size(stream), 3);
    assert_true(is_in_function(stream, 0, "wait") && is_in_function(stream, 1, "rows") &&
                is_in_function(stream, 2, "stream"));
}

TEST(each_layout_gives_what_the_interpreter_said)
{
    for (size_t i = 0; i < VS_COUNT(image_names); i++) {
        VS_AUTOFREE struct python_image *image = image_load(image_names[i]);
        struct vs_py py;
        open_image(&py, image);
        json_auto_t *got = image_describe(&py, image), *wanted = json_loads(image->expected, 0, NULL);
        assert_same(image_names[i], json_object_get(got, "threads"), json_object_get(wanted, "threads"));
        check_tasks(json_object_get(got, "tasks"), json_object_get(wanted, "tasks"));
        const json_t *withs = json_object_get(got, "withs");
        assert_int_equal(json_integer_value(json_object_get(withs, "left")), 1);
        assert_int_equal(json_integer_value(json_object_get(withs, "MainThread")), 0);
        vs_py_close(&py);
    }
}

static void overwrite(struct python_image *image, uint64_t address, uint64_t word)
{
    for (struct image_line *line = image->lines; line < image->lines + image->count; line++)
        if (address - line->address < IMAGE_LINE)
            memcpy(line->bytes + (address - line->address), &word, sizeof word);
}

TEST(a_circular_chain_of_frames_ends_at_the_depth)
{
    VS_AUTOFREE struct python_image *image = image_load("3.13");
    struct vs_py py;
    vs_py_threads threads = {0};
    vs_py_frames frames = {0};
    open_image(&py, image);
    vs_py_list_threads(&py, &threads);
    vs_py_read_frames(&py, threads.items[0].state, 1, &frames);
    overwrite(image, frames.items[0].address + py.at.frame_previous, frames.items[0].address);
    vs_py_forget(&py);
    vs_py_read_frames(&py, threads.items[0].state, 50, &frames);
    assert_int_equal(frames.count, 50);
    free(frames.items);
    free(threads.items);
    vs_py_close(&py);
}

TEST(the_interpreters_own_table_wins_and_is_checked)
{
    VS_AUTOFREE struct python_image *image = image_load("3.14");
    const struct vs_py_version *known = vs_py_versions;
    while (known->minor != 14)
        known++;
    struct vs_py py;
    overwrite(image, image->runtime + known->published.thread_ident, 4000);
    open_image(&py, image);
    assert_int_equal(py.at.thread_ident, 4000);
    vs_py_close(&py);
    overwrite(image, image->runtime + known->published.thread_ident, UINT64_MAX);
    assert_false(vs_py_open(&py, (struct vs_memory){image_read, image}, image->runtime, (uint32_t)image->version));
}

TEST(other_versions_and_betas_are_refused)
{
    VS_AUTOFREE struct python_image *image = image_load("3.12");
    static const uint32_t versions[] = {0x030710f0, 0x030f00f0, 0x030c00b1, 0x040c00f0, 0x030d00f0};
    struct vs_py py;
    for (size_t i = 0; i < VS_COUNT(versions); i++)
        assert_false(vs_py_open(&py, (struct vs_memory){image_read, image}, image->runtime, versions[i]));
}

#define LINE(minor, offset, ...) \
    vs_py_line(minor, (struct vs_bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})}, 10, offset)

TEST(line_tables_go_back_and_have_gaps)
{
    assert_int_equal(LINE(9, 2, 0, 1, 4, 0xfd), 11);
    assert_int_equal(LINE(9, 4, 0, 1, 4, 0xfd), 8);
    assert_int_equal(LINE(10, 4, 4, 1, 2, 0x80, 2, 0xff), 0);
    assert_int_equal(LINE(10, 6, 4, 1, 2, 0x80, 2, 0xff), 10);
    /* Two units 100 lines on, one without a line, one a line back. */
    assert_int_equal(LINE(11, 2, 0xe9, 0x48, 0x03, 0xf8, 0xe8, 0x03), 110);
    assert_int_equal(LINE(11, 4, 0xe9, 0x48, 0x03, 0xf8, 0xe8, 0x03), 0);
    assert_int_equal(LINE(11, 6, 0xe9, 0x48, 0x03, 0xf8, 0xe8, 0x03), 109);
    assert_int_equal(LINE(11, 8, 0xe9, 0x48, 0x03, 0xf8, 0xe8, 0x03), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layout_gives_what_the_interpreter_said),
        cmocka_unit_test(a_circular_chain_of_frames_ends_at_the_depth),
        cmocka_unit_test(the_interpreters_own_table_wins_and_is_checked),
        cmocka_unit_test(other_versions_and_betas_are_refused),
        cmocka_unit_test(line_tables_go_back_and_have_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
