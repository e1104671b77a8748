/*
 * crowd COUNT [runner]: COUNT threads asleep in settle(), each at the end of a path of calls that no other shares.
 *
 * A runner is one more thread, which never sleeps. It then prints "ready TID", and answers each line on stdin with the
 * longest pause that the runner felt since the last, in nanoseconds.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    TURNS = 20,
    NOTICEABLE_NS = 2000
};

static pthread_barrier_t assembled;
static atomic_long longest_pause, laps;
static pid_t runner_tid;

__attribute__((noinline)) static void settle(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_barrier_wait(&assembled);
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&never, &mutex);
}

static void (*const turns[2])(uintptr_t route, int remaining);

#define TURN(name) \
    __attribute__((noinline)) static void name(uintptr_t route, int remaining) \
    { \
        remaining ? turns[route % 2](route / 2, remaining - 1) : settle(); \
    }
TURN(go_north)
TURN(go_east)
static void (*const turns[2])(uintptr_t route, int remaining) = {go_north, go_east};

static void *walker(void *route)
{
    go_north((uintptr_t)route, TURNS - 1);
    return NULL;
}

static long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static long times_stopped(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* A gap in the clock counts only if the thread was stopped in it; the others are the scheduler's doing. */
static void *runner(void *unused)
{
    runner_tid = gettid();
    pthread_barrier_wait(&assembled);
    for (long before = nanoseconds(), stops = times_stopped();; laps++) {
        long now = nanoseconds();
        if (now - before > NOTICEABLE_NS) {
            long stops_now = times_stopped();
            now = nanoseconds();
            if (stops_now != stops && now - before > longest_pause)
                longest_pause = now - before;
            stops = stops_now;
        }
        before = now;
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    uintptr_t walkers = strtoul(argv[1], NULL, 10), count = walkers + (argc > 2);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_barrier_init(&assembled, NULL, count + 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    for (uintptr_t i = 0; i < count; i++) {
        pthread_t thread;
        int error = pthread_create(&thread, &attributes, i < walkers ? walker : runner, (void *)i);
        if (error) {
            fprintf(stderr, "crowd: cannot start thread %zu: %s\n", (size_t)i, strerror(error));
            return 1;
        }
    }
    pthread_barrier_wait(&assembled);
    dprintf(STDOUT_FILENO, "ready %d\n", runner_tid);
    for (char line[8]; fgets(line, sizeof line, stdin);) {
        for (long lap = laps; runner_tid && laps - lap < 2;)
            usleep(500);
        dprintf(STDOUT_FILENO, "%ld\n", atomic_exchange(&longest_pause, 0));
    }
    return 0;
}
