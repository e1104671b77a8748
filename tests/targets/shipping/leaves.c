/* Threads that sleep or spin where arm64 keeps a return address in a register. Each is named after its function. */
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static

static int never;
static volatile int after; /* written after a call, which keeps that from becoming a jump */

#define SLEEP_IN_LEAF() syscall(SYS_futex, &never, FUTEX_WAIT, 0, NULL)

FRAME void one_call(void)
{
    SLEEP_IN_LEAF(); /* the only call */
    after = 1;
}

FRAME void two_calls(void)
{
    if (never)
        SLEEP_IN_LEAF();
    after = 1;
    SLEEP_IN_LEAF(); /* the second call */
    after = 2;
}

FRAME void by_pointer(void)
{
    SLEEP_IN_LEAF();
    after = 1;
}

FRAME void large_frame(void)
{
    volatile char buffer[20000];
    buffer[never] = 0;
    SLEEP_IN_LEAF();
    after = buffer[0] != 0;
}

FRAME void handler(int number)
{
    one_call();
    after = number;
}

FRAME void signalled(void)
{
    raise(SIGUSR1);
    after = 1;
}

FRAME void spinning(void)
{
    while (!*(volatile int *)&never)
        continue;
}

#define THREAD(name, call) \
    FRAME void *run_##name(void *unused) \
    { \
        prctl(PR_SET_NAME, #name); \
        call; \
        after = 1; \
        return unused; \
    }
THREAD(one_call, one_call())
THREAD(two_calls, two_calls())
THREAD(by_pointer, (*(void (*volatile[])(void)){by_pointer})())
THREAD(large_frame, large_frame())
THREAD(signalled, signalled())
THREAD(spinning, spinning())

int main(int count, char **words)
{
    (void)words;
    void *(*const sleepers[])(void *) = {run_one_call, run_two_calls, run_by_pointer, run_large_frame, run_signalled};
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    signal(SIGUSR1, handler);
    pthread_t thread;
    for (size_t i = 0; i < sizeof sleepers / sizeof *sleepers; i++)
        pthread_create(&thread, NULL, count > 1 && !i ? run_spinning : sleepers[i], NULL);
    puts("ready");
    fflush(stdout);
    return pthread_join(thread, NULL);
}
