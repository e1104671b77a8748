/* All that must be read of a thread at one instant. */
#include "stack_copy.h"

void vs_still_copy_take(struct vs_thread_copy *copy)
{
    const struct vs_still_hook *hook = &copy->live->while_still;
    vs_stack_copy_take(copy);
    if (!hook->call)
        return;
    copy->pthread = vs_find_pthread(copy);
    hook->call(hook->context, copy);
}
