/* The files of a core that does not list them, which the kernel omits to do for a process with very many mappings.
 * The dynamic loader's list gives each library's path and bias, and the first page of each gives its segments. */
#include "core.h"

#include "vstack/base/index.h"

#include <stdlib.h>

enum {
    MOST_LIBRARIES = 4096,
    LONGEST_HEADERS = 16 << 10,
    MOST_DYNAMIC_ENTRIES = 1024,
    SMALLEST_PAGE = 4096
};

/* Adds the mappings of the file whose header is at `base`. Returns the address of its dynamic section, or 0. */
static uint64_t add_file(const struct vs_core_file *file, uint64_t base, const char *path, vs_mappings *files)
{
    struct vs_bytes held = vs_core_at(file, base);
    held.size = VS_MIN(held.size, (size_t)LONGEST_HEADERS);
    GElf_Ehdr header;
    vs_segments segments = {0};
    vs_image_headers(held, &header, &segments);
    uint64_t slack = VS_MAX(vs_core_auxv(file, AT_PAGESZ), (uint64_t)SMALLEST_PAGE) - 1, bias = 0, dynamic = 0;
    VS_EACH (segment, &segments)
        if (segment->p_type == PT_LOAD && !segment->p_offset)
            bias = base - segment->p_vaddr;
    VS_EACH (segment, &segments) {
        uint64_t start = bias + segment->p_vaddr;
        struct vs_mapping mapping = {.start = start & ~slack,
                                     .end = (start + segment->p_filesz + slack) & ~slack,
                                     .offset = segment->p_offset & ~slack,
                                     .path = path};
        if (segment->p_type == PT_LOAD)
            VS_PUSH(files, mapping);
        else if (segment->p_type == PT_DYNAMIC)
            dynamic = start;
    }
    free(segments.items);
    return dynamic;
}

/* The first struct link_map, through DT_DEBUG and struct r_debug. */
static uint64_t first_link(const struct vs_core_file *file, uint64_t dynamic)
{
    size_t word_size = file->core.arch->word_size;
    for (int i = 0; dynamic && i < MOST_DYNAMIC_ENTRIES; i++, dynamic += 2 * word_size) {
        uint64_t tag = vs_core_word(file, dynamic);
        if (tag == DT_DEBUG)
            return vs_core_word(file, vs_core_word(file, dynamic + word_size) + word_size);
        if (tag == DT_NULL)
            break;
    }
    return 0;
}

void vs_core_guess_files(const struct vs_core_file *file, vs_mappings *files)
{
    enum {
        BIAS,
        PATH,
        DYNAMIC,
        NEXT
    };
    size_t word_size = file->core.arch->word_size;
    const char *program = vs_core_string(file, vs_core_auxv(file, AT_EXECFN)) ?: file->core.name ?: "";
    uint64_t program_base = vs_core_auxv(file, AT_PHDR) & -(uint64_t)SMALLEST_PAGE;
    uint64_t link = first_link(file, add_file(file, program_base, program, files));
    VS_CLEANUP(vs_index_free) struct vs_index bases = {0};
    vs_index_bytes(&bases, &program_base, sizeof program_base);
    for (int i = 0; link && i < MOST_LIBRARIES; i++, link = vs_core_word(file, link + NEXT * word_size)) {
        uint64_t base = vs_core_word(file, link + BIAS * word_size);
        const char *path = vs_core_string(file, vs_core_word(file, link + PATH * word_size));
        size_t known = bases.count;
        if (base && base != file->core.vdso && vs_index_bytes(&bases, &base, sizeof base) == known)
            add_file(file, base, path ?: "", files);
    }
}
