/* What a thread that sleeps in a futex waits for, in Python's terms. */
#include "python.h"
#include "vstack/wait/wait.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    GIL_LOCK_SIZE = 48 + 40, /* its condition variable, and the mutex of that */
    MOST_SEARCHED = 4096,    /* bytes of a waiter's stack */
    HANDLE_SIZE = 128,       /* at most, of a ThreadHandle */
};

/* From an address to a number that is not 0. */
struct table {
    struct vs_index keys;
    vs_py_objects values;
};

/* What is read once for all waits of one look. */
struct vs_python_look {
    vs_py_objects interpreters;
    struct table tids;       /* by ident */
    struct table futexes;    /* that each thread slept on when it was read, by ident */
    struct table ends;       /* the ident of a thread, by what a join waits on */
    struct table semaphores; /* the lock of each */
    bool knows_all_threads, read_ends;
    uint64_t *awaited; /* by each thread of the process; NULL until it is needed */
    struct vs_python_mentions mentions;
};

struct waiter {
    struct vs_python *python;
    const struct vs_process *process;
    const struct vs_thread *thread;
    const struct vs_frame *top; /* its innermost Python frame, or NULL */
    uint64_t futex;
};

static void put(struct table *table, uint64_t key, uint64_t value)
{
    if (key && vs_index_bytes(&table->keys, &key, sizeof key) == table->values.count)
        VS_PUSH(&table->values, value);
}

static uint64_t get(struct table *table, uint64_t key)
{
    size_t number = vs_index_find(&table->keys, &key, sizeof key);
    return number == SIZE_MAX ? 0 : table->values.items[number];
}

static void free_table(struct table *table)
{
    vs_index_free(&table->keys);
    free(table->values.items);
}

void vs_python_refresh(void *state)
{
    struct vs_python *python = state;
    struct vs_python_look *look = python->look;
    vs_py_forget(&python->py);
    python->look = NULL;
    if (!look)
        return;
    free_table(&look->tids);
    free_table(&look->futexes);
    free_table(&look->ends);
    free_table(&look->semaphores);
    vs_python_mentions_free(&look->mentions);
    free(look->interpreters.items);
    free(look->awaited);
    free(look);
}

static uint64_t futex_of(const struct vs_thread *thread)
{
    return vs_same_text(thread->syscall.name, "futex") ? thread->syscall.args[0] : 0;
}

static struct vs_python_look *begin_look(struct vs_python *python, const struct vs_process *process)
{
    struct vs_python_look *look = vs_calloc(1, sizeof *look);
    vs_py_list_interpreters(&python->py, &look->interpreters);
    look->knows_all_threads = process->thread_count <= (int64_t)process->threads.count;
    VS_EACH (thread, &process->threads) {
        if (vs_thread_is_dead(thread))
            continue;
        uint64_t ident = vs_python_ident_of(python, thread);
        look->knows_all_threads &= ident != 0;
        put(&look->tids, ident, (uint64_t)thread->tid);
        put(&look->futexes, ident, futex_of(thread));
    }
    return look;
}

/* The futex is 0 unless the thread sleeps in one. */
static struct waiter waiter_of(struct vs_python *python, const struct vs_process *process,
                               const struct vs_thread *thread)
{
    struct waiter waiter = {python, process, thread, NULL, 0};
    if (thread->wait && thread->frames.count)
        waiter.futex = futex_of(thread);
    for (size_t i = 0; waiter.futex && i < thread->frames.count && !waiter.top; i++)
        waiter.top = thread->frames.items[i].location->language ? &thread->frames.items[i] : NULL;
    return waiter;
}

static struct vs_wait *new_wait(const struct waiter *waiter, enum vs_wait_kind kind, uint64_t object,
                                const char *detail)
{
    struct vs_arena *arena = waiter->python->context->arena;
    struct vs_wait *wait = VS_NEW(arena, struct vs_wait);
    *wait = (struct vs_wait){kind, vs_arena_format(arena, "0x%" PRIx64, object), detail, .unnamed = true};
    wait->timed = waiter->thread->wait->timed;
    if (vs_wait_kinds[kind].can_pile_up)
        wait->key = vs_arena_format(arena, "python %d@%" PRIx64, waiter->process->pid, object);
    return wait;
}

static struct vs_wait *owned_by(const struct waiter *waiter, struct vs_wait *wait, uint64_t ident)
{
    pid_t tid = (pid_t)get(&waiter->python->look->tids, ident);
    if (tid) {
        VS_APPEND(waiter->python->context->arena, &wait->owners, (struct vs_id){waiter->process->pid, tid});
        wait->ownership = VS_OWNERSHIP_KNOWN;
    }
    return wait;
}

