/* Servers with connections in their queues, their clients, and chains of processes. A variant names the address family.
 */
#include "scene.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#define NOINLINE __attribute__((noinline))

static int listener;
static struct sockaddr_storage address;
static socklen_t address_size = sizeof address;

static void open_listener(const char *family)
{
    if (same(family, "unix"))
        *(struct sockaddr_un *)&address = (struct sockaddr_un){AF_UNIX, "service.sock"};
    else if (same(family, "tcp6"))
        *(struct sockaddr_in6 *)&address = (struct sockaddr_in6){AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    else if (same(family, "any"))
        address.ss_family = AF_INET;
    else
        *(struct sockaddr_in *)&address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(address.ss_family, SOCK_STREAM, 0);
    socklen_t size = address.ss_family == AF_UNIX ? sizeof(struct sockaddr_un) : sizeof address;
    CHECK(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 20) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &address_size) == 0);
}

static int dial(void)
{
    int fd = socket(address.ss_family, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&address, address_size) == 0);
    return fd;
}

/* Starts a process and returns once it is blocked. */
static pid_t block_process(const char *name, void (*act)(void *), void *argument)
{
    pid_t pid = fork_as(name);
    if (!pid) {
        act(argument);
        rest();
    }
    await_blocked(pid);
    return pid;
}

/* A proxy: it sends a request over each of five connections, and polls for the answers. */
static void ask(void *unused)
{
    struct pollfd set[5];
    close(listener);
    for (size_t i = 0; i < COUNT(set); i++) {
        set[i] = (struct pollfd){dial(), POLLIN, 0};
        CHECK(write(set[i].fd, "?", 1) == 1);
    }
    poll(set, COUNT(set), -1);
}

static void lock_ledger(void *unused)
{
    CHECK(flock(open("ledger", O_RDWR | O_CREAT, 0666), LOCK_EX) == 0);
}

static void do_nothing(void *unused)
{
    rest();
}

/* The call is out of sight, as in a language's runtime. */
static int (*volatile accept_indirectly)(int, struct sockaddr *, socklen_t *) = (void *)accept;

static void read_for_ever(void *unused)
{
    char byte;
    for (int fd = accept_indirectly(listener, NULL, NULL); read(fd, &byte, 1) == 1;)
        continue;
}

static NOINLINE void accept_then_lock(void *unused)
{
    CHECK(accept(listener, NULL, NULL) >= 0);
    lock_ledger(NULL);
    rest();
}

static void idle(const char *family)
{
    open_listener(family);
    block("worker", read_for_ever, NULL);
}

static void pool(const char *family)
{
    open_listener(family);
    block("worker", read_for_ever, NULL);
    block("worker", read_for_ever, NULL);
    block("janitor", do_nothing, NULL);
    block_process("proxy", ask, NULL);
}

static void prefork(const char *family)
{
    open_listener(family);
    block_process("worker", read_for_ever, NULL);
    block_process("worker", read_for_ever, NULL);
    block_process("proxy", ask, NULL);
}

/* One thread is idle on its client, and the one that hands out connections is stuck. */
static void dispatcher(const char *family)
{
    block_process("backup", lock_ledger, NULL);
    open_listener(family);
    block("session", read_for_ever, NULL);
    block("dispatcher", accept_then_lock, NULL);
    block_process("proxy", ask, NULL);
}

static void late_listener(const char *family)
{
    for (int i = 0; i < 900; i++)
        CHECK(dup(STDIN_FILENO) >= 0);
    pool(family);
}

static void ask_as_event_loop(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0), fd = dial();
    struct rlimit limit = {4096, 4096};
    CHECK(close(listener) == 0 && setrlimit(RLIMIT_NOFILE, &limit) == 0 && dup2(set, 4000) >= 0);
    CHECK(write(fd, "?", 1) == 1 && epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) == 0);
    epoll_wait(set, &event, 1, -1);
}

static void large_proxy(const char *family)
{
    open_listener(family);
    block_process("proxy", ask_as_event_loop, NULL);
}

