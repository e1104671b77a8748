/* The symbolizer, on this very process. Its lines and inlined calls are held against libdw's. */
#include "../unit.h"
#include "vstack/symbol/symbol.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SAMPLES = 1500
};

static struct {
    struct vs_arena *arena;
    struct vs_modules *modules;
    struct vs_address_space *space;
    struct vs_symbolizer *symbolizer;
} self;

static int set_up(__attribute__((unused)) void **state)
{
    self.arena = vs_arena_new();
    self.modules = vs_modules_new(NULL);
    self.symbolizer = vs_symbolizer_new(self.arena, NULL, self.modules, &(struct vs_symbol_options){.source = true});
    return vs_space_open(self.modules, getpid(), getpid(), &self.space) != NULL;
}

static int tear_down(__attribute__((unused)) void **state)
{
    vs_symbolizer_free(self.symbolizer);
    vs_space_free(self.space);
    vs_modules_free(self.modules);
    vs_arena_free(self.arena);
    return 0;
}

static const struct vs_location *location_of(uint64_t pc, bool is_return)
{
    return vs_symbolizer_location(self.symbolizer, self.space, pc, is_return);
}

TEST(an_address_has_one_location_and_a_return_address_another)
{
    const struct vs_location *entry = location_of((uintptr_t)vs_symbolizer_new, false);
    const struct vs_location *before = location_of((uintptr_t)vs_symbolizer_new, true);
    assert_ptr_equal(location_of((uintptr_t)vs_symbolizer_new, false), entry);
    assert_null(entry->function);
    vs_symbolizer_name(self.symbolizer);
    assert_string_equal(entry->function, "vs_symbolizer_new");
    assert_string_not_equal(before->function ?: "", "vs_symbolizer_new");
    assert_int_equal(before->offset, entry->offset);
}

TEST(a_variable_is_named_with_the_offset_in_it)
{
    static long accounts[16];
    const char *start = vs_symbolizer_variable(self.symbolizer, self.space, (uintptr_t)accounts);
    const char *inside = vs_symbolizer_variable(self.symbolizer, self.space, (uintptr_t)&accounts[8]);
    assert_true(start && vs_ends_with(start, "accounts"));
    assert_true(inside && vs_ends_with(inside, "accounts+0x40"));
    assert_null(vs_symbolizer_variable(self.symbolizer, self.space, (uintptr_t)self.arena));
}

static uint64_t find(const char *module, const char *name)
{
    const struct vs_loaded_module *loaded;
    uint64_t address;
    bool found = vs_symbolizer_find_function(self.symbolizer, self.space, module, name, &loaded, &address);
    return found ? loaded->bias + address : 0;
}

TEST(a_function_is_found_by_its_name)
{
    assert_int_equal(find(NULL, "tear_down"), (uintptr_t)tear_down);
    assert_int_equal(find("libc.so.6", "getppid"), (uintptr_t)dlsym(RTLD_NEXT, "getppid"));
    assert_int_equal(find("libc.so.6", "tear_down"), 0);
    assert_int_equal(find(NULL, "tear_"), 0);
    assert_int_equal(find("libc.so.6", "strlen"), 0); /* a resolver: it is not called when strlen is */
}

TEST(a_stub_of_the_linkage_table_is_named_after_its_target)
{
    const struct vs_loaded_module *loaded = vs_space_module(self.space, (uintptr_t)set_up);
    GElf_Shdr stubs;
    if (!vs_module_section(loaded->module, ".plt.sec", &stubs).size)
        vs_module_section(loaded->module, ".plt", &stubs);
    const struct vs_location **locations = vs_arena_alloc(self.arena, stubs.sh_size / 16, sizeof *locations);
    for (size_t i = 0; i < stubs.sh_size / 16; i++)
        locations[i] = location_of(loaded->bias + stubs.sh_addr + 16 * i + 4, false);
    vs_symbolizer_name(self.symbolizer);
    size_t found = 0;
    for (size_t i = 0; i < stubs.sh_size / 16; i++)
        found += vs_same_text(locations[i]->function, "dwfl_begin@plt");
    assert_int_equal(found, 1);
}

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

