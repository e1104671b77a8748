/* Threads that are alike. Each gets a key of numbers that stand for its texts and frames; equal keys make a group. */
#include "vstack/analyze/groups.h"

#include "vstack/model/owner_sets.h"

#include <stdlib.h>

enum {
    RECENT_FRAMES = 4093
};

typedef VS_VEC(uint32_t) numbers;

struct grouper {
    struct vs_index texts, frames, traits;
    struct vs_owner_sets owners;
    numbers key;
    /* Frames at one address share their location, so nearly all are known here without a look at their names. */
    struct recent {
        const struct vs_location *location;
        uint64_t pc;
        uint32_t number;
    } recent[RECENT_FRAMES];
};

struct involvement {
    bool named;
    enum vs_role role;
    size_t rank;
};

static uint32_t text_number(struct grouper *grouper, const char *text)
{
    return text ? (uint32_t)vs_index_text(&grouper->texts, text) + 1 : 0;
}

/* Equal for the same instruction of the same code, wherever a process has mapped it. */
static uint32_t frame_number(struct grouper *grouper, const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    struct recent *recent = &grouper->recent[(uintptr_t)location / sizeof(void *) % RECENT_FRAMES];
    if (recent->location != location || recent->pc != frame->pc) {
        uint64_t place = !vs_location_is_native(location)       ? text_number(grouper, location->file)
                         : location->module || location->kernel ? location->offset
                                                                : frame->pc;
        uint64_t identity[] = {text_number(grouper, location->module), text_number(grouper, location->function), place,
                               location->line, location->folded_with != NULL};
        *recent =
            (struct recent){location, frame->pc, (uint32_t)vs_index_bytes(&grouper->frames, identity, sizeof identity)};
    }
    return recent->number;
}

static inline void add(struct grouper *grouper, size_t number)
{
    numbers *key = &grouper->key;
    if (key->count == key->capacity)
        VS_RESERVE(NULL, key, 2 * key->count + 1);
    key->items[key->count++] = (uint32_t)number;
}

static void add_text(struct grouper *grouper, const char *text)
{
    add(grouper, text_number(grouper, text));
}

static void add_frames(struct grouper *grouper, const struct vs_frames *frames)
{
    VS_EACH (frame, frames)
        if (!frame->internal)
            add(grouper, frame_number(grouper, frame) << 1 | (frame->method == VS_METHOD_SCAN));
    add(grouper, UINT32_MAX);
}

static size_t take_key(struct grouper *grouper, struct vs_index *keys)
{
    size_t size = grouper->key.count * sizeof *grouper->key.items;
    grouper->key.count = 0;
    return vs_index_bytes(keys, grouper->key.items, size);
}

static void add_thread(struct grouper *grouper, struct vs_thread_ref member)
{
    const struct vs_thread *thread = member.thread;
    add_text(grouper, member.process->kernel ? NULL : member.process->name);
    add(grouper, member.process->outsider);
    add(grouper, (size_t)member.process->fatal_signal);
    add_text(grouper, member.process->crash.info.code);
    add(grouper, member.process->crash.caught.tid ? (size_t)member.process->crash.caught.signal + 1 : 0);
    add_text(grouper, member.process->crash.caught.info.code);
    add_text(grouper, member.process->crash.message);
    add(grouper, (unsigned char)thread->state);
    add(grouper, thread->exited);
    add(grouper, thread->internal);
    add(grouper, thread->name != NULL);
    add(grouper, thread->activity);
    add_text(grouper, thread->hottest);
    add_text(grouper, thread->syscall.name);
    add(grouper, thread->wait ? thread->wait->kind + 1 : 0);
    add_text(grouper, thread->stop_reason);
    add_text(grouper, thread->complete ? NULL : thread->note);
    add_text(grouper, thread->state == 'D' || !thread->frames.count ? thread->wchan : NULL);
    add(grouper, take_key(grouper, &grouper->traits)); /* few are distinct, so this keeps the keys short */
    add_frames(grouper, &thread->frames);
    add_frames(grouper, &thread->kernel_frames);
}

static void add_wait(struct grouper *grouper, const struct vs_thread_ref *member)
{
    const struct vs_wait *wait = member->thread->wait;
    /* Forked processes have different objects at the same address. */
    add(grouper, vs_wait_kinds[wait->kind].in_memory && !wait->key ? (size_t)member->process->pid : 0);
    add_text(grouper, wait->object);
    add_text(grouper, wait->detail);
    add_text(grouper, wait->key);
    add(grouper, wait->timed);
    add(grouper, wait->ownership);
    add(grouper, wait->owners.count ? vs_owner_set_number(&grouper->owners, &wait->owners) + 1 : 0);
    add(grouper, wait->owners_missing);
    add(grouper, wait->suspects.count ? (size_t)wait->suspects.items->id.tid : 0);
    add(grouper, wait->upstreams.count ? (size_t)wait->upstreams.items->pid : 0);
    add(grouper, (size_t)wait->polled_total);
    VS_EACH (polled, &wait->polled) {
        add(grouper, (size_t)polled->fd);
        add_text(grouper, polled->object);
    }
}

