/* From libdw's expressions to ones that stand alone. One with an operation that vstack lacks is left empty. */
#include "values.h"

/* Only integers of up to 64 bits are computed with. */
static bool set_type(Dwarf_Attribute *attribute, const Dwarf_Op *op, struct vs_operation *operation)
{
    Dwarf_Die type;
    if (dwarf_getlocation_die(attribute, op, &type) != 0)
        return false;
    uint64_t encoding = vs_die_number(&type, DW_AT_encoding, 0), size = vs_die_number(&type, DW_AT_byte_size, 0);
    operation->type = (struct vs_number_type){size, encoding == DW_ATE_signed || encoding == DW_ATE_signed_char};
    bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char || encoding == DW_ATE_boolean;
    return size - 1 < sizeof(uint64_t) && (operation->type.is_signed || is_unsigned);
}

static bool block_of(Dwarf_Attribute *attribute, const Dwarf_Op *op, struct vs_bytes *bytes)
{
    Dwarf_Attribute inner;
    Dwarf_Block block;
    if (dwarf_getlocation_attr(attribute, op, &inner) != 0 || dwarf_formblock(&inner, &block) != 0)
        return false;
    *bytes = (struct vs_bytes){block.data, block.length};
    return true;
}

/* A branch counts bytes from its own end. One to the end of the expression lands beyond the last operation. */
static bool set_branch(const Dwarf_Op *ops, size_t count, const Dwarf_Op *op, struct vs_operation *operation)
{
    uint64_t target = op->offset + 3 + op->number;
    while (operation->number < count && ops[operation->number].offset < target)
        operation->number++;
    return operation->number == count || ops[operation->number].offset == target;
}

static bool translate_typed(Dwarf_Attribute *attribute, const Dwarf_Op *op, struct vs_operation *operation)
{
    struct vs_bytes block;
    switch (op->atom) {
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        operation->atom = DW_OP_bregx;
        return set_type(attribute, op, operation);
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        operation->atom = DW_OP_deref_size;
        return set_type(attribute, op, operation);
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        operation->atom = DW_OP_convert;
        return !op->number || set_type(attribute, op, operation);
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        if (!set_type(attribute, op, operation) || !block_of(attribute, op, &block) ||
            block.size != operation->type.size)
            return false;
        operation->atom = DW_OP_constu;
        operation->number = vs_bytes_word(block, 0, block.size);
        return true;
    default:
        return false;
    }
}

static bool translate(const struct vs_libdw_unit *unit, Dwarf_Attribute *attribute, const Dwarf_Op *op,
                      struct vs_operation *operation)
{
    struct vs_bytes block;
    *operation = (struct vs_operation){op->atom, .number = op->number};
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        *operation = (struct vs_operation){DW_OP_constu, .number = op->atom - DW_OP_lit0};
        return true;
    case DW_OP_const1u ... DW_OP_consts:
        operation->atom = DW_OP_constu;
        return true;
    case DW_OP_reg0 ... DW_OP_reg31:
        *operation = (struct vs_operation){DW_OP_regx, .number = op->atom - DW_OP_reg0};
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        *operation = (struct vs_operation){DW_OP_bregx, .number = op->atom - DW_OP_breg0, .offset = op->number};
        return true;
    case DW_OP_bregx:
        operation->offset = op->number2;
        return true;
    case DW_OP_fbreg:
        operation->offset = op->number;
        return true;
    case DW_OP_deref:
        *operation = (struct vs_operation){DW_OP_deref_size, .number = unit->address_size};
        return true;
    case DW_OP_dup:
    case DW_OP_over:
        *operation = (struct vs_operation){DW_OP_pick, .number = op->atom == DW_OP_over};
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        operation->atom = DW_OP_addr;
        operation->number = vs_bytes_word(unit->addresses, op->number * unit->address_size, unit->address_size);
        return operation->number;
    case DW_OP_implicit_value:
        if (!block_of(attribute, op, &block))
            return false;
        *operation = (struct vs_operation){op->atom, .number = block.size, .bytes = block.data};
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        if (!block_of(attribute, op, &block) || block.size != 1)
            return false;
        *operation = (struct vs_operation){DW_OP_entry_value, .number = (uint8_t)(block.data[0] - DW_OP_reg0)};
        return operation->number < VS_MAX_REGISTERS;
    case DW_OP_addr:
    case DW_OP_drop:
    case DW_OP_pick ... DW_OP_rot:
    case DW_OP_abs ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
    case DW_OP_regx:
    case DW_OP_piece:
    case DW_OP_deref_size:
    case DW_OP_nop:
    case DW_OP_call_frame_cfa:
    case DW_OP_stack_value:
        return true;
    default:
        return translate_typed(attribute, op, operation);
    }
}

static struct vs_operations translate_all(struct vs_arena *arena, const struct vs_libdw_unit *unit,
                                          Dwarf_Attribute *attribute, const Dwarf_Op *ops, size_t count)
{
    if (count > VS_MOST_STEPS)
        return (struct vs_operations){0};
    struct vs_operation *items = vs_arena_alloc(arena, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i].atom = ops[i].atom;
        bool branches = ops[i].atom == DW_OP_bra || ops[i].atom == DW_OP_skip;
        if (!(branches ? set_branch(ops, count, &ops[i], &items[i]) : translate(unit, attribute, &ops[i], &items[i])))
            return (struct vs_operations){0};
    }
    return (struct vs_operations){items, count};
}

struct vs_operations vs_operations_at(struct vs_arena *arena, const struct vs_libdw_unit *unit,
                                      Dwarf_Attribute *attribute, uint64_t address)
{
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Addr base, start, end;
    if (!attribute)
        return (struct vs_operations){0};
    /* This parses only the entry that is wanted. */
    if (!unit->is_split)
        return dwarf_getlocation_addr(attribute, address, &ops, &count, 1) == 1
                   ? translate_all(arena, unit, attribute, ops, count)
                   : (struct vs_operations){0};
    ptrdiff_t offset = vs_list_start(unit, attribute, &base);
    while ((offset = dwarf_getlocations(attribute, offset, &base, &start, &end, &ops, &count)) > 0)
        if (start <= address && address < end)
            return translate_all(arena, unit, attribute, ops, count);
    return (struct vs_operations){0};
}

struct vs_operations vs_operations_of_constant(struct vs_arena *arena, Dwarf_Attribute *attribute)
{
    Dwarf_Block block;
    Dwarf_Word number;
    if (dwarf_formudata(attribute, &number) == 0)
        block = (Dwarf_Block){sizeof number, vs_arena_copy(arena, &number, 1, sizeof number)};
    else if (dwarf_formblock(attribute, &block) != 0)
        return (struct vs_operations){0};
    struct vs_operation operation = {DW_OP_implicit_value, .number = block.length, .bytes = block.data};
    return (struct vs_operations){vs_arena_copy(arena, &operation, 1, sizeof operation), 1};
}
