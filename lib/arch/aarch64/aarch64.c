/* The registers, system calls, signal frames and glibc of arm64. */
#include "arch/tables.h"
#include "decode.h"

#include <elf.h>
#include <errno.h>
#include <linux/audit.h>
#include <string.h>

enum {
    X8 = 8,
    X19 = 19,
    X22 = 22,
    X28 = 28,
    FP,
    LR,
    SP,
    REGISTERS
};

/* ptrace, perf and signal frames all hold x0 to x30, sp and pc in that order. */
#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
#define IN_ORDER .pc = REGISTERS, .slot = {EIGHT_FROM(0), EIGHT_FROM(8), EIGHT_FROM(16), EIGHT_FROM(24)}
static const struct vs_reg_layout interrupted = {IN_ORDER};

/* mov x8, #139; svc #0. The registers follow the siginfo, the head of the ucontext and the fault address. */
static const struct vs_signal_return signal_returns[] = {
    {{0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}, 8, 128 + 176 + 8, &interrupted},
    {.length = 0},
};

static const struct vs_glibc_layout glibc = {
    .mutex_count = 4,
    .mutex_owner = 8,
    .mutex_users = 12,
    .mutex_kind = 16,
    .rwlock_writer = 24,
    .old_rwlock_aligned = true,
    .semaphore_waiters = 4,
    .semaphore_shared = 8,
    .semaphore_empty = 0,
    .thread_id = 0xd0,
    .robust_list = 0xe0,
    .below_thread_pointer = true,
    .reads_own_id = {{4, {0x40, 0xd0, 0x3b, 0xd5}, {0x1f}}},          /* mrs REG, tpidr_el0 */
    .any_call = {8, {0xe6, 0x03, 0x07, 0xaa, 0x01, 0, 0, 0xd4}, {0}}, /* mov x6, x7; svc 0 */
};

static const uint32_t svc = 0xd4000001;

static bool syscall_before(const uint8_t *code, const struct vs_regs *regs, int64_t *number)
{
    if (memcmp(code + VS_SYSCALL_SITE_SIZE - sizeof svc, &svc, sizeof svc) != 0)
        return false;
    *number = regs->value[X8] <= UINT16_MAX ? (int64_t)regs->value[X8] : -1;
    return true;
}

/* To restart a call the kernel has stepped back to the instruction, and nothing else tells that the thread was in one.
 */
static uint64_t core_sleep_pc(const struct vs_regs *regs, int64_t result, const struct vs_memory *code)
{
    uint64_t instruction, pc = regs->pc + (result == -EINTR ? 0 : sizeof svc);
    return vs_memory_word(code, pc - sizeof svc, sizeof svc, &instruction) && instruction == svc ? pc : 0;
}

const struct vs_arch vs_arch_aarch64 = {
    .name = "aarch64",
    .machine = EM_AARCH64,
    .audit = AUDIT_ARCH_AARCH64,
    .word_size = 8,
    .register_count = REGISTERS,
    .sp = SP,
    .fp = FP,
    .link = LR,
    .goroutine = X28,
    .preserved = VS_BIT(LR) - VS_BIT(X19),
    .address_mask = (UINT64_C(1) << 48) - 1, /* code lies higher only where a program asks for that */
    .syscall_args = {0, 1, 2, 3, 4, 5},
    .syscall_entry_prefix = "__arm64_sys_",
    .thread_exits = {{8, {0xa8, 0x0b, 0x80, 0xd2, 0x01, 0, 0, 0xd4}, {0}}},
    .syscall_before = syscall_before,
    .perf_register_mask = (UINT64_C(1) << (REGISTERS + 1)) - 1,
    .perf_layout = {IN_ORDER},
    .entry = {{IN_ORDER}, .syscall = 35, .first_argument = 34},
    .regset = {IN_ORDER},
    .regset_words = 34,
    .regset_syscall = X8,
    .regset_result = 0,
    .regset_thread_pointer = -1,
    .core_sleep_pc = core_sleep_pc,
    .tls_note = NT_ARM_TLS,
    .signal_returns = signal_returns,
    .signal_frame = {.siginfo = -(128 + 176 + 8), .fault_address = -1},
    .decode = vs_decode_aarch64,
    .call_lengths = {4},
    .spin_hint = {.length = 4, .bytes = {0xdf, 0x3f, 0x03, 0xd5}}, /* isb */
    .glibc = &glibc,
    .hotspot = &(const struct vs_hotspot_layout){-9, -7, X22, .zgc_shift = 16},
};
