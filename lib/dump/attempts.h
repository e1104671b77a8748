/* Which of two attempts at a dump to keep. */
#pragma once

#include "vstack/run/run.h"

bool vs_dump_is_worse(const struct vs_result *later, const struct vs_result *earlier);
