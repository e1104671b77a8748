/* Polling the watched threads. A thread that has not run costs one read of a descriptor that is kept open. */
#include "targets.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 4096, /* the kernel keeps a page for each */
    DESCRIPTOR_SHARE = 2,    /* of the limit */
    POINT_SIZE = 256,
    FOLDER_LINKS = 2 /* /proc/PID/task has these, and one for each thread */
};

struct vs_watched_targets vs_watched_targets_new(struct vs_watchdog *watchdog)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    /* The capture counts on having nearly all of a low limit. */
    rlim_t spare = files.rlim_cur < MOST_DESCRIPTORS / 2 ? 0 : files.rlim_cur / DESCRIPTOR_SHARE;
    return (struct vs_watched_targets){watchdog, .spare_descriptors = (int)VS_MIN(spare, (rlim_t)MOST_DESCRIPTORS)};
}

bool vs_watched_targets_may_return(const struct vs_run_options *options)
{
    VS_EACH (target, &options->targets)
        if (target->kind == VS_TARGET_NAME || target->kind == VS_TARGET_ALL)
            return true;
    return false;
}

bool vs_watched_targets_can_grow(const struct vs_run_options *options)
{
    return options->tree || vs_watched_targets_may_return(options);
}

/* Returns `fd`, or closes it and returns -1 if none can be spared. */
static int keep(struct vs_watched_targets *targets, int fd)
{
    if (fd >= 0 && targets->spare_descriptors > 0)
        targets->spare_descriptors--;
    else
        vs_close_at(&fd);
    return fd;
}

static void release(struct vs_watched_targets *targets, int fd)
{
    targets->spare_descriptors += fd >= 0;
    vs_close_at(&fd);
}

static void release_thread(struct vs_watched_targets *targets, const struct vs_watched_thread *thread)
{
    vs_index_bytes(&targets->departed, &thread->tid, sizeof thread->tid);
    release(targets, thread->schedstat);
    release(targets, thread->syscall);
}

static void add_process(struct vs_watched_targets *targets, const struct vs_selected *selected)
{
    struct vs_watched_process *process;
    HASH_FIND_INT(targets->processes, &selected->pid, process);
    if (process)
        return;
    process = vs_calloc(1, sizeof *process);
    process->pid = selected->pid;
    process->tasks = keep(targets, vs_proc_open_tasks(selected->pid));
    VS_EACH (tid, &selected->tids)
        VS_PUSH(&process->wanted, *tid);
    HASH_ADD_INT(targets->processes, pid, process);
}

static void remove_process(struct vs_watched_targets *targets, struct vs_watched_process *process)
{
    HASH_DEL(targets->processes, process); // NOLINT(clang-analyzer-*): it loses track of uthash's links
    VS_EACH (thread, &process->threads)
        release_thread(targets, thread);
    release(targets, process->tasks);
    free(process->threads.items);
    free(process->wanted.items);
    free(process);
}

/* A target that fails is for the dump to report. */
bool vs_watched_targets_select(struct vs_watched_targets *targets, const struct vs_run_options *options)
{
    struct vs_arena *scratch = vs_arena_new();
    struct vs_selection selection;
    vs_select(options, targets->watchdog, scratch, &(vs_notices){0}, &selection);
    VS_EACH (selected, &selection.processes)
        add_process(targets, selected);
    bool found_all = !selection.failed;
    vs_selection_free(&selection);
    vs_arena_free(scratch);
    return found_all;
}

static int compare_threads(const void *left, const void *right)
{
    const struct vs_watched_thread *a = left, *b = right;
    return VS_COMPARE(a->tid, b->tid);
}

static void add_new_threads(struct vs_watched_targets *targets, struct vs_watched_process *process, int tasks)
{
    vs_pids tids = {0};
    vs_proc_list(tasks, ".", &tids);
    size_t known = process->threads.count;
    VS_EACH (tid, &tids) {
        struct vs_watched_thread thread = {.tid = *tid};
        if ((process->wanted.count && !vs_find_pid(&process->wanted, *tid)) ||
            (known && bsearch(&thread, process->threads.items, known, sizeof thread, compare_threads)))
            continue;
        thread.schedstat = keep(targets, vs_task_open(tasks, *tid, "schedstat"));
        thread.syscall = keep(targets, vs_task_open(tasks, *tid, "syscall"));
        VS_PUSH(&process->threads, thread);
    }
    VS_SORT(&process->threads, compare_threads);
    free(tids.items);
}

