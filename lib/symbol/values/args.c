/* The arguments of a stack's frames: decides what is known of each frame, and evaluates its parameters with that. */
#include "vstack/symbol/args.h"
#include "values.h"

#include <string.h>

enum {
    MOST_CALLERS = 16 /* that an entry value is followed through */
};

struct vs_known_frame {
    const struct vs_location *key;
    struct vs_frame_info info;
    UT_hash_handle hh;
};

/* A frame with registers. */
struct activation {
    struct vs_frame_state state;
    struct vs_frame *frame;
    const struct vs_frame_info *info; /* or NULL */
    const struct activation *caller;  /* or NULL */
    struct vs_address_space *space;
    uint32_t hidden; /* registers that the thread did not show, and that no callee has saved */
};
typedef VS_VEC(struct activation) activations;

struct vs_arg_reader *vs_arg_reader_new(struct vs_symbolizer *symbolizer)
{
    struct vs_arg_reader *reader = vs_calloc(1, sizeof *reader);
    *reader = (struct vs_arg_reader){symbolizer, .scratch = vs_arena_new()};
    return reader;
}

void vs_arg_reader_free(struct vs_arg_reader *reader)
{
    HASH_CLEAR(hh, reader->frames);
    vs_types_forget(reader);
    vs_units_forget(reader);
    vs_libdw_close_all(reader);
    vs_arena_free(reader->scratch);
    free(reader);
}

static void name_functions(const struct vs_arg_reader *reader)
{
    vs_symbolizer_name(reader->symbolizer);
    VS_EACH (pointer, &reader->function_pointers) {
        if (!pointer->target->function)
            continue;
        const char *value = vs_arena_format(reader->symbolizer->arena, "%s <%.*s>", pointer->arg->value,
                                            VS_LONGEST_NAME, pointer->target->function);
        VS_PUBLISH();
        pointer->arg->value = value;
    }
}

void vs_arg_reader_finish(struct vs_arg_reader *reader, vs_notices *notices)
{
    struct vs_arena *arena = reader->symbolizer->arena;
    name_functions(reader);
    if (reader->in_hidden_registers) {
        VS_AUTOFREE char *message =
            vs_format("%zu value%s left out: /proc does not show the registers of a sleeping thread",
                      reader->in_hidden_registers, reader->in_hidden_registers > 1 ? "s are" : " is");
        vs_notice_add(arena, notices, message, "--stop-all reads them, but may interrupt a call");
    }
    for (const struct vs_libdw_module *module = reader->modules; module; module = module->hh.next)
        if (module->too_large) {
            VS_AUTOFREE char *message = vs_format(
                "no arguments in %s: there is not the memory to unpack its debug info", module->object->loaded->path);
            vs_notice_add(arena, notices, message, "unpack it with objcopy --decompress-debug-sections");
        }
}

static const struct vs_frame_info *info_of(struct vs_arg_reader *reader, struct vs_address_space *space,
                                           const struct vs_loaded_module *loaded, const struct vs_frame *frame)
{
    struct vs_known_frame *known;
    HASH_FIND_PTR(reader->frames, &frame->location, known);
    if (!known) {
        known = VS_NEW(reader->scratch, struct vs_known_frame);
        known->key = frame->location;
        HASH_ADD_PTR(reader->frames, key, known);
        struct vs_object *object = vs_binding_of(reader->symbolizer, space, loaded)->object;
        VS_DETAIL_STEP(step, reader->symbolizer->watchdog, "reading the arguments in %s", loaded->path);
        if (object && !step.banned)
            vs_frame_info_read(reader, object, frame, frame->pc - frame->is_return - loaded->bias, &known->info);
    }
    return known->info.calls.count ? &known->info : NULL;
}

static bool decode(const struct activation *in, uint64_t address, size_t most, struct vs_instruction *instruction)
{
    const struct vs_loaded_module *loaded = vs_space_module(in->space, address);
    struct vs_bytes code =
        loaded && loaded->module ? vs_module_at(loaded->module, address - loaded->bias) : VS_NO_BYTES;
    return code.size && in->state.arch->decode(code.data, VS_MIN(code.size, most), address, instruction);
}

