/* The steps that a worker is in, and those that it must not try again. */
#include "vstack/base/watchdog.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* This much of a report's time fits into the second that a run may take past its deadline. */
#define REPORT_GRACE (300 * VS_MS)

enum {
    REPORT_NS_PER_BYTE = 40, /* of the arena; some three times what the slowest format takes */
    MEMORY_RESERVE_SHARE = 8,
    SLOTS = 48,
    HOME_BITS = 3,
    USUAL_NESTING = 4,
    BANS = 1024,
    NAME_SIZE = 320,
    REASON_SIZE = 64,
    LOG_SIZE = 1 << 20
};

struct vs_watchdog_slot {
    struct vs_watchdog *watchdog;
    atomic_uintptr_t thread; /* 0 while the slot is free */
    _Atomic int64_t entered; /* 0 until the name is written */
    atomic_bool may_wait, in_background;
    atomic_uint_fast64_t steps_done;
    const char *action; /* with `pid`, what the name was made of if it is that of a process's step; else NULL */
    pid_t pid;
    char name[NAME_SIZE];
};

struct ban {
    char step[NAME_SIZE], reason[REASON_SIZE];
};

struct vs_watchdog {
    int64_t began;
    _Atomic int64_t deadline;
    bool debug;
    unsigned threads;
    atomic_bool interrupted;
    struct vs_budget budget;
    _Atomic int64_t memory, worker_memory;
    atomic_bool low_on_memory;
    atomic_uint_fast64_t omissions;
    atomic_size_t log_length;
    size_t ban_count;
    struct vs_watchdog_slot slots[SLOTS];
    struct ban bans[BANS];
    char log[LOG_SIZE + 1];
};

