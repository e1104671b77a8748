/* Where a file is loaded. One page of a file can belong to several segments, and a file can be mapped more than once,
 * so each segment that could explain a mapping is tried against the mappings around it. */
#include "address_space.h"

#include <unistd.h>

static bool is_loaded(const GElf_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_filesz;
}

static bool overlaps_in_file(const GElf_Phdr *segment, const struct vs_mapping *mapping)
{
    return segment->p_offset < mapping->offset + (mapping->end - mapping->start) &&
           mapping->offset < segment->p_offset + segment->p_filesz;
}

/* Cores do not always tell permissions. */
static bool may_execute(const struct vs_address_space *space, const struct vs_mapping *mapping)
{
    return mapping->executable || (!vs_space_is_live(space) && !mapping->readable && !mapping->writable);
}

/* Without permissions, a mapping counts as code only if the segment has all of it. */
static bool runs_segment(const struct vs_address_space *space, const struct vs_mapping *mapping,
                         const GElf_Phdr *segment)
{
    bool is_inside = segment->p_offset < mapping->offset &&
                     mapping->offset + (mapping->end - mapping->start) <= segment->p_offset + segment->p_filesz;
    return segment->p_flags & PF_X && (mapping->executable || (is_inside && may_execute(space, mapping)));
}

/* How many segments are mapped from the file where this bias puts them; 0 if something speaks against it. */
static size_t count_in_place(const struct vs_address_space *space, const struct vs_mapping *mapping,
                             const vs_segments *segments, uint64_t bias)
{
    size_t count = 0;
    VS_EACH (segment, segments) {
        if (!is_loaded(segment))
            continue;
        uint64_t address = bias + segment->p_vaddr;
        const struct vs_mapping *there = vs_space_mapping(space, address);
        if (segment->p_flags & PF_X && !(there && may_execute(space, there)))
            return 0;
        if (!there || !vs_mapping_has_file(there))
            continue; /* moved to anonymous memory, or not told of by perf events */
        if (!vs_mapping_same_file(there, mapping)) {
            if (!there->deleted) /* copies on huge pages have a file, but one without a name */
                return 0;
        } else if (there->offset + (address - there->start) == segment->p_offset) {
            count++;
        } else {
            return 0;
        }
    }
    return count;
}

static void span_segments(const vs_segments *segments, struct vs_loaded_module *loaded)
{
    uint64_t low = UINT64_MAX, high = 0;
    VS_EACH (segment, segments) {
        if (segment->p_type == PT_LOAD) {
            low = VS_MIN(low, segment->p_vaddr);
            high = VS_MAX(high, segment->p_vaddr + segment->p_memsz);
        }
    }
    loaded->start = (loaded->bias + low) & -(uint64_t)getpagesize();
    loaded->end = loaded->bias + high;
}

bool vs_space_lay_out(const struct vs_address_space *space, const struct vs_mapping *mapping,
                      const vs_segments *segments, struct vs_loaded_module *loaded)
{
    size_t best = 0;
    bool is_code = false;
    VS_EACH (segment, segments) {
        if (!is_loaded(segment) || !overlaps_in_file(segment, mapping))
            continue;
        uint64_t bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;
        size_t count = count_in_place(space, mapping, segments, bias);
        bool runs = runs_segment(space, mapping, segment);
        if (count > best || (runs && !best))
            loaded->bias = bias;
        best = VS_MAX(best, count);
        is_code |= runs;
    }
    if (best) {
        span_segments(segments, loaded);
    } else {
        /* Some of the code mapped once more on its own, as V8 does with its builtins. */
        loaded->start = mapping->start;
        loaded->end = mapping->end;
    }
    return best || is_code;
}
