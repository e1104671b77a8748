/* An x86 instruction taken apart, for 32-bit and 64-bit code. */
#pragma once

#include "vstack/base/base.h"

enum {
    VS_X86_SP = 4,
    VS_X86_BP = 5,
    VS_X86_NO_BASE = -1
};

struct vs_x86_parts {
    uint8_t length;
    uint8_t map; /* 0 for one-byte opcodes, 1 after 0F, 2 after 0F 38, 3 after 0F 3A */
    uint8_t opcode;
    bool vector; /* VEX or EVEX */
    bool narrow; /* the prefix 66 */
    uint8_t rex;
    int reg;       /* ModRM's register, or the rest of the opcode */
    bool direct;   /* the other operand is the register `base`, not memory at `base` + `displacement` */
    int base;      /* VS_X86_NO_BASE also where an index is added */
    bool fixed;    /* the displacement alone makes the address, which in 64-bit code is relative to the pc */
    bool absolute; /* neither a register nor the pc is the base of the address, though an index may be added */
    int64_t displacement, immediate;
};

bool vs_x86_split(const uint8_t *code, size_t size, bool long_mode, struct vs_x86_parts *parts);
