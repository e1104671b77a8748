/* Stalls that come and go, again and again. Each has waiters of its own, which start only once the lock is taken. */
#include "scene.h"

#include <sys/file.h>
#include <sys/wait.h>

enum {
    WAITERS = 3,
    CALM_US = 400000,
    STALL_US = 800000
};

static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static void rehash(void)
{
    CHECK(usleep(STALL_US) == 0);
}

static void take_table(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&table);
    pthread_mutex_unlock(&table);
}

/* It never sleeps for long, so the scheduler cannot tell how long it has waited. */
static void keep_trying(void *unused)
{
    for ((void)unused;;) {
        struct timespec limit;
        clock_gettime(CLOCK_REALTIME, &limit);
        limit.tv_sec++;
        pthread_mutex_timedlock(&table, &limit);
    }
}

static void stall_threads(void *unused)
{
    pthread_t waiters[WAITERS];
    for ((void)unused;;) {
        usleep(CALM_US);
        pthread_mutex_lock(&table);
        for (int i = 0; i < WAITERS; i++)
            launch(&waiters[i], "waiter", take_table, NULL);
        rehash();
        pthread_mutex_unlock(&table);
        for (int i = 0; i < WAITERS; i++)
            pthread_join(waiters[i], NULL);
    }
}

static void stall_children(void *unused)
{
    int file = open("lock", O_RDWR | O_CREAT, 0600);
    for ((void)unused;;) {
        usleep(CALM_US);
        CHECK(flock(file, LOCK_EX) == 0);
        for (int i = 0; i < WAITERS; i++)
            if (!fork_as("waiter"))
                _exit(close(file) || flock(open("lock", O_RDWR), LOCK_EX));
        rehash();
        CHECK(flock(file, LOCK_UN) == 0);
        while (wait(NULL) > 0)
            continue;
    }
}

static void recurring(const char *variant)
{
    block("holder", same(variant, "children") ? stall_children : stall_threads, NULL);
}

static void retrying(const char *variant)
{
    (void)variant;
    pthread_mutex_lock(&table);
    for (int i = 0; i < WAITERS; i++)
        block("waiter", keep_trying, NULL);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"recurring", recurring}, {"retrying", retrying}};
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
