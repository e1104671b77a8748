/* The mappings of an address space, in order, and how they change. */
#include "address_space.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_MAPS = 1 << 30
};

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

void vs_space_set_mappings(struct vs_address_space *space, const vs_mappings *mappings)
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
        VS_AUTOCLOSE int other = vs_space_open_live_thread(space);
        free(text);
        text = other < 0 ? NULL : vs_read_all(other, "maps", LONGEST_MAPS, NULL);
    }
    vs_mappings mappings = {0};
    if (text)
        vs_maps_parse(text, &mappings);
    if (mappings.count)
        vs_space_set_mappings(space, &mappings);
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
    vs_error_free(read_mappings(space));
    space->read_unmapped = false;
}

bool vs_space_may_be_stale(const struct vs_address_space *space)
{
    return space->read_unmapped;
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
