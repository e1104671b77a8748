/* Who stands in the way of a file lock: whoever has a descriptor that shows the lock, not who once took it. */
#include "descriptors.h"
#include "file_locks.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    SETTLED_MS = 100,
    LONGEST_LOCK_TABLE = 1 << 26,
};

/* A lock, with a descriptor that shows it. One from /proc/locks has no descriptor. */
struct held_lock {
    struct vs_holder holder;
    struct vs_file_lock lock;
};
typedef VS_VEC(struct held_lock) held_locks;

static bool take(const char **cursor, const char *word)
{
    const char *at = *cursor + strspn(*cursor, " \t");
    if (!vs_starts_with(at, word))
        return false;
    *cursor = at + strlen(word);
    return true;
}

/* "1: POSIX  ADVISORY  WRITE 4711 fe:00:1234 0 EOF" */
bool vs_file_lock_parse(const char *line, struct vs_file_lock *lock)
{
    static const char *const families[] = {
        [VS_LOCK_FLOCK] = "FLOCK", [VS_LOCK_POSIX] = "POSIX", [VS_LOCK_OFD] = "OFDLCK"};
    uint64_t number, pid, high, low;
    if (!vs_scan_decimal(&line, &number) || !take(&line, ":"))
        return false;
    size_t family = 0;
    while (family < VS_COUNT(families) && !take(&line, families[family]))
        family++;
    if (family == VS_COUNT(families) || !(take(&line, "ADVISORY") || take(&line, "MANDATORY")))
        return false;
    *lock = (struct vs_file_lock){.family = (enum vs_file_lock_family)family, .last = UINT64_MAX};
    lock->exclusive = take(&line, "WRITE");
    if (!lock->exclusive && !take(&line, "READ"))
        return false;
    bool unrecorded = take(&line, "-");
    if (!vs_scan_decimal(&line, &pid) || !vs_scan_hex(&line, &high) || !take(&line, ":") || !vs_scan_hex(&line, &low) ||
        !take(&line, ":") || !vs_scan_decimal(&line, &lock->inode) || !vs_scan_decimal(&line, &lock->first))
        return false;
    lock->pid = unrecorded || pid > INT32_MAX ? 0 : (pid_t)pid;
    lock->device = makedev((unsigned)high, (unsigned)low);
    return take(&line, "EOF") || vs_scan_decimal(&line, &lock->last);
}

bool vs_file_locks_conflict(const struct vs_file_lock *a, const struct vs_file_lock *b)
{
    return (a->family == VS_LOCK_FLOCK) == (b->family == VS_LOCK_FLOCK) && (a->exclusive || b->exclusive) &&
           a->first <= b->last && b->first <= a->last;
}

/* `source` tells apart the places that locks were read from. */
static held_locks *locks_record(struct vs_wait_decoder *decoder, const void *source, const struct vs_file_lock *on)
{
    return VS_CACHED(decoder, VS_CACHE_FILE_LOCKS, held_locks, NULL, (uintptr_t)source, on->device, on->inode);
}

static void note_lock(struct vs_wait_decoder *decoder, const void *source, const struct held_lock *held)
{
    held_locks *locks = locks_record(decoder, source, &held->lock);
    VS_APPEND(decoder->scratch, locks, *held);
}

/* The locks on the wanted file, as the descriptors with its name show them. */
static const held_locks *locks_in_fdinfo(struct vs_wait_decoder *decoder, const char *link,
                                         const struct vs_file_lock *wanted)
{
    const vs_holders *holders = vs_holders_of(decoder, link);
    bool fresh;
    VS_CACHED(decoder, VS_CACHE_FILE_LOCKS, char, &fresh, (uintptr_t)holders);
    for (size_t i = 0; fresh && i < holders->count; i++) {
        struct held_lock held = {.holder = holders->items[i]};
        VS_AUTOFREE char *text = vs_fdinfo_text(held.holder);
        for (const char *line = text; line && (line = vs_field(line, "lock"));)
            if (vs_file_lock_parse(line, &held.lock))
                note_lock(decoder, holders, &held);
    }
    return locks_record(decoder, holders, wanted);
}

