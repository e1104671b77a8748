/* What a function's code tells where no table does: what it leads to, its unwind rule and the size of its frame. */
#include "control_flow.h"

struct pc_search {
    const struct vs_arch *arch;
    uint64_t pc;
    int64_t depth;
};

static bool visit_until_pc(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    struct pc_search *search = context;
    search->depth = path->sp_unknown || path->base != search->arch->sp ? -1 : -path->sp;
    return vs_path_arrives(search->pc, path, instruction);
}

struct vs_reachability vs_code_leads_to(struct vs_code *code, uint64_t entry, uint64_t pc)
{
    struct pc_search search = {.arch = code->arch, .pc = pc};
    struct vs_flow_search flow = {.code = code, .visit = visit_until_pc, .context = &search};
    if (vs_follow_control_flow(&flow, entry))
        return (struct vs_reachability){VS_YES, flow.irregular ? -1 : search.depth};
    return (struct vs_reachability){flow.gaps ? VS_PERHAPS : VS_NO, -1};
}

struct return_search {
    const struct vs_arch *arch;
    struct vs_rule *rule;
    enum vs_answer answer;
};

static void write_rule(const struct vs_arch *arch, const struct vs_code_path *path, struct vs_rule *rule)
{
    *rule = vs_rule_at_entry(arch);
    rule->cfa_register = path->base;
    rule->cfa_offset += (int32_t)path->sp;
    for (int number = 0; number < arch->register_count; number++) {
        if (!(path->loaded >> number & 1))
            continue;
        int32_t offset = (int32_t)((int64_t)path->loaded_from[number] - rule->cfa_offset);
        if (number == arch->link) {
            rule->return_register = VS_NO_REGISTER;
            rule->return_offset = offset;
        } else if (arch->preserved >> number & 1) {
            vs_rule_save(rule, number, offset);
        }
    }
}

/* Few functions make a call with an empty frame, but a path that has run on into the next function looks so. */
static bool may_have_left_function(const struct vs_arch *arch, const struct vs_code_path *path)
{
    return path->past_call && path->base == arch->sp && path->sp <= path->call_sp;
}

/* A jump through a fixed pointer is a tail call, made with the frame taken down as for a return. */
static bool visit_until_return(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    enum {
        LARGEST_FRAME = 1 << 28
    };
    struct return_search *search = context;
    bool leaves = instruction->flow == VS_FLOW_RETURN || (instruction->flow == VS_FLOW_JUMP && instruction->pointer);
    if (!leaves || path->sp_unknown || path->sp < 0 || path->sp > LARGEST_FRAME)
        return false;
    enum vs_answer answer = may_have_left_function(search->arch, path) ? VS_PERHAPS : VS_YES;
    if (answer > search->answer) {
        search->answer = answer;
        write_rule(search->arch, path, search->rule);
    }
    return answer == VS_YES;
}

enum vs_answer vs_code_rule_at(struct vs_code *code, uint64_t pc, bool is_return, struct vs_rule *rule)
{
    struct return_search search = {code->arch, rule, VS_NO};
    struct vs_flow_search flow = {
        .code = code, .from_call = is_return, .visit = visit_until_return, .context = &search};
    vs_follow_control_flow(&flow, pc);
    return search.answer;
}

struct measurement {
    uint64_t pc;
    bool reached, prologue_seen;
    int64_t at_pc, least;
};

static bool visit_to_measure(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    struct measurement *measurement = context;
    int64_t size = path->fp - path->sp;
    if (!path->fp_set || size < 0)
        return false;
    if (!measurement->reached && vs_path_arrives(measurement->pc, path, instruction)) {
        measurement->reached = true;
        measurement->at_pc = size;
    }
    /* The prologue is over by the first call or switch. */
    bool goes_far = instruction->flow == VS_FLOW_CALL || (instruction->flow == VS_FLOW_JUMP && !instruction->target);
    if (goes_far && size && (!measurement->prologue_seen || size < measurement->least)) {
        measurement->prologue_seen = true;
        measurement->least = size;
    }
    return false;
}

struct vs_frame_size vs_code_frame_size(struct vs_code *code, struct vs_extent function, uint64_t pc)
{
    struct measurement measurement = {.pc = pc};
    struct vs_flow_search flow = {.code = code, .bounds = function, .visit = visit_to_measure, .context = &measurement};
    if (function.start)
        vs_follow_control_flow(&flow, function.start);
    if (!measurement.reached)
        return (struct vs_frame_size){.bytes = measurement.least};
    return (struct vs_frame_size){.bytes = measurement.at_pc, .exact = !flow.irregular};
}
