#include "arch/tables.h"

#include <elf.h>
#include <linux/audit.h>

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    REGISTERS
};

/* struct sigcontext */
static const struct vs_reg_layout interrupted = {
    .pc = 16,
    .slot = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7},
};

/* rt_sigreturn, with its number loaded into rax or eax. */
static const struct vs_signal_return signal_returns[] = {
    {{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}, 9, 40, &interrupted},
    {{0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05}, 7, 40, &interrupted},
    {.length = 0},
};

const struct vs_arch vs_arch_x86_64 = {
    .name = "x86_64",
    .machine = EM_X86_64,
    .audit = AUDIT_ARCH_X86_64,
    .word_size = 8,
    .register_count = REGISTERS,
    .sp = RSP,
    .fp = RBP,
    .link = VS_NO_REGISTER,
    .preserved = VS_BIT(RBX) | VS_BIT(RBP) | VS_BIT(R12) | VS_BIT(R13) | VS_BIT(R14) | VS_BIT(R15),
    .address_mask = UINT64_MAX,
    .red_zone = 128,
    .syscall_args = {RDI, RSI, RDX, R10, R8, R9},
    .regset = {.pc = 16, .slot = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0}},
    .regset_words = 27,
    .regset_syscall = 15,
    .regset_result = 10,
    .regset_thread_pointer = 21,
    .restarts_after_stop = true,
    .signal_returns = signal_returns,
    .decode = vs_decode_x86_64,
    .call_lengths = {5, 2, 3, 6, 4, 7},
};
