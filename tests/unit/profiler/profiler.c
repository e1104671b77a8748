/* Adding up events, and reading the ring that they come through. */
#include "../unit.h"

#include "capture/perf/perf.h"
#include "profiler/aggregator.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

struct books {
    struct vs_profile profile;
    struct vs_aggregator aggregator;
};

static void close_books(struct books *books)
{
    vs_aggregator_destroy(&books->aggregator);
    vs_arena_free(books->profile.arena);
}
#define OPEN_BOOKS(name) \
    VS_CLEANUP(close_books) \
    struct books name = {{vs_arena_new(), VS_COUNT_SYSCALLS, .slice_ns = 10}, {.profile = &name.profile}}

static struct vs_event event_of(struct books *books)
{
    return (struct vs_event){.thread = vs_aggregator_thread(&books->aggregator, (struct vs_id){1, 2}, "p", "t"),
                             .weight = 1};
}

TEST(equal_events_share_a_stack_and_a_tally)
{
    OPEN_BOOKS(books);
    static const struct vs_location inner, outer;
    struct vs_event event = event_of(&books);
    for (int i = 0; i < 1000; i++) {
        event.stack = vs_aggregator_stack(&books.aggregator, (const struct vs_location *[]){&inner, &outer}, 1 + i % 2);
        event.failed = i % 4 == 0;
        vs_aggregator_add(&books.aggregator, &event);
    }
    assert_int_equal(books.profile.total, 1000);
    assert_int_equal(books.profile.stacks.count, 2);
    assert_int_equal(books.profile.tallies.count, 2);
    assert_int_equal(books.profile.tallies.items[0]->errors, 250);
    assert_int_equal(books.profile.tallies.items[1]->errors, 0);
}

TEST(a_latency_falls_in_the_bucket_of_its_power_of_two)
{
    OPEN_BOOKS(books);
    struct vs_event event = event_of(&books);
    static const int64_t latencies[] = {VS_UNKNOWN, 0, 1, 1023, 1024, INT64_C(1) << 60};
    for (size_t i = 0; i < VS_COUNT(latencies); i++) {
        event.latency = latencies[i];
        vs_aggregator_add(&books.aggregator, &event);
    }
    const uint64_t wanted[VS_HISTOGRAM_BUCKETS] = {[0] = 2, [9] = 1, [10] = 1, [VS_HISTOGRAM_BUCKETS - 1] = 1};
    assert_memory_equal(books.profile.tallies.items[0]->histogram, wanted, sizeof wanted);
    assert_int_equal(books.profile.tallies.items[0]->time_ns, 2048 + (UINT64_C(1) << 60));
}

TEST(a_timeline_that_runs_out_widens_and_loses_nothing)
{
    OPEN_BOOKS(books);
    struct vs_event event = event_of(&books);
    for (event.time = 0; event.time < 40 * VS_TIMELINE_SLICES; event.time += 10)
        vs_aggregator_add(&books.aggregator, &event);
    assert_int_equal(books.profile.slice_ns, 40);
    for (size_t i = 0; i < VS_TIMELINE_SLICES; i++)
        assert_int_equal(event.thread->timeline[i], 4);
}

TEST(threads_and_files_without_end_take_bounded_room)
{
    OPEN_BOOKS(books);
    for (pid_t pid = 1; pid <= 3 * VS_MOST_THREADS; pid++)
        vs_aggregator_thread(&books.aggregator, (struct vs_id){pid, pid}, "p", "t");
    assert_int_equal(books.profile.threads.count, 2 * VS_MOST_THREADS + 1);

    char path[32];
    for (int i = 0; i <= VS_MOST_FILES; i++) {
        snprintf(path, sizeof path, "/%d", i);
        assert_string_equal(vs_aggregator_file(&books.aggregator, path), i < VS_MOST_FILES ? path : "[other files]");
    }
    assert_string_equal(vs_aggregator_file(&books.aggregator, "/7"), "/7");
}

TEST(a_record_that_wraps_round_the_ring_is_put_together)
{
    _Alignas(uint64_t) uint8_t data[64] = {0}, spare[64];
    struct {
        struct perf_event_header header;
        char text[24];
    } record = {{.size = sizeof record}, "split over the two ends"};
    memcpy(data + 48, &record, 16);
    memcpy(data, (char *)&record + 16, 16);
    struct vs_ring ring = {.data = data, .size = sizeof data, .tail = 64 + 48, .head = 64 + 48 + sizeof record};
    assert_memory_equal(vs_ring_peek(&ring, spare), &record, sizeof record);
    ring.head -= 8;
    assert_null(vs_ring_peek(&ring, spare));
}

static int64_t call_at(const char *code, uint64_t rcx)
{
    struct vs_regs regs = {.pc = 0x1000, .value[2] = rcx};
    int64_t number;
    return vs_syscall_site(vs_arch_for_machine(EM_X86_64), (const uint8_t *)code, &regs, &number) ? number : -2;
}

TEST(a_sample_is_in_the_call_that_its_code_loads)
{
    assert_int_equal(call_at("\x90\xb8\x27\0\0\0\x0f\x05", 0x1000), 39);
    assert_int_equal(call_at("\x90\x90\x90\x90\x31\xc0\x0f\x05", 0x1000), 0);
    assert_int_equal(call_at("\x90\x90\x90\x48\x89\xf8\x0f\x05", 0x1000), -1); /* from a register */
    assert_int_equal(call_at("\x90\xb8\x27\0\0\0\x0f\x05", 0), -2);            /* it came by a jump */
    assert_int_equal(call_at("\x90\x90\x90\x90\x90\x90\x90\x90", 0x1000), -2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_events_share_a_stack_and_a_tally),
        cmocka_unit_test(a_latency_falls_in_the_bucket_of_its_power_of_two),
        cmocka_unit_test(a_timeline_that_runs_out_widens_and_loses_nothing),
        cmocka_unit_test(threads_and_files_without_end_take_bounded_room),
        cmocka_unit_test(a_record_that_wraps_round_the_ring_is_put_together),
        cmocka_unit_test(a_sample_is_in_the_call_that_its_code_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
