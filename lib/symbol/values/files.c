/*
 * Hands debug sections to libdw. It gets them in an ELF image of our own making, which links to no other file. So it
 * opens no path that a target names, unpacks nothing a second time, and reads zstd and .dwp files in every release.
 */
#include "symbol/dwarf/internal.h"
#include "values.h"

#include <stdio.h>

/* The sections that only libdw reads follow those that the reader of lines has. */
enum {
    LOC = VS_DEBUG_SECTIONS,
    LOCLISTS,
    TYPES,
    FRAME,
    SECTIONS,
    NAME_SIZE = 24,
    MEMORY_SHARE = 2 /* of what is left */
};
static const char *const names[SECTIONS] = {
    [VS_DEBUG_INFO] = "info",
    [VS_DEBUG_ABBREV] = "abbrev",
    [VS_DEBUG_LINE] = "line",
    [VS_DEBUG_STR] = "str",
    [VS_DEBUG_LINE_STR] = "line_str",
    [VS_DEBUG_STR_OFFSETS] = "str_offsets",
    [VS_DEBUG_ADDR] = "addr",
    [VS_DEBUG_RANGES] = "ranges",
    [VS_DEBUG_RNGLISTS] = "rnglists",
    [VS_DEBUG_ARANGES] = "aranges",
    [LOC] = "loc",
    [LOCLISTS] = "loclists",
    [TYPES] = "types",
    [FRAME] = "frame",
};

struct image {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTIONS + 2]; /* after the null section and that of the names */
    char names[SECTIONS + 1][NAME_SIZE];
};

struct file {
    struct vs_libdw_file public;
    struct vs_dwarf *source;
    struct vs_section own[FRAME - LOC];
    struct vs_bytes bytes[SECTIONS];
    struct image image;
    Elf *elf;
};

static struct vs_section *section_of(struct file *file, size_t index)
{
    return index < LOC ? &file->source->sections[index] : &file->own[index - LOC];
}

static struct file *new_file(struct vs_arg_reader *reader, struct vs_dwarf *source, const char *suffix)
{
    struct file *file = VS_NEW(reader->scratch, struct file);
    file->source = source;
    for (size_t i = LOC; i < FRAME; i++) {
        VS_AUTOFREE char *name = vs_format(".debug_%s%s", names[i], suffix);
        *section_of(file, i) = vs_section_open(source->file, name);
    }
    VS_APPEND(reader->scratch, &reader->files, &file->public);
    return file;
}

/* False if there is no room for it. */
static bool unpack(struct vs_arg_reader *reader, struct file *file)
{
    uint64_t needed = 0;
    for (size_t i = 0; i < FRAME; i++)
        needed += section_of(file, i)->size - section_of(file, i)->ready.size;
    if (needed && (int64_t)needed > vs_watchdog_memory_left(reader->symbolizer->watchdog) / MEMORY_SHARE)
        return false;
    for (size_t i = 0; i < FRAME; i++)
        file->bytes[i] = vs_section_from(section_of(file, i), 0);
    return true;
}

/* Each section starts as one byte of the image. */
static void make_image(struct image *image)
{
    image->header = (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                 .e_type = ET_DYN,
                                 .e_version = EV_CURRENT,
                                 .e_ehsize = sizeof image->header,
                                 .e_shoff = offsetof(struct image, sections),
                                 .e_shentsize = sizeof *image->sections,
                                 .e_shnum = VS_COUNT(image->sections),
                                 .e_shstrndx = 1};
    image->sections[1] =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = offsetof(struct image, names), .sh_size = sizeof image->names};
    for (size_t i = 0; i < SECTIONS; i++) {
        image->sections[i + 2] = (Elf64_Shdr){.sh_name = (i + 1) * NAME_SIZE, .sh_type = SHT_PROGBITS, .sh_size = 1};
        if (names[i])
            snprintf(image->names[i + 1], NAME_SIZE, ".debug_%s", names[i]);
    }
}