static int compare_members(const void *left, const void *right)
{
    const vs_thread_refs *a = left, *b = right;
    return VS_COMPARE(b->count, a->count) ?: VS_COMPARE(a->items->thread->tid, b->items->thread->tid);
}

static int compare_groups(const void *left, const void *right)
{
    const struct vs_group *a = left, *b = right;
    int order = VS_COMPARE(a->role, b->role);
    if (a->role >= VS_ROLE_ACTIVE)
        order = order ?: VS_COMPARE(b->urgency, a->urgency);
    order = order ?: VS_COMPARE(a->rank, b->rank);
    order = order ?: VS_COMPARE(a->members.items->thread->internal, b->members.items->thread->internal);
    if (a->role != VS_ROLE_VICTIM)
        order = order ?: VS_COMPARE(b->has_main, a->has_main);
    return order ?: compare_members(&a->members, &b->members);
}

static int compare_tids(const void *left, const void *right)
{
    return VS_COMPARE(((const struct vs_thread_ref *)left)->thread->tid,
                      ((const struct vs_thread_ref *)right)->thread->tid);
}

static void find_parts(struct grouper *grouper, struct vs_arena *arena, struct vs_group *group)
{
    if (group->members.count == 1 || !group->members.items->thread->wait) {
        VS_RESERVE(arena, &group->parts, 1);
        VS_APPEND(arena, &group->parts, group->members);
        return;
    }
    VS_CLEANUP(vs_index_free) struct vs_index waits = {0};
    VS_EACH (member, &group->members) {
        add_wait(grouper, member);
        size_t number = take_key(grouper, &waits);
        if (number == group->parts.count)
            VS_APPEND(arena, &group->parts, (vs_thread_refs){0});
        VS_APPEND(arena, &group->parts.items[number], *member);
    }
    VS_SORT(&group->parts, compare_members);
}

static void name_thread(const struct vs_thread_index *thread_index, struct vs_id id, struct involvement involvement,
                        struct involvement *involvements)
{
    const struct vs_thread_ref *member = vs_thread_index_find(thread_index, id);
    if (member && !involvements[member - thread_index->members.items].named)
        involvements[member - thread_index->members.items] = involvement;
}

static void name_threads(const struct vs_thread_index *thread_index, const vs_ids *ids, struct involvement involvement,
                         struct involvement *involvements)
{
    VS_EACH (id, ids)
        name_thread(thread_index, *id, involvement, involvements);
}

static void name_suspects(const struct vs_thread_index *thread_index, const vs_suspects *suspects, size_t rank,
                          struct involvement *involvements)
{
    VS_EACH (suspect, suspects)
        name_thread(thread_index, suspect->id, (struct involvement){true, VS_ROLE_SUSPECT, rank}, involvements);
}

/* For each member of the thread index. Culprits go first: the victim of one finding may be the cause of another. */
static struct involvement *find_involvements(const struct vs_snapshot *snapshot,
                                             const struct vs_thread_index *thread_index)
{
    struct involvement *involvements = vs_calloc(thread_index->members.count + 1, sizeof *involvements);
    const struct vs_finding *findings = snapshot->findings.items;
    for (size_t i = 0; i < snapshot->findings.count; i++)
        if (!vs_finding_kinds[findings[i].kind].is_symptom)
            name_threads(thread_index, &findings[i].threads, (struct involvement){true, VS_ROLE_CULPRIT, i},
                         involvements);
    for (size_t i = 0; i < snapshot->findings.count; i++)
        name_suspects(thread_index, &findings[i].suspects, i, involvements);
    for (size_t i = 0; i < snapshot->findings.count; i++)
        name_threads(thread_index, &findings[i].victims, (struct involvement){true, VS_ROLE_VICTIM, i}, involvements);
    for (size_t i = 0; i < snapshot->findings.count; i++)
        if (vs_finding_kinds[findings[i].kind].is_symptom)
            name_threads(thread_index, &findings[i].threads, (struct involvement){true, VS_ROLE_CULPRIT, i},
                         involvements);
    VS_EACH (member, &thread_index->members)
        if (member->thread && member->thread->wait && !member->thread->wait->idle)
            name_suspects(thread_index, &member->thread->wait->suspects, snapshot->findings.count, involvements);
    return involvements;
}

