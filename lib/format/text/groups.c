/* Groups of threads: each with its stack, or each on one line. */
#include "dump.h"
#include "format/short_name.h"
#include "vstack/base/index.h"

#include <string.h>

enum {
    RUNS_SHOWN = 4,
    NAMES_SHOWN = 16,
    PARTS_SHOWN = 5,
    OBJECT_ROOM = 32,
};

static size_t count_processes(const vs_thread_refs *members)
{
    VS_CLEANUP(vs_index_free) struct vs_index processes = {0};
    VS_EACH (member, members)
        vs_index_pointer(&processes, member->process);
    return processes.count;
}

static void put_home(struct vs_out *out, const vs_thread_refs *members)
{
    const struct vs_process *process = members->items->process;
    if (process->kernel) {
        vs_out_text(out, " of the kernel");
        return;
    }
    const struct vs_thread *first = members->items->thread;
    size_t count = count_processes(members);
    bool needs_name = process->name && (vs_title_of(members->items) || !vs_same_text(process->name, first->name));
    bool needs_pid = count == 1 && (members->count > 1 || first->tid != process->pid);
    vs_out_text(out, count > 1 || needs_name || needs_pid ? " of" : "");
    if (count > 1)
        vs_out_printf(out, " %zu", count);
    if (needs_pid)
        vs_out_printf(out, " PID %d", process->pid);
    if (needs_name) {
        vs_out_char(out, ' ');
        vs_out_safe(out, process->name);
    }
    vs_out_text(out, count > 1 ? " processes" : "");
    vs_out_text(out, process->outsider ? " (not a target)" : "");
}

static void put_who(struct vs_dump_terminal *dump, const struct vs_group *group)
{
    struct vs_terminal *terminal = &dump->terminal;
    struct vs_out *out = &terminal->text;
    const vs_thread_refs *members = &group->members;
    vs_terminal_style(terminal, group->role <= VS_ROLE_CULPRIT ? VS_STYLE_ALARM : VS_STYLE_STRONG);
    if (members->count == 1)
        vs_out_text(out, "Thread ");
    else
        vs_out_printf(out, "%zu threads ", members->count);
    vs_out_tids(out, members, terminal->verbose ? SIZE_MAX : RUNS_SHOWN);
    vs_out_text(out, members->items->thread->name || members->items->thread->runtime_name ? " " : "");
    vs_out_names(out, members, terminal->verbose ? SIZE_MAX : NAMES_SHOWN);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    if (dump->snapshot->processes.count - dump->brief_outsiders.count > 1)
        put_home(out, members);
}

/* Separates the clauses that follow a heading. */
static void begin_clause(struct vs_out *out, const char **separator)
{
    vs_out_text(out, *separator);
    *separator = ", ";
}

/* One thread that has slept far longer than its fellows is often the one that is stuck. */
static void put_sleeper(struct vs_out *out, const vs_thread_refs *members)
{
    const struct vs_thread *longest = members->items->thread;
    int64_t second = 0;
    for (size_t i = 1; i < members->count; i++) {
        const struct vs_thread *thread = members->items[i].thread;
        second = VS_MAX(second, VS_MIN(thread->last_ran_ms, longest->last_ran_ms));
        if (thread->last_ran_ms > longest->last_ran_ms)
            longest = thread;
    }
    if (members->count > 1 && longest->last_ran_ms / 2 - 500 > second)
        vs_out_printf(out, " (longest: %d)", longest->tid);
}

static void put_activity(struct vs_out *out, const vs_thread_refs *members)
{
    const struct vs_thread *thread = members->items->thread;
    double user = 0, system = 0;
    VS_EACH (member, members) {
        user += 100 * member->thread->user_cpu;
        system += 100 * member->thread->system_cpu;
    }
    vs_out_text(out, thread->activity == VS_ACTIVITY_STILL ? "never ran while watched"
                                                           : vs_activity_names[thread->activity]);
    if (user + system >= 1)
        vs_out_printf(out, " (%.0f%% user and %.0f%% system CPU%s)", user, system, members->count > 1 ? " in all" : "");
    if (thread->hottest) {
        vs_out_text(out, ", mostly in ");
        vs_out_name(out, thread->hottest, VS_LONG_NAME);
    }
}

/* What a stopped thread had been waiting for is not what holds it now. */
static bool is_stopped_idle(const struct vs_thread *thread, bool verbose)
{
    return !verbose && vs_thread_is_stopped(thread) && !vs_thread_is_held_up(thread);
}

