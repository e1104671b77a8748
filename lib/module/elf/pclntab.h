/* The layout of Go's table, as far as both finding and reading it need it. */
#pragma once

#include "vstack/module/pclntab.h"

/* Each is the table's first word, and holds from that release to the next one listed. */
#define VS_GO_1_16 UINT32_C(0xfffffffa)
#define VS_GO_1_18 UINT32_C(0xfffffff0)
#define VS_GO_1_20 UINT32_C(0xfffffff1)

struct vs_go_table {
    uint32_t version;
    size_t word, quantum; /* the size of a pointer, and of the shortest instruction */
    uint64_t function_count;
    struct vs_bytes names, units, files, runs, functions; /* each reaches to the end of the segment */
    uint64_t text;                                        /* what entries are relative to */
    uint64_t extras;                                      /* the same for trees of inlined calls; 0 if unknown */
};
