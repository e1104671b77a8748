/* load cpu | load calls: work to be observed. Each line on stdin, a number, asks for some of it. The answer is the
 * seconds that each round or call took, by the wall clock and in CPU time.
 *
 * cpu: formats, sorts and writes numbers without end. A line asks for that many milliseconds.
 * calls: a line asks for that many pairs of a read and a write.
 */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    WORDS = 512,
    WORD_SIZE = 32
};
static int zero, null;

static double seconds(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(a, b);
}

static __attribute__((noinline)) void one_round(void)
{
    static char words[WORDS][WORD_SIZE], noise[8192];
    for (int i = 0; i < WORDS; i++)
        snprintf(words[i], WORD_SIZE, "%g", i * 7919 % 1009 / 7.0);
    qsort(words, WORDS, WORD_SIZE, compare_words);
    for (int i = 0; i < 32; i++)
        if (read(zero, noise, sizeof noise) < 0 || write(null, words, sizeof words) < 0)
            abort();
}

static long work_for(long ms)
{
    long rounds = 0;
    for (double until = seconds(CLOCK_MONOTONIC) + (double)ms / 1000; seconds(CLOCK_MONOTONIC) < until;) {
        one_round();
        rounds++;
    }
    return rounds;
}

static long call(long pairs)
{
    char byte;
    for (long i = 0; i < pairs; i++)
        if (read(zero, &byte, 1) < 0 || pwrite(null, &byte, 1, 0) < 0)
            abort();
    return 2 * pairs;
}

int main(int argc, char **argv)
{
    int busy = argc > 1 && strcmp(argv[1], "cpu") == 0;
    zero = open("/dev/zero", O_RDONLY);
    null = open("/dev/null", O_WRONLY);
    setlinebuf(stdout);
    puts("ready");
    for (char line[32];;) {
        while (busy && !poll(&(struct pollfd){.events = POLLIN}, 1, 0))
            one_round();
        if (!fgets(line, sizeof line, stdin))
            return 0;
        double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
        double units = (double)(busy ? work_for : call)(strtol(line, NULL, 10));
        printf("%g %g\n", (seconds(CLOCK_MONOTONIC) - wall) / units, (seconds(CLOCK_THREAD_CPUTIME_ID) - cpu) / units);
    }
}
