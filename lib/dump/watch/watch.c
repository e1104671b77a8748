/*
 * The loop of a watch. Each of its jobs has a share of a CPU, and waits whenever it has used that up. So a large or
 * restless target is looked at less often, and costs no more.
 */
#include "watch.h"

#include "activity.h"
#include "episodes.h"
#include "last_seen.h"
#include "look.h"
#include "vstack/analyze/verdict.h"

#include <stdlib.h>

#define SHORTEST_TICK (2 * VS_MS)
#define LONGEST_TICK (50 * VS_MS)
#define LONGEST_SAMPLE_GAP (100 * VS_MS)
#define QUIET_LOOK_GAP (250 * VS_MS) /* a listen queue fills without any thread running */
#define RESERVE (25 * VS_MS)         /* of CPU time, which a job may save up for when a stall begins */
#define HEAD_START (250 * VS_MS)     /* of CPU time, so that a plain watch of a second or two is not held back */

enum {
    FEWEST_TICKS = 32,
    LOOKS_IN_RESERVE = 2,
    OVERRUN_SHARE = 4 /* of the timeout, by which a slow first look may put off the end */
};

enum job {
    JOB_SELECT,
    JOB_POLL,
    JOB_LOOK,
    JOB_SAMPLE,
    JOBS
};
/* With the supervisor's ticks, they stay under 5%. */
static const double cpu_shares[JOBS] = {
    [JOB_SELECT] = 0.004, [JOB_POLL] = 0.012, [JOB_LOOK] = 0.013, [JOB_SAMPLE] = 0.005};

struct vs_watch {
    const struct vs_run_options *options;
    struct vs_watchdog *watchdog;
    int64_t began, end, deadline, tick;
    struct vs_watched_targets targets;
    struct vs_looker looker;
    struct vs_activity_table activity;
    struct vs_episode_log episodes;
    struct vs_last_seen last_seen;
    bool found_all; /* the first selection did not fail */

    int64_t credit[JOBS]; /* CPU time; a job runs only while its own is above zero */
    int64_t look_reserve; /* more than RESERVE where looks are dear */
    int64_t credited_at, cpu_time;
    int64_t looked_at, sampled_at, polled_ms;
    bool has_news; /* since the last look */
};

static int64_t cpu_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * VS_SECOND + time.tv_nsec;
}

/* The job pays for all the CPU time since the last charge. Returns how much that is. */
static int64_t charge(struct vs_watch *watch, enum job job)
{
    int64_t cost = cpu_time() - watch->cpu_time;
    watch->credit[job] -= cost;
    watch->cpu_time += cost;
    return cost;
}

/* What a job does not need goes to the looks. */
static void add_credit(struct vs_watch *watch)
{
    int64_t now = vs_now();
    for (enum job job = 0; job < JOBS; job++) {
        enum job payee = watch->credit[job] < RESERVE ? job : JOB_LOOK;
        if (watch->credit[payee] < (payee == JOB_LOOK ? watch->look_reserve : RESERVE))
            watch->credit[payee] += (int64_t)((double)(now - watch->credited_at) * cpu_shares[job]);
    }
    watch->credited_at = now;
}

static int64_t elapsed_ms(const struct vs_watch *watch)
{
    return (vs_now() - watch->began) / VS_MS;
}

/* A thread counts as settled at its second poll in a place, so it was there at the one before. */
static void poll_targets(struct vs_watch *watch)
{
    watch->has_news |= vs_watched_targets_poll(&watch->targets);
    vs_episode_log_depart(&watch->episodes, &watch->targets.departed, watch->polled_ms);
    watch->polled_ms = elapsed_ms(watch);
}

/* The ages in a look are those at the poll before it, however long it takes. */
static void look(struct vs_watch *watch)
{
    if (watch->looker.is_spent)
        vs_last_seen_detach(&watch->last_seen);
    struct vs_engine *engine = vs_look(&watch->looker, &watch->targets);
    vs_last_seen_update(&watch->last_seen, engine->snapshot);
    vs_activity_track(&watch->activity, engine);
    vs_analyze(engine->snapshot, 0);
    vs_activity_date_spins(&watch->activity, engine->snapshot);
    /* Threads that were not read would pass for the end of a stall. */
    if (!vs_engine_must_finish(engine))
        vs_episode_log_update(&watch->episodes, engine->snapshot, watch->polled_ms);
    watch->looked_at = vs_now();
    watch->has_news = false;
}

/* Routine looks leave the reserve alone. */
static bool look_is_due(const struct vs_watch *watch)
{
    if (watch->has_news || vs_episode_log_is_due(&watch->episodes, elapsed_ms(watch)))
        return watch->credit[JOB_LOOK] > 0;
    int64_t gap = watch->episodes.open.count ? 0 : QUIET_LOOK_GAP;
    return watch->credit[JOB_LOOK] >= watch->look_reserve && vs_now() - watch->looked_at >= gap;
}

static bool sample_is_due(const struct vs_watch *watch)
{
    int64_t gap = VS_MIN(watch->options->watch / FEWEST_TICKS, LONGEST_SAMPLE_GAP);
    return watch->credit[JOB_SAMPLE] > 0 && vs_now() - watch->sampled_at >= gap - watch->tick / 2;
}

