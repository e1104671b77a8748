/* Reading running threads from one perf sample each, which they cannot notice. */
#include "capture/stack_copy.h"
#include "vstack/capture/perf.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_GAP (1 * VS_MS)

enum {
    MOST_AT_ONCE = 256
};

static void keep_sight(struct vs_reading *reading, const struct vs_perf_sight *sight)
{
    const struct vs_live *live = reading->live;
    if (sight->arch != live->arch)
        return;
    bool usable = sight->stack_size && !vs_space_sigreturn_at(live->space, sight->regs.pc);
    reading->sighting = usable ? VS_SEEN_SAMPLED : VS_SEEN_RUNNING;
    if (!usable)
        return;
    uint8_t *bytes = memcpy(vs_realloc(NULL, sight->stack_size, 1), sight->stack, sight->stack_size);
    reading->regs = sight->regs;
    reading->point.number = -1;
    reading->stack.pieces[0] = (struct vs_stack_piece){sight->regs.value[live->arch->sp], sight->stack_size, bytes};
    reading->stack.count = 1;
    reading->pthread = vs_find_pthread(reading);
}

/* Returns whether the thread is dealt with. One that gets no CPU has mostly gone to sleep, and is read there. */
static bool collect(struct vs_reading *reading, struct vs_perf_glimpse *glimpse, bool look_asleep)
{
    struct vs_perf_sight sight;
    if (vs_perf_glimpse_take(glimpse, &sight)) {
        keep_sight(reading, &sight);
        return true;
    }
    if (!look_asleep)
        return false;
    vs_read_sleeper(reading);
    if (reading->sighting != VS_SEEN_RUNNING)
        return true;
    reading->sighting = VS_SEEN_STARVED;
    return false;
}

static void sample_together(struct vs_reading *readings, size_t count, int64_t delay, int64_t until)
{
    struct vs_perf_glimpse *glimpses[MOST_AT_ONCE];
    struct pollfd events[MOST_AT_ONCE];
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        glimpses[i] = vs_perf_glimpse_start(readings[i].tid, delay);
        events[i] = (struct pollfd){glimpses[i] ? vs_perf_glimpse_descriptor(glimpses[i]) : -1, POLLIN, 0};
        left += glimpses[i] != NULL;
    }
    while (left) {
        struct timespec gap = vs_timespec(LOOK_GAP);
        bool quiet = ppoll(events, count, &gap, NULL) == 0, late = vs_now() >= until;
        for (size_t i = 0; i < count; i++) {
            if (!glimpses[i] || !(collect(&readings[i], glimpses[i], quiet || late || events[i].revents) || late))
                continue;
            vs_perf_glimpse_free(glimpses[i]);
            glimpses[i] = NULL;
            events[i].fd = -1;
            left--;
        }
    }
}

void vs_read_samples(struct vs_reading *readings, size_t count, int64_t delay, int64_t patience)
{
    for (size_t i = 0; i < count; i++)
        readings[i].sighting = VS_SEEN_UNSAMPLED;
    int64_t until = vs_now() + patience;
    for (size_t done = 0; done < count; done += MOST_AT_ONCE)
        sample_together(readings + done, VS_MIN(count - done, (size_t)MOST_AT_ONCE), delay, until);
}
