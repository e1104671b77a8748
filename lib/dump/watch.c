/* --watch. The scheduler's counters tell who ran; only threads that are plainly busy are looked at again. */
#include "dump/waits/waits.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOKS = 32,
    FEWEST_LOOKS = 4, /* for a spin */
    MOST_STOPS = 5,   /* of a thread that cannot be sampled */
    LOOK_DEPTH = 2,
    MOST_FOLLOWED = 128,
    LOOP_BYTES = 64,
};
#define LONGEST_FIRST_PHASE (250 * VS_MS)

struct cpu_usage {
    bool taken;
    int64_t instant;
    struct vs_run_counters counters;
    uint64_t user_ticks, system_ticks;
    bool runnable;
};

struct look {
    const struct vs_location *location;
    uint64_t pc, caller;
    bool yields;
};

struct watched {
    struct vs_process_handle *handle;
    struct vs_thread *thread;
    struct cpu_usage first, last;
    VS_VEC(struct look) looks;
    struct vs_run_history history;
};
typedef VS_VEC(struct watched) watch_list;

static struct cpu_usage read_usage(int tasks, pid_t tid, const struct cpu_usage *earlier)
{
    struct cpu_usage now = {.instant = vs_now()};
    if (!vs_run_counters_read(tasks, tid, &now.counters))
        return now;
    struct vs_stat stat;
    if (earlier->taken && !earlier->runnable && vs_run_counters_equal(&now.counters, &earlier->counters)) {
        now.user_ticks = earlier->user_ticks;
        now.system_ticks = earlier->system_ticks;
        now.taken = true;
    } else if (vs_stat_read(tasks, tid, &stat)) {
        now.user_ticks = stat.user_ticks;
        now.system_ticks = stat.system_ticks;
        now.runnable = stat.state == 'R';
        now.taken = true;
    }
    return now;
}

static void read_all(const struct vs_engine *engine, watch_list *all, bool first)
{
    int64_t limit = vs_now() + VS_RETURN_PATIENCE;
    for (struct watched *it = all->items, *end = it + all->count; it < end;) {
        const struct vs_process_handle *handle = it->handle;
        VS_STEP(step, engine->watchdog, "watching the threads of %d", handle->process->pid);
        VS_AUTOCLOSE int tasks = step.banned ? -1 : vs_proc_open_tasks(handle->process->pid);
        for (; it < end && it->handle == handle; it++) {
            if (first)
                vs_await_return(engine, tasks, it->thread, limit);
            *(first ? &it->first : &it->last) = read_usage(tasks, it->thread->tid, &it->first);
        }
    }
}

static double share(const struct watched *it, double nanoseconds)
{
    return nanoseconds / (double)VS_MAX(it->last.instant - it->first.instant, 1);
}

static double cpu_share(const struct watched *it)
{
    if (it->last.counters.run_ns)
        return share(it, (double)(it->last.counters.run_ns - it->first.counters.run_ns));
    uint64_t ticks = it->last.user_ticks + it->last.system_ticks - it->first.user_ticks - it->first.system_ticks;
    return share(it, (double)ticks * (double)VS_SECOND / (double)sysconf(_SC_CLK_TCK));
}

/* The share of the time that it ran or was ready to. A wait for a CPU is counted only once it is over. */
static double demand(const struct watched *it)
{
    if (!it->first.taken || !it->last.taken)
        return 0;
    if (it->first.runnable && it->last.runnable && it->first.counters.turns == it->last.counters.turns)
        return 1;
    return cpu_share(it) + share(it, (double)(it->last.counters.queued_ns - it->first.counters.queued_ns));
}

static void look_at(struct vs_engine *engine, struct watched *it, struct vs_arena *scratch)
{
    struct vs_thread thread = vs_thread_blank(it->thread->tid);
    bool may_stop = engine->options->stop != VS_STOP_NEVER && !it->handle->process->outsider;
    struct vs_run_history *history = &it->history;
    struct vs_look_series series = {may_stop ? VS_STOP_IF_NEEDED : VS_STOP_NEVER, LOOK_DEPTH, &history};
    vs_engine_look_in_series(engine, it->handle, &thread, 1, &series, scratch);
    it->thread->stops += thread.stops;
    it->thread->pause_us = VS_MAX(it->thread->pause_us, thread.pause_us);
    if (!thread.frames.count)
        return;
    const struct vs_frame *frames = thread.frames.items;
    struct look look = {frames[0].location, frames[0].pc, thread.frames.count > 1 ? frames[1].pc : 0,
                        vs_same_text(thread.syscall.name, "sched_yield")};
    VS_APPEND(scratch, &it->looks, look);
}

