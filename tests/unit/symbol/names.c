/* Spelling, symbol tables, and symbols that come as text. */
#include "../unit.h"
#include "symbol/demangle.h"
#include "symbol/symtab/symtab.h"
#include "symbol/symtab/text_symbols.h"

#include <stdlib.h>
#include <string.h>

static void assert_demangled(const char *symbol, const char *wanted)
{
    struct vs_name_buffer buffer;
    vs_demangle(symbol, &buffer);
    assert_string_equal(buffer.text, wanted);
}

TEST(the_marks_of_compilers_and_linkers_are_dropped)
{
    assert_demangled("read_all.isra.0.cold", "read_all");
    assert_demangled("memcpy@@GLIBC_2.14", "memcpy");
    assert_demangled("__GI___poll", "__poll");
    assert_demangled("runtime.gopark", "runtime.gopark");
    assert_demangled("_ZN2db4lockEi.part.0", "db::lock(int)");
    assert_demangled(".1", ".1");
}

TEST(names_of_d_are_demangled)
{
    assert_demangled("_D4shop4Till5drainMFiZv", "shop.Till.drain(int)");
    assert_demangled("_D4shop5serveFZv.part.0", "shop.serve()");
    assert_demangled("_Dmain", "D main");
    assert_demangled("_DYNAMIC", "_DYNAMIC");
    assert_demangled("_D9shop", "_D9shop");
}

TEST(a_name_of_d_that_doubles_with_each_reference_stays_mangled)
{
    /* Each parameter is an associative array from the type of the one before to the same. */
    assert_demangled("_D1a1fFiHQcQeHQgQiZv", "a.f(int, int[int], int[int][int[int]])");
    struct vs_name_buffer symbol = {0};
    vs_name_append(&symbol, "_D1a1fFiHQcQe");
    for (int i = 0; i < 24; i++)
        vs_name_append(&symbol, "HQgQi");
    vs_name_append(&symbol, "Zv");
    assert_demangled(symbol.text, symbol.text);
}

TEST(names_are_demangled_without_return_types_and_hashes)
{
    assert_demangled("_Z3maxIiET_S0_S0_", "max<int>(int, int)");
    assert_demangled("_ZN4core3ptr13drop_in_place17h0123456789fedcbaE", "core::ptr::drop_in_place");
    assert_demangled("_RNvNtCs1234_4mill5stone5grind", "mill::stone::grind");
    assert_demangled("_Zero", "_Zero");
}

TEST(a_long_symbol_is_demangled)
{
    char symbol[2000] = "_Z1500", wanted[2000] = "";
    memset(wanted, 'f', 1500);
    snprintf(symbol + 6, sizeof symbol - 6, "%.1500sv", wanted);
    memcpy(wanted + 1500, "()", 3);
    assert_demangled(symbol, wanted);
}

TEST(a_symbol_that_stands_for_gigabytes_is_cut)
{
    /* Each parameter is a pair of the one before it. */
    char symbol[512] = "_Z1f1PIiiE";
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUV"; *digit; digit++)
        snprintf(symbol + strlen(symbol), 16, "S_IS%c_S%c_E", *digit, *digit);
    struct vs_name_buffer buffer;
    vs_demangle(symbol, &buffer);
    assert_int_equal(strlen(buffer.text), VS_NAME_LIMIT);
    assert_true(vs_starts_with(buffer.text, "f(P<int, int>, P<P<int, int>, P<int, int> >"));
    assert_true(vs_ends_with(buffer.text, "..."));
}

struct wanted {
    uint64_t address;
    const char *function;
};

/* Has `name` answer sorted queries. Returns their places, which last as long as `arena`. */
static struct vs_location *check(void (*name)(void *source, vs_queries *, struct vs_arena *), void *source,
                                 const struct wanted *wanted, size_t count, struct vs_arena *arena)
{
    struct vs_location *locations = vs_arena_alloc(arena, count, sizeof *locations);
    vs_queries queries = {0};
    for (size_t i = 0; i < count; i++)
        VS_APPEND(arena, &queries, (struct vs_query){wanted[i].address, &locations[i]});
    name(source, &queries, arena);
    size_t nameless = 0;
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(locations[i].function ?: "??", wanted[i].function ?: "??");
        nameless += !wanted[i].function;
    }
    assert_int_equal(queries.count, nameless);
    return locations;
}