static void put_state(struct vs_out *out, const struct vs_group *group, bool verbose)
{
    const struct vs_thread *thread = group->members.items->thread;
    const char *state = vs_state_word(thread), *separator = ": ";
    if (group->role == VS_ROLE_FATAL) {
        begin_clause(out, &separator);
        vs_out_text(out, "took the fatal signal");
    }
    if (group->role == VS_ROLE_SUSPECT) {
        begin_clause(out, &separator);
        vs_out_text(out, "suspected of holding a lock");
    }
    if (state) {
        begin_clause(out, &separator);
        vs_out_printf(out, "%s ", state);
        if (vs_out_ages(out, &group->members))
            put_sleeper(out, &group->members);
        else
            out->size--;
    }
    if (thread->activity != VS_ACTIVITY_UNKNOWN) {
        begin_clause(out, &separator);
        put_activity(out, &group->members);
    }
    if (is_stopped_idle(thread, verbose)) {
        vs_out_text(out, thread->syscall.name ? " while in " : "");
        vs_out_safe(out, thread->syscall.name ?: "");
    } else if (thread->syscall.name || (thread->wait && thread->wait->kind != VS_WAIT_OTHER)) {
        begin_clause(out, &separator);
        vs_out_doing(out, group);
    }
    if (thread->wchan && !thread->kernel_frames.count && (thread->state == 'D' || !thread->frames.count)) {
        begin_clause(out, &separator);
        vs_out_text(out, "in the kernel's ");
        vs_out_safe(out, thread->wchan);
    }
}

static bool is_anonymous(const struct vs_wait *wait)
{
    return !wait->owners.count && wait->unnamed;
}

/* A pool in which each thread has a condition variable or a client of its own is not worth a line for each. */
static bool is_app_frame(const struct vs_group *group, const vs_thread_refs *part)
{
    const struct vs_wait *wait = part->items->thread->wait;
    size_t most = group->parts.items[0].count, least = group->parts.items[group->parts.count - 1].count;
    if (is_anonymous(wait) && most == least)
        return false;
    return part->count > 1 || wait->owners.count || group->parts.count <= PARTS_SHOWN;
}

static void put_parts(struct vs_terminal *terminal, const struct vs_group *group)
{
    size_t shown = 0, left_out = 0;
    VS_EACH (part, &group->parts) {
        const struct vs_thread *thread = part->items->thread;
        if (!terminal->verbose && (!is_app_frame(group, part) || shown == PARTS_SHOWN)) {
            left_out += part->count;
            continue;
        }
        shown++;
        vs_out_tids(&terminal->text, part, terminal->verbose ? SIZE_MAX : RUNS_SHOWN);
        if (part->count > 1)
            vs_out_printf(&terminal->text, " (%zu threads)", part->count);
        vs_out_char(&terminal->text, ' ');
        vs_out_wait(&terminal->text, thread, part->count > 1, VS_ESCAPE_TERMINAL);
        vs_terminal_shorten_names(terminal);
        vs_terminal_paragraph(terminal, 2, 6);
    }
    if (shown && left_out) {
        vs_out_printf(&terminal->text, "and %zu more thread%s; -v lists every wait", left_out, vs_plural(left_out));
        vs_terminal_paragraph(terminal, 2, 6);
    }
}

/* With -v: the raw facts of one thread. */
static void put_details(struct vs_terminal *terminal, const struct vs_thread *thread)
{
    struct vs_out *out = &terminal->text;
    vs_terminal_style(terminal, VS_STYLE_FAINT);
    vs_out_printf(out, "capture: %s", vs_capture_names[thread->capture]);
    if (thread->pause_us > 0)
        vs_out_printf(out, ", paused for %lld us", (long long)thread->pause_us);
    if (thread->note && thread->complete) {
        vs_out_text(out, ", ");
        vs_out_safe(out, thread->note);
    }
    if (thread->syscall.name) {
        vs_out_text(out, "; call: ");
        vs_out_safe(out, thread->syscall.name);
        for (size_t i = 0; i < VS_COUNT(thread->syscall.args); i++) {
            vs_out_text(out, i ? ", " : "(");
            vs_out_hex(out, thread->syscall.args[i]);
        }
        vs_out_char(out, ')');
    }
    if (thread->wchan) {
        vs_out_text(out, "; wchan: ");
        vs_out_safe(out, thread->wchan);
    }
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_terminal_paragraph(terminal, 2, 6);
}

void vs_text_group_heading(struct vs_dump_terminal *dump, const struct vs_group *group)
{
    put_who(dump, group);
    put_state(&dump->terminal.text, group, dump->terminal.verbose);
    vs_terminal_shorten_names(&dump->terminal);
}

