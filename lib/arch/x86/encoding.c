/* Finds the parts and the length of an x86 instruction, without knowing what most of them do. */
#include "encoding.h"

#include "vstack/arch/arch.h"

#include <string.h>

/*
 * What follows each opcode, sixteen to a row:
 *   .  nothing          m  ModRM               p  it is a prefix        x  it is no opcode
 *   b  a byte           B  ModRM and a byte    w  two bytes             e  three bytes
 *   z  2 or 4 bytes     Z  ModRM and z         v  2, 4 or 8 bytes       a  an address
 *   j  a 4-byte offset  t  ModRM, and for `test` an immediate           f  a far pointer
 */
static const char one_byte[] = "mmmmbz..mmmmbz.x"
                               "mmmmbz..mmmmbz.."
                               "mmmmbzp.mmmmbzp."
                               "mmmmbzp.mmmmbzp."
                               "................"
                               "................"
                               "..mmppppzZbB...."
                               "bbbbbbbbbbbbbbbb"
                               "BZBBmmmmmmmmmmmm"
                               "..........f....."
                               "aaaa....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw.mmBZe.w..b.."
                               "mmmmbbx.mmmmmmmm"
                               "bbbbbbbbjjfb...."
                               "p.pp..tt......mm";
static const char two_byte[] = "mmmmx.....x.xm.B"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmxxxxmmmmmmmm"
                               "......x.xxxxxxxx"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.mmmmmmmm"
                               "jjjjjjjjjjjjjjjj"
                               "mmmmmmmmmmmmmmmm"
                               "...mBmxx...mBmmm"
                               "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm";
_Static_assert(sizeof one_byte == 257 && sizeof two_byte == 257, "a letter for each opcode");

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8
};

/* The bytes are padded with zeros, so that reading on is safe and the length is checked once, at the end. */
struct reader {
    uint8_t bytes[48];
    size_t at;
    bool long_mode, short_address;
};

static uint8_t next(struct reader *reader)
{
    return reader->bytes[reader->at++];
}

static int64_t next_signed(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, reader->bytes + reader->at, size);
    reader->at += size;
    uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static void read_prefixes(struct reader *reader, struct vs_x86_parts *parts)
{
    for (;; reader->at++) {
        uint8_t byte = reader->bytes[reader->at];
        bool rex = reader->long_mode && (byte & 0xf0) == 0x40;
        if (!rex && one_byte[byte] != 'p')
            return;
        parts->rex = rex ? byte : 0;
        parts->narrow |= byte == 0x66;
        reader->short_address |= byte == 0x67;
    }
}

/* In 32-bit code these bytes are old opcodes, unless what follows could not be their operand. */
static bool starts_vector(const struct reader *reader, uint8_t byte)
{
    return (byte == 0xc4 || byte == 0xc5 || byte == 0x62) && (reader->long_mode || reader->bytes[reader->at] >= 0xc0);
}

static void read_opcode(struct reader *reader, struct vs_x86_parts *parts)
{
    uint8_t byte = next(reader);
    if (starts_vector(reader, byte)) {
        parts->vector = true;
        parts->map = byte == 0xc5 ? 1 : reader->bytes[reader->at] & 7;
        reader->at += 1U + (byte != 0xc5) + (byte == 0x62);
        byte = next(reader);
    } else if (byte == 0x0f) {
        parts->map = 1;
        byte = next(reader);
        if (byte == 0x38 || byte == 0x3a) {
            parts->map = byte == 0x38 ? 2 : 3;
            byte = next(reader);
        }
    }
    parts->opcode = byte;
}

static char shape_of(const struct vs_x86_parts *parts)
{
    switch (parts->map) {
    case 0:
        return one_byte[parts->opcode];
    case 1:
        return two_byte[parts->opcode];
    case 3:
        return 'B';
    default:
        return 'm';
    }
}

static size_t displacement_size(unsigned mode, bool absolute, size_t full)
{
    if (mode == 1)
        return 1;
    return mode == 2 || (mode == 0 && absolute) ? full : 0;
}

static void read_operands(struct reader *reader, struct vs_x86_parts *parts)
{
    uint8_t modrm = next(reader);
    unsigned mode = modrm >> 6, base = modrm & 7;
    parts->reg = (modrm >> 3 & 7) | (parts->rex & REX_R ? 8 : 0);
    parts->direct = mode == 3;
    if (!parts->direct && reader->short_address && !reader->long_mode) {
        reader->at += displacement_size(mode, base == 6, 2);
        return;
    }
    bool indexed = false;
    if (!parts->direct && base == VS_X86_SP) {
        uint8_t sib = next(reader);
        base = sib & 7;
        indexed = (sib >> 3 & 7) != VS_X86_SP || parts->rex & REX_X;
    }
    bool absolute = mode == 0 && base == VS_X86_BP;
    parts->displacement = next_signed(reader, displacement_size(mode, absolute, 4));
    parts->fixed = absolute && (modrm & 7) == VS_X86_BP;
    parts->absolute = absolute && !(parts->fixed && reader->long_mode);
    if (!indexed && !absolute)
        parts->base = (int)base | (parts->rex & REX_B ? 8 : 0);
}

static size_t immediate_size(char shape, const struct reader *reader, const struct vs_x86_parts *parts)
{
    size_t operand = parts->narrow && !(parts->rex & REX_W) ? 2 : 4;
    switch (shape) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'j':
        return 4;
    case 'f':
        return operand + 2;
    case 'z':
    case 'Z':
        return operand;
    case 'v':
        return parts->rex & REX_W ? 8 : operand;
    case 'a':
        return (reader->long_mode ? 8U : 4U) >> reader->short_address;
    case 't':
        if ((parts->reg & 7) > 1)
            return 0;
        return parts->opcode & 1 ? operand : 1;
    default:
        return 0;
    }
}

bool vs_x86_split(const uint8_t *code, size_t size, bool long_mode, struct vs_x86_parts *parts)
{
    struct reader reader = {.long_mode = long_mode};
    size = VS_MIN(size, (size_t)VS_MAX_INSTRUCTION);
    memcpy(reader.bytes, code, size);
    *parts = (struct vs_x86_parts){.reg = VS_NO_REGISTER, .base = VS_X86_NO_BASE};
    read_prefixes(&reader, parts);
    read_opcode(&reader, parts);
    char shape = shape_of(parts);
    if (strchr("mBZt", shape))
        read_operands(&reader, parts);
    else
        parts->reg = (parts->opcode & 7) | (parts->rex & REX_B ? 8 : 0);
    parts->immediate = next_signed(&reader, immediate_size(shape, &reader, parts));
    parts->length = (uint8_t)reader.at;
    return shape != 'x' && reader.at <= size;
}
