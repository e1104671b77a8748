/* Locks in memory whose waits look endless and are not, and endless ones whose threads keep waking. */
#include "scene.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/time.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static sem_t requests;

static void lock(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
}

static void serve(void *unused)
{
    (void)unused;
    while (sem_wait(&requests) == 0) {
        usleep(10000);
        pthread_mutex_unlock(&first);
    }
}

/* The main thread waits for each reply by locking a mutex that it holds, and that the server unlocks. */
static void handed_over(const char *variant)
{
    (void)variant;
    sem_init(&requests, 0, 0);
    block("server", serve, NULL);
    lock(&first);
    for (say_ready();; lock(&first))
        sem_post(&requests);
}

static void tick(int signal)
{
    (void)signal;
}

static void cross(void *unused)
{
    (void)unused;
    lock(&second);
    lock(&first);
}

/* An interval timer wakes the main thread, which waits for "other" in a "cycle", for an "orphan", or for "itself". */
static void ticking(const char *variant)
{
    struct timeval period = {0, 50000};
    lock(&first);
    if (same(variant, "cycle")) {
        block("other", cross, NULL);
    } else if (same(variant, "orphan")) {
        pthread_t owner;
        launch(&owner, "owner", lock, &second);
        pthread_join(owner, NULL);
    }
    signal(SIGALRM, tick);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
    say_ready();
    lock(same(variant, "itself") ? &first : &second);
}

static pthread_mutex_t *map_segment(void)
{
    int fd = open("segment", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, 4096) == 0);
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(page != MAP_FAILED);
    close(fd);
    return page;
}

/* Takes the mutex in the file "segment", and leaves that "mapped" or "unmapped". */
static void hold(const char *variant)
{
    pthread_mutex_t *mutex = map_segment();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    lock(mutex);
    if (same(variant, "unmapped"))
        munmap(mutex, 4096);
}

static void want(const char *variant)
{
    (void)variant;
    pthread_mutex_t *mutex = map_segment();
    say_ready();
    lock(mutex);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"handed-over", handed_over}, {"ticking", ticking}, {"hold", hold}, {"want", want}};
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
