/* The JVM's plainest data: fields, symbols and packed numbers. */
#include "jvm.h"

#include <string.h>

enum {
    LONGEST_NUMBER = 5,
    FIRST_HIGH_BYTE = 192, /* a lower one ends a number */
    DIGIT_BITS = 6,
    SHUNS_ZERO_FROM = 20 /* the version from which each byte of a number is one higher */
};

static struct vs_bytes read_to_end_of_line(const struct vs_jvm *jvm, uint64_t address)
{
    uint64_t start = address & -(uint64_t)VS_JVM_LINE_SIZE;
    struct vs_jvm_line *line = &jvm->memory_lines->items[start / VS_JVM_LINE_SIZE % VS_JVM_LINES];
    if (line->address != start || line->read_at != jvm->now) {
        line->address = start;
        line->read_at = jvm->now;
        line->size = start ? jvm->memory.read(jvm->memory.context, start, line->bytes, sizeof line->bytes) : 0;
        jvm->memory_lines->missed |= start && !line->size;
    }
    return vs_bytes_from((struct vs_bytes){line->bytes, line->size}, address - start);
}

bool vs_jvm_read(const struct vs_jvm *jvm, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, length; done < size; done += length) {
        struct vs_bytes bytes = read_to_end_of_line(jvm, address + done);
        if (!(length = VS_MIN(bytes.size, size - done)))
            return false;
        memcpy((uint8_t *)buffer + done, bytes.data, length);
    }
    return true;
}

uint64_t vs_jvm_number(const struct vs_jvm *jvm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return vs_jvm_read(jvm, address, &value, size) ? value : 0;
}

uint64_t vs_jvm_word(const struct vs_jvm *jvm, uint64_t address)
{
    return vs_jvm_number(jvm, address, VS_JVM_WORD);
}

uint64_t vs_jvm_get(const struct vs_jvm *jvm, uint64_t structure, struct vs_vm_entry field)
{
    return structure && field.width ? vs_jvm_number(jvm, structure + field.value, field.width) : 0;
}

uint64_t vs_jvm_static(const struct vs_jvm *jvm, struct vs_vm_entry field)
{
    return vs_jvm_number(jvm, field.value, field.width);
}

static void read_symbol(const struct vs_jvm *jvm, uint64_t symbol, struct vs_java_name *name)
{
    size_t length = vs_jvm_get(jvm, symbol, jvm->vm.symbol_length);
    length = VS_MIN(length, sizeof name->text - 1);
    bool whole = length && vs_jvm_read(jvm, symbol + jvm->vm.symbol_body.value, name->text, length);
    /* Java writes NUL as two bytes, so what holds one is no symbol. */
    name->text[whole && !memchr(name->text, 0, length) ? length : 0] = 0;
}

void vs_jvm_constant_name(const struct vs_jvm *jvm, uint64_t pool, uint64_t index, struct vs_java_name *name)
{
    uint64_t slot = pool + jvm->vm.pool_size.value + index * VS_JVM_WORD;
    read_symbol(jvm, pool && index ? vs_jvm_word(jvm, slot) : 0, name);
}

void vs_jvm_class_name(const struct vs_jvm *jvm, uint64_t class, struct vs_java_name *name)
{
    read_symbol(jvm, vs_jvm_get(jvm, class, jvm->vm.class_name), name);
    for (char *slash = name->text; (slash = strchr(slash, '/'));)
        *slash = '.';
    /* A hidden class, such as a lambda's, ends in its address, which would keep equal stacks of two runs apart. */
    char *address = strstr(name->text, "+0x");
    if (address)
        *address = 0;
}

void vs_jvm_note(const struct vs_jvm *jvm, const char *note)
{
    vs_runtime_note(jvm->context, jvm->process, note);
}

void *vs_jvm_cached(struct vs_jvm *jvm, struct vs_jvm_cache *cache, uint64_t first, uint64_t second, size_t size)
{
    uint64_t key[] = {first, second};
    size_t number = vs_index_bytes(&cache->index, key, sizeof key);
    if (number == cache->records.count)
        VS_APPEND(jvm->scratch, &cache->records, vs_arena_alloc(jvm->scratch, 1, size));
    return cache->records.items[number];
}

void vs_jvm_cache_clear(struct vs_jvm_cache *cache)
{
    vs_index_free(&cache->index);
    cache->records.count = 0;
}

uint8_t vs_jvm_next_byte(struct vs_jvm_stream *stream)
{
    uint8_t byte = 0;
    stream->failed = stream->failed || !vs_jvm_read(stream->jvm, stream->address++, &byte, 1);
    return byte;
}

/* The UNSIGNED5 coding of Pack200. */
uint32_t vs_jvm_next_number(struct vs_jvm_stream *stream)
{
    uint32_t number = 0, bias = stream->jvm->version >= SHUNS_ZERO_FROM;
    for (unsigned i = 0; i < LONGEST_NUMBER; i++) {
        uint32_t byte = vs_jvm_next_byte(stream);
        number += (byte - bias) << i * DIGIT_BITS;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return stream->failed ? 0 : number;
}