/* The dynamic linker's table is not the thread's to change, so it is read as it is now. */
static uint64_t target_of(const struct activation *in, const struct vs_instruction *instruction)
{
    struct vs_memory memory = vs_space_memory(in->space);
    uint64_t target = instruction->target;
    if (!target && instruction->pointer &&
        !vs_memory_word(&memory, instruction->pointer, in->state.arch->word_size, &target))
        return 0;
    return target;
}

/* Where the PLT stub at `address` leads, or 0. A jump in a function's own code may follow changes to the arguments. */
static uint64_t behind_stub(const struct activation *in, uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(in->space, address);
    uint64_t slot = loaded && loaded->module ? vs_plt_slot(loaded->module, address - loaded->bias) : 0;
    return slot ? target_of(in, &(struct vs_instruction){.pointer = slot + loaded->bias}) : 0;
}

/* Whether the caller's call went straight to `entry`, and not to a function that then made a tail call. */
static bool calls_directly(const struct activation *caller, uint64_t entry, int *steps_left)
{
    uint64_t target;
    if (caller->info->call_target.count)
        return vs_evaluate(caller->info->call_target, &caller->state, &target, steps_left) && target == entry;
    for (const uint8_t *length = caller->state.arch->call_lengths; *length; length++) {
        struct vs_instruction call;
        if (!decode(caller, caller->frame->pc - *length, *length, &call) || call.flow != VS_FLOW_CALL ||
            call.length != *length || !(target = target_of(caller, &call)))
            continue;
        return target == entry || behind_stub(caller, target) == entry;
    }
    return false;
}

/* A function that makes tail calls may have come back to its own entry through them, with other arguments. */
static bool entry_value(const struct vs_frame_state *state, uint64_t number, uint64_t *value, int *steps_left)
{
    const struct activation *callee = (const struct activation *)state, *caller = callee->caller;
    *steps_left -= VS_MOST_STEPS / MOST_CALLERS;
    if (!caller || !caller->info || callee->info->makes_tail_calls)
        return false;
    VS_EACH (passed, &caller->info->call_values)
        if (passed->number == number)
            return calls_directly(caller, callee->info->entry + state->bias, steps_left) &&
                   vs_evaluate(passed->value, &caller->state, value, steps_left);
    return false;
}

/* clang's frame base is a register for all of a function, even once the epilogue has restored that register. */
static bool may_have_left_frame(const struct activation *in, uint64_t base)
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

static void find_frame_base(struct activation *in)
{
    uint64_t base;
    if (in->info && vs_evaluate(in->info->frame_base, &in->state, &base, &(int){VS_MOST_STEPS}) &&
        !may_have_left_frame(in, base))
        in->state.frame_base = base;
}

/* Interpreted frames and tail calls may stand between the two, but take no room on the stack. */
static void link_caller(struct activation *callee, const struct activation *caller)
{
    for (const struct vs_frame *between = callee->frame + 1; between < caller->frame; between++)
        if (between->sp != caller->frame->sp)
            return;
    int sp = (int)caller->state.arch->sp;
    if (!vs_regs_has(&caller->state.regs, sp) || caller->frame->method == VS_METHOD_SIGNAL)
        return;
    callee->caller = caller;
    callee->state.cfa = caller->state.regs.value[sp];
}

/* What the linker adds is in no unit, and a search for it would go through them all. */
static bool may_have_debug_info(const struct vs_location *location)
{
    return !location->language && !location->plt_target && !vs_same_text(location->function, "_start");
}

