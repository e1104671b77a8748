/* A library for scenes.py to call through ctypes. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int wanted;

void block(void)
{
    sleep(120);
}

void call_back(void (*function)(void))
{
    function();
}

/* Is called without the GIL, and needs it to return. */
void lock_until_wanted(void)
{
    pthread_mutex_lock(&table_lock);
    while (!wanted)
        usleep(200000);
}

/* Is called with the GIL. */
void want_lock(void)
{
    wanted = 1;
    puts("ready");
    fflush(stdout);
    pthread_mutex_lock(&table_lock);
}
