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

static void admit(struct vs_observer *observer, pid_t pid, const vs_pids *only)
{
    struct vs_observed_process *process = vs_roster_process(&observer->roster, pid);
    if (process)
        return;
    process = vs_roster_add_process(observer, pid, true);
    process->chosen = !observer->roster.everyone && !observer->asked->program;
    VS_EACH (tid, only)
        VS_PUSH(&process->only, *tid);
    vs_roster_list_threads(observer, process);
}

static bool select_targets(struct vs_observer *observer, struct vs_arena *arena, vs_notices *notices)
{
    struct vs_selection selection = {0};
    vs_select(&observer->roster.selecting, observer->guard, arena, notices, &selection);
    bool failed = selection.failed;
    VS_EACH (selected, &selection.processes) {
        struct vs_error *absence = selected->named ? check_alive(selected) : NULL;
        failed |= absence != NULL;
        if (absence)
            vs_notice_add_error(arena, notices, absence);
        else
            admit(observer, selected->pid, &selected->tids);
    }
    vs_selection_free(&selection);
    return !failed;
}

void vs_roster_select_again(struct vs_observer *observer)
{
    const struct vs_roster *roster = &observer->roster;
    if (!roster->everyone && !roster->descendants)
        return;
    struct vs_arena *scratch = vs_arena_new();
    select_targets(observer, scratch, &(vs_notices){0});
    vs_arena_free(scratch);
}

bool vs_roster_open(struct vs_observer *observer)
{
    struct vs_roster *roster = &observer->roster;
    pid_t command = observer->board->launch.pid;
    VS_EACH (target, &observer->options.targets)
        roster->everyone |= target->kind == VS_TARGET_ALL;
    roster->descendants = observer->options.tree || command;
    roster->selecting = (struct vs_run_options){.tree = roster->descendants};
    VS_EACH (target, &observer->options.targets) {
        bool is_name = target->kind == VS_TARGET_NAME, only_narrows = is_name && (roster->everyone || command);
        if (!only_narrows)
            VS_PUSH(&roster->selecting.targets, *target);
        /* A server's new workers have its name too. */
        if (only_narrows || (is_name && !observer->options.tree)) {
            VS_PUSH(&roster->names, target->text);
            roster->descendants = true;
        }
    }
    if (command) {
        VS_PUSH(&roster->selecting.targets, (struct vs_target){.kind = VS_TARGET_PID, .pid = command});
        admit(observer, command, &(vs_pids){0});
    }
    if (!command || observer->board->launch.open)
        observer->profile->partial |= !select_targets(observer, observer->profile->arena, &observer->profile->notices);
    return roster->processes || roster->everyone;
}

int vs_observer_mark_targets(struct vs_observer *observer)
{
    const struct vs_roster *roster = &observer->roster;
    int status =
        vs_perf_keep_targets(observer->perf, HASH_COUNT(roster->processes), roster->descendants || roster->everyone);
    VS_EACH_PROCESS (process, roster)
        vs_perf_mark_target(observer->perf, process->pid, process->member);
    return status;
}

bool vs_observer_wants_cpu(const struct vs_observer *observer, int cpu)
{
    bool wanted = !observer->asked->cpus.count;
    VS_EACH (item, &observer->asked->cpus)
        wanted |= *item == cpu;
    return wanted;
}

