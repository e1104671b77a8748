/*
 * The wait-for graph of a dump's page. Those who wait for nobody, or in a cycle, stand in the first column; to the
 * right of each stand those who wait for it. Boxes are HTML, so that the browser fits their text; arrows are SVG.
 */
#include "dump.h"
#include "vstack/base/index.h"

enum {
    BOX_LIMIT = 200,
    OWNER_LIMIT = 8, /* of one wait */
    NOBODY = -1,

    /* In pixels. */
    WIDTH = 320,
    HEIGHT = 66,
    COLUMN = WIDTH + 56,
    ROW = HEIGHT + 26,
    MARGIN = 36, /* room for the arrow that closes a cycle */
};

enum box_kind {
    BOX_OWNER,   /* one thread or process that another waits for */
    BOX_WAITERS, /* threads that are alike, and that nobody waits for */
    BOX_LOCK,    /* a lock whose owner is gone or unknown */
};

struct box {
    enum box_kind kind;
    struct vs_id id;
    vs_thread_refs members;       /* empty if the dump does not hold them; of a lock, one who waits for it */
    const struct vs_group *group; /* of the members, or NULL */
    VS_VEC(int) owners;           /* the first is the box that this one is placed beside */
    bool on_cycle, placed;
    int x, y;
};

struct graph {
    struct vs_dump_html *html;
    const struct vs_thread_index *thread_index;
    bool *awaited; /* by place in the thread index */
    struct vs_index keys, locks;
    VS_VEC(struct box) boxes;
    size_t left_out;
    int width, height;
};

static int box_of(struct graph *graph, enum box_kind kind, struct vs_id id, const struct vs_thread_ref *member)
{
    int32_t key[] = {kind, id.pid, id.tid};
    size_t number = vs_index_bytes(&graph->keys, key, sizeof key);
    if (number == graph->boxes.count) {
        struct box box = {.kind = kind, .id = id};
        if (member)
            VS_APPEND(graph->html->arena, &box.members, *member);
        if (member && kind != BOX_LOCK)
            box.group =
                graph->html
                    ->group_of[vs_thread_index_find(graph->thread_index, id) - graph->thread_index->members.items];
        VS_APPEND(graph->html->arena, &graph->boxes, box);
    }
    return (int)number;
}

/* A process with one thread is drawn as that thread. */
static int box_of_owner(struct graph *graph, struct vs_id id)
{
    const struct vs_thread_ref *member = vs_thread_index_find(graph->thread_index, id);
    if (member && member->process->threads.count == 1 && member->process->thread_count <= 1)
        id.tid = member->process->threads.items->tid;
    return box_of(graph, BOX_OWNER, id, vs_thread_index_find(graph->thread_index, id));
}

static void add_arrow(struct graph *graph, int from, int to)
{
    VS_APPEND(graph->html->arena, &graph->boxes.items[from].owners, to);
}

static void add_arrows(struct graph *graph, int from, const struct vs_thread_ref *member)
{
    const struct vs_wait *wait = member->thread->wait;
    for (size_t i = 0; i < wait->owners.count && i < OWNER_LIMIT; i++)
        add_arrow(graph, from, box_of_owner(graph, wait->owners.items[i]));
    graph->left_out += wait->owners.count - VS_MIN(wait->owners.count, (size_t)OWNER_LIMIT);
    if (!wait->owners.count) {
        struct vs_id lock = {(pid_t)vs_index_text(&graph->locks, wait->key), 0};
        add_arrow(graph, from, box_of(graph, BOX_LOCK, lock, member));
    }
}

static bool is_awaited(const struct graph *graph, struct vs_id id)
{
    return graph->awaited[vs_thread_index_find(graph->thread_index, id) - graph->thread_index->members.items];
}

/* Whether a wait for the member's process is a wait for the member. */
static bool stands_for_process(const struct graph *graph, const struct vs_group *group,
                               const struct vs_thread_ref *member)
{
    return is_awaited(graph, (struct vs_id){member->process->pid, 0}) &&
           (group->role <= VS_ROLE_CULPRIT ||
            (member->process->threads.count == 1 && member->process->thread_count <= 1));
}

static void add_owner(struct graph *graph, const struct vs_group *group, const struct vs_thread_ref *member)
{
    int box = box_of_owner(graph, vs_thread_ref_id(member));
    add_arrows(graph, box, member);
    int home =
        stands_for_process(graph, group, member) ? box_of_owner(graph, (struct vs_id){member->process->pid, 0}) : box;
    if (home != box)
        add_arrow(graph, home, box);
}

