/* What comes first: the findings, and what they do not cover. */
#include "vstack/analyze/verdict.h"
#include "dump.h"

#include <string.h>

enum {
    FINDINGS_SHOWN = 10,
    BUSY_SHOWN = 3,
};

static void put_findings(struct vs_dump_terminal *dump)
{
    struct vs_terminal *terminal = &dump->terminal;
    size_t count = dump->snapshot->findings.count;
    size_t shown = terminal->verbose ? count : VS_MIN(count, (size_t)FINDINGS_SHOWN);
    for (size_t rank = 0; rank < shown; rank++) {
        vs_terminal_blank(terminal);
        vs_text_finding_below(dump, rank,
                              rank && !terminal->verbose ? &dump->snapshot->findings.items[rank - 1] : NULL);
    }
    if (shown < count) {
        vs_terminal_blank(terminal);
        vs_out_printf(&terminal->text, "... and %zu more finding%s; -v lists them", count - shown,
                      vs_plural(count - shown));
        vs_terminal_paragraph(terminal, 0, 4);
    }
}

void vs_text_crash(struct vs_dump_terminal *dump, const struct vs_group *group)
{
    struct vs_terminal *terminal = &dump->terminal;
    vs_terminal_style(terminal, VS_STYLE_ALARM);
    vs_out_text(&terminal->text, "KILLED by ");
    vs_out_signal(&terminal->text, group->members.items->process->fatal_signal);
    vs_out_char(&terminal->text, ':');
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_char(&terminal->text, ' ');
    vs_out_who(&terminal->text, group);
    vs_out_text(&terminal->text, " took it in ");
    vs_out_crash_site(&terminal->text, group->members.items);
    vs_terminal_paragraph(terminal, 0, 4);
    vs_text_crash_details(terminal, group);
}

/* The cause of a core. Returns whether there was one. */
static bool put_fatal_signals(struct vs_dump_terminal *dump)
{
    size_t count = 0;
    for (; count < dump->groups.count && dump->groups.items[count].role == VS_ROLE_FATAL; count++) {
        vs_terminal_blank(&dump->terminal);
        vs_text_crash(dump, &dump->groups.items[count]);
    }
    return count;
}

/* "No findings. Threads: 1 running, 202 asleep." It must not read as a promise that there is no deadlock. */
static void put_census(struct vs_dump_terminal *dump)
{
    static const char states[] = "RDTtSIPZX";
    size_t counts[sizeof states] = {0}, exited = 0;
    VS_EACH (member, &dump->thread_index.members) {
        const struct vs_thread *thread = member->process->outsider ? NULL : member->thread;
        if (thread && thread->exited && thread->state != 'Z')
            exited++;
        else if (thread)
            counts[strchrnul(states, thread->state) - states]++;
    }
    struct vs_terminal *terminal = &dump->terminal;
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_text(&terminal->text, dump->snapshot->inconclusive ? "No verdict" : "No findings");
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    if (dump->snapshot->inconclusive)
        vs_out_text(&terminal->text, ": not all waits could be checked, so a deadlock is not ruled out");
    else if (dump->snapshot->min_age_ms)
        vs_out_printf(&terminal->text, " with --min-age %s", vs_phrase_age(dump->snapshot->min_age_ms).text);
    const char *separator = ". Threads: ";
    for (size_t i = 0; states[i]; i++) {
        if (!counts[i])
            continue;
        vs_out_printf(&terminal->text, "%s%zu %s", separator, counts[i],
                      vs_state_word(&(struct vs_thread){.state = states[i]}));
        separator = ", ";
    }
    if (exited)
        vs_out_printf(&terminal->text, "%s%zu exited", separator, exited);
    vs_out_char(&terminal->text, '.');
    vs_terminal_paragraph(terminal, 0, 4);
}

static bool is_busy(const struct vs_group *group)
{
    return group->role == VS_ROLE_ACTIVE && group->members.items->thread->activity == VS_ACTIVITY_BUSY;
}

