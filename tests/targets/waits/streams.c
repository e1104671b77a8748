/* A parent that waits for a child which is stuck on a pipe or socket, with and without a way out. */
#include "scene.h"

#include <signal.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

static char bulk[1 << 16];

static void reap(pid_t child)
{
    say_ready();
    while (waitpid(child, NULL, 0) < 0)
        continue;
}

static int big_file(void)
{
    int fd = open("big", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, 64 << 20) == 0);
    return fd;
}

/* Moves data once. `spare` is a pipe of the caller's own, which never holds it up. */
static ssize_t transfer(const char *call, int fd, int writes, int file, const int spare[2])
{
    struct iovec part = {bulk, sizeof bulk};
    if (same(call, "sendfile"))
        return sendfile(fd, file, NULL, sizeof bulk);
    if (same(call, "vmsplice"))
        return vmsplice(fd, &part, 1, 0);
    if (same(call, "vector"))
        return writes ? pwritev2(fd, &part, 1, -1, 0) : preadv2(fd, &part, 1, -1, 0);
    if (same(call, "splice-file"))
        return splice(writes ? file : fd, NULL, writes ? fd : file, NULL, sizeof bulk, 0);
    while (writes && write(spare[1], bulk, sizeof bulk) > 0)
        continue;
    int from = writes ? spare[0] : fd, to = writes ? fd : spare[1];
    return same(call, "tee") ? tee(from, to, sizeof bulk, 0) : splice(from, NULL, to, NULL, sizeof bulk, 0);
}

/* The variant is "CALL,pipe|socket|fifo,read|write". */
static void zero_copy(const char *variant)
{
    char *words = strdup(variant), *call = strsep(&words, ","), *kind = strsep(&words, ",");
    int ends[2], spare[2], writes = same(words, "write");
    if (same(kind, "fifo")) {
        CHECK(mkfifo("fifo", 0600) == 0);
        ends[0] = open("fifo", O_RDONLY | O_NONBLOCK);
        ends[1] = open("fifo", O_WRONLY);
    } else {
        CHECK((same(kind, "pipe") ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
    }
    pid_t child = fork_as("child");
    close(ends[child ? writes : !writes]);
    if (child)
        reap(child);
    CHECK(pipe(spare) == 0 && (!writes || fcntl(spare[1], F_SETFL, O_NONBLOCK) == 0));
    for (int file = big_file();;)
        CHECK(transfer(call, ends[writes], writes, file, spare) > 0);
}

static void on_alarm(int signal)
{
    (void)signal;
}

static void send_descriptor(int socket, int fd)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){bulk, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    CHECK(sendmsg(socket, &message, 0) == 1);
}

/* The child fills a pipe. The "parent" or the "child" may have an alarm, or the reading end may be "in-flight". */
static void full_pipe(const char *variant)
{
    int ends[2], channel[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channel) == 0);
    if (same(variant, "in-flight") && !fork_as("receiver"))
        rest();
    if (same(variant, "second-child")) {
        signal(SIGCHLD, on_alarm);
        if (!fork_as("second"))
            rest();
    }
    close(channel[0]);
    CHECK(pipe(ends) == 0);
    pid_t child = fork_as("child");
    close(ends[child != 0]);
    if (same(variant, child ? "parent" : "child"))
        signal(SIGALRM, on_alarm);
    if (child && same(variant, "in-flight"))
        send_descriptor(channel[1], ends[0]);
    if (child)
        reap(child);
    while (write(ends[1], bulk, sizeof bulk))
        continue;
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {{"zero-copy", zero_copy}, {"full-pipe", full_pipe}};
    (void)argc;
    return run_scene(scenes, COUNT(scenes), argv);
}
