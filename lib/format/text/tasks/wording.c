/* Tasks in words. */
#include "wording.h"

#include <inttypes.h>

void vs_out_task_noun(struct vs_out *out, const struct vs_task *task, size_t count)
{
    vs_out_printf(out, "%s%s", vs_task_nouns[task->kind], vs_plural(count));
}

/* Writes a name or a run of IDs, and returns how many members that covers. */
static size_t put_run(struct vs_out *out, const struct vs_task_ref *members, size_t count)
{
    const struct vs_task *first = members->task;
    if (first->name || first->id == VS_UNKNOWN) {
        vs_out_char(out, '"');
        vs_out_safe(out, first->name ?: "");
        vs_out_char(out, '"');
        return 1;
    }
    size_t length = 1;
    while (length < count && !members[length].task->name &&
           members[length].task->id - 1 == members[length - 1].task->id)
        length++;
    vs_out_decimal(out, (uint64_t)first->id);
    if (length > 1)
        vs_out_printf(out, "-%" PRId64, members[length - 1].task->id);
    return length;
}

void vs_out_tasks(struct vs_out *out, const vs_task_refs *members, size_t most)
{
    if (members->count > 1)
        vs_out_printf(out, "%zu ", members->count);
    vs_out_task_noun(out, members->items->task, members->count);
    size_t done = 0;
    for (size_t runs = 0; done < members->count && runs < (members->count > 1 ? most : 1); runs++) {
        /* A long list has blanks, at which it can be wrapped. */
        vs_out_text(out, !runs ? " " : most == SIZE_MAX ? ", " : ",");
        done += put_run(out, members->items + done, members->count - done);
    }
    vs_out_text(out, done && done < members->count ? ",..." : "");
}

static void put_suspects(struct vs_out *out, const struct vs_task *task)
{
    const vs_suspects *suspects = &task->wait->suspects;
    vs_out_printf(out, ", %s held by %s", suspects->count == 1 ? "probably" : "perhaps", vs_task_nouns[task->kind]);
    VS_EACH (suspect, suspects)
        vs_out_printf(out, "%s %" PRId64, suspect == suspects->items ? "" : " or", suspect->task);
}

void vs_out_tasks_doing(struct vs_out *out, const struct vs_task_group *group)
{
    const struct vs_task *task = group->members.items->task;
    if (!task->wait) {
        vs_out_safe(out, task->state ?: "");
        if (task->tid && group->members.count == 1)
            vs_out_printf(out, "%son thread %d", task->state ? " " : "", task->tid);
        return;
    }
    const struct vs_wait_kind_info *kind = &vs_wait_kinds[task->wait->kind];
    if (group->objects > 1) {
        vs_out_printf(out, "wait for %zu different %s", group->objects, kind->plural ?: "things");
        /* Of a socket, the detail may differ from one to the next. */
        if (kind->in_memory && task->wait->detail) {
            vs_out_text(out, " (");
            vs_out_safe(out, task->wait->detail);
            vs_out_char(out, ')');
        }
        return;
    }
    /* What is said of a thread's suspects does not suit tasks. */
    struct vs_wait wait = *task->wait;
    wait.suspects.count = 0;
    wait.ownership = VS_OWNERSHIP_UNKNOWN;
    vs_out_wait(out, &(struct vs_thread){.wait = &wait}, group->members.count > 1, VS_ESCAPE_TERMINAL);
    if (task->wait->suspects.count && !wait.idle)
        put_suspects(out, task);
}

bool vs_out_task_ages(struct vs_out *out, const vs_task_refs *members)
{
    int64_t least = INT64_MAX, most = 0;
    VS_EACH (member, members) {
        least = VS_MIN(least, member->task->waited_ms);
        most = VS_MAX(most, member->task->waited_ms);
    }
    if (!most)
        return false;
    vs_out_text(out, least ? "about " : "up to about ");
    if (least && most - least > least / 10)
        vs_out_printf(out, "%s to ", vs_phrase_age(least).text);
    vs_out_text(out, vs_phrase_age(most).text);
    return true;
}

void vs_out_creator(struct vs_out *out, const struct vs_location *creator, bool whole_path)
{
    if (whole_path)
        vs_out_location(out, creator, VS_ESCAPE_TERMINAL);
    else
        vs_out_fitted_location(out, &(struct vs_frame){.location = creator}, VS_LONG_NAME);
    vs_out_text(out, creator->file ? " at " : "");
    vs_out_source(out, creator, whole_path);
}

void vs_fit_task_callers(struct vs_out *out, const void *task, size_t room)
{
    struct vs_thread thread = vs_task_as_thread(task);
    vs_fit_callers(out, &thread, room);
}
