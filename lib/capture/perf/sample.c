/* Reading running threads from one perf sample each, which they cannot notice. A sample holds the registers and the top
 * of the stack, up to the first page that is not in memory. Inside the kernel, one is taken only with privilege. */
#include "capture/bpf/stack_pieces.h"
#include "capture/stack_copy.h"
#include "perf.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LOOK_GAP (1 * VS_MS)
/* A clock ticks until it is closed, and a faster one would leave the thread little time between interrupts. */
#define SHORTEST_TICK (100 * VS_US)
#define LONGEST_IN_KERNEL (50 * VS_MS) /* of a thread's CPU time, in which a tick must meet its own code */

enum {
    MOST_AT_ONCE = 256,
    RING_SIZE = 1 << 16 /* holds one sample, so that later ticks copy nothing */
};

struct oneshot {
    struct vs_perf_source source;
    struct vs_ring ring;
    struct vs_bpf_pieces further;
};

static int open_clock(struct vs_perf_source *source, pid_t tid)
{
    struct perf_event_attr attributes = vs_perf_attributes(source);
    attributes.wakeup_events = 1;
    /* Room in the ring is for the stack, and the kernel's call chain is of no use here. */
    attributes.exclude_callchain_kernel = true;
    return vs_perf_open(&attributes, tid, -1);
}

static void end_oneshot(struct oneshot *oneshot, int *fd)
{
    vs_ring_unmap(&oneshot->ring);
    vs_close_at(fd);
    vs_bpf_pieces_close(&oneshot->further);
}

/* Returns a disabled clock, which becomes readable once the thread has run for `delay`; negative if none can be had. */
static int open_oneshot(struct oneshot *oneshot, const struct vs_thread_copy *copy, int64_t delay)
{
    *oneshot = (struct oneshot){.further = vs_bpf_pieces_open(copy)};
    bool with_pieces = oneshot->further.program >= 0;
    int64_t tick = with_pieces ? SHORTEST_TICK : VS_MAX(delay, SHORTEST_TICK);
    oneshot->source = (struct vs_perf_source){VS_PERF_CLOCK, (uint64_t)tick, .kernel = !with_pieces,
                                              .registers = VS_PERF_ALL_REGISTERS, .stack_size = VS_PERF_MOST_STACK};
    int fd = open_clock(&oneshot->source, copy->tid);
    if (fd == -EACCES) {
        oneshot->source.kernel = false;
        fd = open_clock(&oneshot->source, copy->tid);
    }
    if (fd >= 0 && with_pieces) /* if this fails, the sample comes without them */
        ioctl(fd, PERF_EVENT_IOC_SET_BPF, oneshot->further.program);
    if (fd >= 0 && vs_ring_map(&oneshot->ring, fd, RING_SIZE) == 0)
        return fd;
    end_oneshot(oneshot, &fd);
    return -1;
}

static void keep_sample(struct vs_thread_copy *copy, struct oneshot *oneshot, const struct vs_perf_record *record,
                        const struct vs_regs *regs)
{
    const struct vs_live_process *live = copy->live;
    if (record->sample.arch != live->arch)
        return;
    size_t size = record->sample.stack ? record->sample.stack_size : 0;
    copy->result = size ? VS_READ_SAMPLED : VS_READ_RUNNING;
    if (!size)
        return;
    uint8_t *bytes = memcpy(vs_realloc(NULL, size, 1), record->sample.stack, size);
    copy->regs = *regs;
    copy->point.number = -1;
    copy->stack.pieces[0] = (struct vs_stack_piece){regs->value[live->arch->sp], size, bytes};
    copy->stack.count = 1;
    vs_bpf_pieces_take(&oneshot->further, &copy->stack);
    copy->pthread = vs_find_pthread(copy);
}

/* This may open a file on a hung mount, where the worker cannot be killed. So no clock must be left by then. */
static void drop_sample_in_sigreturn(struct vs_thread_copy *copy)
{
    if (copy->result != VS_READ_SAMPLED || !vs_space_sigreturn_at(copy->live->space, copy->regs.pc))
        return;
    vs_thread_copy_free(copy);
    copy->result = VS_READ_RUNNING;
}

static bool stays_in_kernel(const struct oneshot *oneshot)
{
    uint64_t ran;
    return oneshot->further.program >= 0 && read(oneshot->ring.fd, &ran, sizeof ran) == sizeof ran &&
           ran > LONGEST_IN_KERNEL;
}

/* Returns whether the thread is dealt with. One that gets no CPU has mostly gone to sleep, and is read there. */
static bool collect(struct vs_thread_copy *copy, struct oneshot *oneshot, bool look_asleep)
{
    vs_ring_sync(&oneshot->ring);
    /* The first record of a fresh ring cannot wrap round. */
    struct perf_event_header *header = vs_ring_peek(&oneshot->ring, NULL);
    struct vs_perf_record record;
    struct vs_regs regs;
    if (header && header->type == PERF_RECORD_SAMPLE &&
        vs_perf_parse(&oneshot->source, header, header->size, &record) && vs_perf_registers(&record, &regs)) {
        keep_sample(copy, oneshot, &record, &regs);
        return true;
    }
    if (!look_asleep)
        return false;
    vs_read_sleeper(copy);
    if (copy->result != VS_READ_RUNNING)
        return true;
    copy->result = stays_in_kernel(oneshot) ? VS_READ_UNSAMPLED : VS_READ_STARVED;
    return copy->result == VS_READ_UNSAMPLED;
}

static void sample_together(struct vs_thread_copy *copies, size_t count, int64_t delay, int64_t until)
{
    VS_AUTOFREE struct oneshot *oneshots = vs_calloc(count, sizeof *oneshots);
    struct pollfd events[MOST_AT_ONCE];
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        events[i] = (struct pollfd){open_oneshot(&oneshots[i], &copies[i], delay), POLLIN, 0};
        left += events[i].fd >= 0;
    }
    /* PERF_EVENT_IOC_REFRESH would let each tick only once, but that hangs the whole machine on many releases of Linux
     * 6.16 and 6.17: the timer's handler waits for itself to end (kernel commits 18dbcbfabfff and eb3182ef0405). */
    for (size_t i = 0; i < count; i++)
        if (events[i].fd >= 0)
            ioctl(events[i].fd, PERF_EVENT_IOC_ENABLE, 0);
    while (left) {
        struct timespec gap = vs_timespec(LOOK_GAP);
        bool quiet = ppoll(events, count, &gap, NULL) == 0, late = vs_now() >= until;
        for (size_t i = 0; i < count; i++) {
            if (events[i].fd < 0 || !(collect(&copies[i], &oneshots[i], quiet || late || events[i].revents) || late))
                continue;
            end_oneshot(&oneshots[i], &events[i].fd);
            left--;
        }
    }
}

void vs_read_samples(struct vs_thread_copy *copies, size_t count, const struct vs_read_terms *terms)
{
    for (size_t i = 0; i < count; i++)
        copies[i].result = VS_READ_UNSAMPLED;
    int64_t until = vs_now() + terms->timeout;
    for (size_t done = 0; done < count; done += MOST_AT_ONCE)
        sample_together(copies + done, VS_MIN(count - done, (size_t)MOST_AT_ONCE), terms->sample_delay, until);
    for (size_t i = 0; i < count; i++)
        drop_sample_in_sigreturn(&copies[i]);
}
