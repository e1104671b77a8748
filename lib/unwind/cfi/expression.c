/* Evaluates DWARF expressions without branches: compilers and linkers write no others into unwind tables. */
#include "expression.h"

#include <dwarf.h>

enum {
    STACK_SIZE = 32
};

struct machine {
    const struct vs_expression *expression;
    struct vs_unwind_step *step;
    uint64_t stack[STACK_SIZE];
    size_t depth;
};

static enum vs_outcome push(struct machine *machine, uint64_t value)
{
    if (machine->depth == STACK_SIZE)
        return VS_NO_RULE;
    machine->stack[machine->depth++] = value;
    return VS_STEPPED;
}

static enum vs_outcome push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    struct vs_unwind_step *step = machine->step;
    if (number == step->arch->register_count)
        return push(machine, machine->expression->pc + offset);
    if (number < VS_MAX_REGISTERS && vs_regs_has(step->regs, (int)number))
        return push(machine, step->regs->value[number] + offset);
    step->missing = number;
    return VS_LACKS_REGISTER;
}

static enum vs_outcome push_combined(struct machine *machine, uint8_t atom, uint64_t left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_or:
        return push(machine, left | right);
    case DW_OP_shl:
        return push(machine, right < 64 ? left << right : 0);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return VS_NO_RULE;
    }
}

static enum vs_outcome operate_on_top(struct machine *machine, const Dwarf_Op *operation)
{
    if (!machine->depth)
        return VS_NO_RULE;
    uint64_t *top = &machine->stack[machine->depth - 1];
    switch (operation->atom) {
    case DW_OP_stack_value:
        return VS_STEPPED;
    case DW_OP_plus_uconst:
        *top += operation->number;
        return VS_STEPPED;
    case DW_OP_deref:
        return vs_step_read_word(machine->step, *top, top) ? VS_STEPPED : VS_NO_MEMORY;
    case DW_OP_dup:
        return push(machine, *top);
    case DW_OP_drop:
        machine->depth--;
        return VS_STEPPED;
    default:
        if (machine->depth < 2)
            return VS_NO_RULE;
        machine->depth -= 2;
        return push_combined(machine, operation->atom, top[-1], *top);
    }
}

static enum vs_outcome operate(struct machine *machine, const Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, operation->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_regx:
        /* A row that leaves the pc as it is would make the frame its own caller. */
        if (operation->number == machine->step->arch->register_count)
            return VS_NO_RULE;
        return push_register(machine, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->expression->cfa);
    default:
        return operate_on_top(machine, operation);
    }
}

enum vs_outcome vs_expression_evaluate(const struct vs_expression *expression, struct vs_unwind_step *step,
                                       uint64_t *value)
{
    struct machine machine = {.expression = expression, .step = step};
    for (size_t i = 0; i < expression->count; i++) {
        enum vs_outcome outcome = operate(&machine, &expression->operations[i]);
        if (outcome != VS_STEPPED)
            return outcome;
    }
    if (!machine.depth)
        return VS_NO_RULE;
    *value = machine.stack[machine.depth - 1];
    if (step->arch->word_size == 4)
        *value = (uint32_t)*value;
    return VS_STEPPED;
}
