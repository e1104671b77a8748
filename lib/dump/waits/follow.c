/* Following waits into processes that are no targets. They are read without a stop, and their failures are not ours. */
#include "waits.h"

#include "vstack/analyze/verdict.h"
#include "vstack/model/owner_sets.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_OUTSIDERS = 64,
    MOST_TENTATIVE_THREADS = 256,
    FEW_OWNERS = 4,
};

enum strength {
    IF_STUCK,  /* the waiter may just be idle, so the process is read only if a cheap look finds it blocked too */
    TENTATIVE, /* it is read, and kept only if something is wrong with it */
    FIRM,      /* it holds something up */
};

struct lead {
    struct vs_id owner;
    enum strength strength;
    pid_t via; /* the waiter's process */
};

struct follower {
    struct vs_engine *engine;
    struct vs_wait_decoder *decoder;
    vs_tentatives *tentatives;
    struct vs_index followed; /* by owner and strength */
    struct vs_owner_sets owner_sets;
    struct vs_index followed_sets;              /* by number and strength */
    struct vs_index pids;                       /* of the processes in the snapshot */
    VS_VEC(struct vs_process_handle *) handles; /* by the number of a PID; NULL where a process could not be read */
    VS_VEC(struct lead) leads;
    size_t outsiders;
    size_t explained; /* how many of the engine's handles have had their backlogs explained */
    bool has_near_owners, needs_all_owners;
};

void vs_decode_process_waits(struct vs_wait_decoder *decoder, struct vs_process_handle *handle)
{
    vs_runtime_refresh(handle->runtime);
    vs_runtime_describe(handle->runtime, handle->process);
    VS_EACH (thread, &handle->process->threads) {
        if (!thread->wait) /* a look of --watch may have kept it */
            vs_wait_decode(decoder, handle->process, handle->space, thread);
        vs_runtime_decode_wait(handle->runtime, handle->process, thread);
    }
    vs_wait_find_listeners(decoder, handle->process, handle->space);
    handle->process->terminal_signal = vs_wait_terminal_signal(decoder, handle->process, handle->space);
    vs_space_close_fds(handle->space);
}

struct vs_tentative *vs_find_tentative(const vs_tentatives *tentatives, pid_t pid)
{
    VS_EACH (tentative, tentatives)
        if (tentative->pid == pid)
            return tentative;
    return NULL;
}

