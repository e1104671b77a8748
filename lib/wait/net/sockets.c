/* A socket's addresses and its peer. */
#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>
#include <sys/xattr.h>

const char *vs_socket_address_text(struct vs_arena *arena, const struct sockaddr_storage *address, size_t size)
{
    const struct sockaddr_in *old = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *new = (const struct sockaddr_in6 *)address;
    size_t header = offsetof(struct sockaddr_un, sun_path);
    if (address->ss_family == AF_UNIX && size > header)
        return vs_unix_name(arena, (const char *)address + header, size - header);
    if (address->ss_family != AF_INET && address->ss_family != AF_INET6)
        return NULL;
    struct vs_endpoint end = address->ss_family == AF_INET ? vs_endpoint_of(AF_INET, &old->sin_addr, old->sin_port)
                                                           : vs_endpoint_of(AF_INET6, &new->sin6_addr, new->sin6_port);
    return vs_endpoint_text(arena, &end);
}

struct unix_socket {
    const char *name;
    uint32_t peer;
    uint8_t type; /* 0 until the kernel has told of it */
    uint8_t state;
};

static void note_unix(void *context, const struct vs_unix_answer *answer)
{
    struct vs_wait_decoder *decoder = context;
    const struct unix_diag_msg *message = answer->message;
    *VS_CACHED(decoder, VS_CACHE_UNIX, struct unix_socket, NULL, message->udiag_ino) =
        (struct unix_socket){vs_unix_name(decoder->arena, answer->name, answer->name_size), answer->peer,
                             message->udiag_type, message->udiag_state};
}

/* The kernel searches all its sockets to find one, so after a few questions it is asked for the whole list. */
static struct unix_socket query_unix(const struct vs_waiter *waiter, uint64_t inode)
{
    enum {
        SINGLE_QUESTIONS = 16
    };
    struct vs_wait_decoder *decoder = waiter->decoder;
    struct unix_diag_req question = {
        .udiag_states = UINT32_MAX, .udiag_ino = (uint32_t)inode, .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER};
    const struct unix_socket *socket = VS_CACHED(decoder, VS_CACHE_UNIX, struct unix_socket, NULL, inode);
    int *asked = VS_CACHED(decoder, VS_CACHE_NETWORK, int, NULL, vs_network_of(waiter), AF_UNIX);
    if (inode && !socket->type && *asked <= SINGLE_QUESTIONS)
        vs_diag_unix(waiter, question, (*asked)++ == SINGLE_QUESTIONS ? VS_DIAG_ALL : VS_DIAG_ONE, note_unix, decoder);
    return inode ? *socket : (struct unix_socket){0};
}

static struct vs_socket describe_unix(const struct vs_waiter *waiter, uint64_t inode)
{
    struct unix_socket own = query_unix(waiter, inode);
    bool is_stream = own.type != SOCK_DGRAM; /* anybody may send a datagram */
    return (struct vs_socket){.name = own.name ?: query_unix(waiter, own.peer).name,
                              .detail = "unix",
                              .peer = is_stream ? own.peer : 0,
                              .is_unix = true,
                              .is_connection = is_stream && own.state == TCP_ESTABLISHED,
                              .path = own.name};
}

struct connection_end {
    bool exists;
    uint64_t inode; /* 0 until it is accepted */
};

static struct connection_end *connection_end(const struct vs_waiter *waiter, struct vs_endpoint own,
                                             struct vs_endpoint peer)
{
    struct {
        uint64_t network;
        struct vs_endpoint own, peer;
    } key = {vs_network_of(waiter), own, peer};
    return vs_cached(waiter->decoder, VS_CACHE_CONNECTION, &key, sizeof key, sizeof(struct connection_end), NULL);
}

bool vs_connection_is_local(const struct vs_waiter *waiter, const struct vs_inet_socket *socket)
{
    return connection_end(waiter, socket->peer, socket->own)->exists;
}

