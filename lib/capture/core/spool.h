/* Copies a core that can only be read in order to a temporary file, which can be mapped. */
#pragma once

#include "vstack/capture/core.h"

struct vs_spooled {
    int fd;                     /* the file has no name, so it is gone once it is closed and unmapped */
    struct vs_error *shortfall; /* why not all of the input was copied, or NULL */
};
/* After an error there is nothing to release. */
struct vs_error *vs_core_spool(const struct vs_core_input *input, struct vs_spooled *spooled);
