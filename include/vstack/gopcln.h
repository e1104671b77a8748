/* Go's own table of functions, which stripping leaves in place. Part of the module layer. */
#pragma once

#include "vstack/module.h"

struct vs_go_frame {
    uint64_t entry; /* of the function */
    int64_t size;   /* how far sp has gone down since that entry */
    bool outermost; /* goexit, mstart and their kin */
    bool switches_stack;
};

/* False if the module has no such table, or no Go function at this link-time address. */
bool vs_go_frame_at(const struct vs_module *module, uint64_t address, struct vs_go_frame *frame);
