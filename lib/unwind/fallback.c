/*
 * Steps that no table gives. A stack is full of old return addresses, so each candidate must pass checks: a call
 * precedes it, that call can lead to the frame we are in, and for a scan, the walk from there goes on to the end.
 */
#include "walker.h"

enum {
    SCAN_BYTES = 256 << 10,
    TRIAL_FRAMES = 48,
    CONVINCING_FRAMES = 3,
    MOST_NESTED_TRIALS = 3
};

static enum vs_answer was_called_by(struct vs_walker *walker, const struct vs_cursor *cursor,
                                    const struct vs_cursor *caller)
{
    struct vs_instruction call;
    walker->effort_left--;
    if (!vs_code_call_before(&walker->code, caller->regs.pc, &call))
        return VS_PERHAPS;
    uint64_t target = vs_code_target(&walker->code, &call);
    /* Runtimes patch their calls while those are under way. */
    if (!target || caller->site->generated)
        return VS_PERHAPS;
    return vs_code_leads_to(&walker->code, target, cursor->regs.pc);
}

/* A candidate that fails must leave no mark on the walk. */
struct attempt {
    struct vs_walker *walker;
    struct vs_walk *walk, scratch;
};

static void begin_attempt(struct attempt *attempt, struct vs_walker *walker)
{
    *attempt = (struct attempt){.walker = walker, .walk = walker->walk};
    walker->walk = &attempt->scratch;
}

static void end_attempt(struct attempt *attempt)
{
    attempt->walker->walk = attempt->walk;
}

/* Where calls push nothing, a frame record may lie anywhere in its frame, so it does not tell the caller's sp. The
 * caller's own record does, since its table says where in the frame that lies. */
static void place_by_frame_record(struct vs_walker *walker, struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    const struct vs_rule *rule = &caller->site->rule;
    if (!caller->loaded || !vs_regs_has(&caller->regs, arch->fp) ||
        vs_site_way(walker->unwinder, &walker->code, caller) != VS_WAY_RULE || rule->cfa_register != arch->sp)
        return;
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t sp = caller->regs.value[arch->fp] - (uint64_t)rule->saved[i].offset - (uint64_t)rule->cfa_offset;
        if (rule->saved[i].number == arch->fp && sp - caller->regs.value[arch->sp] < SCAN_BYTES)
            caller->regs.value[arch->sp] = sp;
    }
}

/* Steps by `rule`, or without one by the site's own way, from registers that may be a hypothesis. */
static bool try_step(struct vs_walker *walker, const struct vs_cursor *cursor, const struct vs_rule *rule,
                     const struct vs_regs *regs, struct vs_cursor *caller, enum vs_method method)
{
    VS_CLEANUP(end_attempt) struct attempt attempt;
    begin_attempt(&attempt, walker);
    struct vs_stride stride = vs_walker_stride(walker, regs, caller);
    enum vs_outcome outcome = rule ? vs_rule_apply(rule, &stride) : vs_site_step(walker->unwinder, cursor, &stride);
    /* Most words are no address at all, and the module behind one that points at data need not be opened. */
    const struct vs_mapping *mapping =
        outcome == VS_STEPPED ? vs_space_mapping(walker->code.space, caller->regs.pc & stride.arch->address_mask)
                              : NULL;
    if (method == VS_METHOD_SCAN && (!mapping || !mapping->executable) && vs_space_is_live(walker->code.space))
        return false;
    if (vs_walker_arrive(walker, outcome, &stride, caller, method))
        return false;
    if (rule && rule->cfa_register == stride.arch->fp && stride.arch->link != VS_NO_REGISTER)
        place_by_frame_record(walker, caller);
    return true;
}

bool vs_walker_tries_rule(struct vs_walker *walker, const struct vs_cursor *cursor, const struct vs_rule *rule,
                          const struct vs_regs *regs, struct vs_cursor *caller)
{
    return try_step(walker, cursor, rule, regs, caller, VS_METHOD_SCAN);
}

bool vs_walker_tries_step(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    VS_CLEANUP(end_attempt) struct attempt attempt;
    begin_attempt(&attempt, walker);
    return !vs_walker_step(walker, cursor, caller);
}

bool vs_walker_tries_rest(struct vs_walker *walker, const struct vs_cursor *start)
{
    if (walker->trial_depth == MOST_NESTED_TRIALS)
        return false;
    VS_CLEANUP(end_attempt) struct attempt attempt;
    begin_attempt(&attempt, walker);
    walker->trial_depth++;
    struct vs_cursor cursors[2];
    const struct vs_cursor *cursor = start;
    const char *end = NULL;
    int frames = 0;
    for (; frames < TRIAL_FRAMES && !(end = vs_walker_step(walker, cursor, &cursors[frames % 2])); frames++)
        cursor = &cursors[frames % 2];
    walker->trial_depth--;
    return !end || end == vs_outermost || (end == vs_stack_unreadable && frames >= CONVINCING_FRAMES);
}

static enum vs_answer judge_scanned(struct vs_walker *walker, const struct vs_cursor *cursor,
                                    const struct vs_cursor *caller)
{
    enum vs_answer answer = was_called_by(walker, cursor, caller);
    return answer != VS_NO && vs_walker_tries_rest(walker, caller) ? answer : VS_NO;
}

bool vs_walker_scans_word(struct vs_walker *walker, uint64_t from, uint64_t address)
{
    uint64_t word;
    if (vs_memory_word(walker->stack, address, walker->code.arch->word_size, &word))
        return true;
    const struct vs_mapping *stack = vs_space_mapping(walker->code.space, from);
    if (stack && address < stack->end)
        walker->walk->missing_address = address;
    return false;
}

