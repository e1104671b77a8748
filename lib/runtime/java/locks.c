/* What a Java thread waits for: a monitor, the end of a thread, or the object that it has parked on. */
#include "jvm.h"

#include <inttypes.h>
#include <string.h>

/* A java.lang.Thread's status, as JVMTI defines it. */
enum {
    STATUS_TERMINATED = 0x2,
    STATUS_TIMED = 0x20,
    STATUS_SLEEPING = 0x40,
    STATUS_IN_WAIT = 0x100,
    STATUS_PARKED = 0x200,
    STATUS_ENTERING = 0x400
};
enum {
    ANONYMOUS_OWNER = 1, /* a waiter inflated the lock, and does not know who has it */
    MOST_STACKED_LOCKS = 64,
    API_DEPTH = 10 /* Java frames from the sleep out to the method that the program called */
};
#define CONCURRENT "java.util.concurrent."
#define LOCKS CONCURRENT "locks."

struct waiter {
    struct vs_jvm *jvm;
    const struct vs_thread *thread;
    const struct vs_java_thread *java;
    uint32_t status;
};

static uint32_t read_status(struct vs_jvm *jvm, uint64_t object)
{
    static const struct vs_java_field own = {"java.lang.Thread", "threadStatus"},
                                      holder = {"java.lang.Thread", "holder"},
                                      held = {"java.lang.Thread$FieldHolder", "threadStatus"};
    uint64_t address = vs_java_field_address(jvm, object, &own)
                           ?: vs_java_field_address(jvm, vs_java_reference(jvm, object, &holder), &held);
    return (uint32_t)vs_jvm_number(jvm, address, sizeof(uint32_t));
}

static bool has_called(const struct waiter *waiter, const char *prefix)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    size_t first = vs_java_native_depth(waiter->jvm, waiter->thread);
    for (size_t i = first; i < frames->count && i < first + API_DEPTH; i++)
        for (const struct vs_location *location = frames->items[i].location; location; location = location->inner)
            if (location->function && vs_starts_with(location->function, prefix))
                return true;
    return false;
}

/* The JDK's own locks are known by their short names, which keep a wait on one line. */
static const char *short_name(const char *name)
{
    return vs_starts_with(name, CONCURRENT) ? strrchr(name, '.') + 1 : name;
}

/* Its class, or for the lock of a static method, that class as "Name.class". */
static const char *describe_object(struct vs_jvm *jvm, uint64_t object)
{
    struct vs_java_name name;
    vs_jvm_class_name(jvm, vs_java_class_of(jvm, object), &name);
    if (!vs_same_text(name.text, "java.lang.Class"))
        return name.text[0] ? vs_arena_strdup(jvm->context->arena, short_name(name.text)) : NULL;
    vs_jvm_class_name(jvm, vs_jvm_word(jvm, object + vs_jvm_static(jvm, jvm->vm.mirror_class_offset)), &name);
    return name.text[0] ? vs_arena_format(jvm->context->arena, "%s.class", name.text) : "java.lang.Class";
}

static struct vs_wait *new_wait(const struct waiter *waiter, enum vs_wait_kind kind, uint64_t object)
{
    struct vs_arena *arena = waiter->jvm->context->arena;
    struct vs_wait *wait = VS_NEW(arena, struct vs_wait);
    *wait = (struct vs_wait){kind, .timed = waiter->status & STATUS_TIMED, .unnamed = object};
    if (object) {
        wait->object = vs_arena_format(arena, "0x%" PRIx64, object);
        wait->detail = describe_object(waiter->jvm, object);
    }
    return wait;
}

static void set_key(const struct waiter *waiter, struct vs_wait *wait, uint64_t lock)
{
    wait->key = vs_arena_format(waiter->jvm->context->arena, "java:%d:%" PRIx64, waiter->jvm->process->pid, lock);
}

/* `owner` may be NULL. */
static void set_owner(const struct waiter *waiter, struct vs_wait *wait, const struct vs_java_thread *owner)
{
    struct vs_jvm *jvm = waiter->jvm;
    struct vs_id id = {jvm->process->pid, vs_java_tid(jvm, owner)};
    if (!id.tid)
        return;
    VS_APPEND(jvm->context->arena, &wait->owners, id);
    wait->ownership = VS_OWNERSHIP_KNOWN;
}

