/* Usage: till [PERCENT]. One thread computes, PERCENT of the time in lookup(); one writes a journal; one sleeps. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void mix(long rounds)
{
    for (long i = 0; i < rounds * 10000; i++)
        sink = sink * 31 + (unsigned long)i;
}

KEPT static void checksum(long rounds)
{
    mix(rounds);
}

KEPT static void lookup(long rounds)
{
    for (long i = 0; i < rounds * 10000; i++)
        sink = sink * 37 + (unsigned long)i;
}

KEPT static void *serve(void *percent)
{
    prctl(PR_SET_NAME, "serve");
    for (;;) {
        checksum(100 - (long)percent);
        lookup((long)percent);
    }
    return NULL;
}

KEPT static void append(int fd)
{
    sink += (unsigned long)write(fd, "sold\n", 5);
    sink += (unsigned long)access("/no/such/file", F_OK);
}

KEPT static void *keep_journal(void *unused)
{
    prctl(PR_SET_NAME, "journal");
    for (int fd = open("/dev/null", O_WRONLY);; usleep(20000))
        append(fd);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t server, journal;
    pthread_create(&server, NULL, serve, (void *)(argc > 1 ? strtol(argv[1], NULL, 10) : 10));
    pthread_create(&journal, NULL, keep_journal, NULL);
    puts("ready");
    fflush(stdout);
    return pthread_join(server, NULL);
}
