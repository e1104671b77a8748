/*
 * The programs that the kernel runs for each thread of a process, as vstack reads from a task iterator. They read none
 * of the target's memory and never sleep. One object serves all architectures and kernels: the kernel itself fits the
 * offsets and sizes of the members below to its own structs (CO-RE).
 */
#include "task_record.h"

#include <stdbool.h>

/* libbpf's headers need these, and the kernel's header for them belongs to one architecture. */
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef uint64_t __u64;
typedef int32_t __s32;
typedef int64_t __s64;

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define RELOCATED __attribute__((preserve_access_index))

struct pt_regs {
    char any;
} RELOCATED;

struct upid {
    int nr;
} RELOCATED;

struct pid {
    unsigned level;
    struct upid numbers[1];
} RELOCATED;

struct thread_info {
    unsigned cpu;
} RELOCATED;

struct sched_entity {
    uint64_t exec_start;
    unsigned char sched_delayed;
} RELOCATED;

struct task_struct {
    struct thread_info thread_info;
    unsigned __state, flags, on_cpu, on_rq;
    struct sched_entity se;
    struct pid *thread_pid;
    uint64_t nvcsw, nivcsw;
    char comm[16];
    void *robust_list;
} RELOCATED;

struct futex_sched_data {
    void *robust_list;
} RELOCATED;

/* Where newer kernels keep that list. */
struct task_struct___nested {
    struct futex_sched_data futex;
} RELOCATED;

struct task_context {
    struct {
        struct seq_file *output;
    } * meta;
    struct task_struct *task; /* NULL after the last */
};

enum {
    TASK_INTERRUPTIBLE = 0x1,
    TASK_UNINTERRUPTIBLE = 0x2,
    TASK_STOPPED = 0x4,
    TASK_TRACED = 0x8,
    TASK_WAKEKILL = 0x100,
    TASK_FREEZABLE = 0x2000,
    TASK_FREEZABLE_UNSAFE = 0x4000,

    PF_EXITING = 0x4,
    PF_IO_WORKER = 0x10,
    PF_USER_WORKER = 0x4000,
    PF_KTHREAD = 0x200000
};

const char licence[] SEC("license") = "Dual MIT/GPL";

/* BPF has no other barrier than an atomic operation that returns a value. */
static __always_inline void order_loads(void)
{
    uint64_t word = 0;
    (void)__sync_lock_test_and_set(&word, 0);
}

static __always_inline int32_t id_in_our_namespace(const struct task_struct *task)
{
    uint64_t level = bpf_get_current_task_btf()->thread_pid->level;
    /* Read this way it is a mere number to the verifier, which in Linux 6.1 refuses a pointer plus an unbounded one. */
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    const char *ids = (const char *)&pid->numbers[0].nr;
    int32_t id = 0;
    bpf_probe_read_kernel(&id, sizeof id, ids + level * bpf_core_type_size(struct upid));
    return id;
}

/* From Linux 6.12 on, a thread that has gone to sleep may stay on its run queue for a while. */
static __always_inline bool is_queued(const struct task_struct *task)
{
    return task->on_rq && !(bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed);
}

static __always_inline uint32_t sleeping_state(const struct task_struct *task)
{
    if (task->on_cpu || is_queued(task) || task->flags & (PF_EXITING | PF_IO_WORKER | PF_USER_WORKER | PF_KTHREAD))
        return 0;
    switch (task->__state & ~(TASK_WAKEKILL | TASK_FREEZABLE | TASK_FREEZABLE_UNSAFE)) {
    case TASK_INTERRUPTIBLE:
        return 'S';
    case TASK_UNINTERRUPTIBLE:
        return 'D';
    case TASK_STOPPED:
        return 'T';
    case TASK_TRACED:
        return 't';
    default:
        return 0;
    }
}

static __always_inline const void *robust_list_of(const struct task_struct *task)
{
    const struct task_struct___nested *nested = (const void *)task;
    if (bpf_core_field_exists(task->robust_list))
        return BPF_CORE_READ(task, robust_list);
    return bpf_core_field_exists(nested->futex.robust_list) ? BPF_CORE_READ(nested, futex.robust_list) : 0;
}

static __always_inline void copy_sleeper(struct task_struct *task, struct vs_task_record *record)
{
    uint32_t size = bpf_core_type_size(struct pt_regs);
    bpf_probe_read_kernel(record->registers, size < sizeof record->registers ? size : sizeof record->registers,
                          (const void *)bpf_task_pt_regs(task));
    bpf_probe_read_kernel(record->name, sizeof record->name, task->comm);
    record->ran_at = task->se.exec_start;
    record->cpu = task->thread_info.cpu;
    record->robust_list = (uintptr_t)robust_list_of(task);
    /* The kernel's stack trace leaves out the scheduler, as wchan does. */
    uint64_t innermost;
    if (bpf_get_task_stack(task, &innermost, sizeof innermost, 0) == sizeof innermost)
        bpf_snprintf(record->wchan, sizeof record->wchan, "%ps", &innermost, sizeof innermost);
}

/* The switches are counted before anything else is read here, and after all else in vstack_recheck. */
SEC("iter/task")
int vstack_look(struct task_context *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    struct vs_task_record record = {
        .status = {.switches = task->nvcsw + task->nivcsw, .tid = id_in_our_namespace(task)}};
    order_loads();
    record.status.state = sleeping_state(task);
    if (record.status.state)
        copy_sleeper(task, &record);
    bpf_seq_write(context->meta->output, &record, sizeof record);
    return 0;
}

SEC("iter/task")
int vstack_recheck(struct task_context *context)
{
    const struct task_struct *task = context->task;
    if (!task)
        return 0;
    order_loads();
    struct vs_task_status status = {.tid = id_in_our_namespace(task), .state = sleeping_state(task)};
    order_loads();
    status.switches = task->nvcsw + task->nivcsw;
    bpf_seq_write(context->meta->output, &status, sizeof status);
    return 0;
}
