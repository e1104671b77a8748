/* A snapshot's threads, found by ID. */
#include "vstack/groups.h"

#include <stdlib.h>

struct vs_id vs_member_id(const struct vs_member *member)
{
    return (struct vs_id){member->process->pid, member->thread ? member->thread->tid : 0};
}

static int compare_id(struct vs_id id, const struct vs_member *member)
{
    struct vs_id other = vs_member_id(member);
    return VS_COMPARE(id.pid, other.pid) ?: VS_COMPARE(id.tid, other.tid);
}

static int compare_members(const void *left, const void *right)
{
    return compare_id(vs_member_id(left), right);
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

bool *vs_roster_awaited(struct vs_arena *arena, const struct vs_roster *roster)
{
    bool *awaited = vs_arena_alloc(arena, roster->members.count, sizeof *awaited);
    VS_EACH (member, &roster->members) {
        const struct vs_wait *wait = member->thread ? member->thread->wait : NULL;
        for (size_t i = 0; wait && i < wait->owners.count; i++) {
            const struct vs_member *owner = vs_roster_find(roster, wait->owners.items[i]);
            if (owner)
                awaited[owner - roster->members.items] = true;
        }
    }
    return awaited;
}

void vs_roster_free(struct vs_roster *roster)
{
    free(roster->members.items);
    *roster = (struct vs_roster){0};
}
