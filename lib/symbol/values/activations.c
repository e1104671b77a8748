/* Decides what is known of each call in a stack: its registers, its frame base, and what it was entered with. */
#include "activations.h"

enum {
    MOST_CALLERS = 16, /* that an entry value is followed through */
    LONGEST_CALL = 8   /* in bytes, of a call or a jump whose target the code gives */
};

struct vs_known_frame {
    const struct vs_location *key;
    struct vs_frame_info info;
    UT_hash_handle hh;
};

static const struct vs_frame_info *info_of(struct vs_arg_reader *reader, const struct vs_activation *in,
                                           const struct vs_loaded_module *loaded, bool is_return)
{
    struct vs_known_frame *known;
    HASH_FIND_PTR(reader->frames, &in->location, known);
    if (!known) {
        known = VS_NEW(reader->scratch, struct vs_known_frame);
        known->key = in->location;
        HASH_ADD_PTR(reader->frames, key, known);
        struct vs_object *object = vs_binding_of(reader->symbolizer, in->space, loaded)->object;
        VS_DETAIL_STEP(step, reader->symbolizer->watchdog, "reading the arguments in %s", loaded->path);
        if (object && !step.banned)
            vs_frame_info_read(reader, object, in->location, in->state.regs.pc - loaded->bias, is_return, &known->info);
    }
    return known->info.calls.count ? &known->info : NULL;
}

void vs_frames_forget(struct vs_arg_reader *reader)
{
    HASH_CLEAR(hh, reader->frames);
}

static bool decode(const struct vs_activation *in, uint64_t address, size_t most, struct vs_instruction *instruction)
{
    const struct vs_loaded_module *loaded = vs_space_module(in->space, address);
    struct vs_bytes code =
        loaded && loaded->module ? vs_module_at(loaded->module, address - loaded->bias) : VS_NO_BYTES;
    return code.size && in->state.arch->decode(code.data, VS_MIN(code.size, most), address, instruction);
}

/* The dynamic linker's table is not the thread's to change, so it is read as it is now. */
static uint64_t read_slot(const struct vs_activation *in, uint64_t slot)
{
    struct vs_memory memory = vs_space_memory(in->space);
    uint64_t target;
    return slot && vs_memory_word(&memory, slot, in->state.arch->word_size, &target) ? target : 0;
}

/* Where the PLT stub at `address` leads, or 0. A jump in a function's own code may follow changes to the arguments. */
static uint64_t behind_stub(const struct vs_activation *in, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(in->space, address);
    uint64_t slot = loaded && loaded->module ? vs_plt_slot(loaded->module, address - loaded->bias) : 0;
    return slot ? read_slot(in, slot + loaded->bias) : 0;
}

/* Whether the caller went straight to `entry`, and not to a function that then made a tail call. */
static bool calls_directly(const struct vs_activation *caller, uint64_t entry, int *steps_left)
{
    uint64_t target;
    if (caller->info->call_target.count)
        return vs_evaluate(caller->info->call_target, &caller->state, &target, steps_left) && target == entry;
    for (size_t length = 1; length <= LONGEST_CALL; length++) {
        struct vs_instruction call;
        if (!decode(caller, caller->state.regs.pc - length, length, &call) || call.length != length ||
            (call.flow == VS_FLOW_CALL) == caller->location->tail_call)
            continue;
        target = call.target ?: read_slot(caller, call.pointer);
        if (target && (target == entry || behind_stub(caller, target) == entry))
            return true;
    }
    return false;
}

/* Through any tail call but the one that it left by, a function may have come back to its entry with other values. */
static bool entry_value(const struct vs_frame_state *state, uint64_t number, uint64_t *value, int *steps_left)
{
    const struct vs_activation *callee = (const struct vs_activation *)state, *caller = callee->caller;
    *steps_left -= VS_MOST_STEPS / MOST_CALLERS;
    if (!caller || !caller->info || callee->info->tail_calls != (callee->location->tail_call ? 1 : 0))
        return false;
    VS_EACH (passed, &caller->info->call_values)
        if (passed->number == number)
            return calls_directly(caller, callee->info->entry + state->bias, steps_left) &&
                   vs_evaluate(passed->value, &caller->state, value, steps_left);
    return false;
}

