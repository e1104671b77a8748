/* Which module an address belongs to. Each mapping is worked out once, when it is first asked about. */
#include "address_space.h"

#include <stdlib.h>
#include <string.h>

static const struct vs_mapping *mapping_at(const struct vs_address_space *space, size_t index)
{
    return &space->regions.items[index]->mapping;
}

static bool lacks_permissions(const struct vs_mapping *mapping)
{
    return !mapping->readable && !mapping->writable && !mapping->executable;
}

/* Whether code lies in this direction, before any mapping of another named file. */
static bool leads_to_code(const struct vs_address_space *space, size_t index, int direction)
{
    const struct vs_mapping *mapping = mapping_at(space, index);
    for (size_t i = index, steps = 0; i < space->regions.count && steps <= VS_NEIGHBOURS; i += direction, steps++) {
        const struct vs_mapping *other = mapping_at(space, i);
        bool same_file = vs_mapping_same_file(other, mapping);
        if (!same_file && vs_mapping_has_file(other) && !other->deleted)
            return false;
        if (other->executable || (same_file && !vs_space_is_live(space) && lacks_permissions(other)))
            return true;
    }
    return false;
}

/* Data files are never opened: a database has thousands mapped. */
static bool may_be_module(const struct vs_address_space *space, size_t index)
{
    const struct vs_mapping *mapping = mapping_at(space, index);
    return mapping->executable ||
           (!mapping->shared && (leads_to_code(space, index, -1) || leads_to_code(space, index, 1)));
}

/* Without program headers: the run of mappings of this file, taken to start at its first byte. */
static bool guess_layout(const struct vs_address_space *space, size_t index, struct vs_loaded_module *loaded)
{
    const struct vs_mapping *mapping = mapping_at(space, index);
    size_t first = index, last = index;
    while (first > 0 && vs_mapping_same_file(mapping_at(space, first - 1), mapping) &&
           mapping_at(space, first - 1)->offset <= mapping_at(space, first)->offset)
        first--;
    while (last + 1 < space->regions.count && vs_mapping_same_file(mapping_at(space, last + 1), mapping) &&
           mapping_at(space, last + 1)->offset >= mapping_at(space, last)->offset)
        last++;
    loaded->start = mapping_at(space, first)->start;
    loaded->end = mapping_at(space, last)->end;
    loaded->bias = loaded->start - mapping_at(space, first)->offset;
    /* Where a core tells no permissions: a module has a mapping for its data besides, and a data file has just one. */
    bool may_hide_code = !vs_space_is_live(space) && first < last;
    for (size_t i = first; i <= last; i++)
        if (mapping_at(space, i)->executable || (may_hide_code && lacks_permissions(mapping_at(space, i))))
            return !mapping->shared;
    return false;
}

/* Hands a module to all of its file's mappings within its range. */
static void settle(struct vs_address_space *space, const struct vs_mapping *mapping,
                   const struct vs_loaded_module *found)
{
    const struct vs_loaded_module *loaded = vs_arena_copy(space->arena, found, 1, sizeof *found);
    for (size_t i = vs_space_seek(space, loaded->start);
         i < space->regions.count && mapping_at(space, i)->start < loaded->end; i++) {
        struct vs_region *region = space->regions.items[i];
        if (!region->loaded && vs_mapping_same_file(&region->mapping, mapping)) {
            region->loaded = loaded;
            region->resolved = true;
        }
    }
}

static void load_vdso(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    struct vs_loaded_module loaded = {.path = mapping->path, .start = mapping->start, .end = mapping->end};
    loaded.module = vs_space_vdso(space, mapping);
    const GElf_Phdr *segment = loaded.module ? vs_module_segment(loaded.module, PT_LOAD) : NULL;
    loaded.bias = mapping->start - (segment ? segment->p_vaddr - segment->p_offset : 0);
    loaded.problem = loaded.module ? NULL : "its memory cannot be read";
    settle(space, mapping, &loaded);
}

/* The module that a mapping's own file makes it part of, if any. */
static const struct vs_loaded_module *load_file(struct vs_address_space *space, size_t index)
{
    struct vs_region *region = space->regions.items[index];
    const struct vs_mapping *mapping = &region->mapping;
    if (region->resolved || !vs_mapping_has_file(mapping) || !may_be_module(space, index))
        return region->loaded;
    struct vs_found found = vs_space_find(space, mapping);
    struct vs_loaded_module loaded = {
        .path = mapping->path, .deleted = mapping->deleted, .module = found.module, .problem = found.problem};
    loaded.unchecked = found.unchecked;
    if (found.module ? vs_space_lay_out(space, mapping, &found.module->segments, &loaded)
                     : !found.not_elf && guess_layout(space, index, &loaded))
        settle(space, mapping, &loaded);
    return region->loaded;
}

/* Whether the mapping holds part of a segment with these flags. Between segments lie gaps, which the kernel gives to
 * any mapping. With nothing to go by, it is taken to: gcore leaves out code above all. */
static bool holds_segment(const struct vs_loaded_module *loaded, const struct vs_mapping *mapping, uint32_t flags)
{
    if (!loaded->module)
        return true;
    VS_EACH (segment, &loaded->module->segments) {
        uint64_t start = loaded->bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags && start < mapping->end &&
            mapping->start < start + segment->p_memsz)
            return true;
    }
    return false;
}

