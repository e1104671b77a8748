/* Which processes and threads there are, what they are called, and which of them are to be observed. */
#include "descriptors.h"
#include "vstack/target/target.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 15 /* the kernel cuts a process's name to this */
};

struct vs_profiled_process *vs_thread_table_process(const struct vs_thread_table *table, pid_t pid)
{
    struct vs_profiled_process *process;
    HASH_FIND_INT(table->processes, &pid, process);
    return process;
}

static struct vs_profiled_thread *find_thread(const struct vs_thread_table *table, pid_t tid)
{
    struct vs_profiled_thread *thread;
    HASH_FIND_INT(table->threads, &tid, thread);
    return thread;
}

static void name_process(const struct vs_thread_table *table, struct vs_profiled_process *process, const char *name)
{
    bool fits = !table->names.count || process->chosen;
    VS_EACH (wanted, &table->names)
        fits |= name && strncmp(name, *wanted, LONGEST_NAME) == 0;
    process->name = name;
    process->wanted = process->member && fits;
}

struct vs_profiled_process *vs_thread_table_add_process(struct vs_profiler *profiler, pid_t pid, bool member)
{
    struct vs_thread_table *table = &profiler->table;
    if (member)
        vs_perf_mark_target(profiler->perf, pid, true);
    struct vs_profiled_process *process = vs_calloc(1, sizeof *process);
    process->pid = pid;
    process->member = member;
    name_process(table, process, NULL);
    HASH_ADD_INT(table->processes, pid, process);
    return process;
}

static struct vs_profiled_thread *add_thread(struct vs_thread_table *table, struct vs_profiled_process *process,
                                             pid_t tid)
{
    struct vs_profiled_thread *thread = vs_calloc(1, sizeof *thread);
    *thread = (struct vs_profiled_thread){.tid = tid, .process = process, .schedstat = -1};
    HASH_ADD_INT(table->threads, tid, thread);
    VS_PUSH(&process->threads, thread);
    return thread;
}

static void retire_space(struct vs_profiler *profiler, struct vs_profiled_process *process)
{
    struct vs_thread_table *table = &profiler->table;
    if (!process->space)
        return;
    vs_runtime_free(process->runtime);
    process->runtime = NULL;
    process->next_search = process->search_gap = 0;
    if (table->busy_space == process->space)
        table->busy_space = NULL;
    vs_space_close_fds(process->space);
    if (!profiler->engine.symbolizer || !vs_symbolizer_release(profiler->engine.symbolizer, process->space))
        VS_PUSH(&table->retired, process->space);
    else
        vs_space_free(process->space);
    process->space = NULL;
}

/* It may be that of a runtime. */
static void add_mapping(struct vs_profiled_process *process, const struct vs_mapping *mapping)
{
    vs_space_add(process->space, mapping);
    if (!mapping->inode)
        return;
    process->next_search -= process->search_gap;
    process->search_gap = 0;
}

static void remove_thread(struct vs_profiler *profiler, struct vs_profiled_thread *thread)
{
    struct vs_thread_table *table = &profiler->table;
    if (thread->tid != thread->process->pid && table->descendants)
        vs_perf_mark_target(profiler->perf, thread->tid, false);
    HASH_DEL(table->threads, thread); // NOLINT(clang-analyzer-*): it loses track of uthash's links
    table->latest = NULL;
    free(thread->told_path);
    free(thread);
}

static void remove_process(struct vs_profiler *profiler, struct vs_profiled_process *process)
{
    VS_EACH (thread, &process->threads)
        remove_thread(profiler, *thread);
    vs_descriptors_close(profiler, process, AT_FDCWD, INT32_MAX, INT64_MAX);
    retire_space(profiler, process);
    vs_perf_mark_target(profiler->perf, process->pid, false);
    HASH_DEL(profiler->table.processes, process);
    free(process->threads.items);
    free(process->only.items);
    free(process);
}

static void forget_thread(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time)
{
    struct vs_profiled_process *process = thread->process;
    profiler->ops->leave(profiler, thread, time);
    VS_EACH (other, &process->threads)
        if (*other == thread)
            *other = process->threads.items[--process->threads.count];
    remove_thread(profiler, thread);
    if (!process->threads.count)
        remove_process(profiler, process);
}

void vs_thread_table_remove(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time)
{
    if (thread->exited)
        return;
    profiler->ops->leave(profiler, thread, time);
    thread->exited = time;
    profiler->table.exits++;
    VS_PUSH(&profiler->table.departed, thread->tid);
}

void vs_thread_table_prune(struct vs_profiler *profiler, int64_t time)
{
    struct vs_thread_table *table = &profiler->table;
    size_t left = 0;
    VS_EACH (tid, &table->departed) {
        struct vs_profiled_thread *thread = find_thread(table, *tid);
        if (thread && thread->exited >= time)
            table->departed.items[left++] = *tid;
        else if (thread && thread->exited)
            forget_thread(profiler, thread, thread->exited);
    }
    table->departed.count = left;
}

