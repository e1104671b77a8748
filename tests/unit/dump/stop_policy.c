/* Which threads are stopped: a table of lives, each followed by what the thread does while it is watched. */
#include "dump/threads/stop_policy.h"
#include "../unit.h"

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    PATIENCE_MS = 500,
    NEVER = -1
};

/* What a thread does in each period of its CPU time. */
struct work {
    int64_t period_ms, system_us, bytes, sleeps, faults;
};

static const struct work computes = {.period_ms = 1};
static const struct work logs = {5, .bytes = 80};
static const struct work takes_locks = {5, .sleeps = 1};
static const struct work allocates = {1, 100, .faults = 60};
static const struct work loads = {300, 20000, MIB, .faults = 2500};
static const struct work serves = {1, 300, MIB, .sleeps = 2};
static const struct work dd = {2, 2000, .bytes = 16 * (int64_t)MIB};
static const struct work in_one_call = {1, .system_us = 1000};
static const struct work sends = {10, 50, .sleeps = 4};
static const struct work seldom_sends = {90, 50, .sleeps = 1};
static const struct work seldom_writes = {90, 50, .bytes = 128 * (int64_t)KIB};
static const struct work gets_random = {100, .system_us = 2000};

static const struct row {
    const char *name;
    int64_t life_ms;
    const struct work *past, *present;
    bool socket, starved;
    int64_t stopped_after_ms; /* or NEVER */
} rows[] = {
    {"computes", 5000, &computes, &computes, .stopped_after_ms = 20},
    {"computes, with a socket", 5000, &computes, &computes, .socket = true, .stopped_after_ms = 20},
    {"newborn", 0, &computes, &computes, .stopped_after_ms = 20},
    {"computes and logs", 5000, &logs, &logs, .stopped_after_ms = 20},
    {"computes and takes locks", 5000, &takes_locks, &takes_locks, .stopped_after_ms = 20},
    {"allocates", 5000, &allocates, &allocates, .stopped_after_ms = 20},
    {"served, and now loops", 5000, &serves, &computes, .socket = true, .stopped_after_ms = 100},
    {"an interpreter that has just started", 300, &loads, &computes, .stopped_after_ms = 100},
    {"computes, with no CPU", 5000, &computes, &computes, .starved = true, .stopped_after_ms = PATIENCE_MS},
    {"newborn, with no CPU", 0, &computes, &computes, .starved = true, .stopped_after_ms = NEVER},
    {"sends, with no CPU", 5000, &sends, &sends, .socket = true, .starved = true, .stopped_after_ms = NEVER},
    {"dd", 5000, &dd, &dd, .stopped_after_ms = NEVER},
    {"newborn dd", 0, &computes, &dd, .stopped_after_ms = NEVER},
    {"computed, and now is in one long call", 1000000, &computes, &in_one_call, .stopped_after_ms = NEVER},
    {"sends between computing", 5000, &sends, &sends, .socket = true, .stopped_after_ms = NEVER},
    {"sends seldom", 5000, &seldom_sends, &seldom_sends, .socket = true, .stopped_after_ms = NEVER},
    {"writes to a pipe seldom", 5000, &seldom_writes, &seldom_writes, .stopped_after_ms = NEVER},
    {"getrandom between computing", 5000, &gets_random, &gets_random, .stopped_after_ms = NEVER},
};

static void add_work(struct vs_run_stats *stats, const struct work *work, int64_t ms)
{
    int64_t periods = ms / work->period_ms;
    stats->run_ns += ms * VS_MS;
    stats->system_ns += periods * work->system_us * VS_US;
    stats->bytes += periods * work->bytes;
    stats->sleeps += periods * work->sleeps;
    stats->faults += periods * work->faults;
}

static struct vs_run_stats stats_after(const struct row *row, int64_t ms)
{
    struct vs_run_stats stats = {0};
    add_work(&stats, row->past, row->life_ms);
    add_work(&stats, row->present, row->starved ? 0 : ms);
    stats.system_ns -= stats.system_ns % (10 * VS_MS);
    return stats;
}

/* Looks once a millisecond, as a dump does. */
static int64_t stopped_after(const struct row *row)
{
    struct vs_run_history history = {.sleeps_matter = row->socket};
    struct vs_capture_facts facts = {VS_STOP_IF_NEEDED, .history = &history, .patience = PATIENCE_MS * VS_MS};
    for (int64_t ms = 0; ms <= PATIENCE_MS; ms++) {
        struct vs_run_stats now = stats_after(row, ms);
        vs_run_history_add(&history, &now);
        facts.waited = ms * VS_MS;
        enum vs_next_read next = vs_capture_policy(&facts);
        if (next != VS_NEXT_ASLEEP)
            return next == VS_NEXT_STOP ? ms : NEVER;
    }
    return INT64_MAX;
}

TEST(without_a_sample_only_a_thread_that_shows_that_it_computes_is_stopped)
{
    for (const struct row *row = rows; row < rows + VS_COUNT(rows); row++)
        if (stopped_after(row) != row->stopped_after_ms)
            fail_msg("%s: stopped after %lld ms", row->name, (long long)stopped_after(row));
}

TEST(the_gentlest_way_that_the_options_allow_is_taken)
{
    static const struct vs_run_history computed = {.looks = 2, .last.run_ns = VS_SECOND}, unseen;
    static const struct vs_run_history just_met = {
        .looks = 1, .first.run_ns = VS_SECOND, .quiet_since.run_ns = VS_SECOND, .last.run_ns = VS_SECOND};
    static const struct {
        struct vs_capture_facts facts;
        enum vs_next_read next;
    } choices[] = {
        {{VS_STOP_IF_NEEDED, .can_sample = true, .history = &computed}, VS_NEXT_SAMPLE},
        {{VS_STOP_IF_NEEDED, .history = &computed}, VS_NEXT_STOP},
        {{VS_STOP_IF_NEEDED, .history = &unseen, .patience = VS_SECOND}, VS_NEXT_NONE},
        {{VS_STOP_IF_NEEDED, .history = &just_met, .patience = VS_SECOND}, VS_NEXT_ASLEEP},
        {{VS_STOP_IF_NEEDED, .history = &just_met}, VS_NEXT_NONE},
        {{VS_STOP_IF_NEEDED, .asleep = true, .call_restarts = true}, VS_NEXT_STOP},
        {{VS_STOP_IF_NEEDED, .asleep = true}, VS_NEXT_NONE},
        {{VS_STOP_NEVER, .can_sample = true}, VS_NEXT_SAMPLE},
        {{VS_STOP_NEVER, .history = &computed}, VS_NEXT_NONE},
        {{VS_STOP_NEVER, .asleep = true, .call_restarts = true}, VS_NEXT_NONE},
        {{VS_STOP_ALL, .can_sample = true}, VS_NEXT_NONE},
    };
    for (size_t i = 0; i < VS_COUNT(choices); i++)
        if (vs_capture_policy(&choices[i].facts) != choices[i].next)
            fail_msg("choice %zu", i);
}

TEST(our_own_stops_are_no_sign_of_a_transfer)
{
    struct vs_run_history history = {.looks = 1, .sleeps_matter = true};
    assert_false(vs_shows_transfer(&history, &(struct vs_run_stats){.sleeps = 3, .stops = 3}));
    assert_true(vs_shows_transfer(&history, &(struct vs_run_stats){.sleeps = 4, .stops = 3}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_sample_only_a_thread_that_shows_that_it_computes_is_stopped),
        cmocka_unit_test(the_gentlest_way_that_the_options_allow_is_taken),
        cmocka_unit_test(our_own_stops_are_no_sign_of_a_transfer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
