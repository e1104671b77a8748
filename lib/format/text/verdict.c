/* What comes first: the findings, and what they do not cover. */
#include "dump.h"

#include <ctype.h>
#include <string.h>

enum {
    FINDINGS_SHOWN = 10,
    CULPRITS_SHOWN = 16,
    CULPRIT_GROUPS_SHOWN = 6,
    VICTIM_GROUPS_SHOWN = 3,
};

/* The lines under a finding: groups of threads, or of one. */
struct cast {
    struct vs_arena *arena;
    vs_groups rows;
    size_t culprits_left_out;
};

void vs_text_finding(struct vs_terminal *terminal, const struct vs_finding *finding)
{
    struct vs_out *out = &terminal->text;
    vs_terminal_style(terminal, finding->proven ? VS_STYLE_ALARM : VS_STYLE_WARNING);
    for (const char *letter = vs_finding_kinds[finding->kind].name; *letter; letter++)
        vs_out_char(out, (char)toupper((unsigned char)*letter));
    vs_out_printf(out, " (%s", vs_finding_certainty(finding));
    if (finding->age_ms != VS_UNKNOWN && !vs_finding_kinds[finding->kind].age_in_summary)
        vs_out_printf(out, ", for %s", vs_phrase_bounded_age(finding->age_ms, true).text);
    vs_out_text(out, "):");
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_char(out, ' ');
    vs_out_safe(out, finding->summary);
    vs_terminal_shorten_names(terminal);
}

static void cast_one(struct cast *cast, struct vs_thread_ref member)
{
    struct vs_group row = {.role = VS_ROLE_CULPRIT};
    VS_APPEND(cast->arena, &row.members, member);
    VS_APPEND(cast->arena, &row.parts, row.members);
    VS_APPEND(cast->arena, &cast->rows, row);
}

static bool is_cast(const struct cast *cast, const struct vs_thread_ref *member)
{
    VS_EACH (row, &cast->rows)
        if (row->members.items->thread == member->thread)
            return true;
    return false;
}

/* The culprit that `member` waits for, or NULL. */
static const struct vs_thread_ref *awaited(const struct vs_dump_terminal *dump, const struct vs_finding *finding,
                                           const struct vs_thread_ref *member)
{
    const struct vs_wait *wait = member->thread->wait;
    if (!wait || !wait->owners.count)
        return NULL;
    struct vs_id owner = wait->owners.items[0];
    VS_EACH (id, &finding->threads)
        if (id->pid == owner.pid && (!owner.tid || id->tid == owner.tid))
            return vs_thread_index_find(&dump->thread_index, *id);
    return NULL;
}

/* One by one, each followed by the one that it waits for, so that a cycle reads as a story. */
static void cast_culprits(const struct vs_dump_terminal *dump, const struct vs_finding *finding, struct cast *cast)
{
    VS_EACH (id, &finding->threads) {
        const struct vs_thread_ref *member = vs_thread_index_find(&dump->thread_index, *id);
        for (; member && member->thread && cast->rows.count < CULPRITS_SHOWN && !is_cast(cast, member);
             member = awaited(dump, finding, member))
            cast_one(cast, *member);
    }
    if (cast->rows.count == CULPRITS_SHOWN)
        cast->culprits_left_out = finding->threads.count - CULPRITS_SHOWN;
}