/* Threads name themselves once they run, so what they did before is known by the new name too. */
static void rename_thread(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const char *name)
{
    if (vs_same_text(thread->name, name))
        return;
    struct vs_profiled_process *process = thread->process;
    thread->name = vs_aggregator_text(&profiler->aggregator, name);
    if (thread->record && thread->record->tid)
        thread->record->thread_name = thread->name;
    if (thread->tid != process->pid)
        return;
    name_process(&profiler->table, process, thread->name);
    VS_EACH (sibling, &process->threads)
        if ((*sibling)->record && (*sibling)->record->tid)
            (*sibling)->record->process_name = thread->name;
}

/* The thread under this ID, which may have passed from one process to another unseen. */
static struct vs_profiled_thread *thread_in(struct vs_profiler *profiler, struct vs_profiled_process *process,
                                            pid_t tid)
{
    struct vs_profiled_thread *thread = find_thread(&profiler->table, tid);
    if (thread && thread->process == process)
        return thread;
    if (thread)
        forget_thread(profiler, thread, vs_now());
    return add_thread(&profiler->table, process, tid);
}

static void read_name(struct vs_profiler *profiler, int tasks, struct vs_profiled_thread *thread)
{
    struct vs_stat stat;
    if (!thread->name && vs_stat_read(tasks, thread->tid, &stat))
        rename_thread(profiler, thread, stat.name);
}

void vs_thread_table_list_threads(struct vs_profiler *profiler, struct vs_profiled_process *process)
{
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(process->pid);
    vs_pids tids = {0};
    vs_proc_list(tasks, ".", &tids);
    VS_EACH (tid, &tids)
        read_name(profiler, tasks, thread_in(profiler, process, *tid));
    free(tids.items);
}

static bool takes_child_of(const struct vs_thread_table *table, pid_t ppid, pid_t pid)
{
    const struct vs_profiled_process *parent = vs_thread_table_process(table, ppid);
    if (vs_is_own_process(pid))
        return false;
    return table->everyone || (table->descendants && parent && parent->member);
}

bool vs_thread_table_descends(const struct vs_thread_table *table, pid_t pid)
{
    const struct vs_profiled_process *known;
    struct vs_stat stat;
    while (!(known = vs_thread_table_process(table, pid))) {
        VS_AUTOCLOSE int tasks = vs_proc_open_tasks(pid);
        if (!vs_stat_read(tasks, pid, &stat))
            return false;
        pid = stat.ppid;
    }
    return known->member;
}

/* A thread that no sideband records told of: it began before the events did, or belongs to no target. */
static struct vs_profiled_thread *add_unannounced(struct vs_profiler *profiler, pid_t pid, pid_t tid)
{
    struct vs_thread_table *table = &profiler->table;
    struct vs_profiled_process *process = vs_thread_table_process(table, pid);
    VS_AUTOCLOSE int tasks = !process || process->member ? vs_proc_open_tasks(pid) : -1;
    if (!process) {
        struct vs_stat stat = {0};
        vs_stat_read(tasks, pid, &stat);
        bool inherited_events = table->descendants && !profiler->host_wide;
        process = vs_thread_table_add_process(profiler, pid, inherited_events || takes_child_of(table, stat.ppid, pid));
        read_name(profiler, tasks, thread_in(profiler, process, pid));
    }
    struct vs_profiled_thread *thread = thread_in(profiler, process, tid);
    read_name(profiler, tasks, thread);
    return thread;
}

bool vs_thread_table_wants(const struct vs_profiled_thread *thread)
{
    bool chosen = !thread->process->only.count;
    VS_EACH (tid, &thread->process->only)
        chosen |= *tid == thread->tid;
    return chosen && thread->process->wanted && !thread->process->at_gate;
}

/* NULL if it is not to be observed. */
static struct vs_profiled_thread *wanted_thread(struct vs_profiler *profiler, pid_t pid, pid_t tid)
{
    struct vs_thread_table *table = &profiler->table;
    if (pid <= 0 || tid <= 0)
        return NULL;
    struct vs_profiled_thread *thread = table->latest;
    if (!thread || thread->tid != tid)
        thread = find_thread(table, tid);
    if (!thread || thread->process->pid != pid)
        thread = add_unannounced(profiler, pid, tid);
    table->latest = thread;
    return vs_thread_table_wants(thread) ? thread : NULL;
}

struct vs_profile_thread *vs_thread_table_record(struct vs_profiler *profiler, struct vs_profiled_thread *thread)
{
    const struct vs_profiled_process *process = thread->process;
    if (!thread->record)
        thread->record = vs_aggregator_thread(&profiler->aggregator, (struct vs_id){process->pid, thread->tid},
                                              process->name, thread->name);
    return thread->record;
}

struct vs_address_space *vs_thread_table_space(struct vs_profiler *profiler, struct vs_profiled_process *process)
{
    if (!process->space && !process->space_tried)
        vs_error_free(vs_space_open(profiler->engine.modules, process->pid, 0, &process->space));
    process->space_tried = true;
    if (profiler->table.busy_space != process->space)
        vs_space_close_fds(profiler->table.busy_space);
    return profiler->table.busy_space = process->space;
}

