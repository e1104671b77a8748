/* Threads that wait for locks in memory. */
#include "scene.h"

#include <semaphore.h>
#include <sys/wait.h>
#include <time.h>

pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER, inbox_lock = PTHREAD_MUTEX_INITIALIZER, pair[2];
pthread_mutex_t retaken = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, being_read = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t inbox = PTHREAD_COND_INITIALIZER, used_inbox = PTHREAD_COND_INITIALIZER;
pthread_cond_t signalled = PTHREAD_COND_INITIALIZER;
pthread_once_t set_up_once = PTHREAD_ONCE_INIT;
pthread_barrier_t lap;
sem_t tickets;
/* Laid out as a mutex that the main thread holds. */
int impostor[12] = {2, 0, 0, 1};

static struct timespec *in_an_hour(void)
{
    static struct timespec deadline;
    deadline.tv_sec = time(NULL) + 3600;
    return &deadline;
}

static void take(void *mutex)
{
    pthread_mutex_lock(mutex);
}

static void take_in_time(void *mutex)
{
    pthread_mutex_timedlock(mutex, in_an_hour());
}

static void keep(void *mutex)
{
    pthread_mutex_lock(mutex);
    rest();
}

static void read_lock(void *rwlock)
{
    pthread_rwlock_rdlock(rwlock);
}

static void write_lock(void *rwlock)
{
    pthread_rwlock_wrlock(rwlock);
}

static void await_mail(void *condition)
{
    pthread_mutex_lock(&inbox_lock);
    pthread_cond_wait(condition, &inbox_lock);
    pthread_mutex_unlock(&inbox_lock);
}

static void await_mail_in_time(void *condition)
{
    pthread_mutex_lock(&inbox_lock);
    pthread_cond_timedwait(condition, &inbox_lock, in_an_hour());
}

static void await_and_retake(void *condition)
{
    pthread_mutex_lock(&retaken);
    pthread_cond_wait(condition, &retaken);
}

static void take_ticket(void *semaphore)
{
    while (sem_wait(semaphore))
        continue;
}

static void finish_lap(void *barrier)
{
    pthread_barrier_wait(barrier);
}

static void set_up(void *once)
{
    pthread_once(once, rest);
}

static void join(void *thread)
{
    pthread_join(*(pthread_t *)thread, NULL);
}

static void print(void *file)
{
    fputs("a line\n", file);
}

static void lock_file(void *file)
{
    flockfile(file);
}

static void wait_raw(void *word)
{
    for (;;)
        syscall(SYS_futex, word, 128 /* FUTEX_WAIT_PRIVATE */, 2, NULL);
}

/* The main thread holds whatever can be held. */
static void one_of_each(const char *variant)
{
    static pthread_t initialiser;
    FILE *log = fopen("/dev/null", "w");
    (void)variant;
    pthread_mutex_lock(&gate);
    block("mutex", take, &gate);
    block("timed", take_in_time, &gate);
    pthread_rwlock_wrlock(&written);
    block("reader", read_lock, &written);
    block("writer", write_lock, &written);
    pthread_rwlock_rdlock(&being_read);
    block("behind-reader", write_lock, &being_read);
    block("second-writer", write_lock, &being_read);

    block("condvar", await_mail, &inbox);
    for (int i = 0; i < 3; i++) {
        pthread_mutex_lock(&inbox_lock);
        pthread_cond_timedwait(&used_inbox, &inbox_lock, &(struct timespec){0});
        pthread_mutex_unlock(&inbox_lock);
        pthread_t served = block("served", await_mail, &used_inbox);
        pthread_cond_signal(&used_inbox);
        pthread_join(served, NULL);
    }
    block("used-condvar", await_mail_in_time, &used_inbox);
    block("retake", await_and_retake, &signalled);
    pthread_mutex_lock(&retaken);
    pthread_cond_signal(&signalled);

    sem_init(&tickets, 0, 0);
    block("semaphore", take_ticket, &tickets);
    pthread_barrier_init(&lap, NULL, 3);
    block("barrier", finish_lap, &lap);
    initialiser = block("initialiser", set_up, &set_up_once);
    block("once", set_up, &set_up_once);
    block("join", join, &initialiser);
    flockfile(log);
    block("stdio", print, log);
    impostor[2] = getpid();
    block("raw", wait_raw, impostor);
}

static void init_mutex(pthread_mutex_t *mutex, const char *variant)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (strstr(variant, "recursive"))
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (strstr(variant, "checking"))
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    if (strstr(variant, "adaptive"))
        pthread_mutexattr_settype(&attributes, 3 /* PTHREAD_MUTEX_ADAPTIVE_NP */);
    if (strstr(variant, "robust"))
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (strstr(variant, "inheriting"))
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (strstr(variant, "shared"))
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
}

