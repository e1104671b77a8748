/*
 * The proof. Waits and owners that were read at different times can show a cycle that never was. So for the threads
 * that a finding would rest on: see each asleep, read all the evidence again, and see that none has run or been woken.
 * A program may also unlock what another thread locked, so that a true cycle lasts a moment: it has to stand a while.
 */
#include "waits.h"

#include "vstack/analyze/verdict.h"
#include "vstack/proc/cpu_clocks.h"

#include <stdlib.h>
#include <string.h>

enum {
    ATTEMPTS = 3,
    MOST_DELAYS = 2, /* a debugger or a signal may wake a thread once */
};
#define MIN_AGE (250 * VS_MS)
#define RETURN_PATIENCE (200 * VS_MS)

struct rechecked_thread {
    struct vs_process_handle *handle;
    struct vs_thread *thread;
    struct vs_run_counters counters;
    bool retries;        /* its wait does, so it is judged by what it waits for and not by whether it ran */
    bool asleep;         /* in the call that the dump shows */
    bool unmoved;        /* between the two looks; its thread says so only once its age is weighed */
    bool young;          /* its wait lacks only the age for a proof */
    int64_t still_since; /* it has not run since this instant; 0 until it was seen asleep */
    bool age_is_exact;   /* and it did run just then */
    int64_t first_seen;  /* when it was first found unmoved, or 0 */
    pid_t first_gone;    /* its wait's `gone_tid` then */
};
typedef VS_VEC(struct rechecked_thread) rechecked_threads;

/* A thread that we stopped runs for a moment to get back into its call. Waits for that, until `limit` at most. */
static void await_return(const struct vs_engine *engine, int tasks, const struct vs_thread *thread, int64_t limit)
{
    if (thread->capture != VS_CAPTURE_PTRACE || thread->state != 'S')
        return;
    struct vs_sleep_point point;
    while (engine->sources->sleep_point(tasks, thread->tid, &point) == 0 && point.running && vs_now() < limit)
        vs_sleep(200 * VS_US);
}

/* A thread that was woken counts as running from that instant, though it may not have had a CPU yet. */
static bool sleeps_as_captured(const struct vs_engine *engine, int tasks, const struct rechecked_thread *it)
{
    const struct vs_syscall *captured = &it->thread->syscall;
    struct vs_sleep_point point;
    if (engine->sources->sleep_point(tasks, it->thread->tid, &point) != 0 || point.running)
        return false;
    const char *name = vs_syscall_name(engine->syscall_names, vs_space_arch(it->handle->space), point.number);
    return (vs_same_text(name, captured->name) || vs_same_text(name, "restart_syscall")) &&
           memcmp(point.args, captured->args, sizeof point.args) == 0;
}

/* Since it was captured, it may have run, or been stopped or frozen, and yet show the same call. */
static void read_state_and_age(struct vs_engine *engine, int tasks, struct rechecked_thread *it)
{
    struct vs_thread *thread = it->thread;
    VS_CLEANUP(vs_thread_copy_free) struct vs_thread_copy copy = {.tid = thread->tid};
    engine->sources->kernel_state(tasks, &copy, false);
    vs_learn_clocks(engine, &copy, 1);
    int64_t age = vs_cpu_clocks_age(engine->cpu_clocks, copy.stat.cpu, copy.ran_at, copy.read_at);
    it->still_since = copy.read_at - VS_MAX(age, 0);
    it->age_is_exact = age >= 0 && vs_cpu_clocks_is_exact(engine->cpu_clocks, copy.stat.cpu);
    if (copy.error || copy.stat.state == 'R')
        return;
    thread->state = copy.stat.state;
    thread->wchan = copy.wchan[0] ? vs_engine_keep_name(engine, copy.wchan) : NULL;
}

static void look_before(struct vs_engine *engine, int tasks, struct rechecked_thread *it)
{
    struct vs_run_counters earlier = it->counters;
    it->asleep =
        engine->sources->counters(tasks, it->thread->tid, &it->counters) && sleeps_as_captured(engine, tasks, it);
    if (!it->asleep)
        it->still_since = 0;
    else if (!it->still_since || !vs_run_counters_equal(&earlier, &it->counters))
        read_state_and_age(engine, tasks, it);
}

static void look_after(const struct vs_engine *engine, int tasks, struct rechecked_thread *it)
{
    struct vs_run_counters counters;
    it->unmoved = it->asleep && sleeps_as_captured(engine, tasks, it) &&
                  engine->sources->counters(tasks, it->thread->tid, &counters) &&
                  vs_run_counters_equal(&counters, &it->counters);
}

/* A thread that began after the listing could end a wait too. Returns false if the process is not the one it was. */
static bool recount_threads(const struct vs_engine *engine, int tasks, struct vs_process_handle *handle)
{
    struct vs_process *process = handle->process;
    struct vs_stat stat;
    if (!engine->sources->stat(tasks, process->pid, &stat) || stat.start_ticks != handle->start_ticks)
        return false;
    int ended = 0;
    VS_EACH (thread, &process->threads)
        ended += thread->exited;
    process->thread_count = VS_MAX(process->thread_count, stat.threads + ended);
    return true;
}

