/*
 * Where a condition variable of glibc starts. The version does not tell the layout, so each is tried, and must meet all
 * that the library keeps true between its fields: one layout read as another meets any single condition now and then.
 * Nothing is asked of the waiter's own group, for the variable is read later than the call and may have moved on.
 */
#include "locks.h"

enum {
    /* Counted back from the words that waiters sleep on. */
    SIZES = 16,
    FIRST_SIZE = 8, /* that the older group began with, above the two bits of a lock */
    WAITERS = 4,    /* above three flags */

    SHARED = 1,
    LOCK_BITS = 3,
    CONTENDED = 2,
};

static uint64_t counter_at(const struct vs_futex *futex, int offset)
{
    return vs_futex_word(futex, offset) | (uint64_t)vs_futex_word(futex, offset + 4) << 32;
}

/* Waiters join the newer of two groups, and signals go to the older one. When that is empty, they swap. */
struct condvar {
    uint64_t sequence; /* all waiters so far */
    uint64_t start;    /* those who came before the older group */
    unsigned older;
    bool start_agrees; /* on which group that is, if it says so */
    uint32_t first_size, waiters, flags;
    uint32_t refs[2], signals[2];
    int32_t sizes[2]; /* the newer group's counts only those who left it, downwards */
};

static struct condvar read_condvar(const struct vs_futex *futex, const struct vs_glibc_condvar *layout, int offset)
{
    int words = layout->words - offset;
    uint64_t sequence = counter_at(futex, -offset), start = counter_at(futex, VS_GLIBC_CONDVAR_START - offset);
    struct condvar it = {
        .sequence = sequence >> 1,
        .start = start >> layout->group_refs,
        .older = !(sequence & 1),
        .start_agrees = !layout->group_refs || (start & 1) == (sequence & 1),
        .first_size = vs_futex_word(futex, words - FIRST_SIZE) >> 2,
        .waiters = vs_futex_word(futex, words - WAITERS) >> 3,
        .flags = vs_futex_word(futex, words - WAITERS) & 7,
    };
    for (int group = 0; group < 2; group++) {
        if (layout->words - SIZES > VS_GLIBC_CONDVAR_REFS)
            it.refs[group] = vs_futex_word(futex, VS_GLIBC_CONDVAR_REFS + 4 * group - offset);
        it.sizes[group] = (int32_t)vs_futex_word(futex, words - SIZES + 4 * group);
        it.signals[group] = vs_futex_word(futex, words + 4 * group);
    }
    return it;
}

/* Those who lack a signal must be among those that it counts as present. */
static bool groups_add_up(const struct condvar *it)
{
    uint64_t joined = it->sequence - it->start - it->first_size;
    if (!it->start_agrees || joined > INT32_MAX || it->waiters > VS_MAX_TID || it->sizes[!it->older] > 0 ||
        (!it->first_size && (it->start || !it->older)))
        return false;
    int64_t older = it->sizes[it->older], newer = (int64_t)joined + it->sizes[!it->older];
    return older >= 0 && older <= it->first_size && newer >= 0 && older + newer <= it->waiters && it->waiters &&
           it->waiters <= it->sequence;
}

static bool signals_add_up(const struct condvar *it, const struct vs_glibc_condvar *layout)
{
    uint32_t signalled = it->first_size - (uint32_t)it->sizes[it->older];
    if (layout->group_refs)
        return (it->refs[0] >> 1) + (it->refs[1] >> 1) <= it->waiters && it->signals[it->older] >> 1 <= signalled;
    /* Here a group's signals are counted from its start. */
    return !it->refs[0] && !it->refs[1] && it->signals[it->older] - (uint32_t)it->start <= signalled &&
           (int32_t)(it->signals[!it->older] - (uint32_t)it->start) <= 0;
}

/* Besides waiters, a thread sleeps in one to destroy it, to take its lock, or until a group's sleepers are gone. */
static bool may_sleep_at(const struct vs_futex *futex, const struct vs_glibc_condvar *layout, int offset)
{
    if (offset >= layout->words)
        return !layout->group_refs || futex->value == 0;
    if (futex->command != FUTEX_WAIT)
        return false;
    if (offset == layout->words - WAITERS)
        return futex->value & VS_GLIBC_CONDVAR_DESTROYED;
    if (futex->site->named != VS_WAIT_CONDVAR)
        return false;
    if (offset == layout->words - FIRST_SIZE)
        return (futex->value & LOCK_BITS) == CONTENDED;
    return layout->group_refs && offset < layout->words - SIZES && futex->value & 1;
}

static bool is_aligned(const struct vs_futex *futex, int offset)
{
    return (futex->address - (uint64_t)offset) % futex->waiter->arch->word_size == 0;
}

static bool has_condvar(const struct vs_futex *futex, const struct vs_glibc_condvar *layout, int offset)
{
    if (futex->site->version > layout->last_seen || !is_aligned(futex, offset) || !may_sleep_at(futex, layout, offset))
        return false;
    struct condvar it = read_condvar(futex, layout, offset);
    return groups_add_up(&it) && signals_add_up(&it, layout) && !(it.flags & SHARED) == futex->is_private &&
           (offset < layout->words || layout->group_refs || (int32_t)(futex->value - (uint32_t)it.start) <= 0);
}

/* Before 2.25, the word grows by one with each wait and with each wake-up. */
static bool has_old_condvar(const struct vs_futex *futex)
{
    int counters = VS_GLIBC_OLD_CONDVAR_COUNTERS - VS_GLIBC_OLD_CONDVAR_WORD;
    uint64_t waits = counter_at(futex, counters), wakeups = counter_at(futex, counters + 8);
    uint64_t woken = counter_at(futex, counters + 16);
    uint32_t waiters = vs_futex_word(futex, counters + 24 + futex->waiter->arch->word_size) >> 1;
    return is_aligned(futex, VS_GLIBC_OLD_CONDVAR_WORD) && vs_futex_word(futex, 0) == (uint32_t)(waits + wakeups) &&
           waits && waits >= wakeups && wakeups >= woken && waits - woken <= waiters && waiters &&
           waiters <= VS_MAX_TID;
}

static enum vs_futex_role role_at(const struct vs_glibc_condvar *layout, int offset)
{
    if (offset >= layout->words)
        return VS_FUTEX_CONDVAR_GROUP;
    return offset == layout->words - WAITERS ? VS_FUTEX_CONDVAR_COUNT : VS_FUTEX_PLAIN;
}

int vs_find_glibc_condvar(struct vs_futex *futex, const struct vs_glibc_era *era, int *offset)
{
    enum vs_futex_role role = VS_FUTEX_PLAIN;
    *offset = (!era || !era->phased) && has_old_condvar(futex) ? VS_GLIBC_OLD_CONDVAR_WORD : 0;
    for (const struct vs_glibc_condvar *layout = vs_glibc_condvars; layout->words && (!era || era->phased); layout++)
        for (int at = VS_GLIBC_CONDVAR_REFS; at <= layout->words + 4; at += 4) {
            if (at == *offset || !has_condvar(futex, layout, at))
                continue;
            if (*offset)
                return 2;
            *offset = at;
            role = role_at(layout, at);
        }
    futex->role = role;
    return *offset != 0;
}
