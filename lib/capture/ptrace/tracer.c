/*
 * Stopping a set of threads, with the waits for them overlapping.
 *
 * A thread that was asked to stop and has not cannot be detached: only the end of its tracer lets it go. So the tracer
 * is a thread of its own, which ends as soon as the set is dealt with.
 */
#include "capture/stack_copy.h"
#include "hold.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPIN (60 * VS_US)        /* a thread on a CPU stops sooner than we would wake from a sleep */
#define HEAD_START (300 * VS_US) /* before the next is asked, so that none stands in line for its copy */
#define TIME_TO_FINISH (100 * VS_MS)

enum {
    /* An exec holds a seize up. Tries are counted and not timed, as a wait of ours for a CPU would use up any time. */
    MOST_SEIZES = 10
};

struct tracer {
    const struct vs_read_terms *terms;
    struct vs_hold *holds;
    size_t count;
    VS_VEC(struct vs_hold *) requested;
    struct vs_seize_alarm alarm;
    const struct vs_live_process *in_exec; /* the process that was last given up for that reason */
    pthread_t caller;
    atomic_bool told_to_end;
};

static void poll_requested(struct tracer *tracer)
{
    size_t kept = 0;
    VS_EACH (entry, &tracer->requested) {
        struct vs_hold *hold = *entry;
        vs_hold_poll(hold);
        if (hold->phase == VS_HOLD_STOPPED && !tracer->terms->all_at_once) {
            vs_still_copy_take(hold->copy);
            vs_hold_release(hold);
        }
        if (hold->phase == VS_HOLD_REQUESTED)
            tracer->requested.items[kept++] = hold;
    }
    tracer->requested.count = kept;
}

/* Waits for this hold to get further, or for all if it is NULL, and serves whichever thread stops meanwhile. */
static void await(struct tracer *tracer, const struct vs_hold *hold, int64_t patience)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    for (int64_t began = vs_now();;) {
        poll_requested(tracer);
        int64_t waited = vs_now() - began;
        if (!tracer->requested.count || (hold && hold->phase != VS_HOLD_REQUESTED) || waited >= patience)
            return;
        struct timespec rest = vs_timespec(VS_MIN(patience - waited, TIME_TO_FINISH / 4));
        if (waited > SPIN && sigtimedwait(&child_signal, NULL, &rest) < 0 && tracer->told_to_end)
            return;
    }
}

static bool still_computes(const struct vs_thread_copy *copy)
{
    struct vs_run_stats now;
    if (!copy->evidence || !vs_run_stats_read(copy->live, copy->tid, &now))
        return false;
    now.stops = copy->evidence->stops;
    return !vs_shows_transfer(copy->evidence, &now) && vs_time_in_calls(&copy->evidence->quiet_since, &now) <= 0;
}

/* It was last seen a while ago. Looking through its process's folder also shows that its ID was not used again. */
static bool may_stop_now(const struct tracer *tracer, struct vs_thread_copy *copy)
{
    struct vs_sleep_point now;
    int code = vs_sleep_point_read(copy->live->tasks, copy->tid, &now);
    if (code) {
        copy->error = code;
        copy->result = vs_means_gone(copy->error) ? VS_READ_GONE : VS_READ_REFUSED;
        return false;
    }
    if (tracer->terms->all_at_once)
        return true;
    copy->result = VS_READ_UNSAFE_TO_STOP;
    if (now.running)
        return still_computes(copy);
    struct vs_thread_copy sleeper = {.tid = copy->tid, .point = now};
    vs_read_kernel_state(copy->live->tasks, &sleeper, false);
    return vs_stop_is_harmless(copy->live->arch, &sleeper);
}

static void request(struct tracer *tracer, struct vs_hold *hold)
{
    for (int tries = 1; tracer->in_exec != hold->copy->live && !tracer->told_to_end; tries++) {
        if (!may_stop_now(tracer, hold->copy))
            return;
        hold->copy->result = VS_READ_LATE;
        vs_hold_request(hold, &tracer->alarm);
        if (hold->phase == VS_HOLD_REQUESTED)
            VS_PUSH(&tracer->requested, hold);
        if (hold->phase != VS_HOLD_WANTED)
            return;
        poll_requested(tracer);
        if (tries == MOST_SEIZES)
            tracer->in_exec = hold->copy->live;
    }
}

/* Whatever is slow the first time, or would block, is done before any thread waits for it. */
static void warm_up(const struct tracer *tracer)
{
    VS_AUTOFREE char *room = vs_realloc(NULL, VS_FIRST_PIECE_SIZE, 1);
    explicit_bzero(room, VS_FIRST_PIECE_SIZE / 4);
    for (size_t i = 0; i < tracer->count; i++)
        if (!i || tracer->holds[i].copy->live != tracer->holds[i - 1].copy->live)
            vs_find_pthread(tracer->holds[i].copy);
}

static void *trace(void *argument)
{
    struct tracer *tracer = argument;
    struct vs_hold *past = tracer->holds + tracer->count;
    warm_up(tracer);
    vs_seize_alarm_init(&tracer->alarm);
    for (struct vs_hold *hold = tracer->holds; hold < past; hold++) {
        request(tracer, hold);
        if (!tracer->terms->all_at_once)
            await(tracer, hold, HEAD_START);
    }
    vs_seize_alarm_destroy(&tracer->alarm);
    await(tracer, NULL, tracer->terms->timeout);
    for (struct vs_hold *hold = tracer->holds; hold < past; hold++)
        if (hold->phase == VS_HOLD_STOPPED)
            vs_still_copy_take(hold->copy);
    for (struct vs_hold *hold = tracer->holds; hold < past; hold++)
        if (hold->phase == VS_HOLD_STOPPED)
            vs_hold_release(hold);
    pthread_kill(tracer->caller, SIGUSR1);
    return NULL;
}

/* SIGTERM says that vstack is gone. Dying at once could leave a thread with an EINTR that we had yet to undo. */
static void end_after_tracer(struct tracer *tracer, const sigset_t *signals)
{
    tracer->told_to_end = true;
    struct timespec patience = vs_timespec(TIME_TO_FINISH);
    sigtimedwait(signals, NULL, &patience);
    (void)raise(SIGKILL);
}

static bool run_tracer(struct tracer *tracer)
{
    sigset_t awaited, blocked, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGUSR1);
    blocked = awaited;
    sigaddset(&blocked, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_t thread;
    bool started = vs_thread_start(&thread, trace, tracer);
    if (started) {
        if (TEMP_FAILURE_RETRY(sigwaitinfo(&awaited, NULL)) == SIGTERM)
            end_after_tracer(tracer, &awaited);
        pthread_join(thread, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void vs_read_stopped(struct vs_thread_copy *copies, size_t count, const struct vs_read_terms *terms)
{
    VS_AUTOFREE struct vs_hold *holds = vs_calloc(count, sizeof *holds);
    for (size_t i = 0; i < count; i++) {
        holds[i].copy = &copies[i];
        copies[i].result = VS_READ_LATE;
    }
    struct tracer tracer = {.terms = terms, .holds = holds, .count = count, .caller = pthread_self()};
    VS_RESERVE(NULL, &tracer.requested, count);
    bool traced = count && run_tracer(&tracer);
    free(tracer.requested.items);
    for (struct vs_thread_copy *copy = copies; copy < copies + count; copy++) {
        if (!traced) {
            copy->result = VS_READ_REFUSED;
            copy->error = EAGAIN;
        } else if (copy->result == VS_READ_HELD) {
            copy->pthread = vs_find_pthread(copy);
        }
    }
}
