/*
 * The groups of all dumps, merged by their stacks.
 *
 * Hosts differ in load addresses, C libraries, architectures and builds, so a stack is known by the program's own
 * functions. That alone would hide a host that waits at another line of the same function. So where one build shows
 * those functions at several places, the places count too.
 */
#include "fleet.h"

#include <stdlib.h>

enum {
    LASTING_MS = 1000
};

typedef VS_VEC(uint32_t) numbers;

struct frame_key {
    bool is_library;
    uint32_t function, place;
};

struct keyed_group {
    struct vs_fleet_group group;
    size_t functions, places; /* numbers; equal places have equal functions */
};

struct merger {
    struct vs_fleet_analysis *analysis;
    struct vs_index texts, function_keys, place_keys, builds;
    struct vs_index locations; /* of the dump at hand */
    VS_VEC(struct frame_key) of_location;
    numbers functions, places;
    VS_VEC(struct keyed_group) groups;
    VS_VEC(size_t) first_places; /* by the number in `builds` */
    VS_VEC(bool) places_count;   /* by the number in `function_keys` */
};

static uint32_t text_number(struct merger *merger, const char *text)
{
    return text ? (uint32_t)vs_index_text(&merger->texts, text) + 1 : 0;
}

static struct frame_key make_frame_key(struct merger *merger, const struct vs_frame *frame)
{
    const struct vs_location *location = frame->location;
    uint64_t offset = location->module ? location->offset : 0;
    VS_AUTOFREE char *function =
        vs_stable_function(location) ?: vs_format("%s+%jx", vs_basename(location->module ?: ""), (uintmax_t)offset);
    return (struct frame_key){vs_is_library_frame(frame), text_number(merger, function),
                              location->line ?: (uint32_t)offset};
}

static struct frame_key frame_key(struct merger *merger, const struct vs_frame *frame)
{
    size_t number = vs_index_pointer(&merger->locations, frame->location);
    if (number >= merger->of_location.count)
        VS_PUSH(&merger->of_location, make_frame_key(merger, frame));
    return merger->of_location.items[number];
}

static void add(struct merger *merger, size_t number)
{
    VS_PUSH(&merger->functions, (uint32_t)number);
}

/* Returns how many there were. */
static size_t add_frames(struct merger *merger, const struct vs_frames *frames, bool with_libraries)
{
    size_t before = merger->functions.count;
    VS_EACH (frame, frames) {
        struct frame_key key = frame_key(merger, frame);
        if (key.is_library && !with_libraries)
            continue;
        add(merger, key.function);
        VS_PUSH(&merger->places, key.place);
    }
    return merger->functions.count - before;
}

static void add_crash(struct merger *merger, const struct vs_crash *crash)
{
    add(merger, text_number(merger, crash->info.code));
    add(merger, text_number(merger, crash->message));
    add(merger, crash->caught.tid ? (size_t)crash->caught.signal + 1 : 0);
    add(merger, text_number(merger, crash->caught.info.code));
}

static void add_state(struct merger *merger, const struct vs_fleet_group *group, const struct vs_thread *thread)
{
    const struct vs_process *process = vs_fleet_group_process(group);
    const struct vs_task *task = group->tasks ? group->tasks->members.items->task : NULL;
    add(merger, text_number(merger, vs_program_name(process)));
    add(merger, process->outsider);
    bool crashed = group->threads && group->threads->role == VS_ROLE_FATAL;
    add(merger, crashed ? (size_t)process->fatal_signal : 0);
    add_crash(merger, crashed ? &process->crash : &(struct vs_crash){0});
    add(merger, task ? task->kind + 1 : 0);
    add(merger, task ? text_number(merger, task->state) : (unsigned char)thread->state);
    add(merger, task && task->created_by ? text_number(merger, task->created_by->function) : 0);
    add(merger, thread->wait ? thread->wait->kind + 1 : 0);
    add(merger, text_number(merger, thread->state == 'D' || !thread->frames.count ? thread->wchan : NULL));
    /* Architectures have different calls for one purpose. */
    VS_PUSH(&merger->places, text_number(merger, thread->syscall.name));
}

static size_t take_key(struct vs_index *keys, numbers *key)
{
    size_t size = key->count * sizeof *key->items;
    key->count = 0;
    return vs_index_bytes(keys, key->items, size);
}

static void note_places(struct merger *merger, const struct keyed_group *keyed)
{
    if (keyed->functions >= merger->places_count.count)
        VS_PUSH(&merger->places_count, false);
    size_t key[] = {keyed->functions, text_number(merger, vs_program_build(vs_fleet_group_process(&keyed->group)))};
    size_t number = vs_index_bytes(&merger->builds, key, sizeof key);
    if (number >= merger->first_places.count)
        VS_PUSH(&merger->first_places, keyed->places);
    merger->places_count.items[keyed->functions] |= merger->first_places.items[number] != keyed->places;
}

