/* The stack machine for locations. It computes with integers only, and fails where it would have to assume. */
#include "expression.h"

#include <dwarf.h>
#include <string.h>

enum {
    STACK_SIZE = 32
};

struct number {
    uint64_t bits; /* those beyond its size are 0 */
    struct vs_number_type type;
};

struct machine {
    const struct vs_frame_state *frame;
    struct number stack[STACK_SIZE];
    size_t depth;
    struct vs_value_piece piece; /* once an operation has said that the value is not in memory */
};

static unsigned size_of(const struct machine *machine, struct vs_number_type type)
{
    return type.size ? VS_MIN(type.size, sizeof(uint64_t)) : machine->frame->arch->word_size;
}

static int64_t signed_value(const struct machine *machine, struct number number)
{
    unsigned spare = 64 - 8 * size_of(machine, number.type);
    return (int64_t)(number.bits << spare) >> spare;
}

static bool push(struct machine *machine, uint64_t bits, struct vs_number_type type)
{
    if (machine->depth == STACK_SIZE)
        return false;
    machine->stack[machine->depth++] = (struct number){bits & UINT64_MAX >> (64 - 8 * size_of(machine, type)), type};
    return true;
}

static bool push_word(struct machine *machine, uint64_t bits)
{
    return push(machine, bits, (struct vs_number_type){0});
}

static bool push_copy(struct machine *machine, uint64_t below_top)
{
    if (below_top >= machine->depth)
        return false;
    struct number number = machine->stack[machine->depth - 1 - below_top];
    return push(machine, number.bits, number.type);
}

/* Moves the top of the stack below the next `count - 1` entries. */
static bool rotate(struct machine *machine, size_t count)
{
    if (machine->depth < count)
        return false;
    struct number *first = &machine->stack[machine->depth - count], top = first[count - 1];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
    return true;
}

static bool has_register(const struct machine *machine, uint64_t number)
{
    return number < VS_MAX_REGISTERS && vs_regs_has(&machine->frame->regs, (int)number);
}

/* The generic type has a sign in comparisons and in a division, but not in DW_OP_mod. */
static bool combine_by_sign(struct machine *machine, uint8_t atom, struct number left, struct number right)
{
    bool is_signed = left.type.is_signed || (!left.type.size && atom != DW_OP_mod);
    __int128 a = is_signed ? (__int128)signed_value(machine, left) : (__int128)left.bits;
    __int128 b = is_signed ? (__int128)signed_value(machine, right) : (__int128)right.bits;
    switch (atom) {
    case DW_OP_div:
        return b && push(machine, (uint64_t)(a / b), left.type);
    case DW_OP_mod:
        return b && push(machine, (uint64_t)(a % b), left.type);
    case DW_OP_eq:
        return push_word(machine, a == b);
    case DW_OP_ne:
        return push_word(machine, a != b);
    case DW_OP_lt:
        return push_word(machine, a < b);
    case DW_OP_le:
        return push_word(machine, a <= b);
    case DW_OP_gt:
        return push_word(machine, a > b);
    case DW_OP_ge:
        return push_word(machine, a >= b);
    default:
        return false;
    }
}

static bool combine(struct machine *machine, uint8_t atom, struct number left, struct number right)
{
    uint64_t a = left.bits, b = right.bits;
    switch (atom) {
    case DW_OP_plus:
        return push(machine, a + b, left.type);
    case DW_OP_minus:
        return push(machine, a - b, left.type);
    case DW_OP_mul:
        return push(machine, a * b, left.type);
    case DW_OP_and:
        return push(machine, a & b, left.type);
    case DW_OP_or:
        return push(machine, a | b, left.type);
    case DW_OP_xor:
        return push(machine, a ^ b, left.type);
    case DW_OP_shl:
        return push(machine, b < 64 ? a << b : 0, left.type);
    case DW_OP_shr:
        return push(machine, b < 64 ? a >> b : 0, left.type);
    case DW_OP_shra:
        return push(machine, (uint64_t)(signed_value(machine, left) >> VS_MIN(b, 63)), left.type);
    default:
        return combine_by_sign(machine, atom, left, right);
    }
}

static bool operate_on_top(struct machine *machine, const struct vs_operation *operation, size_t *next)
{
    if (!machine->depth)
        return false;
    struct number top = machine->stack[--machine->depth];
    uint64_t loaded;
    switch (operation->atom) {
    case DW_OP_drop:
        return true;
    case DW_OP_bra:
        *next = top.bits ? operation->number : *next;
        return true;
    case DW_OP_stack_value:
        machine->piece = (struct vs_value_piece){VS_PIECE_NUMBER, top.bits, .held = size_of(machine, top.type)};
        return true;
    case DW_OP_deref_size:
        return operation->number - 1 < sizeof loaded &&
               vs_memory_word(machine->frame->memory, top.bits, operation->number, &loaded) &&
               push(machine, loaded, operation->type);
    case DW_OP_convert:
        return push(machine, top.type.is_signed ? (uint64_t)signed_value(machine, top) : top.bits, operation->type);
    case DW_OP_plus_uconst:
        return push(machine, top.bits + operation->number, top.type);
    case DW_OP_abs:
        return push(machine,
                    (top.type.is_signed || !top.type.size) && signed_value(machine, top) < 0 ? -top.bits : top.bits,
                    top.type);
    case DW_OP_neg:
        return push(machine, -top.bits, top.type);
    case DW_OP_not:
        return push(machine, ~top.bits, top.type);
    default:
        return machine->depth && combine(machine, operation->atom, machine->stack[--machine->depth], top);
    }
}

