/* Names give up what says least first, and never the function's own. */
#include "format/short_name.h"
#include "../unit.h"

#include <string.h>

#define CXX "shop::stock::Ledger<std::map<int, long>, std::less<int> >::merge<char const*>(int, void (*)(int)) const"
#define JAVA "org.example.shop.stock.AbstractLedgerFactory.createLedger"

TEST(each_language_keeps_its_own_name)
{
    static const struct {
        const char *name;
        size_t room;
        const char *wanted;
    } cases[] = {
        {"", 0, ""},
        {"a_plain_c_function", 4, "a_plain_c_function"},
        {"flush.part.0.cold", 4, "flush.part.0.cold"},
        {"libapr-1.so.0.7.2+0x20b9d", 4, "libapr-1.so.0.7.2+0x20b9d"},
        {"Map<std::string>::find(int)", 40, "Map<std::string>::find"},
        {CXX, 40, "shop::stock::Ledger<...>::merge<...>"},
        {CXX, 30, "stock::Ledger<...>::merge<...>"},
        {CXX, 20, "Ledger::merge"},
        {CXX, 0, "merge"},
        {"a::B<std::vector<int> >::run<long long>(std::map<int, std::less<std...", 24, "a::B<...>::run<...>"},
        {"shop::Log<char, Traits>::operator<<(int)", 22, "Log<...>::operator<<"},
        {"shop::Ptr<Widget>::operator->() const", 0, "operator->"},
        {"shop::Less<Widget>::operator()(int, int)", 0, "Less::operator()"},
        {"shop::Pool::start(int) const::{lambda(int)#1}::operator()(int) const", 0, "start::{lambda#1}::operator()"},
        {"(anonymous namespace)::Till::name[abi:cxx11]() const", 12, "Till::name"},
        {"shop::(anonymous namespace)::flush_all()", 32, "(anonymous namespace)::flush_all"},
        {"shop::(anonymous namespace)::flush_all()", 28, "flush_all"},
        {"<alloc::boxed::Box<F,A> as core::ops::FnOnce<Args>>::call_once", 20, "Box<F,A>::call_once"},
        {"<mill::Run<fn() -> u8> as mill::Step>::step", 20, "mill::Run<...>::step"},
        {"core::ops::function::impls::<impl core::ops::Fn<A> for mill::Wheel>::call", 20, "mill::Wheel::call"},
        {"mill::wheel::turn::<mill::Run<u8>, alloc::string::String>", 20, "wheel::turn<...>"},
        {"mill::turn::<mill::Run, std::fs::File>::{closure#0}", 0, "turn::{closure#0}"},
        {"<&dyn mill::Step + core::marker::Send as mill::Run>::run", 12, "Step::run"},
        {"shop::start(int)::<lambda(int)>::operator()", 0, "start::<lambda>::operator()"},
        {"mill::wheel::turn::{{closure}}::{{closure}}", 0, "turn::{{closure}}::{{closure}}"},
        {"mill::wheel::turn::{closure#0}<alloc::string::String>", 0, "turn::{closure#0}"},
        {"github.com/shop/stock/v3.(*Ledger).Merge", 25, "stock/v3.(*Ledger).Merge"},
        {"stock.(*Map[go.shape.struct { a int }]).Load.func1.2", 25, "(*Map[...]).Load.func1.2"},
        {"stock.Sum[...]", 0, "Sum[...]"},
        {JAVA, 40, "stock.AbstractLedgerFactory.createLedger"},
        {JAVA, 29, "...LedgerFactory.createLedger"},
        {JAVA, 20, "createLedger"},
        {"org.example.Ledger.<init>", 0, "Ledger.<init>"},
        {"Shop.open.<locals>.<lambda>", 0, "open.<locals>.<lambda>"},
        {"<module>", 0, "<module>"},
        {"倉庫.在庫管理台帳係員.待つ", 16, "...台帳係員.待つ"},
    };
    for (size_t i = 0; i < VS_COUNT(cases); i++) {
        VS_AUTOFREE char *name = vs_short_name(cases[i].name, cases[i].room);
        assert_string_equal(name, cases[i].wanted);
    }
}

TEST(a_name_is_too_wide_only_if_its_own_part_is)
{
    static const char *const pieces[] = {"a",        "bc",     "::", ".",  "/",    "<",     ">",
                                         "(",        ")",      "[",  "]",  " as ", "impl ", " for ",
                                         "operator", " const", "{",  "界", "\xff", "-",     "1"};
    uint32_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char name[128], *end = name;
        for (int i = 0; i <= round % 14; i++) {
            seed = seed * 1664525 + 1013904223;
            end = stpcpy(end, pieces[(seed >> 16) % VS_COUNT(pieces)]);
        }
        size_t room = (size_t)round % 23;
        VS_AUTOFREE char *shown = vs_short_name(name, room);
        VS_AUTOFREE char *own = vs_short_name(name, 0);
        if (vs_columns(shown, shown + strlen(shown)) > room)
            assert_string_equal(shown, own);
        VS_AUTOFREE char *sentence = vs_shorten_names_in(name, sizeof name);
        assert_string_equal(sentence, name);
    }
}

TEST(a_sentence_loses_only_the_qualifiers_of_long_names)
{
    static const char *const cases[][2] = {
        {"behind mutex shop::stock::ledger::lock+0x40, held by 7", "behind mutex ledger::lock+0x40, held by 7"},
        {"on shop::stock::ledger::big_lock: not analysed", "on ledger::big_lock: not analysed"},
        {"for 1s (mutex shop::stock::ledger::big_lock), and", "for 1s (mutex ledger::big_lock), and"},
        {"in shop::Map<int, long>::find(int, char), 2 more", "in shop::Map<...>::find, 2 more"},
        {"in shop::stock::Ledger::post(std::map<int, std::le..., 2 more (PID 7)",
         "in stock::Ledger::post, 2 more (PID 7)"},
        {"in shop::stock::Ledger::post(int, never closed", NULL},
        {"file /srv/shop::stock::ledger::big_lock and a::b", NULL},
        {"socket [2001:db8:aaaa:bbbb::1]:5432 (tcp)", NULL},
    };
    for (size_t i = 0; i < VS_COUNT(cases); i++) {
        VS_AUTOFREE char *sentence = vs_shorten_names_in(cases[i][0], 20);
        assert_string_equal(sentence, cases[i][1] ?: cases[i][0]);
    }
}

TEST(columns_are_those_of_a_terminal)
{
    static const struct {
        const char *text;
        size_t columns;
    } cases[] = {{"größe", 5}, {"e\xcc\x81", 1}, {"世界", 4}, {"ＡＢ", 4}, {"ｱｲ", 2}, {"🚢", 2}, {"\xff", 1}};
    for (size_t i = 0; i < VS_COUNT(cases); i++)
        assert_int_equal(vs_columns(cases[i].text, cases[i].text + strlen(cases[i].text)), cases[i].columns);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_language_keeps_its_own_name),
        cmocka_unit_test(a_name_is_too_wide_only_if_its_own_part_is),
        cmocka_unit_test(a_sentence_loses_only_the_qualifiers_of_long_names),
        cmocka_unit_test(columns_are_those_of_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
