/* The search through the branches of some code, and what each instruction does to its path. */
#include "control_flow.h"

#include "vstack/base/index.h"

#include <stdlib.h>

enum {
    MOST_INSTRUCTIONS = 6000
};

typedef VS_VEC(struct vs_code_path) paths;

/* A call may never return, and what follows it is then unrelated code. So paths past calls wait their turn. */
struct tracker {
    struct vs_flow_search *flow;
    struct vs_index visited; /* of pcs */
    VS_VEC(int64_t) sp_at;
    paths now, past_calls;
    size_t past_calls_taken;
};

static bool is_new(struct tracker *tracker, const struct vs_code_path *path)
{
    struct vs_flow_search *flow = tracker->flow;
    if (flow->bounds.end && (path->pc < flow->bounds.start || path->pc >= flow->bounds.end))
        return false;
    size_t number = vs_index_bytes(&tracker->visited, &path->pc, sizeof path->pc);
    if (number < tracker->sp_at.count) {
        flow->irregular |= tracker->sp_at.items[number] != path->sp;
        return false;
    }
    if (number >= MOST_INSTRUCTIONS) {
        flow->gaps = true;
        return false;
    }
    VS_PUSH(&tracker->sp_at, path->sp);
    return true;
}

/* A slot below the first sp was written on this very path, so it gives back what the register holds already. */
static void note_loads(const struct vs_arch *arch, struct vs_code_path *path, const struct vs_instruction *instruction,
                       int64_t from)
{
    from += instruction->load_offset;
    for (size_t i = 0; i < VS_COUNT(instruction->loads); i++, from += arch->word_size) {
        int number = (int)instruction->loads[i];
        if (number == VS_NO_REGISTER || (path->base == arch->sp && from < 0) || from != (int32_t)from)
            continue;
        path->loaded |= UINT32_C(1) << number;
        path->loaded_from[number] = (int32_t)from;
    }
}

static void take_sp_from_fp(const struct vs_arch *arch, struct vs_code_path *path,
                            const struct vs_instruction *instruction)
{
    if (path->fp_lost)
        return;
    if (!path->fp_set) {
        path->base = arch->fp;
        path->fp = 0;
        path->loaded = 0;
    }
    path->sp = path->fp + instruction->amount;
    path->sp_unknown = false;
    note_loads(arch, path, instruction, path->fp);
}

static void track_stack(struct vs_flow_search *flow, struct vs_code_path *path,
                        const struct vs_instruction *instruction)
{
    const struct vs_arch *arch = flow->code->arch;
    switch (instruction->effect) {
    case VS_STACK_ADD:
        if (!path->sp_unknown)
            note_loads(arch, path, instruction, path->sp);
        path->sp += instruction->amount;
        break;
    case VS_STACK_SET_FP:
        path->fp_lost |= !path->fp_set && path->sp_unknown;
        if (!path->fp_set && !path->sp_unknown) {
            path->fp_set = true;
            path->fp = path->sp + instruction->amount;
        }
        break;
    case VS_STACK_FROM_FP:
        take_sp_from_fp(arch, path, instruction);
        break;
    case VS_STACK_PREPARE:
        path->prepared = instruction->amount;
        break;
    case VS_STACK_ADD_PREPARED:
        path->sp += path->prepared * instruction->amount;
        if (!path->prepared)
            path->sp_unknown = flow->irregular = true;
        break;
    case VS_STACK_GROW:
    case VS_STACK_UNTRACKED:
        path->sp_unknown = flow->irregular = true;
        break;
    }
}

/* Moves the path on; false where it ends for now. */
static bool track_flow(struct tracker *tracker, struct vs_code_path *path, const struct vs_instruction *instruction)
{
    path->pc += instruction->length;
    switch (instruction->flow) {
    case VS_FLOW_NEXT:
        return true;
    case VS_FLOW_CALL:
        path->prepared = 0;
        path->call_sp = path->past_call ? VS_MAX(path->call_sp, path->sp) : path->sp;
        path->past_call = true;
        VS_PUSH(&tracker->past_calls, *path);
        return false;
    case VS_FLOW_BRANCH:
        VS_PUSH(&tracker->now, *path);
        tracker->now.items[tracker->now.count - 1].pc = instruction->target;
        return true;
    case VS_FLOW_JUMP:
        path->pc = vs_code_target(tracker->flow->code, instruction);
        tracker->flow->gaps |= !path->pc;
        return path->pc;
    default:
        return false;
    }
}

static bool follow(struct tracker *tracker, struct vs_code_path path)
{
    struct vs_flow_search *flow = tracker->flow;
    while (is_new(tracker, &path)) {
        struct vs_instruction instruction;
        if (!vs_code_decode(flow->code, path.pc, &instruction)) {
            flow->gaps = true;
            break;
        }
        if (flow->visit(flow->context, &path, &instruction))
            return true;
        track_stack(flow, &path, &instruction);
        if (!track_flow(tracker, &path, &instruction))
            break;
    }
    return false;
}

bool vs_follow_control_flow(struct vs_flow_search *flow, uint64_t start)
{
    struct tracker tracker = {.flow = flow};
    bool ended = follow(&tracker, (struct vs_code_path){start, flow->code->arch->sp, .past_call = flow->from_call});
    while (!ended && (tracker.now.count || tracker.past_calls_taken < tracker.past_calls.count))
        ended = follow(&tracker, tracker.now.count ? tracker.now.items[--tracker.now.count]
                                                   : tracker.past_calls.items[tracker.past_calls_taken++]);
    vs_index_free(&tracker.visited);
    free(tracker.sp_at.items);
    free(tracker.now.items);
    free(tracker.past_calls.items);
    return ended;
}

bool vs_path_arrives(uint64_t pc, const struct vs_code_path *path, const struct vs_instruction *instruction)
{
    return path->pc == pc || pc - path->pc < instruction->stub_size ||
           (instruction->flow == VS_FLOW_CALL && path->pc + instruction->length == pc);
}
