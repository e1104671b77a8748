/* The wait-for graph for Graphviz. An arrow leads from a waiter to whoever can end its wait. */
#include "dot.h"
#include "vstack/model/owner_sets.h"

struct drawing {
    struct vs_out *out;
    struct vs_out label; /* escaped for a terminal, not yet for Graphviz */
    struct vs_thread_index thread_index;
    bool *awaited;          /* for each member of the thread index */
    struct vs_index others; /* the nodes that are no threads of the dump */
    struct vs_owner_sets owner_sets;
};

static void put_node_name(struct vs_out *out, const char *before, struct vs_id id)
{
    vs_out_printf(out, "%s%c%d", before, id.tid ? 't' : 'p', id.tid ?: id.pid);
}

static bool is_awaited(const struct drawing *drawing, struct vs_id id)
{
    const struct vs_thread_ref *member = vs_thread_index_find(&drawing->thread_index, id);
    return member && drawing->awaited[member - drawing->thread_index.members.items];
}

static bool is_new(struct drawing *drawing, const void *key, size_t size)
{
    size_t known = drawing->others.count;
    return vs_index_bytes(&drawing->others, key, size) == known;
}

static void put_threads(struct drawing *drawing, const vs_thread_refs *members, enum vs_role role)
{
    struct vs_out *out = drawing->out, *label = &drawing->label;
    put_node_name(out, "  ", vs_thread_ref_id(members->items));
    vs_out_text(out, " [label=\"");
    if (members->count > 1)
        vs_out_printf(label, "%zu threads ", members->count);
    vs_out_tids(label, members, 2);
    vs_out_char(label, ' ');
    vs_out_names(label, members, 2);
    vs_dot_flush_label(out, label, "\\n");
    vs_out_site(label, members->items->thread);
    vs_dot_flush_label(out, label, "\"");
    vs_out_text(out, role <= VS_ROLE_CULPRIT ? VS_DOT_CULPRIT : "");
    vs_out_text(out, members->count > 1 ? ", shape=box3d];\n" : "];\n");
}

/* A whole process, or a thread that the dump does not hold. */
static void put_other_owner(struct drawing *drawing, struct vs_id id)
{
    const struct vs_thread_ref *member = vs_thread_index_find(&drawing->thread_index, id);
    if ((member && member->thread) || !is_new(drawing, &id, sizeof id))
        return;
    put_node_name(drawing->out, "  ", id);
    vs_out_printf(drawing->out, " [shape=folder, label=\"%s %d", id.tid ? "thread" : "PID", id.tid ?: id.pid);
    if (member && member->process->name) {
        vs_out_char(drawing->out, ' ');
        vs_out_escaped(drawing->out, member->process->name, VS_ESCAPE_DOT);
    }
    vs_out_text(drawing->out, member ? "\"];\n" : "\\nnot in this dump\"];\n");
}

static void put_suspects(struct drawing *drawing, size_t lock, const vs_suspects *suspects)
{
    VS_EACH (suspect, suspects) {
        put_other_owner(drawing, suspect->id);
        vs_out_printf(drawing->out, "  lock%zu", lock);
        put_node_name(drawing->out, " -> ", suspect->id);
        vs_out_text(drawing->out, VS_DOT_SUSPECT_EDGE);
    }
}

static void put_ownerless_lock(struct drawing *drawing, struct vs_id from, const struct vs_wait *wait)
{
    VS_AUTOFREE char *key = vs_format("the lock %s", wait->key); /* longer than any ID */
    size_t known = drawing->others.count, number = vs_index_text(&drawing->others, key);
    if (number == known) {
        bool gone = vs_wait_owner_is_gone(wait);
        vs_out_printf(drawing->out, "  lock%zu [shape=ellipse, style=dashed, label=\"", number);
        vs_out_wait_object(drawing->out, wait, VS_ESCAPE_DOT);
        vs_out_text(drawing->out, gone ? "\\nits holder is gone\", color=\"#c62828\"];\n" : "\\nholder unknown\"];\n");
        put_suspects(drawing, number, &wait->suspects);
    }
    put_node_name(drawing->out, "  ", from);
    vs_out_printf(drawing->out, " -> lock%zu;\n", number);
}

static void begin_edge(struct vs_out *out, struct vs_id from, struct vs_id to)
{
    put_node_name(out, "  ", from);
    put_node_name(out, " -> ", to);
}

/* Ends the line of an edge that stands for a wait. */
static void put_wait_label(struct vs_out *out, const struct vs_wait *wait, enum vs_role role)
{
    vs_out_text(out, " [label=\" ");
    vs_out_wait_object(out, wait, VS_ESCAPE_DOT);
    vs_out_printf(out, "\"%s%s];\n", wait->timed ? ", style=dashed" : "",
                  role == VS_ROLE_CULPRIT ? ", color=\"#c62828\", penwidth=2" : "");
}

