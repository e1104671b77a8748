/* The servers that a thread expects an answer from: the connections in its wait on which it is the client. */
#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

struct silence {
    bool is_live;          /* it was answered, or has only just asked */
    int64_t unanswered_ms; /* VS_UNKNOWN unless it is known to have spoken last */
};

/* The kernel's times are in ticks. If the last question and the last answer fell into one, either may be the later. */
static void note_silence(void *context, const struct vs_inet_answer *answer)
{
    struct silence *silence = context;
    if (!answer->has_info)
        return;
    bool spoke_last = answer->has_sent && (!answer->has_received || answer->sent_ms_ago < answer->received_ms_ago);
    bool heard_last = answer->has_received && answer->received_ms_ago < answer->sent_ms_ago;
    silence->is_live = heard_last || answer->sent_ms_ago < VS_STALL_TIME / VS_MS;
    silence->unanswered_ms = spoke_last ? answer->sent_ms_ago : (int64_t)VS_UNKNOWN;
}

static struct silence silence_of(const struct vs_waiter *waiter, const struct vs_inet_socket *socket)
{
    struct silence silence = {.is_live = true};
    struct inet_diag_req_v2 question = {socket->family, IPPROTO_TCP, .idiag_ext = 1U << (INET_DIAG_INFO - 1),
                                        .id = socket->id};
    vs_diag_inet(waiter, question, VS_DIAG_ONE, note_silence, &silence);
    return silence;
}

static void add(const struct vs_waiter *waiter, struct vs_wait *wait, const char *address, pid_t pid,
                int64_t unanswered_ms)
{
    VS_EACH (known, &wait->upstreams)
        if (known->pid == pid && vs_same_text(known->address, address)) {
            known->connections++;
            known->unanswered_ms = VS_MAX(known->unanswered_ms, unanswered_ms);
            return;
        }
    struct vs_arena *arena = waiter->decoder->arena;
    if (wait->upstreams.count < VS_MAX_UPSTREAMS)
        VS_APPEND(arena, &wait->upstreams,
                  (struct vs_upstream){vs_arena_strdup(arena, address), pid, 1, unanswered_ms});
}

/* One of those that have this socket of a server. The others are found from it if they matter, as sharers of its
 * listener. Of a parent and the child that it has handed a connection to, the child comes last. */
static pid_t server_with(const struct vs_waiter *waiter, uint64_t inode)
{
    const vs_ids *holders = vs_socket_holders(waiter->decoder, inode);
    return holders->count ? holders->items[holders->count - 1].pid : 0;
}

static void note_tcp(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_socket *socket)
{
    struct silence silence = silence_of(waiter, socket->tcp);
    if (silence.is_live)
        return;
    const struct vs_listening *listening = NULL;
    if (!socket->peer && vs_connection_is_local(waiter, socket->tcp))
        listening = vs_listening_at_endpoint(waiter, socket->tcp->peer);
    uint64_t far_end = listening ? listening->inode : socket->peer;
    if (far_end && silence.unanswered_ms != VS_UNKNOWN)
        vs_note_owners_sought(waiter->decoder, vs_socket_holders(waiter->decoder, far_end));
    if (far_end || silence.unanswered_ms != VS_UNKNOWN)
        add(waiter, wait, socket->name, far_end ? server_with(waiter, far_end) : 0, silence.unanswered_ms);
}

/* The two ends of a socketpair have no address, and neither is the other's server. */
static void note_unix(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_socket *socket,
                      uint64_t inode)
{
    const struct vs_listening *listening = socket->peer ? NULL : vs_queue_holding(waiter, inode);
    if (listening)
        add(waiter, wait, listening->address, server_with(waiter, listening->inode), VS_UNKNOWN);
    else if (socket->peer && socket->name && !socket->path)
        add(waiter, wait, socket->name, server_with(waiter, socket->peer), VS_UNKNOWN);
}

void vs_note_upstream(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_descriptor *descriptor)
{
    if (descriptor->type != VS_DESCRIPTOR_SOCKET)
        return;
    const struct vs_socket *socket = vs_socket(waiter, descriptor);
    if (!socket->is_connection || vs_listening_origin(waiter, socket))
        return;
    if (socket->tcp)
        note_tcp(waiter, wait, socket);
    else
        note_unix(waiter, wait, socket, descriptor->inode);
}

void vs_note_polled_pipe(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_descriptor *descriptor)
{
    bool writes = vs_fdinfo_of(VS_OWN_FD(waiter, descriptor->fd)).writable;
    const vs_ids *ends = &vs_wait_on_pipe(waiter, descriptor, writes)->owners;
    VS_EACH (end, ends)
        if (end->pid == waiter->process->pid)
            return;
    if (ends->count)
        add(waiter, wait, descriptor->link, ends->items->pid, VS_UNKNOWN);
}

void vs_note_unix_connect(const struct vs_waiter *waiter, struct vs_wait *wait)
{
    const struct vs_listening *listening = vs_listening_at_path(waiter, wait->object);
    if (listening)
        add(waiter, wait, listening->address, server_with(waiter, listening->inode), VS_UNKNOWN);
}
