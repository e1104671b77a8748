/*
 * Reads threads in rounds, gentlest way first: as they sleep, then by a sample, then by a stop.
 * Sleepers go in batches, each unwound before the next is copied, so that few copies exist at a time.
 */
#include "capture_rounds.h"

#include "kernel_state.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_SAMPLE_DELAY (20 * VS_US)
#define LATER_SAMPLE_DELAY (500 * VS_US)

enum {
    BATCH = 512,
    WORTH_SHARING = 24, /* threads, for which another thread of ours pays off */
    MOST_ROUNDS = 40
};

struct batch {
    struct vs_survey *survey;
    struct vs_case **cases;
    struct vs_reading *readings;
    size_t count;
};

static void read_one_asleep(void *context, size_t index)
{
    struct batch *batch = context;
    if (!vs_engine_must_wind_up(batch->survey->engine))
        vs_read_sleeper(&batch->readings[index]);
}

static void read_asleep(struct batch *batch)
{
    unsigned threads = batch->count < WORTH_SHARING ? 1 : vs_guard_threads(batch->survey->engine->guard);
    vs_parallel_for(batch->count, threads, read_one_asleep, batch);
    /* There may be descriptors enough for one thread of ours. */
    for (size_t i = 0; threads > 1 && i < batch->count; i++)
        if (batch->readings[i].error == EMFILE)
            read_one_asleep(batch, i);
}

static int64_t patience(const struct vs_engine *engine)
{
    return VS_MIN(engine->options->stop_timeout, engine->capture_until - vs_now());
}

static void refuse_all(struct batch *batch, enum vs_sighting sighting)
{
    for (size_t i = 0; i < batch->count; i++) {
        batch->readings[i].sighting = sighting;
        batch->readings[i].error = ECANCELED;
    }
}

/* A thread that has just got its CPU back first runs the handlers of any signals that came meanwhile. A sample taken
 * on their alternate stack lacks the stack that they interrupted, so a second try lets them finish. */
static int64_t sample_delay(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->cases[i]->samples)
            return LATER_SAMPLE_DELAY;
    return FIRST_SAMPLE_DELAY;
}

static void read_by_sample(struct batch *batch)
{
    VS_STEP(step, batch->survey->engine->guard, "sampling running threads");
    vs_step_may_wait(&step);
    if (step.banned)
        refuse_all(batch, VS_SEEN_UNSAMPLED);
    else
        vs_read_samples(batch->readings, batch->count, sample_delay(batch), patience(batch->survey->engine));
}

static void read_by_stop(struct batch *batch)
{
    VS_STEP(step, batch->survey->engine->guard, "stopping threads");
    vs_step_may_wait(&step);
    struct vs_stop_terms terms = {patience(batch->survey->engine), batch->survey->stop == VS_STOP_ALL};
    if (step.banned)
        refuse_all(batch, VS_SEEN_REFUSED);
    else
        vs_read_stopped(batch->readings, batch->count, &terms);
}

static void run_batch(struct batch *batch, enum vs_next_read approach)
{
    static void (*const readers[])(struct batch *) = {read_asleep, read_by_sample, read_by_stop};
    for (size_t i = 0; i < batch->count; i++) {
        struct vs_case *item = batch->cases[i];
        batch->readings[i] = (struct vs_reading){.live = &item->member->live,
                                                 .tid = item->thread->tid,
                                                 .wish = &item->wish,
                                                 .evidence = item->computes ? item->history : NULL};
    }
    readers[approach](batch);
    vs_learn_clocks(batch->survey->engine, batch->readings, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        vs_survey_digest(batch->survey, batch->cases[i], &batch->readings[i]);
        vs_reading_free(&batch->readings[i]);
    }
}

/* Returns whether any thread was waiting for this approach. */
static bool approach_all(struct vs_survey *survey, enum vs_next_read approach)
{
    VS_VEC(struct vs_case *) due = {0};
    VS_EACH (item, &survey->cases)
        if (item->next == approach)
            VS_PUSH(&due, item);
    if (!due.count)
        return false;
    size_t size = approach == VS_NEXT_ASLEEP ? VS_MIN(due.count, (size_t)BATCH) : due.count;
    struct batch batch = {.survey = survey, .readings = vs_realloc(NULL, size, sizeof *batch.readings)};
    for (size_t done = 0; done < due.count && !vs_engine_must_wind_up(survey->engine); done += batch.count) {
        batch.cases = due.items + done;
        size_t room = vs_engine_copies_at_once(survey->engine, vs_stack_wish_size(&due.items[done]->wish));
        batch.count = VS_MIN(VS_MIN(size, room), due.count - done);
        run_batch(&batch, approach);
    }
    free(batch.readings);
    free(due.items);
    return true;
}

