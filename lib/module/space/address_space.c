/* The mappings of an address space, and the descriptors through which a live one is read. */
#include "address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_MAPS = 1 << 30
};

struct vs_address_space *vs_space_empty(struct vs_modules *modules, pid_t pid)
{
    struct vs_address_space *space = vs_calloc(1, sizeof *space);
    *space = (struct vs_address_space){.modules = modules, .arena = vs_arena_new(), .pid = pid, .tid = pid};
    for (int i = 0; i < VS_HANDLES; i++)
        space->handles[i] = -1;
    return space;
}

void vs_space_close_fds(struct vs_address_space *space)
{
    for (int i = 0; space && i < VS_HANDLES; i++) {
        if (space->handles[i] >= 0)
            close(space->handles[i]);
        space->handles[i] = -1;
    }
}

void vs_space_free(struct vs_address_space *space)
{
    if (!space)
        return;
    vs_space_close_fds(space);
    if (space->core.release)
        space->core.release(space->core.memory.context);
    free(space->regions.items);
    vs_arena_free(space->arena);
    free(space);
}

/* A thread that still has the process's memory. The one that the space was opened through may be gone by now. */
static int open_live_thread(const struct vs_address_space *space)
{
    VS_AUTOCLOSE int process = vs_proc_open(space->pid);
    vs_pids tids = {0};
    int thread = process < 0 ? process : vs_proc_list(process, "task", &tids);
    for (size_t i = 0; i < tids.count; i++) {
        char first;
        thread = vs_proc_open(tids.items[i]);
        if (thread >= 0 && readlinkat(thread, "exe", &first, 1) == 1)
            break;
        vs_close_at(&thread);
        thread = -ESRCH;
    }
    free(tids.items);
    return tids.count || thread < 0 ? thread : -ESRCH;
}

/* /proc/TID holds all that /proc/PID/task/TID does, and map_files besides. */
static int open_proc(const struct vs_address_space *space)
{
    int thread = vs_proc_open(space->tid);
    return thread >= 0 ? thread : open_live_thread(space);
}

static int open_below_proc(struct vs_address_space *space, const char *name, int flags)
{
    int proc = vs_space_handle(space, VS_HANDLE_PROC);
    if (proc < 0)
        return proc;
    int fd = openat(proc, name, flags | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ESRCH)) {
        VS_AUTOCLOSE int other = open_live_thread(space);
        if (other < 0 || dup3(other, proc, O_CLOEXEC) < 0)
            return -ESRCH;
        fd = openat(proc, name, flags | O_CLOEXEC);
    }
    return fd < 0 ? -errno : fd;
}

static int open_handle(struct vs_address_space *space, enum vs_handle handle)
{
    if (!vs_space_is_live(space))
        return handle == VS_HANDLE_ROOT ? vs_path_handle(AT_FDCWD, space->core.sysroot ?: "/") : -ESRCH;
    switch (handle) {
    case VS_HANDLE_ROOT:
        return open_below_proc(space, "root", O_PATH);
    case VS_HANDLE_MEM:
        return open_below_proc(space, "mem", O_RDONLY);
    case VS_HANDLE_PAGEMAP:
        return open_below_proc(space, "pagemap", O_RDONLY);
    default:
        return open_proc(space);
    }
}

