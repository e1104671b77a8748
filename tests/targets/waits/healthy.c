/*
 * Busy programs that never deadlock, though their waits and owners, read at different times, show cycles and dead
 * owners. Each workload runs in a process of its own, a child of this one. The variant picks one; the default is all.
 */
#include "scene.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

static void dawdle(void)
{
    usleep(30);
}

static void crowd(int count, void (*act)(void *), void *argument)
{
    pthread_t thread;
    while (count--)
        launch(&thread, "worker", act, argument);
}

static void pass(void *mutex)
{
    if (pthread_mutex_lock(mutex) == EOWNERDEAD)
        pthread_mutex_consistent(mutex);
    dawdle();
    pthread_mutex_unlock(mutex);
}

static void keep_passing(void *mutex)
{
    for (;; dawdle())
        pass(mutex);
}

static void alternate(void *unused)
{
    (void)unused;
    for (int turn = 0;; turn = !turn)
        pass(&locks[turn]);
}

/* Each waits in turn for the lock that another has just taken. */
static void swap_locks(void)
{
    crowd(6, alternate, NULL);
}

static void mix(void *log)
{
    for (unsigned turn = 0;; turn++) {
        (turn % 3 ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table);
        dawdle();
        pthread_rwlock_unlock(&table);
        flockfile(log);
        pass(&locks[0]);
        funlockfile(log);
    }
}

static void mix_kinds(void)
{
    crowd(6, mix, fopen("/dev/null", "w"));
}

static void spawn_and_join(void *mutex)
{
    for (pthread_t thread;; pthread_join(thread, NULL)) {
        pass(mutex);
        launch(&thread, "brief", pass, mutex);
    }
}

/* The owner that a waiter saw is soon gone. */
static void brief_threads(void)
{
    crowd(4, spawn_and_join, &locks[0]);
}

static pthread_mutex_t *shared_mutex(int robustness)
{
    pthread_mutex_t *mutex = shared_page();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, robustness);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
    return mutex;
}

/* The same with processes; they die holding a second mutex, which is robust. */
static void brief_processes(void)
{
    pthread_mutex_t *plain = shared_mutex(PTHREAD_MUTEX_STALLED), *robust = shared_mutex(PTHREAD_MUTEX_ROBUST);
    crowd(2, keep_passing, plain);
    crowd(2, keep_passing, robust);
    for (;; wait(NULL))
        if (!fork_as("brief")) {
            pass(plain);
            if (pthread_mutex_lock(robust) == EOWNERDEAD)
                pthread_mutex_consistent(robust);
            _exit(0);
        }
}

/* As fork handlers do, it forks under a lock that both sides then release. */
static void fork_under_lock(void)
{
    for (;; wait(NULL)) {
        pthread_t thread;
        pthread_mutex_lock(&locks[0]);
        pid_t child = fork_as("brief");
        if (!child) {
            launch(&thread, "waiter", pass, &locks[0]);
            usleep(50000);
        }
        pthread_mutex_unlock(&locks[0]);
        if (!child)
            _exit(pthread_join(thread, NULL));
    }
}

static void volley(int in, int out, int serves)
{
    char ball = 0;
    while ((serves-- > 0 || read(in, &ball, 1) == 1) && (dawdle(), write(out, &ball, 1) == 1))
        serves = 0;
}

/* Each of two processes is mostly found reading from the other. */
static void pipe_volley(void)
{
    int there[2], back[2];
    CHECK(pipe(there) == 0 && pipe(back) == 0);
    int other = !fork_as("other");
    close(there[other]);
    close(back[!other]);
    volley(other ? there[0] : back[0], other ? back[1] : there[1], other);
}

static void socket_volley(void)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    int other = !fork_as("other");
    close(ends[!other]);
    volley(ends[other], ends[other], other);
}

static void swap_files(void)
{
    int turn = !fork_as("other");
    int files[] = {open("first", O_RDWR | O_CREAT, 0600), open("second", O_RDWR | O_CREAT, 0600)};
    for (unsigned count = 0; flock(files[turn], LOCK_EX) == 0; turn = ++count % 3 == 0) {
        dawdle();
        flock(files[turn], LOCK_UN);
    }
}

static void practise(const char *variant)
{
    static const struct workload {
        const char *name;
        void (*run)(void);
    } workloads[] = {
        {"swap-locks", swap_locks},           {"mix-kinds", mix_kinds},
        {"brief-threads", brief_threads},     {"brief-processes", brief_processes},
        {"fork-under-lock", fork_under_lock}, {"pipe-volley", pipe_volley},
        {"socket-volley", socket_volley},     {"swap-files", swap_files},
    };
    for (const struct workload *workload = workloads; workload < workloads + COUNT(workloads); workload++)
        if ((!*variant || same(variant, workload->name)) && !fork_as(workload->name)) {
            workload->run();
            rest();
        }
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"practise", practise}};
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
