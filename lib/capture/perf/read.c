/*
 * Merges the rings into one stream.
 *
 * A thread has finished writing one record before it takes the time of its next. So if the horizon is chosen before
 * the rings are looked at, all that led up to a record from before the horizon is in them already.
 */
#include "perf.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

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

static int compare_id(const void *id, const void *event)
{
    return VS_COMPARE(*(const uint64_t *)id, ((const struct vs_perf_event *)event)->id);
}

static bool is_duplicate(struct vs_perf *perf, const struct vs_ring *ring, uint64_t id,
                         const struct vs_perf_record *record)
{
    struct vs_chosen_events *chosen;
    HASH_FIND_INT(perf->chosen_events, &record->tid, chosen);
    if (chosen && record->type == VS_PERF_EXIT) {
        HASH_DEL(perf->chosen_events, chosen);
        free(chosen);
    }
    if (record->type != VS_PERF_SAMPLE)
        return false; /* sideband records that come twice change nothing */
    if (!chosen) {
        chosen = vs_calloc(1, sizeof *chosen + VS_PERF_ROLES * perf->cpus.count * sizeof id);
        chosen->tid = record->tid;
        HASH_ADD_INT(perf->chosen_events, tid, chosen);
    }
    size_t cpu_index = (size_t)(ring - perf->rings.items) % perf->cpus.count;
    uint64_t *first = &chosen->ids[cpu_index * VS_PERF_ROLES + record->role];
    if (!*first)
        *first = id;
    return *first != id;
}

static void deliver(struct vs_perf *perf, struct vs_ring *ring, struct perf_event_header *header,
                    vs_perf_reader *reader, void *context)
{
    uint64_t id;
    int64_t time;
    if (!perf->events.count || !vs_perf_peek(header, header->size, &id, &time))
        return;
    const struct vs_perf_event *event = bsearch(&id, perf->events.items, perf->events.count, sizeof *event, compare_id);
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
    if (!perf->may_overlap || !is_duplicate(perf, ring, id, &record))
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

static void sift_down(struct queued *heap, size_t count, size_t index)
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
        sift_down(heap, count, i);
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
        sift_down(heap, count, 0);
    }
    VS_EACH (ring, &perf->rings)
        vs_ring_sync(ring);
}
