/* Spends its time in the kernel, clearing a buffer. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static char buffer[1 << 20];

__attribute__((noinline, noclone)) static void churn(int fd)
{
    while (read(fd, buffer, sizeof buffer) > 0)
        continue;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    churn(open("/dev/zero", O_RDONLY));
    return 1;
}
