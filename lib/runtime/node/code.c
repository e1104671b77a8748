/* From a place in bytecode or in generated code to the functions that it belongs to. */
#include "v8.h"

enum {
    SHARED_CODE = 8,
    WRAPPED = 8, /* in the small records that stand in for a function or for its bytecode */
    INSTRUCTIONS_CODE = 8,
    CODE_INSTRUCTIONS = 32,
    CODE_START = 40,
    KIND_MASK = 15,
    REGEXP_KIND = 3,
    INLINING_SIZE = 16, /* the position of the call, and the callee's index among the literals */
    PAGE = 4096,
    LONGEST_CODE = 512 << 10,
    DEEPEST_INLINING = 64
};

static bool owns_bytecode(struct vs_v8 *v8, uint64_t shared, uint64_t bytecode)
{
    if (vs_v8_type(v8, shared) != v8->layout.type.shared)
        return false;
    uint64_t held = vs_v8_field(v8, shared, SHARED_CODE);
    if (vs_v8_type(v8, held) == v8->layout.type.code) /* of the baseline compiler */
        held = vs_v8_field(v8, held, v8->layout.code_data);
    return held == bytecode || vs_v8_field(v8, held, WRAPPED) == bytecode;
}

uint64_t vs_v8_bytecode_owner(struct vs_v8 *v8, uint64_t bytecode, const uint64_t *candidates, size_t count)
{
    if (vs_v8_type(v8, bytecode) != v8->layout.type.bytecode)
        return 0;
    size_t number = vs_index_bytes(&v8->bytecode_numbers, &bytecode, sizeof bytecode);
    if (number == v8->owners.count)
        VS_PUSH(&v8->owners, 0);
    uint64_t *owner = &v8->owners.items[number];
    for (size_t i = 0; !owns_bytecode(v8, *owner, bytecode); i++) {
        if (i == count)
            return 0;
        *owner = candidates[i];
    }
    return *owner;
}

static struct vs_v8_position position_in(struct vs_v8 *v8, uint64_t table, int64_t offset)
{
    size_t size;
    VS_AUTOFREE uint8_t *bytes = vs_v8_bytes(v8, table, &size);
    return vs_v8_position_find((struct vs_bytes){bytes, size}, offset);
}

const struct vs_location *vs_v8_bytecode_location(struct vs_v8 *v8, uint64_t shared, uint64_t bytecode, int64_t offset)
{
    if (offset >= vs_v8_smi(vs_v8_field(v8, bytecode, VS_V8_ARRAY_LENGTH)))
        offset = VS_V8_UNKNOWN;
    uint64_t table = vs_v8_field(v8, bytecode, v8->layout.bytecode_positions);
    return vs_v8_function_location(v8, shared, position_in(v8, table, offset).character, (struct vs_location){0});
}

/* Machine code follows a header, which points at a Code object that points back. Returns the nearest before `address`.
 */
static uint64_t code_before(struct vs_v8 *v8, uint64_t address)
{
    uint64_t words[PAGE / VS_V8_WORD], page = address - address % PAGE;
    for (; address - page < LONGEST_CODE && vs_v8_read(v8, page, words, sizeof words); page -= PAGE) {
        for (size_t i = VS_COUNT(words); i > 0;) {
            i -= 2; /* headers are aligned */
            uint64_t header = page + i * VS_V8_WORD + 1, code = words[i + INSTRUCTIONS_CODE / VS_V8_WORD];
            if (header < address && vs_v8_is_object(words[i]) && vs_v8_field(v8, code, CODE_INSTRUCTIONS) == header &&
                vs_v8_type(v8, header) == v8->layout.type.instructions && vs_v8_type(v8, code) == v8->layout.type.code)
                return code;
        }
    }
    return 0;
}

static uint64_t unwrapped(struct vs_v8 *v8, uint64_t function)
{
    return vs_v8_type(v8, function) == v8->layout.type.shared ? function : vs_v8_field(v8, function, WRAPPED);
}

