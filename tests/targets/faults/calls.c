/* The patient's threads in system calls that a ptrace stop would end early or start afresh. */
#include "patient.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char block[1 << 20];

FRAME static void in_epoll_wait(void)
{
    struct epoll_event events[32];
    epoll_wait(epoll_create1(0), events, 32, -1);
}

FRAME static void in_sigtimedwait(void)
{
    sigset_t never_sent;
    sigemptyset(&never_sent);
    sigaddset(&never_sent, SIGRTMAX);
    sigtimedwait(&never_sent, NULL, &(struct timespec){.tv_sec = 100000});
}

FRAME static void in_semop(void)
{
    semop(semget(IPC_PRIVATE, 1, 0600), &(struct sembuf){.sem_op = -1}, 1);
}

FRAME static void in_io_getevents(void)
{
    aio_context_t context = 0;
    struct io_event event;
    MUST(syscall(SYS_io_setup, 1, &context) == 0);
    syscall(SYS_io_getevents, context, 1, 1, &event, NULL);
}

/* One end of a connection on which four bytes have arrived. */
static int connection(int timeout_option)
{
    int ends[2];
    struct timeval long_time = {.tv_sec = 100000};
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "part", 4) == 4);
    MUST(!timeout_option || setsockopt(ends[0], SOL_SOCKET, timeout_option, &long_time, sizeof long_time) == 0);
    return ends[0];
}

FRAME static void in_timed_read(void)
{
    char buffer[400];
    for (int fd = connection(SO_RCVTIMEO); read(fd, buffer, sizeof buffer) == 4;)
        continue;
}

FRAME static void in_recv_waitall(void)
{
    char buffer[400];
    recv(connection(0), buffer, sizeof buffer, MSG_WAITALL);
}

FRAME static void in_send(void)
{
    send(connection(0), block, sizeof block, 0);
}

FRAME static void in_pipe_write(void)
{
    int ends[2];
    MUST(pipe(ends) == 0 && write(ends[1], block, sizeof block) != 0);
}

/* The frames of finished calls stay behind, in what become the unwritten buffers of later ones. */
FRAME static void litter_the_stack(int depth)
{
    if (depth)
        litter_the_stack(depth - 1);
}

struct fragile_call {
    const char *name;
    void (*make)(void);
};

FRAME static void *fragile_thread(void *argument)
{
    const struct fragile_call *call = argument;
    litter_the_stack(80);
    call->make();
    harm("%s returned", call->name);
    return NULL;
}

void start_fragile_calls(const char *unused)
{
    static const struct fragile_call calls[] = {
        {"in_epoll_wait", in_epoll_wait}, {"in_sigtimedwait", in_sigtimedwait}, {"in_io_getevents", in_io_getevents},
        {"in_timed_read", in_timed_read}, {"in_recv_waitall", in_recv_waitall}, {"in_send", in_send},
        {"in_pipe_write", in_pipe_write},
    };
    static const struct fragile_call semaphore = {"in_semop", in_semop};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        start_thread(calls[i].name, fragile_thread, &calls[i]);
    /* Outside a namespace of our own, the semaphore would outlive us. */
    if (unshare(CLONE_NEWIPC) == 0)
        start_thread(semaphore.name, fragile_thread, &semaphore);
}

FRAME static void handle_events(int poller)
{
    struct epoll_event event;
    burn(30000);
    if (epoll_wait(poller, &event, 1, 1) != 0)
        harm("a busy event loop's epoll_wait failed with error %d", errno);
}

FRAME void *event_thread(void *unused)
{
    for (int poller = epoll_create1(0);;)
        handle_events(poller);
    return unused;
}

FRAME void *timer_thread(void *milliseconds)
{
    struct epoll_event event;
    for (int poller = epoll_create1(0);;) {
        MUST(epoll_wait(poller, &event, 1, atoi(milliseconds)) == 0);
        dprintf(STDOUT_FILENO, "timer expired\n");
    }
}

/* Nearly all its time goes into one call, which never sleeps and which any signal ends early. */
FRAME void *zeros_thread(void *unused)
{
    static char zeros[32 << 20];
    for (int fd = open("/dev/zero", O_RDONLY);;) {
        ssize_t got = read(fd, zeros, sizeof zeros);
        if (got != sizeof zeros)
            harm("a long read was cut to %zd bytes", got);
    }
    return unused;
}

static sem_t has_written;

FRAME static void *writer_thread(void *fd)
{
    for (bool told = false;; usleep(200)) {
        ssize_t written = write(*(int *)fd, block, sizeof block);
        if (written != sizeof block)
            harm("a busy writer's write was cut to %zd bytes", written);
        told = told || sem_post(&has_written) == 0; /* nothing tells of a thread's very first write */
    }
    return fd;
}

FRAME static void *reader_thread(void *fd)
{
    for (char buffer[32 << 10];;)
        MUST(read(*(int *)fd, buffer, sizeof buffer) > 0);
}

/* Each write takes many turns with its reader, so the writer is often running with the call part done. */
void start_writers(const char *unused)
{
    static int ends[4];
    MUST(pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends + 2) == 0);
    sem_init(&has_written, 0, 0);
    for (int i = 0; i < 4; i += 2) {
        start_thread("reader", reader_thread, &ends[i]);
        start_thread("writer", writer_thread, &ends[i + 1]);
        sem_wait(&has_written);
    }
}
