/* Values that are known only through tail calls, and functions that a linker folds although their types differ. */
#include "values.h"

KEPT long as_signed(long number)
{
    NEED(number);
    sleep_for_good();
    return sink + 1;
}

KEPT long as_unsigned(unsigned long count)
{
    NEED(count);
    sleep_for_good();
    return sink + 1;
}

KEPT long last(long sum)
{
    NEED(sum);
    return (zero ? as_signed(-2) : as_unsigned(-1UL)) + 1;
}

KEPT long middle(long doubled)
{
    return last(doubled + 1);
}

KEPT long first(long given)
{
    return middle(given * 2);
}

long pong(long left);

/* It is entered again by tail calls, so what its caller passed is no longer its argument. */
KEPT long ping(long left)
{
    if (left)
        return pong(left - 1);
    return first(20) + 1;
}

KEPT long pong(long left)
{
    return ping(left);
}

int main(void)
{
    say_ready();
    return (int)ping(3) + 1;
}
