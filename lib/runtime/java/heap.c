/* Java's objects: their references, classes, fields and strings. */
#include "jvm.h"

#include <string.h>
#include <unistr.h>

enum {
    NARROW = 4, /* bytes in a compressed reference, or an int */
    MOST_ANCESTORS = 64,
    MOST_FIELDS = 1 << 16,
    LONGEST_STRING = 512,
    ACC_STATIC = 8,

    /* In a header, both of these bits mark a pointer to the object's new copy. */
    FORWARDED = 3,
    /* Exactly one of four bits is set in a color, and where a reference does not have a fixed shift, it gives that. */
    COLOR_AT = 12,
    COLORS = 0xf,
    /* In a layout helper. */
    HEADER_SIZE_AT = 16,
    ELEMENT_BITS = 0x3f,
    /* The flags of a field in a stream for which one more number follows: initialized, generic and contended. */
    WITH_EXTRA_NUMBER = 1 << 0 | 1 << 2 | 1 << 4
};

static uint64_t object_at(struct vs_jvm *jvm, uint64_t reference)
{
    const struct vs_java_heap *heap = &jvm->heap;
    uint64_t object = reference;
    if (heap->shifts_colors) {
        unsigned by_color = COLOR_AT + (unsigned)__builtin_ffsll((int64_t)(reference >> COLOR_AT & COLORS));
        object = reference >> (jvm->arch->hotspot->zgc_shift ?: by_color) & -(uint64_t)VS_JVM_WORD;
    }
    /* ZGC mends a reference only when it is next used. Its object may have moved, and left an old copy. */
    if (object && heap->bad_colors)
        jvm->met_stale_reference |= (reference & vs_jvm_word(jvm, heap->bad_colors)) != 0;
    uint64_t header = heap->forwards ? vs_jvm_word(jvm, object) : 0;
    return (header & FORWARDED) == FORWARDED && header > FORWARDED ? header - FORWARDED : object;
}

uint64_t vs_java_root(struct vs_jvm *jvm, uint64_t slot)
{
    return object_at(jvm, vs_jvm_word(jvm, slot));
}

uint64_t vs_java_class_of(const struct vs_jvm *jvm, uint64_t object)
{
    const struct vs_java_heap *heap = &jvm->heap;
    if (!object || !heap->narrow_classes)
        return vs_jvm_get(jvm, object, jvm->vm.object_class);
    uint64_t narrow = heap->compact_headers ? vs_jvm_word(jvm, object) >> jvm->vm.mark_class_shift.value % 64
                                            : vs_jvm_number(jvm, object + jvm->vm.object_class.value, NARROW);
    return narrow ? heap->class_base + (narrow << heap->class_shift) : 0;
}

uint64_t vs_java_ancestor(const struct vs_jvm *jvm, uint64_t class, const char *name)
{
    for (size_t i = 0; class && i < MOST_ANCESTORS; i++, class = vs_jvm_get(jvm, class, jvm->vm.class_super)) {
        struct vs_java_name own;
        vs_jvm_class_name(jvm, class, &own);
        if (!strcmp(own.text, name))
            return class;
    }
    return 0;
}

struct field_info {
    uint32_t access, name, offset;
};

static uint32_t next_short(struct vs_jvm_stream *stream)
{
    uint32_t low = vs_jvm_next_byte(stream);
    return low | (uint32_t)vs_jvm_next_byte(stream) << 8;
}

/* Up to 20: access, name, signature, initial value, and two halves of the offset above a tag of two bits. */
static struct field_info next_plain_field(struct vs_jvm_stream *stream)
{
    uint32_t shorts[6];
    for (size_t i = 0; i < VS_COUNT(shorts); i++)
        shorts[i] = next_short(stream);
    return (struct field_info){shorts[0], shorts[1], (shorts[4] | shorts[5] << 16) >> 2};
}

/* From 21: name, signature, offset, access and flags. */
static struct field_info next_packed_field(struct vs_jvm_stream *stream)
{
    uint32_t numbers[5];
    for (size_t i = 0; i < VS_COUNT(numbers); i++)
        numbers[i] = vs_jvm_next_number(stream);
    for (int extra = __builtin_popcount(numbers[4] & WITH_EXTRA_NUMBER); extra; extra--)
        vs_jvm_next_number(stream);
    return (struct field_info){numbers[3], numbers[0], numbers[2]};
}

