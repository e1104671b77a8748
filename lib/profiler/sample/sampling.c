/* Profiles: a clock ticks while a thread is on a CPU, and polling adds what that cannot see. */
#include "profiler/descriptors.h"
#include "profiler/file_calls.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>

enum {
    MOST_RING = 16 << 20,
    LEAST_STACK = 8 << 10,
    LONGEST_DELAY_MS = 250, /* a ring should hold the samples of this long */
    MOST_DESCRIPTOR = 1 << 16,
};

static bool polls(const struct vs_profiler *profiler)
{
    return !profiler->perf || profiler->asked->kind == VS_PROFILE_WALL;
}

/* The kernel follows whatever is in the frame pointer's register, even into a device's registers, where a read can
 * change the device. With a clock on each CPU it does so in every process, before our filter has its say. */
static bool host_has_user_space_drivers(void)
{
    glob_t devices = {0};
    bool found = glob("/sys/class/{uio,vfio,vfio-dev}/*", GLOB_BRACE | GLOB_NOSORT, NULL, &devices) == 0;
    globfree(&devices);
    return found;
}

static void define_clock(struct vs_profiler *profiler, int64_t period, size_t backlog)
{
    size_t room = vs_perf_ring_size(profiler->perf, VS_PERF_TICK) / backlog & ~(size_t)1023;
    profiler->stack_size = (uint32_t)VS_MIN(VS_MAX(room, (size_t)LEAST_STACK), (size_t)VS_PERF_MOST_STACK);
    struct vs_perf_source clock = {
        .trigger = VS_PERF_CLOCK,
        .config = (uint64_t)period,
        .cpus = &profiler->asked->cpus,
        .kernel = vs_perf_may_see_kernel(),
        .user_chain = !host_has_user_space_drivers(),
        .registers = VS_PERF_ALL_REGISTERS,
        .stack_size = profiler->stack_size,
    };
    vs_perf_define(profiler->perf, VS_PERF_TICK, &clock);
    profiler->clocks_cpus = clock.kernel && !profiler->table.everyone && vs_profiler_mark_targets(profiler) == 0 &&
                            vs_perf_clock_cpus(profiler->perf) == 0;
    /* A thread's own clock brings the sideband records too, which halves the descriptors. */
    struct vs_perf_source sideband = profiler->clocks_cpus ? (struct vs_perf_source){.trigger = VS_PERF_NEVER} : clock;
    sideband.sideband = sideband.mappings = true;
    vs_perf_define(profiler->perf, profiler->clocks_cpus ? VS_PERF_SIDEBAND : VS_PERF_TICK, &sideband);
    profiler->options.stop_timeout = 0; /* a sleeper that has just woken is left to its clock */
    if (!clock.kernel)
        vs_profiler_say(profiler, vs_perf_refusal(EACCES, "time on a CPU in the kernel is not sampled"));
}

static struct vs_error *prepare(struct vs_profiler *profiler)
{
    struct vs_poller *poller = profiler->state = vs_calloc(1, sizeof *poller);
    poller->period = VS_SECOND / profiler->asked->rate_hz;
    size_t backlog = (size_t)(LONGEST_DELAY_MS * VS_MS / poller->period) + 1;
    int status = vs_perf_new(VS_MIN(2 * backlog * VS_PERF_MOST_STACK, (size_t)MOST_RING), 0, &profiler->perf);
    if (status == 0)
        define_clock(profiler, poller->period, backlog);
    else
        vs_profiler_say(profiler, vs_perf_refusal(-status, "sampled by repeated dumps, as perf events cannot be used"));
    return NULL;
}

static struct vs_error *start(struct vs_profiler *profiler)
{
    if (profiler->perf && !profiler->table.everyone)
        vs_descriptors_scan(profiler);
    return NULL;
}

