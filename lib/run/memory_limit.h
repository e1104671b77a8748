/* How much memory can be taken before the kernel kills somebody for it. */
#pragma once

#include "vstack/base/base.h"

/* The bytes left under the tightest limit: that of our memory cgroup (v1 or v2), of an ancestor, or of the machine.
 * Caches that the kernel can drop count as free. `root` is the folder that holds proc and sys, with a final slash. */
int64_t vs_memory_available(const char *root);
