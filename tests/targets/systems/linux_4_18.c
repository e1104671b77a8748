/* linux_4_18 COMMAND...: runs it without the system calls and ptrace requests that came after Linux 4.18. */
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

enum {
    FIRST_NEW_CALL = 424,
    LAST_NEW_CALL = 511,
    GET_SYSCALL_INFO = 0x420e
};

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int failed = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EIO), SCMP_SYS(ptrace), 1,
                                  SCMP_A0(SCMP_CMP_GE, (scmp_datum_t)GET_SYSCALL_INFO));
    for (int number = FIRST_NEW_CALL; number <= LAST_NEW_CALL; number++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), number, 0);
    if (argc > 1 && !failed && seccomp_load(filter) == 0)
        execvp(argv[1], argv + 1);
    return 127;
}
