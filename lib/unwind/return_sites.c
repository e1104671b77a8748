/* Finds the instructions by which a function returns. */
#include "vstack/unwind/return_sites.h"

#include "pc_info.h"
#include "vstack/base/index.h"
#include "vstack/module/pclntab.h"

enum {
    MOST_INSTRUCTIONS = 100000,
    LONGEST_STACK_CHECK = 6,
    LONGEST_SPILL = 64,
};

struct search {
    struct vs_code code;
    vs_binder *bind;
    void *context;
    struct vs_return_sites *sites;
    struct vs_index seen;
    VS_VEC(uint64_t) ahead;
};

static bool is_go(const struct vs_loaded_module *loaded, uint64_t address)
{
    struct vs_go_frame frame;
    return loaded && loaded->module && vs_go_frame_at(loaded->module, address - loaded->bias, &frame);
}

/* Where the function that holds an address begins, by the index of the unwind tables; 0 if that does not tell. */
static uint64_t function_of(const struct search *search, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(search->code.space, address);
    uint64_t start = loaded && loaded->module ? vs_module_function_start(loaded->module, address - loaded->bias) : 0;
    return start ? start + loaded->bias : 0;
}

static bool has_unwind_rule(struct search *search, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(search->code.space, address);
    return function_of(search, address) || is_go(loaded, address) ||
           (loaded && loaded->module && vs_pc_has_cfi(&search->code, loaded, address));
}

static void reach(struct search *search, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(search->code.space, address);
    if (loaded && loaded->module && vs_space_mapping(search->code.space, address)->executable)
        VS_PUSH(&search->ahead, address);
}

/* A table of jumps may lead anywhere in its function. Data among the code would put the reading out of step. */
static void reach_whole_function(struct search *search, uint64_t address)
{
    uint64_t function = function_of(search, address), at = function;
    size_t before = search->ahead.count;
    bool in_step = false;
    for (struct vs_instruction next; function && function_of(search, at) == function &&
                                     at - function < MOST_INSTRUCTIONS && vs_code_decode(&search->code, at, &next);
         at += next.length) {
        in_step |= at == address;
        if (next.flow == VS_FLOW_RETURN || next.flow == VS_FLOW_JUMP)
            VS_PUSH(&search->ahead, at);
    }
    bool at_end = function_of(search, at - 1) == function && function_of(search, at) != function;
    if (!in_step || !at_end)
        search->ahead.count = before;
}

static void follow_jump(struct search *search, uint64_t address, const struct vs_instruction *jump)
{
    if (jump->target) {
        search->sites->loops |= jump->target == search->sites->entry;
        reach(search, jump->target);
        return;
    }
    /* Before its first call, a stub's pointer leads to the loader. Afterwards it knows better than a name. */
    uint64_t bound = search->bind(search->context, address), current = vs_code_target(&search->code, jump);
    const struct vs_loaded_module *home = vs_space_module(search->code.space, address);
    const struct vs_loaded_module *there = current ? vs_space_module(search->code.space, current) : NULL;
    if (there && there != home)
        reach(search, current);
    else if (bound)
        reach(search, bound);
    else if (!jump->pointer)
        reach_whole_function(search, address);
    else
        search->sites->unbound = true;
}

static void visit(struct search *search, uint64_t address)
{
    struct vs_instruction instruction;
    size_t known = search->seen.count;
    if (vs_index_bytes(&search->seen, &address, sizeof address) < known ||
        !vs_code_decode(&search->code, address, &instruction))
        return;
    uint64_t next = address + instruction.length;
    if (instruction.flow == VS_FLOW_RETURN)
        VS_PUSH(&search->sites->returns, address);
    if (instruction.flow == VS_FLOW_JUMP || instruction.flow == VS_FLOW_BRANCH)
        follow_jump(search, address, &instruction);
    /* What follows a call that never returns need not be code. */
    if (instruction.flow == VS_FLOW_NEXT || instruction.flow == VS_FLOW_BRANCH ||
        (instruction.flow == VS_FLOW_CALL && has_unwind_rule(search, next)))
        reach(search, next);
}

/* If its stack is short, Go saves its arguments, calls the runtime for more, and starts the function again. */
static uint64_t past_stack_check(struct vs_code *code, uint64_t function)
{
    uint64_t entry = function, at = function;
    struct vs_instruction instruction;
    for (int i = 0; i < LONGEST_STACK_CHECK && vs_code_decode(code, at, &instruction); i++) {
        at += instruction.length;
        if (instruction.flow == VS_FLOW_BRANCH &&
            vs_code_jump_ahead(code, instruction.target, LONGEST_SPILL) == function)
            entry = at;
        else if (instruction.flow != VS_FLOW_NEXT || instruction.effect != VS_STACK_ADD || instruction.amount)
            break;
    }
    return entry;
}

void vs_find_return_sites(struct vs_unwinder *unwinder, struct vs_address_space *space, uint64_t function, size_t most,
                          vs_binder *bind, void *context, struct vs_return_sites *sites)
{
    struct search search = {{unwinder, .space = space, .arch = vs_space_arch(space)}, bind, context, .sites = sites};
    *sites = (struct vs_return_sites){.entry = function, .is_go = is_go(vs_space_module(space, function), function)};
    if (!search.code.arch)
        return;
    if (sites->is_go)
        sites->entry = past_stack_check(&search.code, function);
    reach(&search, sites->entry);
    /* Nearest first, so that the function's own returns are not crowded out by those of others. */
    for (size_t i = 0; i < search.ahead.count && sites->returns.count < most && search.seen.count < MOST_INSTRUCTIONS;
         i++)
        visit(&search, search.ahead.items[i]);
    vs_index_free(&search.seen);
    free(search.ahead.items);
}
