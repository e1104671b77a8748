/* The parts of a dump's text, some of which its graph and the comparison of two dumps use too. */
#pragma once

#include "format/text/layout/terminal.h"
#include "vstack/analyze/tasks.h"
#include "vstack/base/index.h"

struct vs_dump_terminal {
    struct vs_terminal terminal;
    const struct vs_snapshot *snapshot;
    struct vs_thread_index thread_index;
    vs_groups groups;
    bool shows_notices;              /* otherwise they are only on stderr */
    struct vs_index brief_outsiders; /* the processes that take one line, and have no groups */
    vs_task_groups task_groups;
};

static inline void vs_out_safe(struct vs_out *out, const char *text)
{
    vs_out_escaped(out, text, VS_ESCAPE_TERMINAL);
}

/* thread_wording.c. All of it is escaped for a terminal. */

/* "4713,4715-4914,...": at most `most` runs of members that are in the order of their IDs. */
void vs_out_tids(struct vs_out *out, const vs_thread_refs *members, size_t most);
/* What a server such as PostgreSQL says in its command line of a process's job, if this is the main thread; or NULL. */
const char *vs_title_of(const struct vs_thread_ref *member);
/* The members' titles or names in quotes, at most `most`; those that differ only in a final number are one, "worker-*".
 */
void vs_out_names(struct vs_out *out, const vs_thread_refs *members, size_t most);
/* How long the members have slept: "4m12s", or "2ms to 4m12s". False, with nothing written, if that is not known. */
bool vs_out_ages(struct vs_out *out, const vs_thread_refs *members);
/* What the members of a group do: their one wait, "wait for 3 different condvars", or just their state. */
void vs_out_doing(struct vs_out *out, const struct vs_group *group);
/* A frame's function without parameters, and without the arguments of templates where they make it long. */
void vs_out_short_location(struct vs_out *out, const struct vs_frame *frame);
/* The same within `room` columns, of a frame or of a name. The function's own name stays, however long. */
void vs_out_fitted_location(struct vs_out *out, const struct vs_frame *frame, size_t room);
void vs_out_name(struct vs_out *out, const char *name, size_t room);
/* "bank.c:41"; nothing if it is unknown. */
void vs_out_source(struct vs_out *out, const struct vs_location *location, bool whole_path);
/* "transfer at bank.c:41" */
void vs_out_site(struct vs_out *out, const struct vs_thread *thread);
/* "transfer < serve < main": outward from the first app frame, as many whole names as fit `room`. "<<" stands for
 * frames that are left out: those without a name, the runtime's, and repeats. */
void vs_out_callers(struct vs_out *out, const struct vs_thread *thread, size_t room);
vs_fit_fn vs_fit_callers; /* of a thread */

/* verdict.c */
void vs_text_verdict(struct vs_dump_terminal *dump);
void vs_text_crash(struct vs_dump_terminal *dump, const struct vs_group *group); /* of a group with the fatal role */

/* finding.c. None of these prints a blank line. */
/* Adds "DEADLOCK (proven, 4m12s): 2 threads in a cycle" to the paragraph. */
void vs_text_finding(struct vs_terminal *terminal, const struct vs_finding *finding);
/* That line, with the threads, evidence and advice. The second does not repeat those of `above`, which may be NULL. */
void vs_text_finding_in_full(struct vs_dump_terminal *dump, size_t rank);
void vs_text_finding_below(struct vs_dump_terminal *dump, size_t rank, const struct vs_finding *above);
/* `4713 "debit"`, or `4 x "worker-*"` */
void vs_out_who(struct vs_out *out, const struct vs_group *row);
/* Begins a paragraph with "Next: ". The second prints all of it, or nothing if `text` is NULL. */
void vs_text_label(struct vs_terminal *terminal, const char *label);
void vs_text_labelled(struct vs_terminal *terminal, size_t indent, const char *label, const char *text);

/* crash.c */
void vs_out_signal(struct vs_out *out, int signal);
/* The thread's site, or what it was doing before if a signal handler ended the process. */
void vs_out_crash_site(struct vs_out *out, const struct vs_thread_ref *member);
/* The lines below "KILLED by": the message, and the fault or the sender. */
void vs_text_crash_details(struct vs_terminal *terminal, const struct vs_group *group);

/* episodes.c */
void vs_text_episodes(struct vs_dump_terminal *dump);

/* groups.c */
/* Adds who they are and what they do to the paragraph. */
void vs_text_group_heading(struct vs_dump_terminal *dump, const struct vs_group *group);
void vs_text_group(struct vs_dump_terminal *dump, const struct vs_group *group);
/* A line for each of the first `most` groups. */
void vs_text_overview(struct vs_dump_terminal *dump, size_t most);

/* outsiders.c */
/* Chooses the `brief_outsiders`: those that no finding names. */
void vs_text_choose_brief_outsiders(struct vs_dump_terminal *dump);
bool vs_text_is_brief(const struct vs_dump_terminal *dump, const struct vs_process *process);
/* Takes their threads out of the dump's groups. */
void vs_text_drop_brief_groups(struct vs_dump_terminal *dump);
void vs_text_outsiders(struct vs_dump_terminal *dump);

/* tasks/ */
/* As many stacks as a screen or two have room for, and the rest on a line each. Nothing if there are no tasks. */
void vs_text_tasks(struct vs_dump_terminal *dump, const struct vs_view *view);
void vs_text_task_totals(struct vs_dump_terminal *dump, bool folds);
void vs_text_task_heading(struct vs_dump_terminal *dump, const struct vs_task_group *group);
void vs_text_task_group(struct vs_dump_terminal *dump, const struct vs_task_group *group);
/* The tasks that the finding of this rank names. */
void vs_text_finding_tasks(struct vs_dump_terminal *dump, size_t rank);
void vs_text_task_changes(struct vs_terminal *terminal, const vs_task_changes *changes);

/* stack.c. `members` are the threads that have this stack, with `thread` first, or NULL for a task's. */
/* Without -v, a wait in the C library is folded into the call that the program made, and a thread's start left out. */
void vs_text_stack(struct vs_terminal *terminal, const struct vs_thread *thread, const vs_thread_refs *members);
/* Keeps the innermost frames, which tell how a thread came to die. */
void vs_text_fatal_stack(struct vs_terminal *terminal, const struct vs_thread *thread, const vs_thread_refs *members);
/* What follows a function's name if that is uncertain: " (or twin)", " (guess)". */
void vs_out_doubt(struct vs_out *out, const struct vs_frame *frame, bool in_full);
/* Says how to see the folded frames, if any stack so far had some. */
void vs_text_folding_hint(struct vs_terminal *terminal);

/* processes.c */
void vs_text_opening(struct vs_dump_terminal *dump);
/* What is left to say of the processes after their stacks. */
void vs_text_processes(struct vs_dump_terminal *dump, bool briefly);
