/* The buffer through which the kernel hands over records. */
#include "perf.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int vs_ring_map(struct vs_ring *ring, int fd, size_t size)
{
    size_t page_size = (size_t)getpagesize();
    uint8_t *pages = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (pages == MAP_FAILED)
        return -errno;
    *ring = (struct vs_ring){.fd = fd, .page = (void *)pages, .data = pages + page_size, .size = size};
    return 0;
}

void vs_ring_unmap(struct vs_ring *ring)
{
    if (ring->page)
        munmap(ring->page, (size_t)getpagesize() + ring->size);
    ring->page = NULL;
}

void vs_ring_sync(struct vs_ring *ring)
{
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_SEQ_CST);
    ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST);
    ring->released = ring->tail;
}

struct perf_event_header *vs_ring_peek(const struct vs_ring *ring, void *spare)
{
    size_t start = ring->tail & (ring->size - 1), to_end = ring->size - start;
    struct perf_event_header *header = (void *)(ring->data + start);
    if (ring->head == ring->tail || header->size < sizeof *header || header->size > ring->head - ring->tail)
        return NULL;
    if (header->size <= to_end)
        return header;
    memcpy(spare, header, to_end);
    memcpy((uint8_t *)spare + to_end, ring->data, header->size - to_end);
    return spare;
}
