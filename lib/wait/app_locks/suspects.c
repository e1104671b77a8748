/* Who probably holds a lock that records no owner. Each clue is weak alone, so they are added up. */
#include "app_locks.h"

#include <stdlib.h>

enum {
    WEIGHT_RANGE = 4, /* one who is this far behind the likeliest is left out */
    SAME_MOMENT_MS = 200,
};

static const struct clue {
    enum vs_clue bit;
    int weight;
    const char *text;
} clues[] = {
    {VS_CLUE_CALL_SITE, 5, "it is at another call in the function that asks for the lock"},
    {VS_CLUE_ADDRESS, 4, "the lock's address is in its frames"},
    {VS_CLUE_TITLE, 4, "its title says that it is in a transaction"},
    {VS_CLUE_STALLED, 3, "it is stopped or stuck in the kernel"},
    {VS_CLUE_TIMING, 1, "it last ran when the queue began"},
};

struct candidate {
    const struct vs_waiter *thread;
    unsigned clues;
    int weight;
    bool blocked; /* on a lock or a thread, so that suspecting it may close a cycle */
};
typedef VS_VEC(struct candidate) candidates;

bool vs_is_in_queue(const struct vs_lock_queue *queue, const struct vs_waiter *thread)
{
    const struct vs_wait *wait = thread->thread->wait;
    return wait && vs_same_text(wait->key, queue->wait->key);
}

bool vs_is_stalled(const struct vs_thread *thread)
{
    return thread->state == 'D' || thread->state == 'T' || thread->state == 't';
}

static int64_t queue_age(const struct vs_lock_queue *queue)
{
    int64_t age = VS_UNKNOWN;
    VS_EACH (waiter, &queue->waiters)
        age = VS_MAX(age, (*waiter)->thread->last_ran_ms);
    return age;
}

/* These two make a suspect likelier, but not a thread a suspect. */
static unsigned circumstances(const struct vs_thread *thread, int64_t age)
{
    bool timely =
        age > SAME_MOMENT_MS && thread->last_ran_ms >= 0 && llabs(thread->last_ran_ms - age) <= SAME_MOMENT_MS;
    return (timely ? VS_CLUE_TIMING : 0) | (vs_is_stalled(thread) ? VS_CLUE_STALLED : 0);
}

static struct candidate weigh(const struct vs_waiter *thread, unsigned found)
{
    const struct vs_wait *wait = thread->thread->wait;
    struct candidate candidate = {thread, found, .blocked = wait && (wait->key || wait->kind == VS_WAIT_JOIN)};
    for (const struct clue *clue = clues; clue < clues + VS_COUNT(clues); clue++)
        candidate.weight += found & clue->bit ? clue->weight : 0;
    return candidate;
}

/* Among equals the one that has slept longest goes first: a holder took the lock before the queue began. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return VS_COMPARE(b->weight, a->weight)   ?: VS_COMPARE(a->blocked, b->blocked)
           ?: VS_COMPARE(b->thread->thread->last_ran_ms, a->thread->thread->last_ran_ms)
           ?: VS_COMPARE(a->thread->thread->tid, b->thread->thread->tid);
}

static const char *explain(const struct candidate *candidate)
{
    const char *why = NULL;
    for (const struct clue *clue = clues; clue < clues + VS_COUNT(clues); clue++)
        if (candidate->clues & clue->bit)
            why = why ? VS_TEXT(candidate->thread, "%s; %s", why, clue->text) : clue->text;
    return why;
}

/* The best few. Clues that more threads than that have in common single out none of them. */
static vs_suspects choose(struct vs_arena *arena, candidates *all)
{
    vs_suspects suspects = {0};
    VS_SORT(all, compare_candidates);
    int shared = all->count > VS_MAX_SUSPECTS ? all->items[VS_MAX_SUSPECTS].weight : 0;
    VS_EACH (candidate, all)
        if (candidate->weight > shared && candidate->weight > all->items->weight - WEIGHT_RANGE)
            vs_suspects_add(arena, &suspects, vs_waiter_id(candidate->thread), explain(candidate));
    return suspects;
}

