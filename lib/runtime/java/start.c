/* What a JVM settles as it starts: its version, where its code lies, and how its collector writes references. */
#include "jvm.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_FLAGS = 4096,
    LARGEST_FLAG = 64,
    LARGEST_SHIFT = 31
};
#define RETRY_TIME (50 * VS_MS)

enum flag {
    NARROW_OBJECTS,
    NARROW_CLASSES,
    COMPACT_HEADERS,
    SHENANDOAH,
    ZGC,
    GENERATIONAL_ZGC,
    FLAGS
};
static const char *const flag_names[FLAGS + 1] = {
    "UseCompressedOops", "UseCompressedClassPointers", "UseCompactObjectHeaders", "UseShenandoahGC", "UseZGC",
    "ZGenerational"};

/* Leaves those that this version lacks as they are. */
static void read_flags(const struct vs_jvm *jvm, bool values[FLAGS])
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t count = vs_jvm_static(jvm, vm->flag_count), size = vm->flag_size.value;
    if (count > MOST_FLAGS || size > LARGEST_FLAG)
        return;
    VS_AUTOFREE uint8_t *rows = vs_calloc(count * size + 1, 1);
    struct vs_bytes table = {rows,
                             jvm->memory.read(jvm->memory.context, vs_jvm_static(jvm, vm->flags), rows, count * size)};
    for (uint64_t at = 0; at < table.size; at += size) {
        char name[32];
        vs_vm_string(&jvm->file, vs_bytes_word(table, at + vm->flag_name.value, VS_JVM_WORD), name, sizeof name);
        int flag = vs_name_index(flag_names, name);
        if (flag >= 0)
            values[flag] = vs_jvm_number(jvm, vs_bytes_word(table, at + vm->flag_address.value, VS_JVM_WORD), 1);
    }
}

static void read_heap(struct vs_jvm *jvm)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    /* ZGC has had generations since 21, and for three versions a flag chose. */
    bool flags[FLAGS] = {[NARROW_CLASSES] = true, [GENERATIONAL_ZGC] = vm->z_bad_colors.width};
    read_flags(jvm, flags);
    jvm->heap = (struct vs_java_heap){
        .narrow_objects = flags[NARROW_OBJECTS],
        .narrow_classes = flags[NARROW_CLASSES],
        .compact_headers = flags[COMPACT_HEADERS],
        .forwards = flags[SHENANDOAH],
        .shifts_colors = flags[ZGC] && flags[GENERATIONAL_ZGC],
        .object_base = vs_jvm_static(jvm, vm->object_base),
        .class_base = vs_jvm_static(jvm, vm->class_base),
        .object_shift = vs_jvm_static(jvm, vm->object_shift) & LARGEST_SHIFT,
        .class_shift = vs_jvm_static(jvm, vm->class_shift) & LARGEST_SHIFT,
    };
    if (jvm->heap.shifts_colors)
        jvm->heap.bad_colors = vs_jvm_get(jvm, vs_jvm_static(jvm, vm->z_globals), vm->z_bad_colors);
    else if (flags[ZGC])
        jvm->heap.bad_colors = vs_jvm_get(jvm, vs_jvm_static(jvm, vm->old_z_globals), vm->old_z_bad_colors);
}

static void add_code_heap(struct vs_jvm *jvm, uint64_t heap)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    jvm->code_heaps[jvm->code_heap_count++] = (struct vs_code_heap){
        .start = vs_jvm_get(jvm, heap + vm->heap_memory.value, vm->space_start),
        .end = vs_jvm_get(jvm, heap + vm->heap_memory.value, vm->space_end),
        .segment_map = vs_jvm_get(jvm, heap + vm->heap_segment_map.value, vm->space_start),
        .segment_bits = vs_jvm_get(jvm, heap, vm->heap_segment_bits) & LARGEST_SHIFT,
    };
}

static void read_code_heaps(struct vs_jvm *jvm)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    if (vm->only_code_heap.width)
        add_code_heap(jvm, vs_jvm_static(jvm, vm->only_code_heap));
    uint64_t vector = vs_jvm_static(jvm, vm->code_heaps);
    uint64_t count = vs_jvm_get(jvm, vector, vm->vector_length), items = vs_jvm_get(jvm, vector, vm->vector_items);
    for (uint64_t i = 0; i < count && jvm->code_heap_count < VS_JVM_MOST_CODE_HEAPS; i++)
        add_code_heap(jvm, vs_jvm_word(jvm, items + i * VS_JVM_WORD));
}

/* The first thread is listed after all else that is read here has been set up. */
static bool find_interpreter(struct vs_jvm *jvm)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t queue = vs_jvm_static(jvm, vm->interpreter);
    jvm->interpreter_start = vs_jvm_get(jvm, queue, vm->stub_buffer);
    jvm->interpreter_end = jvm->interpreter_start + vs_jvm_get(jvm, queue, vm->stub_limit);
    jvm->call_stub_return = vs_jvm_static(jvm, vm->call_stub_return);
    return jvm->interpreter_start && jvm->call_stub_return &&
           (vs_jvm_static(jvm, vm->first_thread) ||
            vs_jvm_get(jvm, vs_jvm_static(jvm, vm->thread_list), vm->list_length));
}

bool vs_jvm_start(struct vs_jvm *jvm)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    jvm->now = vs_now();
    if (jvm->started || jvm->now < jvm->next_try)
        return jvm->started;
    jvm->next_try = jvm->now + RETRY_TIME;
    jvm->missing = vs_vm_layout_read(&jvm->vm, &jvm->memory, &jvm->file, jvm->tables);
    if (jvm->missing || !find_interpreter(jvm))
        return false;
    /* The VM of Java 8 calls itself 25. */
    jvm->version = (unsigned)(vs_jvm_get(jvm, vm->current_version.value, vm->major_version)
                                  ?: vs_jvm_static(jvm, vm->vm_major_version));
    read_code_heaps(jvm);
    read_heap(jvm);
    return jvm->started = true;
}

const char *vs_jvm_version_text(const struct vs_jvm *jvm)
{
    char text[256];
    vs_vm_string(&jvm->file, vs_jvm_static(jvm, jvm->vm.description), text, sizeof text);
    const char *old = strstr(text, "(1.8.");
    if (old)
        return vs_arena_strndup(jvm->context->arena, old + 1, strcspn(old + 1, ")"));
    vs_vm_string(&jvm->file, vs_jvm_static(jvm, jvm->vm.release), text, sizeof text);
    return text[0] ? vs_arena_strdup(jvm->context->arena, text) : NULL;
}

void vs_jvm_destroy(struct vs_jvm *jvm)
{
    struct vs_jvm_cache *caches[] = {&jvm->methods, &jvm->lines, &jvm->sites,
                                     &jvm->fields,  &jvm->tids,  &jvm->monitor_owners};
    for (size_t i = 0; i < VS_COUNT(caches); i++)
        vs_jvm_cache_clear(caches[i]);
    free(jvm->threads.items);
    vs_arena_free(jvm->scratch);
}
