/* What a few dumps have, or lack, that the others of the same program do not. */
#include "fleet.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_PEERS = 3, /* of two, neither is the odd one */
    FEW_SHARE = 4,
    CROWD_FACTOR = 4,  /* times the median, */
    CROWD_MARGIN = 10, /* and this many more */
    MOST_BY_CHANCE = 2,
    SAME_TIME_S = 600
};

struct search {
    struct vs_fleet_analysis *analysis;
    size_t *passing; /* by program: how many dumps have a passing stack */
};

static bool are_few(size_t count, size_t peers)
{
    return count == 1 ? peers >= LEAST_PEERS : count && count * FEW_SHARE <= peers;
}

static const vs_dump_numbers *peers_of(const struct vs_fleet_analysis *analysis, const struct vs_fleet_stack *stack)
{
    return &analysis->programs.items[stack->program].dumps;
}

static bool is_reported(const struct vs_fleet_stack *stack)
{
    return stack->finding != VS_NO_FINDING || stack->role == VS_ROLE_FATAL;
}

static bool is_rare(const struct vs_fleet_analysis *analysis, const struct vs_fleet_stack *stack)
{
    return !stack->incidental && !is_reported(stack) && are_few(stack->dumps.count, peers_of(analysis, stack)->count);
}

static size_t most_in_one_dump(const struct vs_fleet_stack *stack)
{
    size_t most = 0;
    VS_EACH (count, &stack->counts)
        most = VS_MAX(most, *count);
    return most;
}

/* A thread or two that were caught in the middle of their work. */
static bool is_passing(const struct vs_fleet_stack *stack)
{
    return !stack->lasting && most_in_one_dump(stack) <= MOST_BY_CHANCE;
}

/* In a busy fleet each dump has some stack that no other has. Then that makes none of them odd. */
static size_t *count_passing(const struct vs_fleet_analysis *analysis)
{
    VS_CLEANUP(vs_index_free) struct vs_index seen = {0};
    size_t *passing = vs_arena_alloc(analysis->arena, analysis->programs.count, sizeof *passing);
    VS_EACH (stack, &analysis->stacks) {
        if (!is_rare(analysis, stack) || !is_passing(stack))
            continue;
        VS_EACH (dump, &stack->dumps) {
            size_t known = seen.count;
            passing[stack->program] +=
                vs_index_bytes(&seen, (size_t[]){stack->program, *dump}, 2 * sizeof *dump) == known;
        }
    }
    return passing;
}

static int compare_sizes(const void *left, const void *right)
{
    return VS_COMPARE(*(const size_t *)left, *(const size_t *)right);
}

/* Over all dumps of its program, of which some may have none. */
static size_t median_count(const struct vs_fleet_analysis *analysis, const struct vs_fleet_stack *stack)
{
    size_t peers = peers_of(analysis, stack)->count, without = peers - stack->counts.count, middle = (peers - 1) / 2;
    if (middle < without)
        return 0;
    VS_AUTOFREE size_t *counts = vs_calloc(stack->counts.count, sizeof *counts);
    memcpy(counts, stack->counts.items, stack->counts.count * sizeof *counts);
    vs_sort(counts, stack->counts.count, sizeof *counts, compare_sizes);
    return counts[middle - without];
}

/* Its `dumps` are empty if there is nothing odd about the stack. */
static struct vs_oddity judge_stack(const struct search *search, const struct vs_fleet_stack *stack)
{
    const struct vs_fleet_analysis *analysis = search->analysis;
    size_t peers = peers_of(analysis, stack)->count;
    struct vs_oddity oddity = {VS_ODD_STACK, .stack = stack, .count = most_in_one_dump(stack)};
    if (stack->incidental || is_reported(stack))
        return oddity;
    if (is_rare(analysis, stack)) {
        if (!is_passing(stack) || are_few(search->passing[stack->program], peers))
            oddity.dumps = stack->dumps;
        return oddity;
    }
    oddity.kind = VS_ODD_CROWD;
    oddity.usual_count = median_count(analysis, stack);
    for (size_t i = 0; i < stack->dumps.count; i++)
        if (stack->counts.items[i] >= VS_MAX(CROWD_FACTOR * oddity.usual_count, oddity.usual_count + CROWD_MARGIN))
            VS_APPEND(analysis->arena, &oddity.dumps, stack->dumps.items[i]);
    if (!are_few(oddity.dumps.count, peers))
        oddity.dumps.count = 0;
    return oddity;
}

