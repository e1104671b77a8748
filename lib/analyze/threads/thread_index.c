/* A snapshot's threads, found by ID. */
#include "vstack/analyze/groups.h"

#include "vstack/model/owner_sets.h"

#include <stdlib.h>

struct vs_id vs_member_id(const struct vs_listed *member)
{
    return (struct vs_id){member->process->pid, member->thread ? member->thread->tid : 0};
}

static int compare_id(struct vs_id id, const struct vs_listed *member)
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

struct vs_lineup vs_lineup_of(const struct vs_snapshot *snapshot)
{
    struct vs_lineup lineup = {0};
    VS_EACH (process, &snapshot->processes) {
        VS_PUSH(&lineup.members, (struct vs_listed){*process, NULL});
        VS_EACH (thread, &(*process)->threads)
            VS_PUSH(&lineup.members, (struct vs_listed){*process, thread});
    }
    VS_SORT(&lineup.members, compare_members);
    return lineup;
}

const struct vs_listed *vs_lineup_find(const struct vs_lineup *lineup, struct vs_id id)
{
    const vs_members *members = &lineup->members;
    return members->count ? bsearch(&id, members->items, members->count, sizeof *members->items, compare_key) : NULL;
}

bool *vs_lineup_awaited(struct vs_arena *arena, const struct vs_lineup *lineup)
{
    bool *awaited = vs_arena_alloc(arena, lineup->members.count, sizeof *awaited);
    VS_CLEANUP(vs_owner_sets_free) struct vs_owner_sets sets = {0};
    VS_EACH (member, &lineup->members)
        if (member->thread && member->thread->wait && member->thread->wait->owners.count)
            vs_owner_set_number(&sets, &member->thread->wait->owners);
    VS_EACH (list, &sets.lists)
        VS_EACH (id, list) {
            const struct vs_listed *owner = vs_lineup_find(lineup, *id);
            if (owner)
                awaited[owner - lineup->members.items] = true;
        }
    return awaited;
}

void vs_lineup_free(struct vs_lineup *lineup)
{
    free(lineup->members.items);
    *lineup = (struct vs_lineup){0};
}
