#include "arch/tables.h"

#include <elf.h>
#include <linux/audit.h>

enum {
    X8 = 8,
    X19 = 19,
    FP = 29,
    LR,
    SP,
    REGISTERS
};

/* ptrace and signal frames both hold x0 to x30, sp and pc in that order. */
#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
#define IN_ORDER .pc = REGISTERS, .slot = {EIGHT_FROM(0), EIGHT_FROM(8), EIGHT_FROM(16), EIGHT_FROM(24)}
static const struct vs_reg_layout interrupted = {IN_ORDER};

/* mov x8, #139; svc #0. The registers follow the siginfo, the head of the ucontext and the fault address. */
static const struct vs_signal_return signal_returns[] = {
    {{0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}, 8, 128 + 176 + 8, &interrupted},
    {.length = 0},
};

const struct vs_arch vs_arch_aarch64 = {
    .name = "aarch64",
    .machine = EM_AARCH64,
    .audit = AUDIT_ARCH_AARCH64,
    .word_size = 8,
    .register_count = REGISTERS,
    .sp = SP,
    .fp = FP,
    .link = LR,
    .preserved = VS_BIT(LR) - VS_BIT(X19),
    .address_mask = (UINT64_C(1) << 48) - 1, /* code lies higher only where a program asks for that */
    .syscall_args = {0, 1, 2, 3, 4, 5},
    .regset = {IN_ORDER},
    .regset_words = 34,
    .regset_syscall = X8,
    .regset_result = 0,
    .regset_thread_pointer = -1,
    .signal_returns = signal_returns,
    .decode = vs_decode_aarch64,
    .call_lengths = {4},
};
