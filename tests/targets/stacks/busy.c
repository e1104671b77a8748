/* busy [SHADOW-FILE]: runs through many kinds of frames. With a file, it does so for ever and keeps there a record of
 * the work_* functions that it is in. Without, it stops and then runs once, for a tracer that single-steps it. */
#include "stacks.h"

#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

struct shadow {
    uint32_t calls, depth;
    char letters[56]; /* of each function, the one after "work_" */
};
static struct shadow unshared;
static volatile struct shadow *shadow = &unshared;
static volatile unsigned sum;
static volatile size_t some_size = 40;
static clockid_t clock_id = CLOCK_MONOTONIC_COARSE; /* the others would retry for ever under single steps */

static inline __attribute__((always_inline)) void leave(const int *unused)
{
    (void)unused;
    shadow->depth--;
}

#define RECORDED \
    shadow->letters[shadow->depth] = __func__[5]; \
    shadow->depth++; \
    shadow->calls++; \
    __attribute__((cleanup(leave), unused)) int recorded = 0

static KEPT unsigned work_leaf(unsigned value)
{
    RECORDED;
    return value * 2654435761U;
}

static KEPT unsigned work_fibonacci(unsigned n)
{
    RECORDED;
    return n < 2 ? work_leaf(n) : work_fibonacci(n - 1) + work_fibonacci(n - 2);
}

static KEPT void work_alloca(void)
{
    RECORDED;
    char *room = alloca(some_size);
    memset(room, 'a', some_size);
    room[some_size - 1] = '\0';
    sum += work_leaf(strlen(room));
}

/* gcc finds such a frame through a register of its own, and describes that with DWARF expressions. */
static KEPT void work_realigned(void)
{
    RECORDED;
    __attribute__((aligned(64))) char aligned[128];
    char *room = alloca(some_size);
    memset(aligned, 1, some_size);
    memcpy(room, aligned, some_size);
    sum += work_leaf(room[sum % 8]);
}

static KEPT int work_compare(const void *a, const void *b)
{
    RECORDED;
    return *(const int *)a - *(const int *)b;
}

static KEPT void work_qsort(void)
{
    RECORDED;
    int numbers[] = {4, 1, (int)(sum % 8), 3};
    qsort(numbers, 4, sizeof *numbers, work_compare);
}

static KEPT __attribute__((format(printf, 1, 2))) void work_varargs(const char *format, ...)
{
    RECORDED;
    char text[5000];
    va_list arguments;
    va_start(arguments, format);
    sum += vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
}

static KEPT void work_time(void)
{
    RECORDED;
    struct timespec now;
    clock_gettime(clock_id, &now);
    sum += now.tv_nsec;
}

static KEPT void work_malloc(void)
{
    RECORDED;
    void *volatile block = malloc(some_size);
    free(block);
}

static KEPT void work_handler(int signal)
{
    RECORDED;
    sum += work_leaf(signal);
}

static KEPT void work_switch(unsigned choice)
{
    RECORDED;
    switch (choice) {
    case 0:
        sum += work_fibonacci(4);
        break;
    case 1:
        work_alloca();
        break;
    case 2:
        work_realigned();
        break;
    case 3:
        work_qsort();
        break;
    case 4:
        work_varargs("%u %s", choice, "text");
        break;
    case 5:
        work_time();
        break;
    default:
        work_malloc();
    }
}

static KEPT void run_once(int with_signal)
{
    for (unsigned choice = 0; choice < 7; choice++)
        work_switch(choice);
    if (with_signal)
        raise(SIGUSR1);
}

int main(int argc, char **argv)
{
    check(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_handler}, NULL) == 0, "sigaction");
    if (argc < 2) {
        raise(SIGSTOP);
        run_once(1);
        _exit(0);
    }
    int file = open(argv[1], O_RDWR);
    shadow = mmap(NULL, sizeof *shadow, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    check(shadow != MAP_FAILED, "mmap");
    clock_id = CLOCK_MONOTONIC;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (unsigned round = 0;; round++)
        run_once(round % 64 == 0);
}
