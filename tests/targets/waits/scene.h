/* A target of the verdict's tests is a list of scenes. It sets one up, says "ready" and leaves it standing. */
#pragma once

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

struct scene {
    const char *name;
    void (*set_up)(const char *variant);
};

static inline void say_ready(void)
{
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

__attribute__((noreturn)) static inline void rest(void)
{
    for (;;)
        pause();
}

static inline int same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline void *shared_page(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

/* Whether the thread sleeps. Those that wait for each other here never do: they yield. */
static inline int is_blocked(pid_t tid)
{
    char path[64], wchan[64] = "";
    snprintf(path, sizeof path, "/proc/%d/wchan", tid);
    int fd = open(path, O_RDONLY);
    ssize_t length = fd < 0 ? 0 : read(fd, wchan, sizeof wchan - 1);
    close(fd);
    return length > 1;
}

static inline void await_blocked(pid_t tid)
{
    while (!is_blocked(tid))
        usleep(500);
}

static inline void await_flag(const volatile int *flag)
{
    while (!*flag)
        sched_yield();
}

struct role {
    const char *name;
    void (*act)(void *);
    void *argument;
    volatile int tid;
};

static inline void *play_role(void *argument)
{
    struct role *role = (struct role *)argument;
    prctl(PR_SET_NAME, role->name);
    role->tid = (int)syscall(SYS_gettid);
    role->act(role->argument);
    return NULL;
}

/* Starts a thread, and gives its ID. */
static inline pid_t launch(pthread_t *thread, const char *name, void (*act)(void *), void *argument)
{
    struct role *role = (struct role *)calloc(1, sizeof *role);
    pthread_attr_t attributes;
    role->name = name;
    role->act = act;
    role->argument = argument;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    CHECK(pthread_create(thread, &attributes, play_role, role) == 0);
    await_flag(&role->tid);
    return role->tid;
}

/* Starts a thread and returns once it is blocked. */
static inline pthread_t block(const char *name, void (*act)(void *), void *argument)
{
    pthread_t thread;
    await_blocked(launch(&thread, name, act, argument));
    return thread;
}

static inline void take_the_stage(const char *name)
{
    prctl(PR_SET_NAME, name);
    prctl(0x59616d61, -1L); /* PR_SET_PTRACER, for anybody; a child does not inherit it */
}

/* As fork(), with a name for the child. */
static inline pid_t fork_as(const char *name)
{
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (!pid)
        take_the_stage(name);
    return pid;
}

static inline int run_scene(const struct scene *scenes, size_t count, char **argv)
{
    take_the_stage("main");
    for (size_t i = 0; argv[1] && i < count; i++)
        if (same(scenes[i].name, argv[1])) {
            scenes[i].set_up(argv[2] ? argv[2] : "");
            say_ready();
            rest();
        }
    fputs("no such scene\n", stderr);
    return 2;
}
