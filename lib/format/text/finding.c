/* One finding: its summary, the threads that it names, its evidence and its advice. */
#include "dump.h"

#include <ctype.h>

enum {
    CULPRITS_SHOWN = 16,
    CULPRIT_GROUPS_SHOWN = 6,
    VICTIM_GROUPS_SHOWN = 3,
};

/* The lines under a finding: groups of threads, or of one. */
struct cast {
    struct vs_arena *arena;
    vs_groups rows;
    struct vs_index counted; /* the threads that are in a row, or in `left_out` */
    size_t left_out;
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

/* Returns false if it was counted before. */
static bool count_thread(struct cast *cast, const struct vs_thread *thread)
{
    size_t known = cast->counted.count;
    return vs_index_pointer(&cast->counted, thread) == known;
}

static void cast_one(struct cast *cast, struct vs_thread_ref member, enum vs_role role)
{
    struct vs_group row = {.role = role};
    VS_APPEND(cast->arena, &row.members, member);
    VS_APPEND(cast->arena, &row.parts, row.members);
    VS_APPEND(cast->arena, &cast->rows, row);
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
        for (; member && member->thread && cast->rows.count < CULPRITS_SHOWN && count_thread(cast, member->thread);
             member = awaited(dump, finding, member))
            cast_one(cast, *member, VS_ROLE_CULPRIT);
    }
}