/* The groups in a role of the finding with this rank. Returns how many threads had no room. */
static size_t cast_groups(const vs_groups *groups, enum vs_role role, size_t rank, size_t room, struct cast *cast)
{
    size_t low = 0, left_out = 0;
    for (size_t high = groups->count; low < high;) {
        const struct vs_group *middle = &groups->items[(low + high) / 2];
        if (middle->role < role || (middle->role == role && middle->rank < rank))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    for (size_t i = low; i < groups->count && groups->items[i].role == role && groups->items[i].rank == rank; i++)
        if (i - low < room)
            VS_APPEND(cast->arena, &cast->rows, groups->items[i]);
        else
            left_out += groups->items[i].members.count;
    return left_out;
}

static void put_who(struct vs_out *out, const struct vs_group *row)
{
    const struct vs_thread *first = row->members.items->thread;
    bool has_name = first->name || first->runtime_name;
    if (row->members.count == 1)
        vs_out_printf(out, has_name ? "%d " : "thread %d", first->tid);
    else
        vs_out_printf(out, has_name ? "%zu x " : "%zu threads", row->members.count);
    vs_out_names(out, &row->members, 1);
}

static void put_doing(struct vs_out *out, const struct vs_group *row)
{
    const struct vs_thread *thread = row->members.items->thread;
    size_t start = out->size;
    vs_out_doing(out, row);
    if (out->size == start && vs_state_word(thread))
        vs_out_printf(out, "%s %s", row->members.count == 1 ? "is" : "are", vs_state_word(thread));
}

/* As a table if that fits, else as sentences: the name of a lock is not to be cut. */
static void put_rows(struct vs_terminal *terminal, const vs_groups *rows)
{
    VS_EACH (row, rows) {
        put_who(vs_terminal_cell(terminal, row->role == VS_ROLE_CULPRIT ? VS_STYLE_STRONG : VS_STYLE_PLAIN), row);
        put_doing(vs_terminal_cell(terminal, VS_STYLE_PLAIN), row);
        vs_out_site(vs_terminal_cell(terminal, VS_STYLE_SOURCE), row->members.items->thread);
    }
    if (vs_terminal_table_fits(terminal, 2, "lll")) {
        vs_terminal_table(terminal, 2, "lll");
        return;
    }
    vs_terminal_drop(terminal);
    VS_EACH (row, rows) {
        vs_terminal_style(terminal, row->role == VS_ROLE_CULPRIT ? VS_STYLE_STRONG : VS_STYLE_PLAIN);
        put_who(&terminal->text, row);
        vs_terminal_style(terminal, VS_STYLE_PLAIN);
        vs_out_char(&terminal->text, ' ');
        put_doing(&terminal->text, row);
        vs_terminal_shorten_names(terminal);
        vs_out_text(&terminal->text, ", in ");
        vs_out_site(&terminal->text, row->members.items->thread);
        vs_terminal_paragraph(terminal, 2, 6);
    }
}

static void put_labelled(struct vs_terminal *terminal, size_t indent, const char *label, const char *text)
{
    if (!text)
        return;
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_text(&terminal->text, label);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_char(&terminal->text, ' ');
    vs_out_safe(&terminal->text, text);
    vs_terminal_shorten_names(terminal);
    vs_terminal_paragraph(terminal, indent, indent + 4);
}

static void put_suspect(struct vs_dump_terminal *dump, const struct vs_suspect *suspect)
{
    struct vs_terminal *terminal = &dump->terminal;
    struct vs_out *out = &terminal->text;
    const struct vs_thread_ref *found = vs_thread_index_find(&dump->thread_index, suspect->id);
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_text(out, "Suspect:");
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    if (suspect->task && found && found->process->tasks.count)
        vs_out_printf(out, " %s %lld", vs_task_nouns[found->process->tasks.items->kind], (long long)suspect->task);
    else
        vs_out_printf(out, " %s%d", suspect->id.tid ? "" : "PID ", suspect->id.tid ?: suspect->id.pid);
    if (found && found->thread && (found->thread->name || found->thread->runtime_name)) {
        struct vs_thread_ref member = *found;
        vs_out_char(out, ' ');
        vs_out_names(out, &(vs_thread_refs){&member, 1, 1}, 1);
    }
    vs_out_text(out, ": ");
    vs_out_safe(out, suspect->why);
    vs_terminal_shorten_names(terminal);
    vs_terminal_paragraph(terminal, 2, 6);
}

void vs_text_finding_in_full(struct vs_dump_terminal *dump, size_t rank)
{
    struct vs_terminal *terminal = &dump->terminal;
    const struct vs_finding *finding = &dump->snapshot->findings.items[rank];
    vs_text_finding(terminal, finding);
    vs_terminal_paragraph(terminal, 0, 4);

    struct cast cast = {.arena = vs_arena_new()};
    if (vs_finding_kinds[finding->kind].lists_every_culprit || finding->threads.count <= 2)
        cast_culprits(dump, finding, &cast);
    else
        cast.culprits_left_out = cast_groups(&dump->groups, VS_ROLE_CULPRIT, rank, CULPRIT_GROUPS_SHOWN, &cast);
    cast_groups(&dump->groups, VS_ROLE_SUSPECT, rank, VS_MAX_SUSPECTS, &cast);
    size_t left_out =
        cast.culprits_left_out + cast_groups(&dump->groups, VS_ROLE_VICTIM, rank, VICTIM_GROUPS_SHOWN, &cast);
    put_rows(terminal, &cast.rows);
    vs_arena_free(cast.arena);
    if (left_out) {
        vs_out_printf(&terminal->text, "... and %zu more thread%s", left_out, vs_plural(left_out));
        vs_terminal_paragraph(terminal, 2, 2);
    }
    vs_text_finding_tasks(dump, rank);
    VS_EACH (suspect, &finding->suspects)
        put_suspect(dump, suspect);
    put_labelled(terminal, 2, "Evidence:", finding->evidence);
    put_labelled(terminal, 2, "Next:", finding->advice);
    put_labelled(terminal, 2, "Fingerprint:", terminal->verbose ? finding->fingerprint : NULL);
}

static void put_findings(struct vs_dump_terminal *dump)
{
    struct vs_terminal *terminal = &dump->terminal;
    size_t count = dump->snapshot->findings.count;
    size_t shown = terminal->verbose ? count : VS_MIN(count, (size_t)FINDINGS_SHOWN);
    for (size_t rank = 0; rank < shown; rank++) {
        vs_terminal_blank(terminal);
        vs_text_finding_in_full(dump, rank);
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
    put_who(&terminal->text, group);
    vs_out_text(&terminal->text, " took it in ");
    vs_out_crash_site(&terminal->text, group->members.items->thread);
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
    size_t counts[sizeof states] = {0};
    VS_EACH (group, &dump->groups) {
        const struct vs_thread *thread = group->members.items->thread;
        if (!thread->exited || thread->state == 'Z')
            counts[strchrnul(states, thread->state) - states] += group->members.count;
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
    vs_out_char(&terminal->text, '.');
    vs_terminal_paragraph(terminal, 0, 4);
}

static void put_gaps(struct vs_dump_terminal *dump)
{
    const struct vs_snapshot *snapshot = dump->snapshot;
    size_t stackless = 0;
    VS_EACH (member, &dump->thread_index.members)
        stackless +=
            member->thread && !member->process->outsider && vs_thread_lacks_stack(member->process, member->thread);
    VS_AUTOFREE char *lack = vs_format("%zu thread%s no user stack", stackless, stackless == 1 ? " has" : "s have");
    if (snapshot->findings.count && (snapshot->caveats.count || stackless || snapshot->partial))
        vs_terminal_blank(&dump->terminal);
    VS_EACH (caveat, &snapshot->caveats)
        put_labelled(&dump->terminal, 0, "Note:", *caveat);
    if (snapshot->inconclusive && snapshot->findings.count)
        put_labelled(&dump->terminal, 0,
                     "Partial:", "not all waits could be checked, so findings may be missing or unproven");
    put_labelled(&dump->terminal, 0, "Partial:", stackless ? lack : NULL);
    VS_AUTOFREE char *gap = vs_format("not all that was asked for could be captured; %s why",
                                      dump->shows_notices ? "the notices below say" : "stderr says");
    put_labelled(&dump->terminal, 0, "Partial:", snapshot->partial ? gap : NULL);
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
    put_gaps(dump);
}
