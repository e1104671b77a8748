/*
 * Go records no owners. A suspect is a goroutine that is between a Lock and its Unlock in some function, and the
 * evidence that it is this lock ranks them.
 */
#include "locks.h"

#include <string.h>

enum {
    LOCK_SIZE = 24,     /* of the largest */
    OBJECT_REACH = 512, /* how far before a lock the struct that holds it is taken to begin */
    LOCKS_IN_REACH = 4,
    SPILLED_ARGUMENTS = 32,
    MOST_FRAME_BYTES = 4096,
    MOST_PAIRS = 1 << 20 /* of a lock and a holder, that are weighed without a pointer */
};

static const struct vs_go_held *held_at(struct search *search, const struct vs_goroutine_frame *frame)
{
    uint64_t address = frame->pc - frame->is_return;
    size_t number = vs_index_bytes(&search->pc_numbers, &address, sizeof address);
    if (number >= search->held.count)
        VS_APPEND(search->listing->scratch, &search->held, vs_go_held_at(&search->listing->go->program, address));
    return &search->held.items[number];
}

static void list_holdings(struct search *search, const struct vs_go_task *it)
{
    /* Cond.Wait has let go of the latest. */
    bool released = it->task.wait && it->task.wait->kind == VS_WAIT_CONDVAR;
    for (size_t frame = it->stack->caller_frame; frame < it->stack->physical.count; frame++) {
        const struct vs_go_held *held = held_at(search, &it->stack->physical.items[frame]);
        for (size_t i = held->count; i-- > 0; released = false)
            if (!released)
                VS_APPEND(search->listing->scratch, &search->holdings, (struct holding){it, frame, held->items[i]});
    }
}

static void offer(struct search *search, struct lock *lock, const struct holding *holding, enum evidence evidence)
{
    const struct vs_go_task *it = holding->task;
    if (waits_for_lock(it) && it->object == lock->address) {
        bool is_named = holding->call.data - lock->address < LOCK_SIZE;
        if (evidence != POINTER || (holding->frame == it->stack->caller_frame && !is_named))
            return;
        evidence = WAITS_FOR_IT_TOO;
    }
    VS_APPEND(search->listing->scratch, &lock->candidates, (struct candidate){*holding, evidence});
}

static void offer_pointer(struct search *search, const struct holding *holding, uint64_t pointer)
{
    size_t first = lock_from(search, pointer);
    for (size_t i = first; i < VS_MIN(search->locks.count, first + LOCKS_IN_REACH); i++) {
        struct lock *lock = &search->locks.items[i];
        if (lock->address - pointer < OBJECT_REACH)
            offer(search, lock, holding, lock->address == pointer ? POINTER : NEAR_POINTER);
    }
}

bool vs_go_is_in_place(struct vs_go *go, const struct vs_go_task *it)
{
    struct vs_goroutine *goroutine = &go->goroutine;
    const vs_goroutine_frames *before = &it->stack->physical;
    if (!vs_goroutine_read(&go->program, it->address, goroutine) || (int64_t)goroutine->fields[VS_G_ID] != it->task.id)
        return false;
    if (goroutine->fields[VS_G_STATUS] == VS_GO_RUNNING)
        return !it->task.wait;
    vs_goroutine_walk(&go->program, goroutine, go->context->depth);
    return goroutine->frames.count == before->count &&
           memcmp(goroutine->frames.items, before->items, before->count * sizeof *before->items) == 0;
}

/* A call that names its lock says all. Otherwise the function's frame and its arguments are searched. */
static void weigh_pointers(struct search *search, const struct holding *holding)
{
    struct vs_go *go = search->listing->go;
    size_t named = lock_from(search, holding->call.data + 1);
    if (named && holding->call.data - search->locks.items[named - 1].address < LOCK_SIZE) {
        offer(search, &search->locks.items[named - 1], holding, POINTER);
        return;
    }
    if (holding->call.data)
        offer_pointer(search, holding, vs_go_word(&go->program, holding->call.data));
    const vs_goroutine_frames *frames = &holding->task->stack->physical;
    if (holding->frame + 1 == frames->count || !vs_go_is_in_place(go, holding->task))
        return;
    uint64_t top = go->goroutine.fields[VS_G_STACK_HIGH], sp = top - frames->items[holding->frame].depth;
    uint64_t end = top - frames->items[holding->frame + 1].depth + SPILLED_ARGUMENTS;
    for (uint64_t at = sp; at < end && at - sp < MOST_FRAME_BYTES; at += VS_GO_WORD)
        offer_pointer(search, holding, vs_goroutine_word(&go->program, &go->goroutine, at));
}

static size_t package_length(const char *function)
{
    size_t path = strcspn(function, "([");
    while (path && function[path - 1] != '/')
        path--;
    return path + strcspn(function + path, ".");
}

static bool is_in_package_of(const struct vs_go_program *program, uint64_t pc, const char *function)
{
    struct vs_go_calls calls;
    return function && vs_go_names_at(program, pc - 1, &calls) &&
           strncmp(calls.items[calls.count - 1].function, function, package_length(function) + 1) == 0;
}

static void weigh_places(struct search *search, struct lock *lock)
{
    const struct vs_go_task *waiter = lock->waiters.items[0];
    VS_EACH (holding, &search->holdings)
        if (waits_at(waiter, holding->call.pc))
            offer(search, lock, holding, SAME_CALL);
        else if (!holding->call.data &&
                 is_in_package_of(&search->listing->go->program, holding->call.pc, waiter->stack->caller))
            offer(search, lock, holding, SAME_PACKAGE);
}

/* Of two alike, one that may yet go on comes first: no cycle is to rest on a toss-up. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    const struct vs_go_task *first = a->holding.task, *second = b->holding.task;
    int order = VS_COMPARE(b->evidence, a->evidence) ?: VS_COMPARE(waits_for_lock(first), waits_for_lock(second));
    return order ?: VS_COMPARE(first->task.id, second->task.id) ?: VS_COMPARE(a->holding.frame, b->holding.frame);
}

/* Keeps those with the best evidence, each once. What is true of many is no evidence, except of readers. */
static void choose(struct lock *lock)
{
    VS_SORT(&lock->candidates, compare_candidates);
    struct candidate *items = lock->candidates.items;
    size_t kept = 0;
    for (size_t i = 0; i < lock->candidates.count && items[i].evidence == items[0].evidence; i++)
        if (!kept || items[i].holding.task != items[kept - 1].holding.task)
            items[kept++] = items[i];
    bool is_shared = lock->waiters.items[0]->task.wait->kind == VS_WAIT_RWLOCK;
    size_t most = kept && items[0].evidence == WAITS_FOR_IT_TOO ? 1 : VS_MAX_SUSPECTS;
    bool is_telling = kept <= most || items[0].evidence == POINTER || (is_shared && items[0].evidence != SAME_PACKAGE);
    lock->candidates.count = is_telling ? VS_MIN(kept, (size_t)VS_MAX_SUSPECTS) : 0;
}

void vs_go_find_candidates(struct search *search)
{
    VS_EACH (it, &search->listing->tasks)
        if (it->stack && it->stack->caller)
            list_holdings(search, it);
    VS_EACH (holding, &search->holdings)
        weigh_pointers(search, holding);
    VS_EACH (lock, &search->locks) {
        if (search->locks.count * search->holdings.count <= MOST_PAIRS)
            weigh_places(search, lock);
        choose(lock);
    }
    vs_index_free(&search->pc_numbers);
}
