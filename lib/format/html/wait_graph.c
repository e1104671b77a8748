/* Chooses the boxes and arrows of a page's wait-for graph. */
#include "wait_graph.h"

enum {
    BOX_LIMIT = 200,
    OWNER_LIMIT = 8, /* of one wait */
};
#define NO_BOX SIZE_MAX

struct suspected_task {
    struct vs_task_ref *member; /* NULL if the dump does not hold it */
    const struct vs_task_group *group;
};

struct builder {
    struct vs_arena *arena;
    const struct vs_dump_terminal *dump;
    struct vs_wait_graph graph;
    struct vs_index keys, locks;
    /* By place in the thread index. */
    bool *awaited;
    bool *holds_up; /* of a process: another waits for it, or a thread of its own that a finding names does */
    const struct vs_group **group_of;
    /* By PID and ID. */
    struct vs_index suspect_index;
    struct suspected_task *suspects;
};

/* Adds the box unless the graph has one of its kind and IDs. */
static size_t intern(struct builder *builder, struct vs_box box)
{
    int64_t key[] = {box.kind, box.id.pid, box.id.tid, box.task};
    size_t number = vs_index_bytes(&builder->keys, key, sizeof key);
    if (number == builder->graph.boxes.count)
        VS_APPEND(builder->arena, &builder->graph.boxes, box);
    return number;
}

static struct vs_box blank_box(enum vs_box_kind kind, struct vs_id id)
{
    return (struct vs_box){kind, id, .group = VS_NO_GROUP, .classes = "plain"};
}

static size_t box_of_thread(struct builder *builder, enum vs_box_kind kind, struct vs_id id)
{
    const struct vs_dump_terminal *dump = builder->dump;
    const struct vs_thread_ref *member = vs_thread_index_find(&dump->thread_index, id);
    const struct vs_group *group = member ? builder->group_of[member - dump->thread_index.members.items] : NULL;
    struct vs_box box = blank_box(kind, id);
    if (member)
        VS_APPEND(builder->arena, &box.threads, *member);
    if (group) {
        box.group = (size_t)(group - dump->groups.items);
        box.classes = vs_html_role_class(dump->snapshot, group->role, group->rank);
    }
    return intern(builder, box);
}

static bool has_one_thread(const struct vs_process *process)
{
    return process->threads.count == 1 && process->thread_count <= 1;
}

/* A process with one thread is drawn as that thread. */
static size_t box_of_owner(struct builder *builder, struct vs_id id)
{
    const struct vs_thread_ref *member = vs_thread_index_find(&builder->dump->thread_index, id);
    if (member && has_one_thread(member->process))
        id.tid = member->process->threads.items->tid;
    return box_of_thread(builder, VS_BOX_OWNER, id);
}

static size_t box_of_task(struct builder *builder, pid_t pid, int64_t task, struct suspected_task found)
{
    const struct vs_dump_terminal *dump = builder->dump;
    struct vs_box box = blank_box(VS_BOX_TASKS, (struct vs_id){pid, 0});
    box.task = task;
    if (found.member) {
        VS_APPEND(builder->arena, &box.tasks, *found.member);
        box.group = dump->groups.count + (size_t)(found.group - dump->task_groups.items);
        box.classes = vs_html_role_class(dump->snapshot, found.group->role, found.group->rank);
    }
    return intern(builder, box);
}

/* NULL if no wait that is drawn suspects it. */
static struct suspected_task *find_suspect(struct builder *builder, pid_t pid, int64_t task)
{
    int64_t key[] = {pid, task};
    size_t number = vs_index_find(&builder->suspect_index, key, sizeof key);
    return number == SIZE_MAX ? NULL : &builder->suspects[number];
}

static size_t box_of_suspect(struct builder *builder, const struct vs_suspect *suspect)
{
    const struct suspected_task *found = find_suspect(builder, suspect->id.pid, suspect->task);
    size_t box = !suspect->task ? box_of_owner(builder, suspect->id)
                                : box_of_task(builder, suspect->id.pid, suspect->task,
                                              found ? *found : (struct suspected_task){0});
    builder->graph.boxes.items[box].is_suspect = true;
    return box;
}

