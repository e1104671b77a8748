/* A socket's addresses and peer, from the kernel's sock_diag, as ss gets them. */
#include "descriptors.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

struct endpoint {
    uint32_t address[4]; /* IPv4 as IPv6 maps it, since the two ends of a connection may differ in that */
    uint32_t port;
};

struct inet_socket {
    bool listed;
    struct endpoint own, peer;
};

static const char *endpoint_text(struct vs_arena *arena, const struct endpoint *end)
{
    char text[INET6_ADDRSTRLEN];
    bool old = !end->address[0] && !end->address[1] && end->address[2] == htonl(0xffff);
    inet_ntop(old ? AF_INET : AF_INET6, end->address + (old ? 3 : 0), text, sizeof text);
    return vs_arena_format(arena, old ? "%s:%u" : "[%s]:%u", text, end->port);
}

static struct endpoint endpoint_of(int family, const void *address, uint16_t port)
{
    struct endpoint end = {{0, 0, htonl(0xffff)}, ntohs(port)};
    memcpy(end.address + (family == AF_INET ? 3 : 0), address, family == AF_INET ? 4 : 16);
    return end;
}

static const char *unix_name(struct vs_arena *arena, const char *bytes, size_t size)
{
    if (!size)
        return NULL;
    return bytes[0] ? vs_arena_strndup(arena, bytes, strnlen(bytes, size))
                    : vs_arena_format(arena, "@%.*s", (int)size - 1, bytes + 1);
}

const char *vs_socket_address_text(struct vs_arena *arena, const struct sockaddr_storage *address, size_t size)
{
    const struct sockaddr_in *old = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *new = (const struct sockaddr_in6 *)address;
    size_t header = offsetof(struct sockaddr_un, sun_path);
    if (address->ss_family == AF_UNIX && size > header)
        return unix_name(arena, (const char *)address + header, size - header);
    if (address->ss_family != AF_INET && address->ss_family != AF_INET6)
        return NULL;
    struct endpoint end = address->ss_family == AF_INET ? endpoint_of(AF_INET, &old->sin_addr, old->sin_port)
                                                        : endpoint_of(AF_INET6, &new->sin6_addr, new->sin6_port);
    return endpoint_text(arena, &end);
}

static int open_diag(void)
{
    return socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
}

/* Runs in a thread of its own, which takes the namespace with it when it ends. */
static void *open_diag_inside(void *descriptor)
{
    int *fd = descriptor;
    *fd = setns(*fd, CLONE_NEWNET) == 0 ? open_diag() : -1;
    return NULL;
}

/* Leaves the decoder with a socket in the waiter's network namespace, if one can be had. */
static void enter_network(const struct vs_waiter *waiter)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    uint64_t *network = VS_CACHED(decoder, VS_CACHE_NETWORK, uint64_t, NULL, waiter->serial);
    *network = *network ?: vs_task_namespace(vs_waiter_id(waiter), "net");
    if (decoder->diag_network == *network && (decoder->diag >= 0 || *network))
        return;
    vs_close_at(&decoder->diag);
    decoder->diag = -1;
    decoder->diag_network = *network;
    if (*network == vs_task_namespace((struct vs_id){getpid(), 0}, "net")) {
        decoder->diag = open_diag();
        return;
    }
    VS_AUTOCLOSE int namespace = open(vs_task_path(vs_waiter_id(waiter), "ns/net").text, O_RDONLY | O_CLOEXEC);
    int fd = namespace;
    pthread_t thread;
    if (namespace >= 0 && vs_thread_start(&thread, open_diag_inside, &fd) && pthread_join(thread, NULL) == 0)
        decoder->diag = fd;
}

typedef void answer_handler(void *context, const void *answer, size_t size);

/* The kernel answers while it is asked or read from, so nothing here waits. */
static void query(int diag, const void *question, size_t size, bool for_all, answer_handler *handle, void *context)
{
    union {
        struct nlmsghdr header;
        char bytes[32 << 10];
    } buffer;
    buffer.header = (struct nlmsghdr){.nlmsg_len = NLMSG_LENGTH(size),
                                      .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                      .nlmsg_flags = NLM_F_REQUEST | (for_all ? NLM_F_DUMP : 0)};
    memcpy(buffer.bytes + NLMSG_HDRLEN, question, size);
    if (diag < 0 || send(diag, &buffer, buffer.header.nlmsg_len, MSG_DONTWAIT) < 0)
        return;
    for (ssize_t length; (length = recv(diag, &buffer, sizeof buffer, MSG_DONTWAIT)) > 0;)
        for (const struct nlmsghdr *answer = &buffer.header; NLMSG_OK(answer, (size_t)length);
             answer = NLMSG_NEXT(answer, length))
            if (answer->nlmsg_type == SOCK_DIAG_BY_FAMILY)
                handle(context, NLMSG_DATA(answer), answer->nlmsg_len - NLMSG_HDRLEN);
}

struct unix_socket {
    const char *name;
    uint32_t peer;
    uint8_t type; /* 0 until the kernel has told of it */
};

