/* The words by which rows and folded stacks are known. */
#pragma once

#include "vstack/analyze/report.h"

#define VS_NO_STACK "[no stack]"
#define VS_UNKNOWN_KEY "[unknown]"

/* Whether rows by this key come from stacks, rather than from a tally's other fields. */
bool vs_key_is_of_stack(enum vs_key key);
