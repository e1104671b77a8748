/* Symbols that come as lines of text. Both readers take sorted queries, and drop those that they name. */
#pragma once

#include "symbol/query.h"

#include <stdio.h>

/* "ADDRESS TYPE NAME [MODULE]". Also sets each location's offset and module. */
void vs_kallsyms_name(FILE *file, vs_queries *queries, struct vs_arena *arena);

enum {
    VS_PERF_MAP_LIMIT = 256 << 20
};
/* "START SIZE NAME". Runtimes append as they reuse memory, so the last entry for an address counts. */
void vs_perf_map_name(FILE *file, vs_queries *queries, struct vs_arena *arena);
