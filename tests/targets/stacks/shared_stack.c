/* Computes on a stack in shared memory, below a buffer that it never fills. */
#include "stacks.h"

#include <sys/mman.h>
#include <ucontext.h>

enum {
    STACK_SIZE = 1 << 20
};

static KEPT void compute(void)
{
    char buffer[40 << 10];
    char *volatile first = buffer;
    *first = 0;
    check(write(STDOUT_FILENO, "ready\n", 6) == 6, "write");
    for (;;)
        ++*first;
}

int main(void)
{
    ucontext_t context;
    check(getcontext(&context) == 0, "getcontext");
    context.uc_stack.ss_sp = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    context.uc_stack.ss_size = STACK_SIZE;
    check(context.uc_stack.ss_sp != MAP_FAILED, "mmap");
    makecontext(&context, compute, 0);
    return setcontext(&context);
}
