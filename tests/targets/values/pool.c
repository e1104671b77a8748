/*
 * Twelve threads in epoll_wait, which a stop would end with EINTR. Two have a query of their own, and the others equal
 * ones. With an argument there is also a thread that never sleeps, and whose arguments change together.
 */
#include "values.h"

#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>

static pthread_barrier_t started;

KEPT void await_reply(int poller)
{
    struct epoll_event event;
    __builtin_unwind_init();
    pthread_barrier_wait(&started);
    epoll_wait(poller, &event, 1, -1);
    printf("woken from %d\n", poller);
    exit(1);
}

KEPT void run_query(const char *query, int retries, void *buffer)
{
    await_reply(epoll_create1(0));
    NEED(query), NEED(retries), NEED(buffer);
}

KEPT void serve(const char *request)
{
    char buffer[16];
    run_query(request, 3, buffer);
    NEED(request);
}

static void *server(void *request)
{
    serve(request);
    return NULL;
}

KEPT void crunch(long round, long twice, const char *label)
{
    for (int i = 0; i < 1000000; i++)
        NEED(round), NEED(twice), NEED(label);
}

static void *cruncher(void *label)
{
    for (long round = 1; !zero; round++) {
        sprintf(label, "round %ld", round);
        crunch(round, 2 * round, label);
    }
    return NULL;
}

static void start(const char *name, void *(*function)(void *), void *argument)
{
    pthread_t thread;
    check(pthread_create(&thread, NULL, function, argument) == 0, "pthread_create");
    pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_barrier_init(&started, NULL, 13);
    start("odd", server, strdup("DROP TABLE t"));
    start("other", server, strdup("VACUUM"));
    for (int i = 0; i < 10; i++)
        start("usual", server, strdup("SELECT 1"));
    if (argc > 1)
        start("cruncher", cruncher, malloc(32));
    pthread_barrier_wait(&started);
    say_ready();
    sleep_for_good();
}
