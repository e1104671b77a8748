/* Lets threads that work side by side do one part of their work in a fixed order. Turns count from 0. */
#pragma once

#include <pthread.h>
#include <stddef.h>

struct vs_turns {
    pthread_mutex_t lock;
    pthread_cond_t passed;
    size_t current;
};
#define VS_TURNS_INITIALIZER \
    { \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 \
    }

/* Returns when all turns before this one have been passed on; at once if the caller has it already. */
void vs_turns_await(struct vs_turns *turns, size_t turn);
void vs_turns_pass(struct vs_turns *turns);
