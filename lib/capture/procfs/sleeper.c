/* Reading a thread as it sleeps. Its stack cannot change unless it runs, so the copy counts if it did not. */
#include "capture/stack_copy.h"
#include "capture/stop_safety.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    POINT_SIZE = 256,
    KERNEL_STACK_SIZE = 8192,
    TRIES = 3
};

/* On x86 before Linux 5.16, wchan may read 0 for every sleeper. The kernel stack starts at the same function. */
static void wchan_from_stack(int tasks, struct vs_reading *reading)
{
    char text[POINT_SIZE];
    const char *cursor = text;
    struct vs_kernel_line line;
    bool sleeps = !reading->error && (reading->stat.state == 'S' || reading->stat.state == 'D');
    reading->wchan[0] = '\0';
    if (sleeps && vs_task_read(tasks, reading->tid, "stack", text, sizeof text) > 0 &&
        vs_kernel_line_parse(&cursor, &line) && !vs_starts_with(line.function, "__switch_to"))
        (void)snprintf(reading->wchan, sizeof reading->wchan, "%.*s", (int)sizeof reading->wchan - 1, line.function);
}

static void read_state(int tasks, struct vs_reading *reading)
{
    char sched[VS_SCHED_HEAD_SIZE];
    reading->error = vs_stat_read(tasks, reading->tid, &reading->stat) ? 0 : errno;
    reading->read_at = vs_now();
    vs_task_read(tasks, reading->tid, "sched", sched, sizeof sched);
    reading->ran_at = vs_sched_last_ran(sched);
    vs_task_read(tasks, reading->tid, "wchan", reading->wchan, sizeof reading->wchan);
    if (strcmp(reading->wchan, "0") == 0)
        wchan_from_stack(tasks, reading);
}

static void read_kernel_stack(int tasks, struct vs_reading *reading)
{
    char text[KERNEL_STACK_SIZE];
    ssize_t length = vs_task_read(tasks, reading->tid, "stack", text, sizeof text);
    reading->kernel_stack_error = length < 0 ? (int)-length : 0;
    if (length > 0)
        reading->kernel_stack = vs_strdup(text);
}

void vs_read_kernel_side(int tasks, struct vs_reading *reading, bool with_stack)
{
    read_state(tasks, reading);
    if (with_stack)
        read_kernel_stack(tasks, reading);
}

static void load_registers(const struct vs_arch *arch, struct vs_reading *reading)
{
    struct vs_sleep_point *point = &reading->point;
    reading->regs = (struct vs_regs){.pc = point->pc};
    vs_regs_set(&reading->regs, arch->sp, point->sp);
    for (size_t i = 0; point->number >= 0 && i < VS_COUNT(point->args); i++) {
        point->args[i] = vs_arch_word(arch, &point->args[i], 0);
        vs_regs_set(&reading->regs, arch->syscall_args[i], point->args[i]);
    }
}

static enum vs_sighting failure(struct vs_reading *reading, int code)
{
    reading->error = code;
    return vs_means_gone(code) ? VS_SEEN_GONE : VS_SEEN_REFUSED;
}

static void copy_sleeper(struct vs_reading *reading)
{
    load_registers(reading->live->arch, reading);
    read_state(reading->live->tasks, reading);
    if (reading->point.sp)
        vs_stack_copy_take(reading);
    if (reading->live->kernel_stacks || reading->stat.kernel_worker || !reading->stack.count ||
        vs_is_stuck_in_kernel(reading))
        read_kernel_stack(reading->live->tasks, reading);
}

/* The order matters: counters, sleep point, copy, sleep point, counters. Not every kernel counts a turn on the CPU as
 * it begins, so the counters alone would miss a thread that is running at the end. */
static enum vs_sighting try_once(struct vs_reading *reading, int point_file, int schedstat)
{
    struct vs_run_counters before, after;
    char first[POINT_SIZE], second[POINT_SIZE];
    vs_reading_free(reading);
    bool counted = vs_run_counters_reread(schedstat, reading->live->tasks, reading->tid, &before);
    ssize_t length = vs_read_start(point_file, first, sizeof first);
    if (length < 0)
        return failure(reading, (int)-length);
    if (!vs_sleep_point_parse(first, &reading->point))
        return failure(reading, EPROTO);
    if (reading->point.running)
        return VS_SEEN_RUNNING;
    copy_sleeper(reading);
    length = vs_read_start(point_file, second, sizeof second);
    if (length < 0)
        return failure(reading, (int)-length);
    if (reading->error)
        return failure(reading, reading->error);
    if (reading->stat.state == 'Z' || reading->stat.state == 'X')
        return VS_SEEN_GONE;
    bool still = counted && strcmp(first, second) == 0 && reading->stat.state != 'R' &&
                 vs_run_counters_reread(schedstat, reading->live->tasks, reading->tid, &after) &&
                 vs_run_counters_equal(&before, &after);
    return still ? VS_SEEN_ASLEEP : VS_SEEN_RUNNING;
}

static enum vs_sighting try_a_few_times(struct vs_reading *reading)
{
    VS_AUTOCLOSE int point_file = vs_task_open(reading->live->tasks, reading->tid, "syscall");
    if (point_file < 0)
        return failure(reading, -point_file);
    VS_AUTOCLOSE int schedstat = vs_task_open(reading->live->tasks, reading->tid, "schedstat");
    for (unsigned tries = 1;; tries++) {
        enum vs_sighting sighting = try_once(reading, point_file, schedstat);
        if (sighting != VS_SEEN_RUNNING || reading->point.running || tries == TRIES)
            return sighting;
    }
}

void vs_read_sleeper(struct vs_reading *reading)
{
    VS_STEP(step, reading->live->guard, "reading the threads of %d", reading->live->pid);
    if (step.banned) {
        reading->sighting = failure(reading, EWOULDBLOCK);
        return;
    }
    reading->sighting = try_a_few_times(reading);
    if (reading->sighting == VS_SEEN_ASLEEP) {
        reading->pthread = vs_find_pthread(reading);
        return;
    }
    vs_reading_free(reading);
    if (!reading->stat.state && !vs_stat_read(reading->live->tasks, reading->tid, &reading->stat))
        reading->sighting = failure(reading, errno);
}
