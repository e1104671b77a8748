/* tail_calls SHAPE: main calls a function that gets to rest() by jumps. */
#include "rest.h"

#include <stdlib.h>
#include <string.h>

volatile int choice;
int (*volatile hook)(int) = rest;

static inline __attribute__((always_inline)) int append(int number)
{
    return rest(number + 2); /* in append */
}

APART int flush_log(int number)
{
    return append(number * 3); /* in flush_log */
}

APART int commit(int number)
{
    if (choice)
        return (int)lrand48();
    return flush_log(number + 5); /* in commit */
}

APART int left(int number)
{
    return flush_log(number + 7);
}

APART int right(int number)
{
    return flush_log(number * 11);
}

APART int either(int number)
{
    return choice ? left(number) : right(number);
}

APART int before_fork(int number)
{
    return either(number + 13);
}

APART int by_pointer(int number)
{
    return choice ? rest(number) : hook(number + 17);
}

APART int by_table(int number)
{
    switch (choice) {
    case 0:
        return go_to_rest(number);
    case 1:
        return number * choice;
    case 2:
        return number / choice;
    case 3:
        return number << choice;
    case 4:
        return number ^ choice;
    case 5:
        return number - choice;
    default:
        return 0;
    }
}

APART int ping(int number);

APART int pong(int number)
{
    return ping(number - 1 - choice);
}

int ping(int number)
{
    return number > 0 ? pong(number) : rest(number);
}

int (*handlers[])(int) = {rest, rest};

APART int by_handler(int number)
{
    return choice ? left(number) : handlers[number & 1](number);
}

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "chain"))
        return commit(argc) + 1;
    if (!strcmp(argv[1], "fork"))
        return before_fork(argc) + 2;
    if (!strcmp(argv[1], "pointer"))
        return by_pointer(argc) + 3;
    if (!strcmp(argv[1], "table"))
        return by_table(argc) + 4;
    if (!strcmp(argv[1], "handler"))
        return by_handler(argc) + 6;
    return ping(argc) + 5;
}
