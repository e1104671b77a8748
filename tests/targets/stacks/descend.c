/* The frames that the stack tests look for, in a program or a library. */
#include "stacks.h"

#include <sys/prctl.h>

static KEPT void *own_return_address(void)
{
    return __builtin_return_address(0);
}

/* It has returned long before the dump, so it must be in no stack. */
KEPT void *red_herring(void)
{
    return own_return_address();
}

static KEPT void rest(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    check(write(STDOUT_FILENO, "ready\n", 6) == 6, "write");
    sleep(600);
}

static KEPT void lower(void)
{
    void *volatile litter[12];
    for (int i = 0; i < 12; i++)
        litter[i] = red_herring();
    rest();
    (void)litter[0];
}

KEPT void descend(void)
{
    lower();
    _exit(0);
}