static bool is_in_gil(const struct vs_py *py, uint64_t gil, uint64_t futex)
{
    return futex - (gil + py->at.gil_condition) < GIL_LOCK_SIZE;
}

static struct vs_wait *as_gil(const struct waiter *waiter)
{
    struct vs_py *py = &waiter->python->py;
    VS_EACH (interpreter, &waiter->python->look->interpreters) {
        uint64_t gil = vs_py_gil(py, *interpreter);
        if (!gil || !is_in_gil(py, gil, waiter->futex))
            continue;
        struct vs_wait *wait = new_wait(waiter, VS_WAIT_GIL, gil, NULL);
        wait->object = NULL;
        wait->timed = wait->unnamed = false;
        wait->retries = true;
        uint64_t holder = vs_py_word(py, vs_py_gil_holder(py, gil), py->at.thread_ident);
        if (holder && holder != vs_python_ident_of(waiter->python, waiter->thread) &&
            !is_in_gil(py, gil, get(&waiter->python->look->futexes, holder)))
            return owned_by(waiter, wait, holder);
        /* It is free, or has passed to a thread that was read as a waiter. So it changes hands, and is no pile-up. */
        wait->key = NULL;
        return wait;
    }
    return NULL;
}

/* The lock object that a thread waits for, or 0. */
static uint64_t awaited_lock(const struct waiter *waiter)
{
    struct vs_python *python = waiter->python;
    struct vs_py *py = &python->py;
    if (!waiter->top)
        return 0;
    uint64_t parked = vs_py_parked_on(py, waiter->futex), lock = get(&python->look->semaphores, waiter->futex);
    if (parked)
        return vs_py_lock_kind(py, parked - py->at.object_size) ? parked - py->at.object_size : 0;
    uint64_t sp = waiter->thread->frames.items->sp, size = waiter->top->sp - sp;
    if (!lock && waiter->thread->wait->kind != VS_WAIT_MUTEX)
        lock = vs_py_lock_of_semaphore(py, waiter->futex, sp, size && size < MOST_SEARCHED ? size : MOST_SEARCHED);
    if (lock)
        put(&python->look->semaphores, waiter->futex, lock);
    return lock;
}

/* Up to 3.12 a joiner waits for a Lock of the thread, and later on a byte in its handle. */
static struct vs_wait *as_join(const struct waiter *waiter, uint64_t lock)
{
    struct vs_py *py = &waiter->python->py;
    struct vs_python_look *look = waiter->python->look;
    uint64_t parked = lock ? 0 : vs_py_parked_on(py, waiter->futex);
    if (!parked && !(lock && py->minor < 13))
        return NULL;
    vs_py_thread_objects objects = {0};
    if (!look->read_ends)
        vs_py_list_thread_objects(py, &objects);
    look->read_ends = true;
    VS_EACH (object, &objects)
        put(&look->ends, object->end, object->ident);
    free(objects.items);
    uint64_t ident = get(&look->ends, lock);
    for (uint64_t back = parked % VS_PY_WORD; parked && !ident && back < HANDLE_SIZE; back += VS_PY_WORD)
        ident = get(&look->ends, parked - back);
    return ident ? owned_by(waiter, new_wait(waiter, VS_WAIT_JOIN, ident, NULL), ident) : NULL;
}

/* Before 3.11 a function's name is without its class. */
static bool is_in(const struct waiter *waiter, const char *file_end, const char *qualified, const char *bare)
{
    const struct vs_location *location = waiter->top ? waiter->top->location : NULL;
    return location && location->file && vs_ends_with(location->file, file_end) &&
           vs_same_text(location->function, waiter->python->py.minor < 11 ? bare : qualified);
}

static uint64_t self_of(const struct waiter *waiter)
{
    struct vs_python *python = waiter->python;
    vs_py_read_frames(&python->py, vs_python_state_of(python, waiter->thread->tid).state, 1, &python->frames);
    return vs_py_reference(&python->py, python->frames.count ? python->frames.items->address : 0,
                           python->py.at.frame_locals);
}

/* Condition, and with it Event, Queue, Semaphore and Future, gives each waiter a Lock of its own to sleep on. */
static struct vs_wait *as_condition(const struct waiter *waiter, uint64_t lock)
{
    if (vs_py_lock_kind(&waiter->python->py, lock) != VS_PY_LOCK ||
        !is_in(waiter, "/threading.py", "Condition.wait", "wait"))
        return NULL;
    return new_wait(waiter, VS_WAIT_CONDVAR, self_of(waiter) ?: lock, NULL);
}

