/* Futex waits. The call alone says little, so the code that made it and the memory around the word are asked too. */
#include "locks.h"

#include <string.h>

enum {
    COMMAND_LOCK_PI2 = 13,
    GUARD_CONTENDED = 0x10100, /* libstdc++'s guard of a static variable: pending, and with waiters */
    SMALLEST_PAGE = 4096,
};

static void read_around(struct vs_futex *futex)
{
    const struct vs_memory *memory = &futex->waiter->memory;
    uint8_t *bytes = (uint8_t *)futex->around;
    const uint8_t *copied = futex->waiter->thread->syscall.around_futex;
    if (copied && !futex->waiter->decoder->for_proof) {
        memcpy(bytes, copied, sizeof futex->around);
        return;
    }
    if (memory->read(memory->context, futex->address - VS_FUTEX_REACH, bytes, sizeof futex->around))
        return;
    size_t before = VS_MIN(futex->address % SMALLEST_PAGE, (uint64_t)VS_FUTEX_REACH);
    memory->read(memory->context, futex->address - before, bytes + VS_FUTEX_REACH - before, before + VS_FUTEX_REACH);
}

/* The kernel defines these words, whatever the library. */
static void recognise_inheriting(struct vs_futex *futex)
{
    struct vs_wait *wait = futex->wait;
    wait->kind = VS_WAIT_MUTEX;
    wait->detail = "priority inheritance";
    wait->ownership = VS_OWNERSHIP_UNKNOWN;
    if (futex->site->libc == VS_LIBC_MUSL)
        futex->object -= VS_MUSL_MUTEX_WORD;
    vs_futex_owned_by(futex, (pid_t)(vs_futex_word(futex, 0) & FUTEX_TID_MASK));
    /* The kernel hands the lock over before the waiter returns, and lets nobody wait for itself. */
    if (wait->owners.count && wait->owners.items[0].tid == futex->waiter->thread->tid) {
        wait->owners.count = 0;
        wait->ownership = VS_OWNERSHIP_UNKNOWN;
    }
}

/* Where the kernel refuses such a lock, the C libraries sleep on a word that nobody else knows. */
static void recognise_refusal(struct vs_futex *futex)
{
    futex->wait->kind = VS_WAIT_MUTEX;
    futex->wait->refused = true;
    futex->wait->detail = VS_WAIT_REFUSED;
    futex->wait->ownership = VS_OWNERSHIP_UNKNOWN;
    futex->object = 0;
}

static void recognise_guard(struct vs_futex *futex)
{
    futex->wait->kind = VS_WAIT_ONCE;
    futex->role = VS_FUTEX_GUARD;
}

static bool inherits(int command)
{
    return command == FUTEX_LOCK_PI || command == COMMAND_LOCK_PI2;
}

void vs_futex_recognise(struct vs_futex *futex, const struct vs_waiter *waiter, const struct vs_call_site *site,
                        struct vs_wait *wait)
{
    *futex = (struct vs_futex){
        .waiter = waiter,
        .site = site,
        .address = waiter->args[0],
        .command = (int)waiter->args[1] & FUTEX_CMD_MASK,
        .value = (uint32_t)waiter->args[2],
        .is_private = waiter->args[1] & FUTEX_PRIVATE_FLAG,
        .wait = wait,
        .object = waiter->args[0],
    };
    wait->ownership = VS_OWNERSHIP_UNRECORDED;
    read_around(futex);
    if (inherits(futex->command))
        recognise_inheriting(futex);
    else if (futex->site->libc && futex->site->named == VS_WAIT_MUTEX && futex->value == 0)
        recognise_refusal(futex);
    else if (futex->site->libc == VS_LIBC_GLIBC)
        vs_recognise_glibc(futex);
    else if (futex->site->libc == VS_LIBC_MUSL)
        vs_recognise_musl(futex);
    else if (futex->value == GUARD_CONTENDED && futex->command == FUTEX_WAIT && !futex->is_private)
        recognise_guard(futex);
    else
        futex->wait->kind = futex->site->named;
}

static void name_object(const struct vs_futex *futex)
{
    const struct vs_waiter *waiter = futex->waiter;
    struct vs_wait *wait = futex->wait;
    if (!futex->object)
        return;
    vs_wait_name_address(waiter, wait, futex->object);
    if (wait->kind == VS_WAIT_CONDVAR || wait->kind == VS_WAIT_JOIN) {
        wait->ownership = wait->owners.count ? VS_OWNERSHIP_KNOWN : VS_OWNERSHIP_UNKNOWN;
        return;
    }
    vs_wait_key_address(waiter, wait, futex->object, !futex->is_private);
}

static bool command_waits(int command)
{
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || inherits(command) ||
           command == FUTEX_WAIT_REQUEUE_PI;
}

struct vs_wait *vs_decode_futex(const struct vs_waiter *waiter, const struct vs_call *call)
{
    const uint64_t *args = waiter->args;
    int command = (int)args[1] & FUTEX_CMD_MASK;
    if (!command_waits(command))
        return NULL;
    const struct vs_call_site *site = vs_call_site(waiter);
    /* All threads behind one lock share one wait. The main thread is apart, as it may have brought a lock over fork. */
    struct vs_wait **shared = VS_CACHED(waiter->decoder, VS_CACHE_SHARED_WAIT, struct vs_wait *, NULL, waiter->serial,
                                        (uintptr_t)site, args[0], (uint32_t)args[1], (uint32_t)args[2], args[3] != 0,
                                        waiter->thread->tid == waiter->process->pid);
    if (*shared)
        return *shared;
    struct vs_futex futex;
    vs_futex_recognise(&futex, waiter, site, vs_wait_in_call(waiter, call));
    vs_check_destroyed_condvar(&futex);
    name_object(&futex);
    vs_find_holder_on_stacks(&futex);
    vs_check_siblings_only(&futex);
    /* Whether the owner is the waiter itself matters for these, so each waiter has its own. */
    if (!inherits(command))
        *shared = futex.wait;
    return futex.wait;
}
