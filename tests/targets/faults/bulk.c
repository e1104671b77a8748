/* Threads that mostly compute, and in between move a large block in one call that a stop would cut short. */
#include "patient.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    SIZE = 1 << 20,
    LONGEST_COMPUTING_NS = 50000000,
    TELLING_SYSTEM_US = 30000,
    WARM_UP = 4 /* transfers, since nothing tells of a thread's very first */
};

struct bulk {
    const struct kind *kind;
    int ends[2], zero, urandom, file;
    sem_t warm;
    char block[SIZE];
};

static ssize_t by_send(struct bulk *bulk)
{
    return send(bulk->ends[1], bulk->block, SIZE, 0);
}

static ssize_t by_sendmsg(struct bulk *bulk)
{
    return sendmsg(bulk->ends[1], &(struct msghdr){.msg_iov = &(struct iovec){bulk->block, SIZE}, .msg_iovlen = 1}, 0);
}

static ssize_t by_write(struct bulk *bulk)
{
    return write(bulk->ends[1], bulk->block, SIZE);
}

static ssize_t by_sendfile(struct bulk *bulk)
{
    return sendfile(bulk->ends[1], bulk->file, &(off_t){0}, SIZE);
}

static ssize_t by_waitall(struct bulk *bulk)
{
    return recv(bulk->ends[1], bulk->block, SIZE, MSG_WAITALL);
}

static ssize_t from_zero(struct bulk *bulk)
{
    return read(bulk->zero, bulk->block, SIZE);
}

static ssize_t from_urandom(struct bulk *bulk)
{
    return read(bulk->urandom, bulk->block, SIZE);
}

static ssize_t by_getrandom(struct bulk *bulk)
{
    return getrandom(bulk->block, SIZE, 0);
}

FRAME static void *drain_thread(void *fd)
{
    for (char buffer[64 << 10];;)
        MUST(read(*(int *)fd, buffer, sizeof buffer) > 0);
}

FRAME static void *feed_thread(void *fd)
{
    for (char buffer[64 << 10] = "";;)
        MUST(write(*(int *)fd, buffer, sizeof buffer) > 0);
}

static const struct kind {
    const char *name;
    ssize_t (*transfer)(struct bulk *);
    void *(*peer)(void *);
    int computing; /* so many times as long as the call */
} kinds[] = {
    {"send", by_send, drain_thread, 50},      {"sendmsg", by_sendmsg, drain_thread, 50},
    {"pipe", by_write, drain_thread, 50},     {"sendfile", by_sendfile, drain_thread, 50},
    {"waitall", by_waitall, feed_thread, 50}, {"zero", from_zero, NULL, 50},
    {"urandom", from_urandom, NULL, 10},      {"getrandom", by_getrandom, NULL, 5},
};

static long cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* getrandom shows only as system time, which the kernel samples by ticks. Until it has, the thread is not spared. */
static bool has_left_traces(const struct bulk *bulk, long done)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    bool in_ticks = usage.ru_stime.tv_sec || usage.ru_stime.tv_usec >= TELLING_SYSTEM_US;
    return done >= WARM_UP && (bulk->kind->transfer != by_getrandom || in_ticks);
}

FRAME static void *bulk_thread(void *argument)
{
    struct bulk *bulk = argument;
    bool warm = false;
    for (long done = 0;; done++) {
        long began = cpu_ns();
        ssize_t moved = bulk->kind->transfer(bulk);
        if (moved != SIZE)
            harm("a large transfer (%s) was cut to %zd bytes", bulk->kind->name, moved);
        long ended = cpu_ns(), computing = (ended - began) * bulk->kind->computing;
        warm = warm || (has_left_traces(bulk, done) && sem_post(&bulk->warm) == 0);
        while (cpu_ns() - ended < computing && cpu_ns() - ended < LONGEST_COMPUTING_NS)
            burn(100000);
    }
    return NULL;
}

void start_bulk(const char *kind)
{
    struct bulk *bulk = calloc(1, sizeof *bulk);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(kind, kinds[i].name) == 0)
            bulk->kind = &kinds[i];
    MUST(bulk->kind);
    bulk->zero = open("/dev/zero", O_RDONLY);
    bulk->urandom = open("/dev/urandom", O_RDONLY);
    bulk->file = memfd_create("bulk", 0);
    MUST(ftruncate(bulk->file, SIZE) == 0 && sem_init(&bulk->warm, 0, 0) == 0);
    if (bulk->kind->peer) {
        MUST((bulk->kind->transfer == by_write ? pipe(bulk->ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, bulk->ends)) ==
             0);
        start_thread("peer", bulk->kind->peer, &bulk->ends[0]);
    }
    start_thread("bulk", bulk_thread, bulk);
    sem_wait(&bulk->warm);
}
