/* Asking sock_diag inside a network namespace, and taking its answers apart. */
#include "sock_diag.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

struct vs_endpoint vs_endpoint_of(int family, const void *address, uint16_t network_port)
{
    struct vs_endpoint end = {{0, 0, htonl(0xffff)}, ntohs(network_port)};
    memcpy(end.address + (family == AF_INET ? 3 : 0), address, family == AF_INET ? 4 : 16);
    return end;
}

const char *vs_endpoint_text(struct vs_arena *arena, const struct vs_endpoint *end)
{
    char text[INET6_ADDRSTRLEN];
    bool old = !end->address[0] && !end->address[1] && end->address[2] == htonl(0xffff);
    inet_ntop(old ? AF_INET : AF_INET6, end->address + (old ? 3 : 0), text, sizeof text);
    return vs_arena_format(arena, old ? "%s:%u" : "[%s]:%u", text, end->port);
}

const char *vs_unix_name(struct vs_arena *arena, const char *bytes, size_t size)
{
    if (!size)
        return NULL;
    return bytes[0] ? vs_arena_strndup(arena, bytes, strnlen(bytes, size))
                    : vs_arena_format(arena, "@%.*s", (int)size - 1, bytes + 1);
}

uint64_t vs_network_of(const struct vs_waiter *waiter)
{
    uint64_t *network = VS_CACHED(waiter->decoder, VS_CACHE_NETWORK, uint64_t, NULL, waiter->serial);
    return *network = *network ?: vs_task_namespace(vs_waiter_id(waiter), "net");
}

/* Both give -errno on failure. */
static int open_diag(void)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    return fd < 0 ? -errno : fd;
}

/* Runs in a thread of its own, which takes the namespace with it when it ends. */
static void *open_diag_inside(void *descriptor)
{
    int *fd = descriptor;
    *fd = setns(*fd, CLONE_NEWNET) == 0 ? open_diag() : -errno;
    return NULL;
}

/* A socket in the waiter's network namespace, which the decoder keeps; negative if none can be had. */
static int diag_socket(const struct vs_waiter *waiter)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    uint64_t network = vs_network_of(waiter);
    if (decoder->diag_network == network && (decoder->diag >= 0 || network))
        return decoder->diag;
    vs_close_at(&decoder->diag);
    decoder->diag = -1;
    decoder->diag_network = network;
    if (network == vs_task_namespace((struct vs_id){getpid(), 0}, "net"))
        return decoder->diag = open_diag();
    VS_AUTOCLOSE int namespace = open(vs_task_path(vs_waiter_id(waiter), "ns/net").text, O_RDONLY | O_CLOEXEC);
    int fd = namespace;
    pthread_t thread;
    if (namespace >= 0 && vs_thread_start(&thread, open_diag_inside, &fd) && pthread_join(thread, NULL) == 0)
        decoder->diag = fd;
    if (decoder->diag == -EPERM)
        decoder->refused.network = true;
    return decoder->diag;
}

struct receiver {
    void (*parse)(const struct receiver *receiver, const void *answer, size_t size);
    vs_inet_handler *handle_inet;
    vs_unix_handler *handle_unix;
    void *context;
};

/* The kernel answers while it is asked or read from, so nothing here waits. */
static bool query(int diag, const void *question, size_t size, enum vs_diag_scope scope,
                  const struct receiver *receiver)
{
    union {
        struct nlmsghdr header;
        char bytes[32 << 10];
    } buffer;
    buffer.header = (struct nlmsghdr){.nlmsg_len = NLMSG_LENGTH(size),
                                      .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                                      .nlmsg_flags = NLM_F_REQUEST | (scope == VS_DIAG_ALL ? NLM_F_DUMP : 0)};
    memcpy(buffer.bytes + NLMSG_HDRLEN, question, size);
    if (diag < 0 || send(diag, &buffer, buffer.header.nlmsg_len, MSG_DONTWAIT) < 0)
        return false;
    for (ssize_t length; (length = recv(diag, &buffer, sizeof buffer, MSG_DONTWAIT)) > 0;)
        for (const struct nlmsghdr *answer = &buffer.header; NLMSG_OK(answer, (size_t)length);
             answer = NLMSG_NEXT(answer, length))
            if (answer->nlmsg_type == SOCK_DIAG_BY_FAMILY)
                receiver->parse(receiver, NLMSG_DATA(answer), answer->nlmsg_len - NLMSG_HDRLEN);
    return true;
}

