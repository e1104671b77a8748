/* The listening sockets that a process has. Only its descriptors tell, and each costs a call. */
#include "sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>

/* Servers listen before they open much else. So the search ends early, unless connections wait somewhere. */
enum {
    SEARCHED_PER_RUN = 4096,
    FEWEST_SEARCHED = 16,
    MOST_SEARCHED = 512,
    MOST_SEARCHED_FOR_BACKLOG = 65536
};

struct search {
    const struct vs_waiter *waiter;
    struct vs_process *process;
    size_t budget, searched;
    bool failed;
};

/* Whether connections wait for a listener that was not yet seen in any process. */
static bool misses_a_queue(const struct vs_waiter *waiter)
{
    const struct vs_listening_table *table = vs_listening_table(waiter);
    for (size_t i = 0; table->any_waiting && i < table->all.count; i++)
        if (table->all.items[i]->waiting && !table->all.items[i]->queue)
            return true;
    return false;
}

static bool may_go_on(struct search *search)
{
    struct vs_wait_decoder *decoder = search->waiter->decoder;
    if (search->searched == search->budget && decoder->searched_for_backlog < MOST_SEARCHED_FOR_BACKLOG &&
        misses_a_queue(search->waiter)) {
        search->budget += FEWEST_SEARCHED;
        decoder->searched_for_backlog += FEWEST_SEARCHED;
    }
    return search->searched++ < search->budget;
}

static void examine(struct search *search, int folder, const char *name)
{
    const struct vs_waiter *waiter = search->waiter;
    char link[32];
    const char *number = link + sizeof "socket:[" - 1;
    uint64_t inode;
    if (vs_read_link(folder, name, link, sizeof link) <= 0 || !vs_starts_with(link, "socket:[") ||
        !vs_scan_decimal(&number, &inode))
        return;
    search->failed |= !vs_listening_table(waiter)->known;
    struct vs_listening *listening = vs_listening_by_inode(waiter, inode);
    bool fresh = false;
    if (listening)
        VS_CACHED(waiter->decoder, VS_CACHE_LISTENING, char, &fresh, waiter->serial, inode);
    if (!fresh)
        return;
    vs_queue_watch(waiter, listening);
    VS_APPEND(waiter->decoder->arena, &search->process->listeners,
              (struct vs_listener){.address = vs_arena_strdup(waiter->decoder->arena, listening->address),
                                   .inode = inode,
                                   .waiting = listening->waiting,
                                   .limit = listening->limit,
                                   .stalled_ms = VS_UNKNOWN});
}

/* As is usual in a container. */
static bool has_every_listener(const struct search *search)
{
    size_t found = search->process->listeners.count;
    return found && found == vs_listening_table(search->waiter)->all.count;
}

/* Not by readdir, whose large buffer has the kernel list a thousand descriptors at once. */
static enum vs_coverage search_folder(struct search *search, int folder)
{
    _Alignas(struct dirent64) char entries[2048];
    ssize_t size;
    while ((size = getdents64(folder, entries, sizeof entries)) > 0)
        for (const char *at = entries; at < entries + size;) {
            const struct dirent64 *entry = (const void *)at;
            at += entry->d_reclen;
            if (entry->d_name[0] == '.')
                continue;
            if (!may_go_on(search))
                return VS_COVERAGE_SOME;
            examine(search, folder, entry->d_name);
            if (search->failed)
                return VS_COVERAGE_NONE;
            if (has_every_listener(search))
                return VS_COVERAGE_ALL;
        }
    return size ? VS_COVERAGE_SOME : VS_COVERAGE_ALL;
}

/* Once the main thread has ended, only the others show the descriptors. */
static struct vs_thread *thread_with_stack(const struct vs_process *process)
{
    VS_EACH (thread, &process->threads)
        if (!vs_thread_is_dead(thread) && thread->frames.count)
            return thread;
    return NULL;
}

void vs_wait_find_listeners(struct vs_wait_decoder *decoder, struct vs_process *process, struct vs_address_space *space)
{
    struct vs_thread *thread = thread_with_stack(process);
    process->listeners.count = 0;
    process->listener_coverage = VS_COVERAGE_NONE;
    if (!thread || !space || !vs_space_is_live(space))
        return;
    VS_STEP(step, decoder->watchdog, "finding the listeners of %d", process->pid);
    struct vs_waiter waiter = vs_waiter_of(decoder, process, space, thread);
    VS_AUTOCLOSE int folder =
        step.banned ? -1 : open(vs_task_path(vs_waiter_id(&waiter), "fd").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    size_t share = SEARCHED_PER_RUN / VS_MAX(decoder->expected_processes, 1);
    struct search search = {&waiter, process, .budget = VS_MIN(VS_MAX(share, FEWEST_SEARCHED), MOST_SEARCHED)};
    if (folder >= 0)
        process->listener_coverage = search_folder(&search, folder);
}

void vs_wait_explain_backlogs(struct vs_wait_decoder *decoder, struct vs_process *process,
                              struct vs_address_space *space, vs_ids *sharers)
{
    struct vs_thread *thread = process->listeners.count ? thread_with_stack(process) : NULL;
    if (!thread)
        return;
    VS_STEP(step, decoder->watchdog, "finding who accepts connections in %d", process->pid);
    struct vs_waiter waiter = vs_waiter_of(decoder, process, space, thread);
    VS_EACH (listener, &process->listeners) {
        const struct vs_listening *listening = vs_listening_by_inode(&waiter, listener->inode);
        if (step.banned || !listening || vs_queue_stalled_ms(listening) == VS_UNKNOWN)
            continue;
        vs_find_acceptors(&waiter, listening, listener);
        listener->waiting = listening->waiting;
        listener->stalled_ms = vs_queue_stalled_ms(listening);
        bool fresh;
        VS_CACHED(decoder, VS_CACHE_LISTENER_SHARERS, char, &fresh, listener->inode);
        const vs_ids *holders = vs_socket_holders(decoder, listener->inode);
        for (size_t i = 0; fresh && i < holders->count; i++)
            VS_PUSH(sharers, holders->items[i]);
    }
}