static int compare_stacks(const void *left, const void *right)
{
    const struct vs_fleet_stack *a = left, *b = right;
    int order = VS_COMPARE(b->role == VS_ROLE_FATAL, a->role == VS_ROLE_FATAL) ?: VS_COMPARE(a->finding, b->finding);
    order = order ?: is_reported(a) ? VS_COMPARE(a->role, b->role) : VS_COMPARE(b->odd, a->odd);
    order = order ?: VS_COMPARE(a->incidental, b->incidental) ?: VS_COMPARE(b->total, a->total);
    order = order ?: VS_COMPARE(a->example.dump, b->example.dump) ?: VS_COMPARE(!a->example.threads, !b->example.threads);
    return order
               ?: a->example.threads ? VS_COMPARE(a->example.threads, b->example.threads)
                                     : VS_COMPARE(a->example.tasks, b->example.tasks);
}

static void report(struct vs_fleet_analysis *analysis, struct vs_oddity oddity)
{
    if (oddity.dumps.count)
        VS_APPEND(analysis->arena, &analysis->oddities, oddity);
}

static bool lists_all_threads(const struct vs_snapshot *snapshot)
{
    VS_EACH (process, &snapshot->processes)
        if (!(*process)->outsider && (*process)->threads.count < (size_t)(*process)->thread_count)
            return false;
    return !vs_snapshot_outcome(snapshot).partial;
}

/* A stack's absence says nothing in a dump with gaps, and nothing new in one whose threads are known to be elsewhere.
 */
static void find_absences(struct vs_fleet_analysis *analysis)
{
    struct vs_arena *arena = analysis->arena;
    bool *counts = vs_arena_alloc(arena, analysis->fleet->dumps.count, sizeof *counts);
    VS_EACH (dump, &analysis->clear)
        counts[*dump] = lists_all_threads(analysis->fleet->dumps.items[*dump].snapshot);
    VS_EACH (oddity, &analysis->oddities)
        VS_EACH (dump, &oddity->dumps)
            counts[*dump] = false;
    VS_EACH (stack, &analysis->stacks) {
        const vs_dump_numbers *peers = peers_of(analysis, stack);
        if (stack->incidental || is_reported(stack) || !are_few(peers->count - stack->dumps.count, peers->count))
            continue;
        struct vs_oddity oddity = {VS_ODD_ABSENCE, .stack = stack, .usual_count = median_count(analysis, stack)};
        vs_dump_numbers lacking = vs_dumps_without(arena, peers, &stack->dumps);
        VS_EACH (dump, &lacking)
            if (counts[*dump])
                VS_APPEND(arena, &oddity.dumps, *dump);
        report(analysis, oddity);
    }
}

/* Reports each value that few have, if most have one and the same. `values` are those of `dumps`; NULL is unknown. */
static void find_other_values(struct vs_fleet_analysis *analysis, struct vs_oddity oddity, const vs_dump_numbers *dumps,
                              const char *const *values)
{
    VS_CLEANUP(vs_index_free) struct vs_index distinct = {0};
    VS_VEC(struct vs_oddity) by_value = {0};
    size_t known = 0;
    for (size_t i = 0; i < dumps->count; i++) {
        if (!values[i])
            continue;
        size_t number = vs_index_text(&distinct, oddity.value = values[i]);
        if (number >= by_value.count)
            VS_APPEND(analysis->arena, &by_value, oddity);
        VS_APPEND(analysis->arena, &by_value.items[number].dumps, dumps->items[i]);
        known++;
    }
    const char *usual = NULL;
    VS_EACH (it, &by_value)
        usual = 2 * it->dumps.count > known ? it->value : usual;
    VS_EACH (it, &by_value) {
        it->usual_value = usual;
        if (usual && are_few(it->dumps.count, known))
            report(analysis, *it);
    }
}

static void find_other_machines(struct vs_fleet_analysis *analysis)
{
    vs_dump_numbers all = {0};
    vs_strings architectures = {0}, kernels = {0};
    VS_EACH (dump, &analysis->fleet->dumps) {
        VS_APPEND(analysis->arena, &all, all.count);
        VS_APPEND(analysis->arena, &architectures, dump->snapshot->host.arch);
        VS_APPEND(analysis->arena, &kernels, dump->snapshot->host.kernel);
    }
    find_other_values(analysis, (struct vs_oddity){.kind = VS_ODD_ARCH}, &all, architectures.items);
    find_other_values(analysis, (struct vs_oddity){.kind = VS_ODD_KERNEL}, &all, kernels.items);
}

