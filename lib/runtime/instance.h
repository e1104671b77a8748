/* A reader, bound to one process. */
#pragma once

#include "reader.h"
#include "vstack/base/index.h"

#include <pthread.h>

struct vs_runtime_instance {
    struct vs_runtime_context context; /* first, so that it leads back here */
    const struct vs_runtime *reader;
    void *state;
    const char *version;
    pthread_mutex_t reading; /* sleepers are copied by several threads */

    struct vs_index text_numbers, location_numbers;
    vs_strings texts;
    VS_VEC(const struct vs_location *) locations;
};
