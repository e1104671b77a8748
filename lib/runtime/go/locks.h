/* The locks that goroutines wait for, and who may hold them. */
#pragma once

#include "go.h"

/* From worst to best. */
enum evidence {
    WAITS_FOR_IT_TOO, /* it has the lock's address, but as a waiter it well might */
    SAME_PACKAGE,
    SAME_CALL,
    NEAR_POINTER,
    POINTER,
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

static inline bool waits_for_lock(const struct vs_go_task *it)
{
    return it->task.wait && it->task.wait->key;
}

static inline bool waits_at(const struct vs_go_task *waiter, uint64_t pc)
{
    return waiter->stack->physical.items[waiter->stack->caller_frame].pc == pc;
}

/* The index of the first lock at or above an address. */
static inline size_t lock_from(const struct search *search, uint64_t address)
{
    size_t low = 0;
    for (size_t high = search->locks.count; low < high;)
        if (search->locks.items[(low + high) / 2].address < address)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low;
}

/* candidates.c */
/* Gives each lock its likeliest holders. */
void vs_go_find_candidates(struct search *search);
/* Reads a goroutine again as the reader's, and says whether it is where it was. */
bool vs_go_is_in_place(struct vs_go *go, const struct vs_go_task *it);
