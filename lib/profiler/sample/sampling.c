/* Profiles: a clock ticks while a thread is on a CPU, and polling adds what that cannot see. */
#include "profiler/descriptors.h"
#include "profiler/file_calls.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    MOST_RING = 16 << 20,
    LEAST_STACK = 8 << 10,
    LONGEST_DELAY_MS = 250, /* a ring should hold the samples of this long */
    MOST_DESCRIPTOR = 1 << 16,
};

static bool polls(const struct vs_observer *observer)
{
    return !observer->perf || observer->asked->kind == VS_PROFILE_WALL;
}

static void define_clock(struct vs_observer *observer, int64_t period, size_t backlog)
{
    size_t room = vs_perf_ring_size(observer->perf, VS_PERF_TICK) / backlog & ~(size_t)1023;
    observer->stack_size = (uint32_t)VS_MIN(VS_MAX(room, (size_t)LEAST_STACK), (size_t)VS_PERF_MOST_STACK);
    struct vs_perf_source clock = {
        .trigger = VS_PERF_CLOCK,
        .config = (uint64_t)period,
        .cpus = &observer->asked->cpus,
        .kernel = vs_perf_may_see_kernel(),
        .registers = VS_PERF_ALL_REGISTERS,
        .stack_size = observer->stack_size,
    };
    vs_perf_define(observer->perf, VS_PERF_TICK, &clock);
    observer->clocks_cpus = clock.kernel && !observer->roster.everyone && vs_observer_mark_targets(observer) == 0 &&
                            vs_perf_clock_cpus(observer->perf) == 0;
    /* A thread's own clock brings the news too, which halves the descriptors. */
    struct vs_perf_source news = observer->clocks_cpus ? (struct vs_perf_source){.trigger = VS_PERF_NEVER} : clock;
    news.news = news.mappings = true;
    vs_perf_define(observer->perf, observer->clocks_cpus ? VS_PERF_NEWS : VS_PERF_TICK, &news);
    observer->options.stop_timeout = 0; /* a sleeper that has just woken is left to its clock */
    if (!clock.kernel)
        vs_observer_say(observer, vs_perf_refusal(EACCES, "time on a CPU in the kernel is not sampled"));
}

static struct vs_error *prepare(struct vs_observer *observer)
{
    struct vs_poller *poller = observer->state = vs_calloc(1, sizeof *poller);
    poller->period = VS_SECOND / observer->asked->rate_hz;
    size_t backlog = (size_t)(LONGEST_DELAY_MS * VS_MS / poller->period) + 1;
    int status = vs_perf_new(VS_MIN(2 * backlog * VS_PERF_MOST_STACK, (size_t)MOST_RING), 0, &observer->perf);
    if (status == 0)
        define_clock(observer, poller->period, backlog);
    else
        vs_observer_say(observer, vs_perf_refusal(-status, "sampled by repeated dumps, as perf events cannot be used"));
    return NULL;
}

static struct vs_error *start(struct vs_observer *observer)
{
    if (observer->perf && !observer->roster.everyone)
        vs_descriptors_survey(observer);
    return NULL;
}

static void find_syscall(struct vs_observer *observer, const struct vs_observed_thread *thread,
                         const struct vs_perf_record *record, struct vs_event *event)
{
    const struct vs_arch *arch = record->sample.arch;
    struct vs_space *space = thread->process->space;
    struct vs_regs regs;
    if (!record->sample.in_kernel || !space || !vs_perf_registers(record, &regs))
        return;
    const uint8_t *code = vs_space_code_before(space, regs.pc, VS_SYSCALL_SITE_SIZE);
    int64_t number = -1;
    if (!code || !vs_syscall_site(arch, code, &regs, &number))
        return;
    event->syscall = vs_syscall_name(observer->engine.syscall_names, arch, number);

    /* Where only the names of the kernel's frames will tell the call, the file is taken on the chance. */
    uint64_t fd = regs.value[arch->syscall_args[0]];
    if (fd < MOST_DESCRIPTOR && (!event->syscall || vs_is_on_descriptor(event->syscall)))
        event->file = vs_descriptor_path_at(observer, thread, (int)fd, record->time);
}

