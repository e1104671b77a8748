#include "vstack/arch/libc_layout.h"

#include <elf.h>

static const struct vs_glibc_layout layouts[] = {
    {
        .machine = EM_X86_64,
        .mutex_count = 4,
        .mutex_owner = 8,
        .mutex_users = 12,
        .mutex_kind = 16,
        .rwlock_writer = 24,
        .semaphore_waiters = 4,
        .semaphore_shared = 8,
        .semaphore_empty = 0,
        .thread_id = 0x2d0,
        .reads_own_id = {{7, {0x8b, 0x04, 0x25, 0xd0, 0x02, 0, 0}, {0, 0x38}}}, /* mov %fs:0x2d0, REG */
        .any_call = {7, {0x4c, 0x8b, 0x4c, 0x24, 0x08, 0x0f, 0x05}, {0}},       /* mov 8(%rsp), %r9; syscall */
    },
    {
        .machine = EM_386,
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
    },
    {
        .machine = EM_AARCH64,
        .mutex_count = 4,
        .mutex_owner = 8,
        .mutex_users = 12,
        .mutex_kind = 16,
        .rwlock_writer = 24,
        .semaphore_waiters = 4,
        .semaphore_shared = 8,
        .semaphore_empty = 0,
        .thread_id = 0xd0,
        .reads_own_id = {{4, {0x40, 0xd0, 0x3b, 0xd5}, {0x1f}}},          /* mrs REG, tpidr_el0 */
        .any_call = {8, {0xe6, 0x03, 0x07, 0xaa, 0x01, 0, 0, 0xd4}, {0}}, /* mov x6, x7; svc 0 */
    },
};

const struct vs_glibc_era vs_glibc_eras[] = {
    {.first = 43, .last = UINT8_MAX, .barrier_word = VS_GLIBC_BARRIER_ROUND, .phased = true, .joins_on_state = true},
    {.first = 25, .last = 42, .barrier_word = VS_GLIBC_BARRIER_ROUND, .phased = true},
    {.first = 23, .last = 24, .barrier_word = VS_GLIBC_BARRIER_ROUND},
    {.first = 5, .last = 22, .barrier_word = 0},
    {.last = 0},
};

const struct vs_glibc_condvar vs_glibc_condvars[] = {
    {.words = 40, .group_refs = true, .last_seen = 40}, /* from 2.25 */
    {.words = 32, .last_seen = UINT8_MAX},              /* from 2.41, and Debian's updates of older ones */
    {.words = 40, .last_seen = 40},                     /* Red Hat's updates */
    {.words = 0},
};

const struct vs_glibc_layout *vs_glibc_layout(const struct vs_arch *arch)
{
    for (size_t i = 0; arch && i < VS_COUNT(layouts); i++)
        if (layouts[i].machine == arch->machine)
            return &layouts[i];
    return NULL;
}
