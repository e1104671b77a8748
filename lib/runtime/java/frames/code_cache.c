/* From an address in generated code to its blob, the size of its frame, and the methods that were compiled into it. */
#include "runtime/java/jvm.h"

#include <string.h>

enum {
    FREE_SEGMENT = 0xff,
    MOST_HOPS = 1024,
    MOST_INLINED = 128,
    LARGEST_FRAME_WORDS = 1 << 20
};

static const struct vs_code_heap *heap_of(const struct vs_jvm *jvm, uint64_t pc)
{
    for (const struct vs_code_heap *heap = jvm->code_heaps; heap < jvm->code_heaps + jvm->code_heap_count; heap++)
        if (heap->start <= pc && pc < heap->end)
            return heap;
    return NULL;
}

bool vs_jvm_owns_code(const struct vs_jvm *jvm, uint64_t pc)
{
    return heap_of(jvm, pc);
}

/* Each byte of the map says how many segments to go back, towards the first of the block. */
static uint64_t find_blob(const struct vs_jvm *jvm, uint64_t pc)
{
    const struct vs_code_heap *heap = heap_of(jvm, pc);
    uint64_t segment = heap ? (pc - heap->start) >> heap->segment_bits : 0, back = 0;
    for (size_t hops = 0; heap && hops < MOST_HOPS; hops++, segment -= back) {
        if (!vs_jvm_read(jvm, heap->segment_map + segment, &back, 1) || back == FREE_SEGMENT || back > segment)
            return 0;
        uint64_t blob = heap->start + (segment << heap->segment_bits) + jvm->vm.block_size.value;
        if (!back)
            return pc - blob < vs_jvm_get(jvm, blob, jvm->vm.blob_size) ? blob : 0;
    }
    return 0;
}

/* A place in a blob that some versions give as an address, and others as an offset. */
static uint64_t place_in(const struct vs_jvm *jvm, uint64_t blob, struct vs_vm_entry address, struct vs_vm_entry offset)
{
    return address.width ? vs_jvm_get(jvm, blob, address) : blob + vs_jvm_get(jvm, blob, offset);
}

/* What the compiler recorded of a method. */
struct debug_info {
    uint64_t pcs, pcs_end; /* for each call and safepoint, in order: the offset of its code, and of its scope */
    uint64_t scopes;       /* each has the offset of its caller's, the number of a method, and a bytecode index */
    uint64_t methods;
};

/* Up to 22 all of it is in the blob. 23 moved the pcs and scopes out, and 25 the methods. */
static struct debug_info find_debug_info(const struct vs_jvm *jvm, uint64_t blob)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t pcs = vs_jvm_get(jvm, blob, vm->nmethod_pcs), methods = vs_jvm_get(jvm, blob, vm->nmethod_metadata);
    if (!vm->nmethod_immutable_data.width)
        return (struct debug_info){blob + pcs, blob + vs_jvm_get(jvm, blob, vm->nmethod_dependencies),
                                   place_in(jvm, blob, vm->nmethod_scopes, vm->nmethod_scopes_offset), blob + methods};
    uint64_t data = vs_jvm_get(jvm, blob, vm->nmethod_immutable_data);
    uint64_t scopes = data + vs_jvm_get(jvm, blob, vm->nmethod_scopes_offset);
    if (vm->blob_mutable_data.width)
        methods = vs_jvm_get(jvm, blob, vm->blob_mutable_data) + vs_jvm_get(jvm, blob, vm->blob_relocation_size);
    else
        methods += blob + vs_jvm_get(jvm, blob, vm->blob_data_offset);
    return (struct debug_info){data + pcs, scopes, scopes, methods};
}

/* That of the first record at or after this offset in the code, or 0. A running thread is mostly between two, and gets
 * the scope that it would report if it were asked to stop. */
