/*
 * Two iterators go through a process's threads, one ahead of the copying of stacks and one behind it. The kernel runs a
 * program for a thread only when its record is asked for, so the two looks enclose the copy. It counts if the thread
 * was off its CPU at both, and did not leave one in between.
 *
 * The stack is copied as for any other thread, so with the user's own right to the memory and with the same care. A
 * thread whose stack cannot be copied is left to /proc, and nothing that the iterator saw of it is used.
 */
#include "capture/procfs/sleeper.h"
#include "capture/stack_copy.h"
#include "task_object.h"
#include "task_record.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RECORDS_AT_ONCE = 64 /* if they overflowed the kernel's buffer of eight pages, it would do one twice */
};

struct vs_task_pass {
    const struct vs_live_process *live;
    int fds[VS_TASK_PROGRAMS];
    pid_t last_rechecked;
};

struct vs_task_pass *vs_task_pass_new(const struct vs_task_programs *programs, const struct vs_live_process *live,
                                      pid_t tid)
{
    struct vs_task_pass *pass = vs_calloc(1, sizeof *pass);
    pass->live = live;
    for (int i = 0; i < VS_TASK_PROGRAMS; i++)
        pass->fds[i] = vs_task_program_open(programs, i, live->pid, tid);
    return pass;
}

void vs_task_pass_free(struct vs_task_pass *pass)
{
    for (int i = 0; i < VS_TASK_PROGRAMS; i++)
        vs_close_at(&pass->fds[i]);
    free(pass);
}

/* Returns how many were read. */
static size_t read_records(const struct vs_task_pass *pass, enum vs_task_program program, void *records, size_t size,
                           size_t wanted)
{
    VS_DETAIL_STEP(step, pass->live->watchdog, "using the BPF task iterator");
    size_t count = VS_MIN(wanted, (size_t)RECORDS_AT_ONCE);
    ssize_t length = step.banned ? 0 : read(pass->fds[program], records, count * size);
    return length < 0 ? 0 : (size_t)length / size;
}

static void load_registers(const struct vs_arch *arch, const uint64_t *words, struct vs_thread_copy *copy)
{
    const struct vs_entry_layout *layout = &arch->entry;
    struct vs_sleep_point *point = &copy->point;
    copy->regs.pc = vs_arch_word(arch, &words[layout->regs.pc], 0);
    for (int number = 0; number < arch->register_count; number++)
        vs_regs_set(&copy->regs, number, vs_arch_word(arch, &words[layout->regs.slot[number]], 0));
    point->number = VS_MAX((int32_t)words[layout->syscall], -1);
    point->pc = copy->regs.pc;
    point->sp = copy->regs.value[arch->sp];
    if (point->number < 0)
        return;
    vs_regs_set(&copy->regs, arch->syscall_args[0], vs_arch_word(arch, &words[layout->first_argument], 0));
    for (size_t i = 0; i < VS_COUNT(point->args); i++)
        point->args[i] = copy->regs.value[arch->syscall_args[i]];
}

/* Whether a thread may be stopped rests on it. A kernel that has no name for it gives the address. */
static bool has_wchan(const struct vs_task_record *record)
{
    return record->wchan[0] && !vs_starts_with(record->wchan, "0x");
}

static void load_record(const struct vs_task_record *record, struct vs_thread_copy *copy)
{
    load_registers(copy->live->arch, record->registers, copy);
    copy->stat.state = (char)record->status.state;
    copy->stat.cpu = (int)record->cpu;
    memcpy(copy->stat.name, record->name, sizeof record->name);
    memcpy(copy->wchan, record->wchan, strcspn(record->wchan, " "));
    copy->ran_at = (int64_t)record->ran_at;
    copy->robust_list = record->robust_list;
    copy->switches = record->status.switches;
}

size_t vs_task_pass_next(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t room)
{
    struct vs_task_record records[RECORDS_AT_ONCE];
    size_t taken = 0, count;
    while (taken < room && (count = read_records(pass, VS_TASK_LOOK, records, sizeof *records, room - taken))) {
        int64_t now = vs_now();
        for (const struct vs_task_record *record = records; record < records + count; record++) {
            struct vs_thread_copy *copy = &copies[taken++];
            *copy = (struct vs_thread_copy){.live = pass->live, .tid = record->status.tid, .read_at = now};
            if (record->status.state && has_wchan(record))
                load_record(record, copy);
        }
    }
    return taken;
}

void vs_read_iterated(struct vs_thread_copy *copy)
{
    if (!copy->request || !copy->stat.state)
        return;
    VS_PROCESS_STEP(step, copy->live->watchdog, "reading the threads", copy->live->pid);
    if (step.banned)
        return;
    vs_still_copy_take(copy);
    if (!copy->stack.count)
        return;
    vs_read_kernel_stack_if_wanted(copy);
    copy->pthread = copy->pthread ?: vs_find_pthread(copy);
}

/* The thread's place in the batch, at or after `from`; or the size of the batch. */
static size_t place_of(const struct vs_thread_copy *copies, size_t total, pid_t tid, size_t from)
{
    while (from < total && copies[from].tid != tid)
        from++;
    return from;
}

/* If threads exit between the looks, the second iterator can run into the next batch. Those that it meets there are
 * rechecked too early and stay unconfirmed, and that batch is so much shorter to read. */
void vs_task_pass_confirm(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t total)
{
    struct vs_task_status after[RECORDS_AT_ONCE];
    size_t done = place_of(copies, total, pass->last_rechecked, 0);
    done = done < total ? done + 1 : 0;
    for (size_t count;
         done < total && (count = read_records(pass, VS_TASK_RECHECK, after, sizeof *after, total - done));) {
        pass->last_rechecked = after[count - 1].tid;
        for (size_t i = 0; i < count && (done = place_of(copies, total, after[i].tid, done)) < total; i++, done++) {
            struct vs_thread_copy *copy = &copies[done];
            if (copy->stack.count && after[i].state == (uint32_t)copy->stat.state &&
                after[i].switches == copy->switches)
                copy->result = VS_READ_ASLEEP;
        }
    }
}
