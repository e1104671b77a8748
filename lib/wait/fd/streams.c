/* Reading and writing: what the descriptor is, and who has the other end. */
#include "wait/net/sockets.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/* The processes that can end a wait to write, or to read. FIFOs of one name are told apart by their inodes. */
static const vs_ids *other_ends(struct vs_wait_decoder *decoder, const vs_holders *holders, uint64_t inode, bool writes)
{
    bool fresh;
    VS_CACHED(decoder, VS_CACHE_PIPE_ENDS, char, &fresh, (uintptr_t)holders);
    for (size_t i = 0; fresh && i < holders->count; i++) {
        struct vs_fdinfo info = vs_fdinfo_of(holders->items[i]);
        struct vs_id owner = {holders->items[i].task.pid, 0};
        for (int reads = 0; reads <= 1; reads++)
            if (reads ? info.readable : info.writable)
                vs_owners_add(
                    decoder,
                    VS_CACHED(decoder, VS_CACHE_PIPE_ENDS, vs_ids, NULL, (uintptr_t)holders, info.inode, reads), owner);
    }
    return VS_CACHED(decoder, VS_CACHE_PIPE_ENDS, vs_ids, NULL, (uintptr_t)holders, inode, writes);
}

struct vs_wait *vs_wait_on_pipe(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor, bool writes)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    struct vs_wait **shared = VS_CACHED(decoder, VS_CACHE_SHARED_WAIT, struct vs_wait *, NULL, writes,
                                        descriptor->inode ?: (uintptr_t)descriptor);
    if (*shared)
        return *shared;
    struct vs_wait *wait = *shared = vs_wait_new(waiter, VS_WAIT_PIPE);
    wait->object = descriptor->link;
    wait->writes = writes;
    wait->detail = writes ? VS_WAIT_TO_WRITE : NULL;
    struct vs_fdinfo own = vs_fdinfo_of(VS_OWN_FD(waiter, descriptor->fd));
    vs_wait_share_owners(wait, other_ends(decoder, vs_holders_of(decoder, descriptor->link), own.inode, writes));
    vs_note_owners_sought(decoder, &wait->owners);
    wait->doubt =
        descriptor->type == VS_DESCRIPTOR_PATH ? "any process could yet open the FIFO" : decoder->descriptors.gap;
    return wait;
}

/* Many a healthy program has a thread that reads a pipe, and pipes are inherited. NULL if no relative can write: the
 * reader's own process may merely have left that end open. */
static struct vs_wait *wait_for_relative(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    if (!decoder->allows_near_owners || decoder->descriptors.done || waiter->process->thread_count == 1)
        return NULL;
    uint64_t inode = vs_fdinfo_of(VS_OWN_FD(waiter, descriptor->fd)).inode;
    const vs_ids *writers = other_ends(decoder, vs_near_holders_of(waiter, descriptor->link), inode, false);
    if (!writers->count || (writers->count == 1 && writers->items->pid == waiter->process->pid))
        return NULL;
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_PIPE);
    wait->object = descriptor->link;
    wait->near_owners = true;
    wait->doubt = "only the relatives of its process were looked into";
    vs_wait_share_owners(wait, writers);
    return wait;
}

/* Taking a socket from a process moves it into the taker's version 1 network cgroups. */
static bool in_network_cgroup(struct vs_id task)
{
    char text[4096];
    vs_read_task_file(vs_task_path(task, "cgroup"), text, sizeof text);
    return !text[0] || strstr(text, "net_cls") || strstr(text, "net_prio");
}

/* Only the socket itself knows its timeout, so this borrows it for a moment. False if that cannot be done. */
static bool read_socket_timeout(const struct vs_waiter *waiter, int fd, bool writes, bool *timed)
{
    if (in_network_cgroup(vs_waiter_id(waiter)))
        return false;
    VS_AUTOCLOSE int process = (int)syscall(SYS_pidfd_open, waiter->process->pid, 0);
    VS_AUTOCLOSE int copy = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, fd, 0);
    struct timeval timeout;
    socklen_t size = sizeof timeout;
    if (copy < 0 || getsockopt(copy, SOL_SOCKET, writes ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout, &size) != 0)
        return false;
    *timed |= timeout.tv_sec || timeout.tv_usec;
    return true;
}

