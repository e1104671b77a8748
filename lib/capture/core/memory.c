/* Reading the memory that a core holds. */
#include "core.h"

#include <string.h>

struct vs_bytes vs_core_at(const struct vs_core_file *file, uint64_t address)
{
    size_t low = 0, high = file->loads.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const GElf_Phdr *load = &file->loads.items[middle];
        uint64_t into = address - load->p_vaddr;
        if (into < load->p_filesz)
            return (struct vs_bytes){file->image.data + load->p_offset + into, load->p_filesz - into};
        if (address < load->p_vaddr)
            high = middle;
        else
            low = middle + 1;
    }
    return (struct vs_bytes){0};
}

size_t vs_core_read(void *file, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    for (struct vs_bytes held; done < size && (held = vs_core_at(file, address + done)).size;) {
        size_t length = VS_MIN(held.size, size - done);
        memcpy((uint8_t *)buffer + done, held.data, length);
        done += length;
    }
    return done;
}

uint64_t vs_core_word(const struct vs_core_file *file, uint64_t address)
{
    uint64_t word;
    return vs_memory_word(&file->core.memory, address, file->core.arch->word_size, &word) ? word : 0;
}

const char *vs_core_string(const struct vs_core_file *file, uint64_t address)
{
    enum {
        LONGEST = 128 << 10 /* what exec allows for one argument */
    };
    struct vs_bytes held = vs_core_at(file, address);
    return held.size && memchr(held.data, 0, VS_MIN(held.size, (size_t)LONGEST)) ? (const char *)held.data : NULL;
}
