/* The supervisor: it touches no target, so it can always keep the deadline. */
#include "budget.h"
#include "worker.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#define TICK (20 * VS_MS)
#define SHORTEST_TICK VS_MS
#define LEAST_PATIENCE (100 * VS_MS)
#define MOST_PATIENCE (3 * VS_SECOND)
#define SIGN_OF_LIFE (200 * VS_US)  /* of CPU time */
#define SAME_INTERRUPT (50 * VS_MS) /* timeout(1) signals its child, and then the whole group */
#define TIME_TO_EXIT (200 * VS_MS)

enum {
    PATIENCE_SHARE = 10, /* of the time that there is */
    FASTEST_GROWTH = 8,  /* of a worker, in bytes per nanosecond, with room to spare */
    LEAST_MEMORY = 2 << 20,
    SCARCE_MEMORY = 64 << 20,
    AMPLE_MEMORY = 256 << 20
};

struct supervisor {
    const struct vs_job *job;
    struct vs_watchdog *watchdog;
    sigset_t signals;
    int64_t deadline; /* the latest, or that which Ctrl-C has set */
    int64_t interrupted_at;
    int64_t patience; /* with a worker that stands still */
    char fault[64];   /* why the last worker was lost */
    struct vs_memory_budget memory;
    int64_t worker_memory; /* when last seen */
    int64_t kept_memory;   /* of the best result so far, while another attempt runs */
    bool out_of_memory;    /* the last worker was ended for that */
    bool kept_earlier;     /* the last attempt was not the best */
};

/* When the worker was last seen to get on. */
struct progress {
    int64_t at, cpu_time;
    uint64_t steps_done;
    int64_t step_done_at;
};

/* Tells the worker what is left, too. */
static bool exceeds_budget(struct supervisor *self, pid_t worker, const struct vs_result *result)
{
    self->worker_memory = vs_worker_memory(worker);
    int64_t in_use = self->worker_memory + (int64_t)vs_arena_used(result->arena) + self->kept_memory;
    vs_memory_budget_renew(&self->memory, in_use);
    vs_watchdog_update_memory(self->watchdog, self->memory.current - self->kept_memory, self->worker_memory);
    return in_use > self->memory.limit;
}

/* Where memory is scarce, a SIGKILL that we did not send is the kernel's. */
static bool was_oom_killed(const struct supervisor *self, int status)
{
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && self->memory.current < SCARCE_MEMORY;
}

static int64_t deadline_of(const struct supervisor *self)
{
    int64_t planned = vs_watchdog_deadline(self->watchdog);
    return VS_MIN(planned, self->deadline);
}

static bool find_fault(struct supervisor *self, pid_t worker, struct progress *progress)
{
    struct vs_watchdog_view view = vs_watchdog_look(self->watchdog);
    struct progress now = {vs_now(), vs_worker_cpu_time(worker), view.steps_done, progress->step_done_at};
    if (now.steps_done != progress->steps_done)
        now.step_done_at = now.at;
    bool answerable = view.in_step && !view.may_wait;
    if (!answerable || now.steps_done != progress->steps_done || now.cpu_time - progress->cpu_time >= SIGN_OF_LIFE)
        *progress = now;
    const char *fault = NULL;
    if (now.at - progress->at >= self->patience && !vs_worker_is_runnable(worker))
        fault = "it blocked";
    else if (answerable && self->job->step_limit &&
             now.at - VS_MAX(view.entered, now.step_done_at) >= self->job->step_limit)
        fault = "it took too long";
    else if (self->out_of_memory)
        fault = "it took too much memory";
    if (fault)
        (void)snprintf(self->fault, sizeof self->fault, "%s", fault);
    return fault;
}

static void describe_death(struct supervisor *self, int status)
{
    if (WIFSIGNALED(status))
        (void)snprintf(self->fault, sizeof self->fault, "it crashed (SIG%s)", sigabbrev_np(WTERMSIG(status)) ?: "RT");
    else if (WEXITSTATUS(status) == VS_EXIT_NO_MEMORY)
        (void)snprintf(self->fault, sizeof self->fault, "it ran out of memory, or a library gave up");
    else
        (void)snprintf(self->fault, sizeof self->fault, "it exited with status %d", WEXITSTATUS(status));
}

