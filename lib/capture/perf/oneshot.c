/* One sample of one thread. */
#include "perf.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum {
    RING_SIZE = 1 << 16
};

struct vs_perf_oneshot {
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

struct vs_perf_oneshot *vs_perf_oneshot_start(pid_t tid, int64_t delay)
{
    struct vs_perf_oneshot *oneshot = vs_calloc(1, sizeof *oneshot);
    oneshot->source = (struct vs_perf_source){
        .trigger = VS_PERF_CLOCK,
        .config = (uint64_t)delay,
        .kernel = true,
        .registers = VS_PERF_ALL_REGISTERS,
        .stack_size = VS_PERF_MOST_STACK,
    };
    oneshot->fd = open_clock(&oneshot->source, tid);
    if (oneshot->fd == -EACCES) {
        oneshot->source.kernel = false;
        oneshot->fd = open_clock(&oneshot->source, tid);
    }
    /* "Refresh" starts the clock for just one tick. */
    if (oneshot->fd >= 0 && vs_ring_map(&oneshot->ring, oneshot->fd, RING_SIZE) == 0 &&
        ioctl(oneshot->fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
        return oneshot;
    vs_perf_oneshot_free(oneshot);
    return NULL;
}

int vs_perf_oneshot_descriptor(const struct vs_perf_oneshot *oneshot)
{
    return oneshot->fd;
}

bool vs_perf_oneshot_take(struct vs_perf_oneshot *oneshot, struct vs_oneshot_sample *sample)
{
    vs_ring_sync(&oneshot->ring);
    /* The first record of a fresh ring cannot wrap round. */
    struct perf_event_header *header = vs_ring_peek(&oneshot->ring, NULL);
    struct vs_perf_record record;
    if (!header || header->type != PERF_RECORD_SAMPLE ||
        !vs_perf_parse(&oneshot->source, header, header->size, &record) || !vs_perf_registers(&record, &sample->regs))
        return false;
    sample->arch = record.sample.arch;
    sample->stack = record.sample.stack;
    sample->stack_size = record.sample.stack ? record.sample.stack_size : 0;
    return true;
}

void vs_perf_oneshot_free(struct vs_perf_oneshot *oneshot)
{
    if (!oneshot)
        return;
    vs_ring_unmap(&oneshot->ring);
    vs_close_at(&oneshot->fd);
    free(oneshot);
}
