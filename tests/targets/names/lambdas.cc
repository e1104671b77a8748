// Each level hands on a lambda whose type holds the signatures of all those before it.
#include "ladder.h"

#include <stdio.h>
#include <unistd.h>

template <int N> struct Level {
    template <class F> static auto descend(F next)
    {
        if constexpr (N == 0) {
            return next();
        } else {
            auto result = Level<N - 1>::descend([&] { return next() + N; });
            STAY();
            return result;
        }
    }
};

int main()
{
    puts("ready");
    fflush(stdout);
    return Level<LEVELS>::descend([] { return pause(); });
}
