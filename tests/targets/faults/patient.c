/*
 * patient FIFO ROLE[=VALUE]...: a process to be dumped, which says so if it comes to harm.
 *
 * Each role adds threads of its name; the tables at the end list them. The patient reads commands from FIFO, as lines
 * "TAG COMMAND [NUMBER]", and prints "done TAG" after each.
 */
#include "patient.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char **arguments;
static int gate[2]; /* the children of vfork leave once this can be read */
static bool main_leaves;

void give_up(const char *what)
{
    dprintf(STDOUT_FILENO, "harm: %s failed: %s\n", what, strerror(errno));
    _exit(99);
}

void harm(const char *format, ...)
{
    char text[200];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    dprintf(STDOUT_FILENO, "harm: %s\n", text);
}

pthread_t start_thread(const char *name, void *(*body)(void *), const void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    MUST(pthread_create(&thread, &attributes, body, (void *)argument) == 0);
    pthread_setname_np(thread, name);
    return thread;
}

FRAME void burn(int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        continue;
}

FRAME static void rest(void)
{
    for (;;) {
        pause();
        harm("pause returned");
    }
}

FRAME static void *idle_thread(void *unused)
{
    rest();
    return unused;
}

FRAME static void toil(void)
{
    for (;;)
        continue;
}

FRAME static void *busy_thread(void *unused)
{
    toil();
    return unused;
}

/* More stack than a sample holds. */
FRAME static void descend(int levels)
{
    volatile char room[4096] = "";
    levels ? descend(levels - 1 + room[0]) : toil();
}

FRAME static void *deep_thread(void *unused)
{
    descend(30);
    return unused;
}

FRAME static void wait_for_vfork(void)
{
    struct pollfd opened = {.fd = gate[0], .events = POLLIN};
    pid_t child = vfork();
    if (child == 0)
        _exit(poll(&opened, 1, -1));
    MUST(waitpid(child, NULL, 0) == child);
}

FRAME static void *vfork_thread(void *unused)
{
    wait_for_vfork();
    dprintf(STDOUT_FILENO, "carried on\n");
    return idle_thread(unused);
}

FRAME static void wait_for_file(const char *path)
{
    MUST(open(path, O_RDONLY) >= 0);
}

FRAME static void *open_thread(void *path)
{
    wait_for_file(path);
    dprintf(STDOUT_FILENO, "carried on\n");
    return idle_thread(NULL);
}

FRAME static void *plugin_thread(void *entry)
{
    ((void (*)(void (*)(void)))entry)(rest);
    return NULL;
}

FRAME static void *brief_thread(void *unused)
{
    burn(10000);
    return unused;
}

FRAME static void *churn_thread(void *unused)
{
    for (;; usleep(500)) {
        pthread_t first = start_thread("brief", brief_thread, NULL), second = start_thread("brief", brief_thread, NULL);
        MUST(pthread_join(first, NULL) == 0 && pthread_join(second, NULL) == 0);
    }
    return unused;
}

FRAME static void *exec_thread(void *unused)
{
    usleep(4000);
    MUST(execv(arguments[0], arguments) == 0);
    return unused;
}

static void start_open(const char *path)
{
    start_thread("open", open_thread, path);
}

static void start_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    MUST(library);
    start_thread("plugin", plugin_thread, dlsym(library, "plugin_call"));
}

static void start_timer(const char *milliseconds)
{
    start_thread("timer", timer_thread, milliseconds);
}

/* The kernel gives us a thread that runs none of our code. */
static void start_io_uring(const char *unused)
{
    struct io_uring_params parameters = {.flags = IORING_SETUP_SQPOLL, .sq_thread_idle = 1};
    if (syscall(SYS_io_uring_setup, 1, &parameters) < 0)
        dprintf(STDOUT_FILENO, "no io_uring\n");
}

static void let_main_leave(const char *unused)
{
    main_leaves = true;
}

static void obey(const char *command, int number)
{
    if (strcmp(command, "release") == 0) {
        MUST(write(gate[1], "", 1) == 1);
    } else if (strcmp(command, "count-signals") == 0) {
        dprintf(STDOUT_FILENO, "signals %lu\n", signals_received());
    } else if (strcmp(command, "exit-after-us") == 0) {
        usleep(number);
        _exit(42);
    } else {
        /* This hangs if whoever looked at us is stuck with our address space locked. */
        munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    }
}

FRAME static void *take_commands(void *path)
{
    FILE *commands = fopen(path, "r+e");
    char line[100], tag[32], command[32];
    MUST(commands);
    dprintf(STDOUT_FILENO, "ready\n");
    for (int number = 0; fgets(line, sizeof line, commands);) {
        MUST(sscanf(line, "%31s %31s %d", tag, command, &number) >= 2);
        obey(command, number);
        dprintf(STDOUT_FILENO, "done %s\n", tag);
    }
    give_up("reading a command");
}

/* ROLE=N starts N such threads. */
static const struct {
    const char *name;
    void *(*body)(void *);
} crowds[] = {
    {"idle", idle_thread},   {"busy", busy_thread},     {"vfork", vfork_thread},
    {"churn", churn_thread}, {"exec", exec_thread},     {"events", event_thread},
    {"zeros", zeros_thread}, {"ticked", ticked_thread}, {"deep", deep_thread},
};

static const struct {
    const char *name;
    void (*start)(const char *value);
} specialists[] = {
    {"open", start_open},        {"plugin", start_plugin},     {"timer", start_timer},
    {"writers", start_writers},  {"signals", start_signals},   {"fragile", start_fragile_calls},
    {"no-main", let_main_leave}, {"io_uring", start_io_uring}, {"bulk", start_bulk},
};

static void start_role(const char *argument)
{
    char *value = strdup(argument), *name = strsep(&value, "=");
    for (size_t i = 0; i < sizeof crowds / sizeof *crowds; i++)
        if (strcmp(name, crowds[i].name) == 0) {
            for (int left = value ? atoi(value) : 1; left > 0; left--)
                start_thread(name, crowds[i].body, NULL);
            return;
        }
    for (size_t i = 0; i < sizeof specialists / sizeof *specialists; i++)
        if (strcmp(name, specialists[i].name) == 0) {
            specialists[i].start(value);
            return;
        }
    give_up(argument);
}

int main(int argc, char **argv)
{
    arguments = argv;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    MUST(argc >= 2 && pipe2(gate, O_CLOEXEC) == 0);

    /* Only the threads that ask for signals get any. */
    sigset_t queued;
    sigemptyset(&queued);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&queued, number);
    sigprocmask(SIG_BLOCK, &queued, NULL);

    for (int i = 2; i < argc; i++)
        start_role(argv[i]);
    if (!main_leaves)
        take_commands(argv[1]);
    start_thread("commands", take_commands, argv[1]);
    pthread_exit(NULL);
}