int vs_space_handle(struct vs_address_space *space, enum vs_handle handle)
{
    int held = __atomic_load_n(&space->handles[handle], __ATOMIC_ACQUIRE);
    if (held >= 0)
        return held;
    int fd = open_handle(space, handle);
    if (fd < 0 ||
        __atomic_compare_exchange_n(&space->handles[handle], &held, fd, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return fd;
    close(fd); /* another thread was quicker */
    return held;
}

size_t vs_space_seek(const struct vs_address_space *space, uint64_t address)
{
    size_t low = 0, high = space->regions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->regions.items[middle]->mapping.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct vs_mapping *vs_space_mapping(const struct vs_address_space *space, uint64_t address)
{
    size_t index = vs_space_seek(space, address);
    if (index == space->regions.count || space->regions.items[index]->mapping.start > address)
        return NULL;
    return &space->regions.items[index]->mapping;
}

/* maps spells a newline as \012, and escapes nothing else. */
static const char *restore_newlines(char *path)
{
    static const char escape[] = "\\012";
    for (char *at = path; (at = strstr(at, escape));) {
        *at++ = '\n';
        memmove(at, at + strlen(escape) - 1, strlen(at + strlen(escape) - 1) + 1);
    }
    return path;
}

static struct vs_region *new_region(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    struct vs_region *region = VS_NEW(space->arena, struct vs_region);
    region->mapping = *mapping;
    /* "//anon" is how perf events spell a mapping without a name. */
    bool named = mapping->path && *mapping->path && strcmp(mapping->path, "//anon") != 0;
    region->mapping.path = named ? restore_newlines(vs_arena_strdup(space->arena, mapping->path)) : "";
    return region;
}

/* The region that is already there for this very mapping, so that its module need not be worked out again. */
static struct vs_region *unchanged_region(const struct vs_address_space *space, const struct vs_mapping *now)
{
    size_t index = vs_space_seek(space, now->start);
    if (index == space->regions.count)
        return NULL;
    const struct vs_mapping *old = &space->regions.items[index]->mapping;
    bool same = old->start == now->start && old->end == now->end && old->offset == now->offset &&
                vs_mapping_same_file(old, now) && old->readable == now->readable && old->writable == now->writable &&
                old->executable == now->executable && old->deleted == now->deleted;
    return same ? space->regions.items[index] : NULL;
}

static void set_mappings(struct vs_address_space *space, const vs_mappings *mappings)
{
    vs_regions regions = {0};
    VS_EACH (mapping, mappings) {
        if (mapping->start >= mapping->end)
            continue;
        /* maps is read in pieces, between which a mapping can grow over those already listed. */
        while (regions.count && regions.items[regions.count - 1]->mapping.end > mapping->start)
            regions.count--;
        VS_PUSH(&regions, unchanged_region(space, mapping) ?: new_region(space, mapping));
    }
    free(space->regions.items);
    space->regions = regions;
}

static struct vs_error *read_mappings(struct vs_address_space *space)
{
    VS_STEP(step, space->modules->watchdog, "reading the mappings of %d", space->pid);
    if (step.banned)
        return vs_error_new("cannot read the mappings of %d: %s", space->pid, step.banned);
    int proc = vs_space_handle(space, VS_HANDLE_PROC);
    VS_AUTOFREE char *text = proc < 0 ? NULL : vs_read_all(proc, "maps", LONGEST_MAPS, NULL);
    if (!text)
        return vs_error_errno(proc < 0 ? -proc : errno, "cannot read the mappings of %d", space->pid);
    if (!*text) {
        VS_AUTOCLOSE int other = open_live_thread(space);
        free(text);
        text = other < 0 ? NULL : vs_read_all(other, "maps", LONGEST_MAPS, NULL);
    }
    vs_mappings mappings = {0};
    if (text)
        vs_maps_parse(text, &mappings);
    if (mappings.count)
        set_mappings(space, &mappings);
    free(mappings.items);
    return NULL;
}

struct vs_error *vs_space_open(struct vs_modules *modules, pid_t pid, pid_t tid, struct vs_address_space **space)
{
    *space = vs_space_empty(modules, pid);
    (*space)->tid = tid ? tid : pid;
    struct vs_error *error = read_mappings(*space);
    if (error) {
        vs_space_free(*space);
        *space = NULL;
    }
    return error;
}

void vs_space_refresh(struct vs_address_space *space)
{
    if (!vs_space_is_live(space))
        return;
    vs_space_close_fds(space); /* after an exec, the descriptors would still lead to the old memory */
    struct vs_error *error = read_mappings(space);
    if (error)
        vs_error_free(error);
}

struct vs_address_space *vs_space_fork(const struct vs_address_space *parent, pid_t pid)
{
    struct vs_address_space *space = vs_space_empty(parent->modules, pid);
    VS_EACH (region, &parent->regions)
        VS_PUSH(&space->regions, new_region(space, &(*region)->mapping));
    return space;
}

static struct vs_region *part_of(struct vs_address_space *space, const struct vs_region *whole, uint64_t start,
                                 uint64_t end)
{
    struct vs_region *part = VS_NEW(space->arena, struct vs_region);
    part->mapping = whole->mapping;
    part->mapping.offset += start - whole->mapping.start;
    part->mapping.start = start;
    part->mapping.end = end;
    return part;
}

void vs_space_add(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    if (mapping->start >= mapping->end || unchanged_region(space, mapping))
        return;
    vs_regions *regions = &space->regions;
    size_t first = vs_space_seek(space, mapping->start), past = first, old_count = regions->count;
    while (past < old_count && regions->items[past]->mapping.start < mapping->end)
        past++;

    struct vs_region *pieces[3];
    size_t count = 0;
    if (first < past && regions->items[first]->mapping.start < mapping->start)
        pieces[count++] = part_of(space, regions->items[first], regions->items[first]->mapping.start, mapping->start);
    pieces[count++] = new_region(space, mapping);
    if (first < past && regions->items[past - 1]->mapping.end > mapping->end)
        pieces[count++] = part_of(space, regions->items[past - 1], mapping->end, regions->items[past - 1]->mapping.end);

    size_t new_count = old_count - (past - first) + count;
    while (regions->count < new_count)
        VS_PUSH(regions, NULL);
    memmove(regions->items + first + count, regions->items + past, (old_count - past) * sizeof(struct vs_region *));
    memcpy(regions->items + first, pieces, count * sizeof(struct vs_region *));
    regions->count = new_count;
}

struct vs_address_space *vs_space_of_core(struct vs_modules *modules, const struct vs_core_space *core)
{
    struct vs_address_space *space = vs_space_empty(modules, core->pid);
    space->scope = ++modules->cores;
    space->core = *core;
    space->core.mappings = NULL;
    set_mappings(space, core->mappings);
    size_t vdso = vs_space_seek(space, core->vdso);
    if (vdso < space->regions.count && space->regions.items[vdso]->mapping.start == core->vdso)
        space->regions.items[vdso]->mapping.path = "[vdso]";
    vs_space_infer_permissions(space);
    return space;
}

pid_t vs_space_pid(const struct vs_address_space *space)
{
    return space->pid;
}

bool vs_space_is_live(const struct vs_address_space *space)
{
    return space->scope == 0;
}

const struct vs_arch *vs_space_arch(struct vs_address_space *space)
{
    if (!vs_space_is_live(space))
        return space->core.arch;
    /* Only a 64-bit program has memory above 4 GiB. That mostly settles it, without a look at a file that may block. */
    if (!space->regions.count || space->regions.items[space->regions.count - 1]->mapping.start > UINT32_MAX)
        return vs_arch_native();
    VS_EACH (region, &space->regions) {
        const struct vs_mapping *mapping = &(*region)->mapping;
        const struct vs_loaded_module *loaded = mapping->executable ? vs_space_module(space, mapping->start) : NULL;
        if (loaded && loaded->module)
            return loaded->module->arch;
    }
    return vs_arch_for_word_size(4);
}
