/* Gets the unwinder the rules that lie among a module's debug info. */
#include "section.h"
#include "symbol/symbolizer.h"

#include <string.h>

enum {
    COPIES = 3 /* the unpacked section, the result, and what the unwinder makes of that */
};

struct vs_bytes vs_symbolizer_debug_frame(struct vs_symbolizer *symbolizer, struct vs_address_space *space,
                                          const struct vs_loaded_module *loaded)
{
    VS_CLEANUP(vs_section_close) struct vs_section section = vs_section_open(loaded->module, ".debug_frame");
    const struct vs_module *file =
        section.size ? NULL : vs_debug_file(symbolizer, vs_binding_of(symbolizer, space, loaded)->object);
    VS_DETAIL_STEP(step, symbolizer->watchdog, "reading the .debug_frame of %s", loaded->path);
    if (step.banned)
        return VS_NO_BYTES;
    if (file)
        section = vs_section_open(file, ".debug_frame");
    if (!section.size || (int64_t)section.size > vs_watchdog_memory_left(symbolizer->watchdog) / COPIES)
        return VS_NO_BYTES;
    struct vs_bytes bytes = vs_section_from(&section, 0);
    if (!bytes.size)
        return VS_NO_BYTES;
    return (struct vs_bytes){memcpy(vs_realloc(NULL, bytes.size, 1), bytes.data, bytes.size), bytes.size};
}