struct row {
    const char *name;
    uint64_t start, size;
    int binding, type;
};

static void name_from_rows(void *rows, vs_queries *queries, struct vs_arena *arena)
{
    Elf64_Sym entries[32];
    char strings[512] = "";
    size_t count = 0, length = 1;
    for (const struct row *row = rows; row->name; row++) {
        entries[count++] = (Elf64_Sym){length, ELF64_ST_INFO(row->binding, row->type), 0, 1, row->start, row->size};
        length += (size_t)snprintf(strings + length, sizeof strings - length, "%s", row->name) + 1;
    }
    struct vs_symtab table = {{(uint8_t *)entries, sizeof entries}, {(uint8_t *)strings, length}, .count = count, true};
    vs_symtab_name(&table, queries, NULL, arena);
}

TEST(a_symbol_names_only_the_bytes_that_it_covers)
{
    struct row rows[] = {{"outer", 0x300, 0x100, STB_GLOBAL, STT_FUNC}, {"first", 0x100, 0x10, STB_LOCAL, STT_FUNC},
                         {"sizeless", 0x200, 0, STB_GLOBAL, STT_FUNC},  {"inner", 0x340, 8, STB_LOCAL, STT_NOTYPE},
                         {"table", 0x500, 64, STB_GLOBAL, STT_OBJECT},  {0}};
    const struct wanted wanted[] = {{0xff, NULL},     {0x100, "first"},    {0x10f, "first"},
                                    {0x110, NULL},    {0x200, "sizeless"}, {0x201, NULL},
                                    {0x344, "inner"}, {0x348, "outer"},    {0x508, NULL}};
    struct vs_arena *arena = vs_arena_new();
    check(name_from_rows, rows, wanted, VS_COUNT(wanted), arena);
    vs_arena_free(arena);
}

TEST(of_aliases_the_one_that_a_programmer_writes_is_chosen)
{
    struct row rows[] = {{"__GI___libc_read", 0x10, 8, STB_LOCAL, STT_FUNC},
                         {"__read", 0x10, 8, STB_GLOBAL, STT_FUNC},
                         {"read", 0x10, 8, STB_WEAK, STT_FUNC},
                         {"cfree@GLIBC_2.2.5", 0x20, 8, STB_GLOBAL, STT_FUNC},
                         {"release_it", 0x20, 8, STB_GLOBAL, STT_FUNC},
                         {"fopen", 0x30, 8, STB_GLOBAL, STT_FUNC},
                         {"fopen64", 0x30, 8, STB_GLOBAL, STT_FUNC},
                         {"op", 0x30, 8, STB_LOCAL, STT_FUNC},
                         {0}};
    const struct wanted wanted[] = {{0x14, "read"}, {0x24, "release_it"}, {0x34, "fopen"}};
    struct vs_arena *arena = vs_arena_new();
    check(name_from_rows, rows, wanted, VS_COUNT(wanted), arena);
    vs_arena_free(arena);
}

TEST(functions_that_a_compiler_folded_are_told_from_aliases)
{
    struct row rows[] = {{"_ZN4DiskC1Ev", 0x10, 8, STB_GLOBAL, STT_FUNC},
                         {"_ZN4DiskC2Ev", 0x10, 8, STB_GLOBAL, STT_FUNC},
                         {"_Z4sendv", 0x20, 8, STB_GLOBAL, STT_FUNC},
                         {"_Z5flushv", 0x20, 8, STB_GLOBAL, STT_FUNC},
                         {"open", 0x30, 8, STB_GLOBAL, STT_FUNC},
                         {"open64", 0x30, 8, STB_GLOBAL, STT_FUNC},
                         {0}};
    const struct wanted wanted[] = {{0x14, "Disk::Disk()"}, {0x22, "send()"}, {0x24, "send()"}, {0x34, "open"}};
    struct vs_arena *arena = vs_arena_new();
    const struct vs_location *locations = check(name_from_rows, rows, wanted, VS_COUNT(wanted), arena);
    assert_null(locations[0].folded_with);
    assert_int_equal(locations[2].folded_with->count, 1);
    assert_string_equal(locations[2].folded_with->items[0], "flush()");
    assert_null(locations[3].folded_with);
    vs_arena_free(arena);
}

