/*
 * A section that may be compressed. A small one is unpacked from its start as far as it is read. A large one that is
 * read in parts can be streamed: only those parts are then kept.
 */
#pragma once

#include "window.h"

/* All zero is a missing section. */
struct vs_section {
    uint32_t compression; /* ELFCOMPRESS_*, or 0 */
    struct vs_bytes packed;
    struct vs_bytes ready; /* its start never moves, so pointers into it stay good */
    size_t size;           /* unpacked */
    bool damaged, in_file, streamed;
    struct vs_window *window; /* from the first streamed read on */
};

#define VS_SECTION_LIMIT (UINT64_C(2) << 30) /* on the unpacked size */

struct vs_section vs_section_open(const struct vs_module *module, const char *name);
void vs_section_stream_if_large(struct vs_section *section);
void vs_section_close(struct vs_section *section);

/* Unpacking cannot be resumed: a second call that needs more starts again, and goes to the end. */
void vs_section_decompress(struct vs_section *section, uint64_t end);

/* Does the work ahead that makes reads before `end` quick. */
void vs_section_prepare(struct vs_section *section, uint64_t end);
bool vs_section_is_prepared(const struct vs_section *section, uint64_t end);
/* The memory that this takes. */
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

/* The bytes from `offset` on, good until the section is next read. Unless it ends or is damaged there, they are at
 * least `size`, which may be up to VS_LONGEST_PEEK. */
struct vs_bytes vs_section_peek(struct vs_section *section, uint64_t offset, size_t size);
/* Exactly these bytes, or none. They last as long as the section, as does a string. */
struct vs_bytes vs_section_at(struct vs_section *section, uint64_t offset, uint64_t size);
const char *vs_section_string(struct vs_section *section, uint64_t offset);