/* For a holder whose descriptors we cannot see, or who opened the file by another name. */
static const held_locks *locks_in_table(struct vs_wait_decoder *decoder, const struct vs_file_lock *wanted)
{
    bool fresh;
    VS_CACHED(decoder, VS_CACHE_FILE_LOCKS, char, &fresh, 0);
    VS_AUTOFREE char *text = fresh ? vs_read_all(AT_FDCWD, "/proc/locks", LONGEST_LOCK_TABLE, NULL) : NULL;
    struct held_lock held = {.holder.fd = -1};
    struct vs_stat stat;
    for (const char *line = text; line && *line; line = strchrnul(line, '\n'), line += *line != '\0') {
        if (!vs_file_lock_parse(line, &held.lock) || !held.lock.pid)
            continue;
        held.holder.task.pid = held.lock.pid;
        if (vs_read_task_stat(held.holder.task, &stat))
            note_lock(decoder, NULL, &held);
    }
    return locks_record(decoder, NULL, wanted);
}

/* Locks of one owner do not exclude each other. A POSIX lock belongs to a process, any other to an open file. */
struct lock_owner {
    int family, pid, fd;
};

static struct lock_owner lock_owner(const struct vs_file_lock *lock, struct vs_holder holder)
{
    return lock->family == VS_LOCK_POSIX ? (struct lock_owner){VS_LOCK_POSIX, lock->pid, 0}
                                         : (struct lock_owner){(int)lock->family, holder.task.pid, holder.fd};
}

/* The locks that stand in the way. Each must be released, which any process that shares it can do. */
struct conflicts {
    vs_ids holders;
    size_t locks;
    bool some_shared;
};

/* Locks that different processes took are different. An OFD lock does not say who took it, so its open file is compared
 * with those seen so far. Where that cannot be done, they count as one lock, from which no false deadlock follows. */
static int64_t lock_identity(struct vs_wait_decoder *decoder, const struct held_lock *held, vs_holders *open_files)
{
    if (held->lock.pid)
        return (int64_t)held->lock.pid * (VS_LOCK_OFD + 1) + held->lock.family;
    struct vs_holder it = held->holder;
    VS_EACH (seen, open_files)
        if (open_files->count > VS_MAX_LISTED_OWNERS ||
            syscall(SYS_kcmp, seen->task.pid, it.task.pid, KCMP_FILE, seen->fd, it.fd) <= 0)
            return open_files->items - seen;
    VS_APPEND(decoder->scratch, open_files, it);
    return 1 - (int64_t)open_files->count;
}

/* Leaves out the locks of `own`, which may be NULL. */
static struct conflicts list_conflicts(struct vs_wait_decoder *decoder, const held_locks *locks,
                                       const struct vs_file_lock *wanted, const struct lock_owner *own)
{
    struct conflicts conflicts = {0};
    VS_CLEANUP(vs_index_free) struct vs_index identities = {0};
    vs_holders open_files = {0};
    vs_pids first_holders = {0}; /* by the number of a lock */
    VS_EACH (held, locks) {
        struct lock_owner owner = lock_owner(&held->lock, held->holder);
        if (!vs_file_locks_conflict(wanted, &held->lock) || (own && memcmp(own, &owner, sizeof owner) == 0))
            continue;
        pid_t pid = held->holder.task.pid;
        vs_owners_add(decoder, &conflicts.holders, (struct vs_id){pid, 0});
        int64_t identity = lock_identity(decoder, held, &open_files);
        size_t number = vs_index_bytes(&identities, &identity, sizeof identity);
        if (number >= first_holders.count)
            VS_APPEND(decoder->scratch, &first_holders, pid);
        else
            conflicts.some_shared |= first_holders.items[number] != pid;
    }
    conflicts.locks = identities.count;
    return conflicts;
}

static bool has_process(const vs_ids *ids, pid_t pid)
{
    VS_EACH (id, ids)
        if (id->pid == pid)
            return true;
    return false;
}

/* With several locks of which some are shared, neither "any" nor "all" is exact. The second is nearer, except for a
 * waiter that has inherited one of them, and whose parent can release that. */
static void set_owners(const struct vs_waiter *waiter, struct vs_wait *wait, const struct conflicts *conflicts)
{
    vs_wait_share_owners(wait, &conflicts->holders);
    wait->needs_all = conflicts->locks > 1 && conflicts->holders.count > 1 &&
                      !(conflicts->some_shared && has_process(&conflicts->holders, waiter->process->pid));
    if (wait->needs_all && conflicts->some_shared)
        wait->doubt = "some holders share one lock, which any of them can release";
}