void vs_text_group(struct vs_dump_terminal *dump, const struct vs_group *group)
{
    struct vs_terminal *terminal = &dump->terminal;
    vs_text_group_heading(dump, group);
    vs_terminal_paragraph(terminal, 0, 4);
    if (group->parts.count > 1 && !is_stopped_idle(group->members.items->thread, terminal->verbose))
        put_parts(terminal, group);
    if (terminal->verbose && group->members.count == 1)
        put_details(terminal, group->members.items->thread);
    if (group->role == VS_ROLE_FATAL)
        vs_text_fatal_stack(terminal, group->members.items->thread, &group->members);
    else
        vs_text_stack(terminal, group->members.items->thread, &group->members);
}

/* The one thing that all members wait for, if it has a name and there is room for that. */
static bool put_object(struct vs_out *out, const struct vs_group *group, size_t room)
{
    const struct vs_wait *wait = group->members.items->thread->wait;
    if (!wait || !wait->object || wait->kind == VS_WAIT_SLEEP || is_anonymous(wait) || group->parts.count != 1)
        return false;
    VS_AUTOFREE char *object = vs_shorten_names_in(wait->object, OBJECT_ROOM);
    struct vs_wait brief = *wait;
    brief.object = object;
    brief.detail = NULL;
    size_t start = out->size;
    vs_out_wait_object(out, &brief, VS_ESCAPE_TERMINAL);
    if (out->size - start > room)
        out->size = start;
    return out->size > start;
}

/* The wait without its verb and its owners, else the system call or the state. */
static void fit_state(struct vs_out *out, const void *subject, size_t room)
{
    const struct vs_group *group = subject;
    const struct vs_thread *thread = group->members.items->thread;
    const struct vs_wait *wait = thread->wait;
    const char *kind = wait && wait->kind != VS_WAIT_OTHER ? vs_wait_kinds[wait->kind].name : thread->syscall.name;
    const char *state = thread->activity == VS_ACTIVITY_BUSY ? "busy"
                        : thread->state != 'S' || !kind      ? vs_state_word(thread)
                                                             : NULL;
    vs_out_text(out, state ?: "");
    size_t taken = state ? strlen(state) + strlen(": ") : 0;
    if (!kind || vs_thread_is_stopped(thread) || (state && taken + strlen(kind) > room))
        return;
    vs_out_text(out, state ? ": " : "");
    if (!put_object(out, group, room - taken))
        vs_out_safe(out, kind);
}

static void put_least_age(struct vs_out *out, const vs_thread_refs *members)
{
    const struct vs_thread *youngest = members->items->thread;
    bool known = true;
    VS_EACH (member, members) {
        known &= member->thread->state != 'R' && member->thread->last_ran_ms != VS_UNKNOWN;
        if (member->thread->last_ran_ms < youngest->last_ran_ms)
            youngest = member->thread;
    }
    vs_out_text(out,
                known ? vs_phrase_bounded_age(youngest->last_ran_ms, youngest->last_ran_is_lower_bound).text : "-");
}

static void put_overview_row(struct vs_terminal *terminal, const struct vs_group *group)
{
    const vs_thread_refs *members = &group->members;
    enum vs_style style = group->role <= VS_ROLE_CULPRIT ? VS_STYLE_ALARM : VS_STYLE_PLAIN;
    vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_STRONG), members->count);
    vs_out_decimal(vs_terminal_cell(terminal, style), (uint64_t)members->items->thread->tid);
    vs_out_names(vs_terminal_cell(terminal, style), members, 1);
    put_least_age(vs_terminal_cell(terminal, VS_STYLE_PLAIN), members);
    vs_terminal_fitted_cell(terminal, VS_STYLE_PLAIN, fit_state, group);
    vs_terminal_fitted_cell(terminal, VS_STYLE_PLAIN, vs_fit_callers, members->items->thread);
}

void vs_text_overview(struct vs_dump_terminal *dump, size_t most)
{
    static const char *const headings[] = {"N", "TID", "NAME", "FOR", "WAIT", "WHERE"};
    struct vs_terminal *terminal = &dump->terminal;
    for (size_t i = 0; i < VS_COUNT(headings); i++)
        vs_out_text(vs_terminal_cell(terminal, VS_STYLE_FAINT), headings[i]);
    for (size_t i = 0; i < dump->groups.count && i < most; i++)
        put_overview_row(terminal, &dump->groups.items[i]);
    size_t left_out = 0;
    for (size_t i = most; i < dump->groups.count; i++)
        left_out += dump->groups.items[i].members.count;
    if (left_out)
        vs_out_printf(vs_terminal_remark(terminal, VS_STYLE_FAINT), "... and %zu more thread%s below", left_out,
                      vs_plural(left_out));
    vs_terminal_table(terminal, 0, "rlMrmE");
}
