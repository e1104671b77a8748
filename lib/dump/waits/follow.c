/* Following owners that are not among the targets. They are read without a stop, and their failures are not ours. */
#include "waits.h"

#include "vstack/model/owner_sets.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_OUTSIDERS = 64,
    MOST_TENTATIVE_THREADS = 256,
};

struct lead {
    struct vs_id owner;
    int firm; /* it holds something up; else its waiter may just be idle. No bool, as a key must have no padding */
};

struct follower {
    struct vs_engine *engine;
    struct vs_wait_decoder *decoder;
    vs_pids *tentative;
    struct vs_index followed; /* by struct lead */
    struct vs_owner_sets owner_sets;
    struct vs_index followed_sets;              /* by number and firmness */
    struct vs_index pids;                       /* of the processes in the snapshot */
    VS_VEC(struct vs_process_handle *) handles; /* by the number of a PID; NULL where a process could not be read */
    VS_VEC(struct lead) leads;
    size_t outsiders;
};

void vs_decode_process_waits(struct vs_wait_decoder *decoder, struct vs_process_handle *handle)
{
    vs_runtime_refresh(handle->runtime);
    vs_runtime_describe(handle->runtime, handle->process);
    VS_EACH (thread, &handle->process->threads) {
        vs_wait_decode(decoder, handle->process, handle->space, thread);
        vs_runtime_decode_wait(handle->runtime, handle->process, thread);
    }
    vs_space_close_fds(handle->space);
}

static bool may_be_idle(const struct vs_wait *wait)
{
    return wait->kind == VS_WAIT_CHILD || vs_wait_is_for_input(wait);
}

/* Those that hold a lock which somebody wants. */
static void list_holders(const struct vs_snapshot *snapshot, struct vs_index *holders)
{
    VS_EACH (process, &snapshot->processes)
        VS_EACH (thread, &(*process)->threads)
            if (thread->wait && thread->wait->key && thread->wait->owners.count)
                vs_index_bytes(holders, thread->wait->owners.items, sizeof(struct vs_id));
}

static bool is_new(struct vs_index *index, const void *key, size_t size)
{
    size_t next = index->count;
    return vs_index_bytes(index, key, size) == next;
}

static void add_leads(struct follower *follower, const struct vs_process *process, struct vs_index *holders,
                      size_t holder_count)
{
    bool tentative = vs_find_pid(follower->tentative, process->pid);
    bool holds = vs_index_bytes(holders, &(struct vs_id){process->pid, 0}, sizeof(struct vs_id)) < holder_count;
    VS_EACH (thread, &process->threads) {
        if (!thread->wait || !thread->wait->owners.count)
            continue;
        struct vs_id id = {process->pid, thread->tid};
        bool firm = !tentative && (!may_be_idle(thread->wait) || (holds && process->thread_count == 1) ||
                                   vs_index_bytes(holders, &id, sizeof id) < holder_count);
        size_t set[] = {vs_owner_set_number(&follower->owner_sets, &thread->wait->owners), firm};
        if (!is_new(&follower->followed_sets, set, sizeof set))
            continue;
        VS_EACH (owner, &thread->wait->owners) {
            struct lead lead = {*owner, firm};
            if (is_new(&follower->followed, &lead, sizeof lead))
                VS_PUSH(&follower->leads, lead);
        }
    }
}

static void gather_leads(struct follower *follower)
{
    struct vs_index holders = {0};
    list_holders(follower->engine->snapshot, &holders);
    size_t holder_count = holders.count;
    follower->leads.count = 0;
    VS_EACH (handle, &follower->engine->handles)
        if ((*handle)->space && vs_space_is_live((*handle)->space))
            add_leads(follower, (*handle)->process, &holders, holder_count);
    vs_index_free(&holders);
}

/* A cheap look at whether a process may be unable to go on: it is stopped, or each thread waits for somebody. */
static bool may_be_stuck(struct vs_engine *engine, pid_t pid)
{
    VS_STEP(step, engine->watchdog, "looking at the calls of %d", pid);
    VS_AUTOCLOSE int tasks = engine->sources->open_tasks(pid);
    struct vs_stat stat;
    if (step.banned || tasks < 0 || !engine->sources->stat(tasks, pid, &stat) || stat.threads > MOST_TENTATIVE_THREADS)
        return false;
    if (stat.state == 'T' || stat.state == 't' || stat.state == 'D')
        return true;
    vs_pids tids = {0};
    bool stuck = vs_proc_list(tasks, ".", &tids) == 0;
    for (size_t i = 0; stuck && i < tids.count; i++) {
        struct vs_sleep_point point;
        stuck = engine->sources->sleep_point(tasks, tids.items[i], &point) == 0 && !point.running;
        if (!stuck || point.number < 0)
            continue;
        /* Its word size is not known yet, and the stack of a 64-bit program lies high. */
        const struct vs_arch *arch = vs_arch_for_word_size(point.sp > UINT32_MAX ? 8 : 4);
        stuck = arch && vs_call_may_have_owner(vs_syscall_name(engine->syscall_names, arch, point.number));
    }
    free(tids.items);
    return stuck;
}

