/* Tries each process's mmap lock from a thread of its own, which may block. */
#include "mmap_lock_probe.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

#define PATIENCE (100 * VS_MS)

struct probe {
    pid_t pid;
    atomic_int own_tid;
    pthread_t thread;
    bool pending;
};

/* It opens nothing, so that a probe that never returns costs no descriptor. */
static void *touch_memory(void *argument)
{
    struct probe *probe = argument;
    probe->own_tid = gettid();
    char byte;
    /* The lock is taken before the address is found to be unmapped, and no page is touched. */
    (void)process_vm_readv(probe->pid, &(struct iovec){&byte, 1}, 1, &(struct iovec){NULL, 1}, 1, 0);
    return NULL;
}

/* One that merely waits for a CPU proves nothing. */
static bool is_blocked(int own_tasks, const struct probe *probe)
{
    struct vs_stat stat;
    return probe->pending && vs_stat_read(own_tasks, probe->own_tid, &stat) && stat.state == 'D';
}

void vs_probe_mmap_locks(struct vs_arena *arena, struct vs_process_handle **handles, size_t count)
{
    struct probe *probes = vs_arena_alloc(arena, count, sizeof *probes);
    for (size_t i = 0; i < count; i++) {
        probes[i].pid = handles[i]->process->pid;
        probes[i].pending = vs_thread_start(&probes[i].thread, touch_memory, &probes[i]);
    }
    struct timespec until = vs_timespec(vs_now() + PATIENCE);
    for (struct probe *probe = probes; probe < probes + count; probe++)
        probe->pending = probe->pending && pthread_clockjoin_np(probe->thread, NULL, CLOCK_MONOTONIC, &until) != 0;
    VS_AUTOCLOSE int own_tasks = vs_proc_open_tasks(getpid());
    for (size_t i = 0; i < count; i++) {
        handles[i]->memory_locked = is_blocked(own_tasks, &probes[i]);
        if (probes[i].pending)
            pthread_detach(probes[i].thread);
    }
}
