/*
 * One host's copy of a server with a pool of idle workers. Its argument says what is wrong on this host:
 *   deadlock   two clerks take two locks in opposite orders
 *   upstream   most workers wait for an answer that does not come
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    WORKERS = 16,
    STALLED = 12
};

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t both;
static int upstream[2];

static void *next_request(void *unused)
{
    pthread_mutex_lock(&queue);
    for (;;)
        pthread_cond_wait(&work_arrived, &queue);
    return unused;
}

static void *fetch_rates(void *unused)
{
    char answer;
    return read(upstream[0], &answer, 1) == 1 ? NULL : unused;
}

static void *post_payment(void *unused)
{
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&journal);
    return unused;
}

static void *close_books(void *unused)
{
    pthread_mutex_lock(&journal);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&accounts);
    return unused;
}

static void start(const char *name, void *(*work)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
    const char *trouble = argc > 1 ? argv[1] : "";
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (pipe(upstream) != 0)
        return 1;
    pthread_barrier_init(&both, NULL, 2);
    for (int i = 0; i < WORKERS; i++)
        start("worker", i < STALLED && strcmp(trouble, "upstream") == 0 ? fetch_rates : next_request);
    if (strcmp(trouble, "deadlock") == 0) {
        start("clerk", post_payment);
        start("clerk", close_books);
    }
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}
