/*
 * Reads a process's threads in rounds, gentlest way first: as they sleep, then by a sample, then by a stop.
 * Threads go in batches, each unwound before the next is copied, so that few copies exist at a time.
 */
#include "survey.h"

#include "kernel_side.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH = 512,
    CHUNK = 16,
    WORTH_SHARING = 48, /* threads, for which another thread of ours pays off */
    MOST_ROUNDS = 40
};
#define SAMPLE_PATIENCE (2 * VS_MS)

struct cases {
    struct vs_case *items;
    size_t count;
};

struct batch {
    struct vs_survey *survey;
    struct vs_case **cases;
    struct vs_reading *readings;
    size_t count;
};

static void read_chunk_asleep(void *context, size_t chunk)
{
    struct batch *batch = context;
    if (vs_engine_must_wind_up(batch->survey->engine))
        return;
    for (size_t i = chunk * CHUNK; i < VS_MIN((chunk + 1) * CHUNK, batch->count); i++)
        vs_read_sleeper(&batch->survey->live, &batch->readings[i]);
}

static bool read_asleep(struct batch *batch)
{
    struct vs_survey *survey = batch->survey;
    VS_STEP(step, survey->live.guard, "reading the threads of %d", survey->subject->process->pid);
    if (step.banned)
        return false;
    unsigned threads = batch->count < WORTH_SHARING ? 1 : vs_guard_threads(survey->live.guard);
    vs_parallel_for((batch->count + CHUNK - 1) / CHUNK, threads, read_chunk_asleep, batch);
    vs_learn_clocks(survey->engine, batch->readings, batch->count);
    return true;
}

/* A thread that gets no CPU meanwhile has mostly gone to sleep, so that is looked for between tries. */
static void sample_or_read_asleep(const struct vs_live *live, struct vs_reading *reading, int64_t until)
{
    do {
        vs_read_sample(live, reading, SAMPLE_PATIENCE);
        if (reading->sighting == VS_SEEN_RUNNING)
            vs_read_sleeper(live, reading);
    } while (reading->sighting == VS_SEEN_RUNNING && vs_now() < until);
}

static bool read_by_sample(struct batch *batch)
{
    struct vs_survey *survey = batch->survey;
    VS_STEP(step, survey->live.guard, "sampling the threads of %d", survey->subject->process->pid);
    int64_t until = vs_now() + survey->engine->options->stop_timeout;
    for (struct vs_reading *reading = batch->readings; reading < batch->readings + batch->count; reading++) {
        reading->sighting = VS_SEEN_RUNNING;
        if (!step.banned && (reading == batch->readings || vs_now() < until))
            sample_or_read_asleep(&survey->live, reading, until);
        if (reading->sighting == VS_SEEN_RUNNING)
            reading->sighting = VS_SEEN_REFUSED;
    }
    vs_learn_clocks(survey->engine, batch->readings, batch->count);
    return true;
}

static bool read_by_stop(struct batch *batch)
{
    struct vs_survey *survey = batch->survey;
    VS_STEP(step, survey->live.guard, "stopping the threads of %d", survey->subject->process->pid);
    if (step.banned)
        return false;
    vs_step_may_wait(&step);
    struct vs_stop_terms terms = {
        .timeout = VS_MIN(survey->engine->options->stop_timeout, survey->engine->capture_until - vs_now()),
        .all_at_once = survey->stop == VS_STOP_ALL,
    };
    vs_read_stopped(&survey->live, batch->readings, batch->count, &terms);
    return true;
}

static void run_batch(struct batch *batch, enum vs_approach approach)
{
    static bool (*const readers[])(struct batch *) = {read_asleep, read_by_sample, read_by_stop};
    for (size_t i = 0; i < batch->count; i++) {
        struct vs_case *item = batch->cases[i];
        batch->readings[i] = (struct vs_reading){.tid = item->thread->tid, .wish = &item->wish};
    }
    bool was_read = readers[approach](batch);
    for (size_t i = 0; i < batch->count; i++) {
        if (was_read) {
            vs_survey_digest(batch->survey, batch->cases[i], &batch->readings[i]);
        } else {
            batch->cases[i]->next = VS_APPROACH_DONE;
            batch->cases[i]->thread->note = "not read: trying to made vstack block";
        }
        vs_reading_free(&batch->readings[i]);
    }
}