/* For an owner that was found by way of the heap. */
static void set_owner_from_heap(const struct waiter *waiter, struct vs_wait *wait, uint64_t object)
{
    struct vs_jvm *jvm = waiter->jvm;
    const struct vs_java_thread *owner = vs_java_thread_running(jvm, object);
    if (!jvm->met_stale_reference) {
        set_owner(waiter, wait, owner);
        /* Unlike a monitor, a lock stays locked when its owner ends. */
        if (!owner && read_status(jvm, object) == STATUS_TERMINATED)
            wait->ownership = VS_OWNERSHIP_EXITED;
        wait->doubt = vs_java_is_collecting(jvm) ? "a collection may be moving the lock" : NULL;
        return;
    }
    vs_jvm_note(jvm, "ZGC may have moved some locks since they were last used, so their owners are only suspects");
    struct vs_id id = {jvm->process->pid, vs_java_tid(jvm, owner)};
    if (id.tid)
        vs_suspects_add(jvm->context->arena, &wait->suspects, id, "the lock names it, but ZGC may have a newer copy");
}

/* From 16 a monitor has a weak handle, which points at a slot. */
static uint64_t monitor_object(struct vs_jvm *jvm, uint64_t monitor)
{
    uint64_t slot = monitor + jvm->vm.monitor_object.value;
    return vs_java_root(jvm, jvm->version < 16 ? slot : vs_jvm_word(jvm, slot));
}

/* The top of a lock stack is an offset from its thread. */
static bool has_on_lock_stack(const struct vs_jvm *jvm, const struct vs_java_thread *thread, uint64_t object)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t stack = thread->address + vm->thread_lock_stack.value, slot = stack + vm->lock_stack_items.value;
    uint64_t top = thread->address + vs_jvm_get(jvm, stack, vm->lock_stack_top);
    for (size_t i = 0; object && slot < top && i < MOST_STACKED_LOCKS; i++, slot += VS_JVM_WORD)
        if (vs_jvm_word(jvm, slot) == object)
            return true;
    return false;
}

/* A monitor names its owner by the thread's address, from 24 by its ID, or by a lock record in its stack. */
static const struct vs_java_thread *find_monitor_owner(struct vs_jvm *jvm, uint64_t monitor, uint64_t object)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t owner = vs_jvm_get(jvm, monitor, vm->monitor_owner);
    uint64_t record = owner == ANONYMOUS_OWNER ? vs_jvm_get(jvm, monitor, vm->monitor_stack_locker) : owner;
    const struct vs_java_thread *by_stack = vs_java_thread_on(jvm, record);
    if (!owner || by_stack)
        return by_stack;
    VS_EACH (thread, &jvm->threads) {
        if (owner == ANONYMOUS_OWNER
                ? has_on_lock_stack(jvm, thread, object)
                : owner == (vs_jvm_get(jvm, thread->address, vm->thread_owner_id) ?: thread->address))
            return thread;
    }
    return NULL;
}

static struct vs_wait *monitor_wait(const struct waiter *waiter, uint64_t monitor)
{
    struct vs_jvm *jvm = waiter->jvm;
    uint64_t object = monitor_object(jvm, monitor);
    struct {
        bool sought;
        const struct vs_java_thread *thread;
    } *owner = vs_jvm_cached(jvm, &jvm->monitor_owners, monitor, 0, sizeof *owner);
    if (!owner->sought)
        owner->thread = find_monitor_owner(jvm, monitor, object);
    owner->sought = true;
    if (owner->thread == waiter->java)
        return NULL; /* it has just got it */
    struct vs_wait *wait = new_wait(waiter, VS_WAIT_MONITOR, object);
    wait->timed = false;
    wait->retries = !waiter->thread->wait || waiter->thread->wait->timed;
    set_key(waiter, wait, monitor);
    set_owner(waiter, wait, owner->thread);
    return wait;
}

/* Thread.join is Object.wait on the thread's object. */
static struct vs_wait *notification_wait(const struct waiter *waiter, uint64_t monitor)
{
    uint64_t object = monitor_object(waiter->jvm, monitor);
    if (!has_called(waiter, "java.lang.Thread.join"))
        return new_wait(waiter, VS_WAIT_CONDVAR, object);
    struct vs_wait *wait = new_wait(waiter, VS_WAIT_JOIN, object);
    /* Even an old copy of that object stands for the same thread. */
    set_owner(waiter, wait, vs_java_thread_running(waiter->jvm, object));
    return wait;
}

