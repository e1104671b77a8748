/* Stacks as lists of names: what folded lines and flame graphs are made of. */
#include "keys.h"

#include <stdlib.h>

struct vs_paths *vs_paths_new(enum vs_key key, enum vs_naming naming)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_paths *paths = VS_NEW(arena, struct vs_paths);
    *paths = (struct vs_paths){.arena = arena, .key = key, .naming = naming};
    return paths;
}

void vs_paths_free(struct vs_paths *paths)
{
    vs_index_free(&paths->label_index);
    vs_index_free(&paths->path_index);
    vs_index_free(&paths->place_index);
    vs_index_free(&paths->source_index);
    vs_arena_free(paths->arena);
}

static uint32_t label_of(struct vs_paths *paths, struct vs_label label)
{
    VS_AUTOFREE char *key = vs_format("%d%s", label.kernel, label.name);
    size_t number = vs_index_text(&paths->label_index, key);
    if (number == paths->labels.count)
        VS_APPEND(paths->arena, &paths->labels, label);
    else if (!vs_same_text(paths->labels.items[number].module, label.module))
        paths->labels.items[number].module = NULL;
    return (uint32_t)number;
}

static uint32_t label_of_place(struct vs_paths *paths, const struct vs_place *place)
{
    size_t number = vs_index_pointer(&paths->place_index, place);
    if (number == paths->label_of_place.count) {
        uint32_t label =
            label_of(paths, (struct vs_label){vs_place_key(paths->arena, place), place->module, place->kernel});
        VS_APPEND(paths->arena, &paths->label_of_place, label);
    }
    return paths->label_of_place.items[number];
}

enum {
    NO_ROOT = -1
};

static uint32_t path_of(struct vs_paths *paths, int64_t root, const struct vs_stack *stack)
{
    size_t depth = stack ? stack->count : 0, count = 0;
    VS_AUTOFREE uint32_t *labels = vs_calloc(depth + 1, sizeof *labels);
    if (root != NO_ROOT)
        labels[count++] = (uint32_t)root;
    while (depth--)
        labels[count++] = label_of_place(paths, stack->items[depth]);

    size_t number = vs_index_bytes(&paths->path_index, labels, count * sizeof *labels);
    if (number == paths->paths.count)
        VS_APPEND(paths->arena, &paths->paths,
                  (struct vs_path){vs_arena_copy(paths->arena, labels, count, sizeof *labels), count});
    return (uint32_t)number;
}

size_t vs_paths_add(struct vs_paths *paths, const struct vs_tally *tally)
{
    int64_t root = NO_ROOT;
    if (!vs_key_is_of_stack(paths->key) || !vs_tally_has_stack(tally))
        root = label_of(paths, (struct vs_label){.name = vs_tally_key(paths->arena, tally, paths->key, paths->naming)});

    /* Tallies outnumber stacks, so each pair of root and stack is walked only once. */
    uint64_t source[] = {(uint64_t)root, (uintptr_t)tally->stack};
    size_t number = vs_index_bytes(&paths->source_index, source, sizeof source);
    if (number == paths->path_of_source.count) {
        uint32_t path = path_of(paths, root, tally->stack);
        VS_APPEND(paths->arena, &paths->path_of_source, path);
    }
    return paths->path_of_source.items[number];
}

void vs_paths_add_all(struct vs_paths *paths, const struct vs_profile *profile)
{
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            vs_paths_add(paths, *tally);
}

const uint64_t *vs_paths_weigh(struct vs_paths *paths, const struct vs_profile *profile)
{
    uint64_t *weights = vs_arena_alloc(paths->arena, paths->paths.count, sizeof *weights);
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            weights[vs_paths_add(paths, *tally)] += (*tally)->count;
    return weights;
}
