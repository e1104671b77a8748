/* The words by which rows and paths are known. */
#pragma once

#include "vstack/report.h"

#define VS_NO_STACK "[no stack]"
#define VS_UNKNOWN_KEY "[unknown]"

/* Whether rows by this key come from stacks, rather than from a tally's other fields. */
bool vs_key_is_of_stack(enum vs_key key);
bool vs_tally_has_stack(const struct vs_tally *tally);
/* A tally's key by anything but its stack. */
const char *vs_tally_key(struct vs_arena *arena, const struct vs_tally *tally, enum vs_key key, enum vs_naming naming);
