/* Opening a core: its header, its segments and its threads. */
#include "core.h"

#include "spool.h"
#include "vstack/capture/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int compare_loads(const void *a, const void *b)
{
    return VS_COMPARE(((const GElf_Phdr *)a)->p_vaddr, ((const GElf_Phdr *)b)->p_vaddr);
}

static void drop_overlapping_loads(vs_segments *loads)
{
    VS_SORT(loads, compare_loads);
    size_t kept = 0;
    uint64_t end = 0;
    VS_EACH (load, loads) {
        if (load->p_vaddr < end)
            continue;
        end = load->p_vaddr + load->p_memsz;
        loads->items[kept++] = *load;
    }
    loads->count = kept;
}

static uint64_t held_size(const struct vs_core_file *file, const GElf_Phdr *segment)
{
    return segment->p_offset < file->image.size ? VS_MIN(segment->p_filesz, file->image.size - segment->p_offset) : 0;
}

static void take_loads(struct vs_core_file *file, const vs_segments *segments)
{
    VS_EACH (segment, segments) {
        if (segment->p_filesz && segment->p_filesz <= UINT64_MAX - segment->p_offset)
            file->core.whole_size = VS_MAX(file->core.whole_size, segment->p_offset + segment->p_filesz);
        if (segment->p_type != PT_LOAD || segment->p_vaddr + segment->p_memsz <= segment->p_vaddr)
            continue;
        GElf_Phdr load = *segment;
        load.p_filesz = VS_MIN(held_size(file, segment), load.p_memsz);
        VS_PUSH(&file->loads, load);
    }
    drop_overlapping_loads(&file->loads);
}

static void take_notes(struct vs_core_file *file, const vs_segments *segments)
{
    uint64_t read_up_to = 0; /* no note is read twice, however many segments claim it */
    VS_EACH (segment, segments) {
        uint64_t size = held_size(file, segment);
        if (segment->p_type != PT_NOTE || !size || segment->p_offset < read_up_to)
            continue;
        vs_core_read_notes(file, (struct vs_bytes){file->image.data + segment->p_offset, size});
        read_up_to = segment->p_offset + size;
    }
}

static struct vs_error *check_header(struct vs_core_file *file, const GElf_Ehdr *header, size_t segment_count)
{
    if (header->e_type == ET_EXEC || header->e_type == ET_DYN)
        return vs_error_hint(vs_error_new("it is a program or a library, not a core"),
                             "name a running process by its PID or with --name, and a core's program with --exe");
    if (header->e_type != ET_CORE)
        return vs_error_new("it is an ELF file, but not a core");
    unsigned word_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    file->core.arch = vs_arch_for_machine(header->e_machine);
    if (!file->core.arch || file->core.arch->word_size != word_size)
        return vs_error_hint(vs_error_new("it is of a %u-bit program for ELF machine %u, which is not supported",
                                          8 * word_size, header->e_machine),
                             "vstack reads the cores of %s programs", vs_arch_names);
    if (!segment_count || segment_count < header->e_phnum)
        return vs_error_new("its table of segments is cut off or garbled");
    return NULL;
}

static struct vs_error *explain_no_threads(const struct vs_core *core)
{
    if (core->whole_size == core->size)
        return vs_error_new("it holds the registers of no thread: its notes are missing or garbled");
    return vs_error_hint(vs_error_new("it is cut off after %" PRIu64 " of %" PRIu64
                                      " bytes, before the registers of any thread",
                                      core->size, core->whole_size),
                         "the disk was full, or a copy did not finish; gcore writes the registers last");
}

static int compare_threads(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_core_thread *)a)->tid, ((const struct vs_core_thread *)b)->tid);
}

static struct vs_error *parse(struct vs_core_file *file, vs_segments *segments)
{
    struct vs_core *core = &file->core;
    GElf_Ehdr header;
    if (!vs_image_headers(file->image, &header, segments))
        return vs_error_new("its ELF header is cut off, garbled or of a big-endian machine");
    struct vs_error *error = check_header(file, &header, segments->count);
    if (error)
        return error;
    take_loads(file, segments);
    take_notes(file, segments);
    if (!core->threads.count)
        return explain_no_threads(core);

