/* A snapshot's threads, found by ID. */
#include "vstack/groups.h"

#include <stdlib.h>

static int compare_id(struct vs_id id, const struct vs_member *member)
{
    pid_t tid = member->thread ? member->thread->tid : 0;
    return VS_COMPARE(id.pid, member->process->pid) ?: VS_COMPARE(id.tid, tid);
}

static int compare_members(const void *left, const void *right)
{
    const struct vs_member *a = left;
    return compare_id((struct vs_id){a->process->pid, a->thread ? a->thread->tid : 0}, right);
}

static int compare_key(const void *id, const void *member)
{
    return compare_id(*(const struct vs_id *)id, member);
}

struct vs_roster vs_roster_of(const struct vs_snapshot *snapshot)
{
    struct vs_roster roster = {0};
    VS_EACH (process, &snapshot->processes) {
        VS_PUSH(&roster.members, (struct vs_member){*process, NULL});
        VS_EACH (thread, &(*process)->threads)
            VS_PUSH(&roster.members, (struct vs_member){*process, thread});
    }
    VS_SORT(&roster.members, compare_members);
    return roster;
}

const struct vs_member *vs_roster_find(const struct vs_roster *roster, struct vs_id id)
{
    const vs_members *members = &roster->members;
    return members->count ? bsearch(&id, members->items, members->count, sizeof *members->items, compare_key) : NULL;
}

void vs_roster_free(struct vs_roster *roster)
{
    free(roster->members.items);
    *roster = (struct vs_roster){0};
}
