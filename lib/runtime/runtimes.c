/* One row for each runtime. A process is read by the first that detects one of its modules. */
#include "reader.h"

const struct vs_runtime *const vs_runtimes[] = {
    NULL,
};
