/* From the semaphore that a thread sleeps on to the lock that it wants. These structs are in no header. */
#include "cpython.h"

enum {
    /* An RLock's members: a semaphore's address or from 3.14 a byte, then these. */
    RLOCK_OWNER = 1,
    /* An entry of the parking lot lies on the waiter's stack. These count from its semaphore. */
    PARKED_ADDRESS = -VS_PY_WORD,
    PARKED_LINKS = 32,
    LOWEST_OBJECT = 1 << 16
};

enum vs_py_lock_kind vs_py_lock_kind(struct vs_py *py, uint64_t object)
{
    return vs_py_is(py, object, "_thread.lock")         ? VS_PY_LOCK
           : vs_py_is(py, object, "_thread.RLock")      ? VS_PY_RLOCK
           : vs_py_is(py, object, "_queue.SimpleQueue") ? VS_PY_SIMPLE_QUEUE
                                                        : VS_PY_NO_LOCK;
}

uint64_t vs_py_rlock_owner(struct vs_py *py, uint64_t rlock)
{
    return vs_py_member(py, rlock, RLOCK_OWNER);
}

uint64_t vs_py_parked_on(struct vs_py *py, uint64_t semaphore)
{
    /* musl's semaphore is as large as glibc's. */
    uint64_t links = semaphore + PARKED_LINKS;
    bool is_queued = py->minor >= 13 && vs_py_word(py, vs_py_word(py, links, 0), VS_PY_WORD) == links;
    return is_queued ? vs_py_word(py, semaphore, PARKED_ADDRESS) : 0;
}

uint64_t vs_py_lock_of_semaphore(struct vs_py *py, uint64_t semaphore, uint64_t stack, size_t size)
{
    for (size_t at = 0; at < size; at += VS_PY_WORD) {
        uint64_t object = vs_py_word(py, stack, (int64_t)at);
        if (object >= LOWEST_OBJECT && object % VS_PY_WORD == 0 && vs_py_member(py, object, 0) == semaphore &&
            vs_py_lock_kind(py, object))
            return object;
    }
    return 0;
}
