/* Where the C libraries keep what in their locks. Offsets count bytes; fields have 32 bits unless said otherwise. */
#pragma once

#include "vstack/arch/arch.h"

/* What has stayed the same in every release of glibc for one architecture. */
struct vs_glibc_layout {
    uint8_t mutex_count, mutex_owner, mutex_users, mutex_kind;
    uint8_t rwlock_writer;
    bool old_rwlock_aligned; /* before 2.25, to 8 bytes, which tells its two futex words apart */
    uint8_t semaphore_waiters, semaphore_shared, semaphore_empty; /* the last is the value that waiters sleep on */
    uint16_t thread_id;        /* in a pthread_t's struct, right after its links in a list of threads */
    uint16_t robust_list;      /* in that struct too; 0 if it is not to be found by this */
    bool below_thread_pointer; /* that struct ends at the thread pointer; else it starts there, and points to itself */
    struct vs_code_pattern reads_own_id[2]; /* as a mutex's code does, to record the owner */
    struct vs_code_pattern any_call;        /* found just before the kernel is entered in syscall(2), and only there */
};
/* NULL if it is not known. */
static inline const struct vs_glibc_layout *vs_glibc_layout(const struct vs_arch *arch)
{
    return arch ? arch->glibc : NULL;
}

/* What changed between releases, alike on all architectures. */
struct vs_glibc_era {
    uint8_t first, last; /* 2.FIRST to 2.LAST */
    uint8_t barrier_word;
    bool phased;         /* condition variables have two groups of waiters, and rwlocks have phases */
    bool joins_on_state; /* a join sleeps on a word further into the thread's struct, not on its ID */
};
/* Newest first, ended by one whose `last` is 0. */
extern const struct vs_glibc_era vs_glibc_eras[];

/* Condition variables with two groups. Distributions changed these within a release, so no version tells which. */
struct vs_glibc_condvar {
    uint8_t words;     /* the two that waiters sleep on; before them lie both groups' sizes and two more fields */
    bool group_refs;   /* it counts the sleepers of each group, and its signals and start have a flag in bit 0 */
    uint8_t last_seen; /* no release after 2.LAST_SEEN has it */
};
/* Ended by one whose `words` is 0. */
extern const struct vs_glibc_condvar vs_glibc_condvars[];

/* The same in all of them. */
enum {
    VS_GLIBC_RWLOCK_PHASE = 8,
    VS_GLIBC_RWLOCK_WRITERS = 12,
    VS_GLIBC_RWLOCK_UNUSED = 16, /* two words */
    VS_GLIBC_CONDVAR_START = 8,  /* 64 bits */
    VS_GLIBC_CONDVAR_REFS = 16,  /* two words, where the sizes do not lie */
    VS_GLIBC_CONDVAR_SIZE = 48,
    VS_GLIBC_CONDVAR_DESTROYED = 4, /* a flag beside its count of waiters */
    VS_GLIBC_OLD_CONDVAR_WORD = 4,
    VS_GLIBC_OLD_CONDVAR_COUNTERS = 8, /* three of 64 bits, then the mutex's address and the number of waiters */
    VS_GLIBC_BARRIER_ROUND = 4,
    VS_GLIBC_BARRIER_COUNT = 8,
    VS_GLIBC_STDIO_OWNER = 8, /* a pthread_t */

    VS_MUSL_MUTEX_WORD = 4, /* the type comes first */
    VS_MUSL_JOIN_WORD = 8,  /* counted from the thread's ID */
};
