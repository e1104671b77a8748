/*
 * A sleeping leaf function on a processor with a link register. Its return address was never written to the stack, and
 * a thread that is not stopped does not show its registers. The next return address is there, though: the call before
 * that one leads to the missing function, whose code tells where it calls the leaf.
 */
#include "candidate.h"
#include "unwind/code/control_flow.h"

enum {
    MOST_LEAF_CALLS = 32,
    SCAN_BYTES = 64 << 10
};

/* The instructions by which the function at `entry`, or one that it jumps to, may have gone to the leaf. */
struct vs_leaf_calls {
    size_t count; /* above MOST_LEAF_CALLS if some were left out */
    struct leaf_call {
        uint64_t pc;
        uint64_t return_address; /* 0 if only the run knows where the instruction goes */
        int64_t depth;           /* of the stack, since the entry; 0 if the code does not tell */
    } items[MOST_LEAF_CALLS];
};

struct search {
    struct vs_walker *walker;
    const struct vs_cursor *leaf;
    uint64_t sp; /* the missing frame's */
    struct vs_leaf_calls *leaf_calls;
};

/* Past a call that never returns, the search runs on into the next function, but with the wrong depth of stack. */
static bool visit_until_leaf(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    (void)instruction;
    const struct vs_cursor *leaf = ((const struct search *)context)->leaf;
    return path->pc == leaf->regs.pc && -path->sp == leaf->info->rule.cfa_offset;
}

static bool calls_leaf(struct search *search, const struct vs_instruction *call)
{
    struct vs_flow_search flow = {.code = &search->walker->code, .visit = visit_until_leaf, .context = search};
    return vs_follow_control_flow(&flow, call->target);
}

static bool visit_for_leaf_calls(void *context, const struct vs_code_path *path,
                                 const struct vs_instruction *instruction)
{
    struct search *search = context;
    struct vs_leaf_calls *leaf_calls = search->leaf_calls;
    bool is_call = instruction->flow == VS_FLOW_CALL;
    /* A switch may hide a call. */
    bool unknown = (is_call || instruction->flow == VS_FLOW_JUMP) && !instruction->target && !instruction->pointer;
    bool has_frame = path->sp || path->sp_unknown;
    if (!has_frame || !(unknown || (is_call && calls_leaf(search, instruction))))
        return false;
    if (leaf_calls->count++ == MOST_LEAF_CALLS)
        return true;
    leaf_calls->items[leaf_calls->count - 1] =
        (struct leaf_call){path->pc, unknown ? 0 : path->pc + instruction->length, path->sp_unknown ? 0 : -path->sp};
    return false;
}

static const struct vs_leaf_calls *leaf_calls_from(struct search *search, uint64_t entry, const struct vs_cursor *outer)
{
    struct vs_unwinder *unwinder = search->walker->code.unwinder;
    uint64_t key[] = {(uintptr_t)search->leaf->info, outer->loaded ? (uintptr_t)outer->info : 0, search->leaf->regs.pc,
                      entry};
    size_t number = vs_index_bytes(&unwinder->leaf_keys, key, sizeof key);
    if (number < unwinder->leaf_calls.count)
        return unwinder->leaf_calls.items[number];
    search->leaf_calls = VS_NEW(unwinder->arena, struct vs_leaf_calls);
    VS_APPEND(unwinder->arena, &unwinder->leaf_calls, search->leaf_calls);
    struct vs_flow_search flow = {.code = &search->walker->code, .visit = visit_for_leaf_calls, .context = search};
    vs_follow_control_flow(&flow, entry);
    return search->leaf_calls;
}

