/* Locks that came over a fork. The thread that forked lives on as the child's main thread, with its locks and under a
 * new ID; the others are gone. */
#include "locks.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The parent's thread that the child belongs to, or 0. These lists can skip a child, so only a match counts. */
static pid_t find_forker(struct vs_wait_decoder *decoder, pid_t parent, pid_t child)
{
    vs_pids tids = {0}, children = {0};
    bool fresh;
    VS_CACHED(decoder, VS_CACHE_FORKER, char, &fresh, (uint64_t)parent);
    if (fresh)
        vs_proc_list(AT_FDCWD, vs_task_path((struct vs_id){parent, 0}, "task").text, &tids);
    VS_EACH (tid, &tids) {
        children.count = 0;
        vs_task_children((struct vs_id){parent, *tid}, &children);
        VS_EACH (pid, &children)
            *VS_CACHED(decoder, VS_CACHE_FORKER, pid_t, NULL, (uint64_t)parent, (uint64_t)*pid) = *tid;
    }
    free(tids.items);
    free(children.items);
    return *VS_CACHED(decoder, VS_CACHE_FORKER, pid_t, NULL, (uint64_t)parent, (uint64_t)child);
}

bool vs_id_may_be_older(pid_t id, pid_t process, long id_range)
{
    return id < process || id - process > id_range / 2;
}

static long id_range(void)
{
    char text[32];
    vs_read_small(AT_FDCWD, "/proc/sys/kernel/pid_max", text, sizeof text);
    return strtol(text, NULL, 10);
}

static void give_owner(struct vs_futex *futex, struct vs_id owner)
{
    vs_wait_add_owner(futex->waiter, futex->wait, owner);
    futex->wait->gone_tid = 0;
}

void vs_check_inherited(struct vs_futex *futex, const struct vs_stat *process, pid_t id)
{
    const struct vs_waiter *waiter = futex->waiter;
    struct vs_id leader = {waiter->process->pid, waiter->process->pid};
    pid_t in_parent = process->ppid ? vs_find_thread(waiter, process->ppid, id, false) : 0;
    /* After vfork, it is the parent's very lock. */
    if (in_parent && syscall(SYS_kcmp, waiter->thread->tid, in_parent, KCMP_VM, 0, 0) == 0) {
        give_owner(futex, (struct vs_id){process->ppid, in_parent});
        return;
    }
    pid_t own_id = vs_task_id_at(leader, vs_task_depth(leader));
    if (in_parent || id < own_id)
        futex->wait->ownership = VS_OWNERSHIP_INHERITED;
    if (waiter->thread->tid == leader.tid || !vs_task_is_alive(leader))
        return;
    pid_t forker = in_parent ? find_forker(waiter->decoder, process->ppid, leader.pid) : 0;
    if (forker && forker == in_parent)
        give_owner(futex, leader);
    else if (!forker && (in_parent || vs_id_may_be_older(id, own_id, id_range())))
        futex->wait->doubt = "that may have been the thread that forked, which can still release it";
}
