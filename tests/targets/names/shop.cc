// One frame of each kind that C++ has a name for.
#include <cstdio>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define FOLDED __attribute__((always_inline))

namespace shop
{
template <typename Item> struct Shelf {
    KEPT void wait(const Item *, unsigned seconds) const
    {
        puts("ready");
        fflush(stdout);
        sleep(seconds);
    }

    FOLDED void take(long count) const
    {
        wait(nullptr, 600 + count);
    }
};

namespace
{
struct Clerk {
    FOLDED void serve()
    {
        Shelf<char>().take(1);
    }
};
} // namespace

KEPT void open(int)
{
    auto visit = []() FOLDED { Clerk().serve(); };
    visit();
}
} // namespace shop

int main()
{
    shop::open(9);
}