static held_locks *locks_of_owner(struct vs_wait_decoder *decoder, const held_locks *locks, struct lock_owner owner)
{
    return VS_CACHED(decoder, VS_CACHE_OWN_LOCKS, held_locks, NULL, (uintptr_t)locks, (uint64_t)owner.family,
                     (uint64_t)owner.pid, (uint64_t)owner.fd);
}

/* Whether the waiter has a part of what it asks for, as when it turns a shared lock into an exclusive one. */
static bool is_upgrade(struct vs_wait_decoder *decoder, const held_locks *locks, const struct vs_file_lock *wanted,
                       struct lock_owner own)
{
    bool fresh;
    VS_CACHED(decoder, VS_CACHE_OWN_LOCKS, char, &fresh, (uintptr_t)locks);
    for (size_t i = 0; fresh && i < locks->count; i++) {
        held_locks *its = locks_of_owner(decoder, locks, lock_owner(&locks->items[i].lock, locks->items[i].holder));
        VS_APPEND(decoder->scratch, its, locks->items[i]);
    }
    const held_locks *own_locks = locks_of_owner(decoder, locks, own);
    VS_EACH (held, own_locks)
        if (vs_file_locks_conflict(wanted, &held->lock))
            return true;
    return false;
}

typedef VS_VEC(uint64_t) offsets;

static int compare_offsets(const void *left, const void *right)
{
    return VS_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* How many of the sorted offsets are at most `offset`. */
static size_t rank_of(const offsets *sorted, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = sorted->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (sorted->items[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where the held locks begin and end. Two offsets of the same rank among these lie in the same locks. */
static const offsets *lock_boundaries(struct vs_wait_decoder *decoder, const held_locks *locks)
{
    bool fresh;
    offsets *boundaries = VS_CACHED(decoder, VS_CACHE_LOCK_BOUNDARIES, offsets, &fresh, (uintptr_t)locks);
    if (!fresh)
        return boundaries;
    VS_EACH (held, locks) {
        VS_APPEND(decoder->scratch, boundaries, held->lock.first);
        VS_APPEND(decoder->scratch, boundaries, held->lock.last + 1);
    }
    VS_SORT(boundaries, compare_offsets);
    return boundaries;
}

/*
 * Those who run into the same locks share one list of holders. Each who upgrades needs its own, without itself. But so
 * many of them are a deadlock whether or not they count themselves, so past a limit they share that list too.
 */
static void name_holders(const struct vs_waiter *waiter, struct vs_wait *wait, const held_locks *locks,
                         const struct vs_file_lock *wanted, struct lock_owner own)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    struct record {
        struct conflicts conflicts;
        size_t upgrades;
    };
    const offsets *boundaries = lock_boundaries(decoder, locks);
    bool fresh;
    struct record *record =
        VS_CACHED(decoder, VS_CACHE_LOCK_CONFLICTS, struct record, &fresh, (uintptr_t)locks, wanted->family,
                  wanted->exclusive, rank_of(boundaries, wanted->first), rank_of(boundaries, wanted->last));
    if (fresh)
        record->conflicts = list_conflicts(decoder, locks, wanted, NULL);
    struct conflicts conflicts = record->conflicts;
    if (is_upgrade(decoder, locks, wanted, own) &&
        (conflicts.holders.count <= VS_MAX_LISTED_OWNERS || record->upgrades++ < VS_MAX_LISTED_OWNERS))
        conflicts = list_conflicts(decoder, locks, wanted, &own);
    set_owners(waiter, wait, &conflicts);
}

void vs_find_lock_holders(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_descriptor *descriptor,
                          const struct vs_file_lock *wanted)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    struct lock_owner own = lock_owner(wanted, VS_OWN_FD(waiter, descriptor->fd));
    name_holders(waiter, wait, locks_in_fdinfo(decoder, descriptor->link, wanted), wanted, own);
    wait->doubt = decoder->descriptors.gap ?: wait->doubt;
    /* Reading that table holds up all file locking on the host, and a young wait's holder has mostly just left. */
    if (wait->owners.count || !(wait->doubt || waiter->thread->last_ran_ms >= SETTLED_MS))
        return;
    name_holders(waiter, wait, locks_in_table(decoder, wanted), wanted, own);
    wait->doubt = "the holder's descriptor was not found, so others may share the lock";
    vs_note_owners_sought(decoder, &wait->owners);
}
