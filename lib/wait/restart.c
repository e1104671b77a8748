/* The call behind restart_syscall. Only four calls are ever resumed that way, and their arguments stay in place. */
#include "decoder.h"

#include <linux/futex.h>
#include <string.h>

static bool is_pointer(const struct vs_waiter *waiter, int arg)
{
    return vs_space_mapping(waiter->space, waiter->args[arg]) != NULL;
}

static bool fits_futex(const struct vs_waiter *waiter)
{
    int command = (int)waiter->args[1] & FUTEX_CMD_MASK;
    return is_pointer(waiter, 0) && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && is_pointer(waiter, 3);
}

static bool fits_poll(const struct vs_waiter *waiter)
{
    if (!waiter->args[1])
        return !is_pointer(waiter, 2);
    return is_pointer(waiter, 0) && !is_pointer(waiter, 1);
}

static bool fits_nanosleep(const struct vs_waiter *waiter)
{
    return is_pointer(waiter, 0) && (!waiter->args[1] || is_pointer(waiter, 1));
}

static bool fits_clock_nanosleep(const struct vs_waiter *waiter)
{
    return !is_pointer(waiter, 0) && !(uint32_t)waiter->args[1] && is_pointer(waiter, 2);
}

static const struct resumable {
    const char *name;
    const char *clue; /* part of the name of the function that sleeps, in the kernel or in the program */
    bool (*fits)(const struct vs_waiter *waiter);
} resumables[] = {
    {"futex", "futex", fits_futex},
    {"poll", "poll", fits_poll},
    {"nanosleep", "nanosleep", fits_nanosleep},
    {"clock_nanosleep", "nanosleep", fits_clock_nanosleep},
};

/* The one call that fits the arguments and, unless it is NULL, this function. */
static const char *only_fit(const struct vs_waiter *waiter, const char *function)
{
    const char *found = NULL;
    for (const struct resumable *it = resumables; it < resumables + VS_COUNT(resumables); it++) {
        if ((function && !strstr(function, it->clue)) || !it->fits(waiter))
            continue;
        if (found)
            return NULL;
        found = it->name;
    }
    return found;
}

const char *vs_restarted_call(const struct vs_waiter *waiter)
{
    enum {
        REACH = 3
    };
    const struct vs_thread *thread = waiter->thread;
    const char *name = only_fit(waiter, thread->wchan) ?: only_fit(waiter, NULL);
    for (size_t i = 0; !name && i < VS_MIN(thread->frames.count, (size_t)REACH); i++)
        name = only_fit(waiter, thread->frames.items[i].location->function);
    return name;
}
