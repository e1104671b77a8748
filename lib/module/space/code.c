/* A target's code, read from its module's file. */
#include "address_space.h"

#include <string.h>

/* A core leaves out what its process could not have changed. */
static size_t read_left_out(struct vs_address_space *space, uint64_t address, void *buffer, size_t size)
{
    const struct vs_mapping *mapping = vs_space_is_live(space) ? NULL : vs_space_mapping(space, address);
    const struct vs_loaded_module *loaded =
        mapping && (mapping->executable || !mapping->writable) ? vs_space_module(space, address) : NULL;
    if (!loaded || !loaded->module)
        return 0;
    struct vs_bytes bytes = vs_module_at(loaded->module, address - loaded->bias);
    size = VS_MIN(size, bytes.size);
    if (size)
        memcpy(buffer, bytes.data, size);
    return size;
}

static size_t read_memory(void *space, uint64_t address, void *buffer, size_t size)
{
    uint8_t *bytes = buffer;
    size = VS_MIN(size, UINT64_MAX - address);
    size_t done = vs_space_read(space, address, bytes, size), length;
    while (done < size && (length = read_left_out(space, address + done, bytes + done, size - done))) {
        done += length;
        done += vs_space_read(space, address + done, bytes + done, size - done);
    }
    return done;
}

struct vs_memory vs_space_memory(struct vs_address_space *space)
{
    return (struct vs_memory){read_memory, space};
}

const uint8_t *vs_space_code_before(struct vs_address_space *space, uint64_t pc, size_t size)
{
    const struct vs_loaded_module *loaded = vs_space_module(space, pc - 1);
    if (!loaded || !loaded->module)
        return NULL;
    struct vs_bytes code = vs_module_at(loaded->module, pc - loaded->bias - size);
    return code.size < size ? NULL : code.data;
}

uint64_t vs_space_sigreturn_at(struct vs_address_space *space, uint64_t pc)
{
    const struct vs_arch *arch = vs_space_arch(space);
    for (const struct vs_signal_return *known = arch ? arch->signal_returns : NULL; known && known->length; known++) {
        const uint8_t *code = vs_space_code_before(space, pc, known->length);
        if (code && memcmp(code, known->code, known->length) == 0)
            return pc - known->length;
    }
    return 0;
}
