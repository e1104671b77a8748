/* Finds HotSpot in a process, and joins the parts of its reader to the hooks of a runtime. */
#include "jvm.h"

#include <stdlib.h>
#include <string.h>

static size_t read_file(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct vs_jvm *jvm = context;
    struct vs_bytes bytes = vs_module_at(jvm->libjvm->module, address - jvm->libjvm->bias);
    size = VS_MIN(size, bytes.size);
    if (size)
        memcpy(buffer, bytes.data, size);
    return size;
}

static void *detect(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded,
                    const char **version)
{
    const struct vs_arch *arch = loaded->module->arch;
    if (!arch || !arch->hotspot || !vs_module_export(loaded->module, vs_vm_table_symbols[VS_VM_FIELDS]))
        return NULL;
    struct vs_jvm *jvm = vs_calloc(1, sizeof *jvm);
    *jvm = (struct vs_jvm){
        context, loaded, arch, vs_space_memory(context->space), {read_file, jvm}, .scratch = vs_arena_new()};
    jvm->memory_lines = VS_NEW(jvm->scratch, struct vs_jvm_lines);
    for (size_t i = 0; i < VS_VM_TABLES; i++)
        jvm->tables[i] = vs_module_export(loaded->module, vs_vm_table_symbols[i]) + loaded->bias;
    vs_jvm_start(jvm);
    *version = vs_jvm_version_text(jvm);
    return jvm;
}

static void destroy(void *state)
{
    vs_jvm_destroy(state);
    free(state);
}

static bool owns_code(void *state, uint64_t pc)
{
    return vs_jvm_owns_code(state, pc);
}

static bool unwind(void *state, struct vs_runtime_walk *walk)
{
    struct vs_jvm *jvm = state;
    jvm->memory_lines->missed = false;
    bool goes_on = vs_jvm_start(jvm) && vs_java_unwind(jvm, walk);
    /* A profile hears only of new code, and the JVM keeps mapping data. */
    walk->walk->retry.left_mappings |= walk->thread->moved_on && (!jvm->started || jvm->memory_lines->missed);
    return goes_on;
}

static void mark_frames(void *state, struct vs_frames frames)
{
    vs_java_mark_frames(state, frames);
}

static void refresh(void *state)
{
    struct vs_jvm *jvm = state;
    if (!vs_jvm_start(jvm))
        return;
    vs_java_list_threads(jvm);
    vs_jvm_cache_clear(&jvm->monitor_owners);
    jvm->safepoint = NULL;
}

static void describe_threads(void *state, struct vs_process *process)
{
    struct vs_jvm *jvm = state;
    jvm->process = process;
    if (!jvm->started) {
        const char *why = jvm->missing ? vs_arena_format(jvm->context->arena, "its tables lack %s", jvm->missing)
                                       : "it has not started, or its memory cannot be read";
        vs_jvm_note(jvm, vs_arena_format(jvm->context->arena, "the JVM's frames and locks were not read: %s", why));
        return;
    }
    vs_java_name_threads(jvm, process);
    VS_EACH (thread, &process->threads)
        vs_java_mark_thread(jvm, thread);
    if (vs_java_has_virtual_threads(jvm))
        vs_jvm_note(jvm, "virtual threads were not read, nor their locks, unless they are on a carrier thread");
}

static struct vs_wait *decode_wait(void *state, const struct vs_process *process, const struct vs_thread *thread)
{
    struct vs_jvm *jvm = state;
    if (!jvm->started || jvm->process != process || (thread->wait && thread->wait->kind == VS_WAIT_FROZEN))
        return NULL;
    return vs_java_vm_wait(jvm, thread) ?: vs_java_lock_wait(jvm, thread);
}

const struct vs_runtime vs_java_runtime = {
    .name = "HotSpot",
    .detect = detect,
    .destroy = destroy,
    .owns_code = owns_code,
    .unwind = unwind,
    .mark_frames = mark_frames,
    .describe_threads = describe_threads,
    .refresh = refresh,
    .decode_wait = decode_wait,
};