/* One of the attributes that follow an answer's header; empty if it is absent. */
static struct vs_bytes attribute(const void *answer, size_t size, size_t header_size, int type)
{
    int left = (int)(size - header_size);
    for (const struct rtattr *part = (const void *)((const char *)answer + header_size); RTA_OK(part, left);
         part = RTA_NEXT(part, left))
        if (part->rta_type == type)
            return (struct vs_bytes){RTA_DATA(part), RTA_PAYLOAD(part)};
    return VS_NO_BYTES;
}

static void parse_inet(const struct receiver *receiver, const void *bytes, size_t size)
{
    const struct inet_diag_msg *message = bytes;
    if (size < sizeof *message)
        return;
    /* An older kernel's is shorter, and reads as zeros past its end. */
    struct vs_bytes info = attribute(bytes, size, sizeof *message, INET_DIAG_INFO);
#define INFO(member) vs_bytes_word(info, offsetof(struct tcp_info, member), sizeof(uint32_t))
    struct vs_inet_answer answer = {
        .message = message,
        .own = vs_endpoint_of(message->idiag_family, message->id.idiag_src, message->id.idiag_sport),
        .peer = vs_endpoint_of(message->idiag_family, message->id.idiag_dst, message->id.idiag_dport),
        .has_info = info.size,
        .sent_ms_ago = (uint32_t)INFO(tcpi_last_data_sent),
        .received_ms_ago = (uint32_t)INFO(tcpi_last_data_recv),
        .has_sent = INFO(tcpi_data_segs_out),
        .has_received = INFO(tcpi_data_segs_in),
    };
#undef INFO
    receiver->handle_inet(receiver->context, &answer);
}

static void parse_unix(const struct receiver *receiver, const void *bytes, size_t size)
{
    const struct unix_diag_msg *message = bytes;
    if (size < sizeof *message)
        return;
    struct vs_bytes name = attribute(bytes, size, sizeof *message, UNIX_DIAG_NAME),
                    peer = attribute(bytes, size, sizeof *message, UNIX_DIAG_PEER),
                    queues = attribute(bytes, size, sizeof *message, UNIX_DIAG_RQLEN),
                    pending = attribute(bytes, size, sizeof *message, UNIX_DIAG_ICONS);
    struct vs_unix_answer answer = {
        .message = message,
        .name = (const char *)name.data,
        .name_size = name.size,
        .peer = (uint32_t)vs_bytes_word(peer, 0, 4),
        .queues = {(uint32_t)vs_bytes_word(queues, 0, 4), (uint32_t)vs_bytes_word(queues, 4, 4)},
        .pending = (const void *)pending.data,
        .pending_count = pending.size / sizeof(uint32_t),
    };
    receiver->handle_unix(receiver->context, &answer);
}

bool vs_diag_inet(const struct vs_waiter *waiter, struct inet_diag_req_v2 question, enum vs_diag_scope scope,
                  vs_inet_handler *handle, void *context)
{
    return query(diag_socket(waiter), &question, sizeof question, scope,
                 &(struct receiver){parse_inet, .handle_inet = handle, .context = context});
}

bool vs_diag_unix(const struct vs_waiter *waiter, struct unix_diag_req question, enum vs_diag_scope scope,
                  vs_unix_handler *handle, void *context)
{
    question.sdiag_family = AF_UNIX;
    question.udiag_cookie[0] = question.udiag_cookie[1] = INET_DIAG_NOCOOKIE;
    return query(diag_socket(waiter), &question, sizeof question, scope,
                 &(struct receiver){parse_unix, .handle_unix = handle, .context = context});
}
