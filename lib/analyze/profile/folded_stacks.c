/* Stacks as lists of names: what folded lines and flame graphs are made of. */
#include "vstack/analyze/report.h"

static struct vs_folded_stacks *new_folded(enum vs_key key, enum vs_naming naming)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_folded_stacks *folded = VS_NEW(arena, struct vs_folded_stacks);
    *folded = (struct vs_folded_stacks){.arena = arena, .key = key, .naming = naming};
    return folded;
}

void vs_folded_stacks_free(struct vs_folded_stacks *folded)
{
    vs_index_free(&folded->label_index);
    vs_index_free(&folded->stack_index);
    vs_index_free(&folded->location_index);
    vs_index_free(&folded->source_index);
    vs_arena_free(folded->arena);
}

static uint32_t label_of(struct vs_folded_stacks *folded, struct vs_label label)
{
    VS_AUTOFREE char *key = vs_format("%d%s", label.kernel, label.name);
    size_t number = vs_index_text(&folded->label_index, key);
    if (number == folded->labels.count)
        VS_APPEND(folded->arena, &folded->labels, label);
    else if (!vs_same_text(folded->labels.items[number].module, label.module))
        folded->labels.items[number].module = NULL;
    return (uint32_t)number;
}

static uint32_t label_of_location(struct vs_folded_stacks *folded, const struct vs_location *location)
{
    size_t number = vs_index_pointer(&folded->location_index, location);
    if (number == folded->label_of_location.count) {
        uint32_t label = label_of(folded, (struct vs_label){vs_location_key(folded->arena, location), location->module,
                                                            location->kernel, location->language});
        VS_APPEND(folded->arena, &folded->label_of_location, label);
    }
    return folded->label_of_location.items[number];
}

enum {
    NO_ROOT = -1
};

static uint32_t fold(struct vs_folded_stacks *folded, int64_t root, const struct vs_stack *stack)
{
    size_t depth = stack ? stack->count : 0, count = 0;
    VS_AUTOFREE uint32_t *labels = vs_calloc(depth + 1, sizeof *labels);
    if (root != NO_ROOT)
        labels[count++] = (uint32_t)root;
    while (depth--)
        labels[count++] = label_of_location(folded, stack->items[depth]);

    size_t number = vs_index_bytes(&folded->stack_index, labels, count * sizeof *labels);
    if (number == folded->stacks.count)
        VS_APPEND(folded->arena, &folded->stacks,
                  (struct vs_folded_stack){vs_arena_copy(folded->arena, labels, count, sizeof *labels), count});
    return (uint32_t)number;
}

static size_t stack_of_tally(struct vs_folded_stacks *folded, const struct vs_tally *tally)
{
    int64_t root = NO_ROOT;
    if (!vs_key_is_of_stack(folded->key) || !vs_tally_has_stack(tally))
        root = label_of(folded,
                        (struct vs_label){.name = vs_tally_key(folded->arena, tally, folded->key, folded->naming)});

    /* Tallies outnumber stacks, so each pair of root and stack is walked only once. */
    uint64_t source[] = {(uint64_t)root, (uintptr_t)tally->stack};
    size_t number = vs_index_bytes(&folded->source_index, source, sizeof source);
    if (number == folded->stack_of_source.count) {
        uint32_t stack = fold(folded, root, tally->stack);
        VS_APPEND(folded->arena, &folded->stack_of_source, stack);
    }
    return folded->stack_of_source.items[number];
}

static void add_profile(struct vs_folded_stacks *folded, const struct vs_profile *profile)
{
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            stack_of_tally(folded, *tally);
}

struct vs_folded_stacks *vs_folded_stacks_of(const struct vs_profile *profile, enum vs_key key)
{
    struct vs_folded_stacks *folded = new_folded(key, VS_WITH_IDS);
    add_profile(folded, profile);
    return folded;
}

struct vs_folded_stacks *vs_folded_stacks_of_diff(const struct vs_profile_diff *diff)
{
    struct vs_folded_stacks *folded = new_folded(diff->after->key, VS_WITHOUT_IDS);
    add_profile(folded, diff->before->profile);
    add_profile(folded, diff->after->profile);
    return folded;
}

const uint64_t *vs_folded_stacks_weigh(struct vs_folded_stacks *folded, const struct vs_profile *profile)
{
    uint64_t *weights = vs_arena_alloc(folded->arena, folded->stacks.count, sizeof *weights);
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            weights[stack_of_tally(folded, *tally)] += (*tally)->count;
    return weights;
}

struct vs_weights_by_thread vs_folded_stacks_weigh_threads(struct vs_folded_stacks *folded,
                                                           const struct vs_profile *profile)
{
    struct vs_weights_by_thread threads = {0};
    VS_CLEANUP(vs_index_free) struct vs_index index = {0};
    VS_EACH (each, &profile->tallies) {
        const struct vs_tally *tally = *each;
        if (!tally->count)
            continue;
        size_t number = vs_index_pointer(&index, tally->thread);
        if (number >= threads.count)
            VS_APPEND(folded->arena, &threads, (struct vs_thread_weights){.thread = tally->thread});
        struct vs_weight weight = {stack_of_tally(folded, tally), tally->count};
        VS_APPEND(folded->arena, &threads.items[number].weights, weight);
    }
    return threads;
}
