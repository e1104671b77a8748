// The strings of C++, short and long, by value and by reference.
#include "values.h"

#include <string>
#include <string_view>

namespace shop
{
enum class Size {
    small,
    large
};

KEPT void order(const std::string &brief, const std::string *lengthy, std::string copy, std::string_view part,
                Size size, const int &count)
{
    sleep_for_good();
    NEED(&brief), NEED(lengthy), NEED(copy.size()), NEED(part.data()), NEED(part.size()), NEED(size), NEED(&count);
}
} // namespace shop

int main()
{
    std::string lengthy = "too long to lie inside the object";
    say_ready();
    shop::order(std::string("a\0b", 3), &lengthy, "by value", std::string_view(lengthy).substr(4, 4), shop::Size::large,
                3);
}
