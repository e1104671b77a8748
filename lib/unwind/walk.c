/* The walk from frame to frame, and the steps that tables and signal frames give. */
#include "walker.h"

/* Callers lie higher on a stack, or on another one. Only a frame that has yet to save its return address is empty. */
static bool moves_outward(const struct vs_walker *walker, const struct vs_regs *regs, const struct vs_regs *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    uint64_t sp = regs->value[arch->sp], caller_sp = caller->value[arch->sp];
    if (caller_sp >= sp)
        return caller_sp > sp || regs->known & ~arch->preserved & ~(UINT32_C(1) << arch->sp);
    return vs_space_mapping(walker->code.space, sp) != vs_space_mapping(walker->code.space, caller_sp);
}

static enum vs_walk_end lack_stack(struct vs_walker *walker, uint64_t address)
{
    walker->walk->retry.missing_address = address;
    return VS_END_STACK_UNREADABLE;
}

/* An interpreter may push a return address and jump. Up to glibc 2.19, a contended lock jumps to a stub, _L_lock_N,
 * whose table gives the place that it jumps back to. */
static bool is_entered_by_jump(struct vs_walker *walker, const struct vs_unwind_step *step,
                               const struct vs_cursor *caller)
{
    if (caller->method == VS_METHOD_FRAME_POINTER)
        return caller->info->generated;
    return caller->method == VS_METHOD_CFI &&
           vs_code_jump_ahead(&walker->code, step->regs->pc, VS_LONGEST_STUB) == caller->regs.pc;
}

enum vs_walk_end vs_walker_finish_step(struct vs_walker *walker, enum vs_outcome outcome,
                                       const struct vs_unwind_step *step, struct vs_cursor *caller,
                                       enum vs_method method)
{
    if (outcome == VS_NO_MEMORY)
        return lack_stack(walker, step->missing);
    /* A pc whose rule says that it is outermost takes no step, so this step read a zero. */
    if (outcome == VS_OUTERMOST || (outcome == VS_STEPPED && !(caller->regs.pc &= step->arch->address_mask)))
        return VS_END_ZERO_RETURN;
    if (outcome != VS_STEPPED)
        return VS_END_BAD_TABLE;
    caller->method = method;
    caller->is_return = true;
    caller->sp_is_lower_bound = false;
    vs_pc_info_find(&walker->code, caller);
    if (!caller->info->is_code) {
        walker->walk->retry.left_mappings |= method == VS_METHOD_CFI;
        return VS_END_NOT_CODE;
    }
    if (!caller->info->can_be_returned_to && !is_entered_by_jump(walker, step, caller))
        return VS_END_NO_CALL;
    if (!moves_outward(walker, step->regs, &caller->regs))
        return VS_END_INNER_FRAME;
    return VS_END_NONE;
}

static enum vs_walk_end step_through_signal(struct vs_walker *walker, const struct vs_cursor *cursor,
                                            struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    const struct vs_signal_return *trampoline = cursor->info->signal_return;
    uint64_t context[VS_MAX_REGISTERS + 1], address = cursor->regs.value[arch->sp] + trampoline->context;
    size_t size = ((size_t)trampoline->layout->pc + 1) * arch->word_size;
    for (int number = 0; number < arch->register_count; number++)
        size = VS_MAX(size, ((size_t)trampoline->layout->slot[number] + 1) * arch->word_size);
    if (!vs_memory_read(walker->stack, address, context, size))
        return lack_stack(walker, address + size - 1);
    vs_regs_load(arch, trampoline->layout, context, &caller->regs);
    caller->method = VS_METHOD_SIGNAL;
    caller->is_return = caller->sp_is_lower_bound = false;
    vs_pc_info_find(&walker->code, caller);
    return VS_END_NONE;
}

static bool lacks_link(const struct vs_arch *arch, const struct vs_cursor *cursor, enum vs_rule_source source)
{
    const struct vs_rule *rule = &cursor->info->rule;
    return arch->link != VS_NO_REGISTER && cursor->method == VS_METHOD_REGISTERS &&
           !vs_regs_has(&cursor->regs, arch->link) && (source == VS_SOURCE_RULE || source == VS_SOURCE_CODE) &&
           rule->return_register == arch->link && rule->cfa_register == arch->sp;
}

static enum vs_walk_end step_by_table(struct vs_walker *walker, const struct vs_cursor *cursor,
                                      struct vs_cursor *caller)
{
    const struct vs_pc_info *info = cursor->info;
    if (cursor->sp_is_lower_bound && info->source == VS_SOURCE_RULE && info->rule.cfa_register == walker->code.arch->sp)
        return vs_step_without_exact_sp(walker, cursor, caller);
    struct vs_unwind_step step = {walker->code.arch, walker->stack, &cursor->regs, .caller = &caller->regs};
    enum vs_outcome outcome = vs_pc_step(&walker->code, cursor, &step);
    if (outcome == VS_LACKS_REGISTER)
        return vs_step_without_register(walker, cursor, caller, step.missing);
    struct vs_retry_hint before = walker->walk->retry;
    enum vs_walk_end end = vs_walker_finish_step(walker, outcome, &step, caller, VS_METHOD_CFI);
    if (!end || cursor->is_return || !vs_step_despite_table(walker, cursor, caller))
        return end;
    walker->walk->retry = before;
    return VS_END_NONE;
}

