/* Steps that no table gives, or that a table gives only with the help of a guess. The surest way is tried first. */
#include "candidate.h"

/* Works the frame pointer out from the function's prologue, and where the frame has no fixed size, scans for it. */
static enum vs_answer find_frame_pointer(const struct vs_candidate *candidate)
{
    struct vs_walker *walker = candidate->walker;
    const struct vs_arch *arch = walker->code.arch;
    struct vs_frame_size size = vs_pc_frame_size(&walker->code, candidate->cursor);
    struct vs_regs regs = candidate->cursor->regs;
    vs_regs_set(&regs, arch->fp, regs.value[arch->sp] + (uint64_t)size.bytes);
    if (size.exact && vs_candidate_step(candidate, &regs, VS_METHOD_FRAME_POINTER))
        return VS_YES;
    return vs_candidate_scan(candidate, (struct vs_scan){.number = arch->fp, .from = regs.value[arch->fp]});
}

enum vs_walk_end vs_step_without_register(struct vs_walker *walker, const struct vs_cursor *cursor,
                                          struct vs_cursor *caller, uint64_t number)
{
    const struct vs_arch *arch = walker->code.arch;
    struct vs_candidate candidate = {walker, cursor, NULL, caller};
    enum vs_answer answer = VS_NO;
    if (number == (uint64_t)arch->fp)
        answer = find_frame_pointer(&candidate);
    else if (number < arch->register_count && number != (uint64_t)arch->link)
        answer = vs_candidate_scan(&candidate,
                                   (struct vs_scan){.number = (int)number, .from = cursor->regs.value[arch->sp]});
    walker->walk->retry.wants_registers |= answer != VS_YES;
    return answer == VS_NO ? VS_END_UNKNOWN_REGISTER : VS_END_NONE;
}

enum vs_walk_end vs_step_without_exact_sp(struct vs_walker *walker, const struct vs_cursor *cursor,
                                          struct vs_cursor *caller)
{
    int sp = (int)walker->code.arch->sp;
    struct vs_candidate candidate = {walker, cursor, NULL, caller};
    if (vs_candidate_check(&candidate, VS_METHOD_CFI) != VS_NO ||
        vs_candidate_scan(&candidate, (struct vs_scan){.number = sp, .from = cursor->regs.value[sp]}) != VS_NO)
        return VS_END_NONE;
    if (walker->walk->retry.missing_address)
        return VS_END_STACK_UNREADABLE;
    return VS_END_UNKNOWN_SP;
}

/* Whether the frame pointer points at the frame record that a rule which goes by sp expects. */
static bool points_at_record(const struct vs_arch *arch, const struct vs_rule *rule, const struct vs_regs *regs)
{
    uint64_t return_slot = regs->value[arch->sp] + (uint64_t)rule->cfa_offset + (uint64_t)rule->return_offset;
    return rule->cfa_register == arch->sp && vs_rule_has_frame_record(arch, rule) && vs_regs_has(regs, arch->fp) &&
           regs->value[arch->fp] + arch->word_size == return_slot;
}

/* Whether the step went through a record in the chain of frame pointers. Where the frame's own pointer is not known, as
 * in a sleeping thread, the next link of the chain tells. */
static bool is_in_chain(const struct vs_candidate *candidate)
{
    struct vs_code *code = &candidate->walker->code;
    const struct vs_cursor *caller = candidate->caller;
    if (vs_regs_has(&candidate->cursor->regs, code->arch->fp))
        return points_at_record(code->arch, candidate->rule, &candidate->cursor->regs);
    return vs_rule_has_frame_record(code->arch, candidate->rule) && vs_pc_rule_source(code, caller) == VS_SOURCE_CODE &&
           points_at_record(code->arch, &caller->info->rule, &caller->regs);
}

/* A doubtful rule may point at any old return address, so it must pass the checks of a scan. */
static bool try_rule(struct vs_candidate candidate, const struct vs_rule *rule, bool doubtful)
{
    candidate.rule = rule;
    bool by_fp = rule->cfa_register == candidate.walker->code.arch->fp;
    enum vs_answer answer = vs_candidate_check(&candidate, by_fp ? VS_METHOD_FRAME_POINTER : VS_METHOD_SCAN);
    if (answer == VS_NO || (doubtful && answer != VS_YES && !vs_candidate_rest(candidate.walker, candidate.caller)))
        return false;
    if (!by_fp && is_in_chain(&candidate))
        candidate.caller->method = VS_METHOD_FRAME_POINTER;
    return true;
}

