/* The JVM's list of threads, and which of ours each of them is. */
#include "jvm.h"

#include <stdlib.h>

enum {
    MOST_THREADS = 1 << 17,
    MOST_SIBLINGS = 4096
};

static void add_thread(struct vs_jvm *jvm, uint64_t address)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t end = vs_jvm_get(jvm, address, vm->thread_stack_base),
             size = vs_jvm_get(jvm, address, vm->thread_stack_size);
    pid_t tid = (pid_t)vs_jvm_get(jvm, vs_jvm_get(jvm, address, vm->thread_os), vm->os_thread_id);
    if (size && size <= end)
        VS_PUSH(&jvm->threads, (struct vs_java_thread){address, end - size, end, tid});
}

static int compare_stacks(const void *left, const void *right)
{
    const struct vs_java_thread *a = left, *b = right;
    return VS_COMPARE(a->stack_start, b->stack_start);
}

/* A linked list up to 11, and an array after. */
void vs_java_list_threads(struct vs_jvm *jvm)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    VS_CLEANUP(vs_index_free) struct vs_index seen = {0};
    uint64_t list = vs_jvm_static(jvm, vm->thread_list);
    uint64_t length = vs_jvm_get(jvm, list, vm->list_length), items = vs_jvm_get(jvm, list, vm->list_items);
    jvm->threads.count = 0;
    for (uint64_t i = 0, address = 0; i < MOST_THREADS && (!list || i < length); i++) {
        if (list)
            address = vs_jvm_word(jvm, items + i * VS_JVM_WORD);
        else
            address = i ? vs_jvm_get(jvm, address, vm->thread_next) : vs_jvm_static(jvm, vm->first_thread);
        if (!address || vs_index_bytes(&seen, &address, sizeof address) < i)
            break;
        add_thread(jvm, address);
    }
    VS_SORT(&jvm->threads, compare_stacks);
    jvm->threads_read_at = jvm->now;
}

static int compare_with_stack(const void *key, const void *item)
{
    const struct vs_java_thread *thread = item;
    uint64_t address = *(const uint64_t *)key;
    return address < thread->stack_start ? -1 : address >= thread->stack_end;
}

const struct vs_java_thread *vs_java_thread_on(const struct vs_jvm *jvm, uint64_t address)
{
    if (!jvm->threads.count)
        return NULL;
    return bsearch(&address, jvm->threads.items, jvm->threads.count, sizeof *jvm->threads.items, compare_with_stack);
}

/* A stack tells it whatever the PID namespace. But that of a thread which has ended may have gone to a new one. */
const struct vs_java_thread *vs_java_thread_of(const struct vs_jvm *jvm, const struct vs_thread *thread)
{
    const struct vs_java_thread *found = NULL;
    for (size_t i = 0; !found && i < thread->frames.count; i++)
        found = vs_java_thread_on(jvm, thread->frames.items[i].sp);
    if (!jvm->shares_tids || (found && found->tid == thread->tid))
        return found;
    if (!thread->frames.count)
        VS_EACH (candidate, &jvm->threads)
            if (candidate->tid == thread->tid)
                return candidate;
    return NULL;
}

static pid_t *tid_slot(struct vs_jvm *jvm, const struct vs_java_thread *thread)
{
    return vs_jvm_cached(jvm, &jvm->tids, thread->address, (uint64_t)thread->tid, sizeof(pid_t));
}

pid_t vs_java_tid(struct vs_jvm *jvm, const struct vs_java_thread *thread)
{
    return !thread ? 0 : jvm->shares_tids ? thread->tid : *tid_slot(jvm, thread);
}

/* From 16 a thread has a handle, which points at a slot, in place of the slot itself. */
static uint64_t object_in(struct vs_jvm *jvm, const struct vs_java_thread *thread, struct vs_vm_entry field)
{
    if (jvm->version < 16)
        return field.width ? vs_java_root(jvm, thread->address + field.value) : 0;
    return vs_java_root(jvm, vs_jvm_get(jvm, thread->address, field));
}

static uint64_t java_thread_behind(struct vs_jvm *jvm, uint64_t object)
{
    static const struct vs_java_field eetop = {"java.lang.Thread", "eetop"};
    return vs_jvm_word(jvm, vs_java_field_address(jvm, object, &eetop));
}