static void find_other_programs(struct vs_fleet_analysis *analysis)
{
    size_t with_processes = 0;
    VS_EACH (dump, &analysis->fleet->dumps)
        with_processes += dump->snapshot->processes.count > 0;
    size_t widest = 0;
    VS_EACH (program, &analysis->programs)
        widest = VS_MAX(widest, program->dumps.count);
    VS_EACH (program, &analysis->programs) {
        if (program->processes && 2 * widest > with_processes && are_few(program->dumps.count, with_processes))
            report(analysis, (struct vs_oddity){VS_ODD_PROGRAM, program->dumps, .program = program->name});
        find_other_values(analysis, (struct vs_oddity){VS_ODD_BUILD, .program = program->name}, &program->dumps,
                          program->builds.items);
    }
}

struct instant {
    int64_t seconds;
    const char *text;
};

static int compare_instants(const void *left, const void *right)
{
    return VS_COMPARE(((const struct instant *)left)->seconds, ((const struct instant *)right)->seconds);
}

/* A file that is left from an earlier outage would pass for the host's present state. */
static void find_other_times(struct vs_fleet_analysis *analysis)
{
    const struct vs_fleet *fleet = analysis->fleet;
    VS_VEC(struct instant) instants = {0};
    int64_t seconds;
    VS_EACH (dump, &fleet->dumps)
        if (vs_time_parse(dump->snapshot->time, &seconds))
            VS_APPEND(analysis->arena, &instants, (struct instant){seconds, dump->snapshot->time});
    if (!instants.count)
        return;
    VS_SORT(&instants, compare_instants);
    struct instant median = instants.items[instants.count / 2];
    struct vs_oddity oddity = {VS_ODD_TIME, .usual_value = median.text};
    VS_EACH (dump, &fleet->dumps)
        if (vs_time_parse(dump->snapshot->time, &seconds) && llabs(seconds - median.seconds) > SAME_TIME_S) {
            oddity.value = oddity.dumps.count ? NULL : dump->snapshot->time;
            VS_APPEND(analysis->arena, &oddity.dumps, (size_t)(dump - fleet->dumps.items));
        }
    if (are_few(oddity.dumps.count, instants.count))
        report(analysis, oddity);
}

static int compare_oddities(const void *left, const void *right)
{
    const struct vs_oddity *a = left, *b = right;
    int order = VS_COMPARE(VS_MAX(a->kind, VS_ODD_CROWD), VS_MAX(b->kind, VS_ODD_CROWD));
    order = order ?: VS_COMPARE(b->count ?: b->usual_count, a->count ?: a->usual_count);
    order = order ?: VS_COMPARE(b->stack && b->stack->lasting, a->stack && a->stack->lasting);
    order = order ?: VS_COMPARE(a->dumps.count, b->dumps.count) ?: VS_COMPARE(a->dumps.items[0], b->dumps.items[0]);
    return order ?: VS_COMPARE(a->stack, b->stack) ?: strcmp(a->program ?: "", b->program ?: "");
}

static void list_odd_dumps(struct vs_fleet_analysis *analysis)
{
    VS_CLEANUP(vs_index_free) struct vs_index listed = {0};
    VS_EACH (oddity, &analysis->oddities)
        VS_EACH (dump, &oddity->dumps)
            if (oddity->kind <= VS_ODD_PROGRAM && vs_index_bytes(&listed, dump, sizeof *dump) == analysis->odd.count)
                VS_APPEND(analysis->arena, &analysis->odd, *dump);
}

void vs_fleet_find_oddities(struct vs_fleet_analysis *analysis)
{
    struct search search = {analysis, count_passing(analysis)};
    VS_EACH (stack, &analysis->stacks)
        stack->odd = judge_stack(&search, stack).dumps.count > 0;
    VS_SORT(&analysis->stacks, compare_stacks);
    VS_EACH (stack, &analysis->stacks)
        if (stack->odd)
            report(analysis, judge_stack(&search, stack));
    find_absences(analysis);
    find_other_programs(analysis);
    find_other_machines(analysis);
    find_other_times(analysis);
    VS_SORT(&analysis->oddities, compare_oddities);
    list_odd_dumps(analysis);
}
