/* Creates and frees an unwinder and its caches. */
#include "pc_info.h"

struct vs_unwinder *vs_unwinder_new(struct vs_watchdog *watchdog)
{
    struct vs_unwinder *unwinder = vs_calloc(1, sizeof *unwinder);
    *unwinder = (struct vs_unwinder){.watchdog = watchdog, .libunwind = vs_libunwind_new(), .libdw = vs_libdw_new()};
    return unwinder;
}

void vs_unwinder_free(struct vs_unwinder *unwinder)
{
    if (!unwinder)
        return;
    VS_HASH_FREE(unwinder->infos);
    vs_leaf_calls_free(unwinder->leaf_calls);
    vs_libunwind_free(unwinder->libunwind);
    vs_libdw_free(unwinder->libdw);
    free(unwinder);
}
