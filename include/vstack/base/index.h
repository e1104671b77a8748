/* Numbers distinct keys 0, 1, 2, ... in the order in which they are first seen. All zero is empty. */
#pragma once

#include "vstack/base/base.h"

struct vs_index {
    size_t count, slot_count;
    struct vs_index_slot *slots;
    size_t *starts; /* of each key in `keys` by its number, and of the next to come */
    VS_VEC(char) keys;
};

/* The number of a key, which is copied if it is new. A new key's number is the count before the call, so a vector
 * that is kept beside the index needs another item exactly when the number equals its length. */
size_t vs_index_bytes(struct vs_index *index, const void *key, size_t size);
size_t vs_index_text(struct vs_index *index, const char *text);
size_t vs_index_pointer(struct vs_index *index, const void *pointer);
/* The number of a key, or SIZE_MAX; it adds nothing. */
size_t vs_index_find(const struct vs_index *index, const void *key, size_t size);
bool vs_index_has(const struct vs_index *index, const void *key, size_t size);
void vs_index_free(struct vs_index *index);
