/* Computes below a buffer of KIB kibibytes that it never fills. Two callers take turns every few microseconds, each
 * with a callee of its own, so a stack that is put together from two instants shows as such. */
#include "stacks.h"

#ifndef KIB
#define KIB 32
#endif

static volatile long total;

static KEPT void left_leaf(void)
{
    for (int i = 0; i < 20000; i++)
        total++;
}

static KEPT void right_leaf(void)
{
    for (int i = 0; i < 20000; i++)
        total--;
}

static KEPT void with_buffer(void (*leaf)(void))
{
    volatile char buffer[KIB << 10];
    buffer[0] = 0;
    leaf();
    total += buffer[0];
}

static KEPT void left(void)
{
    with_buffer(left_leaf);
}

static KEPT void right(void)
{
    with_buffer(right_leaf);
}

int main(void)
{
    dprintf(STDOUT_FILENO, "ready\n");
    for (;;) {
        left();
        right();
    }
}
