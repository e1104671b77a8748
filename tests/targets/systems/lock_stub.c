/* Sleeps below a stub that is jumped to and jumps back, with a table that works its caller out from the pc. Up to 2.19,
 * glibc waits for a lock in this way. With an argument, the stub jumps elsewhere than its table says. x86-64 only. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

void take_lock(void), take_lock_falsely(void), doze(void);

/* The escape says: the return address is the pc plus a signed byte. */
#define WITH_STUB(name, jumps_to) \
    __asm__(".text\n .type " name ", @function\n" name ":\n .cfi_startproc\n" \
            " push %rbx\n .cfi_adjust_cfa_offset 8\n .cfi_offset %rbx, -16\n jmp 2f\n" \
            "1: pop %rbx\n .cfi_adjust_cfa_offset -8\n ret\n .cfi_endproc\n .size " name ", . - " name "\n" \
            ".type " name "_stub, @function\n" name "_stub:\n" \
            "2: .cfi_startproc simple\n .cfi_def_cfa %rsp, 0\n add $-128, %rsp\n .cfi_def_cfa_offset 128\n" \
            " .cfi_escape 0x16, 16, 2, 0x80, 0x80 - 11\n call doze\n sub $-128, %rsp\n jmp " jumps_to "\n" \
            " .cfi_endproc\n .size " name "_stub, . - " name "_stub\n")

WITH_STUB("take_lock", "1b");
WITH_STUB("take_lock_falsely", "2b");

__attribute__((used)) void doze(void)
{
    puts("ready");
    while (fflush(stdout) == 0)
        pause();
}

int main(int argc, __attribute__((unused)) char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (argc > 1)
        take_lock_falsely();
    take_lock();
    return 0;
}
