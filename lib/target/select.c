/* From the targets on a command line to processes. */
#include "vstack/base/index.h"
#include "vstack/target/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

struct selector {
    struct vs_watchdog *watchdog;
    struct vs_selection *selection;
    struct vs_index positions; /* of PIDs in the selection */
    vs_process_list processes;
};

static void add(struct selector *self, struct vs_selected wanted, pid_t tid)
{
    size_t position = vs_index_bytes(&self->positions, &wanted.pid, sizeof wanted.pid);
    bool is_new = position == self->selection->processes.count;
    if (is_new)
        VS_PUSH(&self->selection->processes, wanted);
    struct vs_selected *selected = &self->selection->processes.items[position];
    selected->named |= wanted.named;
    if (!tid)
        selected->tids.count = 0;
    else if ((is_new || selected->tids.count) && !vs_find_pid(&selected->tids, tid))
        VS_PUSH(&selected->tids, tid);
}

/* The process that a thread belongs to. An ID that means nothing is left for the listing to report. */
static pid_t process_of(pid_t id)
{
    char path[32], status[512];
    (void)snprintf(path, sizeof path, "/proc/%d/status", id);
    vs_read_small(AT_FDCWD, path, status, sizeof status);
    int64_t pid = vs_field_number(status, "Tgid");
    return pid > 0 ? (pid_t)pid : id;
}

static struct vs_error *add_id(struct selector *self, pid_t id, pid_t tid, const char *pidfile)
{
    pid_t pid = process_of(id);
    if (vs_is_own_process(pid))
        return vs_error_new("cannot read %d: that is vstack's own process", id);
    if (!tid && pid != id)
        tid = id;
    add(self, (struct vs_selected){.pid = pid, .named = true, .origin = pidfile}, tid);
    return NULL;
}

/* The PID is kept in the target, for a pipe can be read only once. */
static struct vs_error *add_pidfile(struct selector *self, struct vs_target *target)
{
    struct vs_error *error = target->pid ? NULL : vs_pidfile_read(self->watchdog, target->text, &target->pid);
    return error ?: add_id(self, target->pid, 0, target->text);
}

/* A NULL name matches all. */
static struct vs_error *add_by_name(struct selector *self, const char *name)
{
    struct vs_error *error = self->processes.count ? NULL : vs_process_list_read(&self->processes);
    bool found = false;
    VS_EACH (entry, &self->processes) {
        if (name && !vs_process_is_called(self->watchdog, entry, name))
            continue;
        add(self, (struct vs_selected){.pid = entry->pid}, 0);
        found = true;
    }
    if (error || found || !name)
        return error;
    return vs_error_hint(vs_error_new("cannot find \"%s\": no process has that name", name),
                         "the name must be whole, as `ps -e -o comm` shows it");
}

static struct vs_error *add_target(struct selector *self, struct vs_target *target)
{
    switch (target->kind) {
    case VS_TARGET_PID:
        return add_id(self, target->pid, target->tid, NULL);
    case VS_TARGET_PIDFILE:
        return add_pidfile(self, target);
    case VS_TARGET_NAME:
        return add_by_name(self, target->text);
    case VS_TARGET_ALL:
        return add_by_name(self, NULL);
    default:
        return NULL;
    }
}

static int compare_by_parent(const void *left, const void *right)
{
    const struct vs_process_entry *a = left, *b = right;
    return VS_COMPARE(a->ppid, b->ppid) ?: VS_COMPARE(a->pid, b->pid);
}

static struct vs_error *add_descendants(struct selector *self)
{
    struct vs_error *error = self->processes.count ? NULL : vs_process_list_read(&self->processes);
    VS_SORT(&self->processes, compare_by_parent);
    VS_CLEANUP(vs_index_free) struct vs_index parents = {0};
    VS_VEC(const struct vs_process_entry *) first_children = {0};
    VS_EACH (entry, &self->processes)
        if (vs_index_bytes(&parents, &entry->ppid, sizeof entry->ppid) == first_children.count)
            VS_PUSH(&first_children, entry);
    /* The list grows as it is walked, a generation at a time. */
    for (size_t i = 0; i < self->selection->processes.count; i++) {
        pid_t parent = self->selection->processes.items[i].pid;
        size_t number = vs_index_bytes(&parents, &parent, sizeof parent);
        if (number >= first_children.count)
            continue;
        const struct vs_process_entry *end = self->processes.items + self->processes.count;
        for (const struct vs_process_entry *child = first_children.items[number]; child < end && child->ppid == parent;
             child++)
            add(self, (struct vs_selected){.pid = child->pid}, 0);
    }
    free(first_children.items);
    return error;
}

static void report(struct vs_arena *arena, vs_notices *notices, struct vs_selection *selection, struct vs_error *error)
{
    if (!error)
        return;
    vs_notice_add_error(arena, notices, error);
    selection->failed = true;
}

static bool names_a_process(const struct vs_run_options *options)
{
    VS_EACH (target, &options->targets)
        if (target->kind != VS_TARGET_FILE)
            return true;
    return false;
}

void vs_select(const struct vs_run_options *options, struct vs_watchdog *watchdog, struct vs_arena *arena,
               vs_notices *notices, struct vs_selection *selection)
{
    *selection = (struct vs_selection){0};
    if (names_a_process(options))
        report(arena, notices, selection, vs_check_proc_namespace());
    if (selection->failed)
        return;
    struct selector self = {.watchdog = watchdog, .selection = selection};
    VS_EACH (target, &options->targets)
        report(arena, notices, selection, add_target(&self, target));
    if (options->tree && selection->processes.count)
        report(arena, notices, selection, add_descendants(&self));
    vs_index_free(&self.positions);
    free(self.processes.items);
}

void vs_selection_free(struct vs_selection *selection)
{
    VS_EACH (selected, &selection->processes)
        free(selected->tids.items);
    free(selection->processes.items);
}
