/* musl's locks, known by the names of its functions. Only some of them record an owner. */
#include "locks.h"

enum {
    MUTEX_TYPE = 15, /* 0 for a normal mutex, whose word holds EBUSY in place of an ID */
    MUTEX_ROBUST = 4,
    MUTEX_SHARED = 128,
    MUTEX_FLAGS = 255,
    STDIO_WAITERS = 0x40000000, /* beside the owner's ID */
};

static void as_mutex(struct vs_futex *futex)
{
    uint32_t type = vs_futex_word(futex, -VS_MUSL_MUTEX_WORD);
    pid_t owner = (pid_t)(vs_futex_word(futex, 0) & FUTEX_TID_MASK);
    futex->object -= VS_MUSL_MUTEX_WORD;
    uint32_t waiters = vs_futex_word(futex, 4);
    if (!(type & MUTEX_TYPE) || type > MUTEX_FLAGS || !(futex->value & FUTEX_WAITERS) || !waiters)
        return;
    futex->wait->ownership = VS_OWNERSHIP_UNKNOWN;
    if (type & MUTEX_ROBUST)
        vs_futex_owned_by(futex, owner);
    else if (owner && owner <= VS_MAX_TID)
        vs_futex_held_by(futex, owner, futex->address, type & MUTEX_SHARED);
}

void vs_recognise_musl(struct vs_futex *futex)
{
    futex->wait->kind = futex->site->named;
    if (futex->site->named == VS_WAIT_MUTEX)
        as_mutex(futex);
    else if (futex->site->named == VS_WAIT_JOIN)
        vs_futex_owned_by_sibling(futex, (pid_t)vs_futex_word(futex, -VS_MUSL_JOIN_WORD));
    else if (futex->site->named == VS_WAIT_CONDVAR || futex->site->named == VS_WAIT_BARRIER)
        futex->object = 0; /* the word is on a waiter's stack */
    else if (futex->site->named == VS_WAIT_FUTEX && (futex->value & ~(VS_MAX_TID - 1U)) == STDIO_WAITERS &&
             vs_futex_owned_by_sibling(futex, (pid_t)(vs_futex_word(futex, 0) & ~STDIO_WAITERS)))
        futex->wait->kind = VS_WAIT_STDIO_LOCK;
}
