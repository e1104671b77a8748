/* From the ID by which a process knows a thread to the ID by which we know it. */
#include "locks.h"

#include <fcntl.h>
#include <stdlib.h>

/* How the IDs that a process knows its threads by differ from ours. */
struct thread_ids {
    int depth;    /* of its PID namespace below ours; negative if unknown */
    pid_t offset; /* ours minus theirs for one thread, and so most likely for others */
    bool listed;  /* every thread is in the cache of local IDs */
    bool sure;    /* of a core: the threads' own records of their IDs were found */
};

bool vs_glibc_thread_id(const struct vs_waiter *waiter, uint64_t pthread, pid_t *id)
{
    const struct vs_glibc_layout *layout = vs_glibc_layout(waiter->arch);
    if (!layout)
        return false;
    size_t word = waiter->arch->word_size;
    uint64_t links = pthread + layout->thread_id - 2 * word, next, back, number;
    if (!vs_memory_word(&waiter->memory, links, word, &next) ||
        !vs_memory_word(&waiter->memory, next + word, word, &back) || back != links ||
        !vs_memory_word(&waiter->memory, pthread + layout->thread_id, 4, &number))
        return false;
    *id = number <= VS_MAX_TID ? (pid_t)number : 0;
    return true;
}

static pid_t *local_id_slot(const struct vs_waiter *waiter, pid_t pid, pid_t id)
{
    return VS_CACHED(waiter->decoder, VS_CACHE_LOCAL_ID, pid_t, NULL, waiter->live ? (uint64_t)pid : ~waiter->serial,
                     (uint64_t)id);
}

/* A debugger outside a container writes its own IDs into a core, and the locks hold those of the container. */
pid_t vs_find_core_thread(const struct vs_waiter *waiter, pid_t id, bool *sure)
{
    bool fresh;
    struct thread_ids *ids =
        VS_CACHED(waiter->decoder, VS_CACHE_THREAD_IDS, struct thread_ids, &fresh, ~waiter->serial);
    if (fresh) {
        ids->sure = true;
        VS_EACH (thread, &waiter->process->threads) {
            pid_t own = 0;
            ids->sure &= thread->pthread && vs_glibc_thread_id(waiter, thread->pthread, &own);
            *local_id_slot(waiter, 0, own ?: thread->tid) = thread->tid;
        }
    }
    *sure = ids->sure;
    return *local_id_slot(waiter, 0, id);
}

static void list_local_ids(const struct vs_waiter *waiter, pid_t pid, int depth)
{
    vs_pids tids = {0};
    vs_proc_list(AT_FDCWD, vs_task_path((struct vs_id){pid, 0}, "task").text, &tids);
    VS_EACH (tid, &tids)
        *local_id_slot(waiter, pid, vs_task_id_at((struct vs_id){pid, *tid}, depth)) = *tid;
    free(tids.items);
}

pid_t vs_find_thread(const struct vs_waiter *waiter, pid_t pid, pid_t id, bool afresh)
{
    bool fresh;
    struct thread_ids *ids = VS_CACHED(waiter->decoder, VS_CACHE_THREAD_IDS, struct thread_ids, &fresh, (uint64_t)pid);
    if (fresh) {
        ids->depth = vs_task_depth((struct vs_id){pid, pid});
        ids->offset = ids->depth > 0 ? pid - vs_task_id_at((struct vs_id){pid, pid}, ids->depth) : 0;
    }
    pid_t tid = id + ids->offset;
    if (ids->depth > 0 && vs_task_id_at((struct vs_id){pid, tid}, ids->depth) != id) {
        if (!ids->listed || afresh)
            list_local_ids(waiter, pid, ids->depth);
        ids->listed = true;
        tid = *local_id_slot(waiter, pid, id);
    }
    return tid > 0 && vs_task_is_alive((struct vs_id){pid, tid}) ? tid : 0;
}