vs_suspects vs_rank_suspects(const struct vs_lock_queue *queue, vs_clue_finder *find_clues)
{
    candidates all = {0};
    int64_t age = queue_age(queue);
    VS_EACH (thread, queue->everybody) {
        unsigned found = vs_is_in_queue(queue, *thread) ? 0 : find_clues(queue, *thread);
        if (found)
            VS_PUSH(&all, weigh(*thread, found | circumstances((*thread)->thread, age)));
    }
    vs_suspects suspects = choose(queue->waiters.items[0]->decoder->arena, &all);
    free(all.items);
    return suspects;
}

/* Whether the lock is at the same address for both. */
static bool shares_lock(const struct vs_waiter *waiter, const struct vs_waiter *other, uint64_t address)
{
    if (waiter->process == other->process)
        return true;
    const struct vs_mapping *own = vs_space_mapping(waiter->space, address);
    const struct vs_mapping *theirs = own && own->shared ? vs_space_mapping(other->space, address) : NULL;
    return theirs && theirs->device == own->device && theirs->inode == own->inode && theirs->start == own->start;
}

static size_t count_address(const struct vs_waiter *thread, uint64_t address)
{
    VS_CLEANUP(vs_words_free) vs_words words = vs_frame_words(thread, 0, SIZE_MAX);
    return vs_count_word(&words, address);
}

static unsigned clues_on_stack(const struct vs_lock_queue *queue, const struct vs_waiter *candidate)
{
    const struct vs_waiter *first = queue->waiters.items[0], *last = queue->waiters.items[queue->waiters.count - 1];
    uint64_t address = queue->wait->address;
    if (!shares_lock(first, candidate, address))
        return 0;
    struct vs_frames frames = candidate->thread->frames;
    bool past = vs_past_call_site(first, candidate) || vs_past_call_site(last, candidate);
    /* A thread that lends its own variable to others has the address too. */
    bool lends = frames.count && frames.items->sp <= address && address < frames.items[frames.count - 1].sp;
    bool has_address = (past || !lends) && count_address(candidate, address);
    /* One function may well ask for several locks, and another lock's waiter need not have passed this one. */
    const struct vs_wait *wait = candidate->thread->wait;
    if (wait && wait->key && !has_address)
        return 0;
    return (past ? VS_CLUE_CALL_SITE : 0) | (has_address ? VS_CLUE_ADDRESS : 0);
}

/* Whether `again` went on from where `waiter` asks for the lock, and asks for it once more in a callee. */
static bool asks_again(const struct vs_waiter *again, const struct vs_waiter *waiter, uint64_t address)
{
    const struct vs_frame *past = vs_past_call_site(waiter, again);
    const struct vs_frame *asks = vs_past_call_site(again, waiter);
    if (!past || (asks && asks - waiter->thread->frames.items >= past - again->thread->frames.items))
        return false;
    return count_address(again, address) > count_address(waiter, address);
}

/* A holder that locks again is the only waiter of its kind, so one other waiter is enough to compare it with. */
static vs_suspects suspect_a_waiter(const struct vs_lock_queue *queue)
{
    const struct vs_waiter *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; queue->waiters.count > 1 && i < queue->waiters.count && matches < 2; i++) {
        if (!asks_again(queue->waiters.items[i], queue->waiters.items[i ? 0 : 1], queue->wait->address))
            continue;
        found = queue->waiters.items[i];
        matches++;
    }
    vs_suspects suspects = {0};
    if (matches == 1)
        vs_suspects_add(found->decoder->arena, &suspects, vs_waiter_id(found),
                        "it went on from where the others ask for the lock, and asks for it a second time");
    return suspects;
}

vs_suspects vs_find_suspects(const struct vs_lock_queue *queue)
{
    vs_suspects suspects = vs_rank_suspects(queue, clues_on_stack);
    return suspects.count ? suspects : suspect_a_waiter(queue);
}
