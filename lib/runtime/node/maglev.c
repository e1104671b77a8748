/*
 * The source position of a call in code from Maglev, V8's middle compiler, which leaves its table of positions empty.
 * The call's safepoint names the exit by which it would be deoptimised, and that exit's relocation has the position.
 */
#include "v8.h"

#include <byteswap.h>

enum {
    TABLE_HEADER_SIZE = 16,
    MOST_SAFEPOINTS = 1 << 14,
    INSTRUCTIONS_RELOCATIONS = 16
};

/* Relocations are written from the end of their array, so the last exit comes first, and numbers are reversed. */
struct __attribute__((packed)) exit_record {
    uint32_t index;
    uint8_t index_step, index_mode;
    uint8_t reason, reason_step, reason_mode;
    uint32_t inlining;
    uint8_t inlining_step, inlining_mode;
    uint32_t character;
    uint8_t character_step, character_mode;
};

/* The table of safepoints follows the instructions. A frame whose code has been given up returns into the exit. */
static int64_t exit_of_call(struct vs_v8 *v8, uint64_t table, uint64_t return_offset)
{
    struct {
        uint32_t count, sizes;
    } header;
    if (!vs_v8_read(v8, table + (uint64_t)v8->layout.safepoint_count, &header, sizeof header) ||
        header.count > MOST_SAFEPOINTS || !(header.sizes & 1))
        return VS_V8_UNKNOWN;
    size_t registers_size = header.sizes >> 1 & 7, pc_size = header.sizes >> 4 & 7, index_size = header.sizes >> 7 & 7;
    size_t entry_size = 2 * pc_size + index_size + 1 + registers_size, size = header.count * entry_size;
    VS_AUTOFREE uint8_t *bytes = vs_realloc(NULL, size + 1, 1);
    if (!vs_v8_read(v8, table + TABLE_HEADER_SIZE, bytes, size))
        return VS_V8_UNKNOWN;
    /* The exit's index and offset are stored plus one. */
    for (struct vs_bytes rest = {bytes, size}; rest.size; rest = vs_bytes_from(rest, entry_size))
        if (vs_bytes_word(rest, 0, pc_size) == return_offset ||
            vs_bytes_word(rest, pc_size + index_size, pc_size) == return_offset + 1)
            return (int64_t)vs_bytes_word(rest, pc_size, index_size) - 1;
    return VS_V8_UNKNOWN;
}

/* The four modes have consecutive numbers, above a tag of two bits, and all belong to one instruction. */
static bool is_record(const struct exit_record *it)
{
    return (it->character_mode & 3) == 3 && it->inlining_mode == it->character_mode + 4 &&
           it->reason_mode == it->inlining_mode + 4 && it->index_mode == it->reason_mode + 4 && !it->inlining_step &&
           !it->reason_step && !it->index_step;
}

struct vs_v8_position vs_v8_maglev_position(struct vs_v8 *v8, uint64_t instructions, uint64_t end,
                                            uint64_t return_offset)
{
    int64_t index = exit_of_call(v8, end, return_offset);
    if (index == VS_V8_UNKNOWN)
        return VS_V8_NOWHERE;
    size_t size;
    VS_AUTOFREE struct exit_record *records =
        (void *)vs_v8_bytes(v8, vs_v8_field(v8, instructions, INSTRUCTIONS_RELOCATIONS), &size);
    size_t count = size / sizeof *records, at = count ? bswap_32(records->index) - (size_t)index : 0;
    if (at >= count || !is_record(&records[at]) || bswap_32(records[at].index) != index)
        return VS_V8_NOWHERE;
    return (struct vs_v8_position){(int32_t)bswap_32(records[at].character), (int32_t)bswap_32(records[at].inlining)};
}