bool vs_step_despite_table(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    struct vs_rule rule;
    enum vs_answer answer = vs_code_rule_at(&walker->code, cursor->regs.pc, cursor->is_return, &rule);
    return answer != VS_NO && try_rule((struct vs_candidate){walker, cursor, NULL, caller}, &rule, answer != VS_YES);
}

/* The room that a function has reserved and not yet written holds the return addresses of calls that have finished,
 * and so is passed over. */
static enum vs_answer scan_for_return_address(struct vs_candidate candidate, struct vs_scan scan)
{
    const struct vs_arch *arch = candidate.walker->code.arch;
    const struct vs_cursor *cursor = candidate.cursor;
    struct vs_rule rule = vs_rule_of_frame_pointer(arch);
    /* Generated code keeps a return address in a frame record. Where calls push nothing, other code mostly does, but
     * may also put it in the frame's lowest word. Elsewhere it may lie beside anything. */
    bool in_record = cursor->info->generated && cursor->is_return;
    rule.least_sp = in_record || arch->link != VS_NO_REGISTER;
    if (!in_record)
        rule.cfa_offset = arch->word_size;
    if (!rule.least_sp)
        rule.saved_count = 0;
    candidate.rule = &rule;
    candidate.walker->effort_left -= VS_EFFORT_OF_CANDIDATE;
    uint64_t reserved = (uint64_t)vs_pc_reserved(&candidate.walker->code, cursor).below_return;
    reserved -= reserved % arch->word_size;
    scan.number = (int)arch->fp;
    scan.from = cursor->regs.value[arch->sp] + reserved - (in_record && reserved ? arch->word_size : 0);
    scan.may_be_jumped_to = cursor->info->generated && !reserved;
    return vs_candidate_scan(&candidate, scan);
}

/* Whether the frame pointer could be this frame's. */
static bool points_into_stack(struct vs_walker *walker, const struct vs_cursor *cursor)
{
    const struct vs_arch *arch = walker->code.arch;
    uint64_t fp = cursor->regs.value[arch->fp], sp = cursor->regs.value[arch->sp];
    if (!vs_regs_has(&cursor->regs, arch->fp) || fp < sp || fp % arch->word_size)
        return false;
    vs_candidate_reaches(walker, sp, fp + arch->word_size);
    return true;
}

static bool try_frame_pointer(struct vs_candidate candidate)
{
    const struct vs_arch *arch = candidate.walker->code.arch;
    const struct vs_cursor *cursor = candidate.cursor;
    struct vs_rule rule = vs_rule_of_frame_pointer(arch);
    candidate.rule = &rule;
    if (!points_into_stack(candidate.walker, cursor) ||
        !vs_candidate_step(&candidate, &cursor->regs, VS_METHOD_FRAME_POINTER))
        return false;
    /* A runtime's code is entered in ways that its calls do not show. */
    enum vs_answer answer = cursor->info->generated ? VS_YES : vs_candidate_check(&candidate, VS_METHOD_FRAME_POINTER);
    /* A function that keeps no frame pointer leaves that of some caller in place, which would skip frames.
     * With a link register, a frame record mostly lies below the locals, so what lies below that is seldom old. */
    enum vs_answer least = arch->link == VS_NO_REGISTER ? VS_YES : VS_PERHAPS;
    struct vs_cursor nearer;
    struct vs_candidate search = {candidate.walker, cursor, NULL, &nearer};
    struct vs_scan below_record = {.below = cursor->regs.value[arch->fp], .least = least};
    if (answer == VS_PERHAPS && scan_for_return_address(search, below_record) != VS_NO)
        vs_cursor_copy(candidate.caller, &nearer);
    return answer != VS_NO;
}

