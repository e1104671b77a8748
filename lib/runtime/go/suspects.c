/*
 * Go records no owners. A suspect is a goroutine that is between a Lock and its Unlock in some function, and the
 * evidence that it is this lock ranks them.
 */
#include "go.h"

#include <stdlib.h>
#include <string.h>

#define BETWEEN_LOOKS (25 * VS_MS)

enum {
    LOOKS_AT_CYCLE = 10,
    LOCK_SIZE = 24,     /* of the largest */
    OBJECT_REACH = 512, /* how far before a lock the struct that holds it is taken to begin */
    LOCKS_IN_REACH = 4,
    SPILLED_ARGUMENTS = 32,
    MOST_FRAME_BYTES = 4096,
    MOST_PAIRS = 1 << 20 /* of a lock and a holder, that are weighed without a pointer */
};

enum evidence {
    WAITS_FOR_IT_TOO, /* it has the lock's address, but as a waiter it well might */
    SAME_PACKAGE,
    SAME_CALL,
    NEAR_POINTER,
    POINTER,
};
static const char *const clauses[] = {
    [WAITS_FOR_IT_TOO] = "which has the address of the very lock that it now waits for",
    [SAME_PACKAGE] = "and few or no others in that package are past one",
    [SAME_CALL] = "where the others wait",
    [NEAR_POINTER] = "which has an address just before the lock's",
    [POINTER] = "which has the lock's address",
};

/* A call of Lock that a goroutine is past. */
struct holding {
    const struct vs_go_task *task;
    size_t frame;
    struct vs_go_lock_call call;
};

struct candidate {
    struct holding holding;
    enum evidence evidence;
};

struct lock {
    uint64_t address;
    VS_VEC(const struct vs_go_task *) waiters;
    VS_VEC(struct candidate) candidates; /* likeliest first in the end */
    struct lock *next;                   /* what the first of them waits for */
    const struct lock *reached_from;
    bool in_cycle;
};

struct search {
    struct vs_go_listing *listing;
    VS_VEC(struct lock) locks; /* by address */
    VS_VEC(struct holding) holdings;
    struct vs_index pc_numbers;
    VS_VEC(struct vs_go_held) held; /* by those numbers */
};

static bool waits_for_lock(const struct vs_go_task *it)
{
    return it->task.wait && it->task.wait->key;
}

static int compare_objects(const void *left, const void *right)
{
    const struct vs_go_task *a = *(const struct vs_go_task *const *)left, *b = *(const struct vs_go_task *const *)right;
    return VS_COMPARE(a->object, b->object) ?: VS_COMPARE(a->task.id, b->task.id);
}

static void list_locks(struct search *search)
{
    struct vs_arena *scratch = search->listing->scratch;
    VS_VEC(const struct vs_go_task *) waiters = {0};
    VS_EACH (it, &search->listing->tasks)
        if (waits_for_lock(it))
            VS_APPEND(scratch, &waiters, it);
    VS_SORT(&waiters, compare_objects);
    VS_EACH (waiter, &waiters) {
        if (waiter == waiters.items || waiter[-1]->object != waiter[0]->object)
            VS_APPEND(scratch, &search->locks, (struct lock){.address = (*waiter)->object});
        VS_APPEND(scratch, &search->locks.items[search->locks.count - 1].waiters, *waiter);
    }
}

/* The index of the first lock at or above an address. */
static size_t lock_from(const struct search *search, uint64_t address)
{
    size_t low = 0;
    for (size_t high = search->locks.count; low < high;)
        if (search->locks.items[(low + high) / 2].address < address)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low;
}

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

/* Reads it again, and says whether it is where it was. */
static bool is_in_place(struct vs_go *go, const struct vs_go_task *it)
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
    if (holding->frame + 1 == frames->count || !is_in_place(go, holding->task))
        return;
    uint64_t top = go->goroutine.fields[VS_G_STACK_HIGH], sp = top - frames->items[holding->frame].depth;
    uint64_t end = top - frames->items[holding->frame + 1].depth + SPILLED_ARGUMENTS;
    for (uint64_t at = sp; at < end && at - sp < MOST_FRAME_BYTES; at += VS_GO_WORD)
        offer_pointer(search, holding, vs_goroutine_word(&go->program, &go->goroutine, at));
}

