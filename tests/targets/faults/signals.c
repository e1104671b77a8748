/* The patient's numbered real-time signals. The kernel keeps them in order, so any gap or repeat is harm. */
#include "patient.h"

#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum stream {
    FROM_ITSELF,
    FROM_CHILD,
    STREAMS
};

static volatile unsigned expected[STREAMS];

static void on_signal(int number, siginfo_t *info, void *context)
{
    enum stream stream = number - SIGRTMIN;
    unsigned value = (unsigned)info->si_value.sival_int;
    if (info->si_code != SI_QUEUE || value != expected[stream])
        harm("signal %u of stream %d was due, but %u came with code %d", expected[stream], stream, value,
             info->si_code);
    expected[stream] = value + 1;
}

static void accept_stream(enum stream stream)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN + (int)stream);
    sigaction(SIGRTMIN + (int)stream, &action, NULL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

FRAME static void *signal_itself(void *unused)
{
    accept_stream(FROM_ITSELF);
    for (unsigned next = 0;;)
        next += pthread_sigqueue(pthread_self(), SIGRTMIN + FROM_ITSELF, (union sigval){.sival_int = (int)next}) == 0;
    return unused;
}

/* It spends its time outside the kernel, so vstack stops it where it would sample the other. */
FRAME static void *await_signals(void *unused)
{
    accept_stream(FROM_CHILD);
    for (;; usleep(2000))
        burn(1000000);
    return unused;
}

static long cpu_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void work_for_us(long microseconds)
{
    for (long until = cpu_time_us() + microseconds; cpu_time_us() < until;)
        burn(1000);
}

static void on_tick(int number)
{
    work_for_us(150);
}

/* Like a thread of Go's, it has a signal waiting whenever it was kept from its CPU for a while. */
FRAME void *ticked_thread(void *unused)
{
    static char stack[64 << 10];
    timer_t ticker;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, ._sigev_un._tid = gettid()};
    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    MUST(sigaction(SIGURG, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_ONSTACK}, NULL) == 0);
    MUST(timer_create(CLOCK_MONOTONIC, &event, &ticker) == 0);
    for (;; work_for_us(20))
        timer_settime(ticker, 0, &(struct itimerspec){.it_value.tv_nsec = 100000}, NULL);
    return unused;
}

unsigned long signals_received(void)
{
    return (unsigned long)expected[FROM_ITSELF] + expected[FROM_CHILD];
}

void start_signals(const char *unused)
{
    pid_t parent = getpid();
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (unsigned next = 0; getppid() == parent; usleep(200))
            next += sigqueue(parent, SIGRTMIN + FROM_CHILD, (union sigval){.sival_int = (int)next}) == 0;
        _exit(0);
    }
    start_thread("signaller", signal_itself, NULL);
    start_thread("signalled", await_signals, NULL);
}
