/* What the targets with known arguments share. Build them with -fno-optimize-sibling-calls. */
#pragma once

#include "stacks/stacks.h"

#include <stdbool.h>
#include <stdint.h>

static volatile long zero, sink;
static volatile double real_sink;

#define UNKNOWN(number) ((number) + zero) /* to the compiler */
/* A value that is needed after a call has a place during it. */
#define NEED(value) (sink = (long)(value))
#define NEED_REAL(value) (real_sink = (double)(value))

/* Before a call, this makes clang say where it keeps the value during it, rather than name the register it came in. */
#define HOLD(value) \
    do { \
        __asm__ volatile("" : "+r"(value)); \
        getppid(); \
    } while (0)

/* Saves its callers' registers on the stack, where they can be read without a stop. */
KEPT static void sleep_for_good(void)
{
    __builtin_unwind_init();
    while (!zero)
        pause();
}

static inline void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}
