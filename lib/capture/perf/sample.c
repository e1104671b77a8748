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

static void keep_sample(struct vs_thread_copy *copy, const struct vs_oneshot_sample *sample)
{
    const struct vs_live_process *live = copy->live;
    if (sample->arch != live->arch)
        return;
    bool usable = sample->stack_size && !vs_space_sigreturn_at(live->space, sample->regs.pc);
    copy->result = usable ? VS_READ_SAMPLED : VS_READ_RUNNING;
    if (!usable)
        return;
    uint8_t *bytes = memcpy(vs_realloc(NULL, sample->stack_size, 1), sample->stack, sample->stack_size);
    copy->regs = sample->regs;
    copy->point.number = -1;
    copy->stack.pieces[0] = (struct vs_stack_piece){sample->regs.value[live->arch->sp], sample->stack_size, bytes};
    copy->stack.count = 1;
    copy->pthread = vs_find_pthread(copy);
}

/* Returns whether the thread is dealt with. One that gets no CPU has mostly gone to sleep, and is read there. */
static bool collect(struct vs_thread_copy *copy, struct vs_perf_oneshot *oneshot, bool look_asleep)
{
    struct vs_oneshot_sample sample;
    if (vs_perf_oneshot_take(oneshot, &sample)) {
        keep_sample(copy, &sample);
        return true;
    }
    if (!look_asleep)
        return false;
    vs_read_sleeper(copy);
    if (copy->result != VS_READ_RUNNING)
        return true;
    copy->result = VS_READ_STARVED;
    return false;
}

static void sample_together(struct vs_thread_copy *copies, size_t count, int64_t delay, int64_t until)
{
    struct vs_perf_oneshot *oneshots[MOST_AT_ONCE];
    struct pollfd events[MOST_AT_ONCE];
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        oneshots[i] = vs_perf_oneshot_start(copies[i].tid, delay);
        events[i] = (struct pollfd){oneshots[i] ? vs_perf_oneshot_descriptor(oneshots[i]) : -1, POLLIN, 0};
        left += oneshots[i] != NULL;
    }
    while (left) {
        struct timespec gap = vs_timespec(LOOK_GAP);
        bool quiet = ppoll(events, count, &gap, NULL) == 0, late = vs_now() >= until;
        for (size_t i = 0; i < count; i++) {
            if (!oneshots[i] || !(collect(&copies[i], oneshots[i], quiet || late || events[i].revents) || late))
                continue;
            vs_perf_oneshot_free(oneshots[i]);
            oneshots[i] = NULL;
            events[i].fd = -1;
            left--;
        }
    }
}

void vs_read_samples(struct vs_thread_copy *copies, size_t count, int64_t delay, int64_t patience)
{
    for (size_t i = 0; i < count; i++)
        copies[i].result = VS_READ_UNSAMPLED;
    int64_t until = vs_now() + patience;
    for (size_t done = 0; done < count; done += MOST_AT_ONCE)
        sample_together(copies + done, VS_MIN(count - done, (size_t)MOST_AT_ONCE), delay, until);
}
