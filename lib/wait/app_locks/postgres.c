/*
 * PostgreSQL. The layout of a backend's PGPROC changes with each release, so its members are found by what they hold.
 * That of LOCK, PROCLOCK and LWLock has been the same since 9.6, and is checked by the pointers between them.
 */
#include "app_locks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    PGPROC_REACH = 256, /* bytes, within which it has its PID and the lock that it waits for */
    MOST_PROCLOCKS = 1 << 16,
    WAIT_CLASS_LWLOCK = 0x01,
};

struct lock {
    uint32_t field[3];
    uint16_t field4;
    uint8_t type, method;
    uint32_t granted_modes, awaited_modes;
};

/* What one backend has of one lock. */
struct proclock {
    uint64_t lock, proc, group_leader;
    uint32_t held_modes, released_modes;
    uint64_t previous, next; /* among those of the lock; each points to `previous` */
};

struct lwlock {
    uint16_t tranche;
    uint32_t state;
    int32_t first_waiter;
};
#define LWLOCK_HAS_WAITERS 0xc0000000U /* the flag moved in release 18 */

/* A backend's wait for a heavyweight lock. */
struct request {
    uint64_t proc, lock, proclock;
    uint32_t mode;
    size_t pid_offset; /* in a PGPROC; 0 if unknown */
};

struct holder {
    struct vs_id id;
    uint32_t modes;
};
typedef VS_VEC(struct holder) holder_list;

/* The address of one of the server's exported variables, or 0. */
static uint64_t variable(const struct vs_lock_match *match, const char *name)
{
    const struct vs_waiter *waiter = match->waiter;
    const struct vs_loaded_module *server =
        vs_space_module(waiter->space, waiter->thread->frames.items[match->frame].pc);
    uint64_t address = server && server->module ? vs_module_export(server->module, name) : 0;
    return address ? address + server->bias : 0;
}

static bool read_request(const struct vs_lock_match *match, struct request *request)
{
    const struct vs_waiter *waiter = match->waiter;
    union {
        uint64_t pointers[PGPROC_REACH / 8];
        uint32_t numbers[PGPROC_REACH / 4];
    } proc;
    *request = (struct request){.proc = vs_peek(waiter, variable(match, "MyProc"), 8)};
    if (!vs_memory_read(&waiter->memory, request->proc, &proc, sizeof proc))
        return false;
    uint64_t pid = vs_peek(waiter, variable(match, "MyProcPid"), 4);
    for (size_t i = 0; pid && !request->pid_offset && i < VS_COUNT(proc.numbers); i++)
        request->pid_offset = proc.numbers[i] == pid ? 4 * i : 0;
    /* waitLock, waitProcLock and waitLockMode are neighbours. */
    for (size_t i = 0; i + 2 < VS_COUNT(proc.pointers); i++) {
        struct proclock own;
        if (!proc.pointers[i] || !vs_space_mapping(waiter->space, proc.pointers[i + 1]) ||
            !vs_memory_read(&waiter->memory, proc.pointers[i + 1], &own, sizeof own) || own.lock != proc.pointers[i] ||
            own.proc != request->proc)
            continue;
        request->lock = own.lock;
        request->proclock = proc.pointers[i + 1];
        request->mode = proc.numbers[2 * (i + 2)];
        return true;
    }
    return false;
}

/* As pg_locks calls them. */
static const char *lock_name(const struct vs_lock_match *match, const struct lock *lock)
{
    const struct vs_waiter *waiter = match->waiter;
    char type[24] = "";
    uint64_t names = variable(match, "LockTagTypeNames");
    if (names)
        waiter->memory.read(waiter->memory.context, vs_peek(waiter, names + 8 * (uint64_t)lock->type, 8), type,
                            sizeof type - 1);
    const uint32_t *field = lock->field;
    if (vs_same_text(type, "transactionid"))
        return VS_TEXT(waiter, "transactionid %" PRIu32, field[0]);
    if (vs_same_text(type, "tuple"))
        return VS_TEXT(waiter, "tuple (%" PRIu32 ",%u) of relation %" PRIu32, field[2], lock->field4, field[1]);
    if (vs_same_text(type, "advisory"))
        return VS_TEXT(waiter, "advisory %" PRIu64, (uint64_t)field[1] << 32 | field[2]);
    if (vs_same_text(type, "relation") || vs_same_text(type, "extend"))
        return VS_TEXT(waiter, "%s %" PRIu32, type, field[1]);
    return type[0] ? vs_arena_strdup(waiter->decoder->arena, type) : NULL;
}