static void key_group(struct merger *merger, struct vs_fleet_group group)
{
    struct vs_thread thread = vs_fleet_group_thread(&group);
    add_state(merger, &group, &thread);
    if (!add_frames(merger, &thread.frames, false))
        add_frames(merger, &thread.frames, true);
    struct keyed_group keyed = {group, .functions = take_key(&merger->function_keys, &merger->functions)};
    VS_PUSH(&merger->places, (uint32_t)keyed.functions);
    keyed.places = take_key(&merger->place_keys, &merger->places);
    note_places(merger, &keyed);
    VS_PUSH(&merger->groups, keyed);
}

static void key_dump(struct merger *merger, size_t dump)
{
    struct vs_fleet_analysis *analysis = merger->analysis;
    const struct vs_snapshot *snapshot = analysis->fleet->dumps.items[dump].snapshot;
    struct vs_dump_groups *groups = &analysis->groups[dump];
    groups->threads = vs_group_threads(analysis->arena, snapshot, true);
    groups->tasks = vs_group_tasks(analysis->arena, snapshot, true);
    VS_EACH (group, &groups->threads)
        key_group(merger, (struct vs_fleet_group){dump, .threads = group});
    VS_EACH (group, &groups->tasks)
        key_group(merger, (struct vs_fleet_group){dump, .tasks = group});
    vs_index_free(&merger->locations);
    merger->of_location.count = 0;
}

static bool is_lasting(const struct vs_fleet_group *group)
{
    bool lasting = false;
    if (group->threads)
        VS_EACH (member, &group->threads->members)
            lasting |= member->thread->state != 'R' && member->thread->last_ran_ms >= LASTING_MS;
    else
        VS_EACH (member, &group->tasks->members)
            lasting |= member->task->waited_ms >= LASTING_MS;
    return lasting;
}

static bool is_incidental(const struct vs_fleet_group *group, enum vs_role role)
{
    bool internal =
        group->threads ? group->threads->members.items->thread->internal : group->tasks->members.items->task->internal;
    return role == VS_ROLE_OTHER && (internal || vs_fleet_group_process(group)->outsider);
}

/* A finding's stacks are shown from the dump that the finding is, so that their IDs agree. */
static void consider_example(const struct vs_fleet_analysis *analysis, struct vs_fleet_stack *stack,
                             const struct vs_fleet_group *group, const size_t *positions)
{
    enum vs_role role = group->threads ? group->threads->role : group->tasks->role;
    size_t rank = group->threads ? group->threads->rank : group->tasks->rank;
    bool named = role > VS_ROLE_FATAL && role <= VS_ROLE_VICTIM &&
                 rank < analysis->fleet->dumps.items[group->dump].snapshot->findings.count;
    size_t finding = named ? positions[rank] : VS_NO_FINDING;
    int order = stack->total ? VS_COMPARE(finding, stack->finding) ?: VS_COMPARE(role, stack->role) : -1;
    if (!order && named && analysis->findings.items[finding].dump == group->dump && stack->example.dump != group->dump)
        order = -1;
    if (order >= 0)
        return;
    stack->example = *group;
    stack->role = role;
    stack->finding = finding;
    stack->incidental = is_incidental(group, role);
}

static void join(struct vs_arena *arena, struct vs_fleet_stack *stack, const struct vs_fleet_group *group)
{
    size_t count = group->threads ? group->threads->members.count : group->tasks->members.count;
    if (vs_dumps_add(arena, &stack->dumps, group->dump))
        VS_APPEND(arena, &stack->counts, 0);
    stack->counts.items[stack->counts.count - 1] += count;
    VS_APPEND(arena, &stack->groups, *group);
    stack->total += count;
    stack->lasting |= is_lasting(group);
}

static void free_merger(struct merger *merger)
{
    vs_index_free(&merger->texts);
    vs_index_free(&merger->function_keys);
    vs_index_free(&merger->place_keys);
    vs_index_free(&merger->builds);
    free(merger->of_location.items);
    free(merger->functions.items);
    free(merger->places.items);
    free(merger->groups.items);
    free(merger->first_places.items);
    free(merger->places_count.items);
}

void vs_fleet_merge_stacks(struct vs_fleet_analysis *analysis, struct vs_index *programs, size_t *const *positions)
{
    VS_CLEANUP(free_merger) struct merger merger = {.analysis = analysis};
    VS_CLEANUP(vs_index_free) struct vs_index stacks = {0};
    analysis->groups = vs_arena_alloc(analysis->arena, analysis->fleet->dumps.count, sizeof *analysis->groups);
    for (size_t dump = 0; dump < analysis->fleet->dumps.count; dump++)
        key_dump(&merger, dump);
    VS_EACH (keyed, &merger.groups) {
        size_t key[] = {keyed->functions, merger.places_count.items[keyed->functions] ? keyed->places : 0};
        size_t number = vs_index_bytes(&stacks, key, sizeof key);
        if (number >= analysis->stacks.count) {
            size_t program = vs_index_text(programs, vs_program_name(vs_fleet_group_process(&keyed->group)));
            VS_APPEND(analysis->arena, &analysis->stacks, (struct vs_fleet_stack){.program = program});
        }
        consider_example(analysis, &analysis->stacks.items[number], &keyed->group, positions[keyed->group.dump]);
        join(analysis->arena, &analysis->stacks.items[number], &keyed->group);
    }
}
