/* What the decoders of futex waits share. */
#pragma once

#include "vstack/arch/libc_layout.h"
#include "wait/decoder.h"

#include <linux/futex.h>

enum vs_libc {
    VS_LIBC_NONE,
    VS_LIBC_GLIBC,
    VS_LIBC_MUSL
};

/* The code that made a futex call. */
struct vs_call_site {
    enum vs_libc libc; /* NONE unless the library made the call for a lock of its own */
    int version;       /* the N of glibc 2.N; 0 in a static program, which does not say */
    const struct vs_glibc_layout *glibc;
    enum vs_wait_kind named; /* what its functions are called after; VS_WAIT_FUTEX if nothing */
    bool reads_own_id;
};
const struct vs_call_site *vs_call_site(const struct vs_waiter *waiter);
/* A thread's frames from the one that made its call. */
struct vs_frames vs_futex_frames(const struct vs_thread *thread);

static inline bool vs_thread_is_in_futex(const struct vs_thread *thread)
{
    return thread->syscall.name && vs_starts_with(thread->syscall.name, "futex");
}

/* What a word is, where the kind of wait does not say enough. */
enum vs_futex_role {
    VS_FUTEX_PLAIN,
    VS_FUTEX_INNER_LOCK,    /* one of glibc's own */
    VS_FUTEX_GUARD,         /* of a C++ static */
    VS_FUTEX_CONDVAR_GROUP, /* where the waiters of a condition variable of glibc sleep */
    VS_FUTEX_CONDVAR_COUNT, /* where pthread_cond_destroy sleeps until they have left */
};

enum {
    VS_MAX_TID = 1 << 22
};

struct vs_futex {
    const struct vs_waiter *waiter;
    const struct vs_call_site *site;
    uint64_t address;
    int command;
    uint32_t value; /* that the caller expected */
    bool is_private;
    uint32_t around[2 * VS_FUTEX_REACH / 4]; /* zero where it could not be read */

    /* What it turns out to be. */
    struct vs_wait *wait;
    uint64_t object; /* where the lock starts; 0 if unknown */
    enum vs_futex_role role;
    bool owner_may_live; /* no owner was named, but the ID is that of a living thread */
};

static inline uint32_t vs_futex_word(const struct vs_futex *futex, int offset)
{
    return futex->around[(VS_FUTEX_REACH + offset) / 4];
}

/* Fills in `futex` from the waiter's call, and `wait` with all but the lock's name. */
void vs_futex_recognise(struct vs_futex *futex, const struct vs_waiter *waiter, const struct vs_call_site *site,
                        struct vs_wait *wait);
void vs_recognise_glibc(struct vs_futex *futex);
/* At how many places a condition variable fits around the word: 0, 1, or 2 for several. If at one, it starts `*offset`
 * bytes before the word, and `role` is set. `era` is NULL if the release is unknown. */
int vs_find_glibc_condvar(struct vs_futex *futex, const struct vs_glibc_era *era, int *offset);
void vs_recognise_musl(struct vs_futex *futex);

/* glibc_threads.c */
bool vs_recognise_setxid(struct vs_futex *futex);
/* Gives pthread_cond_destroy the waiters as its owners, and marks their own waits as abandoned. */
void vs_check_destroyed_condvar(struct vs_futex *futex);

/* holders.c: gives the wait for a once, a guard or an inner lock its suspects, or marks it as abandoned. */
void vs_find_holder_on_stacks(struct vs_futex *futex);

/* siblings.c */
/* Sets the wait's `siblings_only`, but only in a process whose threads all sleep on futexes. */
void vs_check_siblings_only(struct vs_futex *futex);
/* Whether a live process has the same memory as its parent or a child, as after vfork. */
bool vs_shares_memory(const struct vs_waiter *waiter);

/* thread_ids.c */
/* The ID in the struct behind a pthread_t, 0 if the thread has ended; false if there is no such struct. */
bool vs_glibc_thread_id(const struct vs_waiter *waiter, uint64_t pthread, pid_t *id);
/* Our ID of the living thread that the process `pid` knows as `id`, or 0. A thread may be younger than the list of
 * threads, so only a look `afresh` shows that there is none. */
pid_t vs_find_thread(const struct vs_waiter *waiter, pid_t pid, pid_t id, bool afresh);
/* The same in a core. Unless `*sure`, a thread may have been missed. */
pid_t vs_find_core_thread(const struct vs_waiter *waiter, pid_t id, bool *sure);

/* owners.c. `id` is as the target knows it. The first names the owner if it is a living thread of the process. */
bool vs_futex_owned_by_sibling(struct vs_futex *futex, pid_t id);
/* The same, but in any process that shares the lock. */
bool vs_futex_owned_by(struct vs_futex *futex, pid_t id);
/* The same for a lock that stays taken when its owner is gone. The lock has `id` at `id_address`. */
void vs_futex_held_by(struct vs_futex *futex, pid_t id, uint64_t id_address, bool may_be_shared);

/* forks.c: corrects the finding that the owner `id` has exited, in a process that is a copy of another. */
void vs_check_inherited(struct vs_futex *futex, const struct vs_stat *process, pid_t id);
/* IDs rise until they wrap round, so one far above the process's own may also date from just before it. */
bool vs_id_may_be_older(pid_t id, pid_t process, long id_range);
