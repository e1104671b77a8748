/* A program with modes. It says "ready", waits for SIGUSR1, does its mode's work, says "done" and waits to be ended.
 * With "now" as its last argument it does only the work, and exits. With "headless" its main thread exits first. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

struct mode {
    const char *name;
    void (*work)(void);
    void (*prepare)(void); /* before the gate */
};

static volatile unsigned long sink; /* a store to it keeps a call from becoming a jump */
static char **words;                /* the arguments after the mode */

static inline long clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline pthread_t start_thread(void *(*body)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL))
        abort();
    return thread;
}

static inline void in_child(const char *name, void (*work)(void))
{
    if (fork() == 0) {
        prctl(PR_SET_NAME, name);
        work();
        _exit(0);
    }
    wait(NULL);
}

static inline void *work_at_gate(void *argument)
{
    const struct mode *mode = argument;
    sigset_t go;
    pthread_sigmask(SIG_BLOCK, NULL, &go);
    dprintf(STDOUT_FILENO, "ready\n");
    while (sigwaitinfo(&go, NULL) < 0)
        continue;
    mode->work();
    dprintf(STDOUT_FILENO, "done\n");
    for (;;)
        pause();
}

static inline int run_mode(int argc, char **argv, const struct mode *mode)
{
    while (mode->name && strcmp(mode->name, argv[1]) != 0)
        mode++;
    words = argv + 2;
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    sigprocmask(SIG_BLOCK, &go, NULL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (mode->prepare)
        mode->prepare();
    pthread_t heir;
    if (strcmp(argv[argc - 1], "headless") == 0 && pthread_create(&heir, NULL, work_at_gate, (void *)mode) == 0)
        pthread_exit(NULL);
    if (strcmp(argv[argc - 1], "now") != 0)
        work_at_gate((void *)mode);
    mode->work();
    return 0;
}