static void sample(struct vs_observer *observer, struct vs_observed_thread *thread, const struct vs_perf_record *record)
{
    if (polls(observer) ? !thread->owed : record->time > observer->until)
        return;
    struct vs_event event = {
        .task = vs_roster_task(observer, thread),
        .stack = vs_observer_stack(observer, thread->process, record),
        .cpu = record->cpu,
        .time = record->time,
        .weight = 1,
    };
    find_syscall(observer, thread, record, &event);
    if (polls(observer))
        vs_poll_pay(observer, observer->state, thread, &event);
    else
        vs_ledger_add(&observer->ledger, &event);
}

static int64_t end_round(struct vs_observer *observer, int64_t horizon)
{
    struct vs_poller *poller = observer->state;
    if (horizon >= observer->until)
        poller->due = 0;
    return polls(observer) ? vs_poll(observer, poller) : INT64_MAX;
}

static void leave(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time)
{
    vs_poll_leave(observer, observer->state, thread, time);
}

/* Each of a thread's clocks, one for each CPU, runs for a whole period before its first tick. */
static void tell_of_unsampled_time(struct vs_observer *observer, int64_t period)
{
    enum {
        LEAST_SAMPLES = 10,
        LEAST_PERCENT = 10
    };
    const struct vs_profile *profile = observer->profile;
    int64_t clocks =
        (int64_t)(observer->roster.exits + HASH_COUNT(observer->roster.threads) * vs_perf_attach_cost(observer->perf));
    int64_t due = (int64_t)vs_perf_sum(observer->perf, VS_PERF_TICK) / period;
    int64_t missing = VS_MIN(due - (int64_t)(profile->total + profile->lost), clocks);
    if (missing >= LEAST_SAMPLES && missing * 100 >= due * LEAST_PERCENT)
        vs_observer_say(
            observer,
            vs_error_hint(
                vs_error_new("up to %" PRId64
                             "%% of the time on a CPU has no samples: a thread's first comes only after %.1f ms",
                             missing * 100 / due, (double)period / VS_MS),
                "raise --rate, or run vstack as root outside containers"));
}

static void finish(struct vs_observer *observer)
{
    VS_AUTOFREE struct vs_poller *poller = observer->state;
    uint64_t lost = observer->perf && !polls(observer) ? vs_perf_lost(observer->perf, VS_PERF_TICK) : 0;
    observer->profile->lost += lost;
    vs_observer_lost(observer, lost, "samples", "lower --rate");
    if (!polls(observer) && !observer->host_wide && !observer->clocks_cpus)
        tell_of_unsampled_time(observer, poller->period);
    if (poller->rounds * 2 < poller->periods)
        vs_observer_say(observer,
                        vs_error_new("there was time for only %.1f looks a second, so each counts as several "
                                     "samples",
                                     (double)poller->rounds * observer->asked->rate_hz / (double)poller->periods));
}

const struct vs_technique vs_sampling = {
    .prepare = prepare, .start = start, .sample = sample, .round = end_round, .leave = leave, .finish = finish};

/* The system call whose entry point this kernel function is, as in "__x64_sys_read" or "__do_sys_newfstat". */
static const char *syscall_behind(struct vs_observer *observer, const char *function)
{
    static const char *const prefixes[] = {"__x64_sys_", "__arm64_sys_", "__do_sys_", "__se_sys_", "ksys_"};
    const struct vs_arch *arch = vs_arch_native();
    for (size_t i = 0; function && i < VS_COUNT(prefixes); i++) {
        if (!vs_starts_with(function, prefixes[i]))
            continue;
        const char *name = function + strlen(prefixes[i]);
        int number = vs_syscall_number(arch, name);
        if (number < 0 && vs_starts_with(name, "new"))
            number = vs_syscall_number(arch, name + strlen("new"));
        return vs_syscall_name(observer->engine.syscall_names, arch, number);
    }
    return NULL;
}

void vs_samples_name_syscalls(struct vs_observer *observer)
{
    VS_EACH (item, &observer->profile->tallies) {
        struct vs_tally *tally = *item;
        if (tally->syscall || !tally->stack)
            continue;
        for (size_t i = tally->stack->count; i-- > 0 && !tally->syscall;)
            if (tally->stack->items[i]->kernel)
                tally->syscall = syscall_behind(observer, tally->stack->items[i]->function);
        if (!vs_is_on_descriptor(tally->syscall))
            tally->file = NULL;
    }
}
