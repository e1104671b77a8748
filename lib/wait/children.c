/* Waits for child processes. */
#include "wait/fd/descriptors.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BY_PIDFD = 3,
    ANY_CHILD = 0
};

static bool note_parent(void *context, pid_t pid)
{
    struct vs_wait_decoder *decoder = context;
    struct vs_stat stat;
    if (vs_read_task_stat((struct vs_id){pid, 0}, &stat)) {
        vs_pids *children = VS_CACHED(decoder, VS_CACHE_CHILDREN, vs_pids, NULL, (uint64_t)stat.ppid);
        VS_APPEND(decoder->scratch, children, pid);
    }
    return true;
}

/* Appends the children of all the process's threads. Returns why some may be missing, or NULL. */
static const char *list_children(const struct vs_waiter *waiter, vs_pids *children)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    if (waiter->process->thread_count == 1 && !decoder->for_proof && vs_task_children(vs_waiter_id(waiter), children))
        return NULL;
    if (!decoder->parents.done)
        decoder->parents = vs_process_scan(decoder, "finding the parent of", note_parent, decoder);
    const vs_pids *known = VS_CACHED(decoder, VS_CACHE_CHILDREN, vs_pids, NULL, (uint64_t)waiter->process->pid);
    VS_EACH (pid, known)
        VS_PUSH(children, *pid);
    return decoder->parents.gap;
}

struct children {
    vs_ids all;
    const char *gap;
    bool has_local_ids;
};

/* Listed once, for all of a process's threads may be waiting. */
static struct children *children_of(const struct vs_waiter *waiter)
{
    bool fresh;
    struct children *children = VS_CACHED(waiter->decoder, VS_CACHE_CHILD_IDS, struct children, &fresh, waiter->serial);
    vs_pids pids = {0};
    if (fresh)
        children->gap = list_children(waiter, &pids);
    VS_EACH (pid, &pids)
        vs_owners_add(waiter->decoder, &children->all, (struct vs_id){*pid, 0});
    free(pids.items);
    return children;
}

static bool has_process(const struct vs_snapshot *snapshot, pid_t pid)
{
    VS_EACH (process, &snapshot->processes)
        if ((*process)->pid == pid)
            return true;
    return false;
}

bool vs_has_other_children(const struct vs_snapshot *snapshot, pid_t pid)
{
    vs_pids children = {0};
    vs_task_children((struct vs_id){pid, pid}, &children);
    VS_AUTOFREE pid_t *items = children.items;
    for (size_t i = 0; i < children.count; i++)
        if (items[i] != getppid() && !has_process(snapshot, items[i]))
            return true;
    return false;
}

const vs_ids *vs_children_of(const struct vs_waiter *waiter)
{
    return &children_of(waiter)->all;
}

/* The child that a waiter `depth` PID namespaces below ours knows as `id`, or 0. */
static pid_t find_child(const struct vs_waiter *waiter, struct children *children, int depth, pid_t id)
{
    for (size_t i = 0; !children->has_local_ids && i < children->all.count; i++) {
        struct vs_id child = children->all.items[i];
        pid_t local = vs_task_id_at(child, depth);
        *VS_CACHED(waiter->decoder, VS_CACHE_CHILD_IDS, pid_t, NULL, waiter->serial, (uint64_t)local) = child.pid;
    }
    children->has_local_ids = true;
    return *VS_CACHED(waiter->decoder, VS_CACHE_CHILD_IDS, pid_t, NULL, waiter->serial, (uint64_t)id);
}

/* `id` is the child's ID as the waiter knows it. A wait for a process group counts as one for any child. */
static struct vs_wait *wait_for_child(const struct vs_waiter *waiter, pid_t id, uint64_t options)
{
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_CHILD);
    wait->object = id == ANY_CHILD ? "(any)" : NULL;
    if (!waiter->live)
        return wait;
    int depth = id == ANY_CHILD ? 0 : vs_task_depth(vs_waiter_id(waiter));
    pid_t child = id;
    if (id == ANY_CHILD || depth != 0) {
        struct children *children = children_of(waiter);
        wait->doubt = children->gap;
        child = depth > 0 ? find_child(waiter, children, depth, id) : 0;
        if (depth <= 0)
            vs_wait_share_owners(wait, &children->all);
    }
    if (child)
        vs_wait_add_owner(waiter, wait, (struct vs_id){child, 0});
    if (id == ANY_CHILD && options & __WALL)
        wait->doubt = "a tracer also waits for processes that are not its children";
    return wait;
}

struct vs_wait *vs_decode_wait4(const struct vs_waiter *waiter, const struct vs_call *call)
{
    (void)call;
    return wait_for_child(waiter, VS_MAX((pid_t)waiter->args[0], ANY_CHILD), waiter->args[2]);
}

struct vs_wait *vs_decode_waitid(const struct vs_waiter *waiter, const struct vs_call *call)
{
    int type = (int)waiter->args[0], id = (int)waiter->args[1];
    if (type != BY_PIDFD)
        return wait_for_child(waiter, type == P_PID ? id : ANY_CHILD, waiter->args[3]);
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    pid_t child = waiter->live ? (pid_t)vs_fdinfo_number(VS_OWN_FD(waiter, id), "Pid") : 0;
    if (child > 0)
        vs_wait_add_owner(waiter, wait, (struct vs_id){child, 0});
    return wait;
}

static bool is_vfork(const struct vs_waiter *waiter)
{
    const char *name = waiter->thread->syscall.name;
    uint64_t flags = waiter->args[0];
    if (strcmp(name, "clone3") == 0 && !vs_memory_word(&waiter->memory, waiter->args[0], sizeof flags, &flags))
        return false;
    return strcmp(name, "vfork") == 0 || flags & CLONE_VFORK;
}

struct vs_wait *vs_decode_vfork(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    if (!is_vfork(waiter))
        return wait;
    wait->kind = VS_WAIT_CHILD;
    wait->detail = "to exec or exit, after vfork";
    vs_pids children = {0};
    struct vs_stat stat;
    /* It is the youngest, unless the call has yet to make it. */
    if (waiter->live && vs_task_children(vs_waiter_id(waiter), &children) && children.count &&
        vs_read_task_stat((struct vs_id){children.items[children.count - 1], 0}, &stat) && stat.forked)
        vs_wait_add_owner(waiter, wait, (struct vs_id){children.items[children.count - 1], 0});
    if (!waiter->thread->wchan || (!strstr(waiter->thread->wchan, "clone") && !strstr(waiter->thread->wchan, "fork")))
        wait->doubt = "it may be waiting for something else on its way to the child";
    free(children.items);
    return wait;
}
