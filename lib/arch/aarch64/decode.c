/* What an A64 instruction does to the flow of control and to the stack. */
#include "decode.h"
#include "arch/tables.h"

#include <string.h>

enum {
    SCRATCH = 12, /* through which gcc passes the size of a large frame */
    FP = 29,
    LINK = 30,
    SP = 31
};

static uint32_t field(uint32_t word, unsigned lowest, unsigned bits)
{
    return word >> lowest & (VS_BIT(bits) - 1);
}

static int64_t signed_field(uint32_t word, unsigned lowest, unsigned bits)
{
    int64_t sign = VS_BIT(bits - 1);
    return (field(word, lowest, bits) ^ sign) - sign;
}

static void go(struct vs_instruction *instruction, enum vs_flow flow, uint64_t address, int64_t words)
{
    instruction->flow = flow;
    instruction->target = address + (uint64_t)(4 * words);
}

static void decode_flow(uint32_t word, uint64_t address, struct vs_instruction *instruction)
{
    static const enum vs_flow by_register[] = {VS_FLOW_JUMP, VS_FLOW_CALL, VS_FLOW_RETURN, VS_FLOW_TRAP};
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        go(instruction, word >> 31 ? VS_FLOW_CALL : VS_FLOW_JUMP, address, signed_field(word, 0, 26));
    else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        go(instruction, VS_FLOW_BRANCH, address, signed_field(word, 5, 19));
    else if ((word & 0x7e000000) == 0x36000000) /* tbz */
        go(instruction, VS_FLOW_BRANCH, address, signed_field(word, 5, 14));
    else if ((word & 0xfe9f0000) == 0xd61f0000) /* br, blr, ret, and their authenticating forms */
        instruction->flow = by_register[field(word, 21, 2)];
    else if ((word & 0xffe0001f) == 0xd4200000 || word >> 16 == 0) /* brk, udf */
        instruction->flow = VS_FLOW_TRAP;
}

static void decode_add_immediate(uint32_t word, struct vs_instruction *instruction)
{
    uint32_t to = field(word, 0, 5), from = field(word, 5, 5);
    int64_t amount = (int64_t)field(word, 10, 12) << (12 * field(word, 22, 1));
    if (to != SP && (to != FP || from != SP))
        return;
    instruction->amount = field(word, 30, 1) ? -amount : amount;
    if (to == FP)
        instruction->effect = VS_STACK_SET_FP;
    else if (from != SP)
        instruction->effect = from == FP ? VS_STACK_FROM_FP : VS_STACK_UNTRACKED;
}

enum indexing {
    POST_INDEX = 1,
    PRE_INDEX = 3
};

static void transfer(uint32_t indexing, int64_t offset, struct vs_instruction *instruction)
{
    if (indexing == POST_INDEX || indexing == PRE_INDEX)
        instruction->amount = offset;
    instruction->load_offset = indexing == POST_INDEX ? 0 : offset;
}

static void decode_pair(uint32_t word, struct vs_instruction *instruction)
{
    bool vector = field(word, 26, 1);
    uint32_t size = field(word, 30, 2);
    transfer(field(word, 23, 2), signed_field(word, 15, 7) * (4 << (vector ? size : size / 2)), instruction);
    if (!vector && size == 2 && field(word, 22, 1)) {
        instruction->loads[0] = (int8_t)field(word, 0, 5);
        instruction->loads[1] = (int8_t)field(word, 10, 5);
    } else if (!vector && size == 2 && (field(word, 0, 5) == LINK || field(word, 10, 5) == LINK)) {
        instruction->saves_link = true;
        instruction->load_offset += field(word, 0, 5) == LINK ? 0 : 8;
    }
}

static void decode_single(uint32_t word, struct vs_instruction *instruction)
{
    if (field(word, 24, 1))
        instruction->load_offset = 8 * (int64_t)field(word, 10, 12);
    else if (!field(word, 21, 1))
        transfer(field(word, 10, 2), signed_field(word, 12, 9), instruction);
    else
        return;
    if ((word & 0xfec00000) == 0xf8400000)
        instruction->loads[0] = (int8_t)field(word, 0, 5);
    instruction->saves_link = (word & 0xfec0001f) == (0xf8000000 | LINK);
}