/* By how the short name of the class begins. */
static const struct synchronizer {
    const char *class_name;
    enum vs_wait_kind kind;
} synchronizers[] = {
    {"ReentrantLock$", VS_WAIT_MUTEX}, {"ReentrantReadWriteLock$", VS_WAIT_RWLOCK},
    {"StampedLock", VS_WAIT_RWLOCK},   {"ThreadPoolExecutor$Worker", VS_WAIT_MUTEX},
    {"Semaphore$", VS_WAIT_SEMAPHORE},
};

static const struct synchronizer *find_synchronizer(const char *class_name)
{
    for (size_t i = 0; class_name && i < VS_COUNT(synchronizers); i++)
        if (vs_starts_with(class_name, synchronizers[i].class_name))
            return &synchronizers[i];
    return NULL;
}

static struct vs_wait *park_wait(const struct waiter *waiter)
{
    static const struct vs_java_field blocker = {"java.lang.Thread", "parkBlocker"},
                                      exclusive = {LOCKS "AbstractOwnableSynchronizer", "exclusiveOwnerThread"},
                                      first_reader = {LOCKS "ReentrantReadWriteLock$Sync", "firstReader"};
    struct vs_jvm *jvm = waiter->jvm;
    uint64_t lock = vs_java_reference(jvm, vs_java_current_object(jvm, waiter->java), &blocker);
    uint64_t owner = vs_java_reference(jvm, lock, &exclusive);
    /* A writer needs all readers to leave, so the one that is recorded is enough to hold it up. */
    if (!owner && has_called(waiter, LOCKS "ReentrantReadWriteLock$WriteLock."))
        owner = vs_java_reference(jvm, lock, &first_reader);
    struct vs_wait *wait = new_wait(waiter, VS_WAIT_CONDVAR, lock);
    const struct synchronizer *known = find_synchronizer(wait->detail);
    wait->kind = known ? known->kind : owner ? VS_WAIT_LOCK : VS_WAIT_CONDVAR;
    if (!vs_wait_kinds[wait->kind].can_pile_up)
        return wait;
    set_key(waiter, wait, lock);
    if (owner)
        set_owner_from_heap(waiter, wait, owner);
    else if (wait->kind == VS_WAIT_RWLOCK)
        wait->ownership = VS_OWNERSHIP_UNRECORDED;
    if (!known)
        wait->doubt = "a program's own synchronizer may let another thread release it";
    return wait;
}

static struct vs_wait *sleep_wait(const struct waiter *waiter)
{
    struct vs_wait *wait = new_wait(waiter, VS_WAIT_SLEEP, 0);
    wait->detail = "Thread.sleep";
    return wait;
}

/* What it waits for now belongs to its stack only if its last Java frame is still the one that was captured. */
static bool is_where_it_was(const struct waiter *waiter)
{
    const struct vs_vm_layout *vm = &waiter->jvm->vm;
    const struct vs_frames *frames = &waiter->thread->frames;
    uint64_t sp = vs_jvm_get(waiter->jvm, waiter->java->address + vm->thread_anchor.value, vm->anchor_sp);
    size_t last = vs_java_native_depth(waiter->jvm, waiter->thread);
    if (last + 1 >= frames->count) /* --depth has cut them off */
        return waiter->thread->wait;
    return last && frames->items[last].sp <= sp && sp < frames->items[last + 1].sp;
}

struct vs_wait *vs_java_lock_wait(struct vs_jvm *jvm, const struct vs_thread *thread)
{
    struct waiter waiter = {jvm, thread, .java = vs_java_thread_of(jvm, thread)};
    if (!waiter.java || !is_where_it_was(&waiter))
        return NULL;
    uint64_t entering = vs_jvm_get(jvm, waiter.java->address, jvm->vm.thread_entering);
    if (entering)
        return monitor_wait(&waiter, entering);
    jvm->met_stale_reference = false;
    waiter.status = read_status(jvm, vs_java_thread_object(jvm, waiter.java));
    uint64_t waiting = vs_jvm_get(jvm, waiter.java->address, jvm->vm.thread_waiting);
    /* One that was notified sleeps on, now for the monitor. */
    if (waiting && waiter.status & STATUS_ENTERING)
        return monitor_wait(&waiter, waiting);
    if (!thread->wait)
        return NULL;
    if (waiting && waiter.status & STATUS_IN_WAIT)
        return notification_wait(&waiter, waiting);
    if (waiter.status & STATUS_PARKED)
        return park_wait(&waiter);
    return waiter.status & STATUS_SLEEPING ? sleep_wait(&waiter) : NULL;
}
