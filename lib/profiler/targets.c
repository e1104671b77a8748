/* From the targets to running events. */
#include "profiler.h"
#include "vstack/target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 16384, /* past this, events for whole CPUs are cheaper than those for each thread */
    SPARE_DESCRIPTORS = 256,
    MOST_PASSES = 4,
};

#define MORE_FILES_HINT "raise the limit on open files (ulimit -n), or run vstack as root"

static bool is_alive(pid_t pid, pid_t tid)
{
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(pid);
    struct vs_stat stat;
    return vs_stat_read(tasks, tid ?: pid, &stat) && ((!tid && stat.threads > 1) || !strchr("ZX", stat.state));
}

static struct vs_error *check_alive(const struct vs_selected *selected)
{
    if (!is_alive(selected->pid, 0)) {
        VS_AUTOCLOSE int zombie = vs_proc_open(selected->pid);
        return vs_error_new("cannot observe %d: %s", selected->pid, zombie < 0 ? "no such process" : "it has exited");
    }
    VS_EACH (tid, &selected->tids)
        if (!is_alive(selected->pid, *tid))
            return vs_error_new("cannot observe %d/%d: no such thread", selected->pid, *tid);
    return NULL;
}

static void admit(struct vs_profiler *profiler, pid_t pid, const vs_pids *only)
{
    struct vs_profiled_process *process = vs_thread_table_process(&profiler->table, pid);
    if (process)
        return;
    process = vs_thread_table_add_process(profiler, pid, true);
    process->chosen = !profiler->table.everyone && !profiler->asked->program;
    VS_EACH (tid, only)
        VS_PUSH(&process->only, *tid);
    vs_thread_table_list_threads(profiler, process);
}

static bool select_targets(struct vs_profiler *profiler, struct vs_arena *arena, vs_notices *notices)
{
    struct vs_selection selection = {0};
    vs_select(&profiler->table.selecting, profiler->watchdog, arena, notices, &selection);
    bool failed = selection.failed;
    VS_EACH (selected, &selection.processes) {
        struct vs_error *absence = selected->named ? check_alive(selected) : NULL;
        failed |= absence != NULL;
        if (absence)
            vs_notice_add_error(arena, notices, absence);
        else
            admit(profiler, selected->pid, &selected->tids);
    }
    vs_selection_free(&selection);
    return !failed;
}

void vs_thread_table_select_again(struct vs_profiler *profiler)
{
    const struct vs_thread_table *table = &profiler->table;
    if (!table->everyone && !table->descendants)
        return;
    struct vs_arena *scratch = vs_arena_new();
    select_targets(profiler, scratch, &(vs_notices){0});
    vs_arena_free(scratch);
}

bool vs_thread_table_open(struct vs_profiler *profiler)
{
    struct vs_thread_table *table = &profiler->table;
    pid_t command = profiler->shared->launch.pid;
    VS_EACH (target, &profiler->options.targets)
        table->everyone |= target->kind == VS_TARGET_ALL;
    table->descendants = profiler->options.tree || command;
    table->selecting = (struct vs_run_options){.tree = table->descendants};
    VS_EACH (target, &profiler->options.targets) {
        bool is_name = target->kind == VS_TARGET_NAME, only_narrows = is_name && (table->everyone || command);
        if (!only_narrows)
            VS_PUSH(&table->selecting.targets, *target);
        /* A server's new workers have its name too. */
        if (only_narrows || (is_name && !profiler->options.tree)) {
            VS_PUSH(&table->names, target->text);
            table->descendants = true;
        }
    }
    if (command) {
        VS_PUSH(&table->selecting.targets, (struct vs_target){.kind = VS_TARGET_PID, .pid = command});
        admit(profiler, command, &(vs_pids){0});
    }
    if (!command || profiler->shared->launch.open)
        profiler->profile->partial |= !select_targets(profiler, profiler->profile->arena, &profiler->profile->notices);
    return table->processes || table->everyone;
}