/* An owner never shares a box: the arrows into and out of a shared one could show a cycle where there is none. */
static void add_part(struct graph *graph, const struct vs_group *group, const vs_thread_refs *part)
{
    int crowd = NOBODY;
    VS_EACH (member, part) {
        bool owner = is_awaited(graph, vs_thread_ref_id(member)) || stands_for_process(graph, group, member);
        if (!owner && crowd != NOBODY) {
            VS_APPEND(graph->html->arena, &graph->boxes.items[crowd].members, *member);
        } else if (graph->boxes.count >= BOX_LIMIT) {
            graph->left_out++;
        } else if (owner) {
            add_owner(graph, group, member);
        } else {
            crowd = box_of(graph, BOX_WAITERS, vs_thread_ref_id(member), member);
            add_arrows(graph, crowd, member);
        }
    }
}

static void build(struct graph *graph)
{
    VS_EACH (group, &graph->html->dump.groups) {
        VS_EACH (part, &group->parts) {
            const struct vs_wait *wait = part->items->thread->wait;
            if (wait &&
                (wait->owners.count || (wait->key && (vs_wait_owner_is_gone(wait) || group->role <= VS_ROLE_VICTIM))))
                add_part(graph, group, part);
        }
    }
    vs_index_free(&graph->keys);
    vs_index_free(&graph->locks);
}

static int first_owner(const struct graph *graph, int box)
{
    return graph->boxes.items[box].owners.count ? graph->boxes.items[box].owners.items[0] : NOBODY;
}

/* Places a box in the next free row, and beside and below it all who wait for it. */
static void place_box(struct graph *graph, int number, int x)
{
    struct box *box = &graph->boxes.items[number];
    box->placed = true;
    box->x = x;
    box->y = graph->height;
    graph->width = VS_MAX(graph->width, x + WIDTH);
    for (int other = 0; other < (int)graph->boxes.count; other++)
        if (first_owner(graph, other) == number && !graph->boxes.items[other].on_cycle)
            place_box(graph, other, x + COLUMN);
    graph->height = VS_MAX(graph->height, box->y + ROW);
}

/* The box that a chain of first owners ends in, or the first one that it comes to twice. */
static int head_of(const struct graph *graph, int box)
{
    VS_AUTOFREE bool *seen = vs_calloc(graph->boxes.count, sizeof *seen);
    for (; !seen[box] && first_owner(graph, box) != NOBODY; box = first_owner(graph, box))
        seen[box] = true;
    return box;
}

static void lay_out(struct graph *graph)
{
    struct box *boxes = graph->boxes.items;
    for (int number = 0; number < (int)graph->boxes.count; number++) {
        if (boxes[number].placed)
            continue;
        int head = head_of(graph, number);
        for (int at = head; boxes[at].owners.count && !boxes[at].on_cycle; at = first_owner(graph, at))
            boxes[at].on_cycle = true;
        for (int at = head; at != NOBODY && !boxes[at].placed; at = first_owner(graph, at))
            place_box(graph, at, MARGIN);
    }
}

/* "proven" or "suspected" for those that a finding blames, otherwise "plain". `group` may be NULL. */
static const char *certainty_class(const struct vs_dump_html *html, const struct vs_group *group)
{
    bool blamed = group && group->role == VS_ROLE_CULPRIT;
    return blamed ? vs_finding_certainty(&html->dump.snapshot->findings.items[group->rank]) : "plain";
}

static void put_arrow(const struct graph *graph, const struct box *from, const struct box *to)
{
    struct vs_out *out = graph->html->out;
    const char *certainty =
        from->on_cycle && to->on_cycle ? certainty_class(graph->html, from->group ? from->group : to->group) : "plain";
    bool first = to == &graph->boxes.items[from->owners.items[0]];
    int start = from->y + HEIGHT / 2, end = to->y + HEIGHT / 2;
    vs_out_printf(out, "<path class=\"edge %s\" marker-end=\"url(#%s)\" d=\"", certainty, certainty);
    if (from->x == to->x && from->on_cycle && first && to->y > from->y)
        vs_out_printf(out, "M%d %dV%d", from->x + WIDTH / 2, from->y + HEIGHT, to->y);
    else if (from->x == to->x)
        vs_out_printf(out, "M%d %dH%dV%dH%d", from->x, start + HEIGHT / 4, from->x - MARGIN * 3 / 4, end - HEIGHT / 4,
                      to->x);
    else if (!first) /* straight lines would run into those of others */
        vs_out_printf(out, "M%d %dC%d %d %d %d %d %d", from->x, start, from->x - MARGIN, start, to->x + WIDTH + MARGIN,
                      end, to->x + WIDTH, end);
    else
        vs_out_printf(out, "M%d %dH%dV%dH%d", from->x, start, from->x - MARGIN / 2, end, to->x + WIDTH);
    vs_out_text(out, "\"/>\n");
}