/* Many owners are reached through a node of their own, which all their waiters share. Returns its number. */
static size_t put_owner_set(struct drawing *drawing, const vs_ids *owners)
{
    size_t known = drawing->owner_sets.lists.count, number = vs_owner_set_number(&drawing->owner_sets, owners);
    if (number < known)
        return number;
    vs_out_printf(drawing->out, "  owners%zu [shape=ellipse, label=\"any of %zu\"];\n", number, owners->count);
    VS_EACH (owner, owners) {
        put_other_owner(drawing, *owner);
        vs_out_printf(drawing->out, "  owners%zu", number);
        put_node_name(drawing->out, " -> ", *owner);
        vs_out_text(drawing->out, " [style=dotted];\n");
    }
    return number;
}

static void put_waits(struct drawing *drawing, const struct vs_thread_ref *member, enum vs_role role)
{
    const struct vs_wait *wait = member->thread->wait;
    if (!wait)
        return;
    if (vs_wait_is_ownerless_lock(wait))
        put_ownerless_lock(drawing, vs_thread_ref_id(member), wait);
    if (vs_wait_has_many_owners(wait)) {
        size_t number = put_owner_set(drawing, &wait->owners);
        put_node_name(drawing->out, "  ", vs_thread_ref_id(member));
        vs_out_printf(drawing->out, " -> owners%zu", number);
        put_wait_label(drawing->out, wait, role);
        return;
    }
    VS_EACH (owner, &wait->owners) {
        put_other_owner(drawing, *owner);
        begin_edge(drawing->out, vs_thread_ref_id(member), *owner);
        put_wait_label(drawing->out, wait, role);
    }
}

static void put_node(struct drawing *drawing, const vs_thread_refs *members, enum vs_role role)
{
    put_threads(drawing, members, role);
    put_waits(drawing, members->items, role);
    struct vs_id home = {members->items->process->pid, 0};
    if (is_awaited(drawing, home)) {
        begin_edge(drawing->out, home, vs_thread_ref_id(members->items));
        vs_out_text(drawing->out, " [style=dotted];\n");
    }
}

/* Threads that nobody waits for share a node, so that a pile-up of thousands can still be laid out. */
static void put_part(struct drawing *drawing, struct vs_arena *arena, const vs_thread_refs *part, enum vs_role role)
{
    vs_thread_refs crowd = {0};
    VS_EACH (member, part)
        if (is_awaited(drawing, vs_thread_ref_id(member)))
            put_node(drawing, &(vs_thread_refs){member, 1, 1}, role);
        else
            VS_APPEND(arena, &crowd, *member);
    const struct vs_wait *wait = part->items->thread->wait;
    if (crowd.count && (role <= VS_ROLE_VICTIM || (wait && (wait->owners.count || vs_wait_is_ownerless_lock(wait)))))
        put_node(drawing, &crowd, role);
}

static void put_title(struct drawing *drawing, const struct vs_snapshot *snapshot)
{
    struct vs_terminal terminal = vs_terminal_on(NULL, &(struct vs_view){0});
    if (snapshot->findings.count)
        vs_text_finding(&terminal, snapshot->findings.items);
    else
        vs_out_text(&terminal.text, snapshot->inconclusive ? "No verdict" : "No findings");
    vs_out_text(drawing->out, "  label=\"");
    vs_out_escaped(drawing->out, vs_out_string(&terminal.text), VS_ESCAPE_DOT);
    vs_out_text(drawing->out, "\";\n");
    vs_terminal_free(&terminal);
}

void vs_dump_dot(struct vs_out *out, const struct vs_snapshot *snapshot, const struct vs_view *view)
{
    (void)view;
    struct vs_arena *arena = vs_arena_new();
    struct drawing drawing = {.out = out, .label = VS_OUT_MEMORY, .thread_index = vs_thread_index_of(snapshot)};
    drawing.awaited = vs_thread_index_awaited(arena, &drawing.thread_index);
    vs_out_text(out, "digraph waits {\n"
                     "  graph [fontname=\"sans-serif\", labelloc=t, rankdir=LR];\n"
                     "  node [fontname=\"sans-serif\", shape=box, style=filled, fillcolor=white];\n"
                     "  edge [fontname=\"sans-serif\", fontsize=11];\n");
    put_title(&drawing, snapshot);
    vs_groups groups = vs_group_threads(arena, snapshot, true);
    VS_EACH (group, &groups)
        VS_EACH (part, &group->parts)
            put_part(&drawing, arena, part, group->role);
    vs_dot_tasks(out, snapshot);
    vs_out_text(out, "}\n");
    vs_index_free(&drawing.others);
    vs_owner_sets_free(&drawing.owner_sets);
    vs_thread_index_free(&drawing.thread_index);
    vs_out_discard(&drawing.label);
    vs_arena_free(arena);
}