static bool needs_spaces(const struct vs_profiler *profiler)
{
    return profiler->asked->kind != VS_COUNT_SYSCALLS || profiler->asked->stacks;
}

static struct vs_profiled_process *on_new_process(struct vs_profiler *profiler, const struct vs_perf_record *record)
{
    struct vs_thread_table *table = &profiler->table;
    struct vs_profiled_process *parent = vs_thread_table_process(table, record->parent.pid);
    bool member = takes_child_of(table, record->parent.pid, record->pid);
    struct vs_profiled_process *child = vs_thread_table_add_process(profiler, record->pid, member);
    table->children_left_out += !member && parent && parent->wanted;
    if (!parent || !member)
        return child;
    name_process(table, child, parent->name);
    child->probed = parent->probed && !parent->probed_through;
    vs_descriptors_inherit(parent, child);
    if (needs_spaces(profiler) && vs_thread_table_space(profiler, parent))
        child->space = vs_space_fork(parent->space, child->pid);
    return child;
}

static void on_fork(struct vs_profiler *profiler, const struct vs_perf_record *record)
{
    struct vs_thread_table *table = &profiler->table;
    struct vs_profiled_thread *thread = find_thread(table, record->tid);
    if (thread && !thread->exited)
        return; /* it was found in /proc first, or told of twice */
    if (thread)
        forget_thread(profiler, thread, record->time);

    struct vs_profiled_process *process = vs_thread_table_process(table, record->pid);
    if (!process && record->pid == record->tid)
        process = on_new_process(profiler, record);
    const struct vs_profiled_thread *creator = find_thread(table, record->parent.tid);
    if (process)
        rename_thread(profiler, add_thread(table, process, record->tid), creator ? creator->name : NULL);
}

static void on_exec(struct vs_profiler *profiler, struct vs_profiled_process *process,
                    const struct vs_perf_record *record)
{
    /* The thread that called exec takes the process's ID, whichever it had. */
    struct vs_profiled_thread *survivor = thread_in(profiler, process, process->pid);
    VS_EACH (thread, &process->threads) {
        if (*thread != survivor)
            vs_thread_table_remove(profiler, *thread, record->time);
        (*thread)->record = NULL;
    }
    process->at_gate = false;
    survivor->exited = 0;
    survivor->name = NULL;
    rename_thread(profiler, survivor, record->name);
    /* Programs are given the first three descriptors. Of the others, no record tells which are closed now. */
    vs_descriptors_close(profiler, process, STDERR_FILENO + 1, INT32_MAX, record->time);
    retire_space(profiler, process);
    if (process->member && needs_spaces(profiler))
        process->space = vs_space_empty(profiler->engine.modules, process->pid);
}

void vs_thread_table_renew(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const char *name)
{
    if (thread->tid == thread->process->pid && !vs_same_text(thread->name, name)) {
        retire_space(profiler, thread->process);
        thread->process->space_tried = false;
    }
    rename_thread(profiler, thread, name);
}

static void on_sideband(struct vs_profiler *profiler, const struct vs_perf_record *record)
{
    if (record->pid <= 0 || record->tid <= 0)
        return;
    struct vs_profiled_process *process = vs_thread_table_process(&profiler->table, record->pid);
    struct vs_profiled_thread *thread = find_thread(&profiler->table, record->tid);
    if (record->type == VS_PERF_FORK)
        on_fork(profiler, record);
    else if (record->type == VS_PERF_EXEC && process)
        on_exec(profiler, process, record);
    else if (record->type == VS_PERF_MAPPING && process && process->space)
        add_mapping(process, &record->mapping);
    else if (record->type == VS_PERF_NAME && thread)
        rename_thread(profiler, thread, record->name);
    else if (record->type == VS_PERF_EXIT && thread)
        vs_thread_table_remove(profiler, thread, record->time);
}

static void take_record(void *context, const struct vs_perf_record *record)
{
    struct vs_profiler *profiler = context;
    if (record->type == VS_PERF_SAMPLE) {
        struct vs_profiled_thread *thread = wanted_thread(profiler, record->pid, record->tid);
        if (thread)
            profiler->ops->sample(profiler, thread, record);
        return;
    }
    profiler->throttled |= record->type == VS_PERF_THROTTLED;
    if (profiler->ops->sideband)
        profiler->ops->sideband(profiler, record);
    on_sideband(profiler, record);
}

void vs_profiler_read(struct vs_profiler *profiler, int64_t horizon)
{
    if (profiler->perf)
        vs_perf_read(profiler->perf, horizon, take_record, profiler);
}

void vs_thread_table_destroy(struct vs_profiler *profiler)
{
    struct vs_thread_table *table = &profiler->table;
    vs_descriptors_settle(profiler, INT64_MAX);
    struct vs_profiled_process *process, *next;
    HASH_ITER (hh, table->processes, process, next)
        remove_process(profiler, process);
    VS_EACH (space, &table->retired)
        vs_space_free(*space);
    free(table->retired.items);
    free(table->departed.items);
    free(table->names.items);
    free(table->selecting.targets.items);
}
