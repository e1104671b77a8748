/* Stacks as lists of names: what folded lines and flame graphs are made of. */
#include "keys.h"

#include <stdlib.h>

static struct vs_folded_stacks *new_paths(enum vs_key key, enum vs_naming naming)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_folded_stacks *paths = VS_NEW(arena, struct vs_folded_stacks);
    *paths = (struct vs_folded_stacks){.arena = arena, .key = key, .naming = naming};
    return paths;
}

void vs_folded_stacks_free(struct vs_folded_stacks *paths)
{
    vs_index_free(&paths->label_index);
    vs_index_free(&paths->path_index);
    vs_index_free(&paths->location_index);
    vs_index_free(&paths->source_index);
    vs_arena_free(paths->arena);
}

static uint32_t label_of(struct vs_folded_stacks *paths, struct vs_label label)
{
    VS_AUTOFREE char *key = vs_format("%d%s", label.kernel, label.name);
    size_t number = vs_index_text(&paths->label_index, key);
    if (number == paths->labels.count)
        VS_APPEND(paths->arena, &paths->labels, label);
    else if (!vs_same_text(paths->labels.items[number].module, label.module))
        paths->labels.items[number].module = NULL;
    return (uint32_t)number;
}

static uint32_t label_of_location(struct vs_folded_stacks *paths, const struct vs_location *location)
{
    size_t number = vs_index_pointer(&paths->location_index, location);
    if (number == paths->label_of_location.count) {
        uint32_t label = label_of(
            paths, (struct vs_label){vs_location_key(paths->arena, location), location->module, location->kernel});
        VS_APPEND(paths->arena, &paths->label_of_location, label);
    }
    return paths->label_of_location.items[number];
}

enum {
    NO_ROOT = -1
};

static uint32_t path_of(struct vs_folded_stacks *paths, int64_t root, const struct vs_stack *stack)
{
    size_t depth = stack ? stack->count : 0, count = 0;
    VS_AUTOFREE uint32_t *labels = vs_calloc(depth + 1, sizeof *labels);
    if (root != NO_ROOT)
        labels[count++] = (uint32_t)root;
    while (depth--)
        labels[count++] = label_of_location(paths, stack->items[depth]);

    size_t number = vs_index_bytes(&paths->path_index, labels, count * sizeof *labels);
    if (number == paths->paths.count)
        VS_APPEND(paths->arena, &paths->paths,
                  (struct vs_folded_stack){vs_arena_copy(paths->arena, labels, count, sizeof *labels), count});
    return (uint32_t)number;
}

static size_t path_of_tally(struct vs_folded_stacks *paths, const struct vs_tally *tally)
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

static void add_profile(struct vs_folded_stacks *paths, const struct vs_profile *profile)
{
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            path_of_tally(paths, *tally);
}

struct vs_folded_stacks *vs_folded_stacks_of(const struct vs_profile *profile, enum vs_key key)
{
    struct vs_folded_stacks *paths = new_paths(key, VS_WITH_IDS);
    add_profile(paths, profile);
    return paths;
}

struct vs_folded_stacks *vs_folded_stacks_of_diff(const struct vs_profile_diff *diff)
{
    struct vs_folded_stacks *paths = new_paths(diff->after->key, VS_WITHOUT_IDS);
    add_profile(paths, diff->before->profile);
    add_profile(paths, diff->after->profile);
    return paths;
}

const uint64_t *vs_folded_stacks_weigh(struct vs_folded_stacks *paths, const struct vs_profile *profile)
{
    uint64_t *weights = vs_arena_alloc(paths->arena, paths->paths.count, sizeof *weights);
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            weights[path_of_tally(paths, *tally)] += (*tally)->count;
    return weights;
}

struct vs_weights_by_thread vs_folded_stacks_weigh_threads(struct vs_folded_stacks *paths,
                                                           const struct vs_profile *profile)
{
    struct vs_weights_by_thread tasks = {0};
    VS_CLEANUP(vs_index_free) struct vs_index index = {0};
    VS_EACH (each, &profile->tallies) {
        const struct vs_tally *tally = *each;
        if (!tally->count)
            continue;
        size_t number = vs_index_pointer(&index, tally->task);
        if (number >= tasks.count)
            VS_APPEND(paths->arena, &tasks, (struct vs_thread_weights){.task = tally->task});
        struct vs_weight weight = {path_of_tally(paths, tally), tally->count};
        VS_APPEND(paths->arena, &tasks.items[number].weights, weight);
    }
    return tasks;
}
