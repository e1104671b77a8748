/* The parameters of the function at an address and of the calls inlined there, and what its own call passes on. */
#include "values.h"

enum {
    MOST_PARAMETERS = 128
};

struct search {
    struct vs_arg_reader *reader;
    const struct vs_module *module;
    const struct vs_libdw_unit *unit;
    Dwarf_Die function;
    uint64_t address;
    bool is_return, is_tail_call;
    struct vs_frame_info *info;
};
typedef VS_VEC(Dwarf_Die) dies;

static struct vs_operations operations_of(const struct search *search, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return vs_operations_at(search->reader->scratch, search->unit, dwarf_attr(die, name, &attribute), search->address);
}

static bool uses(struct vs_operations expression, uint8_t atom)
{
    VS_EACH (operation, &expression)
        if (operation->atom == atom)
            return true;
    return false;
}

/* clang marks the end of a prologue in the line table. gcc does not, but starts a second row there. */
static bool is_past_prologue(const struct search *search)
{
    Dwarf_Lines *lines;
    size_t count, rows = 0;
    if (dwarf_getsrclines((Dwarf_Die *)&search->unit->skeleton, &lines, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address;
        bool ends_sequence, ends_prologue;
        if (dwarf_lineaddr(line, &address) || dwarf_lineendsequence(line, &ends_sequence) ||
            dwarf_lineprologueend(line, &ends_prologue) || address < search->info->entry)
            continue;
        if (address > search->address && !vs_die_covers(search->unit, (Dwarf_Die *)&search->function, address))
            break;
        if (ends_prologue)
            return address <= search->address;
        rows += !ends_sequence && address <= search->address;
    }
    return rows > 1 || search->address < search->info->entry;
}

/* A place on the stack that is given for a whole function holds the value only once the prologue has put it there. */
static struct vs_operations location_of(const struct search *search, Dwarf_Die *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Block block;
    if (dwarf_attr_integrate(parameter, DW_AT_const_value, &attribute))
        return vs_operations_of_constant(search->reader->scratch, &attribute);
    struct vs_operations location = operations_of(search, parameter, DW_AT_location);
    bool is_fixed = dwarf_formblock(dwarf_attr(parameter, DW_AT_location, &attribute), &block) == 0;
    bool is_on_stack = uses(location, DW_OP_fbreg) || uses(location, DW_OP_bregx);
    if (!search->is_return && is_fixed && is_on_stack && !is_past_prologue(search))
        return (struct vs_operations){0};
    return location;
}

static Dwarf_Die origin_of(Dwarf_Die die)
{
    Dwarf_Die origin;
    for (int i = 0; i < VS_LONGEST_CHAIN && vs_die_follow(&die, DW_AT_abstract_origin, &origin); i++)
        die = origin;
    return die;
}

static void list_parameters(Dwarf_Die *function, dies *list)
{
    VS_EACH_CHILD(child, function)
    {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_formal_parameter && list->count < MOST_PARAMETERS)
            VS_PUSH(list, child);
        else if (tag == DW_TAG_GNU_formal_parameter_pack && dwarf_tag(function) != tag)
            list_parameters(&child, list);
    }
}

/* An inlined or cloned function may list its parameters in any order, and leave some out. Its origin has them all. */
static vs_parameters read_parameters(const struct search *search, Dwarf_Die *function)
{
    struct vs_arg_reader *reader = search->reader;
    Dwarf_Die origin = origin_of(*function);
    dies declared = {0}, placed = {0};
    list_parameters(&origin, &declared);
    list_parameters(function, &placed);
    vs_parameters parameters = {0};
    VS_EACH (declaration, &declared) {
        Dwarf_Die *die = declaration;
        VS_EACH (instance, &placed)
            if (origin_of(*instance).addr == declaration->addr)
                die = instance;
        const char *name = dwarf_diename(die);
        if (name)
            VS_APPEND(reader->scratch, &parameters,
                      (struct vs_parameter){vs_arena_strndup(reader->symbolizer->arena, name, VS_LONGEST_NAME),
                                            vs_parameter_type(reader, search->unit, die), location_of(search, die)});
    }
    free(declared.items);
    free(placed.items);
    return parameters;
}

static bool is_call_site(int tag)
{
    return tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site;
}

/* Before DWARF 5, call sites were an extension with names of its own. */
static unsigned spelling(Dwarf_Die *die, unsigned standard, unsigned extension)
{
    return dwarf_hasattr(die, standard) ? standard : extension;
}

static bool is_tail_call(Dwarf_Die *site)
{
    return dwarf_hasattr(site, spelling(site, DW_AT_call_tail_call, DW_AT_GNU_tail_call));
}