static void put_busy_group(struct vs_terminal *terminal, const struct vs_group *group)
{
    const struct vs_thread *thread = group->members.items->thread;
    double share = 0;
    VS_EACH (member, &group->members)
        share += member->thread->user_cpu + member->thread->system_cpu;
    vs_text_label(terminal, "Busy:");
    vs_out_who(&terminal->text, group);
    vs_out_printf(&terminal->text, " used %.0f%% of a CPU, %s in ", 100 * share,
                  thread->hottest ? "mostly" : "last seen");
    if (thread->hottest)
        vs_out_name(&terminal->text, thread->hottest, VS_LONG_NAME);
    else
        vs_out_site(&terminal->text, thread);
    vs_terminal_paragraph(terminal, 0, 4);
}

/* A loop that is too long to pass for a spin is no finding, but it is what a watch is for. */
static void put_busy(struct vs_dump_terminal *dump)
{
    size_t shown = 0, left_out = 0;
    VS_EACH (group, &dump->groups) {
        if (!is_busy(group))
            continue;
        if (!shown && dump->snapshot->findings.count)
            vs_terminal_blank(&dump->terminal);
        if (shown++ < BUSY_SHOWN)
            put_busy_group(&dump->terminal, group);
        else
            left_out += group->members.count;
    }
    if (left_out)
        vs_out_printf(&dump->terminal.text, "... and %zu more busy thread%s", left_out, vs_plural(left_out));
    vs_terminal_paragraph(&dump->terminal, 0, 4);
}

/* A master only waits for its workers, so it looks well whatever they do. */
static const char *children_note(struct vs_arena *arena, const struct vs_snapshot *snapshot)
{
    size_t count = 0;
    pid_t pid = 0;
    VS_EACH (process, &snapshot->processes)
        if ((*process)->has_other_children && !count++)
            pid = (*process)->pid;
    if (!count)
        return NULL;
    return vs_arena_format(arena, "%s child processes that were not dumped; --tree adds them",
                           count == 1 ? vs_arena_format(arena, "PID %d has", pid)
                                      : vs_arena_format(arena, "%zu targets have", count));
}

/* All that makes the dump partial, in one sentence; or NULL. */
static const char *gaps_of(struct vs_arena *arena, const struct vs_dump_terminal *dump)
{
    const struct vs_snapshot *snapshot = dump->snapshot;
    size_t stackless = 0;
    VS_EACH (member, &dump->thread_index.members)
        stackless +=
            member->thread && !member->process->outsider && vs_thread_lacks_stack(member->process, member->thread);
    VS_CLEANUP(vs_out_discard) struct vs_out out = VS_OUT_MEMORY;
    if (snapshot->inconclusive && snapshot->findings.count)
        vs_out_text(&out, "not all waits could be checked, so findings may be missing or unproven");
    if (stackless)
        vs_out_printf(&out, "%s%zu thread%s no user stack", out.size ? "; " : "", stackless,
                      stackless == 1 ? " has" : "s have");
    if (snapshot->partial)
        vs_out_printf(&out, "%snot all that was asked for could be captured; %s why", out.size ? "; " : "",
                      dump->shows_notices ? "the notices below say" : "stderr says");
    return out.size ? vs_arena_strdup(arena, vs_out_string(&out)) : NULL;
}

static void put_notes(struct vs_dump_terminal *dump)
{
    const struct vs_snapshot *snapshot = dump->snapshot;
    struct vs_arena *arena = vs_arena_new();
    vs_strings notes = dump->terminal.verbose ? snapshot->caveats : vs_caveats_beyond_findings(arena, snapshot);
    const char *children = children_note(arena, snapshot), *gaps = gaps_of(arena, dump);
    if (snapshot->findings.count && (notes.count || children || gaps))
        vs_terminal_blank(&dump->terminal);
    vs_text_labelled(&dump->terminal, 0, "Note:", children);
    VS_EACH (note, &notes)
        vs_text_labelled(&dump->terminal, 0, "Note:", *note);
    vs_text_labelled(&dump->terminal, 0, "Partial:", gaps);
    vs_arena_free(arena);
}

void vs_text_verdict(struct vs_dump_terminal *dump)
{
    bool killed = put_fatal_signals(dump);
    if (dump->snapshot->findings.count) {
        put_findings(dump);
    } else if (dump->groups.count && !killed) {
        vs_terminal_blank(&dump->terminal);
        put_census(dump);
    }
    put_busy(dump);
    put_notes(dump);
}
