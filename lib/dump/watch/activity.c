/* The scheduler's counters tell who ran; only threads that a look finds running are sampled. */
#include "activity.h"

#include "samples.h"
#include "usage.h"
#include "vstack/base/hash.h"

#define LONGEST_SPIN_PROOF VS_SECOND

enum {
    MOST_STOPS = 5, /* of a thread that cannot be sampled */
    SAMPLE_DEPTH = 2,
    MOST_SAMPLED = 128, /* threads at a time */
    FIRST_SWEEP = 256   /* threads */
};

/* What only a thread needs that was seen running. */
struct runner {
    struct vs_samples samples;
    struct vs_cpu_usage at_loop_start;
    struct vs_run_history history;
};

struct vs_tracked_thread {
    pid_t tid, pid;
    bool is_late; /* the first look did not show it */
    struct vs_cpu_usage first, last;
    int64_t stops, pause_us;
    struct runner *runner; /* or NULL */
    UT_hash_handle hh;
};

static struct vs_tracked_thread *find(const struct vs_activity_table *table, pid_t tid)
{
    struct vs_tracked_thread *it;
    HASH_FIND_INT(table->threads, &tid, it);
    return it;
}

static struct vs_tracked_thread *find_or_add(struct vs_activity_table *table, pid_t pid, pid_t tid)
{
    struct vs_tracked_thread *it = find(table, tid);
    if (!it) {
        it = vs_calloc(1, sizeof *it);
        *it = (struct vs_tracked_thread){tid, pid, .is_late = table->began, .pause_us = VS_UNKNOWN};
        HASH_ADD_INT(table->threads, tid, it);
    }
    return it;
}

static void drop(struct vs_activity_table *table, struct vs_tracked_thread *it)
{
    HASH_DEL(table->threads, it); // NOLINT(clang-analyzer-*): it loses track of uthash's links
    if (it->runner)
        vs_samples_free(&it->runner->samples);
    free(it->runner);
    free(it);
}

static struct vs_cpu_usage read_usage(struct vs_watchdog *watchdog, const struct vs_tracked_thread *it)
{
    VS_STEP(step, watchdog, "watching the threads of %d", it->pid);
    VS_AUTOCLOSE int tasks = step.banned ? -1 : vs_proc_open_tasks(it->pid);
    return vs_cpu_usage_read(tasks, it->tid, &it->first);
}

/* Also drops the threads that have ended, unless the dump may yet have to own up to their stops. */
void vs_activity_finish(struct vs_activity_table *table, struct vs_watchdog *watchdog)
{
    struct vs_tracked_thread *it, *next;
    HASH_ITER (hh, table->threads, it, next) {
        it->last = read_usage(watchdog, it);
        if (it->last.instant ? it->last.counters.turns < it->first.counters.turns : !it->stops)
            drop(table, it);
    }
    table->swept_count = HASH_COUNT(table->threads); // NOLINT(clang-analyzer-*): as in drop
}

/* The loop must have lasted for half of a short watch, or for a second. */
static bool spins(const struct vs_activity_table *table, const struct vs_tracked_thread *it)
{
    const struct vs_cpu_usage *first = it->runner ? &it->runner->at_loop_start : NULL, *last = &it->last;
    return first && last->instant - first->instant >= VS_MIN(table->options->watch / 2, LONGEST_SPIN_PROOF) &&
           vs_cpu_was_busy(first, last) &&
           vs_loop_is_spin(&it->runner->samples.loop, last->user_ticks - first->user_ticks,
                           last->system_ticks - first->system_ticks);
}

static void mark_spin(const struct vs_activity_table *table, const struct vs_tracked_thread *it, struct vs_arena *arena,
                      struct vs_thread *thread)
{
    thread->spinning = thread->state == 'R' && spins(table, it);
    if (!thread->spinning)
        return;
    thread->hottest = vs_arena_strdup(arena, vs_hottest_function(&it->runner->samples.in_loop));
    thread->hottest_key = vs_arena_strdup(arena, vs_hottest_function(&it->runner->samples.keys_in_loop));
}

