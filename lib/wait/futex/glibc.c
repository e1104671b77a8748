/* glibc's locks. Each is known by its call and its contents; a function's name, where there is one, must agree. */
#include "locks.h"

enum {
    CONTENDED = 2, /* a low-level lock with waiters */
    SHARED = 128,  /* in the structs that say whether other processes use them */

    MUTEX_TYPE = 3,
    MUTEX_RECURSIVE = 1,
    MUTEX_ROBUST = 16,
    MUTEX_PROTECT = 64,
    MUTEX_FLAGS = 0x3f3,
    MUTEX_CEILING_SHIFT = 19, /* a priority ceiling lies above this, in the kind and in the lock word */

    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_FUTEX_USED = 2,

    THREAD_ALIGNMENT = 32,
    THREAD_SIZE = 1792, /* as far as the state is looked for */
    LAST_JOIN_STATE = 3,
};

static bool found(struct vs_futex *futex, enum vs_wait_kind kind, int word_offset)
{
    futex->wait->kind = kind;
    futex->object = futex->address - (uint64_t)word_offset;
    return true;
}

static bool is_named(const struct vs_futex *futex, enum vs_wait_kind kind)
{
    return futex->site->named == kind;
}

static bool may_be(const struct vs_futex *futex, enum vs_wait_kind kind)
{
    return is_named(futex, kind) || is_named(futex, VS_WAIT_FUTEX);
}

static bool may_date_from(const struct vs_futex *futex, const struct vs_glibc_era *era)
{
    int version = futex->site->version;
    return !version || (version >= era->first && version <= era->last);
}

/* NULL if the library does not give its version. */
static const struct vs_glibc_era *known_era(const struct vs_futex *futex)
{
    for (const struct vs_glibc_era *era = vs_glibc_eras; era->last && futex->site->version; era++)
        if (may_date_from(futex, era))
            return era;
    return NULL;
}

static bool is_count(uint32_t number)
{
    return number > 0 && number <= VS_MAX_TID;
}

static const char *mutex_detail(const struct vs_futex *futex, uint32_t kind)
{
    static const char *const types[] = {NULL, "recursive", "error-checking", "adaptive"};
    const struct vs_loaded_module *home = vs_space_module(futex->waiter->space, futex->address);
    const char *file = home && home->path ? vs_basename(home->path) : "";
    if (vs_starts_with(file, "ld-linux") || vs_starts_with(file, "ld-2."))
        return "the dynamic loader's";
    return kind & MUTEX_ROBUST ? "robust" : types[kind & MUTEX_TYPE] ?: kind & SHARED ? "process-shared" : NULL;
}

static bool as_mutex(struct vs_futex *futex)
{
    const struct vs_glibc_layout *layout = futex->site->glibc;
    uint32_t kind = vs_futex_word(futex, layout->mutex_kind), low_bits = (1U << MUTEX_CEILING_SHIFT) - 1;
    uint32_t state = kind & MUTEX_PROTECT ? futex->value & low_bits : futex->value;
    bool robust = kind & MUTEX_ROBUST;
    if ((kind & (kind & MUTEX_PROTECT ? low_bits : UINT32_MAX) & ~MUTEX_FLAGS) ||
        (robust ? !(state & FUTEX_WAITERS) : state != CONTENDED))
        return false;
    uint32_t word = vs_futex_word(futex, 0), count = vs_futex_word(futex, layout->mutex_count);
    uint32_t owner = robust ? word & FUTEX_TID_MASK : vs_futex_word(futex, layout->mutex_owner);
    bool counts = robust || (kind & (MUTEX_TYPE | MUTEX_PROTECT)) == MUTEX_RECURSIVE || kind & MUTEX_PROTECT;
    bool held = word && is_count(owner) && is_count(vs_futex_word(futex, layout->mutex_users)) && (counts || !count);
    /* These two kinds are taken in a function too long to search, but their lock words tell more. */
    bool echoes = robust ? owner == vs_futex_word(futex, layout->mutex_owner) : kind & MUTEX_PROTECT && word > low_bits;
    if (!is_named(futex, VS_WAIT_MUTEX) && !(held && (futex->site->reads_own_id || echoes)))
        return false;
    futex->wait->detail = mutex_detail(futex, kind);
    futex->wait->ownership = VS_OWNERSHIP_UNKNOWN;
    /* When a robust mutex's owner dies, the kernel wakes a waiter. */
    if (held && robust)
        vs_futex_owned_by(futex, (pid_t)owner);
    else if (held)
        vs_futex_held_by(futex, (pid_t)owner, futex->address + layout->mutex_owner, kind & SHARED);
    return found(futex, VS_WAIT_MUTEX, 0);
}

