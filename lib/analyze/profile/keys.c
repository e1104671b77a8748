/* The keys by which the rows and folded stacks of a profile are known. */
#include "vstack/analyze/report.h"

#include <inttypes.h>

enum vs_key vs_profile_default_key(const struct vs_profile *profile)
{
    return profile->kind == VS_COUNT_SYSCALLS ? VS_KEY_SYSCALL : VS_KEY_FUNCTION;
}

double vs_profile_share(const struct vs_profile *profile, uint64_t part)
{
    return profile->total ? (double)part / (double)profile->total : 0;
}

bool vs_key_is_of_stack(enum vs_key key)
{
    return key == VS_KEY_FUNCTION || key == VS_KEY_MODULE || key == VS_KEY_STACK;
}

bool vs_tally_has_stack(const struct vs_tally *tally)
{
    return tally->stack && tally->stack->count;
}

const char *vs_location_key(struct vs_arena *arena, const struct vs_location *location)
{
    if (location->function) {
        VS_AUTOFREE char *bare = vs_bare_function(location->function);
        return vs_arena_strdup(arena, bare);
    }
    if (!location->module)
        return "??";
    /* A kernel location's offset counts from its function, so without one it says nothing. */
    if (location->kernel)
        return location->module;
    return vs_arena_format(arena, "%s+0x%" PRIx64, vs_basename(location->module), location->start ?: location->offset);
}

const char *vs_profile_thread_key(struct vs_arena *arena, const struct vs_profile_thread *thread, enum vs_key key,
                                  enum vs_naming naming)
{
    bool by_thread = key == VS_KEY_THREAD;
    const char *name = (by_thread ? thread->thread_name : thread->process_name) ?: VS_UNKNOWN_KEY;
    if (naming == VS_WITHOUT_IDS)
        return name;
    if (by_thread)
        return vs_arena_format(arena, "%d/%d %s", thread->pid, thread->tid, name);
    return vs_arena_format(arena, "%d %s", thread->pid, name);
}

const char *vs_tally_key(struct vs_arena *arena, const struct vs_tally *tally, enum vs_key key, enum vs_naming naming)
{
    switch (key) {
    case VS_KEY_SYSCALL:
        return tally->syscall ?: "[none]";
    case VS_KEY_FILE:
        return tally->file ?: "[none]";
    case VS_KEY_THREAD:
    case VS_KEY_PROCESS:
        return vs_profile_thread_key(arena, tally->thread, key, naming);
    case VS_KEY_CPU:
        return tally->cpu < 0 ? VS_UNKNOWN_KEY : vs_arena_format(arena, "%d", tally->cpu);
    default:
        return tally->function ?: tally->syscall ?: VS_NO_STACK;
    }
}

static bool tally_has(const struct vs_tally *tally, enum vs_key key)
{
    switch (key) {
    case VS_KEY_FUNCTION:
        return tally->function || tally->stack;
    case VS_KEY_MODULE:
    case VS_KEY_STACK:
        return tally->stack;
    case VS_KEY_SYSCALL:
        return tally->syscall;
    case VS_KEY_FILE:
        return tally->file;
    default:
        return true;
    }
}

const char *vs_profile_lacks(const struct vs_profile *profile, enum vs_key key, const char **hint)
{
    /* A sample holds all there is to know of it; a count records only what its key asked for. */
    if (!vs_profile_is_count(profile) || !profile->tallies.count)
        return NULL;
    VS_EACH (tally, &profile->tallies)
        if (tally_has(*tally, key))
            return NULL;

    if (vs_key_is_of_stack(key)) {
        *hint = "count again with --by stack";
        return "it holds no stacks";
    }
    if (profile->kind == VS_COUNT_FUNCTIONS) {
        *hint = "count again without --function";
        return "it counts calls of functions, not system calls";
    }
    *hint = "count again with --by file";
    return "it holds no files";
}