int vs_profiler_mark_targets(struct vs_profiler *profiler)
{
    const struct vs_thread_table *table = &profiler->table;
    int status =
        vs_perf_keep_targets(profiler->perf, HASH_COUNT(table->processes), table->descendants || table->everyone);
    VS_EACH_PROCESS (process, table)
        vs_perf_mark_target(profiler->perf, process->pid, process->member);
    return status;
}

bool vs_profiler_wants_cpu(const struct vs_profiler *profiler, int cpu)
{
    bool wanted = !profiler->asked->cpus.count;
    VS_EACH (item, &profiler->asked->cpus)
        wanted |= *item == cpu;
    return wanted;
}

bool vs_profiler_has_targets(const struct vs_profiler *profiler)
{
    if (profiler->asked->program)
        return is_alive(profiler->shared->launch.pid, 0);
    if (profiler->table.everyone)
        return true;
    VS_EACH_PROCESS (process, &profiler->table)
        if (process->member && is_alive(process->pid, process->only.count == 1 ? process->only.items[0] : 0))
            return true;
    return false;
}

struct vs_error *vs_perf_refusal(int code, const char *what)
{
    struct vs_error *error = vs_error_errno(code, "%s", what);
    char level[16] = "";
    vs_read_small(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", level, sizeof level);
    if (code == ENOMEM)
        return vs_error_hint(error, "raise the limit on locked memory (ulimit -l), or run vstack as root");
    if (code == EMFILE)
        return vs_error_hint(error, MORE_FILES_HINT);
    if (!*level)
        return vs_error_hint(error, "the kernel must be built with CONFIG_PERF_EVENTS");
    if (code == EACCES && geteuid() != 0)
        return vs_error_hint(error, "kernel.perf_event_paranoid is %ld; run vstack as root, or with CAP_PERFMON",
                             strtol(level, NULL, 10));
    return vs_error_hint(error, "a container or sandbox must allow perf_event_open, and grant CAP_PERFMON");
}

/* The failures to reach a process, of which a host has many and only the first is told in full. */
struct refusals {
    size_t count;
    pid_t first;
    int code;
};

static void refuse(struct vs_profiled_process *process, int code, struct refusals *refusals)
{
    process->member = process->wanted = false;
    if (!refusals->count++) {
        refusals->first = process->pid;
        refusals->code = code;
    }
}

static struct vs_error *describe_refusals(const struct refusals *refusals)
{
    struct vs_error *cause = vs_explain_access_error(refusals->first, refusals->code);
    VS_AUTOFREE char *others = refusals->count > 1 ? vs_format(" and %zu more", refusals->count - 1) : NULL;
    struct vs_error *error = vs_error_new("cannot observe %d%s: %s", refusals->first, others ?: "", cause->message);
    if (refusals->code == EMFILE)
        vs_error_hint(error, MORE_FILES_HINT);
    else if (cause->hint)
        vs_error_hint(error, "%s", cause->hint);
    vs_error_free(cause);
    return error;
}

/* Returns how many threads are new, or -errno. */
static int attach_process(struct vs_profiler *profiler, struct vs_profiled_process *process, enum vs_perf_scope scope)
{
    VS_STEP(step, profiler->watchdog, "attaching perf events to %d", process->pid);
    if (step.banned)
        return -ETIMEDOUT;
    int count = 0;
    VS_EACH (item, &process->threads) {
        struct vs_profiled_thread *thread = *item;
        if (thread->attached || (process->only.count && !vs_thread_table_wants(thread)))
            continue;
        int status = vs_perf_attach(profiler->perf, thread->tid, scope);
        if (status < 0 && status != -ESRCH)
            return status;
        thread->attached = true;
        process->at_gate = scope == VS_PERF_AFTER_EXEC;
        count++;
    }
    return count;
}

/* A thread that starts meanwhile inherits the events only if its creator had them, so the list is read again. */
static void attach_threads(struct vs_profiler *profiler, struct refusals *refusals)
{
    bool at_gate = profiler->asked->program && !profiler->shared->launch.open;
    enum vs_perf_scope scope = at_gate ? VS_PERF_AFTER_EXEC : VS_PERF_THREAD;
    for (int pass = 0, found = 1; found && pass < (at_gate ? 1 : MOST_PASSES); pass++, scope = VS_PERF_LATE_THREAD) {
        found = 0;
        if (pass)
            vs_thread_table_select_again(profiler);
        VS_EACH_PROCESS (process, &profiler->table) {
            if (process->member && pass)
                vs_thread_table_list_threads(profiler, process);
            int status = process->member ? attach_process(profiler, process, scope) : 0;
            if (status < 0)
                refuse(process, -status, refusals);
            found |= status > 0;
        }
    }
}

static bool is_cheaper_host_wide(const struct vs_profiler *profiler)
{
    size_t events = HASH_COUNT(profiler->table.threads) * vs_perf_attach_cost(profiler->perf);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return profiler->table.everyone || events > MOST_EVENTS || events + SPARE_DESCRIPTORS > limit.rlim_cur;
}

static struct vs_error *start_events(struct vs_profiler *profiler, struct refusals *refusals)
{
    profiler->host_wide = is_cheaper_host_wide(profiler) && vs_perf_may_see_host();
    vs_perf_follow_forks(profiler->perf, profiler->table.descendants || profiler->table.everyone);
    int status = profiler->host_wide ? vs_perf_attach(profiler->perf, -1, VS_PERF_HOST) : 0;
    if (status < 0)
        return vs_perf_refusal(-status, "cannot observe whole CPUs");
    if (!profiler->host_wide)
        attach_threads(profiler, refusals);
    vs_perf_start(profiler->perf);
    return NULL;
}

/* Dumps take the right to trace, which Yama can withhold where the mappings may still be read. */
static int refusal_of_dumps(const struct vs_profiler *profiler, pid_t pid)
{
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(pid);
    return vs_probe_access(profiler->watchdog, pid, tasks, pid);
}

/* Mappings are read once the sideband records are on, so that none is missed; those of a whole host only when they are
 * needed. */
static void read_spaces(struct vs_profiler *profiler, struct refusals *refusals)
{
    VS_EACH_PROCESS (process, &profiler->table) {
        if (!process->member)
            continue;
        struct vs_error *error = vs_space_open(profiler->engine.modules, process->pid, 0, &process->space);
        vs_space_close_fds(process->space);
        int code = error ? error->code : profiler->perf ? 0 : refusal_of_dumps(profiler, process->pid);
        if (code == EACCES || code == EPERM)
            refuse(process, code, refusals);
        vs_error_free(error);
    }
}

static const char *describe_subject(const struct vs_profiler *profiler, const struct vs_profiled_process *first,
                                    size_t count)
{
    struct vs_arena *arena = profiler->profile->arena;
    if (profiler->asked->program)
        return vs_arena_strdup(arena, profiler->asked->program[0]);
    if (profiler->table.everyone && profiler->host_wide)
        return "the whole host";
    if (count != 1)
        return vs_arena_format(arena, "%zu processes", count);
    if (first->only.count == 1)
        return vs_arena_format(arena, "%d/%d %s", first->pid, first->only.items[0], first->name ?: "");
    return vs_arena_format(arena, "%d %s", first->pid, first->name ?: "");
}

struct vs_error *vs_profiler_attach(struct vs_profiler *profiler)
{
    struct refusals refusals = {0};
    struct vs_error *error = profiler->perf ? start_events(profiler, &refusals) : NULL;
    if (error)
        return error;
    if (!profiler->table.everyone || !profiler->host_wide)
        read_spaces(profiler, &refusals);

    const struct vs_profiled_process *first = NULL;
    size_t count = 0;
    VS_EACH_PROCESS (process, &profiler->table)
        if (process->member && !count++)
            first = process;
    if (refusals.count && !count)
        return describe_refusals(&refusals);
    if (refusals.count) {
        profiler->profile->partial = true;
        vs_profiler_say(profiler, describe_refusals(&refusals));
    }
    profiler->shared->subject = describe_subject(profiler, first, count);
    return NULL;
}
