/* What a profile or a count tells the user about itself. */
#include "profiler.h"

#include <inttypes.h>

void vs_profiler_say(struct vs_profiler *profiler, struct vs_error *notice)
{
    vs_notice_add_error(profiler->profile->arena, &profiler->profile->notices, notice);
}

void vs_profiler_notice(struct vs_profiler *profiler, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VS_AUTOFREE char *message = vs_vformat(format, arguments);
    va_end(arguments);
    vs_notice_add(profiler->profile->arena, &profiler->profile->notices, message, hint);
}

bool vs_profiler_lost(struct vs_profiler *profiler, uint64_t count, const char *what, const char *hint)
{
    if (count)
        vs_profiler_notice(profiler, hint, "%" PRIu64 " %s were lost: they came faster than vstack read them", count,
                           what);
    return count;
}

void vs_profiler_lost_calls(struct vs_profiler *profiler, const char *hint)
{
    const struct vs_perf *perf = profiler->perf;
    struct vs_profile *profile = profiler->profile;
    uint64_t calls = vs_perf_lost(perf, VS_PERF_CALL);
    profile->lost += calls;
    if (!vs_profiler_lost(profiler, calls, "calls", hint))
        profile->partial |= vs_profiler_lost(profiler, vs_perf_lost(perf, VS_PERF_RETURN), "returns of calls", hint);
    if (profiler->asked->stacks)
        profile->partial |= vs_profiler_lost(profiler, vs_perf_lost(perf, VS_PERF_STACK), "stacks of calls", hint);
}
