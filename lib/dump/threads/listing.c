/* The first, cheap pass: which threads there are, and in what state. */
#include "listing.h"

#include "kernel_state.h"
#include "vstack/proc/cpu_clocks.h"
#include "vstack/target/target.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK = 64, /* threads that are worth another thread of ours */
    WORTH_OPENING_BESIDE = 512,
    MOST_RELISTINGS = 2
};

struct listing {
    int tasks;
    vs_pids tids;
    struct vs_stat *stats; /* a state of 0 says that the thread is gone */
};

/* Each thread has mappings of its own, which take as long to read as the threads take to list. */
struct opener {
    struct vs_engine *engine;
    struct vs_process_handle *handle;
    pthread_t thread;
    bool started;
};

void vs_process_handle_fail(struct vs_engine *engine, struct vs_process_handle *handle, const char *origin,
                            struct vs_error *cause)
{
    struct vs_process *process = handle->process;
    process->error = vs_arena_strdup(engine->arena, cause->message);
    process->threads.count = 0;
    /* Those that a search turned up may be hundreds, so one line stands for all that fail alike. */
    VS_AUTOFREE char *message = origin ? vs_format("cannot read %d from %s: %s", process->pid, origin, cause->message)
                                : handle->named ? vs_format("cannot read %d: %s", process->pid, cause->message)
                                                : vs_format("cannot read some processes: %s", cause->message);
    if (!process->outsider) {
        if (handle->named)
            vs_notice_append(engine->arena, &engine->snapshot->notices, message, cause->hint);
        else
            vs_notice_add(engine->arena, &engine->snapshot->notices, message, cause->hint);
        engine->snapshot->partial = true;
    }
    vs_error_free(cause);
}

static void read_stats(void *context, size_t chunk)
{
    struct listing *listing = context;
    for (size_t i = chunk * CHUNK; i < VS_MIN((chunk + 1) * CHUNK, listing->tids.count); i++)
        vs_stat_read(listing->tasks, listing->tids.items[i], &listing->stats[i]);
}

static void add_thread(struct vs_engine *engine, struct vs_process_handle *handle, int tasks, pid_t tid,
                       const struct vs_stat *stat)
{
    struct vs_thread thread = vs_thread_blank(tid);
    vs_record_stat(engine, handle->process, stat, &thread);
    vs_cpu_clocks_ask(engine->cpu_clocks, stat->cpu);
    /* Such a thread is what the user came for, and reading its process may be what uses up the time. */
    if (thread.state == 'D')
        vs_look_at_kernel_state(engine, tasks, engine->arena, &thread);
    VS_APPEND(engine->arena, &handle->process->threads, thread);
}

/* The kernel's listing can pass over threads when others exit meanwhile, so one that may have is done again. */
static void list_ids(int tasks, int expected, vs_pids *tids)
{
    size_t before = (size_t)expected;
    vs_proc_list(tasks, ".", tids);
    for (int again = 0; again < MOST_RELISTINGS && tids->count != before; again++) {
        before = tids->count;
        vs_proc_list(tasks, ".", tids);
    }
}

static void add_unread_threads(struct vs_engine *engine, struct vs_process *process, const vs_pids *tids)
{
    vs_populate(process->threads.items, tids->count * sizeof *process->threads.items);
    VS_EACH (tid, tids) {
        struct vs_thread thread = vs_thread_blank(*tid);
        thread.note = vs_not_reached;
        VS_APPEND(engine->arena, &process->threads, thread);
    }
}

/* Returns whether any of the threads exists. */
static bool add_threads(struct vs_engine *engine, struct vs_process_handle *handle, struct listing *listing,
                        const struct vs_selected *selected, const char *states)
{
    size_t count = listing->tids.count, found = 0;
    listing->stats = vs_calloc(count, sizeof *listing->stats);
    vs_parallel_for((count + CHUNK - 1) / CHUNK, vs_watchdog_threads(engine->watchdog), read_stats, listing);
    for (size_t i = 0; i < count; i++) {
        const struct vs_stat *stat = &listing->stats[i];
        found += stat->state != 0;
        if (stat->state && (!states || strchr(states, stat->state)))
            add_thread(engine, handle, listing->tasks, listing->tids.items[i], stat);
        else if (!stat->state && selected->tids.count && selected->named)
            vs_engine_fail(engine, vs_error_new("cannot read %d/%d: the process has no such thread", selected->pid,
                                                listing->tids.items[i]));
    }
    free(listing->stats);
    return found;
}

