/* Debug sections, decompressed as far as they are read. */
#include "section.h"

#include <endian.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

enum {
    BEST_RATIO = 1032, /* deflate's; a header that claims more is out to exhaust memory */
    HUGE_PAGE = 2 << 20,
    MOST_HUGE_BYTES = 16 << 20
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

struct vs_section vs_section_open(const struct vs_module *module, const char *name)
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

static size_t room_for(const struct vs_section *section)
{
    return section->size < HUGE_PAGE / 4 ? section->size : (section->size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

size_t vs_section_memory(const struct vs_section *section, uint64_t end)
{
    size_t whole = room_for(section);
    return section->ready.data ? whole - section->ready.size : VS_MIN(whole, (end / HUGE_PAGE + 1) * HUGE_PAGE);
}

/* Faulting in small pages adds a third to the time of unpacking. Huge ones are asked for sparingly all the same,
 * since the kernel may have to compact memory to find them. */
static uint8_t *map_room(size_t size)
{
    size_t slack = size % HUGE_PAGE ? 0 : HUGE_PAGE;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (slack ? MAP_NORESERVE : MAP_POPULATE);
    uint8_t *pages = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (!slack)
        return pages;
    size_t lead = -(uintptr_t)pages % HUGE_PAGE;
    if (lead)
        munmap(pages, lead);
    munmap(pages + lead + size, slack - lead);
    madvise(pages + lead, VS_MIN(size, (size_t)MOST_HUGE_BYTES), MADV_HUGEPAGE);
    return pages + lead;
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

static size_t inflate_start(const struct vs_section *section, void *out, size_t wanted)
{
    z_stream stream = {
        .next_in = (Bytef *)section->packed.data,
        .avail_in = (uInt)VS_MIN(section->packed.size, (size_t)UINT32_MAX),
        .next_out = out,
        .avail_out = (uInt)wanted,
    };
    if (inflateInit(&stream) != Z_OK)
        vs_out_of_memory();
    int result = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    return result == Z_STREAM_END || (result == Z_BUF_ERROR && wanted < section->size) ? stream.total_out : 0;
}

/* libdeflate is twice as fast as zlib, but cannot stop early: unless it succeeds, what it wrote is undefined. Then zlib
 * also puts back the start that may be in use. */
static size_t decompress_zlib(const struct vs_section *section, uint8_t *out, size_t wanted)
{
    if (wanted > section->size / 2 && inflate_whole(section, out))
        return section->size;
    return inflate_start(section, out, wanted);
}

static size_t decompress_zstd(const struct vs_section *section, void *out, size_t wanted)
{
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context)
        vs_out_of_memory();
    ZSTD_inBuffer input = {section->packed.data, section->packed.size, 0};
    ZSTD_outBuffer output = {out, wanted, 0};
    /* A linker that compresses in parallel writes several frames. */
    while (output.pos < wanted && input.pos < input.size &&
           !ZSTD_isError(ZSTD_decompressStream(context, &output, &input)))
        continue;
    ZSTD_freeDCtx(context);
    return output.pos;
}

void vs_section_decompress(struct vs_section *section, uint64_t end)
{
    if (section->damaged)
        return;
    size_t wanted = section->ready.data ? section->size : VS_MIN(end, section->size), made = 0;
    uint8_t *out = section->ready.data ? (uint8_t *)section->ready.data : map_room(room_for(section));
    if (out)
        made = section->compression == ELFCOMPRESS_ZLIB ? decompress_zlib(section, out, wanted)
                                                        : decompress_zstd(section, out, wanted);
    section->damaged = made < wanted;
    section->ready = (struct vs_bytes){out, section->damaged ? section->ready.size : made};
}

void vs_section_close(struct vs_section *section)
{
    if (section->compression && section->ready.data)
        munmap((void *)section->ready.data, room_for(section));
    *section = (struct vs_section){0};
}
