/* A core's mappings. Its segments give addresses and permissions, and a note gives the files. The kernel writes a
 * segment for every mapping; gcore leaves out those that a file can supply. */
#include "core.h"

#include "vstack/base/index.h"

#include <stdlib.h>
#include <string.h>

/* NT_FILE: a count and the unit of offsets, then start, end and offset of each mapping, then their paths. */
static void read_file_list(const struct vs_core_file *file, vs_mappings *files)
{
    const struct vs_arch *arch = file->core.arch;
    const uint8_t *words = file->file_list.data;
    size_t size = file->file_list.size, word_count = size / arch->word_size;
    if (word_count < 2 || vs_arch_word(arch, words, 0) > (word_count - 2) / 3)
        return;
    size_t count = vs_arch_word(arch, words, 0), next = (2 + 3 * count) * arch->word_size;
    for (size_t i = 0; i < count && memchr(words + next, 0, size - next); i++) {
        char *path = vs_arena_strdup(file->arena, (const char *)words + next);
        next += strlen(path) + 1;
        struct vs_mapping mapping = {
            .start = vs_arch_word(arch, words, 2 + 3 * i),
            .end = vs_arch_word(arch, words, 3 + 3 * i),
            .offset = vs_arch_word(arch, words, 4 + 3 * i) * vs_arch_word(arch, words, 1),
        };
        vs_mapping_set_path(&mapping, path);
        VS_PUSH(files, mapping);
    }
}

/* One path is one file, unless it was deleted: several memfds, or two releases of a library, can share a name. */
static void number_files(vs_mappings *files)
{
    VS_CLEANUP(vs_index_free) struct vs_index paths = {0};
    VS_VEC(uint64_t) numbers = {0}; /* for each path, that of the file which has it and of the last deleted one */
    uint64_t last = 0;
    const struct vs_mapping *previous = NULL;
    VS_EACH (mapping, files) {
        size_t slot = 2 * vs_index_text(&paths, mapping->path) + mapping->deleted;
        while (numbers.count <= slot)
            VS_PUSH(&numbers, 0);
        bool goes_on = mapping->offset || (previous && previous->inode == numbers.items[slot] && !previous->offset);
        if (!numbers.items[slot] || (mapping->deleted && !goes_on))
            numbers.items[slot] = ++last;
        mapping->inode = numbers.items[slot];
        previous = mapping;
    }
    free(numbers.items);
}

static int compare_mappings(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_mapping *)a)->start, ((const struct vs_mapping *)b)->start);
}

/* The mapping that starts at the lowest address from `at` on; it ends where a segment or a file starts or ends. */
static struct vs_mapping next_mapping(uint64_t at, const GElf_Phdr *load, const struct vs_mapping *listed)
{
    uint64_t load_start = load ? load->p_vaddr : UINT64_MAX, listed_start = listed ? listed->start : UINT64_MAX;
    at = VS_MAX(at, VS_MIN(load_start, listed_start));
    struct vs_mapping mapping = {.end = listed_start, .path = ""};
    if (listed && listed_start <= at) {
        mapping = *listed;
        mapping.offset += at - listed_start;
    }
    mapping.start = at;
    if (!load || at < load_start) {
        mapping.end = VS_MIN(mapping.end, load_start);
        return mapping;
    }
    mapping.end = VS_MIN(mapping.end, load_start + load->p_memsz);
    mapping.readable = load->p_flags & PF_R;
    mapping.writable = load->p_flags & PF_W;
    mapping.executable = load->p_flags & PF_X;
    return mapping;
}

static void merge(struct vs_core_file *file, const vs_mappings *files)
{
    const vs_segments *loads = &file->loads;
    size_t load = 0, listed = 0;
    for (uint64_t at = 0;;) {
        while (load < loads->count && loads->items[load].p_vaddr + loads->items[load].p_memsz <= at)
            load++;
        while (listed < files->count && files->items[listed].end <= VS_MAX(at, files->items[listed].start))
            listed++;
        if (load == loads->count && listed == files->count)
            return;
        struct vs_mapping mapping = next_mapping(at, load < loads->count ? &loads->items[load] : NULL,
                                                 listed < files->count ? &files->items[listed] : NULL);
        VS_APPEND(file->arena, &file->core.mappings, mapping);
        at = mapping.end;
    }
}

void vs_core_find_mappings(struct vs_core_file *file)
{
    vs_mappings files = {0};
    read_file_list(file, &files);
    if (!files.count)
        vs_core_guess_files(file, &files);
    VS_SORT(&files, compare_mappings);
    number_files(&files);
    merge(file, &files);
    free(files.items);
}