static void add_arrow(struct builder *builder, size_t from, size_t to)
{
    VS_APPEND(builder->arena, &builder->graph.boxes.items[from].arrows, to);
}

static size_t box_of_lock(struct builder *builder, const struct vs_wait *wait)
{
    size_t known = builder->graph.boxes.count;
    struct vs_box lock = blank_box(VS_BOX_LOCK, (struct vs_id){(pid_t)vs_index_text(&builder->locks, wait->key), 0});
    lock.wait = wait;
    size_t box = intern(builder, lock);
    for (size_t i = 0; box == known && i < wait->suspects.count; i++)
        add_arrow(builder, box, box_of_suspect(builder, &wait->suspects.items[i]));
    return box;
}

static void add_arrows(struct builder *builder, size_t from, const struct vs_wait *wait)
{
    size_t drawn = VS_MIN(wait->owners.count, (size_t)OWNER_LIMIT);
    for (size_t i = 0; i < drawn; i++)
        add_arrow(builder, from, box_of_owner(builder, wait->owners.items[i]));
    builder->graph.left_out += wait->owners.count - drawn;
    if (!drawn)
        add_arrow(builder, from, box_of_lock(builder, wait));
}

/* Counts a wait as left out if it has none. */
static bool has_room(struct builder *builder)
{
    bool room = builder->graph.boxes.count < BOX_LIMIT;
    builder->graph.left_out += !room;
    return room;
}

static size_t place_of(const struct builder *builder, struct vs_id id)
{
    const struct vs_thread_index *thread_index = &builder->dump->thread_index;
    return (size_t)(vs_thread_index_find(thread_index, id) - thread_index->members.items);
}

/* Whether a wait for the member's process is a wait for the member. */
static bool stands_for_process(const struct builder *builder, const struct vs_group *group,
                               const struct vs_thread_ref *member)
{
    size_t process = place_of(builder, (struct vs_id){member->process->pid, 0});
    return builder->awaited[process] &&
           ((group->role <= VS_ROLE_CULPRIT && builder->holds_up[process]) || has_one_thread(member->process));
}

static void add_owner(struct builder *builder, const struct vs_group *group, const struct vs_thread_ref *member)
{
    size_t box = box_of_owner(builder, vs_thread_ref_id(member));
    add_arrows(builder, box, member->thread->wait);
    if (!stands_for_process(builder, group, member))
        return;
    size_t home = box_of_owner(builder, (struct vs_id){member->process->pid, 0});
    if (home != box)
        add_arrow(builder, home, box);
}

/* An owner never shares a box: the arrows into and out of a shared one could show a cycle where there is none. */
static void add_part(struct builder *builder, const struct vs_group *group, const vs_thread_refs *part)
{
    size_t crowd = NO_BOX;
    VS_EACH (member, part) {
        struct vs_id id = vs_thread_ref_id(member);
        if (builder->awaited[place_of(builder, id)] || stands_for_process(builder, group, member)) {
            if (has_room(builder))
                add_owner(builder, group, member);
        } else if (crowd != NO_BOX) {
            VS_APPEND(builder->arena, &builder->graph.boxes.items[crowd].threads, *member);
        } else if (has_room(builder)) {
            crowd = box_of_thread(builder, VS_BOX_WAITERS, id);
            add_arrows(builder, crowd, member->thread->wait);
        }
    }
}

static bool is_worth_drawing(const struct vs_wait *wait, enum vs_role role)
{
    if (!wait || wait->owners.count)
        return wait;
    return wait->key &&
           (role <= VS_ROLE_VICTIM || vs_wait_owner_is_gone(wait) || (wait->suspects.count && !wait->idle));
}

static bool is_task_drawn(const struct vs_task_group *group, const struct vs_task *task)
{
    return vs_task_waits_for_lock(task) && is_worth_drawing(task->wait, group->role);
}

