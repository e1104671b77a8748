// Exceptions pass through a function. They would end the program if its return address were changed.
#include <cstdio>

namespace shop
{
__attribute__((noipa)) int check(int order)
{
    if (order % 4 == 0)
        throw order;
    return order;
}
} // namespace shop

int main()
{
    int caught = 0;
    for (int order = 0; order < 100; order++) {
        try {
            shop::check(order);
        } catch (int) {
            caught++;
        }
    }
    return caught != 25;
}
