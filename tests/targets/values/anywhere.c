/*
 * Threads that a signal has interrupted at any instruction of a few short functions, prologues and epilogues included.
 * Each parameter's value ends in digits of its own, and all of one call begin alike.
 */
#include "values.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

enum {
    THREADS = 300
};

static sem_t interrupted;

KEPT long leaf(long ends_11, long ends_12)
{
    NEED(ends_11);
    return ends_12 * 7 + sink;
}

KEPT long spill(long ends_21, long ends_22, long ends_23, long ends_24, long ends_25, long ends_26, long ends_27)
{
    volatile char room[64];
    room[zero] = (char)leaf(ends_21 - 10, ends_22 - 10);
    NEED(ends_23), NEED(ends_24), NEED(ends_25);
    return leaf(ends_26 - 15, ends_27 - 15) + room[zero];
}

KEPT long outer(long ends_31)
{
    long base = ends_31 - 10;
    return spill(base, base + 1, base + 2, base + 3, base + 4, base + 5, base + 6) + 1;
}

static void stay(int signal)
{
    (void)signal;
    sem_post(&interrupted);
    sleep_for_good();
}

static void *work(void *unused)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1, ._sigev_un._tid = gettid()};
    check(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0, "timer_create");
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000}, NULL);
    for (long round = 1; !zero; round++)
        outer(round * 100 + 31);
    return unused;
}

int main(void)
{
    sem_init(&interrupted, 0, 0);
    signal(SIGUSR1, stay);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        check(pthread_create(&thread, NULL, work, NULL) == 0, "pthread_create");
        sem_wait(&interrupted);
    }
    say_ready();
    sleep_for_good();
}
