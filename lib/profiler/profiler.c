/* The supervisor's side of a profile or a count. */
#include "profiler.h"
#include "vstack/run/supervise.h"

#include <string.h>

#define FINEST_SLICE (10 * VS_MS)
#define NO_DEADLINE (INT64_MAX / 2)

enum {
    BYTES_PER_FRAME = 128 /* of a report in the dearest format, with room to spare */
};

struct audience {
    struct vs_board *board;
    bool told;
};

static void work(const struct vs_job *job, struct vs_guard *guard, struct vs_result *result)
{
    (void)result;
    vs_observe(((struct audience *)job->context)->board, guard);
}

static void tell_progress(struct audience *audience)
{
    const struct vs_board *board = audience->board;
    if (!board->began || (board->ended && audience->told) || board->launch.failure)
        return;
    audience->told = true;
    struct vs_progress progress = {
        .subject = board->subject,
        .by_dumps = vs_same_text(board->profile->source, "dumps"),
        .elapsed = vs_now() - board->began,
        .total = board->profile->total,
    };
    board->asked->progress(board->asked->context, &progress);
}

static void tick(const struct vs_job *job, struct vs_guard *guard, const struct vs_result *result)
{
    (void)guard, (void)result;
    tell_progress(job->context);
}

static struct vs_profile *new_profile(struct vs_arena *arena, const struct vs_observation *asked)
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

static void hand_over(struct vs_board *board, enum vs_job_end end, struct vs_result *result)
{
    struct vs_profile *profile = board->profile;
    if (!board->began || board->refused || board->launch.failure) {
        if (!board->launch.failure)
            VS_EACH (notice, &profile->notices)
                vs_notice_add(result->arena, &result->notices, notice->message, notice->hint);
        return;
    }
    /* A worker may have been ended between a tally and the total. */
    profile->total = 0;
    VS_EACH (tally, &profile->tallies)
        profile->total += (*tally)->count;
    profile->partial |= end == VS_JOB_LATE || end == VS_JOB_LOST || end == VS_JOB_LOW_ON_MEMORY || !board->ended;
    int64_t memory = result->memory_left - (int64_t)vs_arena_used(result->arena);
    if (!vs_profile_unfold(profile, VS_MAX(memory, 0) / BYTES_PER_FRAME))
        vs_notice_add(result->arena, &result->notices,
                      "inlined calls are left out: there is not the memory to print so many frames",
                      VS_MORE_MEMORY_HINT);
    result->profile = profile;
}

struct vs_result *vs_run_observation(const struct vs_run_options *options, const struct vs_observation *observation)
{
    struct vs_arena *arena = vs_arena_new_shared();
    struct vs_result *result = VS_NEW(arena, struct vs_result);
    result->arena = arena;
    struct vs_board *board = VS_NEW(arena, struct vs_board);
    *board = (struct vs_board){.options = options, .asked = observation, .profile = new_profile(arena, observation)};

    char **program = observation->program;
    struct vs_error *error = vs_check_proc_namespace();
    if (!error && program)
        error = vs_launch_prepare(&board->launch, program, observation->program_to_stderr);
    if (error) {
        vs_notice_add_error(arena, &result->notices, error);
        return result;
    }

    struct audience audience = {.board = board};
    struct vs_job job = {
        .work = work,
        .tick = tick,
        .context = &audience,
        .deadline = observation->duration ? vs_now() + observation->duration + options->timeout : NO_DEADLINE,
        .step_limit = options->timeout / 2,
        .report_limit = options->timeout / 2,
        .wind_up = options->timeout,
        .debug = options->debug,
        .result = result,
    };
    enum vs_job_end end;
    vs_supervise(&job, &end);
    if (!board->refused)
        tell_progress(&audience);
    hand_over(board, end, result);
    if (program)
        vs_launch_conclude(&board->launch, program[0], arena, &result->notices);
    return result;
}
