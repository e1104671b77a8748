/*
 * movers COUNT [FIRST]: that many sleeping threads. On SIGUSR1, half of the twenty from number FIRST on exit, the
 * others go to sleep elsewhere, and the program says "moved".
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static

enum {
    EACH = 10
};

static sem_t arrived, go;

FRAME void sleep_before(void)
{
    sem_post(&arrived);
    sem_wait(&go);
}

FRAME void sleep_after(void)
{
    sem_post(&arrived);
    for (;;)
        pause();
}

FRAME void *leaver(void *unused)
{
    sleep_before();
    return unused;
}

FRAME void *mover(void *unused)
{
    sleep_before();
    sleep_after();
    return unused;
}

FRAME void *stayer(void *unused)
{
    sleep_after();
    return unused;
}

static pthread_t start(const char *name, void *(*body)(void *))
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    if (pthread_create(&thread, &small, body, NULL) != 0)
        exit(1);
    pthread_setname_np(thread, name);
    return thread;
}

static void await(int count)
{
    while (count--)
        sem_wait(&arrived);
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : 0, first = argc > 2 ? atoi(argv[2]) : 0, number;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sem_init(&arrived, 0, 0);
    sem_init(&go, 0, 0);
    pthread_t leavers[EACH];
    for (int i = 0; i < first; i++)
        start("stayer", stayer);
    for (int i = 0; i < EACH; i++) {
        leavers[i] = start("leaver", leaver);
        start("mover", mover);
    }
    for (int i = first + 2 * EACH; i < count; i++)
        start("stayer", stayer);
    await(count);
    dprintf(STDOUT_FILENO, "ready\n");

    sigwait(&signals, &number);
    for (int i = 0; i < 2 * EACH; i++)
        sem_post(&go);
    for (int i = 0; i < EACH; i++)
        pthread_join(leavers[i], NULL);
    await(EACH);
    dprintf(STDOUT_FILENO, "moved\n");
    sleep_after();
}
