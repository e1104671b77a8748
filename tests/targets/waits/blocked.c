/* Threads and processes that wait in the kernel: for files, pipes, sockets and children. */
#include "scene.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

#define FD(argument) ((int)(long)(argument))
#define ARGUMENT(fd) ((void *)(long)(fd)) /* NOLINT(performance-no-int-to-ptr) */

static char bulk[1 << 20];

static int open_file(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0);
    return fd;
}

static void lock_range(int fd, int command, short type, off_t start, off_t length)
{
    struct flock range = {.l_type = type, .l_start = start, .l_len = length};
    CHECK(fcntl(fd, command, &range) == 0);
}

/* Makes a process that has `fd` and nothing else, does `act` with it, and rests. */
static pid_t hand_over(const char *name, int fd, void (*act)(int fd))
{
    pid_t pid = fork_as(name);
    if (!pid) {
        CHECK(dup2(fd, STDIN_FILENO) == STDIN_FILENO);
        for (int other = 3; other < 64; other++)
            close(other);
        if (act)
            act(STDIN_FILENO);
        rest();
    }
    close(fd);
    await_blocked(pid);
    return pid;
}

static void reading(void *fd)
{
    while (read(FD(fd), bulk, sizeof(long long)))
        continue;
}

static void receiving(void *fd)
{
    while (recv(FD(fd), bulk, 1, 0))
        continue;
}

static void writing(void *fd)
{
    while (write(FD(fd), bulk, sizeof bulk))
        continue;
}

static void accepting(void *fd)
{
    while (accept(FD(fd), NULL, NULL) < 0)
        continue;
}

static void polling(void *fd)
{
    struct pollfd set[] = {{FD(fd), POLLIN, 0}, {-1, 0, 0}, {eventfd(0, 0), POLLIN, 0}};
    while (poll(set, COUNT(set), 3600000) < 0)
        continue;
}

static void selecting(void *fd)
{
    for (fd_set set;;) {
        FD_ZERO(&set);
        FD_SET(FD(fd), &set);
        select(FD(fd) + 1, &set, NULL, NULL, NULL);
    }
}

static void epolling(void *fd)
{
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = epoll_create1(0);
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, FD(fd), &event) == 0);
    while (epoll_wait(epoll, &event, 1, -1) < 0)
        continue;
}

static void sleeping(void *unused)
{
    (void)unused;
    while (nanosleep(&(struct timespec){3600, 0}, NULL))
        continue;
}

static void timed_futex(void *unused)
{
    static int word;
    (void)unused;
    while (syscall(SYS_futex, &word, 0 /* FUTEX_WAIT */, 0, &(struct timespec){3600, 0}))
        continue;
}

static void reaping(void *pid)
{
    while (waitpid(FD(pid), NULL, 0) < 0)
        continue;
}

static void opening(void *path)
{
    CHECK(open(path, O_RDONLY) >= 0);
}

static void flocking(void *path)
{
    CHECK(flock(open_file(path), LOCK_EX) == 0);
}

static void locking_range(void *path)
{
    lock_range(open_file(path), F_SETLKW, F_RDLCK, 110, -5);
}

static void locking_description(void *path)
{
    lock_range(open_file(path), F_OFD_SETLKW, F_WRLCK, 0, 0);
}

static void hold_head(int fd)
{
    lock_range(fd, F_SETLK, F_WRLCK, 0, 100);
}

static void hold_tail(int fd)
{
    lock_range(fd, F_SETLK, F_WRLCK, 100, 0);
}

static void hold_description(int fd)
{
    lock_range(fd, F_OFD_SETLK, F_RDLCK, 0, 0);
}

static void accept_one(int fd)
{
    CHECK(accept(fd, NULL, NULL) >= 0);
}

static int listen_at(void *address, socklen_t size)
{
    int fd = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    CHECK(bind(fd, address, size) == 0 && listen(fd, 1) == 0 && getsockname(fd, address, &size) == 0);
    return fd;
}

static int connect_to_server(const char *name, void *address, socklen_t size)
{
    int listener = listen_at(address, size), fd = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    CHECK(connect(fd, address, size) == 0);
    hand_over(name, listener, accept_one);
    return fd;
}

