/* Making and applying unwind rules. */
#include "rule.h"

#include <string.h>

struct vs_rule vs_rule_at_entry(const struct vs_arch *arch)
{
    int32_t pushed = arch->link == VS_NO_REGISTER ? arch->word_size : 0;
    return (struct vs_rule){
        .cfa_register = arch->sp,
        .cfa_offset = pushed,
        .return_register = arch->link,
        .return_offset = -pushed,
        .kept = arch->preserved,
    };
}

struct vs_rule vs_rule_of_frame_pointer(const struct vs_arch *arch)
{
    struct vs_rule rule = {
        .cfa_register = arch->fp,
        .cfa_offset = 2 * arch->word_size,
        .return_register = VS_NO_REGISTER,
        .least_sp = true,
        .return_offset = -arch->word_size,
    };
    vs_rule_save(&rule, arch->fp, -rule.cfa_offset);
    return rule;
}

void vs_rule_save(struct vs_rule *rule, int number, int32_t offset)
{
    rule->kept &= ~(UINT32_C(1) << number);
    if (rule->saved_count == VS_MOST_SAVED)
        return;
    rule->saved[rule->saved_count].number = (int8_t)number;
    rule->saved[rule->saved_count++].offset = offset;
}

bool vs_rule_has_frame_record(const struct vs_arch *arch, const struct vs_rule *rule)
{
    for (size_t i = 0; i < rule->saved_count && rule->return_register == VS_NO_REGISTER; i++)
        if (rule->saved[i].number == arch->fp)
            return (int64_t)rule->saved[i].offset + arch->word_size == rule->return_offset;
    return false;
}

bool vs_step_read_word(struct vs_unwind_step *step, uint64_t address, uint64_t *word)
{
    if (vs_memory_word(step->stack, address, step->arch->word_size, word))
        return true;
    step->missing = address;
    return false;
}

static bool lacks(struct vs_unwind_step *step, int number)
{
    step->missing = (uint64_t)number;
    return !vs_regs_has(step->regs, number);
}

static void restore_saved(const struct vs_rule *rule, const struct vs_unwind_step *step, uint64_t cfa)
{
    const struct vs_regs *regs = step->regs;
    for (size_t i = 0; i < rule->saved_count; i++) {
        int number = (uint8_t)rule->saved[i].number;
        uint64_t address = cfa + (uint64_t)rule->saved[i].offset, value;
        if (vs_memory_word(step->stack, address, step->arch->word_size, &value))
            vs_regs_set(step->caller, number, value);
        /* In an epilogue the tables still point at slots that were popped, which a sample does not hold. */
        else if (address < regs->value[step->arch->sp] && vs_regs_has(regs, number))
            vs_regs_set(step->caller, number, regs->value[number]);
    }
}

enum vs_outcome vs_rule_apply(const struct vs_rule *rule, struct vs_unwind_step *step)
{
    const struct vs_regs *regs = step->regs;
    struct vs_regs *caller = step->caller;
    bool in_register = rule->return_register != VS_NO_REGISTER;
    if (lacks(step, rule->cfa_register) || (in_register && lacks(step, rule->return_register)))
        return VS_LACKS_REGISTER;
    uint64_t cfa = regs->value[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    if (in_register)
        caller->pc = regs->value[rule->return_register];
    else if (!vs_step_read_word(step, cfa + (uint64_t)rule->return_offset, &caller->pc))
        return VS_NO_MEMORY;
    memcpy(caller->value, regs->value, sizeof regs->value);
    caller->known = regs->known & rule->kept;
    vs_regs_set(caller, step->arch->sp, cfa);
    restore_saved(rule, step, cfa);
    return VS_STEPPED;
}