static void renew_stale_maps(struct vs_survey *survey)
{
    for (struct vs_member *member = survey->members; member < survey->members + survey->member_count; member++) {
        if (!member->maps_stale)
            continue;
        vs_space_refresh(member->live.space);
        member->live.arch = vs_space_arch(member->live.space) ?: member->live.arch;
        member->maps_stale = false;
    }
}

static void run_rounds(struct vs_survey *survey)
{
    bool busy = true;
    /* Waiting has a limit of its own, in time. */
    for (unsigned round = 0; busy && round < MOST_ROUNDS; round += !survey->waiting) {
        survey->waiting = false;
        busy = approach_all(survey, VS_NEXT_ASLEEP);
        busy |= approach_all(survey, VS_NEXT_SAMPLE);
        busy |= approach_all(survey, VS_NEXT_STOP);
        renew_stale_maps(survey);
        if (survey->waiting)
            vs_sleep(VS_MS);
    }
}

/* The first pass has kept what a stop erases, and found out how much of each stack to copy. */
static void hold_all_together(struct vs_survey *survey)
{
    VS_EACH (item, &survey->cases)
        if (item->stoppable && !item->thread->exited)
            item->next = VS_NEXT_STOP;
    run_rounds(survey);
}

static void read_kernel_thread(struct vs_survey *survey, const struct vs_live *live, struct vs_thread *thread)
{
    thread->note = NULL;
    vs_look_at_kernel_side(survey->engine, live->tasks, survey->frames_arena, thread);
    thread->capture = thread->kernel_frames.count ? VS_CAPTURE_NO_STOP : VS_CAPTURE_NONE;
}

static void enrol(struct vs_survey *survey, struct vs_member *member)
{
    struct vs_subject *subject = member->subject;
    const struct vs_arch *arch = subject->space ? vs_space_arch(subject->space) : NULL;
    member->live = (struct vs_live){
        .guard = survey->engine->guard,
        .pid = subject->process->pid,
        .tasks = member->live.tasks,
        .space = arch ? subject->space : NULL,
        .arch = arch ?: vs_arch_native(),
        .kernel_stacks = survey->engine->options->kernel_stacks,
    };
    for (size_t i = 0; i < member->thread_count; i++) {
        struct vs_thread *thread = &member->threads[i];
        if (subject->process->kernel)
            read_kernel_thread(survey, &member->live, thread);
        else if (thread->kernel_only || vs_has_user_stack(thread))
            VS_PUSH(&survey->cases, (struct vs_case){.member = member,
                                                     .thread = thread,
                                                     .history = member->histories ? member->histories[i] : NULL});
    }
}

/* Whatever kept a thread's stack from us, there is none to miss if the thread has since begun to exit. */
static void excuse_exiting(struct vs_survey *survey)
{
    VS_EACH (item, &survey->cases) {
        const struct vs_process *process = item->member->subject->process;
        if (!vs_thread_lacks_stack(process, item->thread) || vs_engine_must_wind_up(survey->engine))
            continue;
        VS_STEP(step, survey->engine->guard, "reading the threads of %d", process->pid);
        struct vs_stat stat;
        if (step.banned)
            continue;
        if (!vs_stat_read(item->member->live.tasks, item->thread->tid, &stat)) {
            if (vs_means_gone(errno))
                vs_record_exit(item->thread);
        } else if (stat.exiting || (stat.killed && stat.state == 'R')) {
            stat.exiting = true;
            vs_record_stat(survey->engine, process, &stat, item->thread);
        }
    }
}

void vs_survey_run(struct vs_survey *survey)
{
    for (size_t i = 0; i < survey->member_count; i++)
        if (survey->members[i].live.tasks >= 0)
            enrol(survey, &survey->members[i]);
    run_rounds(survey);
    if (survey->stop == VS_STOP_ALL)
        hold_all_together(survey);
    excuse_exiting(survey);
    free(survey->cases.items);
    free(survey->walk.frames.items);
}
