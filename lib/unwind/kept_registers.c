/* The registers that a walk keeps for each frame. Values are read from them, so they hold only what is certain. */
#include "walker.h"

struct vs_regs *vs_keep_registers(const struct vs_walker *walker, const struct vs_cursor *cursor)
{
    struct vs_regs *kept = vs_arena_copy(walker->walk->register_arena, &cursor->regs, 1, sizeof *kept);
    kept->known &= ~walker->doubted & ~((uint32_t)cursor->sp_is_lower_bound << walker->code.arch->sp);
    if (cursor->method == VS_METHOD_SCAN)
        kept->known = 0;
    return kept;
}

/* A table also takes the step where only the frame pointer that it needs had to be worked out. */
static bool stepped_by_table(const struct vs_arch *arch, const struct vs_cursor *cursor, const struct vs_cursor *caller)
{
    enum vs_rule_source source = cursor->info->source;
    bool has_table = source == VS_SOURCE_RULE || source == VS_SOURCE_LIBUNWIND || source == VS_SOURCE_LIBDW;
    return caller->method == VS_METHOD_CFI ||
           (caller->method == VS_METHOD_FRAME_POINTER && has_table && !vs_regs_has(&cursor->regs, arch->fp));
}

/* A register that a callee may have changed stays in doubt until a table restores it from the stack. */
static uint32_t still_doubted(uint32_t doubted, const struct vs_cursor *cursor, const struct vs_cursor *caller)
{
    if (cursor->info->source == VS_SOURCE_RULE)
        return doubted & cursor->info->rule.kept;
    for (int number = 0; number < VS_MAX_REGISTERS; number++)
        if (!vs_regs_has(&cursor->regs, number) || cursor->regs.value[number] != caller->regs.value[number])
            doubted &= ~(UINT32_C(1) << number);
    return doubted;
}

/* A sleeper does not show its frame pointer, but a step that goes by that register settles what it held. */
static void recover_frame_pointer(const struct vs_arch *arch, const struct vs_cursor *cursor,
                                  const struct vs_cursor *caller, struct vs_regs *kept)
{
    const struct vs_rule *rule = &cursor->info->rule;
    if (cursor->info->source == VS_SOURCE_RULE && rule->cfa_register == arch->fp && !vs_regs_has(kept, arch->fp) &&
        cursor->method != VS_METHOD_SCAN && !caller->sp_is_lower_bound)
        vs_regs_set(kept, arch->fp, caller->regs.value[arch->sp] - (uint64_t)rule->cfa_offset);
}

void vs_keep_step(struct vs_walker *walker, const struct vs_cursor *cursor, const struct vs_cursor *caller,
                  struct vs_regs *kept)
{
    const struct vs_arch *arch = walker->code.arch;
    if (caller->method == VS_METHOD_SIGNAL) {
        walker->doubted = 0;
    } else if (stepped_by_table(arch, cursor, caller)) {
        recover_frame_pointer(arch, cursor, caller, kept);
        walker->doubted = still_doubted(walker->doubted, cursor, caller);
    } else {
        walker->doubted = arch->preserved & ~((uint32_t)(caller->method == VS_METHOD_FRAME_POINTER) << arch->fp);
    }
}
