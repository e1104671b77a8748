/* One sample of one thread. */
#include "perf.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    RING_SIZE = 1 << 16
};

struct vs_perf_glimpse {
    struct vs_perf_source source;
    int fd;
    struct vs_ring ring;
};

static int open_clock(struct vs_perf_source *source, pid_t tid)
{
    struct perf_event_attr attributes = vs_perf_attributes(source);
    attributes.wakeup_events = 1;
    /* Room in the ring is for the stack, and the kernel's call chain is of no use here. */
    attributes.exclude_callchain_kernel = true;
    return vs_perf_open(&attributes, tid, -1);
}

struct vs_perf_glimpse *vs_perf_glimpse_start(pid_t tid, int64_t delay)
{
    struct vs_perf_glimpse *glimpse = vs_calloc(1, sizeof *glimpse);
    glimpse->source = (struct vs_perf_source){
        .trigger = VS_PERF_CLOCK,
        .config = (uint64_t)delay,
        .kernel = true,
        .registers = VS_PERF_ALL_REGISTERS,
        .stack_size = VS_PERF_MOST_STACK,
    };
    glimpse->fd = open_clock(&glimpse->source, tid);
    if (glimpse->fd == -EACCES) {
        glimpse->source.kernel = false;
        glimpse->fd = open_clock(&glimpse->source, tid);
    }
    /* "Refresh" starts the clock for just one tick. */
    if (glimpse->fd >= 0 && vs_ring_map(&glimpse->ring, glimpse->fd, RING_SIZE) == 0 &&
        ioctl(glimpse->fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
        return glimpse;
    vs_perf_glimpse_free(glimpse);
    return NULL;
}

int vs_perf_glimpse_descriptor(const struct vs_perf_glimpse *glimpse)
{
    return glimpse->fd;
}

bool vs_perf_glimpse_take(struct vs_perf_glimpse *glimpse, struct vs_perf_sight *sight)
{
    vs_ring_sync(&glimpse->ring);
    /* The first record of a fresh ring cannot wrap round. */
    struct perf_event_header *header = vs_ring_peek(&glimpse->ring, NULL);
    struct vs_perf_record record;
    if (!header || header->type != PERF_RECORD_SAMPLE ||
        !vs_perf_parse(&glimpse->source, header, header->size, &record) || !vs_perf_registers(&record, &sight->regs))
        return false;
    sight->arch = record.sample.arch;
    sight->stack = record.sample.stack;
    sight->stack_size = record.sample.stack ? record.sample.stack_size : 0;
    return true;
}

void vs_perf_glimpse_free(struct vs_perf_glimpse *glimpse)
{
    if (!glimpse)
        return;
    vs_ring_unmap(&glimpse->ring);
    vs_close_at(&glimpse->fd);
    free(glimpse);
}
