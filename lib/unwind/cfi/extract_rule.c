/*
 * Extracts a rule by watching a library take one step.
 *
 * Each made-up register points into a range of its own, and each word of the made-up memory holds its own address with
 * one bit set. So every value that comes out tells where it came from. A second step, from other values, shows whether
 * the rule holds in general.
 */
#include "unwind/rule.h"

#include <string.h>

enum {
    RANGE_BITS = 26
};
#define FROM_MEMORY (UINT64_C(1) << 31)

static size_t read_made_up(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    uint64_t word = address | FROM_MEMORY;
    size = VS_MIN(size, sizeof word);
    memcpy(buffer, &word, size);
    return size;
}

static void make_up_registers(const struct vs_arch *arch, uint64_t spread, struct vs_regs *regs)
{
    uint64_t far_from_any_module = arch->word_size == 8 ? UINT64_C(1) << 56 : 0;
    *regs = (struct vs_regs){0};
    for (uint64_t number = 0; number < arch->register_count; number++) {
        uint64_t middle = (2 * number + 1) << (RANGE_BITS - 1);
        vs_regs_set(regs, (int)number, far_from_any_module + middle + spread * (number + 1));
    }
}

static int8_t range_of(uint64_t value)
{
    return (int8_t)(value >> RANGE_BITS & (VS_MAX_REGISTERS - 1));
}

static struct vs_rule describe(const struct vs_arch *arch, const struct vs_regs *regs, const struct vs_regs *caller)
{
    uint64_t cfa = caller->value[arch->sp];
    struct vs_rule rule = {.cfa_register = range_of(cfa), .return_register = VS_NO_REGISTER};
    rule.cfa_offset = (int32_t)(cfa - regs->value[rule.cfa_register]);
    if (caller->pc & FROM_MEMORY)
        rule.return_offset = (int32_t)((caller->pc ^ FROM_MEMORY) - cfa);
    else
        rule.return_register = range_of(caller->pc);
    for (int number = 0; number < arch->register_count; number++) {
        if (!(arch->preserved >> number & 1) || !vs_regs_has(caller, number))
            continue;
        if (caller->value[number] & FROM_MEMORY)
            vs_rule_save(&rule, number, (int32_t)((caller->value[number] ^ FROM_MEMORY) - cfa));
        else
            rule.kept |= UINT32_C(1) << number;
    }
    return rule;
}

static bool agree(const struct vs_arch *arch, const struct vs_regs *a, const struct vs_regs *b)
{
    uint32_t compared = arch->preserved | UINT32_C(1) << arch->sp;
    if (a->pc != b->pc || (a->known ^ b->known) & compared)
        return false;
    for (int number = 0; number < arch->register_count; number++)
        if ((a->known & compared) >> number & 1 && a->value[number] != b->value[number])
            return false;
    return true;
}

enum vs_outcome vs_rule_extract(const struct vs_arch *arch,
                                enum vs_outcome (*take_step)(void *context, struct vs_unwind_step *), void *context,
                                struct vs_rule *rule, bool *simple)
{
    const struct vs_memory memory = {.read = read_made_up};
    struct vs_regs regs, caller = {0}, predicted = {0};
    struct vs_unwind_step step = {.arch = arch, .stack = &memory, .regs = &regs, .caller = &caller};
    make_up_registers(arch, 0, &regs);
    enum vs_outcome outcome = take_step(context, &step);
    if (outcome != VS_STEPPED)
        return outcome;
    /* A realigned frame keeps the caller's sp in memory. */
    *simple = !(caller.value[arch->sp] & FROM_MEMORY);
    if (!*simple)
        return VS_STEPPED;
    *rule = describe(arch, &regs, &caller);

    make_up_registers(arch, 0x1238, &regs);
    *simple = take_step(context, &step) == VS_STEPPED;
    step.caller = &predicted;
    *simple = *simple && vs_rule_apply(rule, &step) == VS_STEPPED && agree(arch, &caller, &predicted);
    return VS_STEPPED;
}