/* Whether the stack looks as it would had the thread left by `leaf_call`; if so, gives the frame outside. */
static bool fits(const struct search *search, const struct leaf_call *leaf_call, uint64_t outer_pc, uint64_t *function,
                 struct vs_cursor *outer)
{
    struct vs_walker *walker = search->walker;
    struct vs_cursor missing = {.regs.pc = leaf_call->pc, .method = VS_METHOD_SCAN};
    vs_regs_set(&missing.regs, walker->code.arch->sp, search->sp);
    vs_pc_info_find(&walker->code, &missing);
    enum vs_rule_source source = vs_pc_rule_source(&walker->code, &missing);
    const struct vs_rule *rule = &missing.info->rule;
    if (leaf_call->depth && source == VS_SOURCE_RULE && rule->cfa_register == walker->code.arch->sp &&
        rule->cfa_offset != leaf_call->depth)
        return false;
    *function = vs_pc_function_start(&walker->code, &missing);
    return vs_candidate_any_step(walker, &missing, outer) && outer->regs.pc == outer_pc;
}

/* The missing frame is its return address if only one call fits, else the start of its function, else 0. */
static bool choose(const struct search *search, const struct vs_leaf_calls *leaf_calls, struct vs_frame *frame,
                   struct vs_cursor *outer)
{
    const struct leaf_call *chosen = NULL;
    uint64_t outer_pc = outer->regs.pc, function, chosen_function = 0;
    bool alone = leaf_calls->count <= MOST_LEAF_CALLS, one_function = alone;
    for (size_t i = 0; i < VS_MIN(leaf_calls->count, MOST_LEAF_CALLS); i++) {
        struct vs_cursor tried;
        if (!fits(search, &leaf_calls->items[i], outer_pc, &function, &tried) ||
            !vs_candidate_rest(search->walker, &tried))
            continue;
        if (chosen) {
            alone = false;
            one_function &= function == chosen_function;
        } else {
            chosen = &leaf_calls->items[i];
            chosen_function = function;
        }
    }
    if (!chosen)
        return false;
    frame->is_return = alone && chosen->return_address;
    frame->pc = frame->is_return ? chosen->return_address : one_function ? chosen_function : 0;
    return fits(search, chosen, outer_pc, &function, outer);
}

/* Takes the word at `slot` for the missing function's return address. */
static bool try_slot(struct search *search, uint64_t slot, struct vs_frame *frame, struct vs_cursor *outer)
{
    struct vs_walker *walker = search->walker;
    const struct vs_arch *arch = walker->code.arch;
    struct vs_rule record = vs_rule_of_frame_pointer(arch);
    struct vs_regs regs = {0};
    vs_regs_set(&regs, arch->sp, search->sp);
    vs_regs_set(&regs, arch->fp, slot - arch->word_size);
    if (!vs_candidate_step(&(struct vs_candidate){walker, search->leaf, &record, outer}, &regs, VS_METHOD_SCAN))
        return false;
    walker->effort_left -= VS_EFFORT_OF_CANDIDATE;
    struct vs_instruction call = {0};
    uint64_t entry = 0;
    if (vs_code_call_before(&walker->code, outer->regs.pc, &call))
        entry = vs_code_target(&walker->code, &call);
    if (entry)
        return choose(search, leaf_calls_from(search, entry, outer), frame, outer);
    return vs_candidate_rest(walker, outer);
}

enum vs_walk_end vs_step_without_link(struct vs_walker *walker, const struct vs_cursor *cursor,
                                      struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    struct search search = {walker, cursor, cursor->regs.value[arch->sp] + (uint64_t)cursor->info->rule.cfa_offset,
                            NULL};
    struct vs_frame missing = {.sp = search.sp, .method = VS_METHOD_SCAN};
    for (uint64_t slot = search.sp; slot - search.sp < SCAN_BYTES && walker->effort_left > 0; slot += arch->word_size) {
        if (!vs_candidate_reaches(walker, search.sp, slot))
            break;
        if (try_slot(&search, slot, &missing, caller)) {
            VS_PUSH(&walker->walk->frames, missing);
            walker->walk->retry.wants_registers |= !missing.is_return;
            caller->method = VS_METHOD_SCAN;
            return VS_END_NONE;
        }
    }
    walker->walk->retry.wants_registers = true;
    return VS_END_UNKNOWN_LINK;
}
