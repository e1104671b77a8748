/* One sample of one thread. */
#include "perf_internal.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
    RING_SIZE = 1 << 16,
    PERIOD = 20 * VS_US
};

static int open_clock(struct vs_perf_source *source, pid_t tid)
{
    struct perf_event_attr attributes = vs_perf_attributes(source);
    attributes.wakeup_events = 1;
    /* Room in the ring is for the stack, and the kernel's call chain is of no use here. */
    attributes.exclude_callchain_kernel = true;
    return vs_perf_open(&attributes, tid, -1);
}

static bool take_sample(struct vs_ring *ring, const struct vs_perf_source *source, void *stack,
                        struct vs_perf_glimpse *glimpse)
{
    vs_ring_sync(ring);
    /* The first record of a fresh ring cannot wrap round. */
    struct perf_event_header *header = vs_ring_peek(ring, NULL);
    struct vs_perf_record record;
    if (!header || header->type != PERF_RECORD_SAMPLE || !vs_perf_parse(source, header, header->size, &record) ||
        !vs_perf_registers(&record, &glimpse->regs))
        return false;
    glimpse->arch = record.sample.arch;
    glimpse->stack_size = record.sample.stack_size;
    if (record.sample.stack)
        memcpy(stack, record.sample.stack, record.sample.stack_size);
    return true;
}

int vs_perf_glimpse(pid_t tid, int64_t patience, void *stack, struct vs_perf_glimpse *glimpse)
{
    struct vs_perf_source source = {
        .trigger = VS_PERF_CLOCK,
        .config = PERIOD,
        .kernel = true,
        .registers = VS_PERF_ALL_REGISTERS,
        .stack_size = VS_PERF_MOST_STACK,
    };
    VS_AUTOCLOSE int fd = open_clock(&source, tid);
    if (fd == -EACCES) {
        source.kernel = false;
        fd = open_clock(&source, tid);
    }
    VS_CLEANUP(vs_ring_unmap) struct vs_ring ring = {0};
    /* "Refresh" starts the clock for just one tick. */
    if (fd < 0 || vs_ring_map(&ring, fd, RING_SIZE) < 0 || ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) < 0)
        return -EPERM;
    struct timespec timeout = vs_timespec(patience);
    ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &timeout, NULL);
    return take_sample(&ring, &source, stack, glimpse) ? 0 : -ETIMEDOUT;
}