static uint64_t find_scope(const struct vs_jvm *jvm, const struct debug_info *info, uint64_t offset)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t size = vm->pc_desc_size.value;
    uint64_t count = size && info->pcs < info->pcs_end ? (info->pcs_end - info->pcs) / size : 0, low = 0;
    for (uint64_t high = count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if ((int32_t)vs_jvm_get(jvm, info->pcs + middle * size, vm->pc_desc_pc) < (int64_t)offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? vs_jvm_get(jvm, info->pcs + low * size, vm->pc_desc_scope) : 0;
}

/* NULL unless the chain of scopes ends in the method that was compiled. */
static const struct vs_location *read_scopes(struct vs_jvm *jvm, const struct debug_info *info, uint64_t scope,
                                             const struct vs_java_method *outermost)
{
    const struct vs_location *inner = NULL;
    for (size_t depth = 0; scope && depth < MOST_INLINED; depth++) {
        struct vs_jvm_stream stream = {jvm, .address = info->scopes + scope};
        scope = vs_jvm_next_number(&stream);
        uint64_t number = vs_jvm_next_number(&stream), index = vs_jvm_next_number(&stream); /* both count from 1 */
        const struct vs_java_method *method =
            number ? vs_java_method_at(jvm, vs_jvm_word(jvm, info->methods + (number - 1) * VS_JVM_WORD)) : NULL;
        if (!method || (!scope && method != outermost))
            return NULL;
        /* Index 0 is the entry to a synchronized method. */
        struct vs_location location = *vs_java_location(jvm, method, index ? (int64_t)index - 1 : 0);
        location.inner = inner;
        location.inlined = scope;
        inner = vs_runtime_location(jvm->context, location);
    }
    return scope ? NULL : inner;
}

static void describe_method(struct vs_jvm *jvm, struct vs_java_site *site, uint64_t pc, bool is_return)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t blob = site->blob, offset = pc - place_in(jvm, blob, vm->blob_code, vm->blob_code_offset);
    const struct vs_java_method *method = vs_java_method_at(jvm, vs_jvm_get(jvm, blob, vm->nmethod_method));
    if (!method)
        return;
    site->location = method->location;
    site->in_prologue = !is_return && offset < vs_jvm_get(jvm, blob, vm->blob_frame_complete);
    if (!method->code_size || site->in_prologue)
        return;
    if (pc == place_in(jvm, blob, vm->deopt, vm->deopt_offset) ||
        pc == place_in(jvm, blob, vm->deopt_handle, vm->deopt_handle_offset)) {
        site->original_pc_at = (int64_t)vs_jvm_get(jvm, blob, vm->nmethod_original_pc);
        return;
    }
    struct debug_info info = find_debug_info(jvm, blob);
    const struct vs_location *location = read_scopes(jvm, &info, find_scope(jvm, &info, offset + !is_return), method);
    site->lacks_scopes = !location;
    site->location = location ?: method->location;
}

static void read_site(struct vs_jvm *jvm, struct vs_java_site *site, uint64_t pc, bool is_return)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t blob = find_blob(jvm, pc), compile_id = site->is_method ? vs_jvm_get(jvm, blob, vm->nmethod_id) : 0;
    site->read_at = jvm->now;
    if (site->location && !site->lacks_scopes && site->blob == blob && site->compile_id == compile_id)
        return;
    *site = (struct vs_java_site){.original_pc_at = VS_UNKNOWN, .blob = blob, .read_at = jvm->now};
    uint64_t words = vs_jvm_get(jvm, blob, vm->blob_frame_words), name_at = vs_jvm_get(jvm, blob, vm->blob_name);
    char name[64];
    if (!*vs_vm_string(&jvm->file, name_at, name, sizeof name) &&
        !*vs_vm_string(&jvm->memory, name_at, name, sizeof name))
        return;
    site->frame_size = words < LARGEST_FRAME_WORDS ? (int64_t)words * VS_JVM_WORD : 0;
    site->is_method = !strcmp(name, "nmethod") || !strcmp(name, "native nmethod");
    if (site->is_method) {
        site->compile_id = vs_jvm_get(jvm, blob, vm->nmethod_id);
        describe_method(jvm, site, pc, is_return);
    } else {
        const char *function = pc == jvm->call_stub_return ? "StubRoutines::call_stub" : name;
        site->location = vs_runtime_location(jvm->context, (struct vs_location){.function = function});
    }
}

const struct vs_java_site *vs_java_site_at(struct vs_jvm *jvm, uint64_t pc, bool is_return)
{
    if (!vs_jvm_owns_code(jvm, pc))
        return NULL;
    struct vs_java_site *site = vs_jvm_cached(jvm, &jvm->sites, pc, is_return, sizeof *site);
    if (!site->read_at || jvm->now - site->read_at > VS_JVM_TRUST_TIME)
        read_site(jvm, site, pc, is_return);
    return site->location ? site : NULL;
}