static void prepare(uint32_t word, struct vs_instruction *instruction)
{
    bool is_whole_value = (word & 0xffe00000) == 0xd2800000;
    instruction->effect = VS_STACK_PREPARE;
    instruction->amount = is_whole_value ? field(word, 5, 16) : 0;
}

static void add_prepared(uint32_t word, struct vs_instruction *instruction)
{
    instruction->effect = VS_STACK_ADD_PREPARED;
    instruction->amount = field(word, 30, 1) ? -1 : 1;
}

static void decode_stack(uint32_t word, struct vs_instruction *instruction)
{
    bool to_sp = field(word, 0, 5) == SP, from_sp = field(word, 5, 5) == SP;
    if ((word & 0xbf800000) == 0x91000000)
        decode_add_immediate(word, instruction);
    else if ((word & 0x1f80001f) == (0x12800000 | SCRATCH)) /* movz, movn, movk */
        prepare(word, instruction);
    else if ((word & 0xbfffffff) == (0x8b2063ff | SCRATCH << 16)) /* add or sub sp, sp, x12 */
        add_prepared(word, instruction);
    else if (to_sp && ((word & 0xffe00000) == 0xcb200000 || (word & 0xff800000) == 0x92000000)) /* sub, and */
        instruction->effect = VS_STACK_GROW;
    else if (to_sp && (word & 0xffe00000) == 0x8b200000) /* add */
        instruction->effect = VS_STACK_UNTRACKED;
    else if (from_sp && (word & 0x3a000000) == 0x28000000)
        decode_pair(word, instruction);
    else if (from_sp && (word & 0x3a000000) == 0x38000000)
        decode_single(word, instruction);
}

static uint64_t page_of_adrp(uint32_t word, uint64_t address)
{
    return (address & ~UINT64_C(0xfff)) + (uint64_t)((signed_field(word, 5, 19) * 4 + field(word, 29, 2)) * 4096);
}

/* An address is made of a page, by adrp, and of the offset in the add, load or store that follows it. */
static void decode_data(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction)
{
    uint32_t words[2];
    if (size < sizeof words)
        return;
    memcpy(words, code, sizeof words);
    if ((words[0] & 0x9f000000) != 0x90000000 || field(words[1], 5, 5) != field(words[0], 0, 5))
        return;
    if ((words[1] & 0xffc00000) == 0x91000000)
        instruction->data = page_of_adrp(words[0], address) + field(words[1], 10, 12);
    else if ((words[1] & 0x3f000000) == 0x39000000)
        instruction->data = page_of_adrp(words[0], address) + (field(words[1], 10, 12) << field(words[1], 30, 2));
}

/* A stub of the PLT is `adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset`, and then jumps to x17,
 * which it may authenticate first. */
static void decode_stub(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction)
{
    uint32_t words[4];
    if (size < sizeof words)
        return;
    memcpy(words, code, sizeof words);
    if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211 ||
        (words[2] & 0xffc003ff) != 0x91000210)
        return;
    instruction->flow = VS_FLOW_JUMP;
    instruction->stub_size = sizeof words + (words[3] == 0xd61f0220 ? 0 : sizeof *words);
    instruction->pointer = page_of_adrp(words[0], address) + field(words[2], 10, 12);
}

bool vs_decode_aarch64(const uint8_t *code, size_t size, uint64_t address, struct vs_instruction *instruction)
{
    uint32_t word;
    if (size < sizeof word)
        return false;
    memcpy(&word, code, sizeof word);
    *instruction = (struct vs_instruction){
        .length = sizeof word,
        .loads = {VS_NO_REGISTER, VS_NO_REGISTER},
    };
    decode_flow(word, address, instruction);
    decode_stack(word, instruction);
    decode_data(code, size, address, instruction);
    decode_stub(code, size, address, instruction);
    return true;
}