static uint32_t find_offset(const struct vs_jvm *jvm, uint64_t class, const char *wanted)
{
    const struct vs_vm_layout *vm = &jvm->vm;
    bool packed = vm->class_field_stream.width;
    uint64_t table = vs_jvm_get(jvm, class, packed ? vm->class_field_stream : vm->class_fields);
    uint64_t pool = vs_jvm_get(jvm, class, vm->class_pool);
    struct vs_jvm_stream stream = {jvm, .address = table + vm->array_items.value};
    uint64_t count = packed ? vs_jvm_next_number(&stream) : vs_jvm_get(jvm, class, vm->class_field_count);
    if (packed)
        vs_jvm_next_number(&stream); /* of the fields that the JVM adds, which come last */
    for (uint64_t i = 0; count < MOST_FIELDS && i < count && !stream.failed; i++) {
        struct field_info field = packed ? next_packed_field(&stream) : next_plain_field(&stream);
        struct vs_java_name name;
        vs_jvm_constant_name(jvm, pool, field.access & ACC_STATIC ? 0 : field.name, &name);
        if (!strcmp(name.text, wanted))
            return field.offset;
    }
    return 0;
}

uint64_t vs_java_field_address(struct vs_jvm *jvm, uint64_t object, const struct vs_java_field *field)
{
    uint64_t class = vs_java_class_of(jvm, object);
    if (!class)
        return 0;
    struct {
        bool sought;
        uint32_t offset;
    } *known = vs_jvm_cached(jvm, &jvm->fields, class, (uintptr_t)field, sizeof *known);
    if (!known->sought)
        known->offset = find_offset(jvm, vs_java_ancestor(jvm, class, field->class_name), field->name);
    known->sought = true;
    return known->offset ? object + known->offset : 0;
}

uint64_t vs_java_reference(struct vs_jvm *jvm, uint64_t object, const struct vs_java_field *field)
{
    uint64_t address = vs_java_field_address(jvm, object, field);
    if (!jvm->heap.narrow_objects)
        return vs_java_root(jvm, address);
    uint64_t narrow = vs_jvm_number(jvm, address, NARROW);
    return narrow ? object_at(jvm, jvm->heap.object_base + (narrow << jvm->heap.object_shift)) : 0;
}

/* The first bytes of an array of bytes or chars. Returns their number, or VS_UNKNOWN. */
static ssize_t read_array(struct vs_jvm *jvm, uint64_t array, void *buffer, size_t size, bool *has_chars)
{
    const struct vs_java_heap *heap = &jvm->heap;
    int32_t layout = (int32_t)vs_jvm_get(jvm, vs_java_class_of(jvm, array), jvm->vm.class_layout);
    if (layout >= 0 || (layout & ELEMENT_BITS) > 1)
        return VS_UNKNOWN;
    *has_chars = layout & ELEMENT_BITS;
    uint64_t length_at = VS_JVM_WORD + (heap->compact_headers ? 0 : heap->narrow_classes ? NARROW : VS_JVM_WORD);
    uint64_t whole = vs_jvm_number(jvm, array + length_at, NARROW) << *has_chars;
    size = VS_MIN(size, whole);
    uint64_t items = array + (uint8_t)((uint32_t)layout >> HEADER_SIZE_AT);
    return vs_jvm_read(jvm, items, buffer, size) ? (ssize_t)size : VS_UNKNOWN;
}

const char *vs_java_string(struct vs_jvm *jvm, uint64_t object)
{
    static const struct vs_java_field value = {"java.lang.String", "value"}, coder = {"java.lang.String", "coder"};
    uint16_t units[LONGEST_STRING];
    bool wide = false;
    ssize_t size = read_array(jvm, vs_java_reference(jvm, object, &value), units, sizeof units, &wide);
    if (size < 0)
        return NULL;
    wide |= vs_jvm_number(jvm, vs_java_field_address(jvm, object, &coder), 1) != 0;
    uint8_t text[2 * sizeof units];
    size_t count = (size_t)size >> wide, length = 0;
    for (size_t i = 0; i < count;) {
        ucs4_t character = wide ? 0 : ((const uint8_t *)units)[i];
        i += wide ? (size_t)u16_mbtouc(&character, units + i, count - i) : 1;
        length += (size_t)u8_uctomb(text + length, character, (int)(sizeof text - length));
    }
    return vs_arena_strndup(jvm->context->arena, (const char *)text, length);
}

bool vs_java_is_collecting(const struct vs_jvm *jvm)
{
    return vs_jvm_get(jvm, vs_jvm_static(jvm, jvm->vm.collected_heap), jvm->vm.collecting);
}
