/* A snapshot's threads, found by ID. */
#include "vstack/analyze/groups.h"

#include "vstack/model/owner_sets.h"

#include <stdlib.h>

struct vs_id vs_thread_ref_id(const struct vs_thread_ref *member)
{
    return (struct vs_id){member->process->pid, member->thread ? member->thread->tid : 0};
}

static int compare_id(const void *key, const void *member)
{
    struct vs_id id = *(const struct vs_id *)key, other = vs_thread_ref_id(member);
    return VS_COMPARE(id.pid, other.pid) ?: VS_COMPARE(id.tid, other.tid);
}

static int compare_members(const void *left, const void *right)
{
    struct vs_id id = vs_thread_ref_id(left);
    return compare_id(&id, right);
}

struct vs_thread_index vs_thread_index_of(const struct vs_snapshot *snapshot)
{
    struct vs_thread_index thread_index = {0};
    VS_EACH (process, &snapshot->processes) {
        VS_PUSH(&thread_index.members, (struct vs_thread_ref){*process, NULL});
        VS_EACH (thread, &(*process)->threads)
            VS_PUSH(&thread_index.members, (struct vs_thread_ref){*process, thread});
    }
    VS_SORT(&thread_index.members, compare_members);
    return thread_index;
}

const struct vs_thread_ref *vs_thread_index_find(const struct vs_thread_index *thread_index, struct vs_id id)
{
    const vs_thread_refs *members = &thread_index->members;
    return members->count ? bsearch(&id, members->items, members->count, sizeof *members->items, compare_id) : NULL;
}

static void mark(const struct vs_thread_index *thread_index, struct vs_id id, bool *marks)
{
    const struct vs_thread_ref *member = vs_thread_index_find(thread_index, id);
    if (member)
        marks[member - thread_index->members.items] = true;
}

bool *vs_thread_index_awaited(struct vs_arena *arena, const struct vs_thread_index *thread_index)
{
    bool *awaited = vs_arena_alloc(arena, thread_index->members.count, sizeof *awaited);
    VS_CLEANUP(vs_owner_sets_free) struct vs_owner_sets sets = {0};
    VS_EACH (member, &thread_index->members) {
        const struct vs_wait *wait = member->thread ? member->thread->wait : NULL;
        if (wait && wait->owners.count)
            vs_owner_set_number(&sets, &wait->owners);
        else if (wait)
            VS_EACH (suspect, &wait->suspects)
                mark(thread_index, suspect->id, awaited);
    }
    VS_EACH (list, &sets.lists)
        VS_EACH (id, list)
            mark(thread_index, *id, awaited);
    return awaited;
}

void vs_thread_index_free(struct vs_thread_index *thread_index)
{
    free(thread_index->members.items);
    *thread_index = (struct vs_thread_index){0};
}
