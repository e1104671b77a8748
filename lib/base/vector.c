/* Growing arrays, on the heap or in an arena. */
#include "vstack/base/base.h"

#include <stdlib.h>
#include <string.h>

void vs_vec_reserve_items(struct vs_arena *arena, void *pointer_to_items, size_t count, size_t *capacity, size_t wanted,
                          size_t size)
{
    if (wanted <= *capacity)
        return;
    void *items;
    memcpy(&items, pointer_to_items, sizeof items);
    if (arena) {
        void *moved = vs_arena_alloc(arena, wanted, size);
        if (count)
            memcpy(moved, items, count * size);
        items = moved;
    } else {
        items = vs_realloc(items, wanted, size);
    }
    VS_PUBLISH();
    memcpy(pointer_to_items, &items, sizeof items);
    *capacity = wanted;
}

void *vs_vec_grow(struct vs_arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count >= *capacity)
        vs_vec_reserve_items(arena, &items, count, capacity, count ? 2 * count : 2, size);
    return items;
}

/* Lists of threads mostly come in order. */
void vs_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    size_t in_order = 1;
    for (const char *at = items; in_order < count && compare(at, at + size) <= 0; at += size)
        in_order++;
    if (in_order < count)
        qsort(items, count, size, compare);
}