/* The code's own function, with those that are inlined at `position` linked to it. */
static const struct vs_location *inlined_calls(struct vs_v8 *v8, uint64_t data, struct vs_v8_position position)
{
    const struct vs_v8_layout *layout = &v8->layout;
    uint64_t outer = unwrapped(v8, vs_v8_item(v8, data, layout->deopt_shared));
    uint64_t literals = vs_v8_item(v8, data, layout->deopt_literals);
    size_t size;
    VS_AUTOFREE uint8_t *bytes = vs_v8_bytes(v8, vs_v8_item(v8, data, layout->deopt_inlinings), &size);
    const struct vs_location *inner = NULL;
    for (int depth = 0; position.inlining != VS_V8_UNKNOWN; depth++) {
        struct vs_bytes call =
            vs_bytes_from((struct vs_bytes){bytes, size}, (uint64_t)position.inlining * INLINING_SIZE);
        int index = (int)vs_bytes_word(call, VS_V8_WORD, sizeof index);
        uint64_t callee = index == VS_V8_UNKNOWN ? outer : unwrapped(v8, vs_v8_item(v8, literals, index));
        inner = vs_v8_function_location(v8, callee, position.character,
                                        (struct vs_location){.inlined = true, .inner = inner});
        if (!inner || call.size < INLINING_SIZE || depth == DEEPEST_INLINING)
            return vs_v8_function_location(v8, outer, VS_V8_UNKNOWN, (struct vs_location){0});
        position = vs_v8_position_unpack(vs_bytes_word(call, 0, VS_V8_WORD));
    }
    return vs_v8_function_location(v8, outer, position.character, (struct vs_location){.inner = inner});
}

static struct vs_v8_position turbofan_position(struct vs_v8 *v8, uint64_t code, uint64_t data, int64_t offset,
                                               enum vs_v8_callee callee)
{
    /* A frame whose code has been given up returns into the exits for deoptimisation, not to where it made its call. */
    if (offset >= vs_v8_smi(vs_v8_item(v8, data, v8->layout.deopt_inlinings + 1)))
        return VS_V8_NOWHERE;
    uint64_t table = vs_v8_field(v8, code, (int64_t)v8->layout.code_data + VS_V8_WORD);
    struct vs_v8_position position = position_in(v8, table, offset - (callee != VS_V8_CALLS_NOTHING));
    if (callee != VS_V8_CALLS_FUNCTION)
        position.character = VS_V8_UNKNOWN;
    return position;
}

const struct vs_location *vs_v8_code_location(struct vs_v8 *v8, uint64_t pc, enum vs_v8_callee callee)
{
    uint64_t code = code_before(v8, pc), start = vs_v8_field(v8, code, CODE_START), offset = pc - start;
    uint32_t size = (uint32_t)vs_v8_field(v8, code, v8->layout.code_size);
    if (!code || offset > size)
        return NULL;
    int kind = vs_v8_field(v8, code, v8->layout.code_flags) & KIND_MASK;
    if (kind == REGEXP_KIND)
        return vs_runtime_location(
            v8->context, (struct vs_location){.function = "<regular expression>", .language = VS_LANGUAGE_JAVASCRIPT});
    /* The kinds end with the baseline compiler, Maglev and TurboFan. */
    if (kind < v8->layout.baseline_kind)
        return NULL;
    uint64_t data = vs_v8_field(v8, code, v8->layout.code_data);
    if (kind == v8->layout.baseline_kind)
        return vs_v8_bytecode_location(v8, vs_v8_bytecode_owner(v8, data, NULL, 0), data, VS_V8_UNKNOWN);
    struct vs_v8_position position = VS_V8_NOWHERE;
    if (kind - 1 > v8->layout.baseline_kind)
        position = turbofan_position(v8, code, data, (int64_t)offset, callee);
    else if (callee != VS_V8_CALLS_NOTHING)
        position = vs_v8_maglev_position(v8, vs_v8_field(v8, code, CODE_INSTRUCTIONS), start + size, offset);
    return inlined_calls(v8, data, position);
}