/* Innermost first, and on the heap. */
static activations list_activations(struct vs_arg_reader *reader, struct vs_address_space *space,
                                    struct vs_frames frames, const struct vs_memory *memory)
{
    const struct vs_arch *arch = vs_space_arch(space);
    activations list = {0};
    uint32_t hidden = arch->preserved;
    VS_EACH (frame, &frames) {
        if (!frame->regs || frame->regs->pc != frame->pc)
            continue;
        hidden &= frame->method == VS_METHOD_SCAN ? 0 : ~frame->regs->known;
        struct activation it = {
            {arch, memory, *frame->regs, .entry_value = entry_value}, frame, .space = space, .hidden = hidden};
        const struct vs_loaded_module *loaded = vs_space_module(space, frame->pc - frame->is_return);
        if (loaded && may_have_debug_info(frame->location)) {
            it.info = info_of(reader, space, loaded, frame);
            it.state.bias = loaded->bias;
        }
        VS_PUSH(&list, it);
    }
    for (size_t i = list.count; i--;) {
        if (i + 1 < list.count)
            link_caller(&list.items[i], &list.items[i + 1]);
        find_frame_base(&list.items[i]);
    }
    return list;
}

static void note_function(struct vs_arg_reader *reader, struct vs_address_space *space, struct vs_arg *arg,
                          uint64_t address)
{
    const struct vs_loaded_module *loaded = vs_space_module(space, address);
    uint64_t linked = loaded && loaded->module ? address - loaded->bias : 0;
    if (linked && vs_module_function_start(loaded->module, linked) == linked)
        VS_APPEND(reader->scratch, &reader->function_pointers,
                  (struct vs_function_pointer){arg, vs_symbolizer_location(reader->symbolizer, space, address, false)});
}

static bool needs_hidden_register(const struct activation *in, struct vs_operations location)
{
    VS_EACH (operation, &location)
        if ((operation->atom == DW_OP_regx || operation->atom == DW_OP_bregx) && operation->number < VS_MAX_REGISTERS &&
            in->hidden >> operation->number & 1)
            return true;
    return false;
}

static bool print_parameter(const struct activation *in, const struct vs_parameter *parameter,
                            struct vs_printed *printed)
{
    struct vs_value_location location;
    vs_locate(parameter->location, &in->state, &location);
    return in->frame->method != VS_METHOD_SCAN && parameter->type->name &&
           vs_print_value(parameter->type, &location, in->state.memory, printed);
}

static const struct vs_args *read_call(struct vs_arg_reader *reader, const struct activation *in,
                                       const vs_parameters *parameters, const struct vs_args *inner)
{
    struct vs_arena *arena = reader->symbolizer->arena;
    struct vs_args *args = VS_NEW(arena, struct vs_args);
    *args = (struct vs_args){vs_arena_alloc(arena, parameters->count, sizeof *args->items), .inner = inner};
    VS_EACH (parameter, parameters) {
        struct vs_printed printed;
        struct vs_arg *arg = &args->items[args->count++];
        *arg = (struct vs_arg){.name = parameter->name, .type = parameter->type->name};
        if (!print_parameter(in, parameter, &printed)) {
            reader->in_hidden_registers += needs_hidden_register(in, parameter->location);
            continue;
        }
        arg->value = vs_arena_strdup(arena, printed.text);
        if (printed.function)
            note_function(reader, in->space, arg, printed.function);
    }
    return args;
}

void vs_args_touch(struct vs_arg_reader *reader, struct vs_address_space *space, struct vs_frames frames,
                   const struct vs_memory *memory)
{
    struct vs_printed printed;
    activations list = list_activations(reader, space, frames, memory);
    VS_EACH (it, &list)
        for (size_t call = 0; it->info && call < it->info->calls.count; call++)
            VS_EACH (parameter, &it->info->calls.items[call])
                print_parameter(it, parameter, &printed);
    free(list.items);
}

void vs_args_read(struct vs_arg_reader *reader, struct vs_address_space *space, struct vs_frames frames,
                  const struct vs_memory *memory)
{
    activations list = list_activations(reader, space, frames, memory);
    VS_EACH (it, &list) {
        const struct vs_args *args = NULL;
        for (size_t call = it->info ? it->info->calls.count : 0; call--;)
            args = read_call(reader, it, &it->info->calls.items[call], args);
        VS_PUBLISH();
        it->frame->args = args;
    }
    free(list.items);
}
