/* bottom < folded (inlined) < rung < ladder. Each call is marked, so that tests can look its line up. */
#include "ladder.h"

#include <stdio.h>
#include <unistd.h>

#ifndef BOTTOM
#define BOTTOM bottom
#endif

static __attribute__((noinline)) void BOTTOM(void)
{
    puts("ready");
    fflush(stdout);
    sleep(600); /* in bottom */
    STAY();
}

static inline __attribute__((always_inline)) void folded(void)
{
    BOTTOM(); /* in folded */
    STAY();
}

static __attribute__((noinline)) void rung(void)
{
    folded(); /* in rung */
    STAY();
}

void ladder(void)
{
    rung(); /* in ladder */
    STAY();
}