/* A thread that idles on a pipe of its own process must not seem to be stuck behind that process's deadlock. */
static void mark_holders(struct builder *builder, const struct vs_group *group, const struct vs_thread_ref *member)
{
    const struct vs_wait *wait = member->thread->wait;
    for (size_t i = 0; wait && i < wait->owners.count && i < OWNER_LIMIT; i++) {
        struct vs_id owner = wait->owners.items[i];
        if (vs_thread_index_find(&builder->dump->thread_index, owner))
            builder->holds_up[place_of(builder, owner)] |=
                owner.pid != member->process->pid || group->role <= VS_ROLE_VICTIM;
    }
}

static void add_threads(struct builder *builder)
{
    VS_EACH (group, &builder->dump->groups) {
        VS_EACH (member, &group->members) {
            builder->group_of[place_of(builder, vs_thread_ref_id(member))] = group;
            mark_holders(builder, group, member);
        }
    }
    VS_EACH (group, &builder->dump->groups)
        VS_EACH (part, &group->parts)
            if (is_worth_drawing(part->items->thread->wait, group->role))
                add_part(builder, group, part);
}

static void find_suspected_tasks(struct builder *builder)
{
    const vs_task_groups *groups = &builder->dump->task_groups;
    VS_EACH (group, groups)
        VS_EACH (member, &group->members)
            if (is_task_drawn(group, member->task))
                VS_EACH (suspect, &member->task->wait->suspects)
                    vs_index_bytes(&builder->suspect_index, (int64_t[]){suspect->id.pid, suspect->task},
                                   sizeof(int64_t[2]));
    builder->suspects = vs_arena_alloc(builder->arena, builder->suspect_index.count, sizeof *builder->suspects);
    VS_EACH (group, groups) {
        VS_EACH (member, &group->members) {
            struct suspected_task *suspect = find_suspect(builder, member->process->pid, member->task->id);
            if (suspect)
                *suspect = (struct suspected_task){member, group};
        }
    }
}

/* NO_BOX if there is no room. */
static size_t add_task(struct builder *builder, const struct vs_task_group *group, struct vs_task_ref *member)
{
    if (!has_room(builder))
        return NO_BOX;
    size_t box = box_of_task(builder, member->process->pid, member->task->id, (struct suspected_task){member, group});
    add_arrows(builder, box, member->task->wait);
    return box;
}

/* Those that wait for one lock and are suspected of holding none share a box. */
static void add_task_group(struct builder *builder, const struct vs_task_group *group)
{
    VS_CLEANUP(vs_index_free) struct vs_index locks = {0};
    VS_VEC(size_t) crowds = {0};
    VS_EACH (member, &group->members) {
        if (!is_task_drawn(group, member->task))
            continue;
        if (find_suspect(builder, member->process->pid, member->task->id)) {
            add_task(builder, group, member);
            continue;
        }
        size_t lock = vs_index_text(&locks, member->task->wait->key);
        if (lock >= crowds.count)
            VS_APPEND(builder->arena, &crowds, add_task(builder, group, member));
        else if (crowds.items[lock] != NO_BOX)
            VS_APPEND(builder->arena, &builder->graph.boxes.items[crowds.items[lock]].tasks, *member);
        else
            builder->graph.left_out++;
    }
}

struct vs_wait_graph vs_html_find_waits(struct vs_arena *arena, const struct vs_dump_terminal *dump)
{
    struct builder builder = {arena, dump, .awaited = vs_thread_index_awaited(arena, &dump->thread_index)};
    builder.group_of = vs_arena_alloc(arena, dump->thread_index.members.count, sizeof(const struct vs_group *));
    builder.holds_up = vs_arena_alloc(arena, dump->thread_index.members.count, sizeof *builder.holds_up);
    find_suspected_tasks(&builder);
    add_threads(&builder);
    VS_EACH (group, &dump->task_groups)
        add_task_group(&builder, group);
    vs_index_free(&builder.keys);
    vs_index_free(&builder.locks);
    vs_index_free(&builder.suspect_index);
    return builder.graph;
}