static bool is_low_level_lock(const struct vs_futex *futex)
{
    return futex->command == FUTEX_WAIT && futex->value == CONTENDED && futex->is_private && !futex->wait->timed;
}

static bool as_stdio_lock(struct vs_futex *futex)
{
    const struct vs_waiter *waiter = futex->waiter;
    uint64_t pthread = vs_arch_word(waiter->arch, &futex->around[(VS_FUTEX_REACH + VS_GLIBC_STDIO_OWNER) / 4], 0);
    pid_t id;
    if (!is_low_level_lock(futex) || !may_be(futex, VS_WAIT_STDIO_LOCK) || !vs_glibc_thread_id(waiter, pthread, &id))
        return false;
    futex->wait->ownership = VS_OWNERSHIP_UNKNOWN;
    uint64_t still;
    /* A thread that gave the lock back and then ended would look the same, so the lock is read once more. */
    if (id)
        vs_futex_owned_by_sibling(futex, id);
    else if (vs_memory_word(&waiter->memory, futex->address + VS_GLIBC_STDIO_OWNER, waiter->arch->word_size, &still) &&
             still == pthread && vs_glibc_thread_id(waiter, pthread, &id) && !id)
        futex->wait->ownership = VS_OWNERSHIP_EXITED;
    return found(futex, VS_WAIT_STDIO_LOCK, 0);
}

/* How far before the futex word the struct of the awaited thread starts, or -1. */
static int find_joined(const struct vs_futex *futex, const struct vs_glibc_era *era, pid_t *id)
{
    int nearest = futex->site->glibc->thread_id;
    if (!era->joins_on_state)
        return vs_glibc_thread_id(futex->waiter, futex->address - nearest, id) && *id == (pid_t)futex->value ? nearest
                                                                                                             : -1;
    /* That word's place has not been fixed for as long as the ID's, but the struct's alignment has. */
    for (int offset = (int)(futex->address % THREAD_ALIGNMENT); futex->value <= LAST_JOIN_STATE && offset < THREAD_SIZE;
         offset += THREAD_ALIGNMENT)
        if (offset > nearest && vs_glibc_thread_id(futex->waiter, futex->address - offset, id))
            return offset;
    return -1;
}

static bool as_join(struct vs_futex *futex)
{
    if (futex->is_private || !is_count(futex->value) || !may_be(futex, VS_WAIT_JOIN))
        return false;
    for (const struct vs_glibc_era *era = vs_glibc_eras; era->last; era++) {
        pid_t id;
        int offset = may_date_from(futex, era) ? find_joined(futex, era, &id) : -1;
        if (offset >= 0) {
            vs_futex_owned_by_sibling(futex, id);
            return found(futex, VS_WAIT_JOIN, offset);
        }
    }
    return false;
}

/* Whether an rwlock with phases, which a writer has or wants, starts this far before the futex word. */
static bool has_phased_rwlock(const struct vs_futex *futex, int offset)
{
    uint32_t state = vs_futex_word(futex, -offset);
    uint32_t phase = vs_futex_word(futex, VS_GLIBC_RWLOCK_PHASE - offset) & ~RWLOCK_FUTEX_USED;
    uint32_t writers = vs_futex_word(futex, VS_GLIBC_RWLOCK_WRITERS - offset) & ~RWLOCK_FUTEX_USED;
    return (offset ? (futex->value | 1) == (RWLOCK_FUTEX_USED | 1) : futex->value & RWLOCK_WRITE_LOCKED) &&
           state & RWLOCK_WRITE_LOCKED && phase == (state & RWLOCK_WRITE_PHASE) && writers == 1 &&
           !vs_futex_word(futex, VS_GLIBC_RWLOCK_UNUSED - offset) &&
           !vs_futex_word(futex, VS_GLIBC_RWLOCK_UNUSED + 4 - offset);
}

/* How far before the futex word the rwlock starts, or -1. */
static int find_rwlock(const struct vs_futex *futex, const struct vs_glibc_era *era)
{
    static const int offsets[] = {VS_GLIBC_RWLOCK_PHASE, VS_GLIBC_RWLOCK_WRITERS, 0};
    if (era->phased) {
        for (size_t i = 0; i < VS_COUNT(offsets); i++)
            if (has_phased_rwlock(futex, offsets[i]))
                return offsets[i];
        return -1;
    }
    /* The old kind has no contents to know it by. Its two futex words are at the same offsets, and it is aligned. */
    if (!futex->site->version || !is_named(futex, VS_WAIT_RWLOCK) || !futex->site->glibc->old_rwlock_aligned)
        return -1;
    int offset = futex->address % 8 ? VS_GLIBC_RWLOCK_WRITERS : VS_GLIBC_RWLOCK_PHASE;
    return is_count(vs_futex_word(futex, 8)) ? offset : -1; /* the number of those who sleep on this word */
}

