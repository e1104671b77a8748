/* The arguments of a stack's frames: evaluates and prints the parameters of each call. */
#include "vstack/symbol/args.h"
#include "activations.h"

struct vs_arg_reader *vs_arg_reader_new(struct vs_symbolizer *symbolizer)
{
    struct vs_arg_reader *reader = vs_calloc(1, sizeof *reader);
    *reader = (struct vs_arg_reader){symbolizer, .scratch = vs_arena_new()};
    return reader;
}

void vs_arg_reader_free(struct vs_arg_reader *reader)
{
    vs_frames_forget(reader);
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
        vs_notice_add(arena, notices, message,
                      "as root, vstack reads them through BPF; --stop-all does too, but may interrupt a call");
    }
    for (const struct vs_libdw_module *module = reader->modules; module; module = module->hh.next)
        if (module->too_large) {
            VS_AUTOFREE char *message = vs_format(
                "no arguments in %s: there is not the memory to unpack its debug info", module->object->loaded->path);
            vs_notice_add(arena, notices, message, "unpack it with objcopy --decompress-debug-sections");
        }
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

static bool needs_hidden_register(const struct vs_activation *in, struct vs_operations location)
{
    VS_EACH (operation, &location)
        if ((operation->atom == DW_OP_regx || operation->atom == DW_OP_bregx) && operation->number < VS_MAX_REGISTERS &&
            in->hidden >> operation->number & 1)
            return true;
    return false;
}

static bool print_parameter(const struct vs_activation *in, const struct vs_parameter *parameter,
                            struct vs_printed *printed)
{
    struct vs_value_location location;
    vs_locate(parameter->location, &in->state, &location);
    return in->frame->method != VS_METHOD_SCAN && parameter->type->name &&
           vs_print_value(parameter->type, &location, in->state.memory, printed);
}

static const struct vs_args *read_call(struct vs_arg_reader *reader, const struct vs_activation *in,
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
    vs_activations list = vs_list_activations(reader, space, frames, memory);
    VS_EACH (it, &list)
        for (size_t call = 0; it->info && call < it->info->calls.count; call++)
            VS_EACH (parameter, &it->info->calls.items[call])
                print_parameter(it, parameter, &printed);
    free(list.items);
}

/* A frame's list has an item for each call in its location, tail calls included. So `inner` is linked only behind a
 * full set. */
static const struct vs_args *read_calls(struct vs_arg_reader *reader, const struct vs_activation *in,
                                        const struct vs_args *inner)
{
    size_t count = in->info ? in->info->calls.count : 0;
    const struct vs_args *args = count == vs_location_calls(in->location) ? inner : NULL;
    while (count--)
        args = read_call(reader, in, &in->info->calls.items[count], args);
    return args;
}

void vs_args_read(struct vs_arg_reader *reader, struct vs_address_space *space, struct vs_frames frames,
                  const struct vs_memory *memory)
{
    vs_activations list = vs_list_activations(reader, space, frames, memory);
    const struct vs_args *args = NULL;
    VS_EACH (it, &list) {
        args = read_calls(reader, it, args);
        if (it->location->tail_call)
            continue;
        VS_PUBLISH();
        it->frame->args = args;
        args = NULL;
    }
    free(list.items);
}
