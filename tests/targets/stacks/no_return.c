/* Functions that end in a call which never returns, each with another function right behind that call. All are called
 * through pointers, so no call tells whom it leads to. Build it without unwind tables, and keep its order. */
#include "stacks.h"

#define CALL(function) (next = (function), next())
/* It is never written, and so holds the frames of `finished`. */
#define RESERVE(size) \
    char room[size]; \
    __asm__ volatile("" : : "r"(room))

static void (*volatile next)(void);
static int levels;

static KEPT void finished(void)
{
    if (++levels % 100)
        CALL(finished);
}

static KEPT void job(void)
{
    RESERVE(9000);
    descend();
    abort();
}

KEPT int first_neighbour(int number)
{
    return getpid() + number;
}

static KEPT void worker(void)
{
    RESERVE(200);
    CALL(finished);
    CALL(job);
    abort();
}

KEPT int second_neighbour(int number)
{
    return getppid() + number;
}

static KEPT void dispatch(void)
{
    CALL(finished);
    CALL(worker);
}

int main(void)
{
    CALL(dispatch);
    return 1;
}
