/* The arm64 decoder against objdump, on every instruction of libc. */
#include "../unit.h"
#include "vstack/arch/arch.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum vs_flow flow_of(const char *assembly)
{
    static const struct {
        const char *start;
        enum vs_flow flow;
    } mnemonics[] = {
        {"bl", VS_FLOW_CALL},    {"b\t", VS_FLOW_JUMP},   {"brk", VS_FLOW_TRAP},    {"br", VS_FLOW_JUMP},
        {"b.", VS_FLOW_BRANCH},  {"cbz", VS_FLOW_BRANCH}, {"cbnz", VS_FLOW_BRANCH}, {"tbz", VS_FLOW_BRANCH},
        {"ret", VS_FLOW_RETURN}, {"udf", VS_FLOW_TRAP},   {"tbnz", VS_FLOW_BRANCH},
    };
    for (size_t i = 0; i < VS_COUNT(mnemonics); i++)
        if (vs_starts_with(assembly, mnemonics[i].start))
            return mnemonics[i].flow;
    return VS_FLOW_NEXT;
}

/* By how much the instruction moves sp, if that is a constant. */
static int64_t amount_of(const char *assembly)
{
    const char *at;
    if ((at = strstr(assembly, "[sp], #")) || ((at = strstr(assembly, "[sp, #")) && strstr(at, "]!")))
        return strtoll(strchr(at, '#') + 1, NULL, 0);
    if (!(at = strstr(assembly, "\tsp, sp, #")))
        return 0;
    int64_t amount = strtoll(strchr(at, '#') + 1, NULL, 0) * (strstr(at, "lsl #12") ? 4096 : 1);
    return vs_starts_with(assembly, "sub") ? -amount : amount;
}

/* Checks a line of objdump's, "ADDRESS:\tWORD \tASSEMBLY". Returns false for any other line. */
static bool check_listed(const char *line)
{
    uint64_t address, word;
    const char *at = line;
    if (!vs_scan_hex(&at, &address) || !vs_starts_with(at++, ":\t") || !vs_scan_hex(&at, &word))
        return false;
    const char *assembly = strchr(at, '\t') + 1;
    struct vs_instruction got;
    assert_true(vs_arch_for_machine(EM_AARCH64)->decode((const uint8_t *)&word, 4, address, &got));
    VS_AUTOFREE char *target = vs_format("%llx <", (unsigned long long)got.target);
    if (got.flow != flow_of(assembly) || (got.target && !strstr(assembly, target)))
        fail_msg("wrong flow for %s", line);
    bool sets_sp = strstr(assembly, "\tsp, ") && !vs_starts_with(assembly, "cmp");
    if (got.effect == VS_STACK_ADD &&
        (got.amount != amount_of(assembly) || (sets_sp && !strstr(assembly, "sp, sp, #"))))
        fail_msg("wrong effect on the stack for %s", line);
    return true;
}

TEST(it_agrees_with_objdump_on_libc_if_the_machine_has_one)
{
#define LIBRARY "/lib/aarch64-linux-gnu/libc.so.6"
    if (access(LIBRARY, R_OK) != 0)
        skip();
    FILE *listing = popen("objdump -d -j .text " LIBRARY, "r");
    size_t checked = 0;
    for (char line[1024]; fgets(line, sizeof line, listing);)
        checked += check_listed(line);
    assert_int_equal(pclose(listing), 0);
    assert_true(checked > 100000);
}

TEST(a_stub_is_a_jump_through_its_slot)
{
    static const uint32_t stub[] = {0x90000bd0, 0xf947fe11, 0x913fe210, 0xd61f0220};
    const struct vs_arch *arch = vs_arch_for_machine(EM_AARCH64);
    struct vs_instruction got;
    assert_true(arch->decode((const uint8_t *)stub, sizeof stub, 0x27204, &got));
    assert_int_equal(got.flow, VS_FLOW_JUMP);
    assert_int_equal(got.pointer, 0x19fff8);
    assert_int_equal(got.stub_size, sizeof stub);
    assert_true(arch->decode((const uint8_t *)stub, sizeof stub / 2, 0x27204, &got));
    assert_int_equal(got.flow, VS_FLOW_NEXT);
}

TEST(the_size_of_a_large_frame_passes_through_a_register)
{
    static const struct {
        uint32_t word;
        enum vs_stack_effect effect;
        int64_t amount;
    } cases[] = {
        {0xd282920c, VS_STACK_PREPARE, 5264},    /* mov x12, #5264 */
        {0xf2a0002c, VS_STACK_PREPARE, 0},       /* movk x12, #1, lsl #16 */
        {0xcb2c63ff, VS_STACK_ADD_PREPARED, -1}, /* sub sp, sp, x12 */
        {0x8b2c63ff, VS_STACK_ADD_PREPARED, 1},  /* add sp, sp, x12 */
        {0xcb2063ff, VS_STACK_GROW, 0},          /* sub sp, sp, x0 */
    };
    for (size_t i = 0; i < VS_COUNT(cases); i++) {
        struct vs_instruction got;
        assert_true(vs_arch_for_machine(EM_AARCH64)->decode((const uint8_t *)&cases[i].word, 4, 0, &got));
        assert_int_equal(got.effect, cases[i].effect);
        assert_int_equal(got.amount, cases[i].amount);
    }
}

TEST(a_store_of_the_link_register_tells_its_slot)
{
    static const struct {
        uint32_t word;
        bool saves_link;
        int64_t offset;
    } cases[] = {
        {0xa9bf7bfd, true, -8},  /* stp x29, x30, [sp, #-16]! */
        {0xa9014ffe, true, 16},  /* stp x30, x19, [sp, #16] */
        {0xf81f0ffe, true, -16}, /* str x30, [sp, #-16]! */
        {0xf90013fe, true, 32},  /* str x30, [sp, #32] */
        {0xf94013fe, false, 32}, /* ldr x30, [sp, #32] */
        {0xa90153f3, false, 16}, /* stp x19, x20, [sp, #16] */
    };
    for (size_t i = 0; i < VS_COUNT(cases); i++) {
        struct vs_instruction got;
        assert_true(vs_arch_for_machine(EM_AARCH64)->decode((const uint8_t *)&cases[i].word, 4, 0, &got));
        assert_int_equal(got.saves_link, cases[i].saves_link);
        assert_int_equal(got.load_offset, cases[i].offset);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_objdump_on_libc_if_the_machine_has_one),
        cmocka_unit_test(a_stub_is_a_jump_through_its_slot),
        cmocka_unit_test(the_size_of_a_large_frame_passes_through_a_register),
        cmocka_unit_test(a_store_of_the_link_register_tells_its_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
