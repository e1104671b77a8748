/* Numbering distinct keys with a hash table. */
#include "vstack/base/index.h"

#include "vstack/base/hash.h"

#include <string.h>

struct vs_index_entry {
    UT_hash_handle hh;
    size_t number;
    char key[];
};

size_t vs_index_bytes(struct vs_index *index, const void *key, size_t size)
{
    unsigned hash;
    HASH_VALUE(key, size, hash);
    struct vs_index_entry *entry;
    HASH_FIND_BYHASHVALUE(hh, index->entries, key, size, hash, entry);
    if (!entry) {
        entry = vs_calloc(1, sizeof *entry + size);
        entry->number = index->count++;
        memcpy(entry->key, key, size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, index->entries, entry->key, size, hash, entry);
    }
    return entry->number;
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

bool vs_index_has(const struct vs_index *index, const void *key, size_t size)
{
    const struct vs_index_entry *entry;
    HASH_FIND(hh, index->entries, key, size, entry);
    return entry;
}

void vs_index_free(struct vs_index *index)
{
    VS_HASH_FREE(index->entries);
    index->count = 0;
}
