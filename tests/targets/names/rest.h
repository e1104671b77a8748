#pragma once

#define APART __attribute__((noinline))

/* Says that it is ready, and sleeps. With DEADLOCK in the environment, it locks a mutex twice instead. */
APART int rest(int number);
/* Leaves for that by a jump. */
APART int go_to_rest(int number);
