/* Helper threads and parallel loops. */
#include "vstack/base/base.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    MOST_THREADS = 8,
    USEFUL_THREADS = 4
};

struct loop {
    atomic_size_t next;
    size_t count;
    void (*body)(void *context, size_t index);
    void *context;
};

static void *take_turns(void *argument)
{
    struct loop *loop = argument;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->body(loop->context, index);
    return NULL;
}

static bool start(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *), void *argument)
{
    sigset_t quiet, before;
    sigfillset(&quiet);
    /* Faults stay open, for the sanitizers' reports. */
    sigdelset(&quiet, SIGSEGV);
    sigdelset(&quiet, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &quiet, &before);
    bool started = pthread_create(thread, attributes, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool vs_thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
    return start(thread, NULL, body, argument);
}

bool vs_thread_start_on(pthread_t *thread, const cpu_set_t *cpus, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool started =
        pthread_attr_setaffinity_np(&attributes, sizeof *cpus, cpus) == 0 && start(thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    return started;
}

unsigned vs_parallel_threads(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (unsigned)VS_MIN(CPU_COUNT(&cpus), USEFUL_THREADS)
                                                         : USEFUL_THREADS;
}

void vs_parallel_for(size_t count, unsigned threads, void (*body)(void *context, size_t index), void *context)
{
    struct loop loop = {.count = count, .body = body, .context = context};
    pthread_t helpers[MOST_THREADS];
    size_t wanted = VS_MIN(count, (size_t)VS_MIN(threads, (unsigned)MOST_THREADS)), started = 0;
    while (started + 1 < wanted && vs_thread_start(&helpers[started], take_turns, &loop))
        started++;
    take_turns(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
}
