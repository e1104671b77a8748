/* What the parts of the patient share. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* A function that keeps its name and a frame of its own. */
#define FRAME __attribute__((noipa))
#define MUST(condition) ((condition) ? (void)0 : give_up(#condition))

__attribute__((noreturn)) void give_up(const char *what);
/* Prints "harm: ...": the patient has noticed something that would not happen if nobody looked at it. */
__attribute__((format(printf, 1, 2))) void harm(const char *format, ...);
pthread_t start_thread(const char *name, void *(*body)(void *), const void *argument);
void burn(int rounds);

/* calls.c */
void start_fragile_calls(const char *unused);
void *event_thread(void *unused);
void *zeros_thread(void *unused);
void *ticked_thread(void *unused);
void *timer_thread(void *milliseconds);
void start_writers(const char *unused);

/* bulk.c */
void start_bulk(const char *kind);

/* signals.c */
void start_signals(const char *unused);
unsigned long signals_received(void);
