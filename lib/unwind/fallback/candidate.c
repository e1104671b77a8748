/* The checks that a guessed caller must pass, and the scan for one. */
#include "candidate.h"

enum {
    SCAN_BYTES = 256 << 10,
    CANDIDATE_FRAMES = 48,
    CHECKED_FRAMES = 16,
    CONVINCING_FRAMES = 3,
    MOST_NESTED_CANDIDATES = 3
};

/* While this lives, the walk's hint is blank, and what is noted in it is thrown away. */
struct attempt {
    struct vs_walk *walk;
    struct vs_retry_hint saved;
};

static struct attempt begin_attempt(struct vs_walk *walk)
{
    struct attempt attempt = {walk, walk->retry};
    walk->retry = (struct vs_retry_hint){0};
    return attempt;
}

static void end_attempt(struct attempt *attempt)
{
    attempt->walk->retry = attempt->saved;
}

/* Where calls push nothing, a frame record may lie anywhere in its frame, so it does not tell the caller's sp. The
 * caller's own record does, since its rule says where in the frame that lies. */
static void place_by_frame_record(struct vs_walker *walker, struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    const struct vs_rule *rule = &caller->info->rule;
    if (!caller->loaded || !vs_regs_has(&caller->regs, arch->fp))
        return;
    enum vs_rule_source source = vs_pc_rule_source(&walker->code, caller);
    if ((source != VS_SOURCE_RULE && source != VS_SOURCE_CODE) || rule->cfa_register != arch->sp)
        return;
    for (size_t i = 0; i < rule->saved_count; i++) {
        uint64_t sp = caller->regs.value[arch->fp] - (uint64_t)rule->saved[i].offset - (uint64_t)rule->cfa_offset;
        if (rule->saved[i].number == arch->fp && sp - caller->regs.value[arch->sp] < SCAN_BYTES)
            caller->regs.value[arch->sp] = sp;
    }
}

/* The locals above a return address would be taken for the caller's frame, finished calls and all. The prologue of
 * generated code is not cached, so it counts only where a scan has already looked for it. */
static void place_above_locals(const struct vs_candidate *candidate)
{
    const struct vs_cursor *cursor = candidate->cursor;
    struct vs_code *code = &candidate->walker->code;
    int sp = (int)code->arch->sp;
    struct vs_reserved reserved = cursor->loaded ? vs_pc_reserved(code, cursor) : cursor->info->reserved;
    uint64_t *caller_sp = &candidate->caller->regs.value[sp];
    *caller_sp = VS_MAX(*caller_sp, cursor->regs.value[sp] + (uint64_t)reserved.bytes);
}

bool vs_candidate_step(const struct vs_candidate *candidate, const struct vs_regs *regs, enum vs_method method)
{
    struct vs_walker *walker = candidate->walker;
    VS_CLEANUP(end_attempt) struct attempt attempt = begin_attempt(walker->walk);
    struct vs_unwind_step step = {walker->code.arch, walker->stack, regs, .caller = &candidate->caller->regs};
    enum vs_outcome outcome =
        candidate->rule ? vs_rule_apply(candidate->rule, &step) : vs_pc_step(&walker->code, candidate->cursor, &step);
    if (outcome != VS_STEPPED)
        return false;
    /* Most words are no address at all, and the module behind one that points at data need not be opened. */
    const struct vs_mapping *mapping =
        vs_space_mapping(walker->code.space, candidate->caller->regs.pc & step.arch->address_mask);
    if (!mapping || !mapping->executable || vs_walker_finish_step(walker, outcome, &step, candidate->caller, method))
        return false;
    /* Nothing tells a return address from any other pointer into code that cannot be read. */
    if (method == VS_METHOD_SCAN && candidate->caller->info->unreadable)
        return false;
    candidate->caller->sp_is_lower_bound = candidate->rule && candidate->rule->least_sp;
    if (candidate->caller->sp_is_lower_bound && step.arch->link != VS_NO_REGISTER) {
        place_above_locals(candidate);
        place_by_frame_record(walker, candidate->caller);
    }
    return true;
}

bool vs_candidate_any_step(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    VS_CLEANUP(end_attempt) struct attempt attempt = begin_attempt(walker->walk);
    return !vs_walker_step(walker, cursor, caller);
}

/* Where calls push nothing, the place of a return address says little of its frame's size, but the code from the call
 * on says all. False if the frame ends below the address, which is then an old one or that of a caller further out. */
static bool place_by_depth(const struct vs_candidate *candidate, const struct vs_regs *regs, int64_t depth)
{
    const struct vs_arch *arch = candidate->walker->code.arch;
    const struct vs_rule *rule = candidate->rule;
    if (arch->link == VS_NO_REGISTER || !rule || depth < 0 || candidate->cursor->sp_is_lower_bound)
        return true;
    uint64_t end = regs->value[arch->sp] + (uint64_t)depth;
    if (rule->return_register == VS_NO_REGISTER &&
        regs->value[rule->cfa_register] + (uint64_t)rule->cfa_offset + (uint64_t)rule->return_offset >= end)
        return false;
    candidate->caller->regs.value[arch->sp] = end;
    candidate->caller->sp_is_lower_bound = false;
    return true;
}

