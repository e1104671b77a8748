/* crowd THREADS DEPTH MIB: holds that much memory, two threads in a deadlock, and threads whose stacks are deep, full
 * of inlined calls, and all different. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define INLINED static inline __attribute__((always_inline))

static pthread_barrier_t arrived, both_hold;
static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static int levels;

static void dig(int level, uintptr_t route);

INLINED void fourth(int level, uintptr_t route)
{
    if (route & 1) {
        dig(level, route >> 1);
        __asm__ volatile("nop");
    } else {
        dig(level, route >> 1);
        __asm__ volatile("nop; nop");
    }
}

INLINED void third(int level, uintptr_t route)
{
    fourth(level, route);
}

INLINED void second(int level, uintptr_t route)
{
    third(level, route);
}

INLINED void first(int level, uintptr_t route)
{
    second(level, route);
}

__attribute__((noinline)) static void dig(int level, uintptr_t route)
{
    if (level < levels) {
        first(level + 1, route);
        return;
    }
    pthread_barrier_wait(&arrived);
    pause();
}

static void *digger(void *route)
{
    dig(0, (uintptr_t)route);
    return NULL;
}

static void *locker(void *side)
{
    pthread_mutex_lock(&locks[side != NULL]);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&locks[side == NULL]);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    uintptr_t count = strtoul(argv[1], NULL, 10);
    levels = atoi(argv[2]);
    size_t ballast = strtoul(argv[3], NULL, 10) << 20;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    if (ballast && mmap(NULL, ballast, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        return 1;

    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_barrier_init(&both_hold, NULL, 3);
    pthread_barrier_init(&arrived, NULL, count + 1);
    pthread_create(&thread, &attributes, locker, NULL);
    pthread_create(&thread, &attributes, locker, locks);
    for (uintptr_t i = 0; i < count; i++)
        if (pthread_create(&thread, &attributes, digger, (void *)i) != 0)
            return 1;
    pthread_barrier_wait(&both_hold);
    pthread_barrier_wait(&arrived);
    puts("ready");
    fflush(stdout);
    pause();
}