static bool waits_at(const struct vs_go_task *waiter, uint64_t pc)
{
    return waiter->stack->physical.items[waiter->stack->caller_frame].pc == pc;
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

/* Returns whether there is any. */
static bool mark_cycles(struct search *search)
{
    bool found = false;
    VS_EACH (lock, &search->locks) {
        const struct vs_go_task *first = lock->candidates.count ? lock->candidates.items->holding.task : NULL;
        lock->next = first && waits_for_lock(first) ? &search->locks.items[lock_from(search, first->object)] : NULL;
    }
    VS_EACH (first, &search->locks) {
        struct lock *lock = first;
        for (; lock && !lock->reached_from; lock = lock->next)
            lock->reached_from = first;
        for (; lock && lock->reached_from == first && !lock->in_cycle; lock = lock->next)
            found = lock->in_cycle = true;
    }
    return found;
}

static bool still_waits(struct vs_go *go, const struct vs_go_task *it)
{
    return is_in_place(go, it) && go->goroutine.fields[VS_G_STATUS] != VS_GO_RUNNABLE &&
           vs_go_read_awaited(go, it->stack).objects[0] == it->object;
}

/* Locks that are merely contended can seem to form a cycle, as goroutines are read one after another. Its suspects are
 * kept only if they stay where they are. */
static void watch_cycles(struct search *search)
{
    struct vs_go *go = search->listing->go;
    struct vs_watchdog *watchdog = go->context->watchdog;
    VS_STEP(step, watchdog, "letting time pass");
    vs_step_may_wait(&step);
    bool standing = true;
    for (int look = 0; look < LOOKS_AT_CYCLE && standing; look++) {
        bool is_late =
            vs_now() + 2 * BETWEEN_LOOKS > vs_watchdog_deadline(watchdog) || vs_watchdog_interrupted(watchdog);
        if (is_late)
            vs_watchdog_omit(watchdog);
        else
            vs_sleep(BETWEEN_LOOKS);
        standing = false;
        VS_EACH (lock, &search->locks) {
            if (lock->in_cycle && (is_late || !still_waits(go, lock->candidates.items->holding.task)))
                lock->candidates.count = lock->in_cycle = 0;
            standing |= lock->in_cycle;
        }
    }
}

/* Workers of one pool that take turns to wait for work: Lock, receive, Unlock. */
static bool is_idle_pool(const struct lock *lock)
{
    const struct holding *holding = lock->candidates.count ? &lock->candidates.items->holding : NULL;
    if (!holding || !holding->call.is_brief || !holding->task->task.wait || !vs_go_waits_for_work(holding->task->stack))
        return false;
    /* A read may be several calls deep, but a receive that is would be a wait for some answer. */
    if (vs_wait_kinds[holding->task->task.wait->kind].in_memory && holding->frame != holding->task->stack->caller_frame)
        return false;
    VS_EACH (waiter, &lock->waiters)
        if (!waits_at(*waiter, holding->call.pc) || (*waiter)->task.created_by != holding->task->task.created_by)
            return false;
    return true;
}

static const char *describe(const struct vs_go *go, const struct candidate *candidate)
{
    struct vs_go_calls calls;
    if (!vs_go_names_at(&go->program, candidate->holding.call.pc - 1, &calls))
        return "it is past a Lock";
    const struct vs_go_call *call = calls.items;
    while (call + 1 < calls.items + calls.count && strstr(call->function, "sync.(*"))
        call++;
    return vs_arena_format(go->context->arena, "it is past the Lock at %s:%u in %s, %s",
                           vs_basename(call->file ?: "??"), call->line, call->function, clauses[candidate->evidence]);
}

static void publish(const struct search *search, const struct lock *lock)
{
    const struct vs_go *go = search->listing->go;
    vs_suspects suspects = {0};
    VS_EACH (candidate, &lock->candidates)
        VS_APPEND(go->context->arena, &suspects,
                  (struct vs_suspect){.id.pid = search->listing->process->pid,
                                      .why = describe(go, candidate),
                                      .task = candidate->holding.task->task.id});
    bool idle = is_idle_pool(lock);
    VS_EACH (waiter, &lock->waiters) {
        struct vs_wait *wait = (*waiter)->task.wait;
        wait->idle = idle;
        wait->suspects.items = suspects.items;
        VS_PUBLISH();
        wait->suspects.count = suspects.count;
    }
}

void vs_go_find_suspects(struct vs_go_listing *listing)
{
    struct search search = {.listing = listing};
    list_locks(&search);
    if (!search.locks.count)
        return;
    VS_EACH (it, &listing->tasks)
        if (it->stack && it->stack->caller)
            list_holdings(&search, it);
    VS_EACH (holding, &search.holdings)
        weigh_pointers(&search, holding);
    VS_EACH (lock, &search.locks) {
        if (search.locks.count * search.holdings.count <= MOST_PAIRS)
            weigh_places(&search, lock);
        choose(lock);
    }
    if (mark_cycles(&search) && vs_space_is_live(listing->go->context->space))
        watch_cycles(&search);
    VS_EACH (lock, &search.locks)
        publish(&search, lock);
    vs_index_free(&search.pc_numbers);
}