/* Tries each stack address from `from` up as the value of one register. */
static enum vs_answer scan(struct vs_walker *walker, const struct vs_cursor *cursor, const struct vs_rule *rule,
                           int number, uint64_t from, struct vs_cursor *caller)
{
    size_t word_size = walker->code.arch->word_size;
    struct vs_regs regs = cursor->regs;
    for (uint64_t address = from; address - from < SCAN_BYTES && walker->effort_left > 0; address += word_size) {
        if (!vs_walker_scans_word(walker, from, address))
            break;
        vs_regs_set(&regs, number, address);
        enum vs_answer answer = VS_NO;
        if (try_step(walker, cursor, rule, &regs, caller, VS_METHOD_SCAN))
            answer = judge_scanned(walker, cursor, caller);
        if (answer != VS_NO)
            return answer;
    }
    return VS_NO;
}

/* Works the frame pointer out from the function's prologue, and where the frame has no fixed size, scans for it. */
static enum vs_answer find_frame_pointer(struct vs_walker *walker, const struct vs_cursor *cursor,
                                         const struct vs_rule *rule, struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    struct vs_frame_size size = vs_site_frame_size(walker->unwinder, &walker->code, cursor);
    struct vs_regs regs = cursor->regs;
    vs_regs_set(&regs, arch->fp, regs.value[arch->sp] + (uint64_t)size.bytes);
    if (size.exact && try_step(walker, cursor, rule, &regs, caller, VS_METHOD_FRAME_POINTER))
        return VS_YES;
    return scan(walker, cursor, rule, arch->fp, regs.value[arch->fp], caller);
}

const char *vs_step_without_frame_pointer(struct vs_walker *walker, const struct vs_cursor *cursor,
                                          struct vs_cursor *caller)
{
    enum vs_answer answer = find_frame_pointer(walker, cursor, NULL, caller);
    walker->walk->wants_registers |= answer != VS_YES;
    return answer == VS_NO ? "the next frame is found through the frame pointer, whose value is not known" : NULL;
}

static bool try_checked(struct vs_walker *walker, const struct vs_cursor *cursor, const struct vs_rule *rule,
                        struct vs_cursor *caller)
{
    bool by_pointer = rule->cfa_register == walker->code.arch->fp;
    if (!try_step(walker, cursor, rule, &cursor->regs, caller, by_pointer ? VS_METHOD_FRAME_POINTER : VS_METHOD_SCAN))
        return false;
    /* A runtime's code is entered in ways that its calls do not show. */
    return (by_pointer && cursor->site->generated) || was_called_by(walker, cursor, caller) != VS_NO;
}

static bool try_frame_pointer(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    struct vs_rule rule = vs_rule_of_frame_pointer(arch);
    uint64_t fp = cursor->regs.value[arch->fp], sp = cursor->regs.value[arch->sp], word;
    if (!vs_regs_has(&cursor->regs, arch->fp) || fp < sp || fp % arch->word_size)
        return false;
    const struct vs_mapping *stack = vs_space_mapping(walker->code.space, sp);
    if (stack && fp < stack->end && !vs_memory_word(walker->stack, fp + arch->word_size, arch->word_size, &word))
        walker->walk->missing_address = fp + arch->word_size;
    return try_checked(walker, cursor, &rule, caller);
}

static bool try_code(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    return vs_site_way(walker->unwinder, &walker->code, cursor) == VS_WAY_CODE &&
           try_checked(walker, cursor, &cursor->site->rule, caller);
}

/* A stub, a leaf or a call through a bad pointer has not touched the stack yet. */
static bool try_as_just_called(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    struct vs_rule rule = vs_rule_at_entry(walker->code.arch);
    return !cursor->is_return && try_checked(walker, cursor, &rule, caller);
}

static enum vs_answer scan_for_return_address(struct vs_walker *walker, const struct vs_cursor *cursor,
                                              struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    uint64_t sp = cursor->regs.value[arch->sp];
    struct vs_rule rule = vs_rule_of_frame_pointer(arch);
    /* Where calls push nothing, a saved return address lies in a frame record. Elsewhere it may lie beside anything. */
    if (arch->link == VS_NO_REGISTER && !(cursor->site->generated && cursor->is_return)) {
        rule.cfa_offset = arch->word_size;
        rule.saved_count = 0;
    }
    return scan(walker, cursor, &rule, arch->fp, sp, caller);
}

const char *vs_step_without_table(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    bool fp_known = vs_regs_has(&cursor->regs, arch->fp);
    if (cursor->site->generated && cursor->is_return && try_frame_pointer(walker, cursor, caller))
        return NULL;
    if (try_code(walker, cursor, caller) || try_as_just_called(walker, cursor, caller) ||
        try_frame_pointer(walker, cursor, caller))
        return NULL;
    if (walker->walk->missing_address)
        return vs_stack_unreadable;
    enum vs_answer answer = scan_for_return_address(walker, cursor, caller);
    walker->walk->wants_registers |=
        !fp_known && answer != VS_YES && (cursor->site->generated || cursor->site->way == VS_WAY_CODE);
    if (answer != VS_NO)
        return NULL;
    /* The ABI marks a thread's first frame by a zero frame pointer; its code must also have no way to return. */
    bool first_frame = fp_known && !cursor->regs.value[arch->fp] && cursor->loaded && cursor->site->way == VS_WAY_NONE;
    if (first_frame && !walker->walk->missing_address)
        return vs_outermost;
    return "no unwind table covers this frame, and no caller passed the checks";
}
