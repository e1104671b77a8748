/* Waits for the JVM itself. Its tables say nothing of them, so they are known only where libjvm has its symbols. */
#include "jvm.h"

#include <string.h>

enum safepoint_state {
    NO_SAFEPOINT,
    SYNCHRONIZING, /* the VM thread waits for every Java thread to stop */
    SYNCHRONIZED
};

static const char *const variable_names[VS_JVM_VARIABLES] = {
    [VS_JVM_SAFEPOINT_STATE] = "_ZN20SafepointSynchronize6_stateE",
    [VS_JVM_OPERATION] = "_ZN8VMThread17_cur_vm_operationE",
};

/* Where a thread sleeps that has stopped for a safepoint, has asked for one, or needs the lock of one that has. */
static const char *const at_safepoint[] = {
    "SafepointSynchronize::block",
    "SafepointSynchronize::begin",
    "SafepointMechanism::process",
    "VMThread::execute",
    "MemAllocator::allocate",
    "CollectedHeap::common_mem_",
    "JVM_GC",
    NULL,
};
/* A collection cannot begin while a thread holds an array in a JNI critical region. */
static const char *const behind_critical_region[] = {
    "GCLocker::stall_until_clear",
    "GCLocker::jni_lock",
    "GCLocker::block",
    "GCLocker::enter_slow",
    "GC_locker::stall_until_clear",
    "GC_locker::jni_lock",
    NULL,
};
static const char *const behind_concurrent_collection[] = {
    "ZPageAllocator::alloc_page_stall",
    "XPageAllocator::alloc_page_stall",
    "ShenandoahControlThread::handle_",
    "ShenandoahController::handle_alloc_failure",
    "ZCollectedHeap::collect",
    "XCollectedHeap::collect",
    NULL,
};

static uint64_t variable(struct vs_jvm *jvm, enum vs_jvm_variable which)
{
    const struct vs_runtime_context *context = jvm->context;
    for (size_t i = 0; !jvm->has_variables && i < VS_JVM_VARIABLES; i++)
        jvm->variables[i] =
            vs_symbolizer_find_variable(context->symbolizer, context->space, jvm->libjvm, variable_names[i]);
    jvm->has_variables = true;
    return jvm->variables[which];
}

/* The class of the operation, by the symbol of its table of virtual functions. */
static const char *operation_name(struct vs_jvm *jvm)
{
    static const char prefix[] = "vtable for ";
    const struct vs_runtime_context *context = jvm->context;
    uint64_t table = vs_jvm_word(jvm, vs_jvm_word(jvm, variable(jvm, VS_JVM_OPERATION)));
    const char *name = table ? vs_symbolizer_variable(context->symbolizer, context->space, table) : NULL;
    if (!name || !vs_starts_with(name, prefix))
        return NULL;
    name += strlen(prefix);
    return vs_arena_strndup(context->arena, name, strcspn(name, "+"));
}

static void add_owner(struct vs_jvm *jvm, struct vs_wait *wait, pid_t tid)
{
    if (tid <= 0)
        return;
    VS_APPEND(jvm->context->arena, &wait->owners, (struct vs_id){jvm->process->pid, tid});
    wait->ownership = VS_OWNERSHIP_KNOWN;
}

/* Threads in native code, or blocked, are safe as they are. */
static void add_threads_not_stopped(struct vs_jvm *jvm, struct vs_wait *wait)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    wait->needs_all = true;
    VS_EACH (thread, &jvm->threads) {
        uint64_t state = vs_jvm_get(jvm, thread->address, vm->thread_state);
        if (state == vm->state_in_java.value || state == vm->state_in_vm.value)
            add_owner(jvm, wait, vs_java_tid(jvm, thread));
    }
}

static pid_t vm_thread(struct vs_jvm *jvm)
{
    static const char *const loop[] = {"VMThread::run", NULL};
    VS_EACH (thread, &jvm->process->threads)
        if (vs_java_is_in(jvm, thread, loop))
            return thread->tid;
    return 0;
}

static struct vs_wait *new_wait(struct vs_jvm *jvm, enum vs_wait_kind kind, const char *detail)
{
    struct vs_arena *arena = jvm->context->arena;
    struct vs_wait *wait = VS_NEW(arena, struct vs_wait);
    *wait = (struct vs_wait){kind, .detail = detail, .doubt = "the JVM's own waits are not followed to their end"};
    wait->key = vs_arena_format(arena, "java:%d:%s", jvm->process->pid, vs_wait_kinds[kind].name);
    return wait;
}

static struct vs_wait *read_safepoint(struct vs_jvm *jvm)
{
    uint64_t state = vs_jvm_number(jvm, variable(jvm, VS_JVM_SAFEPOINT_STATE), sizeof(int32_t));
    if (state != SYNCHRONIZING && state != SYNCHRONIZED)
        return NULL;
    bool collecting = state == SYNCHRONIZED && vs_java_is_collecting(jvm);
    struct vs_wait *wait = new_wait(jvm, collecting ? VS_WAIT_COLLECTION : VS_WAIT_SAFEPOINT, operation_name(jvm));
    if (state == SYNCHRONIZING)
        add_threads_not_stopped(jvm, wait);
    else
        add_owner(jvm, wait, vm_thread(jvm));
    return wait;
}

bool vs_java_is_held_by_vm(const struct vs_jvm *jvm, const struct vs_thread *thread)
{
    return vs_java_is_in(jvm, thread, at_safepoint);
}

static bool is_owner(const struct vs_wait *wait, pid_t tid)
{
    VS_EACH (owner, &wait->owners)
        if (owner->tid == tid)
            return true;
    return false;
}

struct vs_wait *vs_java_vm_wait(struct vs_jvm *jvm, const struct vs_thread *thread)
{
    if (!thread->wait)
        return NULL;
    if (vs_java_is_held_by_vm(jvm, thread)) {
        jvm->safepoint = jvm->safepoint ?: read_safepoint(jvm);
        if (jvm->safepoint)
            return is_owner(jvm->safepoint, thread->tid) ? NULL : jvm->safepoint;
    }
    if (vs_java_is_in(jvm, thread, behind_critical_region))
        return new_wait(jvm, VS_WAIT_COLLECTION, "behind a JNI critical region");
    return vs_java_is_in(jvm, thread, behind_concurrent_collection) ? new_wait(jvm, VS_WAIT_COLLECTION, NULL) : NULL;
}