static void follow_busy(struct vs_engine *engine, watch_list *all, int64_t end, struct vs_arena *scratch)
{
    VS_VEC(struct watched *) busy = {0};
    VS_EACH (it, all)
        if (it->handle->space && (demand(it) >= 0.25 || it->last.runnable) && busy.count < MOST_FOLLOWED)
            VS_APPEND(scratch, &busy, it);
    int64_t begin = vs_now();
    for (int look = 0;
         look < LOOKS && busy.count && vs_engine_sleep_until(engine, begin + (end - begin) / LOOKS * look); look++)
        for (size_t i = 0; i < busy.count && vs_now() < end; i++)
            if (busy.items[i]->history.stops * LOOKS <= (int64_t)look * MOST_STOPS) /* which spreads the stops out */
                look_at(engine, busy.items[i], scratch);
}

static const char *hottest_function(const struct watched *it)
{
    const char *hottest = NULL;
    size_t most = 0;
    VS_EACH (look, &it->looks) {
        size_t times = 0;
        VS_EACH (other, &it->looks)
            times += vs_same_text(look->location->function, other->location->function);
        if (times > most) {
            most = times;
            hottest = look->location->function;
        }
    }
    return hottest;
}

static bool is_in(const struct look *look, const char *part_of_name)
{
    return look->location->function && strcasestr(look->location->function, part_of_name);
}

/* A loop around any other system call is always seen at the same instruction too, but gets work done. */
static bool spins(const struct watched *it)
{
    uint64_t lowest = UINT64_MAX, highest = 0, caller = 0;
    bool yields = false;
    VS_EACH (look, &it->looks) {
        if (look->yields || is_in(look, "sched_yield")) {
            yields = true;
        } else if (!look->location->plt_target && !is_in(look, "spin_lock") && !is_in(look, "spinlock") &&
                   !is_in(look, "spin_delay")) {
            if (caller && caller != look->caller)
                return false;
            caller = look->caller;
            lowest = VS_MIN(lowest, look->pc);
            highest = VS_MAX(highest, look->pc);
        }
    }
    bool only_in_spin_functions = highest < lowest;
    bool makes_no_call = yields || it->thread->system_cpu < it->thread->user_cpu / 4;
    return it->looks.count >= FEWEST_LOOKS &&
           (only_in_spin_functions || (highest - lowest <= LOOP_BYTES && makes_no_call));
}

static void conclude(const struct watched *it)
{
    struct vs_thread *thread = it->thread;
    if (!it->first.taken || !it->last.taken)
        return;
    double user = (double)(it->last.user_ticks - it->first.user_ticks);
    double system = (double)(it->last.system_ticks - it->first.system_ticks);
    double cpu = VS_MIN(cpu_share(it), 1.0);
    thread->system_cpu = system > 0 ? cpu * system / (user + system) : 0;
    thread->user_cpu = cpu - thread->system_cpu;
    if (demand(it) >= 0.5) {
        thread->activity = VS_ACTIVITY_BUSY;
        thread->hottest = hottest_function(it);
        thread->spinning = spins(it);
    } else {
        bool ran = !vs_run_counters_equal(&it->first.counters, &it->last.counters);
        thread->activity = ran ? VS_ACTIVITY_WAKING : VS_ACTIVITY_STILL;
    }
}

void vs_engine_watch(struct vs_engine *engine)
{
    int64_t duration = engine->options->watch;
    watch_list all = {0};
    VS_EACH (handle, &engine->handles)
        VS_EACH (thread, &(*handle)->process->threads)
            if (!thread->exited && thread->capture != VS_CAPTURE_CORE)
                VS_PUSH(&all, (struct watched){.handle = *handle, .thread = thread});
    if (!all.count)
        return;
    struct vs_arena *scratch = vs_arena_new();
    read_all(engine, &all, true);
    int64_t begin = vs_now(), end = VS_MIN(begin + duration, engine->capture_until);
    if (vs_engine_sleep_until(engine, begin + VS_MIN(duration / 5, LONGEST_FIRST_PHASE))) {
        read_all(engine, &all, false);
        follow_busy(engine, &all, end, scratch);
        vs_engine_sleep_until(engine, end);
    }
    read_all(engine, &all, false);
    vs_symbolizer_name(engine->symbolizer);
    VS_EACH (it, &all)
        conclude(it);
    vs_arena_free(scratch);
    free(all.items);
}