static void ask_from_container(void *unused)
{
    char command[512];
    CHECK(unshare(CLONE_NEWNET) == 0);
    snprintf(command, sizeof command,
             "ip link add inner type veth peer name outer netns %1$d && ip address add 10.0.0.2/24 dev inner && "
             "ip link set inner up && nsenter -n -t %1$d ip link set outer up && "
             "nsenter -n -t %1$d ip address add 10.0.0.1/24 dev outer",
             getppid());
    CHECK(system(command) == 0);
    CHECK(inet_aton("10.0.0.1", &((struct sockaddr_in *)&address)->sin_addr));
    ask(NULL);
}

/* Both namespaces are the scene's own. */
static void two_networks(const char *unused)
{
    CHECK(unshare(CLONE_NEWNET) == 0);
    open_listener("any");
    block_process("proxy", ask_from_container, NULL);
}

static void serve_slowly(void *unused)
{
    for (;; usleep(5000))
        close(accept(listener, NULL, NULL));
}

static void keep_calling(void *unused)
{
    for (char byte;;) {
        int fd = dial();
        CHECK(read(fd, &byte, 1) == 0);
        close(fd);
    }
}

/* The queue is never empty, and keeps its length. */
static void busy(const char *family)
{
    open_listener(family);
    for (int i = 0; i < 10; i++)
        block("caller", keep_calling, NULL);
    block("worker", serve_slowly, NULL);
}

static void read_from_parent_of_sleeper(void *how)
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    if (!fork_as("middle")) {
        close(ends[0]);
        pid_t sleeper = fork_as("sleeper");
        if (!sleeper) {
            close(ends[1]);
            rest();
        }
        waitpid(sleeper, NULL, 0);
    }
    close(ends[1]);
    if (same(how, "poll"))
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    CHECK(read(ends[0], &byte, 1) == 1);
}

static void chain(const char *how)
{
    block_process("front", read_from_parent_of_sleeper, (void *)how);
}

static void read_for_a_link(void *another)
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    if (!fork_as("link")) {
        for (int fd = STDERR_FILENO + 1; fd < 16; fd++)
            if (fd != ends[1])
                close(fd);
        if (another)
            block("reader", read_for_a_link, NULL);
        else
            block("locker", lock_ledger, NULL);
        rest();
    }
    close(ends[1]);
    CHECK(read(ends[0], &byte, 1) == 1);
}

/* Each process on the way to the lock has an idle thread too. */
static void threaded_chain(const char *unused)
{
    block_process("backup", lock_ledger, NULL);
    block("front", read_for_a_link, (void *)"one more");
}

static void read_a_byte(void *fd)
{
    char byte;
    CHECK(read(*(int *)fd, &byte, 1) == 1);
}

/* A thread reads a pipe that a grandchild can write to. So can the child, unless the variant is "closed". */
static void far_writer(const char *variant)
{
    static int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork_as("near");
    if (!child) {
        if (fork_as("far") && same(variant, "closed"))
            close(ends[1]);
        rest();
    }
    await_blocked(child);
    close(ends[1]);
    block("reader", read_a_byte, ends);
}

/* A job of two processes in the background of a terminal. The variant says what one of them does with it. */
static void job(const char *action)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(master >= 0 && unlockpt(master) == 0);
    int terminal = open(ptsname(master), O_RDWR); /* a session leader makes it its own */
    pid_t leader = fork_as("bystander");
    if (!leader) {
        char byte;
        CHECK(setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
        if (fork_as("user"))
            rest();
        CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
        if (same(action, "read"))
            CHECK(read(terminal, &byte, 1) == 1);
        else if (same(action, "set-up"))
            CHECK(tcsetpgrp(terminal, getpgrp()) == 0);
        kill(0, SIGSTOP);
        rest();
    }
    CHECK(waitpid(leader, NULL, WUNTRACED) == leader);
}

int main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"idle", idle},
        {"pool", pool},
        {"prefork", prefork},
        {"dispatcher", dispatcher},
        {"late-listener", late_listener},
        {"busy", busy},
        {"chain", chain},
        {"job", job},
        {"threaded-chain", threaded_chain},
        {"far-writer", far_writer},
        {"large-proxy", large_proxy},
        {"two-networks", two_networks},
    };
    return run_scene(scenes, COUNT(scenes), argv);
}
