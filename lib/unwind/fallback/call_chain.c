/*
 * Steps beyond the copy of a sample's stack, along the frame pointers that the kernel followed at the same instant.
 * The kernel takes whatever the register points at for a frame record, so each frame must be known to keep one.
 */
#include "unwind/walker.h"

/* Whether the frame pointer points at the frame's own record, while the function is at this pc. */
static bool keeps_frame_record(struct vs_code *code, const struct vs_cursor *cursor)
{
    const struct vs_arch *arch = code->arch;
    const struct vs_rule *rule = &cursor->info->rule;
    enum vs_rule_source source = vs_pc_rule_source(code, cursor);
    if ((source != VS_SOURCE_RULE && source != VS_SOURCE_CODE) || cursor->info->signal_return ||
        !vs_rule_has_frame_record(arch, rule))
        return false;
    int64_t record = (int64_t)rule->cfa_offset + rule->return_offset - arch->word_size;
    if (rule->cfa_register != arch->sp)
        return rule->cfa_register == arch->fp && record == 0;
    struct vs_frame_size size = vs_pc_frame_size(code, cursor);
    return size.exact && size.bytes == record;
}

bool vs_call_chain_join(struct vs_walker *walker, const struct vs_regs *first, const struct vs_cursor *cursor)
{
    const struct vs_arch *arch = walker->code.arch;
    const struct vs_call_chain *chain = &walker->walk->chain;
    if (!chain->count || chain->items[0] != first->pc || !vs_regs_has(&cursor->regs, arch->fp))
        return false;
    uint64_t record = first->value[arch->fp], pc;
    size_t index = 1;
    for (; index < chain->count && record != cursor->regs.value[arch->fp]; index++)
        if (!vs_memory_word(walker->stack, record + arch->word_size, arch->word_size, &pc) ||
            (pc ^ chain->items[index]) & arch->address_mask ||
            !vs_memory_word(walker->stack, record, arch->word_size, &record))
            return false;
    walker->chain_next = index;
    return true;
}

enum vs_walk_end vs_step_by_call_chain(struct vs_walker *walker, const struct vs_cursor *cursor,
                                       struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    const struct vs_call_chain *chain = &walker->walk->chain;
    if (vs_pc_rule_source(&walker->code, cursor) == VS_SOURCE_OUTERMOST)
        return VS_END_OUTERMOST;
    if (walker->chain_next == chain->count || !keeps_frame_record(&walker->code, cursor))
        return VS_END_STACK_UNREADABLE;
    caller->regs = (struct vs_regs){.pc = chain->items[walker->chain_next++]};
    vs_regs_set(&caller->regs, arch->sp, cursor->regs.value[arch->sp] + 2 * (uint64_t)arch->word_size);
    struct vs_unwind_step step = {arch, walker->stack, &cursor->regs, .caller = &caller->regs};
    if (vs_walker_finish_step(walker, VS_STEPPED, &step, caller, VS_METHOD_FRAME_POINTER))
        return VS_END_STACK_UNREADABLE;
    caller->sp_is_lower_bound = true;
    return VS_END_NONE;
}
