/* The addresses that an entry covers. */
#include "internal.h"

enum {
    LONGEST_ITEM = 32
};

struct listing {
    const struct vs_unit *unit;
    vs_range_visitor *visit;
    void *context;
    uint64_t base;
    bool base_dropped;
};

static void add(const struct listing *listing, uint64_t start, uint64_t end)
{
    if (start < end && !vs_is_dropped(start))
        listing->visit(listing->context, start, end - start);
}

static void add_relative(const struct listing *listing, uint64_t start, uint64_t end)
{
    if (!listing->base_dropped)
        add(listing, listing->base + start, listing->base + end);
}

static void set_base(struct listing *listing, uint64_t base)
{
    listing->base = base;
    listing->base_dropped = vs_is_dropped(base);
}

/* Up to DWARF 4. */
static void read_pairs(struct listing *listing, uint64_t offset)
{
    const struct vs_unit *unit = listing->unit, *skeleton = unit->skeleton;
    if (unit != skeleton)
        offset += skeleton->root.split_ranges_base.number;
    struct vs_section *pairs = &skeleton->dwarf->sections[VS_DEBUG_RANGES];
    for (size_t size = unit->encoding.address_size;; offset += 2 * size) {
        struct vs_reader reader = vs_reader_of(vs_section_peek(pairs, offset, 2 * size));
        uint64_t start = vs_take(&reader, size), end = vs_take(&reader, size);
        if (reader.failed || (!start && !end))
            return;
        if (start == (size == 8 ? UINT64_MAX : UINT32_MAX))
            listing->base = end; /* clang returns to absolute addresses by a base of 0, so that is not dropped code */
        else
            add_relative(listing, start, end);
    }
}

static uint64_t take_address(const struct listing *listing, struct vs_reader *reader, bool by_index)
{
    const struct vs_unit *unit = listing->unit;
    uint64_t address = 0;
    vs_value_address(unit, vs_take_value(reader, unit->encoding, by_index ? DW_FORM_addrx : DW_FORM_addr), &address);
    return address;
}

static bool read_item(struct listing *listing, struct vs_reader *reader)
{
    uint64_t kind = vs_take(reader, 1), start;
    switch (kind) {
    case DW_RLE_base_address:
    case DW_RLE_base_addressx:
        set_base(listing, take_address(listing, reader, kind == DW_RLE_base_addressx));
        return true;
    case DW_RLE_start_end:
    case DW_RLE_startx_endx:
        start = take_address(listing, reader, kind == DW_RLE_startx_endx);
        add(listing, start, take_address(listing, reader, kind == DW_RLE_startx_endx));
        return true;
    case DW_RLE_start_length:
    case DW_RLE_startx_length:
        start = take_address(listing, reader, kind == DW_RLE_startx_length);
        add(listing, start, start + vs_take_unsigned(reader));
        return true;
    case DW_RLE_offset_pair:
        start = vs_take_unsigned(reader);
        add_relative(listing, start, vs_take_unsigned(reader));
        return true;
    default:
        return false;
    }
}

static void read_list(struct listing *listing, struct vs_value ranges)
{
    const struct vs_unit *unit = listing->unit;
    struct vs_section *lists = &unit->dwarf->sections[VS_DEBUG_RNGLISTS];
    uint64_t offset = ranges.number, base = unit->range_lists_base;
    if (ranges.form == DW_FORM_rnglistx) {
        size_t size = unit->encoding.offset_size;
        offset = base + vs_bytes_word(vs_section_peek(lists, base + ranges.number * size, size), 0, size);
    }
    for (;;) {
        struct vs_bytes rest = vs_section_peek(lists, offset, LONGEST_ITEM);
        struct vs_reader reader = vs_reader_of(rest);
        if (!read_item(listing, &reader) || reader.failed)
            return;
        offset += rest.size - reader.left;
    }
}

void vs_die_ranges(const struct vs_unit *unit, const struct vs_die *die, vs_range_visitor *visit, void *context)
{
    struct listing listing = {unit, visit, context, .base = unit->skeleton->base_address};
    uint64_t low, high;
    if (die->ranges.form && unit->encoding.version >= 5)
        read_list(&listing, die->ranges);
    else if (die->ranges.form)
        read_pairs(&listing, die->ranges.number);
    else if (die->high.form && vs_value_address(unit, die->low, &low))
        add(&listing, low, vs_value_address(unit, die->high, &high) ? high : low + die->high.number);
}
