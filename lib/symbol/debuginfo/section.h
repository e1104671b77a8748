/* A section that may be compressed, unpacked only as far as it is read. */
#pragma once

#include "vstack/module/module.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* All zero is a missing section. */
struct vs_section {
    uint32_t compression; /* ELFCOMPRESS_*, or 0 */
    struct vs_bytes packed;
    struct vs_bytes ready; /* its start never moves, so pointers into it stay good */
    size_t size;           /* unpacked */
    bool damaged;
};

#define VS_SECTION_LIMIT (UINT64_C(2) << 30) /* on the unpacked size */

struct vs_section vs_section_open(const struct vs_module *module, const char *name);
void vs_section_close(struct vs_section *section);

/* Unpacking cannot be resumed: a second call that needs more starts again, and goes to the end. */
void vs_section_decompress(struct vs_section *section, uint64_t end);

/* The memory that unpacking up to `end` takes. */
size_t vs_section_memory(const struct vs_section *section, uint64_t end);

/* At least the first `end` bytes, unless the section is shorter or damaged. */
static inline struct vs_bytes vs_section_up_to(struct vs_section *section, uint64_t end)
{
    if (section->ready.size < VS_MIN(end, section->size))
        vs_section_decompress(section, end);
    return section->ready;
}

static inline struct vs_bytes vs_section_from(struct vs_section *section, uint64_t offset)
{
    return vs_bytes_from(vs_section_up_to(section, UINT64_MAX), offset);
}
