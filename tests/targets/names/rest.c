#include "rest.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int rest(int number)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    puts("ready");
    fflush(stdout);
    while (getenv("DEADLOCK"))
        pthread_mutex_lock(&mutex);
    return (int)sleep(600) + number;
}

int go_to_rest(int number)
{
    return rest(number + 1);
}
