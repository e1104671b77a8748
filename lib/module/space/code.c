/* The code that a thread has just run, from its module's file. */
#include "vstack/module/module.h"

#include <string.h>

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
