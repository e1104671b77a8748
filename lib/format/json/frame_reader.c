/* The frames of a saved dump. */
#include "frame_reader.h"

#include <stdlib.h>

static const struct vs_args *get_args(struct vs_json_reader *reader, json_t *items)
{
    if (!items)
        return NULL;
    struct vs_args *args = VS_NEW(reader->arena, struct vs_args);
    args->count = json_array_size(items);
    args->items = vs_arena_alloc(reader->arena, args->count, sizeof *args->items);
    for (size_t i = 0; i < args->count; i++) {
        json_t *item = json_array_get(items, i);
        args->items[i] = (struct vs_arg){vs_get_text(reader, item, "name") ?: "?", vs_get_text(reader, item, "type"),
                                         vs_get_text(reader, item, "value")};
    }
    return args;
}

/* NULL if there are none. */
static const vs_strings *get_names(struct vs_json_reader *reader, json_t *items)
{
    vs_strings names = {0};
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *name = vs_get_text(reader, json_array_get(items, i), NULL);
        if (name)
            VS_APPEND(reader->arena, &names, name);
    }
    return names.count ? vs_arena_copy(reader->arena, &names, 1, sizeof names) : NULL;
}

static struct vs_frame parse_frame(struct vs_json_reader *reader, bool kernel)
{
    json_auto_t *tree = vs_read_object(reader, NULL, NULL);
    struct vs_location *location = vs_get_location(reader, tree);
    location->kernel = kernel;
    location->tail_call = vs_get_bool(reader, tree, "tail_call");
    location->inlined &= !location->tail_call && location->language != VS_LANGUAGE_PYTHON;
    location->folded_with = get_names(reader, vs_get(reader, tree, "folded_with", JSON_ARRAY));
    /* A method that is not known here is not trusted. */
    int method = kernel ? VS_METHOD_CFI : vs_get_name(reader, tree, "method", vs_method_names, VS_METHOD_SCAN);
    return (struct vs_frame){.pc = vs_get_hex(reader, tree, "pc"),
                             .location = location,
                             .args = kernel ? NULL : get_args(reader, vs_get(reader, tree, "args", JSON_ARRAY)),
                             .method = method,
                             .internal = vs_get_bool(reader, tree, "internal")};
}

static uint32_t look_up_frame(struct vs_json_reader *reader, struct vs_frame_reader *list)
{
    const char *text = vs_read_skip(reader);
    size_t size = (size_t)(reader->at - text), number = vs_index_bytes(&list->frame_numbers, text, size);
    if (number == list->frames.count) {
        reader->at = reader->error ? reader->at : text;
        VS_PUSH(&list->frames, (struct vs_saved_frame){parse_frame(reader, list->kernel), text, size, 0});
    }
    return (uint32_t)number;
}

/* A frame mostly has the caller that it had the last time, and to compare with that is quicker than to hash. */
void vs_read_frame(struct vs_json_reader *reader, void *context)
{
    struct vs_frame_reader *list = context;
    if (!list->stack.count) {
        uint32_t innermost = look_up_frame(reader, list);
        VS_PUSH(&list->stack, innermost);
        return;
    }
    uint32_t callee = list->stack.items[list->stack.count - 1], number = list->frames.items[callee].caller;
    if (!vs_read_repeat(reader, list->frames.items[number].text, list->frames.items[number].size))
        number = look_up_frame(reader, list);
    list->frames.items[callee].caller = number;
    VS_PUSH(&list->stack, number);
}

struct vs_frames vs_take_frames(struct vs_arena *arena, struct vs_frame_reader *list)
{
    size_t count = list->stack.count;
    if (!count)
        return (struct vs_frames){vs_arena_alloc(arena, 0, 0), 0};
    list->stack.count = 0;
    size_t number = vs_index_bytes(&list->stack_numbers, list->stack.items, count * sizeof *list->stack.items);
    if (number == list->stacks.count) {
        struct vs_frame *items = vs_arena_alloc(arena, count, sizeof *items);
        for (size_t i = 0; i < count; i++)
            items[i] = list->frames.items[list->stack.items[i]].frame;
        VS_PUSH(&list->stacks, (struct vs_frames){items, count});
    }
    return list->stacks.items[number];
}

void vs_frame_reader_free(struct vs_frame_reader *list)
{
    vs_index_free(&list->frame_numbers);
    vs_index_free(&list->stack_numbers);
    free(list->frames.items);
    free(list->stacks.items);
    free(list->stack.items);
}
