/* Which processes and threads there are, what they are called, and which of them are to be observed. */
#include "descriptors.h"
#include "vstack/target/target.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 15 /* the kernel cuts a process's name to this */
};

struct vs_observed_process *vs_roster_process(const struct vs_roster *roster, pid_t pid)
{
    struct vs_observed_process *process;
    HASH_FIND_INT(roster->processes, &pid, process);
    return process;
}

static struct vs_observed_thread *find_thread(const struct vs_roster *roster, pid_t tid)
{
    struct vs_observed_thread *thread;
    HASH_FIND_INT(roster->threads, &tid, thread);
    return thread;
}

static void name_process(const struct vs_roster *roster, struct vs_observed_process *process, const char *name)
{
    bool fits = !roster->names.count || process->chosen;
    VS_EACH (wanted, &roster->names)
        fits |= name && strncmp(name, *wanted, LONGEST_NAME) == 0;
    process->name = name;
    process->wanted = process->member && fits;
}

struct vs_observed_process *vs_roster_add_process(struct vs_observer *observer, pid_t pid, bool member)
{
    struct vs_roster *roster = &observer->roster;
    if (member)
        vs_perf_mark_target(observer->perf, pid, true);
    struct vs_observed_process *process = vs_calloc(1, sizeof *process);
    process->pid = pid;
    process->member = member;
    name_process(roster, process, NULL);
    HASH_ADD_INT(roster->processes, pid, process);
    return process;
}

static struct vs_observed_thread *add_thread(struct vs_roster *roster, struct vs_observed_process *process, pid_t tid)
{
    struct vs_observed_thread *thread = vs_calloc(1, sizeof *thread);
    *thread = (struct vs_observed_thread){.tid = tid, .process = process, .schedstat = -1};
    HASH_ADD_INT(roster->threads, tid, thread);
    VS_PUSH(&process->threads, thread);
    return thread;
}

static void retire_space(struct vs_observer *observer, struct vs_observed_process *process)
{
    struct vs_roster *roster = &observer->roster;
    if (!process->space)
        return;
    if (roster->busy_space == process->space)
        roster->busy_space = NULL;
    vs_space_rest(process->space);
    if (!observer->engine.symbolizer || !vs_symbolizer_release(observer->engine.symbolizer, process->space))
        VS_PUSH(&roster->retired, process->space);
    else
        vs_space_free(process->space);
    process->space = NULL;
}

static void remove_thread(struct vs_observer *observer, struct vs_observed_thread *thread)
{
    struct vs_roster *roster = &observer->roster;
    if (thread->tid != thread->process->pid && roster->descendants)
        vs_perf_mark_target(observer->perf, thread->tid, false);
    HASH_DEL(roster->threads, thread); // NOLINT(clang-analyzer-*): it loses track of uthash's links
    roster->latest = NULL;
    free(thread->told_path);
    free(thread);
}

static void remove_process(struct vs_observer *observer, struct vs_observed_process *process)
{
    VS_EACH (thread, &process->threads)
        remove_thread(observer, *thread);
    vs_descriptors_close(observer, process, AT_FDCWD, INT32_MAX, INT64_MAX);
    retire_space(observer, process);
    vs_perf_mark_target(observer->perf, process->pid, false);
    HASH_DEL(observer->roster.processes, process);
    free(process->threads.items);
    free(process->only.items);
    free(process);
}

static void forget_thread(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time)
{
    struct vs_observed_process *process = thread->process;
    if (observer->technique->leave)
        observer->technique->leave(observer, thread, time);
    VS_EACH (other, &process->threads)
        if (*other == thread)
            *other = process->threads.items[--process->threads.count];
    remove_thread(observer, thread);
    if (!process->threads.count)
        remove_process(observer, process);
}

void vs_roster_depart(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time)
{
    if (thread->exited)
        return;
    if (observer->technique->leave)
        observer->technique->leave(observer, thread, time);
    thread->exited = time;
    observer->roster.exits++;
    VS_PUSH(&observer->roster.departed, thread->tid);
}

void vs_roster_sweep(struct vs_observer *observer, int64_t time)
{
    struct vs_roster *roster = &observer->roster;
    size_t left = 0;
    VS_EACH (tid, &roster->departed) {
        struct vs_observed_thread *thread = find_thread(roster, *tid);
        if (thread && thread->exited >= time)
            roster->departed.items[left++] = *tid;
        else if (thread && thread->exited)
            forget_thread(observer, thread, thread->exited);
    }
    roster->departed.count = left;
}