static void put_arrows(const struct graph *graph)
{
    struct vs_out *out = graph->html->out;
    static const char *const certainties[] = {"plain", "suspected", "proven"};
    vs_out_printf(out, "<svg width=\"%d\" height=\"%d\" aria-hidden=\"true\">\n", graph->width,
                  graph->height - ROW + HEIGHT);
    for (size_t i = 0; i < VS_COUNT(certainties); i++)
        vs_out_printf(
            out,
            "<marker id=\"%s\" class=\"%s\" markerUnits=\"userSpaceOnUse\" markerWidth=\"10\" "
            "markerHeight=\"10\" refX=\"9\" refY=\"5\" orient=\"auto\"><path d=\"M0 0L10 5L0 10z\"/></marker>\n",
            certainties[i], certainties[i]);
    VS_EACH (box, &graph->boxes)
        VS_EACH (owner, &box->owners)
            put_arrow(graph, box, &graph->boxes.items[*owner]);
    vs_out_text(out, "</svg>\n");
}

static void word_threads(struct vs_out *text, const vs_thread_refs *members)
{
    const struct vs_thread *thread = members->items->thread;
    if (members->count > 1)
        vs_out_printf(text, "%zu threads ", members->count);
    else
        vs_out_printf(text, "%d ", thread->tid);
    vs_out_names(text, members, 2);
    vs_out_char(text, '\n');
    if (thread->wait && thread->wait->kind != VS_WAIT_OTHER) {
        vs_out_text(text, thread->wait->kind == VS_WAIT_SLEEP ? "in " : "on ");
        vs_out_wait_object(text, thread->wait, VS_ESCAPE_TERMINAL);
    } else {
        vs_out_text(text, vs_state_word(thread) ?: "");
    }
    vs_out_char(text, '\n');
    vs_out_site(text, thread);
}

static void word_box(struct vs_out *text, const struct box *box)
{
    const struct vs_thread_ref *member = box->members.items;
    if (!member) {
        vs_out_printf(text, "%s %d\nnot in this dump", box->id.tid ? "thread" : "PID", box->id.tid ?: box->id.pid);
    } else if (box->kind == BOX_LOCK) {
        vs_out_wait_object(text, member->thread->wait, VS_ESCAPE_TERMINAL);
        vs_out_text(text, vs_wait_owner_is_gone(member->thread->wait) ? "\nits holder is gone" : "\nholder unknown");
        if (member->thread->wait->suspects.count)
            vs_out_suspects(text, "\n", &member->thread->wait->suspects);
    } else if (member->thread) {
        word_threads(text, &box->members);
    } else {
        vs_out_printf(text, "PID %d ", box->id.pid);
        vs_out_safe(text, member->process->name ?: "");
        vs_out_text(text, "\nany of its threads");
    }
}

static void put_box(struct vs_dump_html *html, const struct box *box)
{
    vs_out_printf(html->out, "<a class=\"box %s\" style=\"left:%dpx;top:%dpx;width:%dpx;height:%dpx\"",
                  certainty_class(html, box->group), box->x, box->y, WIDTH, HEIGHT);
    if (box->group)
        vs_out_printf(html->out, " href=\"#group%td\"", box->group - html->dump.groups.items);
    vs_out_char(html->out, '>');
    word_box(&html->lines.text, box);
    vs_html_flush(html->out, &html->lines);
    vs_out_text(html->out, "</a>\n");
}

void vs_html_wait_graph(struct vs_dump_html *html)
{
    struct graph graph = {.html = html, .thread_index = &html->dump.thread_index};
    graph.awaited = vs_thread_index_awaited(html->arena, graph.thread_index);
    build(&graph);
    if (!graph.boxes.count)
        return;
    lay_out(&graph);

    vs_out_text(html->out, "<section>\n<div class=\"tools\"><h2>Who waits for whom</h2><span class=\"faint\">An arrow "
                           "leads from a waiter to one who can end its wait</span></div>\n<div class=\"drawing\">\n");
    put_arrows(&graph);
    VS_EACH (box, &graph.boxes)
        put_box(html, box);
    vs_out_text(html->out, "</div>\n");
    if (graph.left_out)
        vs_out_printf(html->out, "<p class=\"faint\">Waits not drawn: %zu. --format dot has them all.</p>\n",
                      graph.left_out);
    vs_out_text(html->out, "</section>\n");
}
