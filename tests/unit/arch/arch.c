#include "vstack/arch/arch.h"
#include "../unit.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ADDRESS = 0x1000,
    NONE = VS_NO_REGISTER
};

struct sample {
    const char *assembly, *code;
    size_t length;
    enum vs_flow flow;
    uint64_t target;
    enum vs_stack_effect effect;
    int64_t amount;
    int load;
};
#define CODE(bytes) bytes, sizeof(bytes) - 1
#define GOES(flow, target) flow, target, VS_STACK_ADD, 0, NONE
#define MOVES(effect, amount, load) VS_FLOW_NEXT, 0, effect, amount, load

static void check_samples(unsigned machine, const struct sample *samples, size_t count)
{
    const struct vs_arch *arch = vs_arch_for_machine(machine);
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        const uint8_t *code = (const uint8_t *)sample->code;
        struct vs_instruction got;
        if (!arch->decode(code, sample->length, ADDRESS, &got) || got.length != sample->length ||
            got.flow != sample->flow || got.target != sample->target || got.effect != sample->effect ||
            got.amount != sample->amount || got.loads[0] != sample->load)
            fail_msg("%s was misread", sample->assembly);
        if (arch->decode(code, sample->length - 1, ADDRESS, &got))
            fail_msg("%s was read though cut off", sample->assembly);
    }
}

TEST(x86_64_flow_and_stack_effects)
{
    static const struct sample samples[] = {
        {"call +0x10", CODE("\xe8\x10\0\0\0"), GOES(VS_FLOW_CALL, ADDRESS + 0x15)},
        {"call *8(%rax)", CODE("\xff\x50\x08"), GOES(VS_FLOW_CALL, 0)},
        {"jmp .", CODE("\xeb\xfe"), GOES(VS_FLOW_JUMP, ADDRESS)},
        {"notrack jmp *%rax", CODE("\x3e\xff\xe0"), GOES(VS_FLOW_JUMP, 0)},
        {"jne -0x10", CODE("\x0f\x85\xf0\xff\xff\xff"), GOES(VS_FLOW_BRANCH, ADDRESS - 10)},
        {"ret", CODE("\xc3"), GOES(VS_FLOW_RETURN, 0)},
        {"ud2", CODE("\x0f\x0b"), GOES(VS_FLOW_TRAP, 0)},
        {"push %rbp", CODE("\x55"), MOVES(VS_STACK_ADD, -8, NONE)},
        {"pop %r12", CODE("\x41\x5c"), MOVES(VS_STACK_ADD, 8, 12)},
        {"sub $0x108, %rsp", CODE("\x48\x81\xec\x08\x01\0\0"), MOVES(VS_STACK_ADD, -0x108, NONE)},
        {"add $-128, %rsp", CODE("\x48\x83\xc4\x80"), MOVES(VS_STACK_ADD, -128, NONE)},
        {"sub $8, %r12", CODE("\x49\x83\xec\x08"), MOVES(VS_STACK_ADD, 0, NONE)},
        {"mov %rsp, %rbp", CODE("\x48\x89\xe5"), MOVES(VS_STACK_SET_FP, 0, NONE)},
        {"lea -40(%rbp), %rsp", CODE("\x48\x8d\x65\xd8"), MOVES(VS_STACK_FROM_FP, -40, NONE)},
        {"sub %rax, %rsp", CODE("\x48\x29\xc4"), MOVES(VS_STACK_GROW, 0, NONE)},
        {"mov %rbx, %rsp", CODE("\x48\x89\xdc"), MOVES(VS_STACK_UNTRACKED, 0, NONE)},
        {"leave", CODE("\xc9"), MOVES(VS_STACK_FROM_FP, 8, 6)},
    };
    check_samples(EM_X86_64, samples, VS_COUNT(samples));
}

TEST(i386_flow_and_stack_effects)
{
    static const struct sample samples[] = {
        {"inc %eax", CODE("\x40"), MOVES(VS_STACK_ADD, 0, NONE)},
        {"pop %ebp", CODE("\x5d"), MOVES(VS_STACK_ADD, 4, 5)},
        {"call to learn the pc", CODE("\xe8\0\0\0\0"), VS_FLOW_NEXT, ADDRESS + 5, VS_STACK_ADD, -4, NONE},
        {"call *%gs:0x10", CODE("\x65\xff\x15\x10\0\0\0"), GOES(VS_FLOW_CALL, 0)},
    };
    check_samples(EM_386, samples, VS_COUNT(samples));
}

