/* Finds the prologue of a function whose start is not known. Code cannot be read backwards, so each byte before the pc
 * is tried as the start of an instruction, which must then lead to the pc. */
#include "control_flow.h"

enum {
    FARTHEST_PROLOGUE = 2048,
    NEAREST_TRIED = 8
};

/* An instruction of a prologue, and how far above sp the return address lies before it, at least. */
struct start {
    uint64_t address;
    int64_t return_offset;
};

struct search {
    const struct vs_arch *arch;
    uint64_t pc;
    struct start start;
    int64_t reserved;
};

/* A stack that grows again after a call may be that of the next function, so such a path tells nothing. */
static bool visit_until_pc(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    struct search *search = context;
    if (!vs_path_arrives(search->pc, path, instruction))
        return false;
    if (path->base == search->arch->sp && (!path->past_call || path->sp >= path->call_sp))
        search->reserved = VS_MAX(search->reserved, search->start.return_offset - path->sp);
    return true;
}

/* Without its prefix, a subtraction from another register can read as one from sp. */
static bool reserves_room(struct vs_code *code, uint64_t address, const struct vs_instruction *instruction)
{
    struct vs_instruction prefixed;
    return instruction->effect == VS_STACK_ADD && instruction->amount < -code->arch->word_size &&
           !(vs_code_decode(code, address - 1, &prefixed) && prefixed.length == instruction->length + 1 &&
             prefixed.amount != instruction->amount);
}

/* Where calls push nothing, the return address may be saved above the locals or below them. */
static bool find_start(struct vs_code *code, uint64_t address, struct start *start)
{
    struct vs_instruction instruction;
    if (!vs_code_decode(code, address, &instruction) ||
        !(code->arch->link == VS_NO_REGISTER ? reserves_room(code, address, &instruction) : instruction.saves_link))
        return false;
    *start = (struct start){address, instruction.saves_link ? instruction.load_offset : 0};
    return true;
}

uint64_t vs_code_reserved(struct vs_code *code, uint64_t pc)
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
    return (uint64_t)search.reserved;
}
