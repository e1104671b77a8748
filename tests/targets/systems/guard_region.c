/* guard_region FRAME-SIZE: a thread overflows into a guard that is part of its stack's mapping, and its handler sleeps.
 * `ready` gives the depth of the recursion, or 0 if the kernel has no such guards. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    INSTALL_GUARD = 102,
    PART = 1 << 17 /* the size of the handler's stack, of the guard above it, and of the thread's stack above that */
};

static char *area;
static size_t frame_size;
static volatile int depth;

static void on_overflow(int number)
{
    dprintf(STDOUT_FILENO, "ready %d\n", depth);
    while (number)
        pause();
}

static __attribute__((noinline)) void sink(void)
{
    depth++;
    volatile char *ballast = __builtin_alloca(frame_size);
    ballast[0] = 1;
    if (ballast[0])
        sink();
    ballast[0] = 0;
}

static void *overflow(void *unused)
{
    prctl(PR_SET_NAME, "overflow");
    sigaltstack(&(stack_t){.ss_sp = area, .ss_size = PART}, NULL);
    sink();
    return unused;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    frame_size = strtoul(argv[argc - 1], NULL, 10);
    area = mmap(NULL, (size_t)4 * PART, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (madvise(area + PART, PART, INSTALL_GUARD) != 0)
        on_overflow(SIGSEGV);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, area + (size_t)2 * PART, (size_t)2 * PART);
    pthread_t thread;
    return pthread_create(&thread, &attributes, overflow, NULL) ?: pthread_join(thread, NULL);
}
