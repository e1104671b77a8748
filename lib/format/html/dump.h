/* The parts of a dump's page. Its words are those of the text, so that the two never disagree. */
#pragma once

#include "format/text/dump.h"
#include "page.h"

/* renderer.c */

/* A plain terminal, whose first line is to be a page's title. `title` is a memory sink. */
struct vs_terminal vs_html_title_terminal(struct vs_out *title);
/* Begins the page with that title. From then on, the terminal's paragraphs and tables go to `out` as HTML. */
void vs_html_begin_titled(struct vs_out *out, struct vs_terminal *terminal, const struct vs_view *view);
/* What is printed on it stands between these two, and each blank line begins a block. With the class "verdict" each
 * block is a card, in the colour of its first words. */
void vs_html_blocks_begin(struct vs_out *out, const char *classes);
void vs_html_blocks_end(struct vs_out *out);
/* Ends its paragraph as an element of the caller's choice. `classes` may be NULL. */
void vs_html_words(struct vs_terminal *terminal, const char *tag, const char *classes);

/* groups.c. The scripts search, list and copy whatever is written through these. */

/* A thread or a task. */
struct vs_html_member {
    const char *host; /* NULL on the page of one host */
    const struct vs_process *process;
    const struct vs_thread *thread;
    const struct vs_task *task;
};

static inline struct vs_thread vs_html_member_thread(const struct vs_html_member *member)
{
    return member->task ? vs_task_as_thread(member->task) : *member->thread;
}

/* Those who share a stack, which is that of the first. */
struct vs_html_group {
    size_t number;       /* a link to "#groupNUMBER" opens it */
    const char *classes; /* as from vs_html_role_class */
    bool open;
    bool lists_processes, lists_waits; /* they are worth a column in the list of the members */
    const struct vs_group *threads;    /* that the first member is of, unless it is a task */
    VS_VEC(struct vs_html_member) members;
};

/* The groups stand between these two, below a search field. */
void vs_html_groups_begin(struct vs_out *out, const char *placeholder);
void vs_html_groups_end(struct vs_out *out);
/* These add to `members`, which the caller frees. */
void vs_html_add_threads(struct vs_html_group *shown, const struct vs_group *group, const char *host);
void vs_html_add_tasks(struct vs_html_group *shown, const struct vs_task_group *group, const char *host);
/* The paragraph that is written on the terminal between these two is the group's heading. */
void vs_html_group_begin(struct vs_out *out, const struct vs_html_group *group);
void vs_html_group_end(struct vs_terminal *terminal, const struct vs_html_group *group);
/* How those in a role stand out: "proven", "suspected", "suspect" or "plain". `rank` is that of their group. */
const char *vs_html_role_class(const struct vs_snapshot *snapshot, enum vs_role role, size_t rank);
/* Whether the group in this place of `count` is open at first. */
bool vs_html_is_open(enum vs_role role, bool internal, size_t place, size_t count);

/* stack.c */
void vs_html_stack(struct vs_terminal *terminal, const struct vs_html_group *group);

/* drawing.c: the section with the wait-for graph; nothing if nobody waits for another. Its links count on the groups
 * of threads being numbered from 0, and those of tasks after them. */
void vs_html_wait_graph(struct vs_dump_terminal *dump);
