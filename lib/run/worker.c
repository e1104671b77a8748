/* Starts, measures and ends the worker process. */
#include "worker.h"

#include "vstack/proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_TO_LET_GO (120 * VS_MS)
#define TIME_TO_DIE (20 * VS_MS)

enum {
    DESCRIPTOR_ROOM = 1024
};

static bool is_kept(const struct vs_job *job, int fd)
{
    VS_EACH (kept, &job->kept)
        if (*kept == fd)
            return true;
    return false;
}

/* A worker that is blocked for good must not keep a pipe of the caller's open. */
static void drop_descriptors(const struct vs_job *job)
{
    vs_pids open_fds = {0};
    if (job->kept.count || close_range(0, ~0U, 0) != 0)
        vs_proc_list(AT_FDCWD, "/proc/self/fd", &open_fds);
    VS_EACH (fd, &open_fds)
        if (!is_kept(job, *fd))
            close(*fd);
    free(open_fds.items);
    /* A library's message must not land in whichever file is opened next. There may be no /dev/null here. */
    int filler;
    while ((filler = open("/", O_PATH | O_CLOEXEC)) >= 0 && filler < STDERR_FILENO)
        continue;
    if (filler > STDERR_FILENO)
        close(filler);
}

static void set_limits(void)
{
    /* A core of the worker would hold the target's memory. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < files.rlim_max) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Once there are threads, each doubling of the descriptor table waits milliseconds for the kernel's RCU. */
    VS_AUTOCLOSE int high = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, DESCRIPTOR_ROOM - 1);
}

/* For when the supervisor is itself stopped, by Ctrl-Z or otherwise. */
static void die_after(int64_t deadline)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (deadline < INT64_MAX - VS_SECOND && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = vs_timespec(deadline + VS_SECOND)}, NULL);
}

/* In a session of its own, no signal meant for the caller's job stops or kills it while it holds a thread. */
static void become_worker(const struct vs_job *job, pid_t supervisor)
{
    setsid();
    (void)signal(SIGTERM, SIG_DFL);
    (void)signal(SIGINT, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != supervisor)
        _exit(EXIT_FAILURE);
    drop_descriptors(job);
    set_limits();
    die_after(job->deadline + job->postponement);
}

pid_t vs_worker_start(const struct vs_job *job, struct vs_watchdog *watchdog, struct vs_attempt *attempt)
{
    pid_t supervisor = getpid(), worker = fork();
    if (worker)
        return worker < 0 ? -errno : worker;
    become_worker(job, supervisor);
    job->work(job, watchdog, attempt->result);
    attempt->done = true;
    kill(supervisor, SIGCHLD);
    _exit(EXIT_SUCCESS);
}

bool vs_worker_is_runnable(pid_t worker)
{
    VS_AUTOCLOSE int tasks = vs_proc_open_tasks(worker);
    vs_pids tids = {0};
    vs_proc_list(tasks, ".", &tids);
    bool runnable = false;
    struct vs_stat stat;
    VS_EACH (tid, &tids)
        runnable |= vs_stat_read(tasks, *tid, &stat) && stat.state == 'R';
    free(tids.items);
    return runnable;
}

int64_t vs_worker_cpu_time(pid_t worker)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(worker, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return used.tv_sec * VS_SECOND + used.tv_nsec;
}

int64_t vs_worker_memory(pid_t worker)
{
    char path[32], text[128];
    (void)snprintf(path, sizeof path, "/proc/%d/statm", worker);
    vs_read_small(AT_FDCWD, path, text, sizeof text);
    const char *cursor = text;
    uint64_t mapped, resident, of_files; /* in pages */
    bool known =
        vs_scan_decimal(&cursor, &mapped) && vs_scan_decimal(&cursor, &resident) && vs_scan_decimal(&cursor, &of_files);
    return known ? (int64_t)(resident - of_files) * getpagesize() : 0;
}

bool vs_worker_reap(pid_t worker, int64_t patience)
{
    int64_t began = vs_now();
    while (waitpid(worker, NULL, WNOHANG) == 0) {
        int64_t waited = vs_now() - began;
        if (waited >= patience)
            return false;
        vs_sleep(waited / 8);
    }
    return true;
}

void vs_worker_end(pid_t worker)
{
    kill(worker, SIGTERM);
    if (vs_worker_reap(worker, TIME_TO_LET_GO))
        return;
    kill(worker, SIGKILL);
    vs_worker_reap(worker, TIME_TO_DIE);
}
