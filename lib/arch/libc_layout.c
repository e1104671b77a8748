/* What changed between glibc's releases, alike on all architectures. */
#include "vstack/arch/libc_layout.h"

const struct vs_glibc_era vs_glibc_eras[] = {
    {.first = 43, .last = UINT8_MAX, .barrier_word = VS_GLIBC_BARRIER_ROUND, .phased = true, .joins_on_state = true},
    {.first = 25, .last = 42, .barrier_word = VS_GLIBC_BARRIER_ROUND, .phased = true},
    {.first = 23, .last = 24, .barrier_word = VS_GLIBC_BARRIER_ROUND},
    {.first = 5, .last = 22, .barrier_word = 0},
    {.last = 0},
};

const struct vs_glibc_condvar vs_glibc_condvars[] = {
    {.words = 40, .group_refs = true, .last_seen = 40}, /* from 2.25 */
    {.words = 32, .last_seen = UINT8_MAX},              /* from 2.41, and Debian's updates of older ones */
    {.words = 40, .last_seen = 40},                     /* Red Hat's updates */
    {.words = 0},
};