/* The object points back at the thread, unless a collection has just moved it and used the place again. */
uint64_t vs_java_thread_object(struct vs_jvm *jvm, const struct vs_java_thread *thread)
{
    uint64_t object = object_in(jvm, thread, jvm->vm.thread_object);
    return java_thread_behind(jvm, object) == thread->address ? object : 0;
}

uint64_t vs_java_current_object(struct vs_jvm *jvm, const struct vs_java_thread *thread)
{
    return object_in(jvm, thread, jvm->vm.thread_mounted) ?: vs_java_thread_object(jvm, thread);
}

const struct vs_java_thread *vs_java_thread_running(struct vs_jvm *jvm, uint64_t object)
{
    static const struct vs_java_field carrier = {"java.lang.VirtualThread", "carrierThread"};
    uint64_t address = java_thread_behind(jvm, vs_java_reference(jvm, object, &carrier) ?: object);
    const struct vs_java_thread *thread =
        vs_java_thread_on(jvm, vs_jvm_get(jvm, address, jvm->vm.thread_stack_base) - 1);
    return thread && thread->address == address ? thread : NULL;
}

static void learn_tids(struct vs_jvm *jvm, const struct vs_process *process)
{
    size_t same = 0, different = 0;
    jvm->shares_tids = false;
    VS_EACH (thread, &process->threads) {
        const struct vs_java_thread *java = vs_java_thread_of(jvm, thread);
        if (!java)
            continue;
        *tid_slot(jvm, java) = thread->tid;
        same += java->tid == thread->tid;
        different += java->tid != thread->tid;
    }
    jvm->shares_tids = same > different;
}

void vs_java_name_threads(struct vs_jvm *jvm, struct vs_process *process)
{
    static const struct vs_java_field name = {"java.lang.Thread", "name"};
    learn_tids(jvm, process);
    VS_EACH (thread, &process->threads) {
        const struct vs_java_thread *java = vs_java_thread_of(jvm, thread);
        if (java)
            thread->runtime_name = vs_java_string(jvm, vs_java_reference(jvm, vs_java_thread_object(jvm, java), &name));
    }
}

static uint64_t subclass(const struct vs_jvm *jvm, uint64_t class, const char *name)
{
    uint64_t child = vs_jvm_get(jvm, class, jvm->vm.class_child);
    for (size_t i = 0; child && i < MOST_SIBLINGS; i++, child = vs_jvm_get(jvm, child, jvm->vm.class_sibling)) {
        struct vs_java_name own;
        vs_jvm_class_name(jvm, child, &own);
        if (vs_same_text(own.text, name))
            return child;
    }
    return 0;
}

/* They are on no list. But their class is initialised only when the first is made. */
bool vs_java_has_virtual_threads(struct vs_jvm *jvm)
{
    if (!jvm->vm.thread_mounted.width || !jvm->threads.count)
        return false;
    uint64_t class = vs_java_class_of(jvm, vs_java_thread_object(jvm, jvm->threads.items));
    class = subclass(jvm, vs_java_ancestor(jvm, class, "java.lang.Thread"), "java.lang.BaseVirtualThread");
    class = subclass(jvm, class, "java.lang.VirtualThread");
    return class && vs_jvm_get(jvm, class, jvm->vm.class_state) == jvm->vm.class_initialized.value;
}

size_t vs_java_native_depth(const struct vs_jvm *jvm, const struct vs_thread *thread)
{
    size_t depth = 0;
    while (depth < thread->frames.count && !vs_jvm_owns_code(jvm, thread->frames.items[depth].pc))
        depth++;
    return depth;
}

bool vs_java_is_in(const struct vs_jvm *jvm, const struct vs_thread *thread, const char *const *prefixes)
{
    for (size_t i = vs_java_native_depth(jvm, thread); i-- > 0;) {
        const char *function = thread->frames.items[i].location->function;
        for (const char *const *prefix = prefixes; function && *prefix; prefix++)
            if (function[0] == **prefix && vs_starts_with(function, *prefix))
                return true;
    }
    return false;
}