static void do_jobs(struct vs_watch *watch)
{
    add_credit(watch);
    if (watch->credit[JOB_SELECT] > 0 && vs_watched_targets_can_grow(watch->options)) {
        vs_watched_targets_select(&watch->targets, watch->options);
        charge(watch, JOB_SELECT);
    }
    if (watch->credit[JOB_POLL] <= 0)
        return;
    poll_targets(watch);
    charge(watch, JOB_POLL);
    if (look_is_due(watch)) {
        look(watch);
        int64_t cost = charge(watch, JOB_LOOK);
        vs_debug(watch->watchdog, "a look took %.2f ms of CPU, and showed %zu findings", (double)cost / VS_MS,
                 watch->episodes.open.count);
        watch->look_reserve = VS_MAX(LOOKS_IN_RESERVE * cost, RESERVE);
    }
    if (sample_is_due(watch) && !vs_episode_log_has_stood(&watch->episodes, watch->options->until)) {
        watch->sampled_at = vs_now();
        vs_activity_sample(&watch->activity, &watch->looker.engine, &watch->last_seen, watch->end);
        charge(watch, JOB_SAMPLE);
    }
}

/* The first look opens every module, which is the price of any dump and is charged to no job. */
static void begin(struct vs_watch *watch)
{
    const struct vs_run_options *options = watch->options;
    watch->found_all = vs_watched_targets_select(&watch->targets, options);
    poll_targets(watch);
    look(watch);
    vs_last_seen_begin(&watch->last_seen, &watch->looker.engine);
    int64_t latest = watch->deadline - options->timeout + options->timeout / OVERRUN_SHARE;
    watch->end = vs_look_found_targets(&watch->looker) ? VS_MIN(vs_now() + options->watch, latest) : 0;
    watch->credit[JOB_POLL] = watch->credit[JOB_LOOK] = watch->credit[JOB_SAMPLE] =
        options->until ? RESERVE : HEAD_START;
    watch->credited_at = vs_now();
    watch->cpu_time = cpu_time();
}

struct vs_watch *vs_watch_new(const struct vs_run_options *options, struct vs_watchdog *watchdog, int64_t began)
{
    struct vs_watch *watch = vs_calloc(1, sizeof *watch);
    *watch = (struct vs_watch){
        .options = options,
        .watchdog = watchdog,
        .began = began,
        .deadline = vs_watchdog_deadline(watchdog),
        .tick = VS_MAX(VS_MIN(options->watch / FEWEST_TICKS, LONGEST_TICK), SHORTEST_TICK),
        .look_reserve = RESERVE,
        .targets = vs_watched_targets_new(watchdog),
        .activity = {.options = options},
        .episodes = {.min_age_ms = options->min_age / VS_MS},
    };
    vs_looker_init(&watch->looker, options, watchdog);
    begin(watch);
    return watch;
}

static bool is_over(struct vs_watch *watch)
{
    bool has_targets = watch->targets.processes || vs_watched_targets_may_return(watch->options);
    return !has_targets || vs_now() >= watch->end || vs_engine_must_finish(&watch->looker.engine);
}

bool vs_watch_wait(struct vs_watch *watch)
{
    bool caught;
    while (!(caught = vs_episode_log_has_stood(&watch->episodes, watch->options->until)) && !is_over(watch)) {
        vs_engine_sleep_until(&watch->looker.engine, VS_MIN(watch->credited_at + watch->tick, watch->end));
        if (!is_over(watch))
            do_jobs(watch);
    }
    vs_activity_finish(&watch->activity, watch->watchdog);
    /* However early the watch ends, the dump gets no more than its own timeout. */
    vs_watchdog_set_deadline(watch->watchdog, VS_MIN(watch->deadline, vs_now() + watch->options->timeout));
    return caught && !is_over(watch);
}

void vs_watch_select(struct vs_watch *watch, struct vs_engine *engine, struct vs_selection *selection)
{
    vs_notices failures = {0};
    vs_select(engine->options, engine->watchdog, engine->arena, &failures, selection);
    /* That a name no longer matches is no failure if its processes are shown. */
    if (vs_last_seen_add_exited(&watch->last_seen, engine, selection) && watch->found_all)
        selection->failed = false;
    for (size_t i = 0; selection->failed && i < failures.count; i++)
        VS_APPEND(engine->arena, &engine->snapshot->notices, failures.items[i]);
}

void vs_watch_describe_threads(struct vs_watch *watch, struct vs_snapshot *snapshot)
{
    vs_activity_describe(&watch->activity, snapshot);
}

bool vs_watch_conclude(struct vs_watch *watch, struct vs_snapshot *snapshot)
{
    vs_watch_describe_threads(watch, snapshot); /* for the outsiders */
    vs_analyze(snapshot, 0);
    vs_activity_date_spins(&watch->activity, snapshot);
    int64_t now_ms = elapsed_ms(watch);
    vs_episode_log_update(&watch->episodes, snapshot, now_ms);
    vs_episode_log_publish(&watch->episodes, snapshot);
    snapshot->watched_ms = watch->end ? VS_MAX(now_ms, 1) : 0;
    snapshot->findings.count = snapshot->caveats.count = 0;
    return vs_episode_log_has_stood(&watch->episodes, watch->options->until);
}

void vs_watch_resume(struct vs_watch *watch, const struct vs_snapshot *missed)
{
    vs_activity_take_stops(&watch->activity, missed);
    vs_watchdog_set_deadline(watch->watchdog, watch->deadline);
    /* The looks may have rested on a stack that had changed. */
    watch->looker.is_spent = true;
    charge(watch, JOB_LOOK);
}
