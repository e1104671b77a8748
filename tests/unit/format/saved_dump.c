/* Reading saved dumps: what is refused and why, and what is let through. */
#include "../unit.h"
#include "vstack/format/format.h"

#include <string.h>

#define HEAD "{\"format\": \"vstack-dump\", \"version\": 1, "
#define THREAD(members) HEAD "\"processes\": [{\"pid\": 1, \"threads\": [{\"tid\": 1, " members "}]}]}"

static struct vs_arena *arena;

static void assert_refused(const char *bytes, size_t size, const char *cause)
{
    struct vs_saved saved;
    struct vs_error *error = vs_saved_parse(bytes, size, arena, &saved);
    assert_non_null(error);
    assert_null(saved.snapshot);
    if (!strstr(error->message, cause))
        fail_msg("'%s' is not in '%s'", cause, error->message);
    vs_error_free(error);
}

static const struct vs_thread *only_thread(const char *bytes, size_t size)
{
    struct vs_saved saved;
    assert_null(vs_saved_parse(bytes, size, arena, &saved));
    return saved.snapshot->processes.items[0]->threads.items;
}

TEST(each_refusal_names_its_cause)
{
    static const char *const cases[][2] = {
        {" \r\n", "empty"},
        {"vstack: cannot read 1: no such process\n", "messages, but no report"},
        {"4711\n", "neither a core nor JSON"},
        {"\x1f\x8b\x08", "compressed"},
        {"{\"name\": \"x\"}", "not a dump"},
        {"{\"format\": \"vstack-diff\", \"version\": 1}", "its format is vstack-diff"},
        {"{\"format\": \"vstack-dump\", \"version\": 2}", "version 2"},
        {"{\"format\": \"vstack-dump\", \"processes\": []}", "\"version\" is missing"},
        {HEAD "\"time\": null}", "\"processes\" is missing"},
        {HEAD "\"processes\": 3}", "\"processes\" is not an array"},
        {HEAD "\"processes\": [{}]}", "\"pid\" is missing"},
        {HEAD "\"processes\": [{\"pid\": 4294967297}]}", "\"pid\" is not between"},
        {HEAD "\"processes\": [], \"processes\": []}", "given twice"},
        {HEAD "\"processes\": []} {}", "one document"},
        {THREAD("\"name\": 7"), "\"name\" is not a string"},
        {THREAD("\"name\": \"a\\u0000\""), "NUL"},
        {THREAD("\"state\": \"asleep\""), "one letter"},
        {THREAD("\n\n\"frames\": [{\"pc\": \"12\"}]"), "hex number such as \"0x1f\" (near line 3)"},
    };
    for (size_t i = 0; i < VS_COUNT(cases); i++)
        assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

TEST(a_dump_cut_off_anywhere_is_refused_as_such)
{
    static const char whole[] = THREAD("\"name\": \"a\\\"b\", \"complete\": true, \"frames\": [{\"pc\": \"0x1\"}]");
    for (size_t size = 1; size < strlen(whole); size++)
        assert_refused(whole, size, "cut off");
}

TEST(deep_nesting_and_huge_records_are_refused)
{
    VS_CLEANUP(vs_out_discard) struct vs_out text = VS_OUT_MEMORY;
    vs_out_text(&text, HEAD "\"extra\": ");
    size_t head = text.size;
    vs_out_repeat(&text, '[', 100000);
    assert_refused(text.bytes, text.size, "nested more than 64 deep");
    text.size = head;
    vs_out_char(&text, '"');
    vs_out_repeat(&text, 'a', 5 << 20);
    vs_out_text(&text, "\", \"processes\": []}");
    assert_refused(text.bytes, text.size, "limit of 4 MiB");
}

TEST(what_a_later_release_adds_is_passed_over)
{
    static const char text[] =
        THREAD("\"mood\": {\"a\": [1]}, \"wait\": {\"kind\": \"gpu\"}, \"frames\": [{\"method\": \"magic\"}]");
    const struct vs_thread *thread = only_thread(text, strlen(text));
    assert_int_equal(thread->wait->kind, VS_WAIT_OTHER);
    assert_int_equal(thread->frames.items->method, VS_METHOD_SCAN);
    assert_int_equal(thread->last_ran_ms, VS_UNKNOWN);
}

TEST(messages_and_a_code_fence_around_a_dump_do_no_harm)
{
    static const char text[] = "```json\r\nvstack: a\r\n" THREAD("\"name\": \"x\"") "\r\nvstack: b {\nhint: c\n\n```";
    assert_string_equal(only_thread(text, strlen(text))->name, "x");
}

TEST(utf16_is_read_in_both_orders)
{
    static const uint16_t text[] = u"\ufeff" THREAD("\"name\": \"gr\u00f6\u00dfe \U0001f680\"");
    char bytes[sizeof text];
    size_t count = VS_COUNT(text) - 1;
    for (size_t big = 0; big <= 1; big++) {
        for (size_t i = 0; i < count; i++) {
            bytes[2 * i + big] = (char)(text[i] & 0xff);
            bytes[2 * i + !big] = (char)(text[i] >> 8);
        }
        assert_string_equal(only_thread(bytes, 2 * count)->name, "gr\u00f6\u00dfe \U0001f680");
        for (size_t size = 2; size < 2 * count; size++) /* a stream may be looked at after any byte */
            assert_null(vs_saved_sniff(bytes, size));
        bytes[2 * (count - 2) + !big] = (char)0xdc; /* half of a surrogate pair */
        struct vs_error *error = vs_saved_sniff(bytes, 2 * count);
        assert_non_null(strstr(error->message, "not valid UTF-16"));
        vs_error_free(error);
    }
}

TEST(the_flags_of_a_wait_come_from_its_words)
{
    static const char writer[] = THREAD("\"wait\": {\"kind\": \"pipe\", \"object\": \"0x\", \"detail\": \"to write\"}");
    static const char locker[] =
        THREAD("\"wait\": {\"kind\": \"mutex\", \"object\": \"0x10\", \"detail\": \"refused by the kernel\"}");
    const struct vs_wait *wait = only_thread(writer, strlen(writer))->wait;
    assert_true(wait->writes && !wait->refused && !wait->unnamed);
    wait = only_thread(locker, strlen(locker))->wait;
    assert_true(!wait->writes && wait->refused && wait->unnamed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_names_its_cause),
        cmocka_unit_test(the_flags_of_a_wait_come_from_its_words),
        cmocka_unit_test(a_dump_cut_off_anywhere_is_refused_as_such),
        cmocka_unit_test(deep_nesting_and_huge_records_are_refused),
        cmocka_unit_test(what_a_later_release_adds_is_passed_over),
        cmocka_unit_test(messages_and_a_code_fence_around_a_dump_do_no_harm),
        cmocka_unit_test(utf16_is_read_in_both_orders),
    };
    arena = vs_arena_new();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    vs_arena_free(arena);
    return failed;
}