/* Threads name themselves once they run, so what they did before is known by the new name too. */
static void rename_thread(struct vs_observer *observer, struct vs_observed_thread *thread, const char *name)
{
    if (vs_same_text(thread->name, name))
        return;
    struct vs_observed_process *process = thread->process;
    thread->name = vs_ledger_text(&observer->ledger, name);
    if (thread->task && thread->task->tid)
        thread->task->thread_name = thread->name;
    if (thread->tid != process->pid)
        return;
    name_process(&observer->roster, process, thread->name);
    VS_EACH (sibling, &process->threads)
        if ((*sibling)->task && (*sibling)->task->tid)
            (*sibling)->task->process_name = thread->name;
}

/* The thread under this ID, which may have passed from one process to another unseen. */
static struct vs_observed_thread *thread_in(struct vs_observer *observer, struct vs_observed_process *process,
                                            pid_t tid)
{
    struct vs_observed_thread *thread = find_thread(&observer->roster, tid);
    if (thread && thread->process == process)
        return thread;
    if (thread)
        forget_thread(observer, thread, vs_now());
    return add_thread(&observer->roster, process, tid);
}

static void read_name(struct vs_observer *observer, int tasks, struct vs_observed_thread *thread)
{
    struct vs_stat stat;
    if (!thread->name && vs_stat_read(tasks, thread->tid, &stat))
        rename_thread(observer, thread, stat.name);
}

void vs_roster_list_threads(struct vs_observer *observer, struct vs_observed_process *process)
{
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(process->pid);
    vs_pids tids = {0};
    vs_proc_list(tasks, ".", &tids);
    VS_EACH (tid, &tids)
        read_name(observer, tasks, thread_in(observer, process, *tid));
    free(tids.items);
}

static bool takes_child_of(const struct vs_roster *roster, pid_t ppid, pid_t pid)
{
    const struct vs_observed_process *parent = vs_roster_process(roster, ppid);
    if (vs_is_own_process(pid))
        return false;
    return roster->everyone || (roster->descendants && parent && parent->member);
}

bool vs_roster_descends(const struct vs_roster *roster, pid_t pid)
{
    const struct vs_observed_process *known;
    struct vs_stat stat;
    while (!(known = vs_roster_process(roster, pid))) {
        VS_AUTOCLOSE int tasks = vs_proc_open_tasks(pid);
        if (!vs_stat_read(tasks, pid, &stat))
            return false;
        pid = stat.ppid;
    }
    return known->member;
}

/* A thread that no news told of: it began before the events did, or belongs to no target. */
static struct vs_observed_thread *meet(struct vs_observer *observer, pid_t pid, pid_t tid)
{
    struct vs_roster *roster = &observer->roster;
    struct vs_observed_process *process = vs_roster_process(roster, pid);
    VS_AUTOCLOSE int tasks = !process || process->member ? vs_proc_open_tasks(pid) : -1;
    if (!process) {
        struct vs_stat stat = {0};
        vs_stat_read(tasks, pid, &stat);
        bool inherited_events = roster->descendants && !observer->host_wide;
        process = vs_roster_add_process(observer, pid, inherited_events || takes_child_of(roster, stat.ppid, pid));
        read_name(observer, tasks, thread_in(observer, process, pid));
    }
    struct vs_observed_thread *thread = thread_in(observer, process, tid);
    read_name(observer, tasks, thread);
    return thread;
}

bool vs_roster_wants(const struct vs_observed_thread *thread)
{
    bool chosen = !thread->process->only.count;
    VS_EACH (tid, &thread->process->only)
        chosen |= *tid == thread->tid;
    return chosen && thread->process->wanted && !thread->process->at_gate;
}

struct vs_observed_thread *vs_roster_thread(struct vs_observer *observer, pid_t pid, pid_t tid)
{
    struct vs_roster *roster = &observer->roster;
    if (pid <= 0 || tid <= 0)
        return NULL;
    struct vs_observed_thread *thread = roster->latest;
    if (!thread || thread->tid != tid)
        thread = find_thread(roster, tid);
    if (!thread || thread->process->pid != pid)
        thread = meet(observer, pid, tid);
    roster->latest = thread;
    return vs_roster_wants(thread) ? thread : NULL;
}

struct vs_task *vs_roster_task(struct vs_observer *observer, struct vs_observed_thread *thread)
{
    const struct vs_observed_process *process = thread->process;
    if (!thread->task)
        thread->task =
            vs_ledger_task(&observer->ledger, (struct vs_id){process->pid, thread->tid}, process->name, thread->name);
    return thread->task;
}

