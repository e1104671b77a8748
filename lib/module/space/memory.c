/* Reading a target's memory without ever making it wait. */
#include "address_space.h"

#include <unistd.h>

enum {
    PAGES_AT_ONCE = 256
};
#define PAGE_PRESENT (UINT64_C(1) << 63)

/* How many bytes from this address on are in memory. To fault another page in, we would hold the target's mmap lock
 * for as long as the server takes. */
static size_t resident_size(struct vs_address_space *space, uint64_t address, size_t size)
{
    int pagemap = vs_space_handle(space, VS_HANDLE_PAGEMAP);
    uint64_t entries[PAGES_AT_ONCE], page_size = getpagesize(), first = address / page_size;
    size_t wanted = VS_MIN((address + size - 1) / page_size - first + 1, (uint64_t)PAGES_AT_ONCE);
    ssize_t length = pagemap < 0 ? -1 : pread(pagemap, entries, wanted * sizeof *entries, first * sizeof *entries);
    size_t present = 0;
    while (length > 0 && present < length / sizeof *entries && entries[present] & PAGE_PRESENT)
        present++;
    return present ? VS_MIN(size, (first + present) * page_size - address) : 0;
}

/* Reads no further than the end of one mapping. */
static size_t read_live(struct vs_address_space *space, uint64_t address, void *buffer, size_t size)
{
    const struct vs_mapping *mapping = vs_space_mapping(space, address);
    if (!mapping) {
        __atomic_store_n(&space->read_unmapped, true, __ATOMIC_RELAXED);
        return 0;
    }
    struct vs_backing backing = vs_space_backing(space, mapping);
    VS_PROCESS_STEP(step, space->modules->watchdog, "reading the memory", space->pid);
    if (step.banned || backing.device)
        return 0;
    size = VS_MIN(size, mapping->end - address);
    if (backing.remote)
        size = resident_size(space, address, size);
    int mem = size ? vs_space_handle(space, VS_HANDLE_MEM) : -1;
    ssize_t length = mem < 0 ? -1 : pread(mem, buffer, size, (off_t)address);
    return length < 0 ? 0 : (size_t)length;
}

static size_t read_held(struct vs_address_space *space, uint64_t address, void *buffer, size_t size)
{
    if (vs_space_is_live(space))
        return read_live(space, address, buffer, size);
    return space->core.memory.read(space->core.memory.context, address, buffer, size);
}

size_t vs_space_read(struct vs_address_space *space, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0, length;
    size = VS_MIN(size, UINT64_MAX - address);
    while (done < size && (length = read_held(space, address + done, (uint8_t *)buffer + done, size - done)))
        done += length;
    return done;
}

size_t vs_space_read_mapped(struct vs_address_space *space, const struct vs_mapping *mapping, uint64_t offset,
                            void *buffer, size_t size)
{
    size_t index = vs_space_seek(space, mapping->start);
    size_t past = VS_MIN(index + VS_NEIGHBOURS + 1, space->regions.count);
    for (size_t i = index - VS_MIN(index, (size_t)VS_NEIGHBOURS); i < past; i++) {
        const struct vs_mapping *other = &space->regions.items[i]->mapping;
        uint64_t into = offset - other->offset, extent = other->end - other->start;
        if (!vs_mapping_same_file(other, mapping) || other->writable || into >= extent)
            continue;
        size_t length = vs_space_read(space, other->start + into, buffer, VS_MIN(size, extent - into));
        if (length)
            return length;
    }
    return 0;
}