static struct vs_wait *as_simple_queue(const struct waiter *waiter, uint64_t lock)
{
    struct vs_py *py = &waiter->python->py;
    uint64_t parked = lock ? 0 : vs_py_parked_on(py, waiter->futex);
    /* From 3.13 a getter is parked on a flag that follows the queue's header. */
    uint64_t queue = parked ? parked - py->at.object_size : lock;
    return vs_py_lock_kind(py, queue) == VS_PY_SIMPLE_QUEUE ? new_wait(waiter, VS_WAIT_CONDVAR, queue, "queue") : NULL;
}

static struct vs_wait *as_import_lock(const struct waiter *waiter, uint64_t lock)
{
    struct vs_py *py = &waiter->python->py;
    uint64_t self =
        is_in(waiter, "<frozen importlib._bootstrap>", "_ModuleLock.acquire", "acquire") ? self_of(waiter) : 0;
    if (!lock || vs_py_attribute(py, self, "wakeup") != lock)
        return NULL;
    struct vs_wait *wait = new_wait(waiter, VS_WAIT_MUTEX, self, "import lock");
    struct vs_py_text module;
    if (vs_py_text(py, vs_py_attribute(py, self, "name"), &module)) {
        wait->object = vs_arena_strdup(waiter->python->context->arena, module.text);
        wait->unnamed = false;
    }
    return owned_by(waiter, wait, vs_py_number(py, vs_py_attribute(py, self, "owner")));
}

static struct vs_wait *as_rlock(const struct waiter *waiter, uint64_t lock)
{
    struct vs_python *python = waiter->python;
    if (vs_py_lock_kind(&python->py, lock) != VS_PY_RLOCK)
        return NULL;
    struct vs_wait *wait = new_wait(waiter, VS_WAIT_MUTEX, lock, "RLock");
    uint64_t owner = vs_py_rlock_owner(&python->py, lock);
    if (!owner || owner == vs_python_ident_of(python, waiter->thread)) /* it is changing hands */
        return wait;
    if (owned_by(waiter, wait, owner)->owners.count || !python->look->knows_all_threads)
        return wait;
    vs_python_list_states(python);
    if (!vs_python_has_ident(python, owner)) {
        wait->ownership = VS_OWNERSHIP_EXITED;
        wait->doubt = "a new thread may get the owner's ident, and with it the lock";
    }
    return wait;
}

static const uint64_t *all_awaited(const struct waiter *waiter)
{
    struct vs_python_look *look = waiter->python->look;
    const struct vs_process *process = waiter->process;
    if (look->awaited)
        return look->awaited;
    look->awaited = vs_calloc(process->threads.count, sizeof *look->awaited);
    for (size_t i = 0; i < process->threads.count; i++) {
        struct waiter other = waiter_of(waiter->python, process, &process->threads.items[i]);
        look->awaited[i] = awaited_lock(&other);
    }
    return look->awaited;
}

static struct vs_wait *as_lock(const struct waiter *waiter, uint64_t lock)
{
    struct vs_python *python = waiter->python;
    if (vs_py_lock_kind(&python->py, lock) != VS_PY_LOCK)
        return NULL;
    struct vs_wait *wait = new_wait(waiter, VS_WAIT_MUTEX, lock, "Lock");
    wait->ownership = VS_OWNERSHIP_UNRECORDED;
    wait->suspects = vs_python_suspects(python, &python->look->mentions, waiter->process, all_awaited(waiter), lock);
    return wait;
}

/* Python runs signal handlers in its main thread, also while that waits for a lock, and a handler may raise. */
static void doubt_if_alarmed(const struct waiter *waiter, struct vs_wait *wait)
{
    if (waiter->thread->tid == waiter->process->pid && wait->owners.count &&
        vs_space_is_live(waiter->python->context->space) && vs_catches_alarm(waiter->process->pid))
        wait->doubt = "the process catches SIGALRM, so an alarm may end the main thread's wait";
}

struct vs_wait *vs_python_decode_wait(void *state, const struct vs_process *process, const struct vs_thread *thread)
{
    /* The first that matches wins. */
    static struct vs_wait *(*const recognisers[])(const struct waiter *, uint64_t) = {
        as_condition, as_simple_queue, as_rlock, as_import_lock, as_join, as_lock};
    struct vs_python *python = state;
    struct waiter waiter = waiter_of(python, process, thread);
    if (!waiter.futex)
        return NULL;
    python->look = python->look ?: begin_look(python, process);
    struct vs_wait *wait = as_gil(&waiter);
    if (wait)
        return wait;
    uint64_t lock = awaited_lock(&waiter);
    for (size_t i = 0; !wait && i < VS_COUNT(recognisers); i++)
        wait = recognisers[i](&waiter, lock);
    if (wait)
        doubt_if_alarmed(&waiter, wait);
    else if (python->py.effort_left <= 0)
        vs_watchdog_omit(python->context->watchdog);
    return wait;
}
