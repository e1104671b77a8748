// Locks that record no owner, and pools that look like them. With -DABSEIL, also Abseil's mutex.
#include "scene.h"

#include <condition_variable>
#include <mutex>
#include <netinet/in.h>
#include <poll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/wait.h>
#ifdef ABSEIL
#include <absl/synchronization/mutex.h>
#endif

#define FRAME __attribute__((noinline, noclone))

static FRAME void fetch()
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0 && read(ends[0], &byte, 1) == 1);
}

static void holder_and_waiters(void (*act)(void *), void *argument)
{
    block(
        "bystander", [](void *) { fetch(); }, nullptr);
    block("holder", act, argument);
    for (int i = 0; i < 3; i++)
        block("waiter", act, argument);
}

struct Gate {
    std::mutex guard;
    std::condition_variable opened;
    bool open = true;

    // The same code under two names.
    FRAME void lock()
    {
        std::unique_lock<std::mutex> inside(guard);
        opened.wait(inside, [this] { return open; });
        open = false;
    }
    FRAME void next_job(int &jobs)
    {
        std::unique_lock<std::mutex> inside(guard);
        opened.wait(inside, [this] { return open; });
        open = false;
        jobs++;
    }
};

static void update(void *gate)
{
    static_cast<Gate *>(gate)->lock();
    fetch();
    rest();
}

static void work(void *gate)
{
    for (int jobs = 0;; fetch())
        static_cast<Gate *>(gate)->next_job(jobs);
}

static void condvar(const char *variant)
{
    holder_and_waiters(same(variant, "pool") ? work : update, new Gate);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct pollfd listener;

static void take_turns(void *by_poll)
{
    for (;;) {
        pthread_mutex_lock(&mutex);
        CHECK((by_poll ? poll(&listener, 1, -1) : accept(listener.fd, nullptr, nullptr)) >= 0);
        pthread_mutex_unlock(&mutex);
    }
}

static void report(void *)
{
    pthread_mutex_lock(&mutex);
    rest();
}

// In the variant "others", those who queue want the mutex for something else than to accept.
static void accept_mutex(const char *variant)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    listener = {socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0};
    CHECK(bind(listener.fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener.fd, 1) == 0);
    void *by_poll = same(variant, "poll") ? &listener : nullptr;
    block("holder", take_turns, by_poll);
    for (int i = 0; i < 3; i++)
        block("waiter", same(variant, "others") ? report : take_turns, by_poll);
}

static void retry(void *)
{
    for (struct timespec limit;;) {
        clock_gettime(CLOCK_REALTIME, &limit);
        limit.tv_sec += (limit.tv_nsec + 200000000) / 1000000000;
        limit.tv_nsec = (limit.tv_nsec + 200000000) % 1000000000;
        pthread_mutex_timedlock(&mutex, &limit);
    }
}

static void timer(const char *)
{
    block("holder", report, nullptr);
    for (int i = 0; i < 3; i++)
        block("waiter", retry, nullptr);
}

// The set outlives its processes, so the test runs this in an IPC namespace of its own.
static void semaphore(const char *variant)
{
    int set = semget(IPC_PRIVATE, 1, 0600);
    struct sembuf take = {0, -1, (short)(same(variant, "jobs") ? 0 : SEM_UNDO)};
    CHECK(set >= 0 && semctl(set, 0, SETVAL, 1) == 0);
    for (const char *name : {"holder", "waiter", "waiter", "waiter"}) {
        pid_t child = fork_as(name);
        if (!child) {
            CHECK(semop(set, &take, 1) == 0);
            rest();
        }
        await_blocked(child);
    }
}

// What can be seen of a PostgreSQL whose memory cannot be made sense of: one function, and the titles.
extern "C" FRAME void ProcSleep()
{
    struct pollfd latch = {STDOUT_FILENO, 0, 0};
    CHECK(poll(&latch, 1, -1) == 0);
}

static void backend(const char *name)
{
    take_the_stage(name);
    CHECK(raise(SIGSTOP) == 0);
    same(name, "waiter") ? ProcSleep() : rest();
}

static void titles(const char *)
{
    static const char *const backends[][2] = {{"bystander", "postgres: shop idle"},
                                              {"holder", "postgres: shop idle in transaction"},
                                              {"waiter", "postgres: shop SELECT waiting"},
                                              {"waiter", "postgres: shop SELECT waiting"},
                                              {"waiter", "postgres: shop SELECT waiting"}};
    for (auto &each : backends) {
        pid_t child = fork();
        if (!child)
            CHECK(execl("/proc/self/exe", each[1], "backend", each[0], nullptr) == 0);
        CHECK(waitpid(child, nullptr, WUNTRACED) == child && kill(child, SIGCONT) == 0);
    }
}

#ifdef ABSEIL
static void lock_abseil(void *lock)
{
    absl::MutexLock held(static_cast<absl::Mutex *>(lock));
    fetch();
}

static void await_job(void *lock)
{
    static bool has_job;
    absl::MutexLock held(static_cast<absl::Mutex *>(lock), absl::Condition(&has_job));
    fetch();
}
#endif

int main(int, char **argv)
{
    static const struct scene scenes[] = {
        {"condvar", condvar},
        {"accept-mutex", accept_mutex},
        {"timer", timer},
        {"titles", titles},
        {"backend", backend},
        {"semaphore", semaphore},
#ifdef ABSEIL
        {"abseil",
         [](const char *variant) {
             holder_and_waiters(same(variant, "pool") ? await_job : lock_abseil, new absl::Mutex);
         }},
#endif
    };
    return run_scene(scenes, COUNT(scenes), argv);
}
