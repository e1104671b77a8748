/* From the thread ID in a lock to a thread that we can name, or to the finding that there is none. */
#include "locks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_MAPS = 1 << 28,
    SMALLEST_ID_RANGE = 32768, /* the kernel's default pid_max */
};

static bool name_owner(struct vs_futex *futex, pid_t pid, pid_t tid)
{
    if (tid)
        vs_wait_add_owner(futex->waiter, futex->wait, (struct vs_id){pid, tid});
    return tid;
}

bool vs_futex_owned_by_sibling(struct vs_futex *futex, pid_t id)
{
    const struct vs_waiter *waiter = futex->waiter;
    pid_t pid = waiter->process->pid;
    bool sure;
    if (id <= 0 || id > VS_MAX_TID)
        return false;
    return name_owner(futex, pid,
                      waiter->live ? vs_find_thread(waiter, pid, id, false) : vs_find_core_thread(waiter, id, &sure));
}

/* The threads that the ID in a shared lock may mean. */
struct sharers {
    vs_ids owners;   /* those that have the lock mapped */
    const char *gap; /* why one may have been missed, or NULL */
    /* One that has not may map it again. It is in the waiter's PID namespace, or in another. */
    bool unmapped_here, unmapped_elsewhere;
};

/* The search for the owner of a lock in shared memory. */
struct search {
    struct vs_futex *futex;
    const struct vs_mapping *lock;
    pid_t id;
    uint64_t waiters_namespace;
    struct sharers *found;
};

static bool has_file(const struct vs_mapping *mapping)
{
    return !vs_starts_with(mapping->path, "/dev/zero") && !vs_starts_with(mapping->path, "[");
}

static void note_unmapped(struct search *search, pid_t pid)
{
    if (vs_task_namespace((struct vs_id){pid, 0}, "pid") == search->waiters_namespace)
        search->found->unmapped_here = true;
    else if (has_file(search->lock)) /* memory without one is out of a stranger's reach */
        search->found->unmapped_elsewhere = true;
}

/* Why the ID may mean another thread than those that were found, or NULL. */
static const char *other_meaning(const struct sharers *found, const struct vs_mapping *lock, pid_t waiter)
{
    if (has_file(lock) ? !vs_sees_whole_host() : vs_has_outside_parent(waiter))
        return "its owner may be outside this PID namespace";
    /* Low IDs recur in every container, so another process that has the lock mapped settles the matter. */
    bool settled = found->owners.count > 1 || (found->owners.count && found->owners.items[0].pid != waiter);
    if (!settled && (found->unmapped_here || found->unmapped_elsewhere))
        return "a thread of that ID in another process may hold it without having it mapped";
    return NULL;
}

/* Returns false if the process could not be looked into. */
static bool consider_sharer(struct search *search, pid_t pid)
{
    pid_t tid = vs_find_thread(search->futex->waiter, pid, search->id, false);
    if (!tid)
        return true;
    VS_AUTOFREE char *text =
        vs_read_all(AT_FDCWD, vs_task_path((struct vs_id){pid, tid}, "maps").text, LONGEST_MAPS, NULL);
    vs_mappings mappings = {0};
    if (text)
        vs_maps_parse(text, &mappings);
    bool mapped = false;
    VS_EACH (mapping, &mappings)
        if (mapping->shared && mapping->device == search->lock->device && mapping->inode == search->lock->inode)
            mapped = name_owner(search->futex, pid, tid);
    if (!mapped && mappings.count)
        note_unmapped(search, pid);
    free(mappings.items);
    return text;
}

/* The processes in other PID namespaces that have a thread which knows itself by this ID. */
static vs_pids *contained_with_id(struct vs_wait_decoder *decoder, pid_t id)
{
    return VS_CACHED(decoder, VS_CACHE_CONTAINED_IDS, vs_pids, NULL, decoder->contained_scans, (uint64_t)id);
}

static bool note_contained(void *context, pid_t pid)
{
    struct vs_wait_decoder *decoder = context;
    struct vs_id process = {pid, 0};
    int depth = vs_task_namespace(process, "pid") == decoder->own_pid_namespace ? 0 : vs_task_depth(process);
    vs_pids tids = {0};
    if (depth > 0)
        vs_proc_list(AT_FDCWD, vs_task_path(process, "task").text, &tids);
    VS_EACH (tid, &tids) {
        vs_pids *processes = contained_with_id(decoder, vs_task_id_at((struct vs_id){pid, *tid}, depth));
        VS_APPEND(decoder->scratch, processes, pid);
    }
    free(tids.items);
    return true;
}

/* Returns why an owner may have been missed, or NULL. */
static const char *consider_contained(struct search *search)
{
    struct vs_wait_decoder *decoder = search->futex->waiter->decoder;
    const char *gap = decoder->contained.gap;
    const vs_pids *processes = contained_with_id(decoder, search->id);
    VS_EACH (pid, processes) {
        VS_STEP(step, decoder->watchdog, "looking for a shared lock in %d", *pid);
        if (step.banned || !consider_sharer(search, *pid))
            gap = "some processes could not be looked into";
    }
    return gap;
}

