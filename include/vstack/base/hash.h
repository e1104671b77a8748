/* uthash, set up to run out of memory as the rest of vstack does. */
#pragma once

#include "vstack/base/base.h"

#include <stdlib.h>

#define uthash_fatal(message) vs_out_of_memory()
#include <uthash.h>

/* Empties a table whose entries were each allocated on the heap, own nothing else, and have the handle `hh`. */
#define VS_HASH_FREE(head) \
    do { \
        __typeof__(head) entry_ = (head); \
        HASH_CLEAR(hh, head); \
        for (__typeof__(head) next_; entry_; entry_ = next_) { \
            next_ = entry_->hh.next; \
            free(entry_); \
        } \
    } while (0)
