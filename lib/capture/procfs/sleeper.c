/* Reading a thread as it sleeps. Its stack cannot change unless it runs, so the copy counts if it did not. */
#include "sleeper.h"

#include "capture/sleeping_calls.h"
#include "capture/stack_copy.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    POINT_SIZE = 256,
    KERNEL_STACK_SIZE = 8192,
    TRIES = 3
};

int vs_sleep_point_read(int tasks, pid_t tid, struct vs_sleep_point *point)
{
    char text[POINT_SIZE];
    ssize_t length = vs_task_read(tasks, tid, "syscall", text, sizeof text);
    return length < 0 ? (int)-length : vs_sleep_point_parse(text, point) ? 0 : EPROTO;
}

/* On x86 before Linux 5.16, wchan may read 0 for every sleeper. The kernel stack starts at the same function. */
static void wchan_from_stack(int tasks, struct vs_thread_copy *copy)
{
    char text[POINT_SIZE];
    const char *cursor = text;
    struct vs_kernel_line line;
    bool sleeps = !copy->error && (copy->stat.state == 'S' || copy->stat.state == 'D');
    copy->wchan[0] = '\0';
    if (sleeps && vs_task_read(tasks, copy->tid, "stack", text, sizeof text) > 0 &&
        vs_kernel_line_parse(&cursor, &line) && !vs_starts_with(line.function, "__switch_to"))
        (void)snprintf(copy->wchan, sizeof copy->wchan, "%.*s", (int)sizeof copy->wchan - 1, line.function);
}

static void read_kernel_stack(int tasks, struct vs_thread_copy *copy)
{
    char text[KERNEL_STACK_SIZE];
    ssize_t length = vs_task_read(tasks, copy->tid, "stack", text, sizeof text);
    copy->kernel_stack_error = length < 0 ? (int)-length : 0;
    if (length > 0)
        copy->kernel_stack = vs_strdup(text);
}

void vs_read_kernel_state(int tasks, struct vs_thread_copy *copy, bool with_stack)
{
    char sched[VS_SCHED_HEAD_SIZE];
    copy->error = vs_stat_read(tasks, copy->tid, &copy->stat) ? 0 : errno;
    copy->read_at = vs_now();
    vs_task_read(tasks, copy->tid, "sched", sched, sizeof sched);
    copy->ran_at = vs_sched_last_ran(sched);
    vs_task_read(tasks, copy->tid, "wchan", copy->wchan, sizeof copy->wchan);
    if (strcmp(copy->wchan, "0") == 0)
        wchan_from_stack(tasks, copy);
    if (with_stack)
        read_kernel_stack(tasks, copy);
}

static void load_registers(const struct vs_arch *arch, struct vs_thread_copy *copy)
{
    struct vs_sleep_point *point = &copy->point;
    copy->regs = (struct vs_regs){.pc = point->pc};
    vs_regs_set(&copy->regs, arch->sp, point->sp);
    for (size_t i = 0; point->number >= 0 && i < VS_COUNT(point->args); i++) {
        point->args[i] = vs_arch_word(arch, &point->args[i], 0);
        vs_regs_set(&copy->regs, arch->syscall_args[i], point->args[i]);
    }
}

static enum vs_read_result failure(struct vs_thread_copy *copy, int code)
{
    copy->error = code;
    return vs_means_gone(code) ? VS_READ_GONE : VS_READ_REFUSED;
}

void vs_read_kernel_stack_if_wanted(struct vs_thread_copy *copy)
{
    if (copy->live->kernel_stacks || copy->stat.kernel_worker || !copy->stack.count || vs_is_stuck_in_kernel(copy))
        read_kernel_stack(copy->live->tasks, copy);
}

static void copy_sleeper(struct vs_thread_copy *copy)
{
    load_registers(copy->live->arch, copy);
    vs_read_kernel_state(copy->live->tasks, copy, false);
    if (copy->point.sp)
        vs_still_copy_take(copy);
    vs_read_kernel_stack_if_wanted(copy);
}

/* The order matters: counters, sleep point, copy, sleep point, counters. Not every kernel counts a turn on the CPU as
 * it begins, so the counters alone would miss a thread that is running at the end. */
static enum vs_read_result try_once(struct vs_thread_copy *copy, int point_file, int schedstat)
{
    struct vs_run_counters before, after;
    char first[POINT_SIZE], second[POINT_SIZE];
    vs_thread_copy_free(copy);
    bool counted = vs_run_counters_reread(schedstat, copy->live->tasks, copy->tid, &before);
    ssize_t length = vs_read_start(point_file, first, sizeof first);
    if (length < 0)
        return failure(copy, (int)-length);
    if (!vs_sleep_point_parse(first, &copy->point))
        return failure(copy, EPROTO);
    if (copy->point.running)
        return VS_READ_RUNNING;
    copy_sleeper(copy);
    length = vs_read_start(point_file, second, sizeof second);
    if (length < 0)
        return failure(copy, (int)-length);
    if (copy->error)
        return failure(copy, copy->error);
    if (copy->stat.state == 'Z' || copy->stat.state == 'X')
        return VS_READ_GONE;
    bool still = counted && strcmp(first, second) == 0 && copy->stat.state != 'R' &&
                 vs_run_counters_reread(schedstat, copy->live->tasks, copy->tid, &after) &&
                 vs_run_counters_equal(&before, &after);
    return still ? VS_READ_ASLEEP : VS_READ_RUNNING;
}

static enum vs_read_result try_a_few_times(struct vs_thread_copy *copy)
{
    VS_AUTOCLOSE int point_file = vs_task_open(copy->live->tasks, copy->tid, "syscall");
    if (point_file < 0)
        return failure(copy, -point_file);
    VS_AUTOCLOSE int schedstat = vs_task_open(copy->live->tasks, copy->tid, "schedstat");
    for (unsigned tries = 1;; tries++) {
        enum vs_read_result result = try_once(copy, point_file, schedstat);
        if (result != VS_READ_RUNNING || copy->point.running || tries == TRIES)
            return result;
    }
}

void vs_read_sleeper(struct vs_thread_copy *copy)
{
    VS_PROCESS_STEP(step, copy->live->watchdog, "reading the threads", copy->live->pid);
    if (step.banned) {
        copy->result = failure(copy, EWOULDBLOCK);
        return;
    }
    copy->result = try_a_few_times(copy);
    if (copy->result == VS_READ_ASLEEP) {
        copy->pthread = copy->pthread ?: vs_find_pthread(copy);
        return;
    }
    vs_thread_copy_free(copy);
    if (!copy->stat.state && !vs_stat_read(copy->live->tasks, copy->tid, &copy->stat))
        copy->result = failure(copy, errno);
}