static void name_from_kallsyms(void *text, vs_queries *queries, struct vs_arena *arena)
{
    FILE *file = fmemopen(text, strlen(text), "r");
    vs_kallsyms_name(file, queries, arena);
    fclose(file);
}

TEST(kallsyms_gives_function_offset_and_module)
{
    char text[] =
        "ffffffff81000000 T _stext\nffffffff81000000 T startup\nffffffff81000100 t do_read.isra.0\n"
        "ffffffff81000200 T _etext\nffffffffc0002000 t nfs_wait\t[nfs]\nffffffffc0001000 t rpc_run\t[sunrpc]\n"
        "ffffffffc0001800 d rpc_table\t[sunrpc]\n";
    const struct wanted wanted[] = {{0xffffffff80000000, NULL},       {0xffffffff81000010, "startup"},
                                    {0xffffffff81000120, "do_read"},  {0xffffffff81000210, NULL},
                                    {0xffffffffc0001004, "rpc_run"},  {0xffffffffc0001810, NULL},
                                    {0xffffffffc0002008, "nfs_wait"}, {0xffffffffc1000000, NULL}};
    struct vs_arena *arena = vs_arena_new();
    const struct vs_location *locations = check(name_from_kallsyms, text, wanted, VS_COUNT(wanted), arena);
    assert_int_equal(locations[2].offset, 0x20);
    assert_string_equal(locations[4].module, "sunrpc");
    assert_string_equal(locations[6].module, "nfs");

    char hidden[] = "0000000000000000 T startup\n";
    check(name_from_kallsyms, hidden, (struct wanted[]){{0x10, NULL}}, 1, arena);
    vs_arena_free(arena);
}

static void name_from_perf_map(void *text, vs_queries *queries, struct vs_arena *arena)
{
    FILE *file = fmemopen(text, strlen(text), "r");
    vs_perf_map_name(file, queries, arena);
    fclose(file);
}

TEST(of_a_perf_map_the_last_whole_line_counts)
{
    char text[] = "1000 100 old\nnonsense\n0x1000 0x20 void A.run(int)\r\n2000 10 kept\n2000 10 half writ";
    const struct wanted wanted[] = {{0x1010, "void A.run(int)"}, {0x1020, "old"}, {0x1100, NULL}, {0x2000, "kept"}};
    struct vs_arena *arena = vs_arena_new();
    check(name_from_perf_map, text, wanted, VS_COUNT(wanted), arena);
    vs_arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_marks_of_compilers_and_linkers_are_dropped),
        cmocka_unit_test(names_are_demangled_without_return_types_and_hashes),
        cmocka_unit_test(names_of_d_are_demangled),
        cmocka_unit_test(a_name_of_d_that_doubles_with_each_reference_stays_mangled),
        cmocka_unit_test(a_long_symbol_is_demangled),
        cmocka_unit_test(a_symbol_that_stands_for_gigabytes_is_cut),
        cmocka_unit_test(a_symbol_names_only_the_bytes_that_it_covers),
        cmocka_unit_test(of_aliases_the_one_that_a_programmer_writes_is_chosen),
        cmocka_unit_test(functions_that_a_compiler_folded_are_told_from_aliases),
        cmocka_unit_test(kallsyms_gives_function_offset_and_module),
        cmocka_unit_test(of_a_perf_map_the_last_whole_line_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
