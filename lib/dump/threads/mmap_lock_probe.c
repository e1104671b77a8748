#include "mmap_lock_probe.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

#define PATIENCE (100 * VS_MS)

struct scout {
    pid_t pid;
    atomic_int own_tid;
    pthread_t thread;
    bool out;
};

/* It opens nothing, so that a scout who never returns costs no descriptor. */
static void *touch_memory(void *argument)
{
    struct scout *scout = argument;
    scout->own_tid = gettid();
    char byte;
    /* The lock is taken before the address is found to be unmapped, and no page is touched. */
    (void)process_vm_readv(scout->pid, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0);
    return NULL;
}

static void await_scouts(struct scout *scouts, size_t count)
{
    struct timespec until = vs_timespec(vs_now() + PATIENCE);
    for (struct scout *scout = scouts; scout < scouts + count; scout++)
        scout->out = scout->out && pthread_clockjoin_np(scout->thread, NULL, CLOCK_MONOTONIC, &until) != 0;
}

/* One that merely waits for a CPU proves nothing. */
static bool is_blocked(int own_tasks, const struct scout *scout)
{
    struct vs_stat stat;
    return scout->out && vs_stat_read(own_tasks, scout->own_tid, &stat) && stat.state == 'D';
}

void vs_scout_memory_locks(struct vs_arena *arena, struct vs_subject **subjects, size_t count)
{
    struct scout *scouts = vs_arena_alloc(arena, count, sizeof *scouts);
    for (size_t i = 0; i < count; i++) {
        scouts[i].pid = subjects[i]->process->pid;
        scouts[i].out = vs_thread_start(&scouts[i].thread, touch_memory, &scouts[i]);
    }
    await_scouts(scouts, count);
    VS_AUTOCLOSE int own_tasks = vs_proc_open_tasks(getpid());
    for (size_t i = 0; i < count; i++) {
        subjects[i]->memory_locked = is_blocked(own_tasks, &scouts[i]);
        if (scouts[i].out)
            pthread_detach(scouts[i].thread);
    }
}