bool vs_observer_has_targets(const struct vs_observer *observer)
{
    if (observer->asked->program)
        return is_alive(observer->board->launch.pid, 0);
    if (observer->roster.everyone)
        return true;
    VS_EACH_PROCESS (process, &observer->roster)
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

static void refuse(struct vs_observed_process *process, int code, struct refusals *refusals)
{
    process->member = process->wanted = false;
    if (!refusals->count++) {
        refusals->first = process->pid;
        refusals->code = code;
    }
}

static struct vs_error *describe_refusals(const struct refusals *refusals)
{
    struct vs_error *cause = vs_explain_refusal(refusals->first, refusals->code);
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
static int attach_process(struct vs_observer *observer, struct vs_observed_process *process, enum vs_perf_reach reach)
{
    VS_STEP(step, observer->guard, "attaching perf events to %d", process->pid);
    if (step.banned)
        return -ETIMEDOUT;
    int count = 0;
    VS_EACH (item, &process->threads) {
        struct vs_observed_thread *thread = *item;
        if (thread->attached || (process->only.count && !vs_roster_wants(thread)))
            continue;
        int status = vs_perf_attach(observer->perf, thread->tid, reach);
        if (status < 0 && status != -ESRCH)
            return status;
        thread->attached = true;
        process->at_gate = reach == VS_PERF_AFTER_EXEC;
        count++;
    }
    return count;
}

/* A thread that starts meanwhile inherits the events only if its creator had them, so the list is read again. */
static void attach_threads(struct vs_observer *observer, struct refusals *refusals)
{
    bool at_gate = observer->asked->program && !observer->board->launch.open;
    enum vs_perf_reach reach = at_gate ? VS_PERF_AFTER_EXEC : VS_PERF_THREAD;
    for (int pass = 0, found = 1; found && pass < (at_gate ? 1 : MOST_PASSES); pass++, reach = VS_PERF_LATE_THREAD) {
        found = 0;
        if (pass)
            vs_roster_select_again(observer);
        VS_EACH_PROCESS (process, &observer->roster) {
            if (process->member && pass)
                vs_roster_list_threads(observer, process);
            int status = process->member ? attach_process(observer, process, reach) : 0;
            if (status < 0)
                refuse(process, -status, refusals);
            found |= status > 0;
        }
    }
}

static bool is_cheaper_host_wide(const struct vs_observer *observer)
{
    size_t events = HASH_COUNT(observer->roster.threads) * vs_perf_attach_cost(observer->perf);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return observer->roster.everyone || events > MOST_EVENTS || events + SPARE_DESCRIPTORS > limit.rlim_cur;
}

static struct vs_error *start_events(struct vs_observer *observer, struct refusals *refusals)
{
    observer->host_wide = is_cheaper_host_wide(observer) && vs_perf_may_see_host();
    vs_perf_follow_forks(observer->perf, observer->roster.descendants || observer->roster.everyone);
    int status = observer->host_wide ? vs_perf_attach(observer->perf, -1, VS_PERF_HOST) : 0;
    if (status < 0)
        return vs_perf_refusal(-status, "cannot observe whole CPUs");
    if (!observer->host_wide)
        attach_threads(observer, refusals);
    vs_perf_start(observer->perf);
    return NULL;
}

/* Dumps take the right to trace, which Yama can withhold where the mappings may still be read. */
static int refusal_of_dumps(const struct vs_observer *observer, pid_t pid)
{
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(pid);
    return vs_probe_access(observer->guard, pid, tasks, pid);
}

/* Mappings are read once the news are on, so that none is missed; those of a whole host only when they are needed. */
static void read_spaces(struct vs_observer *observer, struct refusals *refusals)
{
    VS_EACH_PROCESS (process, &observer->roster) {
        if (!process->member)
            continue;
        struct vs_error *error = vs_space_open(observer->engine.modules, process->pid, 0, &process->space);
        vs_space_rest(process->space);
        int code = error ? error->code : observer->perf ? 0 : refusal_of_dumps(observer, process->pid);
        if (code == EACCES || code == EPERM)
            refuse(process, code, refusals);
        if (error)
            vs_error_free(error);
    }
}

static const char *describe_subject(const struct vs_observer *observer, const struct vs_observed_process *first,
                                    size_t count)
{
    struct vs_arena *arena = observer->profile->arena;
    if (observer->asked->program)
        return vs_arena_strdup(arena, observer->asked->program[0]);
    if (observer->roster.everyone && observer->host_wide)
        return "the whole host";
    if (count != 1)
        return vs_arena_format(arena, "%zu processes", count);
    if (first->only.count == 1)
        return vs_arena_format(arena, "%d/%d %s", first->pid, first->only.items[0], first->name ?: "");
    return vs_arena_format(arena, "%d %s", first->pid, first->name ?: "");
}

struct vs_error *vs_observer_attach(struct vs_observer *observer)
{
    struct refusals refusals = {0};
    struct vs_error *error = observer->perf ? start_events(observer, &refusals) : NULL;
    if (error)
        return error;
    if (!observer->roster.everyone || !observer->host_wide)
        read_spaces(observer, &refusals);

    const struct vs_observed_process *first = NULL;
    size_t count = 0;
    VS_EACH_PROCESS (process, &observer->roster)
        if (process->member && !count++)
            first = process;
    if (refusals.count && !count)
        return describe_refusals(&refusals);
    if (refusals.count) {
        observer->profile->partial = true;
        vs_observer_say(observer, describe_refusals(&refusals));
    }
    observer->board->subject = describe_subject(observer, first, count);
    return NULL;
}
