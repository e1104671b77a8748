/* Which system call a sampled thread is in. */
#include "vstack/capture/perf.h"

#include <elf.h>
#include <string.h>

/* The number is gone from rax, but a wrapper mostly loads it just before. The instruction leaves pc in rcx. */
static bool x86_64_site(const uint8_t *code, const struct vs_regs *regs, int64_t *number)
{
    enum {
        RCX = 2,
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

static bool arm64_site(const uint8_t *code, const struct vs_regs *regs, int64_t *number)
{
    static const uint8_t svc[] = {0x01, 0x00, 0x00, 0xd4};
    if (memcmp(code + VS_SYSCALL_SITE_SIZE - sizeof svc, svc, sizeof svc) != 0)
        return false;
    *number = regs->value[8] <= UINT16_MAX ? (int64_t)regs->value[8] : -1;
    return true;
}

bool vs_syscall_site(const struct vs_arch *arch, const uint8_t *code, const struct vs_regs *regs, int64_t *number)
{
    *number = -1;
    if (arch->machine == EM_X86_64)
        return x86_64_site(code, regs, number);
    return arch->machine == EM_AARCH64 && arm64_site(code, regs, number);
}
