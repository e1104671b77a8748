/* The processes that a chain of waits leads through. Unless a finding names it, such a one takes a line. */
#include "dump.h"

static void note_named(struct vs_index *named, const vs_ids *ids)
{
    VS_EACH (id, ids)
        vs_index_bytes(named, &id->pid, sizeof id->pid);
}

void vs_text_choose_brief_outsiders(struct vs_dump_terminal *dump)
{
    VS_CLEANUP(vs_index_free) struct vs_index named = {0};
    VS_EACH (finding, &dump->snapshot->findings) {
        note_named(&named, &finding->threads);
        note_named(&named, &finding->victims);
        VS_EACH (suspect, &finding->suspects)
            vs_index_bytes(&named, &suspect->id.pid, sizeof(pid_t));
    }
    VS_EACH (process, &dump->snapshot->processes)
        if ((*process)->outsider && !vs_index_has(&named, &(*process)->pid, sizeof(pid_t)))
            vs_index_bytes(&dump->brief_outsiders, &(*process)->pid, sizeof(pid_t));
}

bool vs_text_is_brief(const struct vs_dump_terminal *dump, const struct vs_process *process)
{
    return process->outsider && vs_index_has(&dump->brief_outsiders, &process->pid, sizeof process->pid);
}

static bool is_all_brief(const struct vs_dump_terminal *dump, const struct vs_group *group)
{
    VS_EACH (member, &group->members)
        if (!vs_text_is_brief(dump, member->process))
            return false;
    return true;
}

void vs_text_drop_brief_groups(struct vs_dump_terminal *dump)
{
    size_t kept = 0;
    VS_EACH (group, &dump->groups)
        if (!is_all_brief(dump, group))
            dump->groups.items[kept++] = *group;
    dump->groups.count = kept;
}

/* The thread that stands for a process: best one by which the chain goes on, then one that runs or has a client. */
static int interest(const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    if (wait && (wait->owners.count || wait->upstreams.count) && wait->kind != VS_WAIT_JOIN)
        return vs_wait_is_for_input(wait) && !wait->upstreams.count ? 2 : 3;
    return thread->state == 'R' || thread->state == 'D';
}

static const struct vs_thread *telling_thread(const struct vs_process *process)
{
    const struct vs_thread *best = process->threads.items;
    VS_EACH (thread, &process->threads)
        if (interest(thread) > interest(best))
            best = thread;
    return best;
}

static void put_row(struct vs_terminal *terminal, const struct vs_process *process)
{
    vs_out_decimal(vs_terminal_cell(terminal, VS_STYLE_STRONG), (uint64_t)process->pid);
    vs_out_safe(vs_terminal_cell(terminal, VS_STYLE_PLAIN), process->name ?: "");
    struct vs_out *out = vs_terminal_cell(terminal, VS_STYLE_PLAIN);
    if (!process->threads.count) {
        vs_out_text(out, "not read: ");
        vs_out_safe(out, process->error ?: "it has no threads");
        return;
    }
    const struct vs_thread *thread = telling_thread(process);
    const char *title = vs_title_of(&(struct vs_thread_ref){process, thread});
    if (title) {
        vs_out_char(out, '(');
        vs_out_safe(out, title);
        vs_out_text(out, ") ");
    }
    if (process->threads.count > 1)
        vs_out_printf(out, "thread %d (of %zu) ", thread->tid, process->threads.count);
    if (thread->state != 'S' || !vs_out_wait(out, thread, false, VS_ESCAPE_TERMINAL))
        vs_out_printf(out, "is %s", vs_state_word(thread) ?: "in an unknown state");
    vs_out_text(out, "; ");
    vs_out_site(out, thread);
}

void vs_text_outsiders(struct vs_dump_terminal *dump)
{
    struct vs_terminal *terminal = &dump->terminal;
    if (!dump->brief_outsiders.count)
        return;
    vs_terminal_blank(terminal);
    vs_out_text(&terminal->text, "Waits lead to these processes, which are no targets; -v shows their stacks:");
    vs_terminal_paragraph(terminal, 0, 4);
    VS_EACH (process, &dump->snapshot->processes)
        if (vs_text_is_brief(dump, *process))
            put_row(terminal, *process);
    vs_terminal_table(terminal, 2, "rlW");
}