/* Our PID of the backend that knows itself as `local`, or 0. All backends are children of one process. */
static pid_t find_backend(const struct vs_waiter *waiter, pid_t local)
{
    pid_t parent = waiter->process->ppid;
    bool fresh;
    int *depth = VS_CACHED(waiter->decoder, VS_CACHE_BACKENDS, int, &fresh, (uint64_t)parent);
    vs_pids children = {0};
    if (fresh && (*depth = vs_task_depth(vs_waiter_id(waiter))) > 0)
        vs_task_children((struct vs_id){parent, parent}, &children);
    VS_EACH (child, &children) {
        pid_t id = vs_task_id_at((struct vs_id){*child, 0}, *depth);
        *VS_CACHED(waiter->decoder, VS_CACHE_BACKENDS, pid_t, NULL, (uint64_t)parent, (uint64_t)id) = *child;
    }
    free(children.items);
    return *depth ? *VS_CACHED(waiter->decoder, VS_CACHE_BACKENDS, pid_t, NULL, (uint64_t)parent, (uint64_t)local)
                  : local;
}

/* The list is a ring whose head lies in the LOCK. One that changes while it is read may lead anywhere. */
static bool walk_proclocks(const struct vs_waiter *waiter, const struct request *request, holder_list *holders)
{
    size_t link = offsetof(struct proclock, previous), heads = 0;
    uint64_t at = request->proclock;
    for (size_t steps = 0; steps < MOST_PROCLOCKS && heads <= 1; steps++) {
        struct proclock it;
        if (!vs_memory_read(&waiter->memory, at, &it, sizeof it))
            return false;
        bool is_head = it.lock != request->lock;
        heads += is_head;
        /* A prepared transaction has no process. */
        pid_t local = is_head || !it.held_modes ? 0 : (pid_t)vs_peek(waiter, it.proc + request->pid_offset, 4);
        pid_t pid = local > 0 ? find_backend(waiter, local) : 0;
        if (pid)
            VS_APPEND(waiter->decoder->scratch, holders, (struct holder){{pid, pid}, it.held_modes});
        at = it.next - link;
        if (at == request->proclock)
            return heads == 1;
    }
    return false;
}

/* The modes that conflict with any of these, from AccessShareLock (bit 1) to AccessExclusiveLock (bit 8). */
static uint32_t conflicts_of(uint32_t modes)
{
    static const uint16_t conflicts[] = {0, 0x100, 0x180, 0x1e0, 0x1f0, 0x1d8, 0x1f8, 0x1fc, 0x1fe};
    uint32_t all = 0;
    for (size_t mode = 0; mode < VS_COUNT(conflicts); mode++)
        all |= modes >> mode & 1 ? conflicts[mode] : 0;
    return all;
}

static void add_owners(const struct vs_lock_match *match, const holder_list *holders, uint32_t wanted_modes)
{
    VS_EACH (holder, holders)
        if (holder->modes & conflicts_of(wanted_modes) && holder->id.pid != match->waiter->process->pid)
            vs_wait_add_owner(match->waiter, match->wait, holder->id);
}

static void find_owners(const struct vs_lock_match *match, const struct request *request, const struct lock *lock)
{
    const struct vs_waiter *waiter = match->waiter;
    bool fresh;
    holder_list *holders = VS_CACHED(waiter->decoder, VS_CACHE_LOCK_HOLDERS, holder_list, &fresh,
                                     (uint64_t)waiter->process->ppid, request->lock);
    if (fresh && !walk_proclocks(waiter, request, holders))
        holders->count = 0;
    add_owners(match, holders, 1U << request->mode % 32);
    /* Else it queues behind another waiter, as a SELECT does behind an ALTER TABLE. */
    if (!match->wait->owners.count)
        add_owners(match, holders, lock->awaited_modes);
    match->wait->needs_all = match->wait->owners.count > 1;
    match->wait->doubt = "PostgreSQL ends a deadlock by itself, after deadlock_timeout";
}

/* Where the lock is not known, the waiters of one server count as one queue. */
static void key_by_server(const struct vs_lock_match *match)
{
    const struct vs_wait *wait = match->wait;
    match->wait->key =
        VS_TEXT(match->waiter, "%s %s of %d", wait->detail, wait->object ?: "lock", match->waiter->process->ppid);
}