/* Each other end is in a process of its own. The TCP server's port is in the file "port". */
static void one_of_each(const char *variant)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}, server = loopback;
    struct sockaddr_un local = {.sun_family = AF_UNIX, .sun_path = "service.sock"};
    int in[2], out[2];
    (void)variant;
    CHECK(pipe(in) == 0 && pipe(out) == 0 && mkfifo("feed", 0600) == 0 && mkfifo("unopened", 0600) == 0);
    hand_over("pipe-writer", in[1], NULL);
    hand_over("pipe-reader", out[0], NULL);
    hand_over("feeder", open("feed", O_RDWR), NULL);
    hand_over("head-holder", open_file("ranges"), hold_head);
    hand_over("tail-holder", open_file("ranges"), hold_tail);
    hand_over("ofd-holder", open_file("described"), hold_description);
    int inherited = open_file("whole");
    CHECK(flock(inherited, LOCK_SH) == 0);
    pid_t heir = hand_over("heir", inherited, NULL);
    int tcp = connect_to_server("tcp-server", &server, sizeof server);
    int stream = connect_to_server("unix-server", &local, sizeof local);
    dprintf(open_file("port"), "%d\n", ntohs(server.sin_port));

    block("pipe-in", reading, ARGUMENT(in[0]));
    block("pipe-out", writing, ARGUMENT(out[1]));
    block("fifo", reading, ARGUMENT(open("feed", O_RDONLY)));
    block("fifo-open", opening, (char *)"unopened");
    block("tcp", receiving, ARGUMENT(tcp));
    block("unix", reading, ARGUMENT(stream));
    block("accept", accepting, ARGUMENT(listen_at(&loopback, sizeof loopback)));
    block("eventfd", reading, ARGUMENT(eventfd(0, 0)));
    block("poll", polling, ARGUMENT(tcp));
    block("select", selecting, ARGUMENT(stream));
    block("epoll", epolling, ARGUMENT(tcp));
    block("sleep", sleeping, NULL);
    block("futex", timed_futex, NULL);
    block("child", reaping, ARGUMENT(heir));
    block("any-child", reaping, ARGUMENT(-1));
    block("flock", flocking, (char *)"whole");
    block("range", locking_range, (char *)"ranges");
    block("ofd", locking_description, (char *)"described");
}

static void ignore_signal(int signal)
{
    (void)signal;
}

static void announce_and(void (*act)(void *), void *argument)
{
    say_ready();
    act(argument);
}

/* Two processes lock two files in both orders. With "timer", one has set a timer to get out, and with "alarm" it
 * may have. */
static void file_cycle(const char *variant)
{
    volatile int *holds = shared_page();
    void (*lock)(void *) = same(variant, "ofd") ? locking_description : flocking;
    int other = !fork_as("other");
    lock(other ? (char *)"second" : (char *)"first");
    holds[other] = 1;
    await_flag(&holds[!other]);
    if (other)
        lock((char *)"first");
    timer_t timer;
    if (same(variant, "timer"))
        CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    if (same(variant, "alarm"))
        signal(SIGALRM, ignore_signal);
    announce_and(lock, (char *)"second");
}

/* The parent waits for a child whose output it does not read. With "helper", one of its threads still could. */
static void unread_output(const char *variant)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork_as("child");
    close(ends[child != 0]);
    if (!child)
        writing(ARGUMENT(ends[1]));
    if (same(variant, "helper"))
        block("helper", sleeping, NULL);
    announce_and(reaping, ARGUMENT(child));
}

/* Each of two processes does the same on its end of a socket pair: "read", "write", or a "timed" read. */
static void standoff(const char *variant)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    int other = !fork_as("other");
    close(ends[!other]);
    if (other && same(variant, "timed"))
        CHECK(setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){3600, 0}, sizeof(struct timeval)) == 0);
    if (!other)
        say_ready();
    (same(variant, "write") ? writing : reading)(ARGUMENT(ends[other]));
}

/* A child reads a pipe that its waiting parent keeps open: by mistake, or "handled" to be closed on SIGTERM. */
static void lifeline(const char *variant)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork_as("child");
    close(ends[!child]);
    if (!child)
        reading(ARGUMENT(ends[0]));
    if (same(variant, "handled"))
        signal(SIGTERM, ignore_signal);
    announce_and(reaping, ARGUMENT(child));
}

/* It has both ends of what it reads: a "fifo", a pipe that a signal "handler" could write to, or just a pipe. */
static void own_input(const char *variant)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && mkfifo(variant, 0600) == 0);
    if (same(variant, "handler"))
        signal(SIGINT, ignore_signal);
    announce_and(reading, ARGUMENT(same(variant, "fifo") ? open(variant, O_RDWR) : ends[0]));
}

static void hold_flock(int fd)
{
    CHECK(flock(fd, LOCK_EX) == 0);
}

static void behind_holder(const char *variant)
{
    (void)variant;
    hand_over("holder", open_file("whole"), hold_flock);
    for (int i = 0; i < 3; i++)
        block("waiter", flocking, (char *)"whole");
}

static void vforking(void *unused)
{
    (void)unused;
    if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        for (;;)  /* NOLINT(clang-analyzer-unix.Vfork) */
            syscall(SYS_ppoll, NULL, 0, NULL, NULL);
}

static void in_vfork(const char *variant)
{
    (void)variant;
    block("parent", vforking, NULL);
}

static void open_path(const char *path)
{
    block("opener", opening, strdup(path));
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"one-of-each", one_of_each}, {"file-cycle", file_cycle},       {"unread-output", unread_output},
        {"standoff", standoff},       {"behind-holder", behind_holder}, {"vfork", in_vfork},
        {"open", open_path},          {"lifeline", lifeline},           {"own-input", own_input},
    };
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