static void note_unix(void *context, const void *answer, size_t size)
{
    struct vs_wait_decoder *decoder = context;
    const struct unix_diag_msg *message = answer;
    if (size < sizeof *message)
        return;
    struct unix_socket *socket = VS_CACHED(decoder, VS_CACHE_UNIX, struct unix_socket, NULL, message->udiag_ino);
    socket->type = message->udiag_type;
    int left = (int)(size - sizeof *message);
    for (const struct rtattr *part = (const struct rtattr *)(message + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left))
        if (part->rta_type == UNIX_DIAG_NAME)
            socket->name = unix_name(decoder->arena, RTA_DATA(part), RTA_PAYLOAD(part));
        else if (part->rta_type == UNIX_DIAG_PEER && RTA_PAYLOAD(part) >= sizeof socket->peer)
            memcpy(&socket->peer, RTA_DATA(part), sizeof socket->peer);
}

/* The kernel searches all its sockets to find one, so after a few questions it is asked for the whole list. */
static struct unix_socket query_unix(struct vs_wait_decoder *decoder, uint64_t inode)
{
    enum {
        SINGLE_QUESTIONS = 16
    };
    struct unix_diag_req question = {.sdiag_family = AF_UNIX,
                                     .udiag_states = UINT32_MAX,
                                     .udiag_ino = (uint32_t)inode,
                                     .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                     .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    const struct unix_socket *socket = VS_CACHED(decoder, VS_CACHE_UNIX, struct unix_socket, NULL, inode);
    int *asked = VS_CACHED(decoder, VS_CACHE_NETWORK, int, NULL, decoder->diag_network, AF_UNIX);
    if (inode && !socket->type && *asked <= SINGLE_QUESTIONS)
        query(decoder->diag, &question, sizeof question, (*asked)++ == SINGLE_QUESTIONS, note_unix, decoder);
    return inode ? *socket : (struct unix_socket){0};
}

static struct vs_socket describe_unix(struct vs_wait_decoder *decoder, uint64_t inode)
{
    struct unix_socket own = query_unix(decoder, inode);
    /* Anybody may send a datagram. */
    return (struct vs_socket){own.name ?: query_unix(decoder, own.peer).name, "unix",
                              own.type == SOCK_DGRAM ? 0 : own.peer, true};
}

static uint64_t *connection(struct vs_wait_decoder *decoder, struct endpoint own, struct endpoint peer)
{
    struct {
        uint64_t network;
        struct endpoint own, peer;
    } key = {decoder->diag_network, own, peer};
    return vs_cached(decoder, VS_CACHE_CONNECTION, &key, sizeof key, sizeof(uint64_t), NULL);
}

static void note_inet(void *decoder, const void *answer, size_t size)
{
    const struct inet_diag_msg *message = answer;
    if (size < sizeof *message || !message->idiag_inode)
        return;
    struct inet_socket *socket = VS_CACHED(decoder, VS_CACHE_INET, struct inet_socket, NULL, message->idiag_inode);
    *socket =
        (struct inet_socket){true, endpoint_of(message->idiag_family, message->id.idiag_src, message->id.idiag_sport),
                             endpoint_of(message->idiag_family, message->id.idiag_dst, message->id.idiag_dport)};
    *connection(decoder, socket->own, socket->peer) = message->idiag_inode;
}

static void list_inet(struct vs_wait_decoder *decoder, uint8_t family, uint8_t protocol)
{
    bool fresh;
    VS_CACHED(decoder, VS_CACHE_NETWORK, char, &fresh, decoder->diag_network, family, protocol);
    struct inet_diag_req_v2 question = {family, protocol, .idiag_states = ~(1U << TCP_TIME_WAIT | 1U << TCP_SYN_RECV)};
    if (fresh)
        query(decoder->diag, &question, sizeof question, true, note_inet, decoder);
}

static struct vs_socket describe_inet(struct vs_wait_decoder *decoder, uint64_t inode, uint8_t protocol)
{
    list_inet(decoder, AF_INET, protocol);
    list_inet(decoder, AF_INET6, protocol);
    const struct inet_socket *socket = VS_CACHED(decoder, VS_CACHE_INET, struct inet_socket, NULL, inode);
    bool tcp = protocol == IPPROTO_TCP;
    if (!socket->listed)
        return (struct vs_socket){.detail = tcp ? "tcp" : "udp"};
    if (!socket->peer.port)
        return (struct vs_socket){endpoint_text(decoder->arena, &socket->own),
                                  .detail = tcp ? "tcp, listening" : "udp, bound"};
    return (struct vs_socket){endpoint_text(decoder->arena, &socket->peer), tcp ? "tcp" : "udp",
                              tcp ? *connection(decoder, socket->peer, socket->own) : 0, false};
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
    enter_network(waiter);
    if (vs_starts_with(protocol, "UNIX"))
        *socket = describe_unix(decoder, descriptor->inode);
    else if (vs_starts_with(protocol, "TCP") || vs_starts_with(protocol, "UDP"))
        *socket = describe_inet(decoder, descriptor->inode, protocol[0] == 'T' ? IPPROTO_TCP : IPPROTO_UDP);
    else
        socket->detail = vs_arena_strdup(decoder->arena, protocol);
    return socket;
}

const char *vs_descriptor_name(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    return (descriptor->type == VS_DESCRIPTOR_SOCKET ? vs_socket(waiter, descriptor)->name : NULL) ?: descriptor->link;
}
