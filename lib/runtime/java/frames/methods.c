/* From a Method and a place in its bytecode to a name, a file and a line. */
#include "runtime/java/jvm.h"

enum {
    MOST_LINES = 1 << 16,
    LONG_FORM = 0xff, /* of an entry in a line table; else it is one byte */
    LINE_BITS = 3
};

static const struct vs_location *name_method(struct vs_jvm *jvm, const struct vs_java_method *method)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t class = vs_jvm_get(jvm, method->pool, vm->pool_holder);
    struct vs_java_name class_name, name, file;
    vs_jvm_class_name(jvm, class, &class_name);
    vs_jvm_constant_name(jvm, method->pool, method->name_index, &name);
    if (!class_name.text[0] || !name.text[0])
        return NULL;
    /* An old version of a redefined method has a pool of its own, to which the class's indexes do not apply. */
    if (vm->pool_source_file.width)
        vs_jvm_constant_name(jvm, method->pool, vs_jvm_get(jvm, method->pool, vm->pool_source_file), &file);
    else
        vs_jvm_constant_name(jvm, vs_jvm_get(jvm, class, vm->class_pool), vs_jvm_get(jvm, class, vm->class_source_file),
                             &file);
    VS_AUTOFREE char *function = vs_format("%s.%s", class_name.text, name.text);
    return vs_runtime_location(jvm->context, (struct vs_location){.function = function,
                                                                  .file = file.text[0] ? file.text : NULL,
                                                                  .language = VS_LANGUAGE_JAVA});
}

static void read_method(struct vs_jvm *jvm, struct vs_java_method *method)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    uint64_t constant = vs_jvm_get(jvm, method->address, vm->method_const), code = constant + vm->const_size.value;
    uint64_t pool = vs_jvm_get(jvm, constant, vm->const_pool), name_index = vs_jvm_get(jvm, constant, vm->const_name);
    method->read_at = jvm->now;
    if (method->location && method->code == code && method->pool == pool && method->name_index == name_index)
        return;
    method->code = code;
    method->pool = pool;
    method->name_index = name_index;
    method->code_size = vs_jvm_get(jvm, constant, vm->const_code_size);
    method->has_lines = vs_jvm_get(jvm, constant, vm->const_flags) & vm->const_has_lines.value;
    method->location = name_method(jvm, method);
}

const struct vs_java_method *vs_java_method_at(struct vs_jvm *jvm, uint64_t address)
{
    if (!address || address % VS_JVM_WORD)
        return NULL;
    struct vs_java_method *method = vs_jvm_cached(jvm, &jvm->methods, address, 0, sizeof *method);
    method->address = address;
    if (!method->read_at || jvm->now - method->read_at > VS_JVM_TRUST_TIME)
        read_method(jvm, method);
    return method->location ? method : NULL;
}

static uint32_t next_difference(struct vs_jvm_stream *stream)
{
    uint32_t number = vs_jvm_next_number(stream);
    return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecode. Each entry says where a line begins, as differences, and in no certain order. */
static uint32_t find_line(const struct vs_jvm *jvm, const struct vs_java_method *method, uint32_t wanted)
{
    struct vs_jvm_stream stream = {jvm, .address = method->code + method->code_size};
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
    uint8_t entry;
    for (size_t i = 0; i < MOST_LINES && (entry = vs_jvm_next_byte(&stream)); i++) {
        index += entry == LONG_FORM ? next_difference(&stream) : (uint32_t)entry >> LINE_BITS;
        line += entry == LONG_FORM ? next_difference(&stream) : entry & ((1U << LINE_BITS) - 1);
        if (index == wanted)
            return line;
        if (index < wanted && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return stream.failed ? 0 : best_line;
}

const struct vs_location *vs_java_location(struct vs_jvm *jvm, const struct vs_java_method *method, int64_t index)
{
    if (!method->has_lines || (uint64_t)index >= method->code_size)
        return method->location;
    const struct vs_location **known =
        vs_jvm_cached(jvm, &jvm->lines, method->code + (uint64_t)index, (uintptr_t)method->location, sizeof(void *));
    if (!*known) {
        struct vs_location location = *method->location;
        location.line = find_line(jvm, method, (uint32_t)index);
        *known = vs_runtime_location(jvm->context, location);
    }
    return *known;
}