struct vs_wait *vs_wait_on_socket(const struct vs_waiter *waiter, const struct vs_call *call,
                                  const struct vs_descriptor *descriptor)
{
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    wait->kind = VS_WAIT_SOCKET;
    wait->object = vs_descriptor_name(waiter, descriptor);
    if (descriptor->type != VS_DESCRIPTOR_SOCKET)
        return wait;
    const struct vs_socket *socket = vs_socket(waiter, descriptor);
    wait->writes = call->writes;
    wait->detail = call->writes ? VS_WAIT_TO_WRITE : socket->detail;
    vs_note_upstream(waiter, wait, descriptor);
    if (!socket->peer || !call->owned)
        return wait;
    wait->on_client = vs_listening_origin(waiter, socket);
    vs_wait_share_owners(wait, vs_socket_holders(waiter->decoder, socket->peer));
    if (!wait->on_client)
        vs_note_owners_sought(waiter->decoder, &wait->owners);
    if (!socket->is_unix)
        wait->doubt = "TCP may have data on its way, or time out";
    else if (!waiter->decoder->for_proof || !read_socket_timeout(waiter, descriptor->fd, call->writes, &wait->timed))
        wait->doubt = "the socket may have a timeout";
    else
        wait->doubt = waiter->decoder->descriptors.gap;
    return wait;
}

mode_t vs_descriptor_file_type(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    if (descriptor->type != VS_DESCRIPTOR_PATH)
        return descriptor->type == VS_DESCRIPTOR_PIPE     ? S_IFIFO
               : descriptor->type == VS_DESCRIPTOR_SOCKET ? S_IFSOCK
                                                          : 0;
    if (vs_starts_with(descriptor->link, "/memfd:"))
        return S_IFREG; /* its mount is in nobody's list */
    struct vs_fdinfo info = vs_fdinfo_of(VS_OWN_FD(waiter, descriptor->fd));
    const struct vs_mount *mount = vs_mount_by_id(waiter->decoder, vs_waiter_id(waiter), info.mount_id);
    struct statx file;
    if (!mount || vs_mount_type_is_remote(mount->type) || waiter->thread->state == 'D' ||
        statx(AT_FDCWD, vs_task_path(vs_waiter_id(waiter), "fd/%d", descriptor->fd).text, AT_STATX_DONT_SYNC,
              STATX_TYPE, &file) != 0)
        return 0;
    return file.stx_mode & S_IFMT;
}

static bool is_fifo(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    const struct vs_thread *thread = waiter->thread;
    if (thread->wchan && thread->state == 'S' && !strstr(thread->wchan, "schedule"))
        return strstr(thread->wchan, "pipe_") && !strstr(thread->wchan, "tracing");
    return vs_descriptor_file_type(waiter, descriptor) == S_IFIFO;
}

static struct vs_wait *wait_on_other(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    bool timer = strstr(descriptor->link, "[timerfd]"), signal = strstr(descriptor->link, "[signalfd]");
    struct vs_wait *wait = vs_wait_new(waiter, timer ? VS_WAIT_SLEEP : signal ? VS_WAIT_SIGNAL : VS_WAIT_OTHER);
    wait->object = descriptor->link;
    wait->timed = timer;
    return wait;
}

struct vs_wait *vs_decode_stream_call(const struct vs_waiter *waiter, const struct vs_call *call)
{
    const struct vs_descriptor *descriptor = vs_descriptor(waiter, waiter->args[0]);
    if (descriptor->type == VS_DESCRIPTOR_SOCKET || call->kind == VS_WAIT_SOCKET)
        return vs_wait_on_socket(waiter, call, descriptor);
    if (descriptor->type == VS_DESCRIPTOR_PIPE && !call->writes)
        return wait_for_relative(waiter, descriptor) ?: vs_wait_on_pipe(waiter, descriptor, false);
    if (descriptor->type == VS_DESCRIPTOR_PIPE ||
        (descriptor->type == VS_DESCRIPTOR_PATH && is_fifo(waiter, descriptor)))
        return vs_wait_on_pipe(waiter, descriptor, call->writes);
    if (descriptor->type == VS_DESCRIPTOR_PATH)
        return vs_wait_on_file(waiter, descriptor);
    return wait_on_other(waiter, descriptor);
}

/* The socket has no peer yet, so the address is the caller's. */
struct vs_wait *vs_decode_connect(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct vs_wait *wait = vs_wait_in_call(waiter, call);
    struct sockaddr_storage address = {0};
    size_t size = VS_MIN((size_t)(uint32_t)waiter->args[2], sizeof address);
    wait->detail = "to connect";
    if (vs_memory_read(&waiter->memory, waiter->args[1], &address, size))
        wait->object = vs_socket_address_text(waiter->decoder->arena, &address, size);
    if (waiter->live && address.ss_family == AF_UNIX)
        vs_note_unix_connect(waiter, wait);
    return wait;
}
