/* The first table of a wall-clock profile. */
#pragma once

#include "format/text/dump.h"

/* The profile's waits must be folded. Prints nothing if no thread slept. */
void vs_text_wait_sites(struct vs_terminal *terminal, const struct vs_profile *profile);