/* clang's frame base is a register for all of a function, even once the epilogue has restored that register. */
static bool may_have_left_frame(const struct vs_activation *in, uint64_t base)
{
    const struct vs_operation *first = in->info->frame_base.items;
    struct vs_instruction next;
    if (in->frame->is_return || first->atom != DW_OP_regx)
        return false;
    if (first->number != (uint64_t)in->state.arch->sp)
        return base >= in->state.cfa;
    return !decode(in, in->frame->pc, SIZE_MAX, &next) || next.flow == VS_FLOW_RETURN || next.flow == VS_FLOW_JUMP ||
           (next.effect == VS_STACK_ADD && next.amount > 0);
}

static void find_frame_base(struct vs_activation *in)
{
    uint64_t base;
    if (in->info && vs_evaluate(in->info->frame_base, &in->state, &base, &(int){VS_MOST_STEPS}) &&
        !may_have_left_frame(in, base))
        in->state.frame_base = base;
}

/* Interpreted frames may stand between the two, but take no room on the stack. The caller's frame is the one that
 * counts, also where `caller` is a tail call from it. */
static void link_caller(struct vs_activation *callee, const struct vs_activation *caller)
{
    const struct vs_frame *frame = caller->frame;
    int sp = (int)caller->state.arch->sp;
    for (const struct vs_frame *between = callee->frame + 1; between < frame; between++)
        if (between->sp != frame->sp)
            return;
    if (!vs_regs_has(frame->regs, sp) || frame->method == VS_METHOD_SIGNAL)
        return;
    callee->caller = caller;
    callee->state.cfa = callee->location->tail_call ? 0 : frame->regs->value[sp];
}

/* What the linker adds is in no unit, and a search for it would go through them all. Functions that it folded into one
 * differ in their parameters. */
static bool may_have_parameters(const struct vs_location *location)
{
    return !location->language && !location->plt_target && !location->folded_with &&
           !vs_same_text(location->function, "_start");
}

static void add(struct vs_arg_reader *reader, struct vs_activation it, bool is_return, vs_activations *list)
{
    const struct vs_loaded_module *loaded = vs_space_module(it.space, it.state.regs.pc - is_return);
    if (loaded && may_have_parameters(it.location)) {
        it.info = info_of(reader, &it, loaded, is_return);
        it.state.bias = loaded->bias;
    }
    VS_PUSH(list, it);
}

/* Those from `location` inward, the innermost first. Nothing is left of them but what their callers passed. */
static void add_tail_calls(struct vs_arg_reader *reader, const struct vs_activation *host,
                           const struct vs_location *location, vs_activations *list)
{
    while (location && !location->tail_call)
        location = location->inner;
    if (!location)
        return;
    add_tail_calls(reader, host, location->inner, list);
    struct vs_activation it = *host;
    it.state.regs = (struct vs_regs){.pc = location->pc};
    it.location = location;
    it.hidden = 0;
    add(reader, it, true, list);
}

vs_activations vs_list_activations(struct vs_arg_reader *reader, struct vs_address_space *space,
                                   struct vs_frames frames, const struct vs_memory *memory)
{
    const struct vs_arch *arch = vs_space_arch(space);
    vs_activations list = {0};
    uint32_t hidden = arch->preserved;
    VS_EACH (frame, &frames) {
        if (!frame->regs || frame->regs->pc != frame->pc)
            continue;
        hidden &= frame->method == VS_METHOD_SCAN ? 0 : ~frame->regs->known;
        struct vs_frame_state state = {arch, memory, *frame->regs, .entry_value = entry_value};
        struct vs_activation it = {state, frame, frame->location, .space = space, .hidden = hidden};
        add_tail_calls(reader, &it, frame->location, &list);
        add(reader, it, frame->is_return, &list);
    }
    for (size_t i = list.count; i--;) {
        if (i + 1 < list.count)
            link_caller(&list.items[i], &list.items[i + 1]);
        find_frame_base(&list.items[i]);
    }
    return list;
}
