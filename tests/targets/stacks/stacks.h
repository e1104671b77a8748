/* What the targets of the stack tests share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The function keeps its name and its frame, given -fno-optimize-sibling-calls. */
#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

static inline void check(int worked, const char *what)
{
    if (!worked) {
        perror(what);
        _exit(1);
    }
}

/* Says "ready" and sleeps for good, in rest < lower < descend. */
void descend(void);