/* .debug_frame keeps its one byte: without it, libdw would refuse a dwz file that has only strings. */
static const struct vs_libdw_file *begin(struct file *file)
{
    make_image(&file->image);
    file->elf = elf_memory((char *)&file->image, sizeof file->image);
    for (size_t i = 0; i < FRAME; i++) {
        Elf_Data *data = elf_getdata(elf_getscn(file->elf, i + 2), NULL);
        if (!data)
            return NULL;
        data->d_buf = (void *)file->bytes[i].data;
        data->d_size = file->bytes[i].size;
    }
    file->public = (struct vs_libdw_file){dwarf_begin_elf(file->elf, DWARF_C_READ, NULL), file->bytes[VS_DEBUG_ADDR],
                                          file->bytes[VS_DEBUG_RNGLISTS], file->bytes[LOCLISTS]};
    return file->public.dwarf ? &file->public : NULL;
}

const struct vs_libdw_file *vs_libdw_open(struct vs_arg_reader *reader, struct vs_object *object, bool *too_large)
{
    if (!object->dwarf)
        vs_source_open(reader->symbolizer, object);
    if (!object->dwarf)
        return NULL;
    struct file *file = new_file(reader, object->dwarf, "");
    struct file *common = object->dwarf->common ? new_file(reader, object->dwarf->common, "") : NULL;
    *too_large = !unpack(reader, file) || (common && !unpack(reader, common));
    if (*too_large || !begin(file))
        return NULL;
    if (common && begin(common))
        dwarf_setalt(file->public.dwarf, common->public.dwarf);
    return &file->public;
}

static void skip(struct vs_bytes *bytes, uint64_t offset)
{
    *bytes = vs_bytes_from(*bytes, offset);
}

/* Makes a package of many units look like the .dwo file of one. */
static void narrow_to_unit(struct file *file, uint64_t id)
{
    struct vs_contribution at = {0};
    if (!vs_package_find(file->bytes[VS_DEBUG_CU_INDEX], id, &at))
        return;
    struct vs_bytes *info = &file->bytes[VS_DEBUG_INFO];
    uint64_t size = vs_table_size(section_of(file, VS_DEBUG_INFO), at.info);
    skip(info, at.info);
    info->size = VS_MIN(info->size, size);
    skip(&file->bytes[VS_DEBUG_ABBREV], at.abbrevs);
    skip(&file->bytes[VS_DEBUG_STR_OFFSETS], at.strings);
    skip(&file->bytes[VS_DEBUG_RNGLISTS], at.range_lists);
    skip(&file->bytes[LOC], at.locations);
    skip(&file->bytes[LOCLISTS], at.locations);
    file->bytes[TYPES] = VS_NO_BYTES;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* libdw links a split unit to its skeleton only if it has opened the file itself. So the unit is given its parts of the
 * skeleton's sections, as if they were its own. */
const struct vs_libdw_file *vs_libdw_open_split(struct vs_arg_reader *reader, struct vs_object *object,
                                                const struct vs_libdw_file *file, Dwarf_Die *skeleton)
{
    uint64_t id;
    const char *name = string_of(skeleton, DW_AT_dwo_name) ?: string_of(skeleton, DW_AT_GNU_dwo_name);
    if (!name || dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL) != 0)
        return NULL;
    struct vs_split_search search = {reader->symbolizer, object};
    struct vs_dwarf *source = vs_split_file(&search, string_of(skeleton, DW_AT_comp_dir) ?: "", name, id);
    struct file *split = source ? new_file(reader, source, ".dwo") : NULL;
    if (!split || !unpack(reader, split))
        return NULL;
    narrow_to_unit(split, id);
    const struct vs_bytes *whole = ((const struct file *)file)->bytes;
    split->bytes[VS_DEBUG_ADDR] = vs_unit_addresses(file, skeleton);
    split->bytes[VS_DEBUG_RANGES] =
        vs_bytes_from(whole[VS_DEBUG_RANGES], vs_die_number(skeleton, DW_AT_GNU_ranges_base, 0));
    return begin(split);
}

struct vs_bytes vs_unit_addresses(const struct vs_libdw_file *file, Dwarf_Die *root)
{
    return vs_bytes_from(file->addresses,
                         vs_die_number(root, DW_AT_addr_base, vs_die_number(root, DW_AT_GNU_addr_base, 0)));
}

void vs_libdw_close_all(struct vs_arg_reader *reader)
{
    VS_EACH (item, &reader->files) {
        struct file *file = (struct file *)*item;
        dwarf_end(file->public.dwarf);
        elf_end(file->elf);
        for (size_t i = 0; i < VS_COUNT(file->own); i++)
            vs_section_close(&file->own[i]);
    }
}
