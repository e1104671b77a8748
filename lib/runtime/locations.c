/* Keeps each distinct name and location of a runtime's frames once. */
#include "instance.h"

static const char *keep_text(struct vs_runtime_instance *runtime, const char *text)
{
    if (!text)
        return NULL;
    size_t number = vs_index_text(&runtime->text_numbers, text);
    if (number == runtime->texts.count)
        VS_PUSH(&runtime->texts, vs_arena_strdup(runtime->context.arena, text));
    return runtime->texts.items[number];
}

const struct vs_location *vs_runtime_location(const struct vs_runtime_context *context, struct vs_location wanted)
{
    struct vs_runtime_instance *runtime = (struct vs_runtime_instance *)context;
    wanted.function = keep_text(runtime, wanted.function);
    wanted.file = keep_text(runtime, wanted.file);
    wanted.module = keep_text(runtime, wanted.module);
    uint64_t key[] = {(uintptr_t)wanted.function,
                      (uintptr_t)wanted.file,
                      (uintptr_t)wanted.module,
                      (uintptr_t)wanted.inner,
                      wanted.offset,
                      wanted.line,
                      wanted.language,
                      wanted.inlined};
    size_t number = vs_index_bytes(&runtime->location_numbers, key, sizeof key);
    if (number == runtime->locations.count)
        VS_PUSH(&runtime->locations, vs_arena_copy(context->arena, &wanted, 1, sizeof wanted));
    return runtime->locations.items[number];
}
