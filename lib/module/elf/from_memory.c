/* Images copied out of the target's memory: the vDSO, and modules whose file cannot be had. */
#include "module/space/address_space.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    HEADERS_SIZE = sizeof(Elf64_Ehdr) + VS_MAX_SEGMENTS * sizeof(Elf64_Phdr),
    COPY_SIZE = 1 << 20,
    LARGEST_VDSO = 1 << 20,
    LARGEST_IMAGE = 1 << 30,
};

/* The size of a file that holds just the loaded segments, or 0 if that is past the limit. */
static size_t image_size(const vs_segments *segments, size_t least)
{
    VS_EACH (segment, segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset > LARGEST_IMAGE || segment->p_filesz > LARGEST_IMAGE - segment->p_offset)
            return 0;
        least = VS_MAX(least, segment->p_offset + segment->p_filesz);
    }
    return least;
}

/* In pieces, so that a long copy is seen to make progress. */
static size_t copy_segment(struct vs_address_space *space, uint64_t address, uint8_t *copy, size_t size)
{
    size_t done = 0, length;
    while (done < size &&
           (length = vs_space_read(space, address + done, copy + done, VS_MIN(size - done, (size_t)COPY_SIZE))))
        done += length;
    return done;
}

static bool holds_address(uint64_t tag)
{
    return tag == DT_PLTGOT || tag == DT_HASH || tag == DT_STRTAB || tag == DT_SYMTAB || tag == DT_RELA ||
           tag == DT_REL || tag == DT_JMPREL || tag == DT_VERSYM || tag == DT_GNU_HASH;
}

/* glibc's loader adds the bias to these entries in place; musl's does not. */
static void unrelocate_dynamic(struct vs_module *module, const struct vs_loaded_module *loaded)
{
    const GElf_Phdr *dynamic = vs_module_segment(module, PT_DYNAMIC);
    if (!dynamic || !module->arch)
        return;
    struct vs_bytes table = vs_module_at(module, dynamic->p_vaddr);
    size_t word_size = module->arch->word_size, words = VS_MIN(table.size, dynamic->p_filesz) / word_size;
    for (size_t i = 0; i + 1 < words; i += 2) {
        uint64_t value = vs_arch_word(module->arch, table.data, i + 1);
        if (holds_address(vs_arch_word(module->arch, table.data, i)) && value >= loaded->start && value < loaded->end) {
            value -= loaded->bias;
            memcpy((uint8_t *)table.data + (i + 1) * word_size, &value, word_size);
        }
    }
}

static struct vs_module *copy_image(struct vs_address_space *space, struct vs_bytes headers,
                                    const vs_segments *segments, const struct vs_loaded_module *loaded)
{
    size_t size = image_size(segments, headers.size);
    uint8_t *pages = size ? vs_image_pages(size) : NULL;
    if (!pages)
        return NULL;
    memcpy(pages, headers.data, headers.size);
    size_t *held = vs_calloc(segments->count, sizeof *held);
    for (size_t i = 0; i < segments->count; i++) {
        const GElf_Phdr *segment = &segments->items[i];
        uint64_t address = loaded->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && address >= loaded->start && address < loaded->end)
            held[i] = copy_segment(space, address, pages + segment->p_offset, segment->p_filesz);
    }
    struct vs_module *module = vs_image_parse(pages, size);
    /* The target may have changed its headers while they were read. */
    if (!module || module->segments.count != segments->count ||
        memcmp(module->segments.items, segments->items, segments->count * sizeof *segments->items) != 0) {
        vs_image_free(module);
        free(held);
        return NULL;
    }
    module->from_memory = true;
    module->held = held;
    vs_image_drop_sections(module);
    unrelocate_dynamic(module, loaded);
    return module;
}

struct vs_module *vs_space_module_from_memory(struct vs_address_space *space, const struct vs_mapping *mapping,
                                              bool *not_elf)
{
    uint8_t start[HEADERS_SIZE];
    struct vs_bytes headers = {start, vs_space_read_mapped(space, mapping, 0, start, sizeof start)};
    GElf_Ehdr header;
    vs_segments segments = {0};
    struct vs_loaded_module loaded = {0};
    struct vs_module *module = NULL;
    if (!vs_image_headers(headers, &header, &segments))
        *not_elf = headers.size >= sizeof header;
    else if (vs_space_lay_out(space, mapping, &segments, &loaded))
        module = copy_image(space, headers, &segments, &loaded);
    free(segments.items);
    return vs_modules_keep(space->modules, module, mapping->path);
}

/* All 64-bit processes have the same vDSO, so ours can stand in for that of one which has exited. */
static size_t copy_own_vdso(const struct vs_mapping *mapping, uint8_t *copy, size_t size)
{
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!own || mapping->start <= UINT32_MAX)
        return 0;
    size_t length = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
    if (length > size)
        return 0;
    memcpy(copy, own, length);
    return length;
}

struct vs_module *vs_space_vdso(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    size_t size = VS_MIN(mapping->end - mapping->start, (uint64_t)LARGEST_VDSO);
    VS_AUTOFREE uint8_t *copy = vs_calloc(size, 1);
    if (vs_space_read(space, mapping->start, copy, size) < size &&
        !(vs_space_is_live(space) && copy_own_vdso(mapping, copy, size)))
        return NULL;
    VS_EACH (known, &space->modules->vdsos)
        if ((*known)->image.size == size && memcmp((*known)->image.data, copy, size) == 0)
            return *known;
    uint8_t *pages = vs_image_pages(size);
    if (!pages)
        return NULL;
    memcpy(pages, copy, size);
    struct vs_module *module = vs_modules_keep(space->modules, vs_image_parse(pages, size), mapping->path);
    if (module)
        VS_PUSH(&space->modules->vdsos, module);
    return module;
}