/* The groups in a role of the finding with this rank. */
static void cast_groups(const vs_groups *groups, enum vs_role role, size_t rank, size_t room, struct cast *cast)
{
    size_t low = 0;
    for (size_t high = groups->count; low < high;) {
        const struct vs_group *middle = &groups->items[(low + high) / 2];
        if (middle->role < role || (middle->role == role && middle->rank < rank))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    for (size_t i = low; i < groups->count && groups->items[i].role == role && groups->items[i].rank == rank; i++) {
        size_t fresh = 0;
        VS_EACH (member, &groups->items[i].members)
            fresh += count_thread(cast, member->thread);
        if (i - low >= room)
            cast->left_out += fresh;
        else if (fresh)
            VS_APPEND(cast->arena, &cast->rows, groups->items[i]);
    }
}

static size_t row_number(struct vs_index *texts, const struct vs_thread *thread)
{
    VS_CLEANUP(vs_out_discard) struct vs_out text = VS_OUT_MEMORY;
    vs_out_wait(&text, thread, false, VS_ESCAPE_TERMINAL);
    vs_out_printf(&text, " %d ", thread->state);
    vs_out_site(&text, thread);
    return vs_index_text(texts, vs_out_string(&text));
}

/* A thread is grouped under the first finding that names it. For a later one, those share a row that read alike. */
static void cast_others(const struct vs_dump_terminal *dump, const vs_ids *ids, enum vs_role role, size_t most_rows,
                        struct cast *cast)
{
    VS_CLEANUP(vs_index_free) struct vs_index texts = {0};
    size_t first = cast->rows.count;
    VS_EACH (id, ids) {
        const struct vs_thread_ref *member = vs_thread_index_find(&dump->thread_index, *id);
        if (!id->tid || (member && !count_thread(cast, member->thread)))
            continue;
        size_t row = member && first < most_rows ? first + row_number(&texts, member->thread) : SIZE_MAX;
        if (row >= most_rows)
            cast->left_out++;
        else if (row == cast->rows.count)
            cast_one(cast, *member, role);
        else
            VS_APPEND(cast->arena, &cast->rows.items[row].members, *member);
    }
}

/* The rows and those left out add up to the threads that the finding names, and its suspects. */
static void cast_finding(const struct vs_dump_terminal *dump, size_t rank, struct cast *cast)
{
    const struct vs_finding *finding = &dump->snapshot->findings.items[rank];
    if (vs_finding_kinds[finding->kind].lists_every_culprit || finding->threads.count <= 2)
        cast_culprits(dump, finding, cast);
    else
        cast_groups(&dump->groups, VS_ROLE_CULPRIT, rank, CULPRIT_GROUPS_SHOWN, cast);
    cast_others(dump, &finding->threads, VS_ROLE_CULPRIT, CULPRIT_GROUPS_SHOWN, cast);
    cast_groups(&dump->groups, VS_ROLE_SUSPECT, rank, VS_MAX_SUSPECTS, cast);
    size_t most_rows = cast->rows.count + VICTIM_GROUPS_SHOWN;
    cast_groups(&dump->groups, VS_ROLE_VICTIM, rank, VICTIM_GROUPS_SHOWN, cast);
    cast_others(dump, &finding->victims, VS_ROLE_VICTIM, most_rows, cast);
}

void vs_out_who(struct vs_out *out, const struct vs_group *row)
{
    const struct vs_thread *first = row->members.items->thread;
    bool has_name = first->name || first->runtime_name;
    if (row->members.count == 1)
        vs_out_printf(out, has_name ? "%d " : "thread %d", first->tid);
    else
        vs_out_printf(out, has_name ? "%zu x " : "%zu threads", row->members.count);
    vs_out_names(out, &row->members, 1);
}

/* Without the list of descriptors, which stands above the stack. */
static void put_poll(struct vs_out *out, const struct vs_group *row)
{
    struct vs_wait wait = *row->members.items->thread->wait;
    wait.polled.count = 0;
    vs_out_wait(out, &(struct vs_thread){.wait = &wait}, row->members.count > 1, VS_ESCAPE_TERMINAL);
}

static void put_doing(struct vs_out *out, const struct vs_group *row)
{
    const struct vs_thread *thread = row->members.items->thread;
    size_t start = out->size;
    bool is_stopped_idle = vs_thread_is_stopped(thread) && !vs_thread_is_held_up(thread);
    if (!is_stopped_idle && row->parts.count == 1 && thread->wait && thread->wait->polled_total > 1)
        put_poll(out, row);
    else if (!is_stopped_idle)
        vs_out_doing(out, row);
    if (out->size == start && vs_state_word(thread))
        vs_out_printf(out, "%s %s", row->members.count == 1 ? "is" : "are", vs_state_word(thread));
}

/* As a table if that fits, else as sentences: the name of a lock is not to be cut. */
static void put_rows(struct vs_terminal *terminal, const vs_groups *rows)
{
    VS_EACH (row, rows) {
        vs_out_who(vs_terminal_cell(terminal, row->role == VS_ROLE_CULPRIT ? VS_STYLE_STRONG : VS_STYLE_PLAIN), row);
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
        vs_out_who(&terminal->text, row);
        vs_terminal_style(terminal, VS_STYLE_PLAIN);
        vs_out_char(&terminal->text, ' ');
        put_doing(&terminal->text, row);
        vs_terminal_shorten_names(terminal);
        vs_out_text(&terminal->text, ", in ");
        vs_out_site(&terminal->text, row->members.items->thread);
        vs_terminal_paragraph(terminal, 2, 6);
    }
}

void vs_text_label(struct vs_terminal *terminal, const char *label)
{
    vs_terminal_style(terminal, VS_STYLE_STRONG);
    vs_out_text(&terminal->text, label);
    vs_terminal_style(terminal, VS_STYLE_PLAIN);
    vs_out_char(&terminal->text, ' ');
}

void vs_text_labelled(struct vs_terminal *terminal, size_t indent, const char *label, const char *text)
{
    if (!text)
        return;
    vs_text_label(terminal, label);
    vs_out_safe(&terminal->text, text);
    vs_terminal_shorten_names(terminal);
    vs_terminal_paragraph(terminal, indent, indent + 4);
}

static void put_suspect(struct vs_dump_terminal *dump, const struct vs_suspect *suspect)
{
    struct vs_terminal *terminal = &dump->terminal;
    struct vs_out *out = &terminal->text;
    const struct vs_thread_ref *found = vs_thread_index_find(&dump->thread_index, suspect->id);
    vs_text_label(terminal, "Suspect:");
    if (suspect->task && found && found->process->tasks.count)
        vs_out_printf(out, "%s %lld", vs_task_nouns[found->process->tasks.items->kind], (long long)suspect->task);
    else
        vs_out_printf(out, "%s%d", suspect->id.tid ? "" : "PID ", suspect->id.tid ?: suspect->id.pid);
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

static void put_reasoning(struct vs_terminal *terminal, const struct vs_finding *finding,
                          const struct vs_finding *above)
{
    bool same_advice = above && finding->advice && vs_same_text(finding->advice, above->advice);
    if (same_advice && finding->evidence && vs_same_text(finding->evidence, above->evidence)) {
        vs_text_labelled(terminal, 2, "Evidence and next:", "as above");
        return;
    }
    vs_text_labelled(terminal, 2, "Evidence:", finding->evidence);
    vs_text_labelled(terminal, 2, "Next:", same_advice ? "as above" : finding->advice);
}

void vs_text_finding_below(struct vs_dump_terminal *dump, size_t rank, const struct vs_finding *above)
{
    struct vs_terminal *terminal = &dump->terminal;
    const struct vs_finding *finding = &dump->snapshot->findings.items[rank];
    vs_text_finding(terminal, finding);
    vs_terminal_paragraph(terminal, 0, 4);

    struct cast cast = {.arena = vs_arena_new()};
    cast_finding(dump, rank, &cast);
    put_rows(terminal, &cast.rows);
    vs_index_free(&cast.counted);
    vs_arena_free(cast.arena);
    if (cast.left_out) {
        vs_out_printf(&terminal->text, "... and %zu more thread%s", cast.left_out, vs_plural(cast.left_out));
        vs_terminal_paragraph(terminal, 2, 2);
    }
    vs_text_finding_tasks(dump, rank);
    VS_EACH (suspect, &finding->suspects)
        put_suspect(dump, suspect);
    put_reasoning(terminal, finding, above);
    vs_text_labelled(terminal, 2, "Fingerprint:", terminal->verbose ? finding->fingerprint : NULL);
}

void vs_text_finding_in_full(struct vs_dump_terminal *dump, size_t rank)
{
    vs_text_finding_below(dump, rank, NULL);
}
