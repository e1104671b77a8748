/* Debug sections, decompressed as far as they are read. */
#include "section.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>

enum {
    BEST_RATIO = 1032, /* deflate's; a header that claims more is out to exhaust memory */
    LARGE = 8 << 20,
    MOST_PASSES = 4
};

static struct vs_section packed_section(uint64_t compression, struct vs_bytes packed, uint64_t size)
{
    bool known = compression == ELFCOMPRESS_ZLIB || compression == ELFCOMPRESS_ZSTD;
    if (!known || size > VS_SECTION_LIMIT || size / BEST_RATIO > packed.size)
        return (struct vs_section){.damaged = true};
    return (struct vs_section){.compression = (uint32_t)compression, .packed = packed, .size = size};
}

/* Before ELF had a flag for it, a compressed section was renamed to .zdebug_*. */
static struct vs_section open_renamed(const struct vs_module *module, const char *name)
{
    VS_AUTOFREE char *renamed = vs_format(".z%s", name + 1);
    struct vs_bytes bytes = vs_module_section(module, renamed, NULL);
    if (bytes.size < 4 || memcmp(bytes.data, "ZLIB", 4) != 0)
        return (struct vs_section){0};
    return packed_section(ELFCOMPRESS_ZLIB, vs_bytes_from(bytes, 12), be64toh(vs_bytes_word(bytes, 4, 8)));
}

static struct vs_section find_section(const struct vs_module *module, const char *name)
{
    GElf_Shdr header;
    struct vs_bytes bytes = vs_module_section(module, name, &header);
    if (!bytes.size)
        return open_renamed(module, name);
    if (!(header.sh_flags & SHF_COMPRESSED))
        return (struct vs_section){.ready = bytes, .size = bytes.size};
    size_t word = vs_image_is_64bit(module->image) ? 8 : 4;
    return packed_section(vs_bytes_word(bytes, 0, 4), vs_bytes_from(bytes, 3 * word), vs_bytes_word(bytes, word, word));
}

struct vs_section vs_section_open(const struct vs_module *module, const char *name)
{
    struct vs_section section = find_section(module, name);
    section.in_file = module->file_backed;
    return section;
}

void vs_section_stream_if_large(struct vs_section *section)
{
    section->streamed = section->compression && section->size > LARGE;
}

/* libdeflate is twice as fast as zlib, but cannot stop early. */
static bool is_inflated_whole(const struct vs_section *section, uint64_t end)
{
    return section->compression == ELFCOMPRESS_ZLIB && end > section->size / 2;
}

size_t vs_section_memory(const struct vs_section *section, uint64_t end)
{
    if (section->streamed)
        return VS_WINDOW_MEMORY;
    if (section->ready.data || is_inflated_whole(section, end))
        return section->size - section->ready.size;
    return VS_MIN(end, section->size);
}

/* Huge pages are a little quicker at best, and unsteady: the kernel may have to compact memory for them, and a
 * hypervisor may have taken the free ones away. */
static uint8_t *map_room(size_t size)
{
    uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static bool inflate_whole(const struct vs_section *section, uint8_t *out)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        vs_out_of_memory();
    enum libdeflate_result result =
        libdeflate_zlib_decompress(decompressor, section->packed.data, section->packed.size, out, section->size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

/* Unless libdeflate succeeds, what it wrote is undefined. Then zlib also puts back the start that may be in use. */
static size_t decompress(const struct vs_section *section, uint8_t *out, size_t wanted)
{
    if (is_inflated_whole(section, wanted) && inflate_whole(section, out))
        return section->size;
    struct vs_stream *stream = vs_stream_open(section->compression, section->packed);
    size_t made = vs_stream_read(stream, out, wanted);
    vs_stream_free(stream);
    return made;
}

void vs_section_decompress(struct vs_section *section, uint64_t end)
{
    if (section->damaged)
        return;
    size_t wanted = section->ready.data ? section->size : VS_MIN(end, section->size), made = 0;
    uint8_t *out = section->ready.data ? (uint8_t *)section->ready.data : map_room(section->size);
    if (out)
        made = decompress(section, out, wanted);
    section->damaged = made < wanted;
    section->ready = (struct vs_bytes){out, section->damaged ? section->ready.size : made};
}

/* NULL if the section is not streamed. Reads that jump about too much end the streaming, which bounds their cost. */
static struct vs_window *window_of(struct vs_section *section)
{
    if (section->streamed && !section->window)
        section->window = vs_window_open(section->compression, section->packed, section->size, section->in_file);
    if (section->streamed && vs_window_work(section->window) > MOST_PASSES * section->size) {
        section->streamed = false;
        vs_section_decompress(section, section->size);
    }
    return section->streamed ? section->window : NULL;
}

struct vs_bytes vs_section_peek(struct vs_section *section, uint64_t offset, size_t size)
{
    if (offset >= section->size)
        return VS_NO_BYTES;
    struct vs_window *window = window_of(section);
    if (!window)
        return vs_bytes_from(vs_section_up_to(section, offset + size), offset);
    struct vs_bytes bytes = vs_window_peek(window, offset, size);
    section->damaged |= vs_window_is_damaged(window);
    return bytes;
}

struct vs_bytes vs_section_at(struct vs_section *section, uint64_t offset, uint64_t size)
{
    if (offset >= section->size || size > section->size - offset)
        return VS_NO_BYTES;
    struct vs_window *window = window_of(section);
    if (!window) {
        struct vs_bytes rest = vs_bytes_from(vs_section_up_to(section, offset + size), offset);
        return rest.size < size ? VS_NO_BYTES : (struct vs_bytes){rest.data, size};
    }
    struct vs_bytes bytes = vs_window_keep(window, offset, size);
    section->damaged |= vs_window_is_damaged(window);
    return bytes;
}

static size_t size_of_string(struct vs_bytes bytes)
{
    const uint8_t *end = bytes.size ? memchr(bytes.data, 0, bytes.size) : NULL;
    return end ? (size_t)(end - bytes.data) + 1 : 0;
}

const char *vs_section_string(struct vs_section *section, uint64_t offset)
{
    struct vs_bytes kept = section->window ? vs_window_kept(section->window, offset) : VS_NO_BYTES;
    if (size_of_string(kept))
        return (const char *)kept.data;
    struct vs_bytes rest = section->streamed ? vs_section_peek(section, offset, 1) : vs_section_from(section, offset);
    size_t size = size_of_string(rest) ?: size_of_string(vs_section_peek(section, offset, VS_LONGEST_PEEK));
    return size ? (const char *)vs_section_at(section, offset, size).data : NULL;
}

bool vs_section_is_prepared(const struct vs_section *section, uint64_t end)
{
    /* To stream zstd ahead would gain nothing, as it leaves no checkpoints. */
    if (section->streamed)
        return !end || section->window || section->compression != ELFCOMPRESS_ZLIB;
    return section->damaged || section->ready.size >= VS_MIN(end, section->size);
}

void vs_section_prepare(struct vs_section *section, uint64_t end)
{
    if (section->streamed)
        vs_section_peek(section, VS_MIN(end, section->size) - 1, 1);
    else
        vs_section_up_to(section, end);
}

void vs_section_close(struct vs_section *section)
{
    vs_window_free(section->window);
    if (section->compression && section->ready.data)
        munmap((void *)section->ready.data, section->size);
    *section = (struct vs_section){0};
}
