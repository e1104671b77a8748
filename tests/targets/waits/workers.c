/* workers SCENE COUNT: so many processes that all wait alike. The table at the end has the scenes. */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int ends[2], count, number;
static pthread_mutex_t *mutex;
static pthread_barrier_t *barrier;

static void check(int good)
{
    if (!good)
        err(1, "setting the scene");
}

static void make_pipe(void)
{
    check(pipe(ends) == 0);
}

static void make_fifo(void)
{
    unlink("fifo");
    check(mkfifo("fifo", 0600) == 0 && (ends[0] = open("fifo", O_RDWR)) >= 0);
}

static void make_pair(void)
{
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
}

static void make_listener(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    check(bind(ends[0], (struct sockaddr *)&address, sizeof address) == 0 && listen(ends[0], 1) == 0);
}

static void make_connection(void)
{
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    make_listener();
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    check(getsockname(ends[0], (struct sockaddr *)&address, &size) == 0 &&
          connect(ends[1], (struct sockaddr *)&address, size) == 0 && (ends[0] = accept(ends[0], NULL, NULL)) >= 0);
}

static int open_file(void)
{
    int fd = open("lock", O_RDWR | O_CREAT, 0600);
    check(fd >= 0);
    return fd;
}

/* The workers inherit the descriptor, so each of them holds the lock as well. */
static void hold_flock(void)
{
    check(flock(open_file(), LOCK_EX) == 0);
}

static void hold_range(void)
{
    check(fcntl(ends[0] = open_file(), F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
}

static void hold_shared(void)
{
    check(fcntl(open_file(), F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0);
}

static void make_mutex(void)
{
    pthread_mutexattr_t shared;
    mutex =
        mmap(NULL, (count + 1) * sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    for (int i = 0; i <= count; i++)
        pthread_mutex_init(&mutex[i], &shared);
}

static void take_mutex(void)
{
    pthread_mutex_lock(mutex);
}

static void hold_mutex(void)
{
    make_mutex();
    take_mutex();
}

static void abandon_mutex(void)
{
    make_mutex();
    if (fork() == 0)
        _exit(pthread_mutex_lock(mutex));
    wait(NULL);
}

/* Each worker's mutex has a dead owner of its own. */
static void abandon_each(void)
{
    make_mutex();
    for (int i = 0; i < count; i++) {
        if (fork() == 0)
            _exit(pthread_mutex_lock(&mutex[i]));
        wait(NULL);
    }
}

static void take_own_mutex(void)
{
    pthread_mutex_lock(&mutex[number]);
}

static void make_ring(void)
{
    pthread_barrierattr_t shared;
    make_mutex();
    barrier = mmap(NULL, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(barrier, &shared, count);
}

static void take_next_mutex(void)
{
    take_own_mutex();
    pthread_barrier_wait(barrier);
    pthread_mutex_lock(&mutex[(number + 1) % count]);
}

static void read_byte(void)
{
    char byte;
    check(read(ends[0], &byte, 1) == 1);
}

static void take_connection(void)
{
    check(accept(ends[0], NULL, NULL) >= 0);
}

static void take_flock(void)
{
    flock(open_file(), LOCK_EX);
}

static void take_range(void)
{
    fcntl(ends[0], F_SETLKW, &(struct flock){.l_type = F_WRLCK});
}

static void take_own_byte(void)
{
    fcntl(open_file(), F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_start = number, .l_len = 1});
}

static void idle(void)
{
    pause();
}

static void reap(void)
{
    wait(NULL);
}

static const struct scene {
    const char *name;
    void (*prepare)(void), (*worker)(void), (*parent)(void);
} scenes[] = {
    {"pipe", make_pipe, read_byte, idle},
    {"pipe-deadlock", make_pipe, read_byte, reap},
    {"fifo", make_fifo, read_byte, idle},
    {"unix", make_pair, read_byte, idle},
    {"unix-deadlock", make_pair, read_byte, reap},
    {"tcp", make_connection, read_byte, idle},
    {"listener", make_listener, take_connection, idle},
    {"flock", hold_flock, take_flock, idle},
    {"range", hold_range, take_range, idle},
    {"bytes", hold_shared, take_own_byte, idle},
    {"mutex", hold_mutex, take_mutex, idle},
    {"dead-owner", abandon_mutex, take_mutex, idle},
    {"dead-owners", abandon_each, take_own_mutex, idle},
    {"ring", make_ring, take_next_mutex, idle},
    {"children", make_pipe, idle, reap},
};

int main(int argc, char **argv)
{
    const struct scene *scene = NULL;
    for (size_t i = 0; argc == 3 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scene = &scenes[i];
    if (!scene)
        errx(2, "usage: workers SCENE COUNT");
    count = atoi(argv[2]);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    scene->prepare();
    for (number = 0; number < count; number++) {
        pid_t worker = fork();
        check(worker >= 0);
        if (worker == 0) {
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
            scene->worker();
            return 0;
        }
    }
    puts("ready");
    fflush(stdout);
    scene->parent();
    return 0;
}
