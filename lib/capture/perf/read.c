/*
 * Merges the rings into one stream.
 *
 * A thread has finished writing one record before it takes the time of its next. So if the horizon is chosen before
 * the rings are looked at, all that led up to a record from before the horizon is in them already.
 */
#include "perf.h"
#include "vstack/base/hash.h"

#include <poll.h>
#include <string.h>

/* The one event, for each role and CPU, that a thread's records are taken from. */
struct vs_listener {
    UT_hash_handle hh;
    pid_t tid;
    uint64_t ids[];
};

/* A ring, as an item of a heap that is ordered by the time of its oldest record. */
struct queued {
    int64_t time;
    struct vs_ring *ring;
};

void vs_perf_wait(struct vs_perf *perf, int64_t duration)
{
    VS_AUTOFREE struct pollfd *fds = vs_calloc(perf->rings.count, sizeof *fds);
    for (size_t i = 0; i < perf->rings.count; i++)
        fds[i] = (struct pollfd){.fd = perf->rings.items[i].fd, .events = POLLIN};
    struct timespec timeout = vs_timespec(duration);
    ppoll(fds, perf->rings.count, &timeout, NULL);
}

static const struct vs_perf_event *find_event(const struct vs_perf *perf, uint64_t id)
{
    size_t low = 0, high = perf->events.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (perf->events.items[middle].id == id)
            return &perf->events.items[middle];
        if (perf->events.items[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool is_echo(struct vs_perf *perf, const struct vs_ring *ring, uint64_t id, const struct vs_perf_record *record)
{
    struct vs_listener *listener;
    HASH_FIND_INT(perf->listeners, &record->tid, listener);
    if (listener && record->type == VS_PERF_EXIT) {
        HASH_DEL(perf->listeners, listener);
        free(listener);
    }
    if (record->type != VS_PERF_SAMPLE)
        return false; /* sideband records that come twice change nothing */
    if (!listener) {
        listener = vs_calloc(1, sizeof *listener + VS_PERF_ROLES * perf->cpus.count * sizeof id);
        listener->tid = record->tid;
        HASH_ADD_INT(perf->listeners, tid, listener);
    }
    size_t cpu_index = (size_t)(ring - perf->rings.items) % perf->cpus.count;
    uint64_t *chosen = &listener->ids[cpu_index * VS_PERF_ROLES + record->role];
    if (!*chosen)
        *chosen = id;
    return *chosen != id;
}

void vs_perf_free_listeners(struct vs_perf *perf)
{
    VS_HASH_FREE(perf->listeners);
}

static void deliver(struct vs_perf *perf, struct vs_ring *ring, struct perf_event_header *header,
                    vs_perf_reader *reader, void *context)
{
    uint64_t id;
    int64_t time;
    const struct vs_perf_event *event = vs_perf_peek(header, header->size, &id, &time) ? find_event(perf, id) : NULL;
    if (!event)
        return;
    /* Only the ring's first page may be written to, and parsing changes the path of a mapping. */
    if (header->type == PERF_RECORD_MMAP2)
        header = memmove(perf->spare, header, header->size);

    struct vs_perf_record record;
    if (!vs_perf_parse(&perf->sources[event->role], header, header->size, &record))
        return;
    record.role = event->role;
    record.cpu = ring->cpu;
    if (record.type == VS_PERF_LOST)
        ring->lost += record.lost;
    if (!perf->may_overlap || !is_echo(perf, ring, id, &record))
        reader(context, &record);
}

/* INT64_MAX if the ring is empty. */
static int64_t time_of(const struct perf_event_header *header)
{
    uint64_t id;
    int64_t time = 0;
    if (!header)
        return INT64_MAX;
    vs_perf_peek(header, header->size, &id, &time);
    return time;
}

static void sink(struct queued *heap, size_t count, size_t index)
{
    for (size_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && heap[child + 1].time < heap[child].time;
        if (heap[index].time <= heap[child].time)
            return;
        struct queued swapped = heap[index];
        heap[index] = heap[child];
        heap[child] = swapped;
    }
}

void vs_perf_read(struct vs_perf *perf, int64_t horizon, vs_perf_reader *reader, void *context)
{
    size_t count = perf->rings.count;
    VS_AUTOFREE struct queued *heap = vs_calloc(count, sizeof *heap);
    for (size_t i = count; i-- > 0;) {
        struct vs_ring *ring = &perf->rings.items[i];
        vs_ring_sync(ring);
        heap[i] = (struct queued){time_of(vs_ring_peek(ring, perf->spare)), ring};
        sink(heap, count, i);
    }

    while (count && heap->time < horizon) {
        struct vs_ring *ring = heap->ring;
        struct perf_event_header *header = vs_ring_peek(ring, perf->spare);
        size_t size = header->size;
        deliver(perf, ring, header, reader, context);
        ring->tail += size;
        /* The kernel writes to the same cache line with each record, so this is done only now and then. */
        if (ring->tail - ring->released >= ring->size / 16)
            vs_ring_sync(ring);
        heap->time = time_of(vs_ring_peek(ring, perf->spare));
        sink(heap, count, 0);
    }
    VS_EACH (ring, &perf->rings)
        vs_ring_sync(ring);
}