static bool operate(struct machine *machine, const struct vs_operation *operation, size_t *next, int *steps_left)
{
    const struct vs_frame_state *frame = machine->frame;
    uint64_t number = operation->number, value;
    switch (operation->atom) {
    case DW_OP_nop:
        return true;
    case DW_OP_skip:
        *next = number;
        return true;
    case DW_OP_constu:
        return push(machine, number, operation->type);
    case DW_OP_addr:
        return push_word(machine, number + frame->bias);
    case DW_OP_bregx:
        return has_register(machine, number) && size_of(machine, operation->type) <= frame->arch->word_size &&
               push(machine, frame->regs.value[number] + operation->offset, operation->type);
    case DW_OP_fbreg:
        return frame->frame_base && push_word(machine, frame->frame_base + operation->offset);
    case DW_OP_call_frame_cfa:
        return frame->cfa && push_word(machine, frame->cfa);
    case DW_OP_entry_value:
        return frame->entry_value && frame->entry_value(frame, number, &value, steps_left) && push_word(machine, value);
    case DW_OP_regx:
        if (!has_register(machine, number))
            return false;
        machine->piece =
            (struct vs_value_piece){VS_PIECE_NUMBER, frame->regs.value[number], .held = frame->arch->word_size};
        return true;
    case DW_OP_implicit_value:
        machine->piece = (struct vs_value_piece){VS_PIECE_BYTES, .bytes = operation->bytes, .held = number};
        return true;
    case DW_OP_pick:
        return push_copy(machine, number);
    case DW_OP_swap:
        return rotate(machine, 2);
    case DW_OP_rot:
        return rotate(machine, 3);
    default:
        return operate_on_top(machine, operation, next);
    }
}

/* Runs the operations from `start` up to `end`, which no branch may leave. */
static struct vs_value_piece run(const struct vs_operation *operations, size_t start, size_t end,
                                 const struct vs_frame_state *frame, int *steps_left)
{
    struct machine machine = {.frame = frame};
    for (size_t next = start; next != end;) {
        if (next < start || next > end || machine.piece.kind || --*steps_left < 0)
            return (struct vs_value_piece){0};
        const struct vs_operation *operation = &operations[next++];
        if (!operate(&machine, operation, &next, steps_left))
            return (struct vs_value_piece){0};
    }
    if (machine.piece.kind || !machine.depth)
        return machine.piece;
    return vs_location_in_memory(machine.stack[machine.depth - 1].bits).pieces[0];
}

void vs_locate(struct vs_operations expression, const struct vs_frame_state *frame, struct vs_value_location *location)
{
    int steps_left = VS_MOST_STEPS;
    location->count = 0;
    for (size_t start = 0, end; start < expression.count && location->count < VS_MOST_PIECES; start = end + 1) {
        for (end = start; end < expression.count && expression.items[end].atom != DW_OP_piece;)
            end++;
        struct vs_value_piece *piece = &location->pieces[location->count++];
        *piece = run(expression.items, start, end, frame, &steps_left);
        piece->size = end < expression.count ? expression.items[end].number : UINT64_MAX;
    }
}

struct vs_value_location vs_location_in_memory(uint64_t address)
{
    return (struct vs_value_location){{{VS_PIECE_MEMORY, address, .size = UINT64_MAX, .held = UINT64_MAX}}, 1};
}

static bool read_piece(const struct vs_value_piece *piece, const struct vs_memory *memory, uint64_t offset,
                       void *buffer, size_t size)
{
    if (offset > piece->held || size > piece->held - offset)
        return false;
    if (piece->kind == VS_PIECE_MEMORY)
        return vs_memory_read(memory, piece->number + offset, buffer, size);
    memcpy(buffer, (piece->kind == VS_PIECE_BYTES ? piece->bytes : (const uint8_t *)&piece->number) + offset, size);
    return true;
}

bool vs_location_read(const struct vs_value_location *location, const struct vs_memory *memory, uint64_t offset,
                      void *buffer, size_t size)
{
    size_t done = 0;
    for (size_t i = 0; i < location->count && done < size; i++) {
        const struct vs_value_piece *piece = &location->pieces[i];
        if (offset >= piece->size) {
            offset -= piece->size;
            continue;
        }
        size_t length = VS_MIN(size - done, piece->size - offset);
        if (!read_piece(piece, memory, offset, (uint8_t *)buffer + done, length))
            return false;
        done += length;
        offset = 0;
    }
    return done == size;
}

bool vs_evaluate(struct vs_operations expression, const struct vs_frame_state *frame, uint64_t *value, int *steps_left)
{
    struct vs_value_piece piece = run(expression.items, 0, expression.count, frame, steps_left);
    *value = piece.number;
    return piece.kind == VS_PIECE_MEMORY || piece.kind == VS_PIECE_NUMBER;
}
