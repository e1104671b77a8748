/* Adds up a profile by one key. Each distinct stack is walked once, and each distinct location named once. */
#include "vstack/analyze/report.h"

#include <stdlib.h>
#include <string.h>

/* What the tallies that share a stack add up to. */
struct stack_sum {
    const struct vs_stack *stack;
    size_t row; /* the one that has it as self */
    uint64_t count;
};

struct row_table {
    struct vs_report *report;
    enum vs_naming naming;
    struct vs_index keys, locations, stacks;
    VS_VEC(size_t) row_of_location;
    VS_VEC(struct stack_sum) sums;
};

/* The row of `first.key`, which starts as `first` if there is none yet. */
static size_t row_of(struct row_table *table, struct vs_row first)
{
    struct vs_report *report = table->report;
    size_t number = vs_index_text(&table->keys, first.key);
    if (number == report->rows.count)
        VS_APPEND(report->arena, &report->rows, first);
    else if (!vs_same_text(report->rows.items[number].module, first.module))
        report->rows.items[number].module = NULL;
    return number;
}

static size_t row_of_location(struct row_table *table, const struct vs_location *location)
{
    size_t number = vs_index_pointer(&table->locations, location);
    if (number == table->row_of_location.count) {
        struct vs_row first = {.key = location->module ? location->module : VS_UNKNOWN_KEY};
        if (table->report->key == VS_KEY_FUNCTION)
            first = (struct vs_row){.key = vs_location_key(table->report->arena, location), .module = location->module};
        size_t row = row_of(table, first);
        VS_PUSH(&table->row_of_location, row);
    }
    return table->row_of_location.items[number];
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

static struct stack_sum *sum_of(struct row_table *table, const struct vs_stack *stack)
{
    size_t number = vs_index_pointer(&table->stacks, stack);
    if (number == table->sums.count) {
        size_t row;
        if (table->report->key == VS_KEY_STACK)
            row = row_of(table, (struct vs_row){.key = stack_key(table->report->arena, stack), .stack = stack});
        else
            row = row_of_location(table, stack->items[0]);
        VS_PUSH(&table->sums, (struct stack_sum){.stack = stack, .row = row});
    }
    return &table->sums.items[number];
}

static struct vs_row row_without_stack(const struct row_table *table, const struct vs_tally *tally)
{
    enum vs_key key = table->report->key;
    if (vs_key_is_of_stack(key))
        return (struct vs_row){.key = key == VS_KEY_FUNCTION && tally->function ? tally->function : VS_NO_STACK};

    struct vs_row row = {.key = vs_tally_key(table->report->arena, tally, key, table->naming)};
    if (table->naming == VS_WITH_IDS && (key == VS_KEY_THREAD || key == VS_KEY_PROCESS))
        row.id = (struct vs_id){tally->thread->pid, key == VS_KEY_THREAD ? tally->thread->tid : 0};
    return row;
}

static size_t row_of_tally(struct row_table *table, const struct vs_tally *tally)
{
    enum vs_key key = table->report->key;
    if (!vs_key_is_of_stack(key) || !vs_tally_has_stack(tally) || (key == VS_KEY_FUNCTION && tally->function))
        return row_of(table, row_without_stack(table, tally));
    struct stack_sum *sum = sum_of(table, tally->stack);
    sum->count += tally->count;
    return sum->row;
}

static void add_tally(struct row_table *table, const struct vs_tally *tally)
{
    size_t number = row_of_tally(table, tally);
    struct vs_row *row = &table->report->rows.items[number];
    row->self += tally->count;
    row->total += tally->count;
    row->errors += tally->errors;
    row->time_ns += tally->time_ns;
    if (!tally->histogram)
        return;
    if (!row->histogram)
        row->histogram = vs_arena_alloc(table->report->arena, VS_HISTOGRAM_BUCKETS, sizeof *row->histogram);
    for (size_t i = 0; i < VS_HISTOGRAM_BUCKETS; i++)
        row->histogram[i] += tally->histogram[i];
}

/* Adds each stack to the totals of its callers, once each, however often one of them recurs. */
static void add_callers(struct row_table *table)
{
    VS_VEC(const struct stack_sum *) last_added = {0}; /* by row */
    VS_EACH (sum, &table->sums) {
        VS_EACH (location, sum->stack) {
            size_t row = row_of_location(table, *location);
            while (last_added.count <= row)
                VS_PUSH(&last_added, NULL);
            if (row != sum->row && last_added.items[row] != sum)
                table->report->rows.items[row].total += sum->count;
            last_added.items[row] = sum;
        }
    }
    free(last_added.items);
}

static int compare_rows(const void *left, const void *right)
{
    const struct vs_row *a = left, *b = right;
    return VS_COMPARE(b->self, a->self) ?: VS_COMPARE(b->total, a->total) ?: strcmp(a->key, b->key);
}

struct vs_report *vs_report_new(const struct vs_profile *profile, enum vs_key key, enum vs_naming naming)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_report *report = VS_NEW(arena, struct vs_report);
    *report = (struct vs_report){.arena = arena, .profile = profile, .key = key};

    struct row_table table = {.report = report, .naming = naming};
    VS_EACH (tally, &profile->tallies)
        if ((*tally)->count)
            add_tally(&table, *tally);
    if (!vs_profile_is_count(profile) && key != VS_KEY_STACK)
        add_callers(&table);
    VS_SORT(&report->rows, compare_rows);

    vs_index_free(&table.keys);
    vs_index_free(&table.locations);
    vs_index_free(&table.stacks);
    free(table.row_of_location.items);
    free(table.sums.items);
    return report;
}

void vs_report_free(struct vs_report *report)
{
    vs_arena_free(report->arena);
}
