/*
 * A sleeping leaf function on a processor with a link register. Its return address was never written to the stack, and
 * a thread that is not stopped does not show its registers. The next return address is there, though: the call before
 * that one leads to the missing function, whose code tells where it calls the leaf.
 */
#include "candidate.h"
#include "unwind/code/control_flow.h"

enum {
    MOST_DEPARTURES = 32,
    SCAN_BYTES = 64 << 10
};

/* The instructions by which the function at `entry`, or one that it jumps to, may have gone to the leaf. */
struct vs_departures {
    struct departures_key {
        const struct vs_site *leaf_site, *return_site;
        uint64_t leaf, entry;
    } key;
    size_t count; /* above MOST_DEPARTURES if some were left out */
    struct departure {
        uint64_t pc;
        uint64_t return_address; /* 0 if only the run knows where the instruction goes */
        int64_t depth;           /* of the stack, since the entry; 0 if the code does not tell */
    } items[MOST_DEPARTURES];
    UT_hash_handle hh;
};

void vs_departures_free(struct vs_departures *departures)
{
    VS_HASH_FREE(departures);
}

struct search {
    struct vs_walker *walker;
    const struct vs_cursor *leaf;
    uint64_t sp; /* the missing frame's */
    struct vs_departures *departures;
};

/* Past a call that never returns, an exploration runs on into the next function, but with the wrong depth of stack. */
static bool visit_until_leaf(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    (void)instruction;
    const struct vs_cursor *leaf = ((const struct search *)context)->leaf;
    return path->pc == leaf->regs.pc && -path->sp == leaf->site->rule.cfa_offset;
}

static bool calls_leaf(struct search *search, const struct vs_instruction *call)
{
    struct vs_exploration exploration = {.code = &search->walker->code, .visit = visit_until_leaf, .context = search};
    return vs_explore(&exploration, call->target);
}

static bool visit_for_departures(void *context, const struct vs_code_path *path,
                                 const struct vs_instruction *instruction)
{
    struct search *search = context;
    struct vs_departures *departures = search->departures;
    bool is_call = instruction->flow == VS_FLOW_CALL;
    /* A switch may hide a call. */
    bool unknown = (is_call || instruction->flow == VS_FLOW_JUMP) && !instruction->target && !instruction->pointer;
    bool has_frame = path->sp || path->sp_unknown;
    if (!has_frame || !(unknown || (is_call && calls_leaf(search, instruction))))
        return false;
    if (departures->count++ == MOST_DEPARTURES)
        return true;
    departures->items[departures->count - 1] =
        (struct departure){path->pc, unknown ? 0 : path->pc + instruction->length, path->sp_unknown ? 0 : -path->sp};
    return false;
}

static const struct vs_departures *departures_from(struct search *search, uint64_t entry, const struct vs_cursor *outer)
{
    struct vs_unwinder *unwinder = search->walker->unwinder;
    struct departures_key key = {search->leaf->site, outer->loaded ? outer->site : NULL, search->leaf->regs.pc, entry};
    unsigned hash = (unsigned)((key.entry + key.leaf) / sizeof(uint32_t));
    HASH_FIND_BYHASHVALUE(hh, unwinder->departures, &key, sizeof key, hash, search->departures);
    if (search->departures)
        return search->departures;
    search->departures = vs_calloc(1, sizeof *search->departures);
    search->departures->key = key;
    HASH_ADD_BYHASHVALUE(hh, unwinder->departures, key, sizeof key, hash, search->departures);
    struct vs_exploration exploration = {
        .code = &search->walker->code, .visit = visit_for_departures, .context = search};
    vs_explore(&exploration, entry);
    return search->departures;
}

/* Whether the stack looks as it would had the thread left by `departure`; if so, gives the frame outside. */
static bool fits(const struct search *search, const struct departure *departure, uint64_t outer_pc, uint64_t *function,
                 struct vs_cursor *outer)
{
    struct vs_walker *walker = search->walker;
    struct vs_cursor missing = {.regs.pc = departure->pc, .method = VS_METHOD_SCAN};
    vs_regs_set(&missing.regs, walker->code.arch->sp, search->sp);
    vs_site_find(walker->unwinder, &walker->code, &missing);
    enum vs_way way = vs_site_way(walker->unwinder, &walker->code, &missing);
    const struct vs_rule *rule = &missing.site->rule;
    if (departure->depth && way == VS_WAY_RULE && rule->cfa_register == walker->code.arch->sp &&
        rule->cfa_offset != departure->depth)
        return false;
    *function = vs_site_function_start(walker->unwinder, &missing);
    return vs_trial_any_step(walker, &missing, outer) && outer->regs.pc == outer_pc;
}

/* The missing frame is its return address if only one call fits, else the start of its function, else 0. */
static bool choose(const struct search *search, const struct vs_departures *departures, struct vs_walk_frame *frame,
                   struct vs_cursor *outer)
{
    const struct departure *chosen = NULL;
    uint64_t outer_pc = outer->regs.pc, function, chosen_function = 0;
    bool alone = departures->count <= MOST_DEPARTURES, one_function = alone;
    for (size_t i = 0; i < VS_MIN(departures->count, MOST_DEPARTURES); i++) {
        struct vs_cursor tried;
        if (!fits(search, &departures->items[i], outer_pc, &function, &tried) || !vs_trial_rest(search->walker, &tried))
            continue;
        if (chosen) {
            alone = false;
            one_function &= function == chosen_function;
        } else {
            chosen = &departures->items[i];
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
static bool try_slot(struct search *search, uint64_t slot, struct vs_walk_frame *frame, struct vs_cursor *outer)
{
    struct vs_walker *walker = search->walker;
    const struct vs_arch *arch = walker->code.arch;
    struct vs_rule record = vs_rule_of_frame_pointer(arch);
    struct vs_regs regs = {0};
    vs_regs_set(&regs, arch->sp, search->sp);
    vs_regs_set(&regs, arch->fp, slot - arch->word_size);
    if (!vs_trial_step(&(struct vs_trial){walker, search->leaf, &record, outer}, &regs, VS_METHOD_SCAN))
        return false;
    walker->effort_left -= VS_EFFORT_OF_CANDIDATE;
    struct vs_instruction call = {0};
    uint64_t entry = 0;
    if (vs_code_call_before(&walker->code, outer->regs.pc, &call))
        entry = vs_code_target(&walker->code, &call);
    if (entry)
        return choose(search, departures_from(search, entry, outer), frame, outer);
    return vs_trial_rest(walker, outer);
}

const char *vs_step_without_link(struct vs_walker *walker, const struct vs_cursor *cursor, struct vs_cursor *caller)
{
    const struct vs_arch *arch = walker->code.arch;
    struct search search = {walker, cursor, cursor->regs.value[arch->sp] + (uint64_t)cursor->site->rule.cfa_offset,
                            NULL};
    struct vs_walk_frame missing = {.method = VS_METHOD_SCAN};
    for (uint64_t slot = search.sp; slot - search.sp < SCAN_BYTES && walker->effort_left > 0; slot += arch->word_size) {
        if (!vs_trial_reaches(walker, search.sp, slot))
            break;
        if (try_slot(&search, slot, &missing, caller)) {
            VS_PUSH(&walker->walk->frames, missing);
            walker->walk->wants_registers |= !missing.is_return;
            caller->method = VS_METHOD_SCAN;
            return NULL;
        }
    }
    walker->walk->wants_registers = true;
    return "the return address is in the link register, whose value is not known";
}
