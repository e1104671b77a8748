/* Unpacks sections on spare CPUs while the caller goes on with other work. */
#pragma once

#include "symbol/dwarf/dwarf.h"

#include <pthread.h>

struct vs_unpack_task {
    struct vs_need need;
    const char *path; /* of the module, to name the step */
    const void *owner;
    pthread_mutex_t lock; /* held by the thread that is at it */
    bool done;
};
typedef VS_VEC(struct vs_unpack_task) vs_unpack_tasks;

#define VS_DEBUG_INFO_STEP(name, guard, path) VS_DETAIL_STEP(name, guard, "reading the debug info of %s", path)

/* Takes over `tasks`, and adds to the list at `*unpackers`. Their sections must be left alone until it is finished. */
struct vs_unpacker;
void vs_unpacker_start(struct vs_unpacker **unpackers, struct vs_guard *guard, vs_unpack_tasks tasks);
/* Does the tasks of one owner, or waits for those who are at them. Its sections may then be read. */
void vs_unpackers_finish_for(struct vs_unpacker *unpackers, const void *owner);
/* Waits for the helper threads, and empties the list. */
void vs_unpackers_finish(struct vs_unpacker **unpackers);