void vs_activity_track(struct vs_activity_table *table, struct vs_engine *engine)
{
    VS_EACH (process, &engine->snapshot->processes)
        VS_EACH (thread, &(*process)->threads) {
            struct vs_tracked_thread *it = find_or_add(table, (*process)->pid, thread->tid);
            if (!it->first.instant)
                it->first = read_usage(engine->watchdog, it);
            if (it->runner && thread->state != 'R')
                it->runner->samples.loop = (struct vs_loop){0};
            mark_spin(table, it, engine->arena, thread);
        }
    if (!table->began)
        table->began = vs_now();
    if (HASH_COUNT(table->threads) > 2 * table->swept_count + FIRST_SWEEP)
        vs_activity_finish(table, engine->watchdog);
}

static void add_stops(struct vs_tracked_thread *it, const struct vs_thread *thread)
{
    it->stops += thread->stops;
    it->pause_us = VS_MAX(it->pause_us, thread->pause_us);
}

static void add_sample(struct vs_watchdog *watchdog, struct vs_tracked_thread *it, const struct vs_thread *sample)
{
    struct runner *runner = it->runner;
    add_stops(it, sample);
    if (sample->state != 'R') {
        runner->samples.loop = (struct vs_loop){0};
    } else if (sample->frames.count) {
        vs_samples_add(&runner->samples, sample);
        it->last = read_usage(watchdog, it);
        if (runner->samples.loop.samples == 1)
            runner->at_loop_start = it->last;
    }
}

/* One process's threads that are sampled together, so that their waits for a CPU overlap. */
struct batch {
    size_t count;
    struct vs_thread threads[MOST_SAMPLED];
    struct vs_run_history *histories[MOST_SAMPLED];
};

static void choose(struct vs_activity_table *table, const struct vs_process *process, int64_t stops_allowed,
                   struct batch *batch)
{
    batch->count = 0;
    VS_EACH (thread, &process->threads) {
        struct vs_tracked_thread *it = thread->state == 'R' ? find(table, thread->tid) : NULL;
        if (!it || batch->count == MOST_SAMPLED)
            continue;
        it->runner = it->runner ?: vs_calloc(1, sizeof *it->runner);
        if (it->runner->history.stops >= stops_allowed)
            continue;
        batch->threads[batch->count] = vs_thread_blank(it->tid);
        batch->histories[batch->count++] = &it->runner->history;
    }
}

static bool lacks_a_stack(struct vs_last_seen *seen, pid_t pid, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (vs_last_seen_lacking(seen, (struct vs_id){pid, batch->threads[i].tid}))
            return true;
    return false;
}

static void fill_in_stacks(struct vs_last_seen *seen, pid_t pid, const struct batch *batch)
{
    for (const struct vs_thread *sample = batch->threads; sample < batch->threads + batch->count; sample++) {
        struct vs_thread *record = vs_last_seen_lacking(seen, (struct vs_id){pid, sample->tid});
        if (record && sample->frames.count)
            *record = *sample;
    }
}