static bool list_threads(struct vs_engine *engine, struct vs_process_handle *handle, int tasks,
                         const struct vs_selected *selected, const char *states)
{
    struct listing listing = {.tasks = tasks};
    VS_EACH (tid, &selected->tids)
        VS_PUSH(&listing.tids, *tid);
    if (!listing.tids.count)
        list_ids(tasks, handle->process->thread_count, &listing.tids);
    if (!states)
        VS_RESERVE(engine->arena, &handle->process->threads, listing.tids.count);
    /* The capture reads each thread's stat anyway, so for many threads it is not read here as well. */
    bool leave_unread = !states && !selected->tids.count && listing.tids.count > CHUNK;
    if (leave_unread)
        add_unread_threads(engine, handle->process, &listing.tids);
    bool exists = leave_unread || add_threads(engine, handle, &listing, selected, states);
    free(listing.tids.items);
    return exists;
}

static void *open_beside(void *argument)
{
    struct opener *opener = argument;
    VS_AUTOCLOSE int tasks = -1;
    vs_process_handle_open(opener->engine, opener->handle, &tasks); /* the capture meets any failure again */
    return NULL;
}

/* Only for the first process. Many are opened together later, with care for those whose memory is locked. */
static void start_opener(struct opener *opener)
{
    const struct vs_process *process = opener->handle->process;
    opener->started = process->thread_count >= WORTH_OPENING_BESIDE && !process->narrowed &&
                      !opener->engine->handles.count && vs_watchdog_threads(opener->engine->watchdog) > 1 &&
                      vs_thread_start(&opener->thread, open_beside, opener);
}

static void finish_opener(struct opener *opener)
{
    if (opener->started)
        pthread_join(opener->thread, NULL);
}

static struct vs_error *list_process(struct opener *opener, const struct vs_selected *selected, const char *states,
                                     bool *exists)
{
    struct vs_engine *engine = opener->engine;
    struct vs_process_handle *handle = opener->handle;
    struct vs_process *process = handle->process;
    VS_STEP(step, engine->watchdog, "listing the threads of %d", process->pid);
    if (step.banned)
        return vs_explain_access_error(process->pid, EWOULDBLOCK);
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(process->pid);
    struct vs_stat leader;
    if (tasks < 0 || !vs_stat_read(tasks, process->pid, &leader)) {
        int code = tasks < 0 ? -tasks : errno;
        bool vanished = !selected->named && vs_means_gone(code);
        return vanished ? NULL : vs_explain_access_error(process->pid, code);
    }
    process->name = vs_engine_keep_name(engine, leader.name);
    process->ppid = leader.ppid;
    process->kernel = leader.kernel;
    process->thread_count = leader.threads;
    process->narrowed = selected->tids.count || states;
    handle->start_ticks = leader.start_ticks;
    start_opener(opener);
    *exists = list_threads(engine, handle, tasks, selected, states);
    return *exists || selected->tids.count || !selected->named ? NULL : vs_explain_access_error(process->pid, ESRCH);
}

struct vs_process_handle *vs_engine_list(struct vs_engine *engine, const struct vs_selected *selected,
                                         const char *states)
{
    struct vs_process_handle *handle = VS_NEW(engine->arena, struct vs_process_handle);
    handle->process = vs_process_new(engine->arena, selected->pid);
    handle->named = selected->named;
    bool exists = false;
    /* It may block, so it is awaited only once the threads are in the snapshot. */
    VS_CLEANUP(finish_opener) struct opener opener = {engine, .handle = handle};
    struct vs_error *error = list_process(&opener, selected, states, &exists);
    if (error)
        vs_process_handle_fail(engine, handle, selected->origin, error);
    else if (!exists || (!handle->process->threads.count && !selected->named))
        return NULL;
    VS_APPEND(engine->arena, &engine->snapshot->processes, handle->process);
    if (handle->process->error)
        return NULL;
    VS_PUSH(&engine->handles, handle);
    return handle;
}
