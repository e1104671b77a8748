/* Cuts a profile by one key. Each distinct stack is walked once, and each distinct location named once. */
#include "keys.h"

#include <stdlib.h>
#include <string.h>

/* What the tallies that share a stack add up to. */
struct stack_sum {
    const struct vs_stack *stack;
    size_t row; /* the one that has it as self */
    uint64_t count;
};

struct cutter {
    struct vs_report *report;
    enum vs_naming naming;
    struct vs_index keys, locations, stacks;
    VS_VEC(size_t) row_of_location;
    VS_VEC(struct stack_sum) sums;
};

/* The row of `first.key`, which starts as `first` if there is none yet. */
static size_t row_of(struct cutter *cutter, struct vs_row first)
{
    struct vs_report *report = cutter->report;
    size_t number = vs_index_text(&cutter->keys, first.key);
    if (number == report->rows.count)
        VS_APPEND(report->arena, &report->rows, first);
    else if (!vs_same_text(report->rows.items[number].module, first.module))
        report->rows.items[number].module = NULL;
    return number;
}

static size_t row_of_location(struct cutter *cutter, const struct vs_location *location)
{
    size_t number = vs_index_pointer(&cutter->locations, location);
    if (number == cutter->row_of_location.count) {
        struct vs_row first = {.key = location->module ? location->module : VS_UNKNOWN_KEY};
        if (cutter->report->key == VS_KEY_FUNCTION)
            first =
                (struct vs_row){.key = vs_location_key(cutter->report->arena, location), .module = location->module};
        size_t row = row_of(cutter, first);
        VS_PUSH(&cutter->row_of_location, row);
    }
    return cutter->row_of_location.items[number];
}

/* "outer;...;inner" */
static const char *stack_key(struct vs_arena *arena, const struct vs_stack *stack)
{
    VS_AUTOFREE const char **names = vs_calloc(stack->count, sizeof *names);
    size_t size = 0;
    for (size_t i = 0; i < stack->count; i++) {
        names[i] = vs_location_key(arena, stack->items[i]);
        size += strlen(names[i]) + 1;
    }
    char *key = vs_arena_alloc(arena, size, 1), *end = key;
    for (size_t i = stack->count; i-- > 0;) {
        end = stpcpy(end, names[i]);
        if (i)
            *end++ = ';';
    }
    return key;
}

static struct stack_sum *sum_of(struct cutter *cutter, const struct vs_stack *stack)
{
    size_t number = vs_index_pointer(&cutter->stacks, stack);
    if (number == cutter->sums.count) {
        size_t row;
        if (cutter->report->key == VS_KEY_STACK)
            row = row_of(cutter, (struct vs_row){.key = stack_key(cutter->report->arena, stack), .stack = stack});
        else
            row = row_of_location(cutter, stack->items[0]);
        VS_PUSH(&cutter->sums, (struct stack_sum){.stack = stack, .row = row});
    }
    return &cutter->sums.items[number];
}

static struct vs_row row_without_stack(const struct cutter *cutter, const struct vs_tally *tally)
{
    enum vs_key key = cutter->report->key;
    if (vs_key_is_of_stack(key))
        return (struct vs_row){.key = key == VS_KEY_FUNCTION && tally->function ? tally->function : VS_NO_STACK};

    struct vs_row row = {.key = vs_tally_key(cutter->report->arena, tally, key, cutter->naming)};
    if (cutter->naming == VS_WITH_IDS && (key == VS_KEY_THREAD || key == VS_KEY_PROCESS))
        row.id = (struct vs_id){tally->thread->pid, key == VS_KEY_THREAD ? tally->thread->tid : 0};
    return row;
}

static size_t row_of_tally(struct cutter *cutter, const struct vs_tally *tally)
{
    enum vs_key key = cutter->report->key;
    if (!vs_key_is_of_stack(key) || !vs_tally_has_stack(tally) || (key == VS_KEY_FUNCTION && tally->function))
        return row_of(cutter, row_without_stack(cutter, tally));
    struct stack_sum *sum = sum_of(cutter, tally->stack);
    sum->count += tally->count;
    return sum->row;
}

static void add_tally(struct cutter *cutter, const struct vs_tally *tally)
{
    size_t number = row_of_tally(cutter, tally);
    struct vs_row *row = &cutter->report->rows.items[number];
    row->self += tally->count;
    row->total += tally->count;
    row->errors += tally->errors;
    row->time_ns += tally->time_ns;
    if (!tally->histogram)
        return;
    if (!row->histogram)
        row->histogram = vs_arena_alloc(cutter->report->arena, VS_HISTOGRAM_BUCKETS, sizeof *row->histogram);
    for (size_t i = 0; i < VS_HISTOGRAM_BUCKETS; i++)
        row->histogram[i] += tally->histogram[i];
}

/* Adds each stack to the totals of its callers, once each, however often one of them recurs. */
static void add_callers(struct cutter *cutter)
{
    VS_VEC(const struct stack_sum *) last_added = {0}; /* by row */
    VS_EACH (sum, &cutter->sums) {
        VS_EACH (location, sum->stack) {
            size_t row = row_of_location(cutter, *location);
            while (last_added.count <= row)
                VS_PUSH(&last_added, NULL);
            if (row != sum->row && last_added.items[row] != sum)
                cutter->report->rows.items[row].total += sum->count;
            last_added.items[row] = sum;
        }
    }
    free(last_added.items);
}

static int compare_rows(const void *left, const void *right)
{
    const struct vs_row *a = left, *b = right;
    if (a->self != b->self)
        return VS_COMPARE(b->self, a->self);
    if (a->total != b->total)
        return VS_COMPARE(b->total, a->total);
    return strcmp(a->key, b->key);
}

struct vs_report *vs_report_new(const struct vs_profile *profile, enum vs_key key, enum vs_naming naming)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_report *report = VS_NEW(arena, struct vs_report);
    *report = (struct vs_report){.arena = arena, .profile = profile, .key = key};

    struct cutter cutter = {.report = report, .naming = naming};
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            add_tally(&cutter, *tally);
    if (!vs_profile_is_count(profile) && key != VS_KEY_STACK)
        add_callers(&cutter);
    VS_SORT(&report->rows, compare_rows);

    vs_index_free(&cutter.keys);
    vs_index_free(&cutter.locations);
    vs_index_free(&cutter.stacks);
    free(cutter.row_of_location.items);
    free(cutter.sums.items);
    return report;
}

void vs_report_free(struct vs_report *report)
{
    vs_arena_free(report->arena);
}
