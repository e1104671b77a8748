/* Go's own table of functions, which stripping leaves in place. Part of the module layer. */
#pragma once

#include "vstack/module/module.h"

struct vs_go_frame {
    uint64_t entry, end; /* of the function */
    int64_t size;        /* how far sp has gone down since that entry */
    bool outermost;      /* goexit, mstart and their kin */
    bool switches_stack;
    bool injected; /* a signal handler made up the call, so the caller's pc follows none */
};

/* False if the module has no such table, or no Go function at this link-time address. */
bool vs_go_frame_at(const struct vs_module *module, uint64_t address, struct vs_go_frame *frame);

struct vs_go_call {
    const char *function, *file; /* in the module's image; `file` may be NULL */
    uint32_t line;
};
/* Innermost first; all but the last were inlined. */
struct vs_go_calls {
    struct vs_go_call items[64];
    size_t count;
};
bool vs_go_calls_at(const struct vs_module *module, uint64_t address, struct vs_go_calls *calls);

/* The entry of the function of this name. */
bool vs_go_find(const struct vs_module *module, const char *name, uint64_t *address);

/* The value for a module's `go`, on the heap. NULL, at little cost, unless it was built by Go 1.16 or later. */
struct vs_go_table *vs_go_table_find(const struct vs_module *module);
