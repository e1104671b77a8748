/* Reads ELF headers and notes. libelf is not used for that: it gives up on a file whose section headers are garbled. */
#include "image.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LONGEST_BUILD_ID = 64
};

/* The part of this range that the image holds. */
static struct vs_bytes slice(struct vs_bytes image, uint64_t offset, uint64_t size)
{
    if (offset >= image.size || size == 0)
        return (struct vs_bytes){0};
    return (struct vs_bytes){image.data + offset, VS_MIN(size, image.size - offset)};
}

static bool copy_out(struct vs_bytes image, uint64_t offset, void *record, size_t size)
{
    struct vs_bytes bytes = slice(image, offset, size);
    if (!bytes.data || bytes.size < size)
        return false;
    memcpy(record, bytes.data, size);
    return true;
}

static bool read_file_header(struct vs_bytes image, GElf_Ehdr *header)
{
    Elf32_Ehdr narrow;
    if (!copy_out(image, 0, &narrow, sizeof narrow) || memcmp(narrow.e_ident, ELFMAG, SELFMAG) != 0 ||
        narrow.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    if (vs_image_is_64bit(image))
        return copy_out(image, 0, header, sizeof *header);
    *header = (GElf_Ehdr){.e_type = narrow.e_type,
                          .e_machine = narrow.e_machine,
                          .e_entry = narrow.e_entry,
                          .e_phoff = narrow.e_phoff,
                          .e_shoff = narrow.e_shoff,
                          .e_phnum = narrow.e_phnum,
                          .e_shnum = narrow.e_shnum,
                          .e_shstrndx = narrow.e_shstrndx};
    memcpy(header->e_ident, narrow.e_ident, EI_NIDENT);
    return narrow.e_ident[EI_CLASS] == ELFCLASS32;
}

static bool read_segment(struct vs_bytes image, const GElf_Ehdr *header, size_t index, GElf_Phdr *segment)
{
    struct vs_bytes table = vs_bytes_from(image, header->e_phoff);
    if (vs_image_is_64bit(image))
        return copy_out(table, index * sizeof *segment, segment, sizeof *segment);
    Elf32_Phdr narrow;
    if (!copy_out(table, index * sizeof narrow, &narrow, sizeof narrow))
        return false;
    *segment = (GElf_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                           narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
    return true;
}

static bool read_section(struct vs_bytes image, const GElf_Ehdr *header, size_t index, GElf_Shdr *section)
{
    struct vs_bytes table = slice(image, header->e_shoff, header->e_shoff ? UINT64_MAX : 0);
    if (vs_image_is_64bit(image))
        return copy_out(table, index * sizeof *section, section, sizeof *section);
    Elf32_Shdr narrow;
    if (!copy_out(table, index * sizeof narrow, &narrow, sizeof narrow))
        return false;
    *section = (GElf_Shdr){narrow.sh_name, narrow.sh_type, narrow.sh_flags, narrow.sh_addr,      narrow.sh_offset,
                           narrow.sh_size, narrow.sh_link, narrow.sh_info,  narrow.sh_addralign, narrow.sh_entsize};
    return true;
}

bool vs_image_headers(struct vs_bytes image, GElf_Ehdr *header, vs_segments *segments)
{
    if (!read_file_header(image, header))
        return false;
    /* A count too large for the file header is kept in the first section header. */
    size_t count = header->e_phnum;
    GElf_Shdr first;
    if (count == PN_XNUM)
        count = read_section(image, header, 0, &first) ? first.sh_info : count;
    GElf_Phdr segment;
    for (size_t i = 0; i < count && read_segment(image, header, i, &segment); i++)
        VS_PUSH(segments, segment);
    return true;
}

bool vs_note_next(struct vs_bytes *notes, size_t alignment, struct vs_note *note)
{
    GElf_Nhdr header;
    if (!notes->data || !copy_out(*notes, 0, &header, sizeof header))
        return false;
    uint64_t slack = alignment == 8 ? 7 : 3;
    uint64_t start = (sizeof header + (uint64_t)header.n_namesz + slack) & ~slack, end = start + header.n_descsz;
    if (end > notes->size)
        return false;
    const char *owner = (const char *)notes->data + sizeof header;
    note->owner = memchr(owner, 0, header.n_namesz) ? owner : "";
    note->type = header.n_type;
    note->content = slice(*notes, start, header.n_descsz);
    *notes = vs_bytes_from(*notes, (end + slack) & ~slack);
    return true;
}

static struct vs_bytes build_id_among(struct vs_bytes notes, size_t alignment)
{
    for (struct vs_note note; vs_note_next(&notes, alignment, &note);)
        if (note.type == NT_GNU_BUILD_ID && strcmp(note.owner, "GNU") == 0 && note.content.size <= LONGEST_BUILD_ID)
            return note.content;
    return (struct vs_bytes){0};
}

static struct vs_bytes find_build_id(const struct vs_module *module)
{
    VS_EACH (segment, &module->segments) {
        if (segment->p_type != PT_NOTE)
            continue;
        struct vs_bytes notes = slice(module->image, segment->p_offset, segment->p_filesz);
        struct vs_bytes id = build_id_among(notes, segment->p_align);
        if (id.size)
            return id;
    }
    return build_id_among(vs_module_section(module, ".note.gnu.build-id", NULL), 4);
}

/* Writable, because libelf changes headers in place; private, so that the file never sees it. */
static uint8_t *map_private(int fd, size_t size)
{
    int flags = MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

uint8_t *vs_image_pages(size_t size)
{
    return map_private(-1, size);
}

struct vs_module *vs_image_parse(uint8_t *pages, size_t size)
{
    struct vs_module *module = vs_calloc(1, sizeof *module);
    module->image = (struct vs_bytes){pages, size};
    GElf_Ehdr header;
    if (!vs_image_headers(module->image, &header, &module->segments) || module->segments.count > VS_MAX_SEGMENTS) {
        vs_image_free(module);
        errno = ENOEXEC;
        return NULL;
    }
    const struct vs_arch *arch = vs_arch_for_machine(header.e_machine);
    module->arch = arch && arch->word_size == (vs_image_is_64bit(module->image) ? 8 : 4) ? arch : NULL;
    module->build_id = find_build_id(module);
    return module;
}

struct vs_module *vs_image_map(int fd, size_t size)
{
    errno = ENOEXEC;
    uint8_t *pages = size < sizeof(Elf32_Ehdr) ? NULL : map_private(fd, size);
    struct vs_module *module = pages ? vs_image_parse(pages, size) : NULL;
    if (module)
        module->file_backed = true;
    return module;
}

void vs_image_drop_sections(struct vs_module *module)
{
    void *start = (void *)module->image.data;
    if (vs_image_is_64bit(module->image)) {
        Elf64_Ehdr *header = start;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    } else {
        Elf32_Ehdr *header = start;
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    }
}

bool vs_image_attach_libelf(struct vs_module *module)
{
    module->elf = elf_memory((char *)module->image.data, module->image.size);
    if (!module->elf) {
        vs_image_drop_sections(module);
        module->elf = elf_memory((char *)module->image.data, module->image.size);
    }
    return module->elf;
}

void vs_image_free(struct vs_module *module)
{
    if (!module)
        return;
    elf_end(module->elf);
    munmap((void *)module->image.data, module->image.size);
    free(module->segments.items);
    free(module->held);
    free(module->go);
    free(module);
}

struct vs_bytes vs_module_at(const struct vs_module *module, uint64_t address)
{
    for (size_t i = 0; i < module->segments.count; i++) {
        const GElf_Phdr *segment = &module->segments.items[i];
        if (segment->p_type != PT_LOAD || address - segment->p_vaddr >= segment->p_filesz)
            continue;
        struct vs_bytes whole =
            slice(module->image, segment->p_offset, module->held ? module->held[i] : segment->p_filesz);
        return vs_bytes_from(whole, address - segment->p_vaddr);
    }
    return (struct vs_bytes){0};
}

bool vs_module_decode(const struct vs_module *module, uint64_t address, struct vs_instruction *instruction)
{
    struct vs_bytes code = vs_module_at(module, address);
    return module->arch && code.size && module->arch->decode(code.data, code.size, address, instruction);
}

const GElf_Phdr *vs_module_segment(const struct vs_module *module, uint32_t type)
{
    VS_EACH (segment, &module->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

static struct vs_bytes section_bytes(struct vs_bytes image, const GElf_Shdr *section)
{
    struct vs_bytes bytes = slice(image, section->sh_offset, section->sh_size);
    return section->sh_type != SHT_NOBITS && bytes.size == section->sh_size ? bytes : (struct vs_bytes){0};
}

struct vs_bytes vs_module_section(const struct vs_module *module, const char *name, GElf_Shdr *header)
{
    struct vs_bytes image = module->image;
    GElf_Ehdr file;
    GElf_Shdr first, section;
    if (header)
        *header = (GElf_Shdr){0};
    if (!read_file_header(image, &file) || !read_section(image, &file, 0, &first) ||
        !read_section(image, &file, file.e_shstrndx == SHN_XINDEX ? first.sh_link : file.e_shstrndx, &section))
        return (struct vs_bytes){0};

    struct vs_bytes names = section_bytes(image, &section);
    size_t count = file.e_shnum ? file.e_shnum : first.sh_size, length = strlen(name) + 1;
    for (size_t i = 1; i < count && read_section(image, &file, i, &section); i++) {
        struct vs_bytes found = slice(names, section.sh_name, length);
        if (!found.data || found.size < length || memcmp(found.data, name, length) != 0)
            continue;
        if (header)
            *header = section;
        return section_bytes(image, &section);
    }
    return (struct vs_bytes){0};
}