static void find_syscall(struct vs_profiler *profiler, const struct vs_profiled_thread *thread,
                         const struct vs_perf_record *record, struct vs_event *event)
{
    const struct vs_arch *arch = record->sample.arch;
    struct vs_address_space *space = thread->process->space;
    struct vs_regs regs;
    if (!record->sample.in_kernel || !space || !vs_perf_registers(record, &regs))
        return;
    const uint8_t *code = vs_space_code_before(space, regs.pc, VS_SYSCALL_SITE_SIZE);
    int64_t number = -1;
    if (!code || !vs_syscall_site(arch, code, &regs, &number))
        return;
    event->syscall = vs_syscall_name(profiler->engine.syscall_names, arch, number);

    /* Where only the names of the kernel's frames will tell the call, the file is taken on the chance. */
    uint64_t fd = regs.value[arch->syscall_args[0]];
    if (fd < MOST_DESCRIPTOR && (!event->syscall || vs_is_on_descriptor(event->syscall)))
        event->file = vs_descriptor_path_at(profiler, thread, (int)fd, record->time);
}

static void sample(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const struct vs_perf_record *record)
{
    if (polls(profiler) ? !thread->unsampled_ns : record->time > profiler->until)
        return;
    struct vs_event event = {
        .thread = vs_thread_table_record(profiler, thread),
        .stack = vs_profiler_stack(profiler, thread->process, record),
        .cpu = record->cpu,
        .time = record->time,
        .weight = 1,
    };
    find_syscall(profiler, thread, record, &event);
    if (polls(profiler))
        vs_poll_charge(profiler, profiler->state, thread, &event);
    else
        vs_aggregator_add(&profiler->aggregator, &event);
}

static int64_t end_round(struct vs_profiler *profiler, int64_t horizon)
{
    struct vs_poller *poller = profiler->state;
    if (horizon >= profiler->until)
        poller->due = 0;
    return polls(profiler) ? vs_poll(profiler, poller) : INT64_MAX;
}

static void leave(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time)
{
    vs_poll_leave(profiler, profiler->state, thread, time);
}

/* Each of a thread's clocks, one for each CPU, runs for a whole period before its first tick. */
static void tell_of_unsampled_time(struct vs_profiler *profiler, int64_t period)
{
    enum {
        LEAST_SAMPLES = 10,
        LEAST_PERCENT = 10
    };
    const struct vs_profile *profile = profiler->profile;
    int64_t clocks =
        (int64_t)(profiler->table.exits + HASH_COUNT(profiler->table.threads) * vs_perf_attach_cost(profiler->perf));
    int64_t due = (int64_t)vs_perf_sum(profiler->perf, VS_PERF_TICK) / period;
    int64_t missing = VS_MIN(due - (int64_t)(profile->total + profile->lost), clocks);
    if (missing >= LEAST_SAMPLES && missing * 100 >= due * LEAST_PERCENT)
        vs_profiler_notice(profiler, "raise --rate, or run vstack as root outside containers",
                           "up to %" PRId64
                           "%% of the time on a CPU has no samples: a thread's first comes only after %.1f ms",
                           missing * 100 / due, (double)period / VS_MS);
}

static void finish(struct vs_profiler *profiler)
{
    VS_AUTOFREE struct vs_poller *poller = profiler->state;
    uint64_t lost = profiler->perf && !polls(profiler) ? vs_perf_lost(profiler->perf, VS_PERF_TICK) : 0;
    profiler->profile->lost += lost;
    vs_profiler_lost(profiler, lost, "samples", "lower --rate");
    if (!polls(profiler) && !profiler->host_wide && !profiler->clocks_cpus)
        tell_of_unsampled_time(profiler, poller->period);
    if (poller->rounds * 2 < poller->periods)
        vs_profiler_notice(profiler, NULL,
                           "there was time for only %.1f looks a second, so each counts as several samples",
                           (double)poller->rounds * profiler->asked->rate_hz / (double)poller->periods);
}

const struct vs_profiler_ops vs_sampling = {
    .prepare = prepare, .start = start, .sample = sample, .round = end_round, .leave = leave, .finish = finish};
