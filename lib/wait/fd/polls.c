/* The descriptors in a poll, select or epoll set. */
#include "wait/net/sockets.h"

#include <poll.h>
#include <stdlib.h>

enum {
    NAMED = 8,
    /* Searched for upstreams. Where many requests wait for one, any sample has a connection to it. */
    SEARCHED = 128,
    SEARCHED_PER_RUN = 1024,
    STANDARD_STREAMS = 3,
    LARGEST_SET = 1 << 16,
    /* The kernel writes an epoll set's fdinfo whole, and the event loop stands still meanwhile. */
    MOST_DESCRIPTORS_FOR_EPOLL = 2048,
};

static void add_polled(const struct vs_waiter *waiter, struct vs_wait *wait, int fd)
{
    int place = wait->polled_total++;
    if (place >= NAMED && (place >= SEARCHED || waiter->decoder->polled_sockets++ >= SEARCHED_PER_RUN))
        return;
    const struct vs_descriptor *descriptor = vs_descriptor(waiter, (uint64_t)fd);
    if (place < NAMED)
        VS_APPEND(waiter->decoder->arena, &wait->polled,
                  (struct vs_polled){fd, vs_descriptor_name(waiter, descriptor)});
    vs_note_upstream(waiter, wait, descriptor);
}

/* As a program does that collects a child's output. The pipes of an event loop are mostly its own, and not followed. */
static bool only_polls_pipes(const struct vs_waiter *waiter, const struct vs_wait *wait)
{
    VS_EACH (polled, &wait->polled)
        if (vs_descriptor(waiter, (uint64_t)polled->fd)->type != VS_DESCRIPTOR_PIPE)
            return false;
    return waiter->process->thread_count == 1 && wait->polled_total <= STANDARD_STREAMS;
}

/* Its other end stands for a server. Finding that takes a search of all processes. */
static void note_polled_pipe(const struct vs_waiter *waiter, struct vs_wait *wait,
                             const struct vs_descriptor *descriptor)
{
    bool writes = vs_fdinfo_of(VS_OWN_FD(waiter, descriptor->fd)).writable;
    const vs_ids *ends = &vs_wait_on_pipe(waiter, descriptor, writes)->owners;
    VS_EACH (end, ends)
        if (end->pid == waiter->process->pid)
            return;
    if (ends->count)
        vs_add_upstream(waiter, wait, descriptor->link, ends->items->pid, VS_UNKNOWN);
}

static struct vs_wait *conclude(const struct vs_waiter *waiter, struct vs_wait *wait)
{
    if (only_polls_pipes(waiter, wait))
        VS_EACH (polled, &wait->polled)
            note_polled_pipe(waiter, wait, vs_descriptor(waiter, (uint64_t)polled->fd));
    if (wait->polled_total == 1)
        wait->object = wait->polled.items[0].object;
    return wait;
}

/* With nothing in the set, it is a way to sleep. */
static struct vs_wait *as_sleep(struct vs_wait *wait)
{
    wait->kind = wait->timed ? VS_WAIT_SLEEP : VS_WAIT_SIGNAL;
    return wait;
}

struct vs_wait *vs_decode_poll(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    size_t count = (uint32_t)waiter->args[1];
    if (!count)
        return as_sleep(wait);
    VS_AUTOFREE struct pollfd *set = vs_calloc(VS_MIN(count, (size_t)LARGEST_SET), sizeof *set);
    if (count > LARGEST_SET || !vs_memory_read(&waiter->memory, waiter->args[0], set, count * sizeof *set))
        return wait;
    for (size_t i = 0; i < count; i++)
        if (set[i].fd >= 0)
            add_polled(waiter, wait, set[i].fd);
    return conclude(waiter, wait);
}

struct vs_wait *vs_decode_select(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    const uint64_t *sets = waiter->args + 1;
    size_t count = (uint32_t)waiter->args[0], size = (count + 7) / 8;
    if (!count || (!sets[0] && !sets[1] && !sets[2]))
        return as_sleep(wait);
    if (count > LARGEST_SET)
        return wait;
    VS_AUTOFREE uint8_t *bits = vs_calloc(3, size);
    for (size_t i = 0; i < 3; i++)
        if (sets[i] && !vs_memory_read(&waiter->memory, sets[i], bits + i * size, size))
            return wait;
    for (size_t fd = 0; fd < count; fd++)
        if ((bits[fd / 8] | bits[size + fd / 8] | bits[2 * size + fd / 8]) >> fd % 8 & 1)
            add_polled(waiter, wait, (int)fd);
    return conclude(waiter, wait);
}

static bool has_few_descriptors(const struct vs_waiter *waiter)
{
    char status[VS_STATUS_SIZE];
    vs_read_task_file(vs_task_path(vs_waiter_id(waiter), "status"), status, sizeof status);
    return vs_field_number(status, "FDSize") <= MOST_DESCRIPTORS_FOR_EPOLL;
}

static void list_epoll(const struct vs_waiter *waiter, struct vs_wait *wait, int epoll)
{
    VS_AUTOFREE char *text = vs_fdinfo_text(VS_OWN_FD(waiter, epoll));
    vs_pids fds = {0};
    uint64_t fd;
    for (const char *cursor = text; cursor && (cursor = vs_field(cursor, "tfd")) && vs_scan_decimal(&cursor, &fd);)
        VS_PUSH(&fds, (int)fd);
    VS_SORT(&fds, vs_compare_pids);
    VS_EACH (each, &fds)
        add_polled(waiter, wait, *each);
    free(fds.items);
}

/* In place of a set that is too large to list. A process's only thread has no other way to wait for its sockets. */
static void search_own_descriptors(const struct vs_waiter *waiter, struct vs_wait *wait)
{
    for (uint64_t fd = 0; fd < SEARCHED && waiter->decoder->polled_sockets++ < SEARCHED_PER_RUN; fd++)
        vs_note_upstream(waiter, wait, vs_descriptor(waiter, fd));
}

struct vs_wait *vs_decode_epoll(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    struct vs_wait **shared = VS_CACHED(waiter->decoder, VS_CACHE_SHARED_WAIT, struct vs_wait *, NULL, waiter->serial,
                                        (uint32_t)waiter->args[0], wait->timed);
    if (!*shared && waiter->live && has_few_descriptors(waiter))
        list_epoll(waiter, wait, (int)waiter->args[0]);
    else if (!*shared && waiter->live && waiter->process->thread_count == 1)
        search_own_descriptors(waiter, wait);
    return *shared = *shared ?: conclude(waiter, wait);
}

struct vs_wait vs_wait_for_descriptor(struct vs_wait_decoder *decoder, const struct vs_process *process,
                                      struct vs_address_space *space, int fd)
{
    struct vs_thread main_thread = vs_thread_blank(process->pid);
    struct vs_waiter waiter = vs_waiter_of(decoder, process, space, &main_thread);
    const struct vs_descriptor *descriptor = vs_descriptor(&waiter, (uint64_t)fd);
    struct vs_wait wait = {.kind = descriptor->type == VS_DESCRIPTOR_PIPE ? VS_WAIT_PIPE : VS_WAIT_POLL};
    wait.object = vs_descriptor_name(&waiter, descriptor);
    if (descriptor->type == VS_DESCRIPTOR_SOCKET) {
        wait.kind = VS_WAIT_SOCKET;
        wait.detail = vs_socket(&waiter, descriptor)->detail;
    }
    return wait;
}