struct vs_watchdog *vs_watchdog_new(int64_t deadline, bool debug)
{
    struct vs_watchdog *watchdog =
        mmap(NULL, sizeof *watchdog, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (watchdog == MAP_FAILED)
        vs_out_of_memory();
    watchdog->began = vs_now();
    watchdog->deadline = deadline;
    watchdog->debug = debug;
    watchdog->memory = INT64_MAX;
    watchdog->threads = vs_parallel_threads();
    return watchdog;
}

void vs_watchdog_free(struct vs_watchdog *watchdog)
{
    if (watchdog)
        munmap(watchdog, sizeof *watchdog);
}

/* Each thread starts its search at a slot of its own, so that CPUs do not contend for cache lines. */
static struct vs_watchdog_slot *claim_slot(struct vs_watchdog *watchdog)
{
    uintptr_t self = (uintptr_t)pthread_self();
    size_t home = vs_hash_word(self, HOME_BITS) * USUAL_NESTING;
    for (size_t i = home; i < home + SLOTS; i++) {
        struct vs_watchdog_slot *slot = &watchdog->slots[i % SLOTS];
        uintptr_t unused = 0;
        if (!slot->thread && atomic_compare_exchange_strong(&slot->thread, &unused, self))
            return slot;
    }
    return NULL;
}

static struct vs_step begin_step(struct vs_watchdog_slot *slot)
{
    atomic_store_explicit(&slot->may_wait, false, memory_order_relaxed);
    atomic_store_explicit(&slot->in_background, false, memory_order_relaxed);
    atomic_store_explicit(&slot->entered, vs_now(), memory_order_release);
    return (struct vs_step){.slot = slot};
}

__attribute__((format(printf, 2, 0))) static struct vs_step enter(struct vs_watchdog *watchdog, const char *format,
                                                                  va_list arguments)
{
    if (!watchdog)
        return (struct vs_step){0};
    char name[NAME_SIZE];
    (void)vsnprintf(name, sizeof name, format, arguments);

    for (size_t i = 0; i < watchdog->ban_count; i++)
        if (strcmp(watchdog->bans[i].step, name) == 0)
            return (struct vs_step){.banned = watchdog->bans[i].reason};

    struct vs_watchdog_slot *slot = claim_slot(watchdog);
    if (!slot)
        return (struct vs_step){0};
    slot->watchdog = watchdog;
    slot->action = NULL;
    memcpy(slot->name, name, strlen(name) + 1);
    return begin_step(slot);
}

struct vs_step vs_step_enter(struct vs_watchdog *watchdog, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct vs_step step = enter(watchdog, format, arguments);
    va_end(arguments);
    if (step.banned)
        vs_watchdog_omit(watchdog);
    return step;
}

struct vs_step vs_detail_step_enter(struct vs_watchdog *watchdog, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct vs_step step = enter(watchdog, format, arguments);
    va_end(arguments);
    return step;
}

/* A slot that still has the name shows that the step is not banned, for a ban clears all slots. */
struct vs_step vs_process_step_enter(struct vs_watchdog *watchdog, const char *action, pid_t pid)
{
    struct vs_watchdog_slot *slot = watchdog ? claim_slot(watchdog) : NULL;
    if (slot && slot->action == action && slot->pid == pid)
        return begin_step(slot);
    if (slot)
        slot->thread = 0;
    struct vs_step step = vs_step_enter(watchdog, "%s of %d", action, pid);
    if (step.slot) {
        step.slot->action = action;
        step.slot->pid = pid;
    }
    return step;
}

void vs_step_leave(struct vs_step *step)
{
    struct vs_watchdog_slot *slot = step->slot;
    if (!slot)
        return;
    int64_t took = slot->watchdog->debug ? vs_now() - slot->entered : 0;
    if (took >= 100 * VS_US)
        vs_debug(slot->watchdog, "%s took %.2f ms", slot->name, (double)took / VS_MS);
    atomic_store_explicit(&slot->steps_done, slot->steps_done + 1, memory_order_relaxed);
    atomic_store_explicit(&slot->entered, 0, memory_order_release);
    atomic_store_explicit(&slot->thread, 0, memory_order_release);
    step->slot = NULL;
}

void vs_step_may_wait(struct vs_step *step)
{
    if (step->slot)
        step->slot->may_wait = true;
}

void vs_step_in_background(struct vs_step *step)
{
    if (step->slot)
        step->slot->in_background = true;
}

void vs_watchdog_omit(struct vs_watchdog *watchdog)
{
    if (watchdog)
        watchdog->omissions++;
}

uint64_t vs_watchdog_omissions(const struct vs_watchdog *watchdog)
{
    return watchdog ? watchdog->omissions : 0;
}

unsigned vs_watchdog_threads(const struct vs_watchdog *watchdog)
{
    return watchdog ? watchdog->threads : 1;
}

unsigned vs_watchdog_idle_threads(const struct vs_watchdog *watchdog)
{
    unsigned threads = vs_watchdog_threads(watchdog);
    for (size_t i = 0; i < SLOTS && threads > 1; i++)
        threads -= watchdog->slots[i].entered && watchdog->slots[i].in_background;
    return threads;
}

void vs_watchdog_set_budget(struct vs_watchdog *watchdog, struct vs_budget budget)
{
    watchdog->budget = budget;
    watchdog->low_on_memory = false;
    vs_watchdog_update_memory(watchdog, budget.memory, 0);
}

void vs_watchdog_update_memory(struct vs_watchdog *watchdog, int64_t memory, int64_t worker_memory)
{
    watchdog->memory = memory;
    watchdog->worker_memory = worker_memory;
}

static int64_t result_size(const struct vs_watchdog *watchdog)
{
    return watchdog->budget.arena ? (int64_t)vs_arena_used(watchdog->budget.arena) : 0;
}

int64_t vs_watchdog_deadline(const struct vs_watchdog *watchdog)
{
    if (!watchdog)
        return INT64_MAX;
    int64_t report = result_size(watchdog) * REPORT_NS_PER_BYTE - REPORT_GRACE;
    return watchdog->deadline - VS_MIN(VS_MAX(report, 0), watchdog->budget.report_limit);
}

void vs_watchdog_set_deadline(struct vs_watchdog *watchdog, int64_t deadline)
{
    if (watchdog)
        watchdog->deadline = deadline;
}

void vs_watchdog_postpone(struct vs_watchdog *watchdog, int64_t duration)
{
    if (watchdog)
        watchdog->deadline += duration;
}

int64_t vs_watchdog_memory_left(const struct vs_watchdog *watchdog)
{
    return watchdog ? watchdog->memory - result_size(watchdog) - watchdog->worker_memory : INT64_MAX;
}

bool vs_watchdog_low_on_memory(struct vs_watchdog *watchdog)
{
    if (!watchdog)
        return false;
    /* The report comes when the worker is gone, and takes about half as much as the result. */
    int64_t memory = watchdog->memory, left = vs_watchdog_memory_left(watchdog);
    int64_t after_report = memory - result_size(watchdog) * 3 / 2;
    if (VS_MIN(left, after_report) < memory / MEMORY_RESERVE_SHARE)
        watchdog->low_on_memory = true;
    return watchdog->low_on_memory;
}

bool vs_watchdog_ran_low(const struct vs_watchdog *watchdog)
{
    return watchdog->low_on_memory;
}

bool vs_watchdog_interrupted(const struct vs_watchdog *watchdog)
{
    return watchdog && watchdog->interrupted;
}

void vs_watchdog_interrupt(struct vs_watchdog *watchdog)
{
    watchdog->interrupted = true;
}

void vs_debug(struct vs_watchdog *watchdog, const char *format, ...)
{
    if (!watchdog || !watchdog->debug)
        return;
    va_list arguments;
    va_start(arguments, format);
    VS_AUTOFREE char *message = vs_vformat(format, arguments);
    va_end(arguments);
    for (char *newline = message; (newline = strchr(newline, '\n'));)
        *newline = ' ';

    VS_AUTOFREE char *line = vs_format("%8.2f ms  %s\n", (double)(vs_now() - watchdog->began) / VS_MS, message);
    size_t length = strlen(line), start = atomic_fetch_add(&watchdog->log_length, length);
    if (start + length <= LOG_SIZE)
        memcpy(watchdog->log + start, line, length);
}

const char *vs_watchdog_log(const struct vs_watchdog *watchdog)
{
    return watchdog->log;
}

static const struct vs_watchdog_slot *latest_step(const struct vs_watchdog *watchdog, bool in_background)
{
    const struct vs_watchdog_slot *latest = NULL;
    for (const struct vs_watchdog_slot *slot = watchdog->slots; slot < watchdog->slots + SLOTS; slot++)
        if (slot->entered && slot->in_background == in_background && (!latest || slot->entered >= latest->entered))
            latest = slot;
    return latest;
}

static const struct vs_watchdog_slot *innermost(const struct vs_watchdog *watchdog)
{
    return latest_step(watchdog, false) ?: latest_step(watchdog, true);
}

struct vs_watchdog_view vs_watchdog_look(const struct vs_watchdog *watchdog)
{
    const struct vs_watchdog_slot *slot = latest_step(watchdog, false);
    int64_t entered = slot ? slot->entered : 0; /* the worker may have left the step since it was found */
    uint64_t steps_done = 0;
    for (size_t i = 0; i < SLOTS; i++)
        steps_done += watchdog->slots[i].steps_done;
    return (struct vs_watchdog_view){
        .steps_done = steps_done,
        .in_step = entered != 0,
        .may_wait = entered && slot->may_wait,
        .entered = entered,
    };
}

const char *vs_watchdog_step(const struct vs_watchdog *watchdog)
{
    const struct vs_watchdog_slot *slot = innermost(watchdog);
    return slot ? slot->name : NULL;
}

static bool is_alone(const struct vs_watchdog *watchdog, const struct vs_watchdog_slot *suspect)
{
    for (const struct vs_watchdog_slot *slot = watchdog->slots; slot < watchdog->slots + SLOTS; slot++)
        if (slot->entered && slot->thread != suspect->thread && strcmp(slot->name, suspect->name) != 0)
            return false;
    return true;
}

static bool add_ban(struct vs_watchdog *watchdog, const char *step, const char *reason)
{
    if (watchdog->ban_count == BANS)
        return false;
    struct ban *ban = &watchdog->bans[watchdog->ban_count++];
    memcpy(ban->step, step, NAME_SIZE - 1);
    (void)snprintf(ban->reason, sizeof ban->reason, "%s", reason);
    vs_debug(watchdog, "gave up %s: %s", ban->step, reason);
    return true;
}

bool vs_watchdog_blame(struct vs_watchdog *watchdog, const char *reason)
{
    const struct vs_watchdog_slot *suspect = innermost(watchdog);
    bool hope = watchdog->threads > 1;
    if (suspect && (!hope || is_alone(watchdog, suspect)))
        hope = add_ban(watchdog, suspect->name, reason);
    else
        watchdog->threads = 1;
    memset(watchdog->slots, 0, sizeof watchdog->slots);
    watchdog->omissions = 0;
    return hope;
}

bool vs_watchdog_ban(const struct vs_watchdog *watchdog, size_t index, const char **step, const char **reason)
{
    if (index >= watchdog->ban_count)
        return false;
    *step = watchdog->bans[index].step;
    *reason = watchdog->bans[index].reason;
    return true;
}
