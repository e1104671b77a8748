/* One row for each runtime. A process is read by the first that detects one of its modules. */
#include "reader.h"

extern const struct vs_runtime vs_python_runtime;
extern const struct vs_runtime vs_go_runtime;
extern const struct vs_runtime vs_java_runtime;
extern const struct vs_runtime vs_node_runtime;

const struct vs_runtime *const vs_runtimes[] = {
    &vs_python_runtime, &vs_go_runtime, &vs_java_runtime, &vs_node_runtime, NULL,
};
