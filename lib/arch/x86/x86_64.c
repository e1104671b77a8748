/* The registers, system calls, signal frames and glibc of x86-64. */
#include "arch/tables.h"
#include "decode.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>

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

/* ptrace's registers begin with those that the kernel saves. */
#define PT_REGS .pc = 16, .slot = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0}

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
    .thread_id = 0x2d0,
    .robust_list = 0x2e0,
    .reads_own_id = {{7, {0x8b, 0x04, 0x25, 0xd0, 0x02, 0, 0}, {0, 0x38}}}, /* mov %fs:0x2d0, REG */
    .any_call = {7, {0x4c, 0x8b, 0x4c, 0x24, 0x08, 0x0f, 0x05}, {0}},       /* mov 8(%rsp), %r9; syscall */
};

/* The number is gone from rax, but a wrapper mostly loads it just before. The instruction leaves pc in rcx. */
static bool syscall_before(const uint8_t *code, const struct vs_regs *regs, int64_t *number)
{
    enum {
        MOV_EAX = 0xb8
    };
    static const uint8_t syscall[] = {0x0f, 0x05}, clear_eax[] = {0x31, 0xc0};
    const uint8_t *call = code + VS_SYSCALL_SITE_SIZE - sizeof syscall;
    if (memcmp(call, syscall, sizeof syscall) != 0 || regs->value[RCX] != regs->pc)
        return false;
    uint32_t constant;
    memcpy(&constant, call - sizeof constant, sizeof constant);
    if (memcmp(call - sizeof clear_eax, clear_eax, sizeof clear_eax) == 0)
        *number = 0;
    else if (*(call - sizeof constant - 1) == MOV_EAX && constant <= UINT16_MAX)
        *number = constant;
    return true;
}

/* An operand of 32 bits gives the address itself, or counts from the instruction's end, before which may lie a constant
 * of 1 or 4 bytes. */
static const uint8_t *find_last_use(const uint8_t *code, size_t size, uint64_t address, uint64_t variable)
{
    enum {
        MODRM_FORM = 0xc7,
        RIP_RELATIVE = 5
    };
    int32_t operand;
    for (size_t end = size; end > sizeof operand; end--) {
        const uint8_t *at = code + end - sizeof operand;
        memcpy(&operand, at, sizeof operand);
        uint64_t constant_size = variable - (address + end + (uint64_t)operand);
        if ((uint32_t)operand == variable ||
            ((at[-1] & MODRM_FORM) == RIP_RELATIVE && (constant_size <= 1 || constant_size == 4)))
            return at;
    }
    return NULL;
}

const struct vs_arch vs_arch_x86_64 = {
    .name = "x86_64",
    .machine = EM_X86_64,
    .audit = AUDIT_ARCH_X86_64,
    .word_size = 8,
    .compat = &vs_arch_i386,
    .register_count = REGISTERS,
    .sp = RSP,
    .fp = RBP,
    .link = VS_NO_REGISTER,
    .goroutine = R14,
    .preserved = VS_BIT(RBX) | VS_BIT(RBP) | VS_BIT(R12) | VS_BIT(R13) | VS_BIT(R14) | VS_BIT(R15),
    .address_mask = UINT64_MAX,
    .red_zone = 128,
    .syscall_args = {RDI, RSI, RDX, R10, R8, R9},
    .syscall_entry_prefix = "__x64_sys_",
    .thread_exits = {{4, {0xb0, 60, 0x0f, 0x05}, {0}}, {7, {0xb8, 60, 0, 0, 0, 0x0f, 0x05}, {0}}},
    .syscall_before = syscall_before,
    .perf_register_mask = 0xff01ff, /* ax bx cx dx si di bp sp ip, r8 to r15 */
    .perf_layout = {.pc = 8, .slot = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16}},
    .entry = {{PT_REGS}, .syscall = 15, .first_argument = 14},
    .regset = {PT_REGS},
    .regset_words = 27,
    .regset_syscall = 15,
    .regset_result = 10,
    .regset_thread_pointer = 21,
    .restarts_after_stop = true,
    .signal_returns = signal_returns,
    .signal_frame =
        {.siginfo = 264, .fault_address = 22, .flags = 17, .trap = 20, .page_fault = 14, .resume_flag = 1 << 16},
    .decode = vs_decode_x86_64,
    .call_lengths = {5, 2, 3, 6, 4, 7},
    .find_last_use = find_last_use,
    .spin_hint = {.length = 2, .bytes = {0xf3, 0x90}}, /* pause */
    .glibc = &glibc,
    .hotspot = &(const struct vs_hotspot_layout){-8, -7, R13, .zgc_shift = 0},
};
