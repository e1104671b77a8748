/* What a reader tells the verdict that it left unread. */
#include "reader.h"

void vs_runtime_note(const struct vs_runtime_context *context, struct vs_process *process, const char *note)
{
    VS_EACH (said, &process->runtime.notes)
        if (vs_same_text(*said, note))
            return;
    VS_APPEND(context->arena, &process->runtime.notes, vs_arena_strdup(context->arena, note));
}