/* Takes one of the two looks at each thread. Those of one process are neighbours. */
static void look_at_all(struct vs_engine *engine, rechecked_threads *all, bool before)
{
    int64_t limit = vs_now() + RETURN_PATIENCE;
    for (struct rechecked_thread *it = all->items, *end = it + all->count; it < end;) {
        struct vs_process_handle *handle = it->handle;
        VS_STEP(step, engine->watchdog, "checking whether the threads of %d ran", handle->process->pid);
        VS_AUTOCLOSE int tasks = step.banned ? -1 : engine->sources->open_tasks(handle->process->pid);
        bool same = tasks >= 0 && (before || recount_threads(engine, tasks, handle));
        for (; it < end && it->handle == handle; it++) {
            if (it->retries) {
                it->unmoved &= same;
            } else if (same && before) {
                await_return(engine, tasks, it->thread, limit);
                look_before(engine, tasks, it);
            } else if (same) {
                look_after(engine, tasks, it);
            }
        }
    }
}

static bool has_suspects(const struct vs_thread *thread)
{
    return thread->wait && thread->wait->suspects.count;
}

static bool is_guess(const struct vs_thread *thread)
{
    return has_suspects(thread) || (thread->wait && thread->wait->abandoned);
}

static void look_at_retrying(struct vs_engine *engine, struct vs_wait_decoder *decoder, struct rechecked_thread *it)
{
    it->unmoved = it->thread->wait && vs_still_retries(engine, decoder, it->handle, it->thread);
    it->still_since = it->unmoved ? it->still_since ?: vs_now() : 0;
}

/* Returns false if another try is worth while: a thread was in its call, but woke, as a signal makes it do. */
static bool attempt(struct vs_engine *engine, rechecked_threads *all, vs_decode_fn *decode)
{
    VS_EACH (it, all)
        it->asleep = it->unmoved = it->thread->unmoved = false;
    look_at_all(engine, all, true);
    struct vs_wait_decoder *decoder = vs_wait_decoder_new(engine->arena, engine->watchdog, engine->symbolizer, true);
    VS_EACH (it, all) {
        if (it == all->items || it[-1].handle != it->handle)
            vs_runtime_refresh(it->handle->runtime);
        if (it->retries)
            look_at_retrying(engine, decoder, it);
        /* Suspects are drawn from the stacks of all threads, which one thread's decoding cannot renew. */
        if (it->asleep && !has_suspects(it->thread)) {
            decode(decoder, it->handle->process, it->handle->space, it->thread);
            vs_runtime_decode_wait(it->handle->runtime, it->handle->process, it->thread);
        }
        if (it + 1 == all->items + all->count || it[1].handle != it->handle)
            vs_space_close_fds(it->handle->space);
    }
    vs_wait_decoder_free(decoder);
    look_at_all(engine, all, false);
    VS_EACH (it, all)
        if (!it->unmoved)
            return false;
    return true;
}

/* Threads share waits, so this one gets a copy. */
static void set_wait(struct vs_engine *engine, struct vs_thread *thread, struct vs_wait wait)
{
    struct vs_wait *copy = vs_arena_copy(engine->arena, &wait, 1, sizeof wait);
    VS_PUBLISH();
    thread->wait = copy;
}

/* What was read of a thread that has moved on may belong to two instants, and even name it as its own holder. */
static void forget_owners(struct vs_engine *engine, struct vs_thread *thread)
{
    if (!thread->wait || !thread->wait->key)
        return;
    struct vs_wait wait = *thread->wait;
    wait.owners = (vs_ids){0};
    wait.suspects = (vs_suspects){0};
    wait.ownership = VS_OWNERSHIP_UNKNOWN;
    wait.abandoned = NULL;
    wait.needs_all = false;
    wait.gone_tid = 0;
    set_wait(engine, thread, wait);
}

static void recheck(struct vs_engine *engine, rechecked_threads *all, vs_decode_fn *decode)
{
    for (int tries = 0; tries < ATTEMPTS && !attempt(engine, all, decode); tries++)
        vs_sleep(500 * VS_US);
    VS_EACH (it, all) {
        if (!it->unmoved) {
            forget_owners(engine, it->thread);
            it->first_seen = 0;
        } else if (!it->first_seen && it->thread->wait) {
            it->first_seen = vs_now();
            it->first_gone = it->thread->wait->gone_tid;
        }
    }
}