/* One list of IDs serves all locks. But a proof that an owner is gone needs one that was made after its ID was read. */
static const char *find_contained(struct search *search)
{
    struct vs_wait_decoder *decoder = search->futex->waiter->decoder;
    const struct vs_wait *earlier = search->futex->waiter->thread->wait;
    if (decoder->contained.done) {
        const char *gap = consider_contained(search);
        if (search->futex->wait->owners.count || !decoder->for_proof || (earlier && earlier->gone_tid == search->id))
            return gap;
    }
    decoder->own_pid_namespace = vs_task_namespace((struct vs_id){getpid(), 0}, "pid");
    decoder->contained_scans++;
    decoder->contained = vs_process_scan(decoder, "listing the thread IDs of", note_contained, decoder);
    return consider_contained(search);
}

/* Containers that share memory each write their own IDs into it, so every thread that could be meant is named.
 * Returns why one may have been missed, or NULL. */
static const char *find_sharers(struct search search)
{
    struct vs_futex *futex = search.futex;
    struct vs_wait_decoder *decoder = futex->waiter->decoder;
    char status[VS_STATUS_SIZE];
    vs_read_task_file(vs_task_path((struct vs_id){search.id, 0}, "status"), status, sizeof status);
    pid_t pid = (pid_t)vs_field_number(status, "Tgid");
    const char *gap = NULL;
    if (pid > 0 && vs_task_depth((struct vs_id){pid, 0}) == 0) {
        VS_STEP(step, decoder->watchdog, "looking for a shared lock in %d", pid);
        if (step.banned || !consider_sharer(&search, pid))
            gap = "the process that it names could not be looked into";
    }
    if (futex->wait->owners.count && !decoder->for_proof)
        return gap;
    return find_contained(&search) ?: gap;
}

static const struct vs_mapping *shared_mapping(const struct vs_futex *futex)
{
    const struct vs_mapping *mapping = vs_space_mapping(futex->waiter->space, futex->address);
    return futex->waiter->live && mapping && mapping->shared ? mapping : NULL;
}

bool vs_futex_owned_by(struct vs_futex *futex, pid_t id)
{
    const struct vs_mapping *shared = shared_mapping(futex);
    if (!shared || id <= 0 || id > VS_MAX_TID)
        return vs_futex_owned_by_sibling(futex, id);
    /* The answer holds for all who wait behind this ID. */
    bool fresh;
    uint64_t namespace = vs_task_namespace(vs_waiter_id(futex->waiter), "pid");
    struct sharers *found = VS_CACHED(futex->waiter->decoder, VS_CACHE_SHARERS, struct sharers, &fresh, shared->device,
                                      shared->inode, (uint64_t)id, namespace);
    if (fresh) {
        found->gap = find_sharers((struct search){futex, shared, id, .waiters_namespace = namespace, .found = found});
        found->owners = futex->wait->owners;
    }
    vs_wait_share_owners(futex->wait, &found->owners);
    futex->wait->doubt = other_meaning(found, shared, futex->waiter->process->pid) ?: found->gap;
    futex->owner_may_live = found->unmapped_here;
    return futex->wait->owners.count;
}

/* Whether the lock, which names no living thread, still names that one now that it is known to be gone. */
static bool still_names(const struct vs_futex *futex, pid_t id, uint64_t id_address)
{
    uint64_t word;
    return vs_memory_word(&futex->waiter->memory, id_address, 4, &word) && (word & FUTEX_TID_MASK) == (uint64_t)id;
}

static void mark_gone(struct vs_futex *futex, pid_t id)
{
    futex->wait->ownership = VS_OWNERSHIP_EXITED;
    futex->wait->gone_tid = id;
}

static void judge_in_core(struct vs_futex *futex, pid_t id, bool may_be_shared)
{
    const struct vs_waiter *waiter = futex->waiter;
    bool sure;
    vs_find_core_thread(waiter, id, &sure);
    if (may_be_shared || !sure)
        return;
    mark_gone(futex, id);
    if (waiter->thread->tid != waiter->process->pid && vs_id_may_be_older(id, waiter->process->pid, SMALLEST_ID_RANGE))
        futex->wait->doubt = "a core does not show whether the main thread brought it over a fork";
}

void vs_futex_held_by(struct vs_futex *futex, pid_t id, uint64_t id_address, bool may_be_shared)
{
    const struct vs_waiter *waiter = futex->waiter;
    pid_t pid = waiter->process->pid;
    futex->wait->ownership = VS_OWNERSHIP_UNKNOWN;
    if (vs_futex_owned_by(futex, id) || futex->owner_may_live)
        return;
    if (!waiter->live) {
        judge_in_core(futex, id, may_be_shared);
        return;
    }
    bool shared = shared_mapping(futex);
    if (!shared && waiter->decoder->for_proof && name_owner(futex, pid, vs_find_thread(waiter, pid, id, true)))
        return;
    struct vs_stat process;
    if (!still_names(futex, id, id_address) || !vs_read_task_stat((struct vs_id){pid, 0}, &process))
        return;
    mark_gone(futex, id);
    if (!shared && process.forked)
        vs_check_inherited(futex, &process, id);
}