static bool as_rwlock(struct vs_futex *futex)
{
    for (const struct vs_glibc_era *era = vs_glibc_eras; era->last && may_be(futex, VS_WAIT_RWLOCK); era++) {
        int offset = may_date_from(futex, era) ? find_rwlock(futex, era) : -1;
        if (offset < 0)
            continue;
        int writer_offset = futex->site->glibc->rwlock_writer - offset;
        uint32_t writer = vs_futex_word(futex, writer_offset);
        if (is_count(writer))
            vs_futex_held_by(futex, (pid_t)writer, futex->address + (uint64_t)writer_offset, !futex->is_private);
        else if (!era->phased || !(vs_futex_word(futex, -offset) & RWLOCK_WRITE_PHASE))
            futex->wait->detail = "held by readers";
        return found(futex, VS_WAIT_RWLOCK, offset);
    }
    return false;
}

static bool as_condvar(struct vs_futex *futex)
{
    const struct vs_glibc_era *era = known_era(futex);
    int offset = 0, fits = may_be(futex, VS_WAIT_CONDVAR) ? vs_find_glibc_condvar(futex, era, &offset) : 0;
    if (fits == 1)
        return found(futex, VS_WAIT_CONDVAR, offset);
    /* The old kind starts with a low-level lock. */
    if (!fits && (!is_named(futex, VS_WAIT_CONDVAR) || (is_low_level_lock(futex) && futex->address % 8 == 0)))
        return false;
    futex->wait->kind = VS_WAIT_CONDVAR;
    futex->object = 0;
    return true;
}

static bool as_semaphore(struct vs_futex *futex)
{
    const struct vs_glibc_layout *layout = futex->site->glibc;
    return may_be(futex, VS_WAIT_SEMAPHORE) && futex->command == FUTEX_WAIT_BITSET &&
           futex->address % futex->waiter->arch->word_size == 0 && futex->value == layout->semaphore_empty &&
           is_count(vs_futex_word(futex, layout->semaphore_waiters)) &&
           vs_futex_word(futex, layout->semaphore_shared) == (futex->is_private ? 0 : SHARED) &&
           found(futex, VS_WAIT_SEMAPHORE, 0);
}

static bool as_barrier(struct vs_futex *futex)
{
    uint32_t inside = vs_futex_word(futex, -VS_GLIBC_BARRIER_ROUND) - futex->value;
    uint32_t count = vs_futex_word(futex, VS_GLIBC_BARRIER_COUNT - VS_GLIBC_BARRIER_ROUND);
    bool fits = futex->command == FUTEX_WAIT && is_count(count) && inside > 0 && inside < count &&
                futex->value % count == 0 && vs_futex_word(futex, 0) == futex->value;
    if (is_named(futex, VS_WAIT_BARRIER) && known_era(futex))
        return found(futex, VS_WAIT_BARRIER, known_era(futex)->barrier_word);
    return may_be(futex, VS_WAIT_BARRIER) && fits && found(futex, VS_WAIT_BARRIER, VS_GLIBC_BARRIER_ROUND);
}

static bool as_once(struct vs_futex *futex)
{
    enum {
        STATE = 3, /* the rest counts forks */
        IN_PROGRESS = 1
    };
    return may_be(futex, VS_WAIT_ONCE) && futex->command == FUTEX_WAIT && futex->is_private && !futex->wait->timed &&
           (futex->value & STATE) == IN_PROGRESS && vs_futex_word(futex, 0) == futex->value &&
           found(futex, VS_WAIT_ONCE, 0);
}

/* Those of malloc, the time zone, the list of open files and many more. */
static bool as_inner_lock(struct vs_futex *futex)
{
    if (!is_low_level_lock(futex))
        return false;
    /* A mutex that is just changing hands looks the same where its function has no name. */
    futex->wait->detail = futex->site->reads_own_id ? NULL : "the C library's own";
    futex->role = futex->site->reads_own_id ? VS_FUTEX_PLAIN : VS_FUTEX_INNER_LOCK;
    return found(futex, VS_WAIT_MUTEX, 0);
}

void vs_recognise_glibc(struct vs_futex *futex)
{
    /* A change of IDs is known by one number on the stack, which may lie before a mutex by chance. */
    static bool (*const recognisers[])(struct vs_futex *) = {
        as_stdio_lock, as_rwlock,  as_mutex, vs_recognise_setxid, as_join, as_semaphore,
        as_condvar,    as_barrier, as_once,  as_inner_lock,
    };
    for (size_t i = 0; i < VS_COUNT(recognisers); i++)
        if (recognisers[i](futex))
            return;
    futex->wait->kind = futex->site->named;
    if (!is_named(futex, VS_WAIT_FUTEX))
        futex->wait->ownership = VS_OWNERSHIP_UNKNOWN;
}
