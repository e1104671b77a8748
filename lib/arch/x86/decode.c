/* What an x86 instruction does to the flow of control and to the stack. */
#include "decode.h"
#include "encoding.h"

enum {
    ADD = 0,
    AND = 4,
    SUB = 5,
    CMP = 7
}; /* the arithmetic group */

static enum vs_flow flow_after_0f(uint8_t opcode)
{
    if ((opcode & 0xf0) == 0x80)
        return VS_FLOW_BRANCH;
    return opcode == 0x0b || opcode == 0xb9 ? VS_FLOW_TRAP : VS_FLOW_NEXT;
}

static enum vs_flow flow_of(const struct vs_x86_parts *parts)
{
    if (parts->map)
        return parts->map == 1 && !parts->vector ? flow_after_0f(parts->opcode) : VS_FLOW_NEXT;
    switch (parts->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return VS_FLOW_BRANCH;
    case 0xe8:
        return VS_FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return VS_FLOW_JUMP;
    case 0xc2:
    case 0xc3:
        return VS_FLOW_RETURN;
    case 0xca ... 0xcc:
    case 0xcf:
    case 0xf4:
        return VS_FLOW_TRAP;
    case 0xff:
        if ((parts->reg & 7) == 2)
            return VS_FLOW_CALL;
        return (parts->reg & 7) == 4 ? VS_FLOW_JUMP : VS_FLOW_NEXT;
    default:
        return VS_FLOW_NEXT;
    }
}

/* The encoding and 64-bit DWARF number the first eight registers differently. */
static int8_t dwarf_number(int reg, int word)
{
    static const int8_t first[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return (int8_t)(word == 8 && reg < 8 ? first[reg] : reg);
}

static void set(struct vs_instruction *instruction, enum vs_stack_effect effect, int64_t amount)
{
    instruction->effect = effect;
    instruction->amount = amount;
}

/* to = from + offset, by mov or lea */
static void assign(struct vs_instruction *instruction, int to, int from, int64_t offset)
{
    if (to == VS_X86_BP && from == VS_X86_SP)
        set(instruction, VS_STACK_SET_FP, offset);
    else if (to == VS_X86_SP && from == VS_X86_SP)
        set(instruction, VS_STACK_ADD, offset);
    else if (to == VS_X86_SP)
        set(instruction, from == VS_X86_BP ? VS_STACK_FROM_FP : VS_STACK_UNTRACKED, offset);
}

static void compute_sp(struct vs_instruction *instruction, int operation, const int64_t *constant)
{
    if (constant && (operation == ADD || operation == SUB))
        set(instruction, VS_STACK_ADD, operation == ADD ? *constant : -*constant);
    else if (operation != CMP)
        set(instruction, operation == SUB || operation == AND ? VS_STACK_GROW : VS_STACK_UNTRACKED, 0);
}

static void decode_move(const struct vs_x86_parts *parts, int word, struct vs_instruction *instruction)
{
    bool load = parts->opcode == 0x8b && !parts->direct;
    if (parts->opcode == 0x89) {
        if (parts->direct)
            assign(instruction, parts->base, parts->reg, 0);
    } else if (!load) {
        assign(instruction, parts->reg, parts->base, parts->displacement);
    } else if (parts->reg == VS_X86_SP) {
        set(instruction, VS_STACK_UNTRACKED, 0);
    } else if (parts->base == VS_X86_SP) {
        instruction->loads[0] = dwarf_number(parts->reg, word);
        instruction->load_offset = parts->displacement;
    }
}

static void decode_arithmetic(const struct vs_x86_parts *parts, struct vs_instruction *instruction)
{
    bool operand_is_sp = parts->direct && parts->base == VS_X86_SP;
    int form = parts->opcode < 0x40 ? parts->opcode & 7 : 0;
    if (operand_is_sp && (parts->opcode == 0x81 || parts->opcode == 0x83))
        compute_sp(instruction, parts->reg & 7, &parts->immediate);
    else if ((form == 1 && operand_is_sp) || (form == 3 && parts->reg == VS_X86_SP))
        compute_sp(instruction, parts->opcode >> 3, NULL);
}

static void decode_stack(const struct vs_x86_parts *parts, int word, struct vs_instruction *instruction)
{
    switch (parts->opcode) {
    case 0x50 ... 0x57:
    case 0x68:
    case 0x6a:
    case 0x9c:
        set(instruction, VS_STACK_ADD, -word);
        break;
    case 0xff:
        set(instruction, VS_STACK_ADD, (parts->reg & 7) == 6 ? -word : 0);
        break;
    case 0x58 ... 0x5f:
        set(instruction, parts->reg == VS_X86_SP ? VS_STACK_UNTRACKED : VS_STACK_ADD, word);
        instruction->loads[0] = dwarf_number(parts->reg, word);
        break;
    case 0x8f:
    case 0x9d:
        set(instruction, VS_STACK_ADD, word);
        break;
    case 0x60: /* pusha, popa, enter */
    case 0x61:
    case 0xc8:
        set(instruction, VS_STACK_UNTRACKED, 0);
        break;
    case 0xc9: /* leave */
        set(instruction, VS_STACK_FROM_FP, word);
        instruction->loads[0] = dwarf_number(VS_X86_BP, word);
        break;
    case 0x89:
    case 0x8b:
    case 0x8d:
        decode_move(parts, word, instruction);
        break;
    default:
        decode_arithmetic(parts, instruction);
    }
}

static bool decode(const uint8_t *code, size_t size, uint64_t address, int word, struct vs_instruction *instruction)
{
    struct vs_x86_parts parts;
    if (!vs_x86_split(code, size, word == 8, &parts))
        return false;
    bool plain = parts.map == 0 && !parts.vector;
    *instruction = (struct vs_instruction){
        .length = parts.length,
        .flow = flow_of(&parts),
        .loads = {VS_NO_REGISTER, VS_NO_REGISTER},
    };
    bool goes = instruction->flow >= VS_FLOW_CALL && instruction->flow <= VS_FLOW_BRANCH;
    if (goes && parts.opcode != 0xff)
        instruction->target = address + parts.length + (uint64_t)parts.immediate;
    if (parts.fixed)
        *(goes ? &instruction->pointer : &instruction->data) =
            word == 8 ? address + parts.length + (uint64_t)parts.displacement : (uint32_t)parts.displacement;
    if (goes && parts.absolute)
        instruction->table = (uint32_t)parts.displacement;
    if (plain)
        decode_stack(&parts, word, instruction);
    /* 32-bit code learns its own address by calling the next instruction, which merely pushes it. */
    if (word == 4 && plain && parts.opcode == 0xe8 && parts.immediate == 0) {
        instruction->flow = VS_FLOW_NEXT;
        set(instruction, VS_STACK_ADD, -word);
    }
    return true;
}

bool vs_decode_x86_64(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction)
{
    return decode(code, size, address, 8, instruction);
}

bool vs_decode_i386(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction)
{
    return decode(code, size, address, 4, instruction);
}
