/* Functions that end in a call which never returns, each with another function right behind that call. All are called
 * through pointers, so no call tells whom it leads to. Build it without unwind tables, and keep its order. */
#include "stacks.h"

static int levels = 100;

/* Its frames are left in the room that `job` reserves. */
static KEPT void finished(void)
{
    void (*volatile next)(void) = finished;
    if (levels--)
        next();
}

static KEPT void job(void)
{
    char room[200];
    __asm__ volatile("" : : "r"(room));
    descend();
    abort();
}

KEPT int first_neighbour(int number)
{
    return getpid() + number;
}

static KEPT void worker(void)
{
    void (*volatile next)(void) = finished;
    next();
    next = job;
    next();
    abort();
}

KEPT int second_neighbour(int number)
{
    return getppid() + number;
}

static KEPT int dispatch(void)
{
    void (*volatile next)(void) = worker;
    next();
    return 1;
}

int main(void)
{
    int (*volatile next)(void) = dispatch;
    return next() + 1;
}