enum vs_walk_end vs_walker_step(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    if (cursor->info->signal_return)
        return step_through_signal(walker, cursor, caller);
    /* Generated code is read only if its frame pointer fails. */
    enum vs_rule_source source = cursor->loaded ? vs_pc_rule_source(&walker->code, cursor) : VS_SOURCE_NONE;
    if (lacks_link(walker->code.arch, cursor, source))
        return vs_step_without_link(walker, cursor, caller);
    switch (source) {
    case VS_SOURCE_OUTERMOST:
        return VS_END_OUTERMOST;
    case VS_SOURCE_STACK_SWITCH:
        return VS_END_STACK_SWITCH;
    case VS_SOURCE_CODE:
    case VS_SOURCE_NONE:
        return vs_step_without_table(walker, cursor, caller);
    default:
        return step_by_table(walker, cursor, caller);
    }
}

/* Returns the frame's registers, if they are kept. */
static struct vs_regs *record(const struct vs_walker *walker, const struct vs_cursor *cursor)
{
    struct vs_walk *walk = walker->walk;
    int sp = (int)walker->code.arch->sp;
    struct vs_frame frame = {.pc = cursor->regs.pc, .sp = cursor->regs.value[sp], .method = cursor->method};
    frame.sp_is_lower_bound = cursor->sp_is_lower_bound;
    /* Nothing called the trampoline: it is named from its own address. */
    frame.is_return = cursor->is_return && !cursor->info->signal_return;
    struct vs_regs *kept = walk->register_arena ? vs_keep_registers(walker, cursor) : NULL;
    frame.regs = kept;
    VS_PUSH(&walk->frames, frame);
    return kept;
}

static bool hands_over(struct vs_walk *walk, const struct vs_cursor *cursor)
{
    if (!walk->foreign.contains || !walk->foreign.contains(walk->foreign.context, cursor->regs.pc))
        return false;
    *walk->foreign_regs = cursor->regs;
    walk->foreign_method = cursor->method;
    return true;
}

static enum vs_walk_end next_frame(struct vs_walker *walker, const struct vs_regs *first,
                                   const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    if (!walker->chain_next) {
        enum vs_walk_end end = vs_walker_step(walker, cursor, caller);
        if (end != VS_END_STACK_UNREADABLE || !vs_call_chain_join(walker, first, cursor))
            return end;
    }
    return vs_step_by_call_chain(walker, cursor, caller);
}

static void walk_from(struct vs_unwinder *unwinder, struct vs_address_space *space, const struct vs_regs *regs,
                      const struct vs_memory *stack, size_t depth, struct vs_walk *walk, bool is_return)
{
    struct vs_walker walker = {{unwinder, space, .arch = vs_space_arch(space)},
                               .stack = stack,
                               .walk = walk,
                               .effort_left = VS_EFFORT_OF_WALK};
    struct vs_cursor cursors[2], *cursor = &cursors[0];
    cursor->regs = *regs;
    cursor->method = is_return ? VS_METHOD_CFI : VS_METHOD_REGISTERS;
    cursor->is_return = is_return;
    cursor->sp_is_lower_bound = false;
    vs_pc_info_find(&walker.code, cursor);
    walk->retry.left_mappings |= !cursor->info->is_code;

    enum vs_walk_end end = VS_END_NONE;
    while (!end && !hands_over(walk, cursor)) {
        struct vs_regs *kept = record(&walker, cursor);
        struct vs_cursor *caller = &cursors[cursor == cursors];
        end = next_frame(&walker, regs, cursor, caller);
        if (!end && kept)
            vs_keep_step(&walker, cursor, caller, kept);
        if (!end && walk->frames.count >= depth)
            end = VS_END_DEPTH;
        cursor = caller;
    }
    walk->end = end;
}

void vs_unwind(struct vs_unwinder *unwinder, struct vs_address_space *space, const struct vs_regs *regs,
               const struct vs_memory *stack, size_t depth, struct vs_walk *walk)
{
    walk->retry = (struct vs_retry_hint){0};
    walk->frames.count = 0;
    walk_from(unwinder, space, regs, stack, depth, walk, false);
}

void vs_unwind_resume(struct vs_unwinder *unwinder, struct vs_address_space *space, const struct vs_regs *regs,
                      const struct vs_memory *stack, size_t depth, struct vs_walk *walk)
{
    walk_from(unwinder, space, regs, stack, depth, walk, true);
}