struct crossing {
    pthread_mutex_t *locks;
    volatile int has_first, go;
    void (*take_second)(void *);
};

static void cross_left(void *argument)
{
    struct crossing *crossing = argument;
    pthread_mutex_lock(&crossing->locks[0]);
    crossing->has_first = 1;
    await_flag(&crossing->go);
    crossing->take_second(&crossing->locks[1]);
    abort();
}

static void cross_right(void *argument)
{
    struct crossing *crossing = argument;
    await_flag(&crossing->has_first);
    pthread_mutex_lock(&crossing->locks[1]);
    crossing->go = 1;
    pthread_mutex_lock(&crossing->locks[0]);
    abort();
}

/* Two threads take two mutexes in both orders; with "shared", each in a process of its own. */
static void cycle(const char *variant)
{
    struct crossing *crossing = shared_page();
    pthread_t thread;
    crossing->locks = strstr(variant, "shared") ? shared_page() : pair;
    crossing->take_second = strstr(variant, "timed") ? take_in_time : take;
    init_mutex(&crossing->locks[0], variant);
    init_mutex(&crossing->locks[1], variant);
    pid_t right = strstr(variant, "shared") ? fork_as("right") : launch(&thread, "right", cross_right, crossing);
    if (!right)
        cross_right(crossing);
    await_blocked(launch(&thread, "left", cross_left, crossing));
    await_blocked(right);
    for (int i = 0; i < 3; i++)
        block("victim", take, &crossing->locks[0]);
}

static volatile int has_gate, may_join;

static void join_under_lock(void *thread)
{
    pthread_mutex_lock(&gate);
    has_gate = 1;
    await_flag(&may_join);
    join(thread);
}

static void join_cycle(const char *variant)
{
    static pthread_t joined;
    pthread_t joiner;
    init_mutex(&gate, variant);
    pid_t tid = launch(&joiner, "joiner", join_under_lock, &joined);
    await_flag(&has_gate);
    joined = block("joined", take, &gate);
    may_join = 1;
    await_blocked(tid);
}

static void run_to_end(void (*act)(void *), void *argument)
{
    pthread_t thread;
    launch(&thread, "leaver", act, argument);
    pthread_join(thread, NULL);
}

static void await_then_print(void *file)
{
    sem_wait(&tickets);
    print(file);
}

/* A lock whose owner has ended. */
static void orphan(const char *variant)
{
    if (strstr(variant, "daemon") && fork_as("daemon"))
        rest();
    if (same(variant, "rwlock")) {
        run_to_end(write_lock, &written);
        block("waiter", read_lock, &written);
    } else if (same(variant, "stdio")) {
        /* A later thread would take over the leaver's stack, and with it the lock. */
        FILE *log = fopen("/dev/null", "w");
        sem_init(&tickets, 0, 0);
        block("waiter", await_then_print, log);
        run_to_end(lock_file, log);
        sem_post(&tickets);
    } else if (same(variant, "shared")) {
        pthread_mutex_t *mutex = shared_page();
        init_mutex(mutex, variant);
        if (!fork_as("leaver"))
            exit(pthread_mutex_lock(mutex));
        wait(NULL);
        block("waiter", take, mutex);
    } else if (same(variant, "main")) {
        pthread_mutex_lock(&gate);
        block("waiter", take, &gate);
        say_ready();
        pthread_exit(NULL);
    } else {
        run_to_end(take, &gate);
        block("waiter", take, &gate);
    }
}

/* A thread of a child wants a mutex that was held at the fork: by "another" thread, or by the one that forked. */
static void forked(const char *variant)
{
    if (same(variant, "another"))
        block("holder", keep, &gate);
    else
        pthread_mutex_lock(&gate);
    if (!fork_as("child"))
        block("waiter", take, &gate);
    else if (same(variant, "parent-leaves"))
        exit(0);
    else
        rest();
}

static void vfork_and_take(void *mutex)
{
    if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(prctl(PR_SET_NAME, "child") || pthread_mutex_lock(mutex)); /* NOLINT(clang-analyzer-unix.Vfork) */
}

/* The child of vfork shares the parent's memory, and so its locks. */
static void vforked(const char *variant)
{
    (void)variant;
    block("holder", keep, &gate);
    block("forker", vfork_and_take, &gate);
}

/* This many threads queue behind one that sleeps. */
static void queue(const char *variant)
{
    pthread_t thread;
    block("holder", keep, &gate);
    for (long left = strtol(variant, NULL, 10); left > 0; left--)
        launch(&thread, "victim", take, &gate);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"one-of-each", one_of_each}, {"cycle", cycle}, {"join-cycle", join_cycle}, {"orphan", orphan},
        {"forked", forked},           {"queue", queue}, {"vforked", vforked},
    };
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
