/* System V semaphores. The kernel records who changed one last, and for a lock that is its holder. */
#include "wait/decoder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/sem.h>
#include <unistd.h>

enum {
    MOST_OPERATIONS = 8
};

struct semaphore {
    int set, number;
    int namespace; /* a descriptor, or -1 for our own */
    pid_t last_user;
};

/* May run in a thread of its own, which takes the namespace with it when it ends. */
static void *ask_kernel(void *context)
{
    struct semaphore *semaphore = context;
    if (semaphore->namespace < 0 || setns(semaphore->namespace, CLONE_NEWIPC) == 0)
        semaphore->last_user = semctl(semaphore->set, semaphore->number, GETPID);
    return NULL;
}

static pid_t last_user(const struct vs_waiter *waiter, uint64_t namespace, int set, int number)
{
    bool fresh;
    struct semaphore *semaphore = VS_CACHED(waiter->decoder, VS_CACHE_SEMAPHORE, struct semaphore, &fresh, namespace,
                                            (uint64_t)set, (uint64_t)number);
    if (!fresh)
        return semaphore->last_user;
    *semaphore = (struct semaphore){set, number, -1, 0};
    if (namespace == vs_task_namespace((struct vs_id){getpid(), 0}, "ipc")) {
        ask_kernel(semaphore);
        return semaphore->last_user;
    }
    VS_AUTOCLOSE int fd = open(vs_task_path(vs_waiter_id(waiter), "ns/ipc").text, O_RDONLY | O_CLOEXEC);
    semaphore->namespace = fd;
    pthread_t thread;
    if (fd >= 0 && vs_thread_start(&thread, ask_kernel, semaphore))
        pthread_join(thread, NULL);
    return semaphore->last_user;
}

/* A lock is taken by subtracting, or by waiting for zero and then adding. Only a lock is given back when its taker
 * exits, so SEM_UNDO tells it from a count of jobs that idle workers wait on. */
static bool takes_a_lock(const struct sembuf *blocking, const struct sembuf *operations, size_t count)
{
    for (const struct sembuf *it = operations; it < operations + count; it++)
        if (it->sem_num == blocking->sem_num && it->sem_op && (it->sem_flg & SEM_UNDO || !blocking->sem_op))
            return true;
    return false;
}

struct vs_wait *vs_decode_semop(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    struct sembuf operations[MOST_OPERATIONS];
    size_t count = VS_MIN((size_t)(uint32_t)waiter->args[2], VS_COUNT(operations));
    if (!count || !vs_memory_read(&waiter->memory, waiter->args[1], operations, count * sizeof *operations))
        return wait;
    const struct sembuf *blocking = operations;
    while (blocking->sem_op > 0 && blocking + 1 < operations + count)
        blocking++;
    int set = (int)waiter->args[0];
    uint64_t namespace = waiter->live ? vs_task_namespace(vs_waiter_id(waiter), "ipc") : waiter->serial;
    wait->object = VS_TEXT(waiter, "%u of set %d", blocking->sem_num, set);
    wait->detail = "System V";
    if (!takes_a_lock(blocking, operations, count))
        return wait;
    wait->key = VS_TEXT(waiter, "sem:%" PRIu64 ":%d:%u", namespace, set, blocking->sem_num);
    pid_t holder = waiter->live && namespace ? last_user(waiter, namespace, set, blocking->sem_num) : 0;
    if (holder > 0 && vs_task_is_alive((struct vs_id){holder, 0}))
        vs_wait_add_owner(waiter, wait, (struct vs_id){holder, 0});
    wait->doubt = "any process may release a semaphore";
    return wait;
}
