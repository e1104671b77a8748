/*
 * How long ago a thread last ran.
 *
 * The scheduler stamps a thread with a clock of its CPU that leaves out time spent in interrupts or stolen by the
 * hypervisor. So the CPUs' clocks drift apart, by minutes on a virtual machine that has been up for long, and each must
 * be read on its own CPU.
 */
#include "vstack/proc/cpu_clocks.h"

#include "vstack/proc/proc.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHELF_LIFE (2 * VS_SECOND)
#define VISIT_PATIENCE (100 * VS_MS)
#define READING_TOLERANCE (1 * VS_MS)

enum {
    TRIES = 3,
    LONGEST_STAT = 16 << 20
};

struct clock {
    int cpu;
    int64_t asked_at;
    bool known;
    int64_t offset; /* from vs_now; where the CPU could not be visited, the lowest that it can be */
    bool exact;
    pthread_t visitor;
    bool visited;
};

struct vs_cpu_clocks {
    cpu_set_t home;
    VS_VEC(struct clock *) asked;
    struct clock of[CPU_SETSIZE];
};

struct vs_cpu_clocks *vs_cpu_clocks_new(void)
{
    struct vs_cpu_clocks *clocks = vs_calloc(1, sizeof *clocks);
    sched_getaffinity(0, sizeof clocks->home, &clocks->home);
    return clocks;
}

static void *read_clock_here(void *argument)
{
    struct clock *clock = argument;
    VS_AUTOCLOSE int fd = open("/proc/thread-self/sched", O_RDONLY | O_CLOEXEC);
    for (int i = 0; i < TRIES && !clock->known && sched_getcpu() == clock->cpu; i++) {
        char text[VS_SCHED_HEAD_SIZE];
        struct timespec unused;
        int64_t before = vs_now();
        /* Asking for our CPU time makes the scheduler stamp us now. */
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);
        vs_read_start(fd, text, sizeof text);
        int64_t stamp = vs_sched_last_ran(text), after = vs_now();
        clock->offset = stamp - after;
        clock->known = clock->exact = stamp > 0 && after - before < READING_TOLERANCE && sched_getcpu() == clock->cpu;
    }
    return NULL;
}

static void send_visitor(struct clock *clock)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(clock->cpu, &only);
    clock->visited = vs_thread_start_on(&clock->visitor, &only, read_clock_here, clock);
}

/* A CPU that a real-time thread keeps to itself would never run the visitor, which is then called home. */
static void await_visitor(struct clock *clock, int64_t until, const cpu_set_t *home)
{
    struct timespec instant = vs_timespec(until);
    if (pthread_clockjoin_np(clock->visitor, NULL, CLOCK_MONOTONIC, &instant) != 0) {
        cpu_set_t elsewhere = *home;
        CPU_CLR(clock->cpu, &elsewhere);
        pthread_setaffinity_np(clock->visitor, sizeof elsewhere, &elsewhere);
        pthread_join(clock->visitor, NULL);
    }
    clock->visited = false;
}

struct lost_time {
    int64_t in_interrupts, stolen;
};

static bool find_lost_time(const char *stat, int cpu, struct lost_time *lost)
{
    enum {
        IRQ = 5,
        SOFTIRQ,
        STEAL,
        FIELDS
    };
    char key[24];
    (void)snprintf(key, sizeof key, "\ncpu%d ", cpu);
    const char *cursor = stat ? strstr(stat, key) : NULL;
    if (!cursor)
        return false;
    cursor += strlen(key);
    uint64_t ticks[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        if (!vs_scan_decimal(&cursor, &ticks[i]))
            return false;
    int64_t tick = VS_SECOND / sysconf(_SC_CLK_TCK);
    *lost = (struct lost_time){(int64_t)(ticks[IRQ] + ticks[SOFTIRQ]) * tick, (int64_t)ticks[STEAL] * tick};
    return true;
}

/* Kernels differ in which kinds of lost time they leave out, so each counts only where it makes the age smaller. */
static void bound_from(struct clock *clock, const struct clock *own, const char *stat)
{
    struct lost_time here, there;
    clock->known = own->known && find_lost_time(stat, own->cpu, &here) && find_lost_time(stat, clock->cpu, &there);
    if (clock->known)
        clock->offset =
            own->offset - VS_MAX(there.in_interrupts - here.in_interrupts, 0) - VS_MAX(there.stolen - here.stolen, 0);
}

static void bound_unvisited(struct clock **clocks, size_t count)
{
    VS_AUTOFREE char *stat = NULL;
    struct clock own = {.cpu = sched_getcpu()};
    for (size_t i = 0; i < count; i++) {
        if (clocks[i]->known)
            continue;
        if (!stat) {
            read_clock_here(&own);
            stat = vs_read_all(AT_FDCWD, "/proc/stat", LONGEST_STAT, NULL);
        }
        bound_from(clocks[i], &own, stat);
    }
}

/* CPUs that vstack was told to keep off are not visited. */
void vs_cpu_clocks_ask(struct vs_cpu_clocks *clocks, int cpu)
{
    int64_t now = vs_now();
    struct clock *clock = cpu >= 0 && cpu < CPU_SETSIZE ? &clocks->of[cpu] : NULL;
    if (!clock || clock->visited || (clock->asked_at && now - clock->asked_at < SHELF_LIFE))
        return;
    *clock = (struct clock){.cpu = cpu, .asked_at = now};
    VS_PUSH(&clocks->asked, clock);
    if (cpu == sched_getcpu())
        read_clock_here(clock);
    if (!clock->known && CPU_ISSET(cpu, &clocks->home))
        send_visitor(clock);
}

void vs_cpu_clocks_ask_ahead(struct vs_cpu_clocks *clocks)
{
    if ((unsigned)CPU_COUNT(&clocks->home) > vs_parallel_threads())
        return;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &clocks->home))
            vs_cpu_clocks_ask(clocks, cpu);
}

void vs_cpu_clocks_collect(struct vs_cpu_clocks *clocks)
{
    VS_EACH (clock, &clocks->asked)
        if ((*clock)->visited)
            await_visitor(*clock, (*clock)->asked_at + VISIT_PATIENCE, &clocks->home);
    bound_unvisited(clocks->asked.items, clocks->asked.count);
    clocks->asked.count = 0;
}

void vs_cpu_clocks_free(struct vs_cpu_clocks *clocks)
{
    vs_cpu_clocks_collect(clocks);
    free(clocks->asked.items);
    free(clocks);
}

int64_t vs_cpu_clocks_age(const struct vs_cpu_clocks *clocks, int cpu, int64_t stamp, int64_t instant)
{
    const struct clock *clock = cpu >= 0 && cpu < CPU_SETSIZE ? &clocks->of[cpu] : NULL;
    if (!clock || !clock->known || stamp <= 0)
        return -1;
    int64_t age = instant + clock->offset - stamp;
    return age >= 0 ? age : clock->exact ? 0 : -1;
}

bool vs_cpu_clocks_is_exact(const struct vs_cpu_clocks *clocks, int cpu)
{
    return cpu >= 0 && cpu < CPU_SETSIZE && clocks->of[cpu].exact;
}
