#include "vstack/base/watchdog.h"

#include <pthread.h>
#include <sched.h>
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
    BANS = 1024,
    NAME_SIZE = 320,
    REASON_SIZE = 64,
    LOG_SIZE = 1 << 20,
    MOST_THREADS = 4
};

struct vs_guard_slot {
    struct vs_guard *guard;
    atomic_uintptr_t thread; /* 0 while the slot is free */
    _Atomic int64_t entered; /* 0 until the name is written */
    atomic_bool may_wait, in_background;
    char name[NAME_SIZE];
};

struct ban {
    char step[NAME_SIZE], reason[REASON_SIZE];
};

struct vs_guard {
    int64_t began, deadline;
    bool debug;
    unsigned threads;
    atomic_bool interrupted;
    struct vs_budget budget;
    _Atomic int64_t memory, worker_memory;
    atomic_bool low_on_memory;
    atomic_uint_fast64_t steps_done, omissions;
    atomic_size_t log_length;
    size_t ban_count;
    struct vs_guard_slot slots[SLOTS];
    struct ban bans[BANS];
    char log[LOG_SIZE + 1];
};

static unsigned usable_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : MOST_THREADS;
}

struct vs_guard *vs_guard_new(int64_t deadline, bool debug)
{
    struct vs_guard *guard = mmap(NULL, sizeof *guard, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (guard == MAP_FAILED)
        vs_out_of_memory();
    unsigned cpus = usable_cpus();
    guard->began = vs_now();
    guard->deadline = deadline;
    guard->debug = debug;
    guard->memory = INT64_MAX;
    guard->threads = VS_MIN(cpus, (unsigned)MOST_THREADS);
    return guard;
}

void vs_guard_free(struct vs_guard *guard)
{
    if (guard)
        munmap(guard, sizeof *guard);
}

static struct vs_guard_slot *claim_slot(struct vs_guard *guard)
{
    uintptr_t self = (uintptr_t)pthread_self();
    for (struct vs_guard_slot *slot = guard->slots; slot < guard->slots + SLOTS; slot++) {
        uintptr_t unused = 0;
        if (atomic_compare_exchange_strong(&slot->thread, &unused, self))
            return slot;
    }
    return NULL;
}

__attribute__((format(printf, 2, 0))) static struct vs_step enter(struct vs_guard *guard, const char *format,
                                                                  va_list arguments)
{
    if (!guard)
        return (struct vs_step){0};
    char name[NAME_SIZE];
    (void)vsnprintf(name, sizeof name, format, arguments);

    for (size_t i = 0; i < guard->ban_count; i++)
        if (strcmp(guard->bans[i].step, name) == 0)
            return (struct vs_step){.banned = guard->bans[i].reason};

    struct vs_guard_slot *slot = claim_slot(guard);
    if (slot) {
        slot->guard = guard;
        slot->may_wait = slot->in_background = false;
        memcpy(slot->name, name, strlen(name) + 1);
        slot->entered = vs_now();
    }
    return (struct vs_step){.slot = slot};
}

struct vs_step vs_step_enter(struct vs_guard *guard, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct vs_step step = enter(guard, format, arguments);
    va_end(arguments);
    if (step.banned)
        vs_guard_omit(guard);
    return step;
}

struct vs_step vs_detail_step_enter(struct vs_guard *guard, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct vs_step step = enter(guard, format, arguments);
    va_end(arguments);
    return step;
}

void vs_step_leave(struct vs_step *step)
{
    struct vs_guard_slot *slot = step->slot;
    if (!slot)
        return;
    int64_t took = slot->guard->debug ? vs_now() - slot->entered : 0;
    if (took >= 100 * VS_US)
        vs_debug(slot->guard, "%s took %.2f ms", slot->name, (double)took / VS_MS);
    slot->guard->steps_done++;
    slot->entered = 0;
    slot->thread = 0;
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

void vs_guard_omit(struct vs_guard *guard)
{
    if (guard)
        guard->omissions++;
}

uint64_t vs_guard_omissions(const struct vs_guard *guard)
{
    return guard ? guard->omissions : 0;
}

unsigned vs_guard_threads(const struct vs_guard *guard)
{
    return guard ? guard->threads : 1;
}

void vs_guard_set_budget(struct vs_guard *guard, struct vs_budget budget)
{
    guard->budget = budget;
    guard->low_on_memory = false;
    vs_guard_update_memory(guard, budget.memory, 0);
}

void vs_guard_update_memory(struct vs_guard *guard, int64_t memory, int64_t worker_memory)
{
    guard->memory = memory;
    guard->worker_memory = worker_memory;
}

static int64_t result_size(const struct vs_guard *guard)
{
    return guard->budget.arena ? (int64_t)vs_arena_used(guard->budget.arena) : 0;
}

int64_t vs_guard_deadline(const struct vs_guard *guard)
{
    if (!guard)
        return INT64_MAX;
    int64_t report = result_size(guard) * REPORT_NS_PER_BYTE - REPORT_GRACE;
    return guard->deadline - VS_MIN(VS_MAX(report, 0), guard->budget.report_limit);
}

int64_t vs_guard_memory_left(const struct vs_guard *guard)
{
    return guard ? guard->memory - result_size(guard) - guard->worker_memory : INT64_MAX;
}

bool vs_guard_low_on_memory(struct vs_guard *guard)
{
    if (!guard)
        return false;
    /* The report comes when the worker is gone, and takes about half as much as the result. */
    int64_t memory = guard->memory, left = vs_guard_memory_left(guard);
    int64_t after_report = memory - result_size(guard) * 3 / 2;
    if (VS_MIN(left, after_report) < memory / MEMORY_RESERVE_SHARE)
        guard->low_on_memory = true;
    return guard->low_on_memory;
}

bool vs_guard_ran_low(const struct vs_guard *guard)
{
    return guard->low_on_memory;
}

bool vs_guard_interrupted(const struct vs_guard *guard)
{
    return guard && guard->interrupted;
}

void vs_guard_interrupt(struct vs_guard *guard)
{
    guard->interrupted = true;
}

void vs_debug(struct vs_guard *guard, const char *format, ...)
{
    if (!guard || !guard->debug)
        return;
    va_list arguments;
    va_start(arguments, format);
    VS_AUTOFREE char *message = vs_vformat(format, arguments);
    va_end(arguments);
    for (char *newline = message; (newline = strchr(newline, '\n'));)
        *newline = ' ';

    VS_AUTOFREE char *line = vs_format("%8.2f ms  %s\n", (double)(vs_now() - guard->began) / VS_MS, message);
    size_t length = strlen(line), start = atomic_fetch_add(&guard->log_length, length);
    if (start + length <= LOG_SIZE)
        memcpy(guard->log + start, line, length);
}

const char *vs_guard_log(const struct vs_guard *guard)
{
    return guard->log;
}

static const struct vs_guard_slot *latest_step(const struct vs_guard *guard, bool in_background)
{
    const struct vs_guard_slot *latest = NULL;
    for (const struct vs_guard_slot *slot = guard->slots; slot < guard->slots + SLOTS; slot++)
        if (slot->entered && slot->in_background == in_background && (!latest || slot->entered >= latest->entered))
            latest = slot;
    return latest;
}

static const struct vs_guard_slot *innermost(const struct vs_guard *guard)
{
    return latest_step(guard, false) ?: latest_step(guard, true);
}

struct vs_guard_view vs_guard_look(const struct vs_guard *guard)
{
    const struct vs_guard_slot *slot = latest_step(guard, false);
    int64_t entered = slot ? slot->entered : 0; /* the worker may have left the step since it was found */
    return (struct vs_guard_view){
        .steps_done = guard->steps_done,
        .in_step = entered != 0,
        .may_wait = entered && slot->may_wait,
        .entered = entered,
    };
}

const char *vs_guard_step(const struct vs_guard *guard)
{
    const struct vs_guard_slot *slot = innermost(guard);
    return slot ? slot->name : NULL;
}

static bool is_alone(const struct vs_guard *guard, const struct vs_guard_slot *suspect)
{
    for (const struct vs_guard_slot *slot = guard->slots; slot < guard->slots + SLOTS; slot++)
        if (slot->entered && slot->thread != suspect->thread && strcmp(slot->name, suspect->name) != 0)
            return false;
    return true;
}

static bool add_ban(struct vs_guard *guard, const char *step, const char *reason)
{
    if (guard->ban_count == BANS)
        return false;
    struct ban *ban = &guard->bans[guard->ban_count++];
    memcpy(ban->step, step, NAME_SIZE - 1);
    (void)snprintf(ban->reason, sizeof ban->reason, "%s", reason);
    vs_debug(guard, "gave up %s: %s", ban->step, reason);
    return true;
}

bool vs_guard_blame(struct vs_guard *guard, const char *reason)
{
    const struct vs_guard_slot *suspect = innermost(guard);
    bool hope = guard->threads > 1;
    if (suspect && (!hope || is_alone(guard, suspect)))
        hope = add_ban(guard, suspect->name, reason);
    else
        guard->threads = 1;
    memset(guard->slots, 0, sizeof guard->slots);
    guard->steps_done = guard->omissions = 0;
    return hope;
}

bool vs_guard_ban(const struct vs_guard *guard, size_t index, const char **step, const char **reason)
{
    if (index >= guard->ban_count)
        return false;
    *step = guard->bans[index].step;
    *reason = guard->bans[index].reason;
    return true;
}