    if (core->pid <= 0)
        core->pid = core->threads.items[0].tid;
    size_t fixed = core->fatal_signal ? 1 : 0;
    vs_sort(core->threads.items + fixed, core->threads.count - fixed, sizeof *core->threads.items, compare_threads);
    core->entry = vs_core_auxv(file, AT_ENTRY);
    core->vdso = vs_core_auxv(file, AT_SYSINFO_EHDR);
    core->main_stack = vs_core_auxv(file, AT_RANDOM);
    vs_core_find_arguments(file);
    vs_core_find_mappings(file);
    return NULL;
}

struct vs_error *vs_core_parse(struct vs_bytes image, struct vs_core **core)
{
    struct vs_core_file *file = vs_calloc(1, sizeof *file);
    *file = (struct vs_core_file){
        .core = {.ppid = VS_UNKNOWN, .memory = {vs_core_read, file}, .size = image.size, .whole_size = image.size},
        .arena = vs_arena_new(),
        .image = image,
    };
    vs_segments segments = {0};
    struct vs_error *error = parse(file, &segments);
    free(segments.items);
    if (error)
        vs_core_free(&file->core);
    *core = error ? NULL : &file->core;
    return error;
}

static struct vs_error *map_file(int fd, struct vs_core **core)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return vs_error_errno(errno, "opening it failed");
    if (!status.st_size)
        return vs_error_new("it is empty");
    void *pages = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (pages == MAP_FAILED)
        return vs_error_errno(errno, "mapping it failed");
    /* Stacks are a few pages here and there; reading ahead would fetch megabytes of heap for each. */
    madvise(pages, status.st_size, MADV_RANDOM);
    struct vs_error *error = vs_core_parse((struct vs_bytes){pages, status.st_size}, core);
    if (error) {
        munmap(pages, status.st_size);
        return error;
    }
    ((struct vs_core_file *)*core)->mapped = true;
    return NULL;
}

static struct vs_error *map_copy(const struct vs_core_input *input, struct vs_core **core)
{
    struct vs_spooled spooled;
    struct vs_error *error = vs_core_spool(input, &spooled);
    if (error)
        return error;
    error = map_file(spooled.fd, core);
    close(spooled.fd);
    if (*core)
        (*core)->shortfall = spooled.shortfall;
    if (*core || !spooled.shortfall)
        return error;
    vs_error_free(error);
    return spooled.shortfall;
}

struct vs_error *vs_core_open(const struct vs_core_input *input, struct vs_core **core)
{
    *core = NULL;
    struct stat status;
    bool is_file = fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode);
    struct vs_error *error =
        is_file && input->format == VS_CORE_PLAIN ? map_file(input->fd, core) : map_copy(input, core);
    if (*core && is_file)
        (*core)->written = status.st_mtime;
    return error;
}

static void free_file(void *context)
{
    struct vs_core_file *file = context;
    if (file->mapped)
        munmap((void *)file->image.data, file->image.size);
    vs_error_free(file->core.shortfall);
    free(file->loads.items);
    vs_arena_free(file->arena);
    free(file);
}

void vs_core_free(struct vs_core *core)
{
    if (core)
        free_file(core);
}

struct vs_address_space *vs_core_space(struct vs_core *core, struct vs_modules *modules, const char *exe,
                                       const char *sysroot)
{
    struct vs_core_space description = {
        .pid = core->pid,
        .arch = core->arch,
        .mappings = &core->mappings,
        .memory = core->memory,
        .release = free_file,
        .entry = core->entry,
        .vdso = core->vdso,
        .exe = exe,
        .sysroot = sysroot,
    };
    return vs_space_of_core(modules, &description);
}

void vs_read_core_thread(struct vs_thread_copy *copy)
{
    const struct vs_core *core = copy->live->core;
    const struct vs_core_thread *thread = copy->core_thread;
    struct vs_memory code = vs_space_memory(copy->live->space);
    uint64_t sleep_pc = vs_core_sleep_pc(core, thread, &code);
    copy->result = sleep_pc ? VS_READ_ASLEEP : VS_READ_HELD;
    copy->regs = thread->regs;
    copy->regs.pc = sleep_pc ?: thread->regs.pc;
    copy->pthread = vs_core_pthread(core, thread);
    copy->point.number = sleep_pc ? thread->call : -1;
    for (size_t i = 0; sleep_pc && i < VS_COUNT(copy->point.args); i++)
        copy->point.args[i] = thread->regs.value[core->arch->syscall_args[i]];
}