bool vs_identify_postgres_lock(const struct vs_lock_match *match)
{
    const struct vs_waiter *waiter = match->waiter;
    struct request request;
    struct lock lock;
    match->wait->ownership = VS_OWNERSHIP_UNKNOWN;
    if (!read_request(match, &request) || !vs_memory_read(&waiter->memory, request.lock, &lock, sizeof lock)) {
        key_by_server(match);
        return true;
    }
    vs_wait_key_address(waiter, match->wait, request.lock, true);
    match->wait->object = lock_name(match, &lock);
    if (waiter->live && request.pid_offset)
        find_owners(match, &request, &lock);
    return true;
}

static uint64_t find_lwlock(const struct vs_lock_match *match, uint16_t tranche)
{
    const struct vs_waiter *waiter = match->waiter;
    VS_CLEANUP(vs_words_free) vs_words pointers = vs_frame_pointers(waiter, match->frame);
    VS_EACH (pointer, &pointers) {
        struct lwlock lock;
        if (vs_space_mapping(waiter->space, *pointer)->shared &&
            vs_memory_read(&waiter->memory, *pointer, &lock, sizeof lock) && lock.tranche == tranche &&
            lock.state & LWLOCK_HAS_WAITERS && lock.first_waiter >= 0)
            return *pointer;
    }
    return 0;
}

/* Only the locks that there is one of have their name in an exported table, and only up to release 16. */
static const char *lwlock_name(const struct vs_lock_match *match, uint16_t tranche)
{
    const struct vs_waiter *waiter = match->waiter;
    uint64_t names = variable(match, "IndividualLWLockNames"), slot = names + 8 * (uint64_t)tranche;
    const char *table = names ? vs_symbolizer_variable(waiter->decoder->symbolizer, waiter->space, slot) : NULL;
    char name[48] = "";
    if (table && vs_starts_with(table, "IndividualLWLockNames"))
        waiter->memory.read(waiter->memory.context, vs_peek(waiter, slot, 8), name, sizeof name - 1);
    return name[0] ? vs_arena_strdup(waiter->decoder->arena, name) : VS_TEXT(waiter, "tranche %u", tranche);
}

bool vs_identify_postgres_lwlock(const struct vs_lock_match *match)
{
    const struct vs_waiter *waiter = match->waiter;
    uint64_t event = vs_peek(waiter, vs_peek(waiter, variable(match, "my_wait_event_info"), 8), 4), address = 0;
    if (event >> 24 == WAIT_CLASS_LWLOCK) {
        match->wait->object = lwlock_name(match, (uint16_t)event);
        address = find_lwlock(match, (uint16_t)event);
    }
    if (address)
        vs_wait_key_address(waiter, match->wait, address, true);
    else
        key_by_server(match);
    return true;
}

static bool is_of_same_server(const struct vs_lock_queue *queue, const struct vs_waiter *candidate)
{
    return candidate->process->ppid == queue->waiters.items[0]->process->ppid;
}

/* The title ends in the command that runs, such as UPDATE, or in "idle" or "idle in transaction". */
static bool is_in_transaction(const struct vs_process *process)
{
    const char *title = process->cmdline.count ? process->cmdline.items[0] : "";
    const char *last_word = strrchr(title, ' ');
    return strstr(title, " idle in transaction") || (last_word && last_word[1] >= 'A' && last_word[1] <= 'Z');
}

static unsigned clues_in_title(const struct vs_lock_queue *queue, const struct vs_waiter *candidate)
{
    return is_of_same_server(queue, candidate) && is_in_transaction(candidate->process) ? VS_CLUE_TITLE : 0;
}

vs_suspects vs_find_postgres_suspects(const struct vs_lock_queue *queue)
{
    return vs_rank_suspects(queue, clues_in_title);
}

/* A lightweight lock is held for an instant, and never while its holder waits for a client or a latch. */
static unsigned clues_of_stall(const struct vs_lock_queue *queue, const struct vs_waiter *candidate)
{
    const struct vs_thread *thread = candidate->thread;
    if (!is_of_same_server(queue, candidate) || vs_find_frame(thread, 0, VS_LOCK_REACH, "WaitEventSetWait") >= 0)
        return 0;
    VS_CLEANUP(vs_words_free) vs_words words = vs_frame_words(candidate, 0, SIZE_MAX);
    bool has_address = queue->wait->address && vs_count_word(&words, queue->wait->address);
    return (has_address ? VS_CLUE_ADDRESS : 0) | (vs_is_stalled(thread) ? VS_CLUE_STALLED : 0);
}

vs_suspects vs_find_postgres_lwlock_suspects(const struct vs_lock_queue *queue)
{
    return vs_rank_suspects(queue, clues_of_stall);
}
