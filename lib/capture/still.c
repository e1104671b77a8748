/* All that must be read of a thread at one instant. */
#include "stack_copy.h"

#include <stdlib.h>

static void copy_data(struct vs_thread_copy *copy)
{
    struct vs_memory memory = vs_space_memory(copy->live->space);
    vs_memory_pieces_free(&copy->data);
    VS_EACH (range, copy->request->data) {
        uint8_t *bytes = vs_realloc(NULL, range->size, 1);
        size_t size = memory.read(memory.context, range->start, bytes, range->size);
        if (size)
            VS_PUSH(&copy->data, (struct vs_stack_piece){range->start, size, bytes});
        else
            free(bytes);
    }
}

void vs_still_copy_take(struct vs_thread_copy *copy)
{
    const struct vs_still_hook *hook = &copy->live->while_still;
    vs_stack_copy_take(copy);
    if (copy->request->data && copy->live->space)
        copy_data(copy);
    if (!hook->call)
        return;
    copy->pthread = vs_find_pthread(copy);
    hook->call(hook->context, copy);
}
