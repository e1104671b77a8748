/* Three threads queue behind one that has a default mutex, which under musl records no owner. */
#include "scene.h"

static void update(void *mutex)
{
    pthread_mutex_lock(mutex);
    pause();
    pthread_mutex_unlock(mutex);
}

static void queue(__attribute__((unused)) const char *variant)
{
    pthread_mutex_t *mutex = calloc(1, sizeof(pthread_mutex_t));
    block("holder", update, mutex);
    for (int i = 0; i < 3; i++)
        block("waiter", update, mutex);
}

int main(__attribute__((unused)) int argc, char **argv)
{
    return run_scene(&(struct scene){"queue", queue}, 1, argv);
}