TEST(aarch64_flow_and_stack_effects)
{
    static const struct sample samples[] = {
        {"bl -4", CODE("\xff\xff\xff\x97"), GOES(VS_FLOW_CALL, ADDRESS - 4)},
        {"blr x1", CODE("\x20\x00\x3f\xd6"), GOES(VS_FLOW_CALL, 0)},
        {"cbz x0, +8", CODE("\x40\x00\x00\xb4"), GOES(VS_FLOW_BRANCH, ADDRESS + 8)},
        {"ret", CODE("\xc0\x03\x5f\xd6"), GOES(VS_FLOW_RETURN, 0)},
        {"retaa", CODE("\xff\x0b\x5f\xd6"), GOES(VS_FLOW_RETURN, 0)},
        {"stp x29, x30, [sp, -32]!", CODE("\xfd\x7b\xbe\xa9"), MOVES(VS_STACK_ADD, -32, NONE)},
        {"ldp x29, x30, [sp], 32", CODE("\xfd\x7b\xc2\xa8"), MOVES(VS_STACK_ADD, 32, 29)},
        {"sub sp, sp, 1, lsl 12", CODE("\xff\x07\x40\xd1"), MOVES(VS_STACK_ADD, -4096, NONE)},
        {"add x29, sp, 16", CODE("\xfd\x43\x00\x91"), MOVES(VS_STACK_SET_FP, 16, NONE)},
        {"mov sp, x29", CODE("\xbf\x03\x00\x91"), MOVES(VS_STACK_FROM_FP, 0, NONE)},
    };
    check_samples(EM_AARCH64, samples, VS_COUNT(samples));
}

/* Checks a line of objdump's, "ADDRESS:\tBYTES\tASSEMBLY". Returns false for any other line. */
static bool check_listed(const struct vs_arch *arch, const char *line)
{
    uint8_t code[2 * VS_MAX_INSTRUCTION] = {0};
    uint64_t address, byte;
    size_t length = 0;
    const char *at = line;
    if (!vs_scan_hex(&at, &address) || !vs_starts_with(at++, ":\t"))
        return false;
    const char *assembly = strchr(at + 1, '\t');
    if (!assembly || strstr(assembly, "(bad)"))
        return false;
    while (at + strspn(at + 1, " ") + 1 < assembly && vs_scan_hex(&at, &byte))
        code[length++] = (uint8_t)byte;

    /* objdump joins fwait to the next instruction. */
    size_t skipped = length > 1 && code[0] == 0x9b;
    struct vs_instruction got;
    if (!arch->decode(code + skipped, VS_MAX_INSTRUCTION, address, &got) || got.length != length - skipped)
        fail_msg("wrong length for %s", line);
    if ((got.flow == VS_FLOW_RETURN) != (strstr(assembly, "\tret") || strstr(assembly, "repz ret")))
        fail_msg("wrong flow for %s", line);
    if (got.target && got.target != strtoull(strchr(assembly, ' '), NULL, 16))
        fail_msg("wrong target for %s", line);
    return true;
}

static void compare_with_objdump(unsigned machine, const char *library)
{
    VS_AUTOFREE char *command = vs_format("objdump -d -j .text --insn-width=15 %s", library);
    FILE *listing = popen(command, "r");
    size_t checked = 0;
    for (char line[1024]; fgets(line, sizeof line, listing);)
        checked += check_listed(vs_arch_for_machine(machine), line);
    assert_int_equal(pclose(listing), 0);
    assert_true(checked > 100000);
}

TEST(x86_64_agrees_with_objdump_on_libc_if_the_machine_has_one)
{
    static const char library[] = "/lib/x86_64-linux-gnu/libc.so.6";
    if (access(library, R_OK) != 0)
        skip();
    compare_with_objdump(EM_X86_64, library);
}

TEST(i386_agrees_with_objdump_on_libc_if_the_machine_has_one)
{
    static const char library[] = "/usr/lib32/libc.so.6";
    if (access(library, R_OK) != 0)
        skip();
    compare_with_objdump(EM_386, library);
}

TEST(system_calls_are_named_per_architecture)
{
    struct vs_arena *arena = vs_arena_new();
    struct vs_syscall_names *names = vs_syscall_names_new(arena);
    const struct vs_arch *x86_64 = vs_arch_for_machine(EM_X86_64), *aarch64 = vs_arch_for_machine(EM_AARCH64);
    assert_string_equal(vs_syscall_name(names, x86_64, 202), "futex");
    assert_string_equal(vs_syscall_name(names, aarch64, 202), "accept");
    assert_string_equal(vs_syscall_name(names, vs_arch_for_machine(EM_386), 240), "futex");
    assert_string_equal(vs_syscall_name(names, x86_64, 99999), "syscall_99999");
    assert_null(vs_syscall_name(names, x86_64, -1));
    assert_int_equal(vs_syscall_number(aarch64, "futex"), 98);
    assert_true(vs_syscall_number(aarch64, "epoll_wait") < 0);
    assert_null(vs_arch_for_machine(EM_SPARC));
    vs_arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_64_flow_and_stack_effects),
        cmocka_unit_test(i386_flow_and_stack_effects),
        cmocka_unit_test(aarch64_flow_and_stack_effects),
        cmocka_unit_test(x86_64_agrees_with_objdump_on_libc_if_the_machine_has_one),
        cmocka_unit_test(i386_agrees_with_objdump_on_libc_if_the_machine_has_one),
        cmocka_unit_test(system_calls_are_named_per_architecture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
