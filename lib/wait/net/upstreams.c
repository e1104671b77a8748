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

void vs_add_upstream(const struct vs_waiter *waiter, struct vs_wait *wait, const char *address, pid_t pid,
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

/* The inode of the other end, or of the listener in whose queue that waits; 0 if it is not found on this host. */
static uint64_t find_far_end(const struct vs_waiter *waiter, const struct vs_socket *socket, bool is_unanswered)
{
    if (socket->peer)
        return socket->peer;
    if (!vs_connection_is_local(waiter, socket->tcp))
        return is_unanswered ? vs_server_in_other_network(waiter, socket->tcp) : 0;
    const struct vs_listening *listening = vs_listening_at_endpoint(waiter, socket->tcp->peer);
    return listening ? listening->inode : 0;
}

static void note_tcp(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_socket *socket)
{
    struct silence silence = silence_of(waiter, socket->tcp);
    if (silence.is_live)
        return;
    bool is_unanswered = silence.unanswered_ms != VS_UNKNOWN;
    uint64_t far_end = find_far_end(waiter, socket, is_unanswered);
    if (far_end && is_unanswered)
        vs_note_owners_sought(waiter->decoder, vs_socket_holders(waiter->decoder, far_end));
    if (far_end || is_unanswered)
        vs_add_upstream(waiter, wait, socket->name, far_end ? server_with(waiter, far_end) : 0, silence.unanswered_ms);
}

/* The two ends of a socketpair have no address, and neither is the other's server. */
static void note_unix(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_socket *socket,
                      uint64_t inode)
{
    const struct vs_listening *listening = socket->peer ? NULL : vs_queue_holding(waiter, inode);
    if (listening)
        vs_add_upstream(waiter, wait, listening->address, server_with(waiter, listening->inode), VS_UNKNOWN);
    else if (socket->peer && socket->name && !socket->path)
        vs_add_upstream(waiter, wait, socket->name, server_with(waiter, socket->peer), VS_UNKNOWN);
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

void vs_note_unix_connect(const struct vs_waiter *waiter, struct vs_wait *wait)
{
    const struct vs_listening *listening = vs_listening_at_path(waiter, wait->object);
    if (listening)
        vs_add_upstream(waiter, wait, listening->address, server_with(waiter, listening->inode), VS_UNKNOWN);
}
