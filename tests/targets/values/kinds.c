/* One stack with arguments of every kind that C has, and with what an optimiser does to them. */
#include "values.h"

#include <string.h>

enum colour {
    RED,
    GREEN = 7,
    BELOW = -2
};
enum access {
    READ = 1,
    WRITE = 2,
    APPEND = 4
};
struct point {
    long x, y, z;
};

KEPT void overwrite(long a, long b, long c, long d, long e, long f)
{
    NEED(a), NEED(b), NEED(c), NEED(d), NEED(e), NEED(f);
    sleep_for_good();
}

/* The register in which `gone` came holds another number by the time of the sleep. */
KEPT void forget(long gone, long kept)
{
    NEED(gone);
    overwrite(-1, -2, -3, -4, -5, -6);
    NEED(kept);
}

KEPT void numbers(int negative, uint64_t highest, char letter, bool yes, enum colour colour, enum access access)
{
    HOLD(negative);
    forget(UNKNOWN(1001), UNKNOWN(1002));
    NEED(negative), NEED(highest), NEED(letter), NEED(yes), NEED(colour), NEED(access);
}

KEPT void reals(float ratio, double price, long double wide, struct point point)
{
    numbers(-42, UINT64_MAX, '\n', true, BELOW, READ | APPEND);
    NEED_REAL(ratio), NEED_REAL(price), NEED_REAL(wide), NEED(point.z);
}

KEPT void texts(const char *literal, char *secret, const char *none, const char *wild, const char *awkward,
                const char *endless)
{
    HOLD(literal);
    reals(0.75F, -1234.5, 1.1L, (struct point){1, 2, 3});
    NEED(literal), NEED(secret), NEED(none), NEED(wild), NEED(awkward), NEED(endless);
}

static inline __attribute__((always_inline)) void folded(long row, int constant)
{
    char *endless = calloc(1, 300);
    memset(endless, 'x', 299);
#ifdef ACCENT_AT
    memcpy(endless + ACCENT_AT, "\xc3\xa9", 2);
#endif
    texts("a literal", strdup("hunter2"), NULL, (const char *)16, "\033[2J\n<b>\"\\\xff \xc3\xa9", endless);
    NEED(row), NEED(constant);
}

KEPT void host(long row, void (*callback)(long, long))
{
    folded(row * 3, 64);
    NEED(row), NEED(callback);
}

KEPT void recurse(long depth)
{
    if (depth)
        recurse(depth - 1);
    else
        host(UNKNOWN(500), forget);
    NEED(depth);
}

int main(void)
{
    say_ready();
    recurse(UNKNOWN(2));
}
