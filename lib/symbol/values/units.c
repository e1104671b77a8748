/* Finds the function at an address, and the namespaces around a type. Each unit is gone through once for both. */
#include "symbol/dwarf/internal.h"
#include "values.h"

/* The lists of a split unit count from an address in its skeleton, which libdw does not know of. It takes the base from
 * its caller only once a list is under way, so the list's offset is worked out here. */
ptrdiff_t vs_list_start(const struct vs_libdw_unit *unit, Dwarf_Attribute *attribute, Dwarf_Addr *base)
{
    unsigned form = dwarf_whatform(attribute);
    bool by_index = form == DW_FORM_loclistx || form == DW_FORM_rnglistx;
    Dwarf_Word offset;
    *base = 0;
    if (!unit->is_split || !(by_index || form == DW_FORM_sec_offset) || dwarf_formudata(attribute, &offset) != 0)
        return 0;
    dwarf_lowpc((Dwarf_Die *)&unit->skeleton, base);
    struct vs_bytes lists = form == DW_FORM_loclistx ? unit->file->location_lists : unit->file->range_lists;
    uint64_t header = unit->offset_size == 8 ? 20 : 12;
    if (by_index)
        offset = header + vs_bytes_word(lists, header + offset * unit->offset_size, unit->offset_size);
    return by_index && offset >= lists.size ? 0 : (ptrdiff_t)offset;
}

struct range_cursor {
    Dwarf_Die *die;
    ptrdiff_t offset;
    Dwarf_Addr base, start, end;
};

static struct range_cursor ranges_of(const struct vs_libdw_unit *unit, Dwarf_Die *die)
{
    struct range_cursor cursor = {.die = die};
    Dwarf_Attribute attribute;
    if (unit && unit->is_split && dwarf_attr(die, DW_AT_ranges, &attribute))
        cursor.offset = vs_list_start(unit, &attribute, &cursor.base);
    return cursor;
}

static bool next_range(struct range_cursor *cursor)
{
    /* Before DWARF 5, the first list of a split unit has the offset 0, at which libdw starts from a base of 0. */
    Dwarf_Addr lost = cursor->offset ? 0 : cursor->base;
    cursor->offset = dwarf_ranges(cursor->die, cursor->offset, &cursor->base, &cursor->start, &cursor->end);
    if (lost && !cursor->base) {
        cursor->base = lost;
        cursor->start += lost;
        cursor->end += lost;
    }
    return cursor->offset > 0;
}

bool vs_die_covers(const struct vs_libdw_unit *unit, Dwarf_Die *die, uint64_t address)
{
    for (struct range_cursor range = ranges_of(unit, die); next_range(&range);)
        if (range.start <= address && address < range.end)
            return true;
    return false;
}

uint64_t vs_function_entry(const struct vs_libdw_unit *unit, Dwarf_Die *function)
{
    struct range_cursor range = ranges_of(unit, function);
    return next_range(&range) ? range.start : 0;
}

static void add_spans(const struct vs_libdw_unit *unit, Dwarf_Die *die, vs_die_spans *spans)
{
    for (struct range_cursor range = ranges_of(unit, die); next_range(&range);)
        if (range.start < range.end && !vs_is_dropped(range.start))
            VS_PUSH(spans, (struct vs_die_span){range.start, range.end, *die});
}

static int by_start(const void *a, const void *b)
{
    return VS_COMPARE(((const struct vs_die_span *)a)->start, ((const struct vs_die_span *)b)->start);
}

/* The last span that starts at or below the address, if it covers that. */
static struct vs_die_span *span_at(const vs_die_spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->items[low - 1].end ? &spans->items[low - 1] : NULL;
}

static bool is_name_scope(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type;
}

/* Returns the last entry that it saw. Code may be described anywhere: a lambda's lies inside a class in a function. */
static const void *index_children(struct vs_libdw_unit *unit, Dwarf_Die *parent, size_t scope, unsigned depth)
{
    const void *last = parent->addr;
    if (depth == VS_DEEPEST_DIE)
        return last;
    VS_EACH_CHILD(child, parent)
    {
        int tag = dwarf_tag(&child);
        last = child.addr;
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram && unit->file)
            add_spans(unit, &child, &unit->functions);
        if (is_name_scope(tag) && !unit->is_c && dwarf_haschildren(&child) > 0) {
            const char *name = dwarf_diename(&child) ?: tag == DW_TAG_namespace ? "(anonymous namespace)" : "{...}";
            VS_PUSH(&unit->scopes, (struct vs_name_scope){name, child.addr, NULL, scope});
            size_t number = unit->scopes.count;
            last = index_children(unit, &child, number, depth + 1);
            unit->scopes.items[number - 1].last = last;
        } else if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_module) {
            last = index_children(unit, &child, scope, depth + 1);
        }
    }
    return last;
}

static struct vs_libdw_unit *add_unit(struct vs_arg_reader *reader, const struct vs_libdw_unit *facts)
{
    struct vs_libdw_unit *unit = vs_arena_copy(reader->scratch, facts, 1, sizeof *unit);
    dwarf_cu_info(unit->root.cu, &unit->version, NULL, NULL, NULL, NULL, &unit->address_size, &unit->offset_size);
    uint64_t language = vs_die_number(&unit->root, DW_AT_language, 0);
    unit->is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
    /* Go moves its stacks, and its locations are known to be unreliable in optimised code. */
    if (language != DW_LANG_Go)
        index_children(unit, &unit->root, 0, 0);
    VS_SORT(&unit->functions, by_start);
    HASH_ADD_PTR(reader->units, key, unit);
    return unit;
}