/* .bss, and text that was moved to anonymous memory or huge pages, belong to the nearest module if that spans them. */
static const struct vs_loaded_module *spanning_neighbour(struct vs_address_space *space, size_t index, int direction)
{
    const struct vs_mapping *mapping = mapping_at(space, index);
    size_t i = index + direction;
    for (size_t steps = 0; i < space->regions.count && steps < VS_NEIGHBOURS; i += direction, steps++) {
        const struct vs_mapping *other = mapping_at(space, i);
        if (!vs_mapping_has_file(other) || vs_mapping_same_file(other, mapping))
            continue;
        const struct vs_loaded_module *loaded = load_file(space, i);
        if (loaded && loaded->start < mapping->end && mapping->start < loaded->end)
            return holds_segment(loaded, mapping, 0) ? loaded : NULL;
        if (loaded || !other->deleted)
            break;
    }
    return NULL;
}

static const struct vs_loaded_module *resolve(struct vs_address_space *space, size_t index)
{
    struct vs_region *region = space->regions.items[index];
    const struct vs_mapping *mapping = &region->mapping;
    if (region->resolved)
        return region->loaded;
    if (strcmp(mapping->path, "[vdso]") == 0)
        load_vdso(space, mapping);
    if (!load_file(space, index) && (!vs_mapping_has_file(mapping) || mapping->deleted)) {
        region->loaded = spanning_neighbour(space, index, -1);
        if (!region->loaded && mapping->executable)
            region->loaded = spanning_neighbour(space, index, 1);
    }
    region->resolved = true;
    return region->loaded;
}

static bool region_holds(struct vs_address_space *space, size_t index, uint64_t address)
{
    return index < space->regions.count && mapping_at(space, index)->start <= address &&
           address < mapping_at(space, index)->end;
}

/* Most frames lie in the same module as their callees. */
const struct vs_loaded_module *vs_space_module(struct vs_address_space *space, uint64_t address)
{
    if (!region_holds(space, space->recent_region, address))
        space->recent_region = vs_space_seek(space, address);
    if (!region_holds(space, space->recent_region, address))
        return NULL;
    const struct vs_loaded_module *loaded = resolve(space, space->recent_region);
    return loaded && address >= loaded->start && address < loaded->end ? loaded : NULL;
}

static const char *build_id_text(struct vs_arena *arena, const struct vs_module *module)
{
    if (!module || !module->build_id.size)
        return NULL;
    char *text = vs_arena_alloc(arena, 2 * module->build_id.size + 1, 1);
    for (size_t i = 0; i < 2 * module->build_id.size; i++)
        text[i] = "0123456789abcdef"[module->build_id.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

/* Some of a module's code, mapped once more. Its bias leads to none of the module's other parts. */
static bool is_fragment(const struct vs_loaded_module *loaded)
{
    const GElf_Phdr *first = loaded->module ? vs_module_segment(loaded->module, PT_LOAD) : NULL;
    return first && loaded->start - loaded->bias > first->p_vaddr;
}

void vs_space_each_module(struct vs_address_space *space,
                          void (*visit)(void *context, const struct vs_loaded_module *loaded), void *context)
{
    VS_VEC(bool) seen = {0}; /* by the module's index */
    const struct vs_loaded_module *previous = NULL;
    /* A second round is for modules of which there are only fragments. */
    for (size_t step = 0, count = space->regions.count; step < 2 * count; step++) {
        size_t i = step < count ? step : step - count;
        const struct vs_loaded_module *loaded = mapping_at(space, i)->executable ? resolve(space, i) : NULL;
        if (!loaded || loaded == previous || is_fragment(loaded) != (step >= count))
            continue;
        previous = loaded;
        if (loaded->module) {
            while (seen.count <= loaded->module->index)
                VS_PUSH(&seen, false);
            if (seen.items[loaded->module->index])
                continue;
            seen.items[loaded->module->index] = true;
        }
        visit(context, loaded);
    }
    free(seen.items);
}

struct listing {
    struct vs_arena *arena;
    struct vs_process *process;
};

static void list_module(void *context, const struct vs_loaded_module *loaded)
{
    struct listing *listing = context;
    struct vs_module_info info = {vs_arena_strdup(listing->arena, loaded->path),
                                  build_id_text(listing->arena, loaded->module), loaded->deleted};
    VS_APPEND(listing->arena, &listing->process->modules, info);
}

void vs_space_list_modules(struct vs_address_space *space, struct vs_arena *arena, struct vs_process *process)
{
    vs_space_each_module(space, list_module, &(struct listing){arena, process});
    const struct vs_arch *arch = vs_space_arch(space);
    process->word_size = arch ? arch->word_size : 0;
}

/* Gives permissions to the file mappings for which a core tells none. */
static void infer_permissions(struct vs_address_space *space)
{
    for (size_t i = 0; i < space->regions.count; i++) {
        struct vs_mapping *mapping = &space->regions.items[i]->mapping;
        const struct vs_loaded_module *loaded = lacks_permissions(mapping) ? load_file(space, i) : NULL;
        if (loaded) {
            mapping->readable = true;
            mapping->executable = holds_segment(loaded, mapping, PF_X);
        }
    }
}

struct vs_address_space *vs_space_of_core(struct vs_modules *modules, const struct vs_core_space *core)
{
    struct vs_address_space *space = vs_space_empty(modules, core->pid);
    space->scope = ++modules->cores;
    space->core = *core;
    space->core.mappings = NULL;
    vs_space_set_mappings(space, core->mappings);
    size_t vdso = vs_space_seek(space, core->vdso);
    if (vdso < space->regions.count && space->regions.items[vdso]->mapping.start == core->vdso)
        space->regions.items[vdso]->mapping.path = "[vdso]";
    infer_permissions(space);
    return space;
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