/* Goes down to the address and checks each inlined call on the way. Returns the innermost place. */
static const struct vs_location *check_calls(Dwarf_Die *parent, uint64_t address, const struct vs_location *location)
{
    Dwarf_Die die = *parent;
    for (int end = dwarf_child(&die, &die); !end;) {
        if (dwarf_haspc(&die, address) <= 0) {
            end = dwarf_siblingof(&die, &die);
            continue;
        }
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
            assert_int_equal(location->line, number_of(&die, DW_AT_call_line));
            assert_non_null(location = location->inner);
            assert_string_equal(location->function, dwarf_diename(&die));
        }
        end = dwarf_child(&die, &die);
    }
    return location;
}

/* Returns whether libdw knew the address. */
static bool check_location(Dwarf *dwarf, const struct vs_location *location)
{
    Dwarf_Die unit;
    Dwarf_Line *row = dwarf_addrdie(dwarf, location->offset, &unit) ? dwarf_getsrc_die(&unit, location->offset) : NULL;
    int line;
    if (!row || dwarf_lineno(row, &line) != 0 || !line)
        return false;
    const struct vs_location *innermost = check_calls(&unit, location->offset, location);
    assert_null(innermost->inner);
    assert_int_equal(innermost->line, line);
    assert_string_equal(vs_basename(innermost->file), vs_basename(dwarf_linesrc(row, NULL, NULL)));
    return true;
}

static const struct vs_location **sample_locations(const struct vs_loaded_module *loaded)
{
    GElf_Shdr text;
    vs_module_section(loaded->module, ".text", &text);
    const struct vs_location **locations = vs_arena_alloc(self.arena, SAMPLES, sizeof *locations);
    /* In three rounds, low addresses first, so that what was unpacked at first does not suffice. */
    for (size_t i = 0; i < SAMPLES; i++) {
        locations[i] = location_of(loaded->bias + text.sh_addr + i * text.sh_size / SAMPLES, false);
        if (i == 5 || i == SAMPLES / 2 || i == SAMPLES - 1)
            vs_symbolizer_add_source(self.symbolizer);
    }
    return locations;
}

TEST(lines_and_inlined_calls_in_libc_are_those_that_libdw_finds)
{
    uint64_t inside = (uintptr_t)dlsym(RTLD_NEXT, "getppid");
    const struct vs_location **locations = sample_locations(vs_space_module(self.space, inside));

    unsetenv("DEBUGINFOD_URLS");
    static const Dwfl_Callbacks callbacks = {dwfl_linux_proc_find_elf, dwfl_standard_find_debuginfo, NULL, NULL};
    Dwfl *dwfl = dwfl_begin(&callbacks);
    assert_int_equal(dwfl_linux_proc_report(dwfl, getpid()), 0);
    dwfl_report_end(dwfl, NULL, NULL);
    Dwarf_Addr bias;
    Dwarf *dwarf = dwfl_addrdwarf(dwfl, inside, &bias);
    size_t known = 0;
    for (size_t i = 0; dwarf && i < SAMPLES; i++)
        known += check_location(dwarf, locations[i]);
    dwfl_end(dwfl);
    if (!dwarf) {
        print_message("needs libc's debug info\n");
        skip();
    }
    assert_in_range(known, SAMPLES * 9 / 10, SAMPLES);
}

#define WITH_SELF(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_SELF(an_address_has_one_location_and_a_return_address_another),
        WITH_SELF(a_variable_is_named_with_the_offset_in_it),
        WITH_SELF(a_function_is_found_by_its_name),
        WITH_SELF(a_stub_of_the_linkage_table_is_named_after_its_target),
        WITH_SELF(lines_and_inlined_calls_in_libc_are_those_that_libdw_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