/* Where its instruction ends, or 0. For a tail call, clang gives the start. */
static uint64_t end_of_call(const struct search *search, Dwarf_Die *site)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    struct vs_instruction jump;
    if (!dwarf_formaddr(dwarf_attr(site, spelling(site, DW_AT_call_return_pc, DW_AT_low_pc), &attribute), &address))
        return address;
    bool has_start = !dwarf_formaddr(dwarf_attr(site, DW_AT_call_pc, &attribute), &address);
    return has_start && vs_module_decode(search->module, address, &jump) ? address + jump.length : 0;
}

static void read_call_site(const struct search *search, Dwarf_Die *site)
{
    struct vs_frame_info *info = search->info;
    if (is_tail_call(site) != search->is_tail_call || end_of_call(search, site) != search->address + 1)
        return;
    info->call_target = operations_of(search, site, spelling(site, DW_AT_call_target, DW_AT_GNU_call_site_target));
    VS_EACH_CHILD(child, site)
    {
        struct vs_operations place = operations_of(search, &child, DW_AT_location);
        if (place.count != 1 || place.items->atom != DW_OP_regx || info->call_values.count == VS_MAX_REGISTERS)
            continue;
        struct vs_operations value =
            operations_of(search, &child, spelling(&child, DW_AT_call_value, DW_AT_GNU_call_site_value));
        VS_APPEND(search->reader->scratch, &info->call_values, (struct vs_call_value){place.items->number, value});
    }
}

static void descend(const struct search *search, Dwarf_Die *scope, unsigned depth)
{
    struct vs_frame_info *info = search->info;
    if (dwarf_tag(scope) != DW_TAG_lexical_block)
        VS_APPEND(search->reader->scratch, &info->calls, read_parameters(search, scope));
    size_t calls = info->calls.count;
    VS_EACH_CHILD(child, scope)
    {
        int tag = dwarf_tag(&child);
        if (is_call_site(tag) && search->is_return)
            read_call_site(search, &child);
        if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) || info->calls.count > calls ||
            depth == VS_DEEPEST_DIE)
            continue;
        if (vs_die_covers(search->unit, &child, search->address) ||
            (tag == DW_TAG_lexical_block && !vs_function_entry(search->unit, &child)))
            descend(search, &child, depth + 1);
    }
}

static size_t count_tail_calls(Dwarf_Die *scope, unsigned depth)
{
    size_t count = depth == VS_DEEPEST_DIE ? VS_MANY_TAIL_CALLS : 0;
    VS_EACH_CHILD(child, scope)
    {
        int tag = dwarf_tag(&child);
        if (count >= VS_MANY_TAIL_CALLS)
            break;
        if (is_call_site(tag))
            count += is_tail_call(&child);
        else if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            count += count_tail_calls(&child, depth + 1);
    }
    return count;
}

static bool lists_tail_calls(Dwarf_Die *function)
{
    static const unsigned promises[] = {DW_AT_call_all_calls, DW_AT_call_all_tail_calls, DW_AT_GNU_all_call_sites,
                                        DW_AT_GNU_all_tail_call_sites};
    for (size_t i = 0; i < VS_COUNT(promises); i++)
        if (dwarf_hasattr(function, promises[i]))
            return true;
    return false;
}

static bool needs_entry_values(const struct vs_frame_info *info)
{
    bool needs = uses(info->call_target, DW_OP_entry_value);
    VS_EACH (parameters, &info->calls)
        VS_EACH (parameter, parameters)
            needs |= uses(parameter->location, DW_OP_entry_value);
    VS_EACH (passed, &info->call_values)
        needs |= uses(passed->value, DW_OP_entry_value);
    return needs;
}

void vs_frame_info_read(struct vs_arg_reader *reader, struct vs_object *object, const struct vs_location *location,
                        uint64_t pc, bool is_return, struct vs_frame_info *info)
{
    struct search search = {reader,
                            object->module,
                            .address = pc - is_return,
                            .is_return = is_return,
                            .is_tail_call = location->tail_call,
                            .info = info};
    search.unit = vs_find_function(reader, object, search.address, location, &search.function);
    if (!search.unit)
        return;
    info->entry = vs_function_entry(search.unit, &search.function);
    info->frame_base = operations_of(&search, &search.function, DW_AT_frame_base);
    descend(&search, &search.function, 0);
    bool counts = needs_entry_values(info) && lists_tail_calls(&search.function);
    info->tail_calls = counts ? count_tail_calls(&search.function, 0) : VS_MANY_TAIL_CALLS;
    /* Without lines there are no inlined frames; and values must never go to another call's frame. */
    if (info->calls.count != vs_location_calls(location))
        info->calls.count = 1;
}