static enum vs_role role_of(struct vs_thread_ref member, const struct involvement *involvement)
{
    const struct vs_thread *thread = member.thread;
    if (member.process->fatal_signal && thread == member.process->threads.items)
        return VS_ROLE_FATAL;
    if (involvement->named)
        return involvement->role;
    bool active = thread->state == 'R' || thread->state == 'D' || vs_thread_is_stopped(thread);
    return active || thread->activity == VS_ACTIVITY_BUSY ? VS_ROLE_ACTIVE : VS_ROLE_OTHER;
}

bool vs_thread_is_held_up(const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    if (!wait || wait->idle || thread->internal)
        return false;
    VS_EACH (upstream, &wait->upstreams)
        if (upstream->unanswered_ms != VS_UNKNOWN)
            return true;
    return wait->writes || wait->kind == VS_WAIT_PAGE_FAULT || vs_wait_can_pile_up(wait);
}

/* The JVM runs main on a second thread, while the first only waits for it. */
static bool is_main(const struct vs_thread_ref *member)
{
    const struct vs_thread *thread = member->thread;
    return !thread->internal && (thread->tid == member->process->pid || vs_same_text(thread->runtime_name, "main"));
}

/* An event loop that sleeps, or blocks on one descriptor, serves nobody else meanwhile. */
static bool is_away_from_loop(const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    if (!wait || wait->idle || (thread->syscall.name && vs_starts_with(thread->syscall.name, "accept")))
        return false;
    return wait->kind == VS_WAIT_SLEEP || wait->kind == VS_WAIT_FILE || vs_wait_kinds[wait->kind].is_stream;
}

static enum vs_urgency urgency_of(const struct vs_thread_ref *member, enum vs_role role)
{
    const struct vs_thread *thread = member->thread;
    if (role == VS_ROLE_ACTIVE)
        return thread->activity == VS_ACTIVITY_BUSY || thread->state == 'D' ? VS_URGENCY_HIGH : VS_URGENCY_NONE;
    if (vs_thread_is_held_up(thread))
        return VS_URGENCY_HIGH;
    return is_main(member) && !member->process->outsider && is_away_from_loop(thread) ? VS_URGENCY_MAIN_BLOCKS
                                                                                      : VS_URGENCY_NONE;
}

static void weigh(struct vs_group *group)
{
    VS_EACH (member, &group->members) {
        enum vs_urgency urgency = urgency_of(member, group->role);
        group->urgency = VS_MAX(group->urgency, urgency);
        group->has_main |= is_main(member);
    }
}

/* Programs are ranked by their lowest PID, and the kernel's threads come last. */
static size_t program_rank(struct vs_index *programs, const struct vs_process *process)
{
    return process->kernel ? SIZE_MAX : vs_index_text(programs, process->name ?: "");
}

vs_groups vs_group_threads(struct vs_arena *arena, const struct vs_snapshot *snapshot, bool merge)
{
    VS_CLEANUP(vs_thread_index_free) struct vs_thread_index thread_index = vs_thread_index_of(snapshot);
    VS_CLEANUP(vs_index_free) struct vs_index keys = {0}, programs = {0};
    VS_AUTOFREE struct involvement *involvements = find_involvements(snapshot, &thread_index);
    VS_AUTOFREE struct grouper *grouper = vs_calloc(1, sizeof *grouper);
    vs_groups groups = {0};
    VS_RESERVE(arena, &groups, thread_index.members.count);
    VS_EACH (member, &thread_index.members) {
        if (!member->thread)
            continue;
        const struct involvement *involvement = &involvements[member - thread_index.members.items];
        struct vs_group group = {.role = role_of(*member, involvement)};
        group.rank = involvement->named ? involvement->rank : program_rank(&programs, member->process);
        size_t number = groups.count;
        if (merge) {
            add(grouper, group.role);
            add(grouper, group.rank);
            add(grouper, group.role == VS_ROLE_SUSPECT ? (size_t)member->thread->tid : 0);
            add_thread(grouper, *member);
            number = take_key(grouper, &keys);
        }
        if (number >= groups.count)
            VS_APPEND(arena, &groups, group);
        VS_APPEND(arena, &groups.items[number].members, *member);
    }
    VS_EACH (group, &groups) {
        VS_SORT(&group->members, compare_tids);
        find_parts(grouper, arena, group);
        weigh(group);
    }
    VS_SORT(&groups, compare_groups);
    vs_index_free(&grouper->texts);
    vs_index_free(&grouper->frames);
    vs_index_free(&grouper->traits);
    vs_owner_sets_free(&grouper->owners);
    free(grouper->key.items);
    return groups;
}