void vs_activity_sample(struct vs_activity_table *table, struct vs_engine *engine, struct vs_last_seen *seen,
                        int64_t end)
{
    const struct vs_run_options *options = table->options;
    double progress = (double)(vs_now() - table->began) / (double)VS_MAX(end - table->began, 1);
    int64_t stops_allowed = VS_MIN(1 + (int64_t)(progress * MOST_STOPS), MOST_STOPS);
    VS_AUTOFREE struct batch *batch = vs_realloc(NULL, 1, sizeof *batch);
    struct vs_arena *scratch = vs_arena_new();
    VS_EACH (handle, &engine->handles) {
        choose(table, (*handle)->process, stops_allowed, batch);
        if (!batch->count || !(*handle)->space || vs_now() >= end)
            continue;
        bool may_stop = options->stop != VS_STOP_NEVER && !options->until && !(*handle)->process->outsider;
        bool whole = lacks_a_stack(seen, (*handle)->process->pid, batch);
        struct vs_look_series series = {may_stop ? VS_STOP_IF_NEEDED : VS_STOP_NEVER, whole ? 0 : SAMPLE_DEPTH,
                                        .histories = batch->histories};
        vs_engine_look_in_series(engine, *handle, batch->threads, batch->count, &series,
                                 whole ? engine->arena : scratch);
        vs_symbolizer_name(engine->symbolizer);
        if (whole)
            fill_in_stacks(seen, (*handle)->process->pid, batch);
        for (size_t i = 0; i < batch->count; i++)
            add_sample(engine->watchdog, find(table, batch->threads[i].tid), &batch->threads[i]);
    }
    vs_arena_free(scratch);
}

void vs_activity_date_spins(const struct vs_activity_table *table, struct vs_snapshot *snapshot)
{
    VS_EACH (finding, &snapshot->findings)
        for (size_t i = 0; finding->kind == VS_FINDING_SPIN && i < finding->threads.count; i++) {
            const struct vs_tracked_thread *it = find(table, finding->threads.items[i].tid);
            if (it && it->runner)
                finding->age_ms =
                    VS_MAX(finding->age_ms, (it->last.instant - it->runner->at_loop_start.instant) / VS_MS);
        }
}

static enum vs_activity activity_of(const struct vs_activity_table *table, const struct vs_tracked_thread *it,
                                    const struct vs_thread *thread)
{
    if (thread->spinning || vs_cpu_was_busy(&it->first, &it->last))
        return VS_ACTIVITY_BUSY;
    if (!vs_run_counters_equal(&it->first.counters, &it->last.counters))
        return VS_ACTIVITY_WAKING;
    /* Of the time before a thread was first seen, only its age tells. */
    if (!it->is_late || thread->last_ran_ms >= (it->last.instant - table->began) / VS_MS)
        return VS_ACTIVITY_STILL;
    return thread->last_ran_ms == VS_UNKNOWN || thread->last_ran_is_lower_bound ? VS_ACTIVITY_UNKNOWN
                                                                                : VS_ACTIVITY_WAKING;
}

static void describe(const struct vs_activity_table *table, const struct vs_tracked_thread *it, struct vs_arena *arena,
                     struct vs_thread *thread)
{
    double user = (double)(it->last.user_ticks - it->first.user_ticks);
    double system = (double)(it->last.system_ticks - it->first.system_ticks);
    double cpu = VS_MIN(vs_cpu_share(&it->first, &it->last), 1.0);
    thread->system_cpu = system > 0 ? cpu * system / (user + system) : 0;
    thread->user_cpu = cpu - thread->system_cpu;
    mark_spin(table, it, arena, thread);
    thread->activity = activity_of(table, it, thread);
    if (thread->activity == VS_ACTIVITY_BUSY && it->runner && !thread->hottest)
        thread->hottest = vs_arena_strdup(arena, vs_hottest_function(&it->runner->samples.overall));
}

void vs_activity_describe(struct vs_activity_table *table, struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads) {
            struct vs_tracked_thread *it = thread->capture == VS_CAPTURE_CORE ? NULL : find(table, thread->tid);
            if (!it)
                continue;
            thread->stops += it->stops;
            thread->pause_us = VS_MAX(thread->pause_us, it->pause_us);
            it->stops = 0;
            if (it->first.instant && !thread->exited)
                describe(table, it, snapshot->arena, thread);
        }
}

void vs_activity_take_stops(struct vs_activity_table *table, const struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads)
            if (thread->stops > 0)
                add_stops(find_or_add(table, (*process)->pid, thread->tid), thread);
}