void vs_keep_outsider(vs_tentatives *tentatives, pid_t pid)
{
    for (struct vs_tentative *link; (link = vs_find_tentative(tentatives, pid));) {
        pid = link->via;
        *link = tentatives->items[--tentatives->count];
    }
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

static void add_lead(struct follower *follower, struct vs_id owner, enum strength strength, pid_t via)
{
    int key[] = {owner.pid, owner.tid, (int)strength};
    if (is_new(&follower->followed, key, sizeof key))
        VS_PUSH(&follower->leads, (struct lead){owner, strength, via});
}

static bool is_holder(const struct vs_index *holders, struct vs_id id)
{
    return vs_index_has(holders, &id, sizeof id);
}

/* A wait for input or for a child counts if the thread has a lock that others want, or if it is all that its process
 * does, unless that is to serve a client or to supervise many children. */
static bool is_held_up(const struct vs_process *process, const struct vs_thread *thread, const struct vs_index *holders)
{
    const struct vs_wait *wait = thread->wait;
    if (!may_be_idle(wait) || is_holder(holders, (struct vs_id){process->pid, thread->tid}))
        return true;
    return process->thread_count == 1 && (is_holder(holders, (struct vs_id){process->pid, 0}) ||
                                          (!wait->on_client && wait->owners.count <= FEW_OWNERS));
}

/* Whether its process does nothing but wait for them. */
static bool waits_only_for_upstreams(const struct vs_process *process, const struct vs_wait *wait)
{
    int connections = 0;
    VS_EACH (upstream, &wait->upstreams)
        connections += upstream->connections;
    return process->thread_count == 1 && (wait->kind != VS_WAIT_POLL || connections == wait->polled_total);
}

static void add_upstreams(struct follower *follower, const struct vs_process *process, const struct vs_wait *wait,
                          bool tentative)
{
    VS_EACH (upstream, &wait->upstreams) {
        bool holds_up = upstream->unanswered_ms != VS_UNKNOWN || waits_only_for_upstreams(process, wait);
        if (upstream->pid)
            add_lead(follower, (struct vs_id){upstream->pid, 0}, holds_up && !tentative ? FIRM : TENTATIVE,
                     process->pid);
    }
}

static void add_leads(struct follower *follower, const struct vs_process *process, const struct vs_index *holders)
{
    bool tentative = vs_find_tentative(follower->tentatives, process->pid);
    VS_EACH (thread, &process->threads) {
        const struct vs_wait *wait = thread->wait;
        if (!wait)
            continue;
        add_upstreams(follower, process, wait, tentative);
        if (!wait->owners.count)
            continue;
        enum strength strength = !tentative && is_held_up(process, thread, holders) ? FIRM : IF_STUCK;
        follower->has_near_owners |= wait->near_owners;
        follower->needs_all_owners |= wait->near_owners && strength == FIRM;
        size_t set[] = {vs_owner_set_number(&follower->owner_sets, &wait->owners), strength};
        if (is_new(&follower->followed_sets, set, sizeof set))
            VS_EACH (owner, &wait->owners)
                add_lead(follower, *owner, strength, process->pid);
    }
}

/* Any process that has a stalled listener may be the one that should accept from it. */
static void add_sharers(struct follower *follower)
{
    struct vs_engine *engine = follower->engine;
    vs_settle_queues(engine, follower->decoder);
    vs_ids sharers = {0};
    for (; follower->explained < engine->handles.count; follower->explained++) {
        struct vs_process_handle *handle = engine->handles.items[follower->explained];
        sharers.count = 0;
        vs_wait_explain_backlogs(follower->decoder, handle->process, handle->space, &sharers);
        vs_space_close_fds(handle->space);
        VS_EACH (sharer, &sharers)
            add_lead(follower, *sharer, FIRM, handle->process->pid);
    }
    free(sharers.items);
}

static void gather_leads(struct follower *follower)
{
    struct vs_index holders = {0};
    list_holders(follower->engine->snapshot, &holders);
    follower->leads.count = 0;
    add_sharers(follower);
    VS_EACH (handle, &follower->engine->handles)
        if ((*handle)->space && vs_space_is_live((*handle)->space))
            add_leads(follower, (*handle)->process, &holders);
    vs_index_free(&holders);
}

enum call_class {
    CALL_WITHOUT_OWNER, /* or the thread runs */
    CALL_FUTEX,         /* as in any idle pool; or the thread sleeps outside a call */
    CALL_WITH_OWNER,
};

/* As the shell or the script does that ran us. It goes on as soon as we are done. */
static bool waits_for_vstack(struct vs_engine *engine, pid_t pid, const char *call, const struct vs_sleep_point *point)
{
    pid_t supervisor = getppid(), awaited = (pid_t)point->args[0];
    if (!vs_same_text(call, "wait4") || (awaited != supervisor && awaited != -1))
        return false;
    VS_AUTOCLOSE int tasks = engine->sources->open_tasks(supervisor);
    struct vs_stat stat;
    return tasks >= 0 && engine->sources->stat(tasks, supervisor, &stat) && stat.ppid == pid;
}

static enum call_class classify_call(struct vs_engine *engine, int tasks, struct vs_id id)
{
    struct vs_sleep_point point;
    if (engine->sources->sleep_point(tasks, id.tid, &point) != 0 || point.running)
        return CALL_WITHOUT_OWNER;
    if (point.number < 0)
        return CALL_FUTEX;
    /* Its word size is not known yet, and the stack of a 64-bit program lies high. */
    const struct vs_arch *arch = vs_arch_for_word_size(point.sp > UINT32_MAX ? 8 : 4);
    const char *name = arch ? vs_syscall_name(engine->syscall_names, arch, point.number) : NULL;
    if (!name || !vs_call_may_have_owner(name) || waits_for_vstack(engine, id.pid, name, &point))
        return CALL_WITHOUT_OWNER;
    return vs_starts_with(name, "futex") ? CALL_FUTEX : CALL_WITH_OWNER;
}

/* A cheap look at a process that may be of no concern. It may be stuck if it is stopped, if a thread may be waiting for
 * another process, or if each waits for somebody. */
static bool is_worth_reading(struct vs_engine *engine, const struct lead *lead)
{
    pid_t pid = lead->owner.pid;
    VS_STEP(step, engine->watchdog, "looking at the calls of %d", pid);
    VS_AUTOCLOSE int tasks = engine->sources->open_tasks(pid);
    struct vs_stat stat;
    if (step.banned || tasks < 0 || !engine->sources->stat(tasks, pid, &stat) || stat.threads > MOST_TENTATIVE_THREADS)
        return false;
    if (lead->strength == TENTATIVE || stat.state == 'T' || stat.state == 't' || stat.state == 'D')
        return true;
    vs_pids tids = {0};
    bool all_wait = vs_proc_list(tasks, ".", &tids) == 0, leads_on = false;
    for (size_t i = 0; !leads_on && i < tids.count; i++) {
        enum call_class class = classify_call(engine, tasks, (struct vs_id){pid, tids.items[i]});
        all_wait &= class != CALL_WITHOUT_OWNER;
        leads_on = class == CALL_WITH_OWNER;
    }
    free(tids.items);
    return all_wait || leads_on;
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
    vs_runtime_decode_wait(handle->runtime, process, &thread);
    VS_APPEND(engine->arena, &process->threads, thread);
    vs_runtime_describe_threads(handle->runtime, process);
}

/* Whether a thread waits for another process, and not merely for something to do. */
static bool is_blocked_by_another(const struct vs_process *process)
{
    VS_EACH (thread, &process->threads)
        if (thread->wait && thread->wait->owners.count && !may_be_idle(thread->wait) &&
            thread->wait->owners.items->pid != process->pid)
            return true;
    return false;
}

static void say_root_could_read(struct vs_engine *engine, const struct vs_process *process)
{
    VS_AUTOFREE char *message = vs_format("cannot follow a wait into %d: %s", process->pid, process->error);
    vs_notice_add(engine->arena, &engine->snapshot->notices, message, "run vstack as root to see what it is doing");
}

static void add_outsider(struct follower *follower, const struct lead *lead)
{
    struct vs_engine *engine = follower->engine;
    pid_t pid = lead->owner.pid;
    if (pid == getpid() || pid == getppid() || follower->outsiders == MOST_OUTSIDERS ||
        (lead->strength != FIRM && !is_worth_reading(engine, lead)))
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
    VS_PUSH(follower->tentatives, (struct vs_tentative){pid, lead->via});
    if (lead->strength == FIRM || (handle && is_blocked_by_another(handle->process)))
        vs_keep_outsider(follower->tentatives, pid);
    if (lead->strength == FIRM && handle && handle->process->error && geteuid() != 0)
        say_root_could_read(engine, handle->process);
}

static void follow(struct follower *follower, const struct lead *lead)
{
    pid_t pid = lead->owner.pid;
    if (lead->strength == FIRM)
        vs_keep_outsider(follower->tentatives, pid);
    size_t number = vs_index_find(&follower->pids, &pid, sizeof pid);
    if (number == SIZE_MAX) {
        add_outsider(follower, lead);
        return;
    }
    struct vs_process_handle *handle = follower->handles.items[number];
    if (handle)
        add_thread(follower, handle, lead->owner.tid);
}

static int firm_first(const void *left, const void *right)
{
    const struct lead *a = left, *b = right;
    return VS_COMPARE(b->strength, a->strength) ?: VS_COMPARE(a->owner.pid, b->owner.pid);
}

static void follow_all(struct follower *follower)
{
    for (gather_leads(follower); follower->leads.count; gather_leads(follower)) {
        VS_SORT(&follower->leads, firm_first);
        VS_EACH (lead, &follower->leads)
            follow(follower, lead);
    }
}

static bool has_findings(struct vs_snapshot *snapshot)
{
    vs_analyze(snapshot, 0);
    bool found = snapshot->findings.count;
    snapshot->findings.count = snapshot->caveats.count = 0;
    return found;
}

/* Any one writer can end a reader's wait. So while nothing is wrong, further ones would change nothing. */
static void find_all_owners_if_needed(struct follower *follower)
{
    struct vs_engine *engine = follower->engine;
    if (!follower->has_near_owners || !(follower->needs_all_owners || has_findings(engine->snapshot)))
        return;
    vs_wait_decoder_allow_near_owners(follower->decoder, false);
    VS_EACH (handle, &engine->handles)
        VS_EACH (thread, &(*handle)->process->threads)
            if (thread->wait && thread->wait->near_owners)
                vs_wait_decode(follower->decoder, (*handle)->process, (*handle)->space, thread);
    follow_all(follower);
}

void vs_follow_owners(struct vs_engine *engine, struct vs_wait_decoder *decoder, vs_tentatives *tentatives)
{
    struct follower follower = {.engine = engine, .decoder = decoder, .tentatives = tentatives};
    VS_EACH (handle, &engine->handles)
        note_process(&follower, (*handle)->process->pid, *handle);
    VS_EACH (process, &engine->snapshot->processes)
        note_process(&follower, (*process)->pid, NULL);
    follow_all(&follower);
    find_all_owners_if_needed(&follower);
    vs_owner_sets_free(&follower.owner_sets);
    vs_index_free(&follower.followed_sets);
    vs_index_free(&follower.pids);
    free(follower.handles.items);
    free(follower.leads.items);
    vs_index_free(&follower.followed);
}