static void note_inet(void *context, const struct vs_inet_answer *answer)
{
    const struct vs_waiter *waiter = context;
    const struct inet_diag_msg *message = answer->message;
    *connection_end(waiter, answer->own, answer->peer) = (struct connection_end){true, message->idiag_inode};
    if (message->idiag_inode)
        *VS_CACHED(waiter->decoder, VS_CACHE_INET, struct vs_inet_socket, NULL, message->idiag_inode) =
            (struct vs_inet_socket){message->idiag_family, message->id, answer->own, answer->peer};
}

static void list_inet(const struct vs_waiter *waiter, uint8_t family, uint8_t protocol)
{
    bool fresh;
    VS_CACHED(waiter->decoder, VS_CACHE_NETWORK, char, &fresh, vs_network_of(waiter), family, protocol);
    struct inet_diag_req_v2 question = {family, protocol, .idiag_states = ~(1U << TCP_TIME_WAIT | 1U << TCP_SYN_RECV)};
    if (fresh)
        vs_diag_inet(waiter, question, VS_DIAG_ALL, note_inet, (void *)waiter);
}

static struct vs_socket describe_inet(const struct vs_waiter *waiter, uint64_t inode, uint8_t protocol)
{
    struct vs_arena *arena = waiter->decoder->arena;
    list_inet(waiter, AF_INET, protocol);
    list_inet(waiter, AF_INET6, protocol);
    const struct vs_inet_socket *socket = VS_CACHED(waiter->decoder, VS_CACHE_INET, struct vs_inet_socket, NULL, inode);
    bool tcp = protocol == IPPROTO_TCP;
    if (!socket->family)
        return (struct vs_socket){.detail = tcp ? "tcp" : "udp"};
    if (!socket->peer.port)
        return (struct vs_socket){vs_endpoint_text(arena, &socket->own),
                                  .detail = tcp ? "tcp, listening" : "udp, bound"};
    if (!tcp)
        return (struct vs_socket){vs_endpoint_text(arena, &socket->peer), .detail = "udp"};
    return (struct vs_socket){.name = vs_endpoint_text(arena, &socket->peer),
                              .detail = "tcp",
                              .peer = connection_end(waiter, socket->peer, socket->own)->inode,
                              .is_connection = true,
                              .tcp = socket};
}

const struct vs_socket *vs_socket(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    bool fresh;
    struct vs_socket *socket = VS_CACHED(decoder, VS_CACHE_SOCKET, struct vs_socket, &fresh, descriptor->inode);
    char protocol[32] = "";
    if (!fresh || getxattr(vs_task_path(vs_waiter_id(waiter), "fd/%d", descriptor->fd).text, "system.sockprotoname",
                           protocol, sizeof protocol - 1) < 0)
        return socket;
    if (vs_starts_with(protocol, "UNIX"))
        *socket = describe_unix(waiter, descriptor->inode);
    else if (vs_starts_with(protocol, "TCP") || vs_starts_with(protocol, "UDP"))
        *socket = describe_inet(waiter, descriptor->inode, protocol[0] == 'T' ? IPPROTO_TCP : IPPROTO_UDP);
    else
        socket->detail = vs_arena_strdup(decoder->arena, protocol);
    return socket;
}

const vs_ids *vs_socket_holders(struct vs_wait_decoder *decoder, uint64_t inode)
{
    bool fresh;
    vs_ids *processes = VS_CACHED(decoder, VS_CACHE_PEERS, vs_ids, &fresh, inode);
    if (!fresh)
        return processes;
    const char *link = vs_arena_format(decoder->scratch, "socket:[%ju]", (uintmax_t)inode);
    const vs_holders *holders = vs_holders_of(decoder, link);
    VS_EACH (holder, holders)
        vs_owners_add(decoder, processes, (struct vs_id){holder->task.pid, 0});
    return processes;
}

const char *vs_descriptor_name(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    return (descriptor->type == VS_DESCRIPTOR_SOCKET ? vs_socket(waiter, descriptor)->name : NULL) ?: descriptor->link;
}