struct vs_space *vs_roster_space(struct vs_observer *observer, struct vs_observed_process *process)
{
    if (!process->space && !process->space_tried) {
        struct vs_error *error = vs_space_open(observer->engine.modules, process->pid, 0, &process->space);
        if (error)
            vs_error_free(error);
    }
    process->space_tried = true;
    if (observer->roster.busy_space != process->space)
        vs_space_rest(observer->roster.busy_space);
    return observer->roster.busy_space = process->space;
}

static bool needs_spaces(const struct vs_observer *observer)
{
    return observer->asked->kind != VS_COUNT_SYSCALLS || observer->asked->stacks;
}

static struct vs_observed_process *on_new_process(struct vs_observer *observer, const struct vs_perf_record *record)
{
    struct vs_roster *roster = &observer->roster;
    struct vs_observed_process *parent = vs_roster_process(roster, record->parent.pid);
    bool member = takes_child_of(roster, record->parent.pid, record->pid);
    struct vs_observed_process *child = vs_roster_add_process(observer, record->pid, member);
    roster->children_left_out += !member && parent && parent->wanted;
    if (!parent || !member)
        return child;
    name_process(roster, child, parent->name);
    child->probed = parent->probed && !parent->probed_through;
    vs_descriptors_inherit(parent, child);
    if (needs_spaces(observer) && vs_roster_space(observer, parent))
        child->space = vs_space_fork(parent->space, child->pid);
    return child;
}

static void on_fork(struct vs_observer *observer, const struct vs_perf_record *record)
{
    struct vs_roster *roster = &observer->roster;
    struct vs_observed_thread *thread = find_thread(roster, record->tid);
    if (thread && !thread->exited)
        return; /* it was found in /proc first, or told of twice */
    if (thread)
        forget_thread(observer, thread, record->time);

    struct vs_observed_process *process = vs_roster_process(roster, record->pid);
    if (!process && record->pid == record->tid)
        process = on_new_process(observer, record);
    const struct vs_observed_thread *creator = find_thread(roster, record->parent.tid);
    if (process)
        rename_thread(observer, add_thread(roster, process, record->tid), creator ? creator->name : NULL);
}

static void on_exec(struct vs_observer *observer, struct vs_observed_process *process,
                    const struct vs_perf_record *record)
{
    /* The thread that called exec takes the process's ID, whichever it had. */
    struct vs_observed_thread *survivor = thread_in(observer, process, process->pid);
    VS_EACH (thread, &process->threads) {
        if (*thread != survivor)
            vs_roster_depart(observer, *thread, record->time);
        (*thread)->task = NULL;
    }
    process->at_gate = false;
    survivor->exited = 0;
    survivor->name = NULL;
    rename_thread(observer, survivor, record->name);
    /* Programs are given the first three descriptors. Of the others, no record tells which are closed now. */
    vs_descriptors_close(observer, process, STDERR_FILENO + 1, INT32_MAX, record->time);
    retire_space(observer, process);
    if (process->member && needs_spaces(observer))
        process->space = vs_space_empty(observer->engine.modules, process->pid);
}

void vs_roster_renew(struct vs_observer *observer, struct vs_observed_thread *thread, const char *name)
{
    if (thread->tid == thread->process->pid && !vs_same_text(thread->name, name)) {
        retire_space(observer, thread->process);
        thread->process->space_tried = false;
    }
    rename_thread(observer, thread, name);
}

void vs_roster_news(struct vs_observer *observer, const struct vs_perf_record *record)
{
    if (record->pid <= 0 || record->tid <= 0)
        return;
    struct vs_observed_process *process = vs_roster_process(&observer->roster, record->pid);
    struct vs_observed_thread *thread = find_thread(&observer->roster, record->tid);
    if (record->type == VS_PERF_FORK)
        on_fork(observer, record);
    else if (record->type == VS_PERF_EXEC && process)
        on_exec(observer, process, record);
    else if (record->type == VS_PERF_MAPPING && process && process->space)
        vs_space_add(process->space, &record->mapping);
    else if (record->type == VS_PERF_NAME && thread)
        rename_thread(observer, thread, record->name);
    else if (record->type == VS_PERF_EXIT && thread)
        vs_roster_depart(observer, thread, record->time);
}

void vs_roster_destroy(struct vs_observer *observer)
{
    struct vs_roster *roster = &observer->roster;
    vs_descriptors_settle(observer, INT64_MAX);
    struct vs_observed_process *process, *next;
    HASH_ITER (hh, roster->processes, process, next)
        remove_process(observer, process);
    VS_EACH (space, &roster->retired)
        vs_space_free(*space);
    free(roster->retired.items);
    free(roster->departed.items);
    free(roster->names.items);
    free(roster->selecting.targets.items);
}
