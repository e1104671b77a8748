/* Numbering distinct keys. A large dump looks up a key for each frame, and with uthash that took a tenth of its time.
 */
#include "vstack/base/index.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_SLOTS = 16
};

/* Open addressing, at most half full. */
struct vs_index_slot {
    uint32_t hash;
    uint32_t past_number; /* 0 if the slot is free */
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

static uint32_t hash_of(const uint8_t *bytes, size_t size)
{
    uint64_t hash = size, word;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *bytes++;
    return (uint32_t)mix(hash, word);
}

static bool is_key(const struct vs_index *index, size_t number, const void *key, size_t size)
{
    size_t start = index->starts[number];
    return index->starts[number + 1] - start == size && (!size || memcmp(index->keys.items + start, key, size) == 0);
}

/* The slot that has the key, or else the free one where it belongs. */
static struct vs_index_slot *find(const struct vs_index *index, const void *key, size_t size, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct vs_index_slot *slot = &index->slots[at & (index->slot_count - 1)];
        if (!slot->past_number || (slot->hash == hash && is_key(index, slot->past_number - 1, key, size)))
            return slot;
    }
}

static void grow(struct vs_index *index)
{
    size_t count = VS_MAX(2 * index->slot_count, (size_t)FIRST_SLOTS);
    if (count > UINT32_MAX)
        vs_out_of_memory();
    struct vs_index_slot *slots = vs_calloc(count, sizeof *slots);
    for (size_t i = 0; i < index->slot_count; i++) {
        size_t at = index->slots[i].hash & (count - 1);
        if (!index->slots[i].past_number)
            continue;
        while (slots[at].past_number)
            at = (at + 1) & (count - 1);
        slots[at] = index->slots[i];
    }
    free(index->slots);
    index->slots = slots;
    index->slot_count = count;
    index->starts = vs_realloc(index->starts, count / 2 + 1, sizeof *index->starts);
    index->starts[0] = 0;
}

static void keep(struct vs_index *index, const void *key, size_t size)
{
    if (index->keys.count + size > index->keys.capacity)
        VS_RESERVE(NULL, &index->keys, 2 * (index->keys.count + size));
    if (size)
        memcpy(index->keys.items + index->keys.count, key, size);
    index->starts[++index->count] = index->keys.count += size;
}

size_t vs_index_bytes(struct vs_index *index, const void *key, size_t size)
{
    if (2 * index->count == index->slot_count)
        grow(index);
    uint32_t hash = hash_of(key, size);
    struct vs_index_slot *slot = find(index, key, size, hash);
    if (!slot->past_number) {
        keep(index, key, size);
        *slot = (struct vs_index_slot){hash, (uint32_t)index->count};
    }
    return slot->past_number - 1;
}

size_t vs_index_text(struct vs_index *index, const char *text)
{
    return vs_index_bytes(index, text, strlen(text));
}

size_t vs_index_pointer(struct vs_index *index, const void *pointer)
{
    uintptr_t address = (uintptr_t)pointer;
    return vs_index_bytes(index, &address, sizeof address);
}

size_t vs_index_find(const struct vs_index *index, const void *key, size_t size)
{
    size_t past_number = index->count ? find(index, key, size, hash_of(key, size))->past_number : 0;
    return past_number ? past_number - 1 : SIZE_MAX;
}

bool vs_index_has(const struct vs_index *index, const void *key, size_t size)
{
    return vs_index_find(index, key, size) != SIZE_MAX;
}

void vs_index_free(struct vs_index *index)
{
    free(index->slots);
    free(index->starts);
    free(index->keys.items);
    *index = (struct vs_index){0};
}