/* Returns whether any thread was waiting for this approach. */
static bool approach_all(struct vs_survey *survey, const struct cases *cases, enum vs_approach approach)
{
    VS_VEC(struct vs_case *) due = {0};
    VS_EACH (item, cases)
        if (item->next == approach)
            VS_PUSH(&due, item);
    if (!due.count)
        return false;
    size_t size = approach == VS_APPROACH_ASLEEP ? VS_MIN(due.count, (size_t)BATCH) : due.count;
    struct batch batch = {.survey = survey, .readings = vs_realloc(NULL, size, sizeof *batch.readings)};
    for (size_t done = 0; done < due.count && !vs_engine_must_wind_up(survey->engine); done += batch.count) {
        batch.cases = due.items + done;
        batch.count = VS_MIN(size, due.count - done);
        run_batch(&batch, approach);
    }
    free(batch.readings);
    free(due.items);
    return true;
}

static void renew_stale_maps(struct vs_survey *survey)
{
    if (survey->maps_stale)
        vs_space_refresh(survey->live.space);
    survey->maps_stale = false;
    survey->live.arch = vs_space_arch(survey->live.space) ?: survey->live.arch;
}

static void run_rounds(struct vs_survey *survey, const struct cases *cases)
{
    bool busy = true;
    for (unsigned round = 0; busy && round < MOST_ROUNDS; round++) {
        busy = approach_all(survey, cases, VS_APPROACH_ASLEEP);
        busy |= approach_all(survey, cases, VS_APPROACH_SAMPLE);
        busy |= approach_all(survey, cases, VS_APPROACH_STOP);
        if (survey->maps_stale)
            renew_stale_maps(survey);
    }
}

/* The first pass has kept what a stop erases, and found out how much of each stack to copy. */
static void hold_all_together(struct vs_survey *survey, const struct cases *cases)
{
    VS_EACH (item, cases)
        if (item->stoppable && !item->thread->exited)
            item->next = VS_APPROACH_STOP;
    run_rounds(survey, cases);
}

static void read_kernel_thread(struct vs_survey *survey, struct vs_thread *thread)
{
    VS_STEP(step, survey->live.guard, "reading the threads of %d", survey->subject->process->pid);
    if (step.banned)
        return;
    thread->note = NULL;
    vs_look_at_kernel_side(survey->engine, survey->live.tasks, survey->frames_arena, thread);
    thread->capture = thread->kernel_frames.count ? VS_CAPTURE_NO_STOP : VS_CAPTURE_NONE;
}

void vs_read_threads(struct vs_engine *engine, struct vs_subject *subject, int tasks, struct vs_thread *threads,
                     size_t count, enum vs_stop_policy stop, struct vs_arena *frames_arena)
{
    const struct vs_arch *arch = subject->space ? vs_space_arch(subject->space) : NULL;
    struct vs_survey survey = {.engine = engine, .subject = subject, .stop = stop, .frames_arena = frames_arena};
    survey.live = (struct vs_live){
        .guard = engine->guard,
        .tasks = tasks,
        .space = arch ? subject->space : NULL,
        .arch = arch ?: vs_arch_native(),
        .kernel_stacks = engine->options->kernel_stacks,
    };
    struct cases cases = {vs_calloc(count, sizeof *cases.items), 0};
    for (struct vs_thread *thread = threads; thread < threads + count; thread++) {
        if (subject->process->kernel)
            read_kernel_thread(&survey, thread);
        else if (thread->kernel_only || vs_has_user_stack(thread))
            cases.items[cases.count++].thread = thread;
    }
    run_rounds(&survey, &cases);
    if (stop == VS_STOP_ALL)
        hold_all_together(&survey, &cases);
    free(cases.items);
    free(survey.walk.frames.items);
}
