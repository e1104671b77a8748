/* Reading whole buffers and words from a struct vs_memory. */
#include "vstack/base/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read from targets as they lie in memory");

bool vs_memory_read(const struct vs_memory *memory, uint64_t address, void *buffer, size_t size)
{
    return memory->read(memory->context, address, buffer, size) == size;
}

bool vs_memory_word(const struct vs_memory *memory, uint64_t address, size_t size, uint64_t *value)
{
    *value = 0;
    return vs_memory_read(memory, address, value, VS_MIN(size, sizeof *value));
}