/* `regs` are those from which the step was taken. */
static enum vs_answer was_called_by(const struct vs_candidate *candidate, const struct vs_regs *regs)
{
    struct vs_code *code = &candidate->walker->code;
    struct vs_instruction call;
    /* Runtimes patch their calls while those are under way. */
    if (candidate->caller->info->generated || candidate->caller->info->signal_return ||
        !vs_code_call_before(code, candidate->caller->regs.pc, &call))
        return VS_PERHAPS;
    uint64_t target = vs_code_target(code, &call);
    if (!target)
        return VS_PERHAPS;
    struct vs_reachability reachability = vs_pc_reached_from(code, candidate->cursor, target);
    return place_by_depth(candidate, regs, reachability.depth) ? reachability.answer : VS_NO;
}

enum vs_answer vs_candidate_check(const struct vs_candidate *candidate, enum vs_method method)
{
    const struct vs_regs *regs = &candidate->cursor->regs;
    return vs_candidate_step(candidate, regs, method) ? was_called_by(candidate, regs) : VS_NO;
}

bool vs_candidate_rest(struct vs_walker *walker, const struct vs_cursor *start)
{
    if (walker->candidate_depth == MOST_NESTED_CANDIDATES)
        return true; /* as many frames in a row have passed the checks */
    VS_CLEANUP(end_attempt) struct attempt attempt = begin_attempt(walker->walk);
    walker->candidate_depth++;
    struct vs_cursor cursors[2];
    const struct vs_cursor *cursor = start;
    enum vs_walk_end end = VS_END_NONE;
    int frames = 0;
    bool met_signal = false; /* beyond it may lie another stack, of which there is no copy yet */
    while (frames < CANDIDATE_FRAMES && !end) {
        struct vs_candidate next = {walker, cursor, NULL, &cursors[frames % 2]};
        end = vs_walker_step(walker, cursor, next.caller);
        /* Old frames can lie whole on a stack, but where they join the live ones, a call leads elsewhere. */
        if (!end && frames < CHECKED_FRAMES && next.caller->method == VS_METHOD_CFI &&
            was_called_by(&next, &cursor->regs) == VS_NO)
            end = VS_END_NO_CALL;
        frames += !end;
        met_signal |= cursor->info->signal_return != NULL;
        cursor = next.caller;
    }
    walker->candidate_depth--;
    return !end || end == VS_END_OUTERMOST ||
           (end == VS_END_STACK_UNREADABLE && (frames >= CONVINCING_FRAMES || met_signal));
}

/* A realigned frame is left through a pointer that it holds, and any old pointer would do for that. But the frame also
 * has a copy of its return address, in the usual place. */
static bool lacks_frame_record(const struct vs_candidate *candidate, int number, uint64_t address)
{
    const struct vs_arch *arch = candidate->walker->code.arch;
    enum vs_rule_source source = candidate->cursor->info->source;
    uint64_t copy;
    return number == arch->fp && !candidate->rule && (source == VS_SOURCE_LIBUNWIND || source == VS_SOURCE_LIBDW) &&
           !(vs_memory_word(candidate->walker->stack, address + arch->word_size, arch->word_size, &copy) &&
             (copy & arch->address_mask) == candidate->caller->regs.pc);
}

/* Whether this frame's caller called another function, which left by a jump that only the run knows. That jump may as
 * well have led past this frame, which is then an old one. */
static bool follows_unknown_jump(struct vs_walker *walker, const struct vs_cursor *frame)
{
    struct vs_cursor outer;
    struct vs_instruction call;
    return frame->loaded && vs_pc_rule_source(&walker->code, frame) == VS_SOURCE_RULE &&
           vs_candidate_any_step(walker, frame, &outer) && !outer.info->generated &&
           vs_code_call_before(&walker->code, outer.regs.pc, &call) && call.target &&
           vs_pc_reached_from(&walker->code, frame, call.target).answer != VS_YES;
}

bool vs_candidate_reaches(struct vs_walker *walker, uint64_t from, uint64_t address)
{
    uint64_t word;
    if (vs_memory_word(walker->stack, address, walker->code.arch->word_size, &word))
        return true;
    const struct vs_mapping *stack = vs_space_mapping(walker->code.space, from);
    if (stack && address < stack->end)
        walker->walk->retry.missing_address = address;
    return false;
}

enum vs_answer vs_candidate_scan(const struct vs_candidate *candidate, struct vs_scan scan)
{
    struct vs_walker *walker = candidate->walker;
    size_t word_size = walker->code.arch->word_size;
    uint64_t length =
        scan.below ? VS_MIN(scan.below - VS_MIN(scan.from, scan.below), (uint64_t)SCAN_BYTES) : SCAN_BYTES;
    struct vs_regs regs = candidate->cursor->regs;
    for (uint64_t address = scan.from; address - scan.from < length && walker->effort_left > 0; address += word_size) {
        if (!vs_candidate_reaches(walker, scan.from, address))
            break;
        vs_regs_set(&regs, scan.number, address);
        walker->effort_left -= VS_EFFORT_OF_WORD;
        if (!vs_candidate_step(candidate, &regs, VS_METHOD_SCAN) || lacks_frame_record(candidate, scan.number, address))
            continue;
        walker->effort_left -= VS_EFFORT_OF_CANDIDATE;
        enum vs_answer answer = was_called_by(candidate, &regs);
        if (answer == VS_NO || answer < scan.least || !vs_candidate_rest(walker, candidate->caller))
            continue;
        if (answer == VS_YES || !scan.may_be_jumped_to || !follows_unknown_jump(walker, candidate->caller))
            return answer;
    }
    return VS_NO;
}