static void await_signal(struct supervisor *self)
{
    /* The less memory is left, the sooner the worker can have used it up. */
    int64_t safe = vs_watchdog_memory_left(self->watchdog) / FASTEST_GROWTH,
            tick = VS_MIN(VS_MAX(safe, SHORTEST_TICK), TICK);
    struct timespec rest = vs_timespec(VS_MIN(tick, deadline_of(self) - vs_now()));
    if (sigtimedwait(&self->signals, NULL, &rest) != SIGINT || vs_now() - self->interrupted_at < SAME_INTERRUPT)
        return;
    self->interrupted_at = vs_now();
    /* A second Ctrl-C does not wait for the winding up. */
    int64_t grace = vs_watchdog_interrupted(self->watchdog) ? 0 : self->job->time_to_finish;
    self->deadline = VS_MIN(self->deadline, vs_now() + grace);
    vs_watchdog_interrupt(self->watchdog);
}

static enum vs_job_end watch(struct supervisor *self, pid_t worker, struct vs_attempt *attempt)
{
    struct progress progress = {.at = vs_now()};
    for (int status;;) {
        await_signal(self);
        bool gone = waitpid(worker, &status, WNOHANG) == worker;
        if (attempt->done) {
            attempt->result->worker = gone ? 0 : worker;
            return vs_watchdog_ran_low(self->watchdog) ? VS_JOB_LOW_ON_MEMORY : VS_JOB_DONE;
        }
        bool late = vs_now() >= deadline_of(self);
        self->out_of_memory = gone ? was_oom_killed(self, status) : exceeds_budget(self, worker, attempt->result);
        if (gone)
            describe_death(self, status);
        else if (late || find_fault(self, worker, &progress))
            vs_worker_end(worker);
        else if (self->job->tick)
            self->job->tick(self->job, self->watchdog, attempt->result);
        if (late)
            return vs_watchdog_interrupted(self->watchdog) ? VS_JOB_INTERRUPTED : VS_JOB_LATE;
        if (self->fault[0])
            return VS_JOB_LOST;
    }
}

struct vs_result *vs_result_new(void)
{
    struct vs_arena *arena = vs_arena_new_shared();
    struct vs_result *result = VS_NEW(arena, struct vs_result);
    result->arena = arena;
    return result;
}

static enum vs_job_end make_attempt(struct supervisor *self, struct vs_result *result)
{
    struct vs_attempt *attempt = VS_NEW(result->arena, struct vs_attempt);
    attempt->result = result;
    self->fault[0] = '\0';
    if (self->memory.limit < LEAST_MEMORY)
        return VS_JOB_LOW_ON_MEMORY;
    int64_t memory = self->memory.current - self->kept_memory;
    vs_watchdog_set_budget(self->watchdog, (struct vs_budget){result->arena, self->job->report_limit, memory});
    pid_t worker = vs_worker_start(self->job, self->watchdog, attempt);
    if (worker > 0)
        return watch(self, worker, attempt);
    (void)snprintf(self->fault, sizeof self->fault, "it could not be started (%s)", strerror(-worker));
    return VS_JOB_LOST;
}

/* A step is to blame for a lack of memory only if the worker itself had most of it. Work that is taken up again can
 * still be finished, but a fresh start would capture nothing after Ctrl-C, and needs room beside the kept result. */
static bool is_worth_another_attempt(const struct supervisor *self)
{
    if (self->out_of_memory && self->worker_memory < self->memory.limit / 2)
        return false;
    return self->job->result ||
           (!vs_watchdog_interrupted(self->watchdog) && self->kept_memory < self->memory.current / 2);
}