static bool find_split_root(const struct vs_libdw_file *file, Dwarf_Die *root)
{
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(file->dwarf, cu, &cu, NULL, &type, root, NULL) == 0;)
        if (type == DW_UT_split_compile)
            return true;
    return false;
}

static const struct vs_libdw_unit *unit_with_code(struct vs_arg_reader *reader, const struct vs_libdw_module *module,
                                                  Dwarf_Die *root)
{
    struct vs_libdw_unit *unit, facts = {root->addr, module->file, .root = *root, .skeleton = *root};
    HASH_FIND_PTR(reader->units, &root->addr, unit);
    if (unit && unit->file)
        return unit;
    if (unit) /* it was read for its types alone */
        unit->key = NULL;
    const struct vs_libdw_file *split = vs_libdw_open_split(reader, module->object, module->file, root);
    Dwarf_Die split_root;
    if (split && find_split_root(split, &split_root)) {
        facts.file = split;
        facts.root = split_root;
        facts.is_split = true;
    }
    facts.addresses = vs_unit_addresses(module->file, root);
    facts.is_native = module->object->module->arch == vs_arch_native();
    return add_unit(reader, &facts);
}

static struct vs_libdw_module *module_of(struct vs_arg_reader *reader, struct vs_object *object)
{
    struct vs_libdw_module *module;
    HASH_FIND_PTR(reader->modules, &object, module);
    if (!module) {
        module = VS_NEW(reader->scratch, struct vs_libdw_module);
        module->object = object;
        module->file = vs_libdw_open(reader, object, &module->too_large);
        HASH_ADD_PTR(reader->modules, object, module);
    }
    return module;
}

/* clang writes no .debug_aranges, so the units themselves may have to be asked. */
static bool find_root(struct vs_libdw_module *module, uint64_t address, Dwarf_Die *root)
{
    Dwarf *dwarf = module->file->dwarf;
    if (dwarf_addrdie(dwarf, address, root))
        return true;
    if (!module->listed_units) {
        for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, root, NULL) == 0;)
            add_spans(NULL, root, &module->units);
        VS_SORT(&module->units, by_start);
        module->listed_units = true;
    }
    const struct vs_die_span *span = span_at(&module->units, address);
    if (span)
        *root = span->die;
    return span;
}

static bool is_named(Dwarf_Die *function, const char *name)
{
    const char *own = dwarf_diename(function), *found = own && name ? strstr(name, own) : NULL;
    return found && (found == name || strchr(": .", found[-1])) && strchr("(<[.@", found[strlen(own)]);
}

/* A linker may have folded several functions into one, and kept the entries of all or of any. `last` is the last of
 * those at their address. */
static struct vs_die_span *choose_folded(const vs_die_spans *spans, struct vs_die_span *last,
                                         const struct vs_location *location)
{
    struct vs_die_span *first = last, *chosen = NULL;
    while (first > spans->items && first[-1].start == last->start)
        first--;
    bool was_folded = location->fingerprint_name && *location->fingerprint_name;
    if (first == last && !was_folded)
        return last;
    for (struct vs_die_span *span = first; span <= last; span++) {
        if (!is_named(&span->die, location->function))
            continue;
        if (chosen)
            return NULL;
        chosen = span;
    }
    return chosen;
}

const struct vs_libdw_unit *vs_find_function(struct vs_arg_reader *reader, struct vs_object *object, uint64_t address,
                                             const struct vs_location *location, Dwarf_Die *function)
{
    struct vs_libdw_module *module = module_of(reader, object);
    Dwarf_Die root;
    if (!module->file || !find_root(module, address, &root))
        return NULL;
    const struct vs_libdw_unit *unit = unit_with_code(reader, module, &root);
    struct vs_die_span *span = span_at(&unit->functions, address);
    if (!span || !(span = choose_folded(&unit->functions, span, location)))
        return NULL;
    *function = span->die;
    return unit;
}

const char *vs_die_scope(struct vs_arg_reader *reader, Dwarf_Die *die)
{
    struct vs_libdw_unit *unit, facts = {0};
    if (!dwarf_diecu(die, &facts.root, NULL, NULL))
        return "";
    facts.key = facts.root.addr;
    HASH_FIND_PTR(reader->units, &facts.key, unit);
    unit = unit ?: add_unit(reader, &facts);
    size_t low = 0, high = unit->scopes.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (unit->scopes.items[middle].first < die->addr)
            low = middle + 1;
        else
            high = middle;
    }
    const char *text = "";
    for (size_t number = low; number && strlen(text) < VS_LONGEST_NAME; number = unit->scopes.items[number - 1].outer)
        if (unit->scopes.items[number - 1].last >= die->addr)
            text = vs_arena_format(reader->scratch, "%.*s::%s", VS_LONGEST_NAME, unit->scopes.items[number - 1].name,
                                   text);
    return text;
}

void vs_units_forget(struct vs_arg_reader *reader)
{
    for (struct vs_libdw_unit *unit = reader->units; unit; unit = unit->hh.next) {
        free(unit->functions.items);
        free(unit->scopes.items);
    }
    for (struct vs_libdw_module *module = reader->modules; module; module = module->hh.next)
        free(module->units.items);
    HASH_CLEAR(hh, reader->units);
    HASH_CLEAR(hh, reader->modules);
}
