/* Waiting for a turn, and passing it on. */
#include "vstack/base/turns.h"

void vs_turns_await(struct vs_turns *turns, size_t turn)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->current != turn)
        pthread_cond_wait(&turns->passed, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

void vs_turns_pass(struct vs_turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    turns->current++;
    pthread_cond_broadcast(&turns->passed);
    pthread_mutex_unlock(&turns->lock);
}