static bool is_same_point(const struct vs_sleep_point *a, const struct vs_sleep_point *b)
{
    return a->running == b->running && a->number == b->number && a->pc == b->pc && a->sp == b->sp &&
           memcmp(a->args, b->args, sizeof a->args) == 0;
}

/* All zero if it may not be read. */
static struct vs_sleep_point read_point(int tasks, const struct vs_watched_thread *thread)
{
    char text[POINT_SIZE];
    struct vs_sleep_point point;
    ssize_t length = thread->syscall >= 0 ? vs_read_start(thread->syscall, text, sizeof text)
                                          : vs_task_read(tasks, thread->tid, "syscall", text, sizeof text);
    return length > 0 && vs_sleep_point_parse(text, &point) ? point : (struct vs_sleep_point){0};
}

/* A thread that was stopped or frozen in a call shows the same point as before. Returns whether its state changed. */
static bool renew_state(int tasks, struct vs_watched_thread *thread)
{
    struct vs_stat stat;
    if (thread->state_is_current || !vs_stat_read(tasks, thread->tid, &stat))
        return false;
    thread->state_is_current = true;
    if (stat.state == thread->record.state)
        return false;
    thread->read_at = 0;
    return true;
}

/* Returns whether that is a new place. */
static bool settle(struct vs_watched_targets *targets, struct vs_watched_thread *thread)
{
    if (thread->looked_sp && !thread->point.running && thread->point.sp != thread->looked_sp) {
        vs_index_bytes(&targets->departed, &thread->tid, sizeof thread->tid);
        thread->looked_sp = 0;
    }
    bool is_new = !is_same_point(&thread->point, &thread->settled);
    thread->settled = thread->point;
    return is_new;
}

/* Returns false if it is gone. */
static bool poll_thread(struct vs_watched_targets *targets, int tasks, struct vs_watched_thread *thread, bool *has_news)
{
    struct vs_run_counters counters;
    if (!(thread->schedstat >= 0 ? vs_run_counters_reread(thread->schedstat, tasks, thread->tid, &counters)
                                 : vs_run_counters_read(tasks, thread->tid, &counters)))
        return false;
    struct vs_sleep_point earlier = thread->point;
    if (!thread->ran_at || earlier.running || !vs_run_counters_equal(&counters, &thread->counters)) {
        thread->counters = counters;
        thread->point = read_point(tasks, thread);
        thread->ran_at = vs_now();
        thread->state_is_current = false;
        thread->record.wait = NULL;
    } else {
        *has_news |= renew_state(tasks, thread);
    }
    if (is_same_point(&thread->point, &earlier))
        *has_news |= settle(targets, thread);
    return true;
}

static bool has_new_threads(const struct vs_watched_process *process, int tasks)
{
    struct stat folder;
    if (process->wanted.count)
        return !process->threads.count;
    return fstat(tasks, &folder) == 0 && folder.st_nlink != FOLDER_LINKS + process->threads.count;
}

/* Leaves no thread in a process that is gone. */
static bool poll_process(struct vs_watched_targets *targets, struct vs_watched_process *process)
{
    VS_STEP(step, targets->watchdog, "watching the threads of %d", process->pid);
    if (step.banned)
        return false;
    VS_AUTOCLOSE int opened = process->tasks < 0 ? vs_proc_open_tasks(process->pid) : -1;
    int tasks = process->tasks < 0 ? opened : process->tasks;
    bool has_news = false;
    size_t kept = 0;
    VS_EACH (thread, &process->threads)
        if (poll_thread(targets, tasks, thread, &has_news))
            process->threads.items[kept++] = *thread;
        else
            release_thread(targets, thread);
    process->threads.count = kept;
    if (!has_new_threads(process, tasks))
        return has_news;
    add_new_threads(targets, process, tasks);
    VS_EACH (thread, &process->threads)
        if (!thread->ran_at)
            poll_thread(targets, tasks, thread, &has_news);
    return has_news;
}

bool vs_watched_targets_poll(struct vs_watched_targets *targets)
{
    vs_index_free(&targets->departed);
    bool has_news = false;
    struct vs_watched_process *process, *next;
    HASH_ITER (hh, targets->processes, process, next) {
        has_news |= poll_process(targets, process);
        if (!process->threads.count)
            remove_process(targets, process);
    }
    return has_news;
}
