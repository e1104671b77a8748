/* twins CALLER: two functions with the same code, which can be folded into one, and several ways to call them. */
#include "rest.h"

#include <string.h>

#ifndef LINKAGE
#define LINKAGE
#endif

LINKAGE APART int wait_for_disk(int number)
{
    return rest(number) + 1; /* in wait_for_disk */
}

LINKAGE APART int wait_for_replica(int number)
{
    return rest(number) + 1; /* in wait_for_replica */
}

APART int replicate(int number)
{
    return wait_for_replica(number * 3);
}

#ifdef BY_POINTER
int (*volatile hook)(int) = wait_for_replica;
#else
int (*volatile hook)(int);
#endif

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "disk"))
        return wait_for_disk(argc) + 2;
    if (!strcmp(argv[1], "replica"))
        return wait_for_replica(argc) + 3;
    if (!strcmp(argv[1], "jump"))
        return replicate(argc) + 4;
    return hook(argc) + 5;
}
