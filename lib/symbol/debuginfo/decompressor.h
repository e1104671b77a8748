/* Unpacks sections on spare CPUs while the caller goes on with other work. */
#pragma once

#include "symbol/dwarf/debug_info.h"

#include <pthread.h>

struct vs_decompress_job {
    struct vs_need need;
    const char *path; /* of the module, to name the step */
    const void *owner;
    pthread_mutex_t lock; /* held by the thread that is at it */
    bool done;
};
typedef VS_VEC(struct vs_decompress_job) vs_decompress_jobs;

#define VS_DEBUG_INFO_STEP(name, watchdog, path) VS_DETAIL_STEP(name, watchdog, "reading the debug info of %s", path)

/* Takes over `jobs`, and adds to the list at `*decompressors`. Their sections must be left alone until it is finished.
 */
struct vs_decompressor;
void vs_decompressor_start(struct vs_decompressor **decompressors, struct vs_watchdog *watchdog,
                           vs_decompress_jobs jobs);
/* Does the jobs of one owner, or waits for those who are at them. Its sections may then be read. */
void vs_decompressors_finish_for(struct vs_decompressor *decompressors, const void *owner);
/* Waits for the helper threads, and empties the list. */
void vs_decompressors_finish(struct vs_decompressor **decompressors);