/* A signal wakes a waiter without ending its wait for a lock. The wait stands if its lock has not changed hands. */
static bool has_same_owner(const rechecked_threads *all, struct vs_index *tids, const struct rechecked_thread *it)
{
    const struct vs_wait *wait = it->thread->wait;
    if (vs_wait_owner_is_gone(wait))
        return wait->gone_tid == it->first_gone;
    if (wait->owners.count != 1 || !wait->owners.items[0].tid)
        return false;
    size_t number = vs_index_bytes(tids, &wait->owners.items[0].tid, sizeof(pid_t));
    return number < all->count && all->items[number].unmoved && all->items[number].still_since <= it->first_seen;
}

/* Marks the threads as unmoved, with a doubt where a wait is too young. Returns the instant by which those will be old
 * enough that lack nothing else for a proof, or 0 if there are none. */
static int64_t weigh_ages(struct vs_engine *engine, rechecked_threads *all, int64_t looked)
{
    vs_thread_list provable = {0};
    struct vs_index wanted = {0}, tids = {0};
    vs_list_provable(engine->snapshot, &provable);
    VS_EACH (thread, &provable)
        vs_index_pointer(&wanted, *thread);
    VS_EACH (it, all)
        vs_index_bytes(&tids, &it->thread->tid, sizeof(pid_t));
    int64_t until = 0;
    VS_EACH (it, all) {
        struct vs_thread *thread = it->thread;
        if (!it->unmoved || !thread->wait)
            continue;
        int64_t since = it->still_since;
        if (has_same_owner(all, &tids, it))
            since = VS_MIN(since, it->first_seen);
        it->young = vs_index_pointer(&wanted, thread) < provable.count && looked - since < MIN_AGE;
        if (it->young)
            until = VS_MAX(until, since + MIN_AGE);
        if (it->young && !is_guess(thread)) {
            struct vs_wait wait = *thread->wait;
            wait.doubt = "a waiter has run within the last 250 ms";
            set_wait(engine, thread, wait);
        }
    }
    VS_PUBLISH();
    /* A hang that is both young and a guess is no finding at all. */
    VS_EACH (it, all)
        it->thread->unmoved = it->unmoved && !(it->young && is_guess(it->thread));
    vs_index_free(&wanted);
    vs_index_free(&tids);
    free(provable.items);
    return until;
}

static void record_age(const struct rechecked_thread *it)
{
    it->thread->last_ran_ms = (vs_now() - it->still_since) / VS_MS;
    it->thread->last_ran_is_lower_bound = !it->age_is_exact;
}

/* After a delay, ages count up to its end. A thread that keeps waking, and not for a signal, gets what it waits for. */
static void conclude_delay(struct vs_engine *engine, rechecked_threads *all, bool was_last)
{
    const struct vs_process_handle *asked = NULL;
    bool catches_signals = false;
    VS_EACH (it, all) {
        struct vs_thread *thread = it->thread;
        if (it->unmoved && !it->retries)
            record_age(it);
        if (!was_last || !it->unmoved || !it->young)
            continue;
        if (asked != it->handle)
            catches_signals = engine->sources->catches_signals(it->handle->process->pid);
        asked = it->handle;
        if (!catches_signals) {
            thread->unmoved = false;
            forget_owners(engine, thread);
        }
    }
}

static void prove(struct vs_engine *engine, rechecked_threads *all, vs_decode_fn *decode)
{
    int delays = 0;
    for (;; delays++) {
        int64_t looked = vs_now();
        recheck(engine, all, decode);
        int64_t until = weigh_ages(engine, all, looked), cost = vs_now() - looked;
        if (!until || delays == MOST_DELAYS)
            break;
        vs_debug(engine->watchdog, "waiting for a finding to stand");
        if (until + cost > engine->capture_until || !vs_engine_sleep_until(engine, until)) {
            vs_watchdog_omit(engine->watchdog);
            break;
        }
    }
    if (delays)
        conclude_delay(engine, all, delays == MOST_DELAYS);
}

static void list_rechecked(struct vs_engine *engine, const vs_thread_list *threads, rechecked_threads *all)
{
    struct vs_index index = {0};
    VS_EACH (each, threads)
        vs_index_pointer(&index, *each);
    VS_EACH (handle, &engine->handles)
        VS_EACH (thread, &(*handle)->process->threads) {
            if (!(*handle)->space || vs_index_pointer(&index, thread) >= threads->count)
                continue;
            if (vs_space_is_live((*handle)->space))
                VS_PUSH(all,
                        (struct rechecked_thread){*handle, thread, .retries = thread->wait && thread->wait->retries});
            else
                thread->unmoved = true; /* a core is one instant */
        }
    vs_index_free(&index);
}

void vs_prove_waits(struct vs_engine *engine, vs_decode_fn *decode)
{
    vs_thread_list threads = {0};
    rechecked_threads all = {0};
    vs_threads_to_recheck(engine->snapshot, &threads);
    if (threads.count)
        list_rechecked(engine, &threads, &all);
    if (all.count)
        prove(engine, &all, decode);
    free(all.items);
    free(threads.items);
}