static struct vs_result *try_until_done(struct supervisor *self, enum vs_job_end *end)
{
    struct vs_result *best = NULL;
    do {
        struct vs_result *result = self->job->result ?: vs_result_new(), *worse = best;
        *end = make_attempt(self, result);
        self->kept_earlier = best && best != result && self->job->is_worse(result, best);
        if (self->kept_earlier)
            worse = result;
        else
            best = result;
        if (worse != best)
            vs_result_free(worse);
        self->kept_memory = self->job->result ? 0 : (int64_t)vs_arena_used(best->arena);
        /* Where one thing blocks, more will, and each costs a wait. */
        self->patience = VS_MAX(self->patience / 2, LEAST_PATIENCE);
    } while (*end == VS_JOB_LOST && is_worth_another_attempt(self) && vs_watchdog_blame(self->watchdog, self->fault));
    if (self->kept_earlier && *end == VS_JOB_DONE)
        *end = VS_JOB_REDONE_WORSE;
    if (*end == VS_JOB_LOST && self->out_of_memory)
        *end = VS_JOB_LOW_ON_MEMORY;
    return best;
}

/* The report may use what the worker had, once that is gone. */
static void leave_memory_for_report(const struct supervisor *self, struct vs_result *result)
{
    result->memory_left = self->memory.current - (int64_t)vs_arena_used(result->arena);
    if (result->worker && self->memory.current < AMPLE_MEMORY + 2 * self->worker_memory &&
        vs_worker_reap(result->worker, TIME_TO_EXIT))
        result->worker = 0;
}

static void tell_of_faults(const struct supervisor *self, struct vs_result *result, enum vs_job_end end)
{
    const char *step, *reason;
    for (size_t i = 0; vs_watchdog_ban(self->watchdog, i, &step, &reason); i++)
        vs_notice_add_error(result->arena, &result->notices, vs_error_new("gave up %s: %s", step, reason));
    step = self->kept_earlier ? NULL : vs_watchdog_step(self->watchdog);
    VS_AUTOFREE char *during = step ? vs_format(" while %s", step) : vs_strdup("");
    struct vs_error *error = NULL;
    if (end == VS_JOB_LATE)
        error = vs_error_hint(vs_error_new("the deadline passed%s", during), "%s", VS_MORE_TIME_HINT);
    else if (end == VS_JOB_INTERRUPTED)
        error = vs_error_new("interrupted%s", during);
    else if (end == VS_JOB_LOW_ON_MEMORY)
        error = vs_error_hint(vs_error_new("memory ran short%s: only %.1f MiB could be spared", during,
                                           (double)self->memory.limit / (1 << 20)),
                              "%s", VS_MORE_MEMORY_HINT);
    else if (end == VS_JOB_REDONE_WORSE)
        error = vs_error_new("showing what was captured before a step failed: a fresh start captured less");
    else if (end == VS_JOB_LOST)
        error = vs_error_new("the worker process was lost: %s", self->fault);
    if (error)
        vs_notice_add_error(result->arena, &result->notices, error);
}

struct vs_result *vs_supervise(const struct vs_job *job, enum vs_job_end *end)
{
    struct supervisor self = {.job = job,
                              .watchdog = vs_watchdog_new(job->deadline, job->debug),
                              .deadline = job->deadline + job->postponement};
    self.patience = VS_MIN(VS_MAX((job->deadline - vs_now()) / PATIENCE_SHARE, 2 * LEAST_PATIENCE), MOST_PATIENCE);
    sigset_t before;
    sigemptyset(&self.signals);
    sigaddset(&self.signals, SIGINT);
    sigaddset(&self.signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &self.signals, &before);
    /* If the caller ignored it, the kernel would neither keep a worker's status nor announce a stop. */
    (void)signal(SIGCHLD, SIG_DFL);

    vs_volunteer_for_oom_kill();
    self.memory = vs_memory_budget_new();
    struct vs_result *result = try_until_done(&self, end);
    leave_memory_for_report(&self, result);
    tell_of_faults(&self, result, *end);
    result->interrupted = vs_watchdog_interrupted(self.watchdog);
    if (job->debug)
        result->debug_log = vs_arena_strdup(result->arena, vs_watchdog_log(self.watchdog));
    vs_watchdog_free(self.watchdog);
    /* A Ctrl-C that came as the work ended has nothing left to cut short. */
    while (sigtimedwait(&self.signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}

void vs_result_free(struct vs_result *result)
{
    if (!result)
        return;
    /* The worker exits while the report is written. Unreaped, it would stay a zombie where PID 1 reaps nothing. */
    if (result->worker)
        vs_worker_reap(result->worker, TIME_TO_EXIT);
    vs_arena_free(result->arena);
}