static void note_process(struct follower *follower, pid_t pid, struct vs_process_handle *handle)
{
    if (is_new(&follower->pids, &pid, sizeof pid))
        VS_PUSH(&follower->handles, handle);
}

static void add_thread(struct follower *follower, struct vs_process_handle *handle, pid_t tid)
{
    struct vs_engine *engine = follower->engine;
    struct vs_process *process = handle->process;
    bool all_listed = process->thread_count <= (int64_t)process->threads.count;
    if (!tid || all_listed || !handle->space || !vs_space_is_live(handle->space))
        return;
    VS_EACH (thread, &process->threads)
        if (thread->tid == tid)
            return;
    struct vs_thread thread = vs_thread_blank(tid);
    vs_engine_look_in_series(engine, handle, &thread, 1, &(struct vs_look_series){.stop = VS_STOP_NEVER},
                             engine->arena);
    if (thread.exited || !thread.frames.count)
        return;
    vs_symbolizer_name(engine->symbolizer);
    vs_wait_decode(follower->decoder, process, handle->space, &thread);
    VS_APPEND(engine->arena, &process->threads, thread);
}

static void add_outsider(struct follower *follower, const struct lead *lead)
{
    struct vs_engine *engine = follower->engine;
    pid_t pid = lead->owner.pid;
    if (pid == getpid() || pid == getppid() || follower->outsiders == MOST_OUTSIDERS ||
        (!lead->firm && !may_be_stuck(engine, pid)))
        return;
    if (vs_engine_must_finish(engine)) {
        vs_watchdog_omit(engine->watchdog);
        return;
    }
    follower->outsiders++;
    bool partial = engine->snapshot->partial;
    size_t notices = engine->snapshot->notices.count, processes = engine->snapshot->processes.count;
    struct vs_process_handle *handle = vs_engine_list(engine, &(struct vs_selected){.pid = pid}, NULL);
    if (engine->snapshot->processes.count > processes) {
        engine->snapshot->processes.items[processes]->outsider = true;
        note_process(follower, pid, handle);
    }
    if (handle) {
        vs_engine_capture(engine, &handle, 1, VS_STOP_NEVER);
        vs_symbolizer_name(engine->symbolizer);
        vs_decode_process_waits(follower->decoder, handle);
    }
    engine->snapshot->partial = partial;
    engine->snapshot->notices.count = notices;
    if (!lead->firm)
        VS_PUSH(follower->tentative, pid);
}

static void follow(struct follower *follower, const struct lead *lead)
{
    pid_t pid = lead->owner.pid, *tentative = vs_find_pid(follower->tentative, pid);
    if (tentative && lead->firm)
        *tentative = follower->tentative->items[--follower->tentative->count];
    if (!vs_index_has(&follower->pids, &pid, sizeof pid)) {
        add_outsider(follower, lead);
        return;
    }
    struct vs_process_handle *handle = follower->handles.items[vs_index_bytes(&follower->pids, &pid, sizeof pid)];
    if (handle)
        add_thread(follower, handle, lead->owner.tid);
}

static int firm_first(const void *left, const void *right)
{
    const struct lead *a = left, *b = right;
    return VS_COMPARE(b->firm, a->firm) ?: VS_COMPARE(a->owner.pid, b->owner.pid);
}

void vs_follow_owners(struct vs_engine *engine, struct vs_wait_decoder *decoder, vs_pids *tentative)
{
    struct follower follower = {.engine = engine, .decoder = decoder, .tentative = tentative};
    VS_EACH (handle, &engine->handles)
        note_process(&follower, (*handle)->process->pid, *handle);
    VS_EACH (process, &engine->snapshot->processes)
        note_process(&follower, (*process)->pid, NULL);
    for (gather_leads(&follower); follower.leads.count; gather_leads(&follower)) {
        VS_SORT(&follower.leads, firm_first);
        VS_EACH (lead, &follower.leads)
            follow(&follower, lead);
    }
    vs_owner_sets_free(&follower.owner_sets);
    vs_index_free(&follower.followed_sets);
    vs_index_free(&follower.pids);
    free(follower.handles.items);
    free(follower.leads.items);
    vs_index_free(&follower.followed);
}
