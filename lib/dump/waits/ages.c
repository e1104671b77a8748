/* A waiter that wakes on a timer has always just run. So for --min-age it is watched until it has stood that long. */
#include "waits.h"

#include <linux/futex.h>
#include <stdlib.h>

enum {
    MIN_PILE = 3
};
#define BETWEEN_LOOKS (50 * VS_MS)

struct timed_waiter {
    struct vs_process_handle *handle;
    struct vs_thread *thread;
    struct vs_run_counters counters;
    int64_t timeout; /* the instant at which its present call ends, on the clock of that call */
    bool gone;
};
typedef VS_VEC(struct timed_waiter) timed_waiters;

static int64_t clock_of(const struct vs_thread *thread)
{
    struct timespec now;
    clock_gettime(thread->syscall.args[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
    return now.tv_sec * VS_SECOND + now.tv_nsec;
}

/* 0 unless its call has an absolute timeout, as those of glibc have. */
static int64_t read_timeout(const struct timed_waiter *it)
{
    const struct vs_syscall *call = &it->thread->syscall;
    struct vs_memory memory = vs_space_memory(it->handle->space);
    size_t size = vs_same_text(call->name, "futex_time64") ? 8 : vs_space_arch(it->handle->space)->word_size;
    uint64_t seconds, nanoseconds;
    if (!call->name || !vs_starts_with(call->name, "futex") ||
        ((int)call->args[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET ||
        !vs_memory_word(&memory, call->args[3], size, &seconds) ||
        !vs_memory_word(&memory, call->args[3] + size, 4, &nanoseconds) || seconds > UINT32_MAX)
        return 0;
    return (int64_t)seconds * VS_SECOND + (int64_t)nanoseconds;
}

static bool is_too_young(const struct vs_thread *thread, int64_t min_age)
{
    const struct vs_wait *wait = thread->wait;
    return wait && wait->key && wait->timed && !wait->idle && vs_wait_can_pile_up(wait) &&
           thread->last_ran_ms * VS_MS < min_age;
}

/* Those that would wake before they are old enough. Of the others, the last run tells the age. */
static void list_waiters(const struct vs_engine *engine, timed_waiters *all)
{
    int64_t min_age = engine->options->min_age;
    VS_EACH (handle, &engine->handles)
        VS_EACH (thread, &(*handle)->process->threads) {
            if (!is_too_young(thread, min_age) || !(*handle)->space || !vs_space_is_live((*handle)->space))
                continue;
            VS_STEP(step, engine->watchdog, "reading the timeouts of %d", (*handle)->process->pid);
            struct timed_waiter it = {*handle, thread, .timeout = 0};
            it.timeout = step.banned ? 0 : read_timeout(&it);
            if (it.timeout && it.timeout - clock_of(thread) + thread->last_ran_ms * VS_MS < min_age)
                VS_PUSH(all, it);
        }
}

/* It is still in the same wait if nothing but its timeout woke it, and it went back into the same call. */
static bool still_waits(const struct vs_engine *engine, int tasks, struct timed_waiter *it)
{
    enum {
        CONDVAR_WORDS = 8 /* a condition variable has two, and its waiters alternate between them */
    };
    struct vs_run_counters counters;
    struct vs_sleep_point point;
    if (!engine->sources->counters(tasks, it->thread->tid, &counters))
        return false;
    if (vs_run_counters_equal(&counters, &it->counters))
        return true;
    bool is_first_look = !it->counters.turns;
    if ((!is_first_look && clock_of(it->thread) < it->timeout) ||
        engine->sources->sleep_point(tasks, it->thread->tid, &point) != 0)
        return false;
    if (point.running)
        return true;
    const uint64_t *args = it->thread->syscall.args;
    it->counters = counters;
    it->timeout = read_timeout(it);
    return llabs((int64_t)(point.args[0] - args[0])) < CONDVAR_WORDS && point.args[3] == args[3];
}

/* Returns how many still wait. Those of one process are neighbours. */
static size_t look_at_all(struct vs_engine *engine, timed_waiters *all)
{
    size_t waiting = 0;
    for (struct timed_waiter *it = all->items, *end = it + all->count; it < end;) {
        struct vs_process_handle *handle = it->handle;
        VS_STEP(step, engine->watchdog, "checking whether the threads of %d ran", handle->process->pid);
        VS_AUTOCLOSE int tasks = step.banned ? -1 : engine->sources->open_tasks(handle->process->pid);
        for (; it < end && it->handle == handle; it++) {
            it->gone = it->gone || tasks < 0 || !still_waits(engine, tasks, it);
            waiting += !it->gone;
        }
        vs_space_close_fds(handle->space);
    }
    return waiting;
}

static void own_up(struct vs_engine *engine)
{
    vs_watchdog_omit(engine->watchdog);
    vs_notice_add(engine->arena, &engine->snapshot->notices,
                  "threads that wake on a timer still queue for a lock, but were not watched for as long as --min-age",
                  "give a --timeout that is a few seconds longer than --min-age");
}

static void watch(struct vs_engine *engine, timed_waiters *all)
{
    int64_t begin = vs_now(), looked = begin, until = begin + engine->options->min_age;
    vs_debug(engine->watchdog, "waiting for a pile-up to come of age");
    while (look_at_all(engine, all) >= MIN_PILE && looked < until) {
        int64_t cost = vs_now() - looked, next = VS_MIN(vs_now() + VS_MAX(BETWEEN_LOOKS, 4 * cost), until);
        if (next + cost > engine->capture_until || !vs_engine_sleep_until(engine, next)) {
            own_up(engine);
            break;
        }
        looked = vs_now();
    }
    VS_EACH (it, all)
        if (!it->gone)
            it->thread->waited_ms = (looked - begin) / VS_MS;
}

void vs_age_timed_waits(struct vs_engine *engine)
{
    timed_waiters all = {0};
    if (engine->options->min_age > 0 && !engine->options->watch)
        list_waiters(engine, &all);
    if (all.count >= MIN_PILE)
        watch(engine, &all);
    free(all.items);
}
