/* Finds the prologue of a function whose start is not known. Code cannot be read backwards, so each byte before the pc
 * is tried as the start of an instruction, which must then lead to the pc. */
#include "control_flow.h"

enum {
    FARTHEST_PROLOGUE = 2048,
    NEAREST_TRIED = 8
};

/* An instruction of a prologue. */
struct start {
    uint64_t address;
    bool places_return; /* the return address lies at least `return_offset` above the sp before it */
    int64_t return_offset;
};

struct search {
    const struct vs_arch *arch;
    uint64_t pc;
    struct start start;
    struct vs_reserved reserved;
};

/* A stack that grows again after a call may be that of the next function, so such a path tells nothing. */
static bool visit_until_pc(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    struct search *search = context;
    if (!vs_path_arrives(search->pc, path, instruction))
        return false;
    if (path->base != search->arch->sp || (path->past_call && path->sp < path->call_sp))
        return true;
    struct vs_reserved *reserved = &search->reserved;
    reserved->bytes = VS_MAX(reserved->bytes, -path->sp);
    if (search->start.places_return)
        reserved->below_return = VS_MAX(reserved->below_return, search->start.return_offset - path->sp);
    return true;
}

/* Without its prefix, a subtraction from another register can read as one from sp. */
static bool reserves_room(struct vs_code *code, uint64_t address, const struct vs_instruction *instruction)
{
    struct vs_instruction prefixed;
    if (instruction->effect == VS_STACK_PREPARE)
        return instruction->amount > 0;
    return instruction->effect == VS_STACK_ADD && instruction->amount < -code->arch->word_size &&
           !(vs_code_decode(code, address - 1, &prefixed) && prefixed.length == instruction->length + 1 &&
             prefixed.amount != instruction->amount);
}

/* Where calls push nothing, the return address may be saved above the locals or below them. */
static bool find_start(struct vs_code *code, uint64_t address, struct start *start)
{
    struct vs_instruction instruction;
    if (!vs_code_decode(code, address, &instruction))
        return false;
    if (instruction.saves_link)
        *start = (struct start){address, true, instruction.load_offset};
    else if (reserves_room(code, address, &instruction))
        *start = (struct start){address, code->arch->link == VS_NO_REGISTER, 0};
    else
        return false;
    return true;
}

struct vs_reserved vs_code_reserved(struct vs_code *code, uint64_t pc)
{
    const struct vs_mapping *mapping = vs_space_mapping(code->space, pc - 1);
    struct start starts[NEAREST_TRIED];
    size_t count = 0;
    for (uint64_t at = mapping ? pc - VS_MIN(pc - mapping->start, FARTHEST_PROLOGUE) : pc; at < pc; at++)
        count += find_start(code, at, &starts[count % NEAREST_TRIED]);
    struct search search = {.arch = code->arch, .pc = pc};
    for (size_t i = 0; i < VS_MIN(count, NEAREST_TRIED); i++) {
        search.start = starts[i];
        struct vs_flow_search flow = {.code = code,
                                      .bounds = {starts[i].address, pc + FARTHEST_PROLOGUE},
                                      .visit = visit_until_pc,
                                      .context = &search};
        vs_follow_control_flow(&flow, starts[i].address);
    }
    return search.reserved;
}
