/* Sums up a thread's samples in a fixed amount of memory. */
#include "samples.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SAMPLES = 4, /* for a spin */
    LOOP_BYTES = 64,
};

/* A new function takes over the place and count of the rarest, which never displaces one that is truly hot. */
static void count_function(struct vs_function_counts *counts, const char *name)
{
    size_t place = 0;
    for (size_t i = 0; i < VS_COUNTED_FUNCTIONS; i++) {
        if (vs_same_text(counts->items[i].name, name)) {
            counts->items[i].count++;
            return;
        }
        if (counts->items[i].count < counts->items[place].count)
            place = i;
    }
    free(counts->items[place].name);
    counts->items[place].name = vs_strdup(name);
    counts->items[place].count++;
}

const char *vs_hottest_function(const struct vs_function_counts *counts)
{
    size_t hottest = 0;
    for (size_t i = 1; i < VS_COUNTED_FUNCTIONS; i++)
        if (counts->items[i].count > counts->items[hottest].count)
            hottest = i;
    return counts->items[hottest].name;
}

static void clear_counts(struct vs_function_counts *counts)
{
    for (size_t i = 0; i < VS_COUNTED_FUNCTIONS; i++)
        free(counts->items[i].name);
    *counts = (struct vs_function_counts){0};
}

static bool is_in(const struct vs_location *location, const char *part_of_name)
{
    return location->function && strcasestr(location->function, part_of_name);
}

/* Returns false, and leaves the loop as it is, if the sample lies outside it. */
static bool extend_loop(struct vs_loop *loop, const struct vs_thread *thread)
{
    const struct vs_frame *top = thread->frames.items;
    if (vs_same_text(thread->syscall.name, "sched_yield") || is_in(top->location, "sched_yield")) {
        loop->yields = true;
    } else if (!top->location->plt_target && !is_in(top->location, "spin_lock") && !is_in(top->location, "spinlock") &&
               !is_in(top->location, "spin_delay")) {
        uint64_t caller = thread->frames.count > 1 ? top[1].pc : 0;
        uint64_t lowest = VS_MIN(loop->lowest ?: top->pc, top->pc), highest = VS_MAX(loop->highest, top->pc);
        if ((loop->caller && loop->caller != caller) || highest - lowest > LOOP_BYTES)
            return false;
        *loop = (struct vs_loop){loop->samples, lowest, highest, caller, loop->yields};
    }
    loop->samples++;
    return true;
}

void vs_samples_add(struct vs_samples *samples, const struct vs_thread *thread)
{
    if (!extend_loop(&samples->loop, thread)) {
        samples->loop = (struct vs_loop){0};
        extend_loop(&samples->loop, thread);
    }
    if (samples->loop.samples == 1) {
        clear_counts(&samples->in_loop);
        clear_counts(&samples->keys_in_loop);
    }
    const char *key = vs_location_fingerprint_name(thread->frames.items->location);
    if (key)
        count_function(&samples->keys_in_loop, key);
    const char *function = thread->frames.items->location->function;
    if (function) {
        count_function(&samples->overall, function);
        count_function(&samples->in_loop, function);
    }
}

/* A loop around any other system call is always seen at the same instruction too, but gets work done. */
bool vs_loop_is_spin(const struct vs_loop *loop, uint64_t user_time, uint64_t system_time)
{
    return loop->samples >= FEWEST_SAMPLES && (!loop->highest || loop->yields || 4 * system_time < user_time);
}

void vs_samples_free(struct vs_samples *samples)
{
    clear_counts(&samples->overall);
    clear_counts(&samples->keys_in_loop);
    clear_counts(&samples->in_loop);
}
