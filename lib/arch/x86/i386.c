/* The registers, system calls, signal frames and glibc of 32-bit x86. */
#include "arch/tables.h"
#include "decode.h"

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

static const struct vs_glibc_layout glibc = {
    .mutex_count = 4,
    .mutex_owner = 8,
    .mutex_users = 16,
    .mutex_kind = 12,
    .rwlock_writer = 28,
    .semaphore_waiters = 12,
    .semaphore_shared = 4,
    .semaphore_empty = 1,
    .thread_id = 0x68,
    .reads_own_id = {{6, {0x65, 0xa1, 0x68, 0, 0, 0}, {0}}, /* mov %gs:0x68, REG */
                     {7, {0x65, 0x8b, 0x05, 0x68, 0, 0, 0}, {0, 0, 0x38}}},
    .any_call = {8, {0x8b, 0x5c, 0x24, 0x18, 0x8b, 0x44, 0x24, 0x14}, {0}}, /* ebx and eax from the stack */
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
    .goroutine = VS_NO_REGISTER,
    .preserved = VS_BIT(EBX) | VS_BIT(EBP) | VS_BIT(ESI) | VS_BIT(EDI),
    .address_mask = UINT32_MAX,
    .syscall_args = {EBX, ECX, EDX, ESI, EDI, EBP},
    .thread_exits = {{3, {0x40, 0xcd, 0x80}, {0}}, {7, {0xb8, 1, 0, 0, 0, 0xcd, 0x80}, {0}}},
    .perf_layout = {.pc = 8, .slot = {0, 2, 3, 1, 7, 6, 4, 5}},
    .entry = {{.pc = 16, .slot = {10, 11, 12, 5, 19, 4, 13, 14}}, .syscall = 15, .first_argument = 5},
    .regset = {.pc = 12, .slot = {6, 1, 2, 0, 15, 5, 3, 4}},
    .regset_words = 17,
    .regset_syscall = 11,
    .regset_result = 6,
    .regset_thread_pointer = -1,
    .restarts_after_stop = true,
    .tls_note = NT_386_TLS,
    .tls_note_word = 1, /* the base of the first struct user_desc, which the C library fills */
    .signal_returns = signal_returns,
    .signal_frame =
        {.siginfo = -148, .fault_address = 21, .flags = 16, .trap = 12, .page_fault = 14, .resume_flag = 1 << 16},
    .decode = vs_decode_i386,
    .call_lengths = {5, 2, 3, 6, 4, 7},
    .spin_hint = {.length = 2, .bytes = {0xf3, 0x90}}, /* pause */
    .glibc = &glibc,
};
