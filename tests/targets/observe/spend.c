/* spend MODE [WORD] [now]: spends known amounts of CPU time in known places. Built with -DPLUGIN, it is its own plugin.
 */
#include "gate.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/epoll.h>

static inline __attribute__((always_inline)) void burn(long ms)
{
    ms *= ms > 1 && getenv("VSTACK_VM") ? 5 : 1; /* under an emulator, a fork or an exec takes that much longer */
    for (long until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000; clock_ns(CLOCK_THREAD_CPUTIME_ID) < until;)
        for (int i = 0; i < 100000; i++)
            sink = sink * 3 + 1;
}

FRAME void heavy(void)
{
    burn(300);
}

#ifndef PLUGIN
FRAME void light(void)
{
    burn(100);
}

FRAME void split(void)
{
    heavy();
    light();
    sink++;
}

FRAME void *newcomer(void *unused)
{
    prctl(PR_SET_NAME, "newcomer");
    heavy();
    sink++;
    return unused;
}

FRAME void thread(void)
{
    pthread_join(start_thread(newcomer), NULL);
    light();
    sink++;
}

FRAME void child(void)
{
    in_child("offspring", heavy);
    light();
    sink++;
}

FRAME void worker(void)
{
    in_child("spend", heavy);
    in_child("stranger", light);
}

FRAME void program(void)
{
    execv(words[0], words);
}

FRAME void plugin(void)
{
    void *library = dlopen(words[0], RTLD_NOW);
    ((void (*)(void))dlsym(library, "heavy"))();
    dlclose(library);
}

FRAME void descend(int levels)
{
    volatile char room[1024];
    room[0] = 0;
    levels ? descend(levels - 1) : light();
    sink += room[0];
}

FRAME void deep(void)
{
    descend(atoi(words[0]));
    sink++;
}

FRAME void kernel(void)
{
    static char buffer[1 << 16];
    int fd = open("/dev/urandom", O_RDONLY);
    for (long until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 500000000; clock_ns(CLOCK_THREAD_CPUTIME_ID) < until;)
        sink += read(fd, buffer, sizeof buffer);
}

static void stay_on(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

FRAME void cpus(void)
{
    stay_on(0);
    heavy();
    stay_on(1);
    light();
}

static void *nothing(void *unused)
{
    return unused;
}

FRAME void *brief_thread(void *unused)
{
    burn(1);
    return unused;
}

FRAME void brief(void)
{
    for (int i = 0; i < 400; i++)
        pthread_join(start_thread(i % 2 ? brief_thread : nothing), NULL);
}

FRAME void *in_epoll(void *unused)
{
    prctl(PR_SET_NAME, "poller");
    struct epoll_event event;
    for (int fd = epoll_create1(0);;)
        if (epoll_wait(fd, &event, 1, 1000000) < 0 && errno == EINTR)
            dprintf(STDOUT_FILENO, "interrupted\n");
    return unused;
}

FRAME void *in_read(void *unused)
{
    prctl(PR_SET_NAME, "reader");
    char byte;
    sink += read(open(words[0], O_RDWR), &byte, 1);
    return unused;
}

/* State D, for as long as the child lives. */
FRAME void in_vfork(void)
{
    if (vfork() == 0) { // NOLINT(bugprone-unsafe-functions,cert-pos33-c)
        pause();
        _exit(0);
    }
    sink++;
}

/* On arm64, the caller of vfork is found only if it was not itself called through a pointer. */
FRAME void *stuck(void *unused)
{
    prctl(PR_SET_NAME, "stuck");
    in_vfork();
    sink++;
    return unused;
}

static void start_sleepers(void)
{
    start_thread(in_epoll);
    start_thread(in_read);
    start_thread(stuck);
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"split", split, NULL},
        {"thread", thread, NULL},
        {"child", child, NULL},
        {"worker", worker, NULL},
        {"exec", program, NULL},
        {"plugin", plugin, NULL},
        {"deep", deep, NULL},
        {"kernel", kernel, NULL},
        {"cpus", cpus, NULL},
        {"brief", brief, NULL},
        {"sleepers", split, start_sleepers},
        {0},
    };
    return run_mode(argc, argv, modes);
}
#endif
