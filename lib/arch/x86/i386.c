#include "arch/tables.h"

#include <elf.h>
#include <linux/audit.h>

enum {
    EAX,
    ECX,
    EDX,
    EBX,
    ESP,
    EBP,
    ESI,
    EDI,
    REGISTERS
};

/* struct sigcontext */
static const struct vs_reg_layout interrupted = {.pc = 14, .slot = {11, 10, 9, 8, 7, 6, 5, 4}};

/* sigreturn, which first pops the signal's number, and rt_sigreturn. */
static const struct vs_signal_return signal_returns[] = {
    {{0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80}, 8, 4, &interrupted},
    {{0xb8, 0x77, 0, 0, 0, 0xcd, 0x80}, 7, 0, &interrupted},
    {{0xb8, 0xad, 0, 0, 0, 0xcd, 0x80}, 7, 160, &interrupted},
    {.length = 0},
};

const struct vs_arch vs_arch_i386 = {
    .name = "i386",
    .machine = EM_386,
    .audit = AUDIT_ARCH_I386,
    .word_size = 4,
    .register_count = REGISTERS,
    .sp = ESP,
    .fp = EBP,
    .link = VS_NO_REGISTER,
    .preserved = VS_BIT(EBX) | VS_BIT(EBP) | VS_BIT(ESI) | VS_BIT(EDI),
    .address_mask = UINT32_MAX,
    .syscall_args = {EBX, ECX, EDX, ESI, EDI, EBP},
    .regset = {.pc = 12, .slot = {6, 1, 2, 0, 15, 5, 3, 4}},
    .regset_words = 17,
    .regset_syscall = 11,
    .regset_result = 6,
    .regset_thread_pointer = -1,
    .restarts_after_stop = true,
    .signal_returns = signal_returns,
    .decode = vs_decode_i386,
    .call_lengths = {5, 2, 3, 6, 4, 7},
};
