/* Adds events to the stacks, tallies and timelines of a profile. */
#include "aggregator.h"

#include <stdlib.h>
#include <string.h>

void vs_aggregator_destroy(struct vs_aggregator *aggregator)
{
    vs_index_free(&aggregator->stack_index);
    vs_index_free(&aggregator->tally_index);
    vs_index_free(&aggregator->text_index);
    vs_index_free(&aggregator->overflow_index);
    free(aggregator->stacks.items);
    free(aggregator->tallies.items);
    free(aggregator->texts.items);
    free(aggregator->overflows.items);
}

const char *vs_aggregator_text(struct vs_aggregator *aggregator, const char *text)
{
    if (!text)
        return NULL;
    size_t number = vs_index_text(&aggregator->text_index, text);
    if (number == aggregator->texts.count)
        VS_PUSH(&aggregator->texts, vs_arena_strdup(aggregator->profile->arena, text));
    return aggregator->texts.items[number];
}

const char *vs_aggregator_file(struct vs_aggregator *aggregator, const char *path)
{
    if (path && aggregator->file_count >= VS_MOST_FILES && !vs_index_has(&aggregator->text_index, path, strlen(path))) {
        aggregator->files_merged = true;
        path = "[other files]";
    }
    size_t before = aggregator->texts.count;
    const char *kept = vs_aggregator_text(aggregator, path);
    aggregator->file_count += aggregator->texts.count - before;
    return kept;
}

const struct vs_stack *vs_aggregator_stack(struct vs_aggregator *aggregator, const struct vs_location **locations,
                                           size_t count)
{
    if (!count)
        return NULL;
    struct vs_profile *profile = aggregator->profile;
    size_t number = vs_index_bytes(&aggregator->stack_index, locations, count * sizeof *locations);
    if (number == aggregator->stacks.count) {
        struct vs_stack *stack = VS_NEW(profile->arena, struct vs_stack);
        *stack = (struct vs_stack){vs_arena_copy(profile->arena, locations, count, sizeof *locations), count};
        VS_APPEND(profile->arena, &profile->stacks, stack);
        VS_PUSH(&aggregator->stacks, stack);
    }
    return aggregator->stacks.items[number];
}

static struct vs_profile_thread *new_thread(struct vs_profile *profile, struct vs_id id, const char *process_name,
                                            const char *thread_name)
{
    struct vs_profile_thread *thread = VS_NEW(profile->arena, struct vs_profile_thread);
    *thread = (struct vs_profile_thread){
        .pid = id.pid, .tid = id.tid, .process_name = process_name, .thread_name = thread_name};
    VS_APPEND(profile->arena, &profile->threads, thread);
    return thread;
}

struct vs_profile_thread *vs_aggregator_thread(struct vs_aggregator *aggregator, struct vs_id id,
                                               const char *process_name, const char *thread_name)
{
    if (aggregator->profile->threads.count < VS_MOST_THREADS)
        return new_thread(aggregator->profile, id, process_name, thread_name);

    /* First the threads of a process are lumped together, then the processes of a name. */
    uintptr_t key[] = {(uintptr_t)id.pid, (uintptr_t)process_name};
    if (aggregator->overflows.count >= VS_MOST_THREADS && !vs_index_has(&aggregator->overflow_index, key, sizeof key))
        key[0] = 0;
    size_t number = vs_index_bytes(&aggregator->overflow_index, key, sizeof key);
    if (number == aggregator->overflows.count)
        VS_PUSH(&aggregator->overflows,
                new_thread(aggregator->profile, (struct vs_id){.pid = (pid_t)key[0]}, process_name, "[other threads]"));
    return aggregator->overflows.items[number];
}

static struct vs_tally *tally_for(struct vs_aggregator *aggregator, const struct vs_event *event)
{
    const uintptr_t key[] = {(uintptr_t)event->thread, (uintptr_t)event->stack,    (uintptr_t)event->syscall,
                             (uintptr_t)event->file,   (uintptr_t)event->function, (uintptr_t)event->cpu};
    size_t number = vs_index_bytes(&aggregator->tally_index, key, sizeof key);
    if (number < aggregator->tallies.count)
        return aggregator->tallies.items[number];

    struct vs_profile *profile = aggregator->profile;
    struct vs_tally *tally = VS_NEW(profile->arena, struct vs_tally);
    *tally = (struct vs_tally){
        .thread = event->thread,
        .stack = event->stack,
        .cpu = event->cpu,
        .syscall = event->syscall,
        .file = event->file,
        .function = event->function,
    };
    if (vs_profile_is_count(profile))
        tally->histogram = vs_arena_alloc(profile->arena, VS_HISTOGRAM_BUCKETS, sizeof *tally->histogram);
    VS_APPEND(profile->arena, &profile->tallies, tally);
    VS_PUSH(&aggregator->tallies, tally);
    return tally;
}

static uint32_t saturating_sum(uint64_t a, uint64_t b)
{
    return (uint32_t)VS_MIN(a + b, (uint64_t)UINT32_MAX);
}

static void widen_slices(struct vs_profile *profile)
{
    VS_EACH (thread, &profile->threads) {
        uint32_t *timeline = (*thread)->timeline;
        for (size_t i = 0; i < VS_TIMELINE_SLICES; i++)
            timeline[i] = i < VS_TIMELINE_SLICES / 2 ? saturating_sum(timeline[2 * i], timeline[2 * i + 1]) : 0;
    }
    profile->slice_ns *= 2;
}

static size_t bucket_of(uint64_t latency)
{
    size_t bucket = latency ? 63 - (size_t)__builtin_clzll(latency) : 0;
    return VS_MIN(bucket, (size_t)VS_HISTOGRAM_BUCKETS - 1);
}

void vs_aggregator_add(struct vs_aggregator *aggregator, const struct vs_event *event)
{
    struct vs_profile *profile = aggregator->profile;
    struct vs_tally *tally = tally_for(aggregator, event);
    tally->count += event->weight;
    tally->errors += event->failed;
    profile->total += event->weight;
    if (tally->histogram && event->latency >= 0) {
        tally->time_ns += (uint64_t)event->latency;
        tally->histogram[bucket_of((uint64_t)event->latency)]++;
    }

    /* With its sleep, every thread of a wall-clock profile would have the same flat timeline. */
    if (profile->kind == VS_PROFILE_WALL && event->cpu == VS_UNKNOWN)
        return;
    int64_t offset = VS_MAX(event->time - aggregator->began, 0);
    while (offset / profile->slice_ns >= VS_TIMELINE_SLICES)
        widen_slices(profile);
    uint32_t *slice = &event->thread->timeline[offset / profile->slice_ns];
    *slice = saturating_sum(*slice, event->weight);
}
