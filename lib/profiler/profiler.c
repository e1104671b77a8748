/* The supervisor's side of a profile or a count. */
#include "profiler.h"
#include "vstack/run/supervise.h"

#include <string.h>

#define FINEST_SLICE (10 * VS_MS)
#define NO_DEADLINE (INT64_MAX / 2)

enum {
    BYTES_PER_FRAME = 128 /* of a report in the dearest format, with room to spare */
};

static void work(const struct vs_job *job, struct vs_watchdog *watchdog, struct vs_result *result)
{
    (void)result;
    vs_profiler_work(job->context, watchdog);
}

static void tell_progress(struct vs_profiler_shared *shared)
{
    if (!shared->began || (shared->ended && shared->progress_told) || shared->launch.failure)
        return;
    shared->progress_told = true;
    struct vs_progress progress = {
        .subject = shared->subject,
        .by_dumps = shared->profile->source == VS_PROFILE_FROM_DUMPS,
        .elapsed = vs_now() - shared->began,
        .total = shared->profile->total,
    };
    shared->asked->progress(shared->asked->context, &progress);
}

static void tick(const struct vs_job *job, struct vs_watchdog *watchdog, const struct vs_result *result)
{
    (void)watchdog, (void)result;
    tell_progress(job->context);
}

static struct vs_profile *new_profile(struct vs_arena *arena, const struct vs_profiler_request *asked)
{
    struct vs_profile *profile = VS_NEW(arena, struct vs_profile);
    *profile = (struct vs_profile){
        .arena = arena,
        .kind = asked->kind,
        .rate_hz = asked->rate_hz,
        /* One slice is to spare, for the moment that it takes to stop. */
        .slice_ns = VS_MAX(asked->duration / (VS_TIMELINE_SLICES - 1), FINEST_SLICE),
    };
    vs_stamp(arena, &profile->time, &profile->host);
    return profile;
}

static void hand_over(struct vs_profiler_shared *shared, enum vs_job_end end, struct vs_result *result)
{
    struct vs_profile *profile = shared->profile;
    if (!shared->began || shared->refused || shared->launch.failure) {
        if (!shared->launch.failure)
            VS_EACH (notice, &profile->notices)
                vs_notice_add(result->arena, &result->notices, notice->message, notice->hint);
        return;
    }
    /* A worker may have been ended between a tally and the total. */
    profile->total = 0;
    VS_EACH (tally, &profile->tallies)
        profile->total += (*tally)->count;
    profile->partial |= end == VS_JOB_LATE || end == VS_JOB_LOST || end == VS_JOB_LOW_ON_MEMORY || !shared->ended;
    int64_t memory = result->memory_left - (int64_t)vs_arena_used(result->arena);
    if (!vs_profile_expand_inlined(profile, VS_MAX(memory, 0) / BYTES_PER_FRAME))
        vs_notice_add(result->arena, &result->notices,
                      "inlined calls are left out: there is not the memory to print so many frames",
                      VS_MORE_MEMORY_HINT);
    result->profile = profile;
}

struct vs_result *vs_run_profiler(const struct vs_run_options *options, const struct vs_profiler_request *request)
{
    struct vs_arena *arena = vs_arena_new_shared();
    struct vs_result *result = VS_NEW(arena, struct vs_result);
    result->arena = arena;
    struct vs_profiler_shared *shared = VS_NEW(arena, struct vs_profiler_shared);
    *shared = (struct vs_profiler_shared){.options = options, .asked = request, .profile = new_profile(arena, request)};

    char **program = request->program;
    struct vs_error *error = vs_check_proc_namespace();
    if (!error && program)
        error = vs_launch_prepare(&shared->launch, program, request->program_to_stderr);
    if (error) {
        vs_notice_add_error(arena, &result->notices, error);
        return result;
    }

    struct vs_job job = {
        .work = work,
        .tick = tick,
        .context = shared,
        .deadline = request->duration ? vs_now() + request->duration + options->timeout : NO_DEADLINE,
        .step_limit = options->timeout / 2,
        .report_limit = options->timeout / 2,
        .time_to_finish = options->timeout,
        .debug = options->debug,
        .result = result,
    };
    enum vs_job_end end;
    vs_supervise(&job, &end);
    if (!shared->refused)
        tell_progress(shared);
    hand_over(shared, end, result);
    if (program)
        vs_launch_conclude(&shared->launch, program[0], arena, &result->notices);
    return result;
}
