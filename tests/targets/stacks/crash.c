/* crash HOW [ARGUMENT]...: two threads deadlock. When its input ends, a third thread aborts, writes through a null
 * pointer ("write"), calls one ("call") or overflows its stack ("overflow"). */
#include "stacks.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold, all_began;

static KEPT void *take_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold);
    pthread_barrier_wait(&all_began);
    pthread_mutex_lock(&locks[first == locks]);
    return NULL;
}

static volatile int bottomless = 1;

static KEPT void sink(void)
{
    volatile char ballast[256];
    ballast[0] = 0;
    if (bottomless)
        sink();
    (void)ballast[0];
}

static KEPT void *culprit(void *how)
{
    char byte;
    static int *volatile nowhere;
    static void (*volatile nothing)(void);
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
    if (strcmp(how, "write") == 0)
        *nowhere = 1;
    if (strcmp(how, "call") == 0)
        nothing();
    if (strcmp(how, "overflow") == 0)
        sink();
    abort();
}

int main(int argc, char **argv)
{
    pthread_t threads[3];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_barrier_init(&all_began, NULL, 3);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 19);
    pthread_create(&threads[0], &small, take_both, &locks[0]);
    pthread_create(&threads[1], &small, take_both, &locks[1]);
    pthread_create(&threads[2], &small, culprit, argv[argc > 1]);
    pthread_barrier_wait(&all_began);
    check(write(STDOUT_FILENO, "ready\n", 6) == 6, "write");
    pthread_join(threads[0], NULL);
    return 0;
}