static bool try_code(struct vs_candidate candidate)
{
    struct vs_walker *walker = candidate.walker;
    const struct vs_cursor *cursor = candidate.cursor;
    const struct vs_rule *rule = &cursor->info->rule;
    int sp = (int)walker->code.arch->sp;
    if (vs_pc_rule_source(&walker->code, cursor) != VS_SOURCE_CODE)
        return false;
    if (try_rule(candidate, rule, cursor->info->doubtful))
        return true;
    return cursor->sp_is_lower_bound && rule->cfa_register == sp && !cursor->info->doubtful &&
           vs_candidate_scan(&candidate, (struct vs_scan){.number = sp, .from = cursor->regs.value[sp]}) != VS_NO;
}

/* After a call, the link register points back into the very function that made it. */
static bool link_is_stale(const struct vs_candidate *candidate)
{
    struct vs_code *code = &candidate->walker->code;
    return vs_code_leads_to(code, candidate->caller->regs.pc, candidate->cursor->regs.pc).answer == VS_YES;
}

/* A frame that has just grown may have an old return address at its top, from which the walk comes to no good end. */
static void prefer_frame_pointer_to_dead_end(struct vs_candidate candidate)
{
    struct vs_cursor other;
    struct vs_candidate second = {candidate.walker, candidate.cursor, NULL, &other};
    if (!vs_candidate_rest(candidate.walker, candidate.caller) && try_frame_pointer(second) &&
        vs_candidate_rest(candidate.walker, &other))
        vs_cursor_copy(candidate.caller, &other);
}

/* A call through a bad pointer, or a stub that only jumps on. With a link register, also any function that has made no
 * call yet, however far its stack has grown. */
static bool try_as_just_called(struct vs_candidate candidate)
{
    const struct vs_arch *arch = candidate.walker->code.arch;
    struct vs_rule rule = vs_rule_at_entry(arch);
    rule.least_sp = arch->link != VS_NO_REGISTER && candidate.cursor->info->is_code;
    candidate.rule = &rule;
    enum vs_answer answer = candidate.cursor->is_return ? VS_NO : vs_candidate_check(&candidate, VS_METHOD_SCAN);
    if (answer != VS_PERHAPS)
        return answer == VS_YES;
    if (rule.least_sp && link_is_stale(&candidate))
        return false;
    if (candidate.cursor->info->generated && vs_pc_reserved(&candidate.walker->code, candidate.cursor).below_return)
        return false;
    if (candidate.cursor->info->is_code)
        prefer_frame_pointer_to_dead_end(candidate);
    return true;
}

/* Compiled code that keeps no frame pointer leaves in place that of the interpreter which called it. An interpreter's
 * frames are those whose return addresses follow no call. */
static bool may_skip_frames(const struct vs_cursor *cursor, const struct vs_cursor *caller)
{
    return cursor->info->can_be_returned_to && !caller->info->can_be_returned_to;
}

enum vs_walk_end vs_step_without_table(struct vs_walker *walker, const struct vs_cursor *cursor,
                                       struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    struct vs_candidate candidate = {walker, cursor, NULL, caller};
    bool fp_known = vs_regs_has(&cursor->regs, arch->fp);
    if (cursor->info->generated && cursor->is_return && try_frame_pointer(candidate) &&
        !may_skip_frames(cursor, caller))
        return VS_END_NONE;
    if (try_code(candidate) || try_as_just_called(candidate) || try_frame_pointer(candidate))
        return VS_END_NONE;
    if (walker->walk->retry.missing_address)
        return VS_END_STACK_UNREADABLE;
    enum vs_answer answer = scan_for_return_address(candidate, (struct vs_scan){0});
    walker->walk->retry.wants_registers |=
        !fp_known && answer != VS_YES && (cursor->info->generated || cursor->info->source == VS_SOURCE_CODE);
    if (answer != VS_NO)
        return VS_END_NONE;
    if (walker->walk->retry.missing_address)
        return VS_END_STACK_UNREADABLE;
    if (cursor->info->unreadable)
        return VS_END_CODE_UNREADABLE;
    /* The ABI marks a thread's first frame by a zero frame pointer; its code must also have no way to return. */
    bool first_frame =
        fp_known && !cursor->regs.value[arch->fp] && cursor->loaded && cursor->info->source == VS_SOURCE_NONE;
    if (first_frame)
        return VS_END_OUTERMOST;
    return VS_END_NO_TABLE;
}
