/* The other end of a TCP connection that leaves its network namespace but not the host, as one into a container does.
 */
#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_NETWORKS = 64
};

/* A process in each namespace, by which to enter it. */
struct networks {
    struct vs_wait_decoder *decoder;
    VS_VEC(struct vs_waiter) members;
};

static bool note_network(void *context, pid_t pid)
{
    struct networks *networks = context;
    struct vs_wait_decoder *decoder = networks->decoder;
    uint64_t network = vs_task_namespace((struct vs_id){pid, 0}, "net");
    bool fresh;
    VS_CACHED(decoder, VS_CACHE_OTHER_NETWORKS, char, &fresh, network, 0);
    if (!network || !fresh || networks->members.count == MOST_NETWORKS)
        return true;
    struct vs_thread *thread = VS_NEW(decoder->scratch, struct vs_thread);
    *thread = vs_thread_blank(pid);
    VS_APPEND(decoder->scratch, &networks->members,
              vs_waiter_of(decoder, vs_process_new(decoder->scratch, pid), NULL, thread));
    return true;
}

static const struct networks *list_networks(struct vs_wait_decoder *decoder)
{
    bool fresh;
    struct networks *networks = VS_CACHED(decoder, VS_CACHE_OTHER_NETWORKS, struct networks, &fresh, 0);
    networks->decoder = decoder;
    if (fresh && geteuid() == 0)
        vs_process_scan(decoder, "finding the network namespace of", note_network, networks);
    return networks;
}

struct far_end {
    bool exists;
    uint64_t inode;
};

/* Where there is no such connection, the kernel answers with the listener that would take it. */
static void note_far_end(void *context, const struct vs_inet_answer *answer)
{
    if (answer->message->idiag_state != TCP_LISTEN)
        *(struct far_end *)context = (struct far_end){true, answer->message->idiag_inode};
}

static uint64_t find_in(const struct vs_waiter *member, const struct vs_inet_socket *socket)
{
    struct inet_diag_req_v2 question = {socket->family, IPPROTO_TCP,
                                        .id = {.idiag_sport = socket->id.idiag_dport,
                                               .idiag_dport = socket->id.idiag_sport,
                                               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    memcpy(question.id.idiag_src, socket->id.idiag_dst, sizeof question.id.idiag_src);
    memcpy(question.id.idiag_dst, socket->id.idiag_src, sizeof question.id.idiag_dst);
    struct far_end end = {0};
    vs_diag_inet(member, question, VS_DIAG_ONE, note_far_end, &end);
    const struct vs_listening *listening =
        end.exists && !end.inode ? vs_listening_at_endpoint(member, socket->peer) : NULL;
    return listening ? listening->inode : end.inode;
}

uint64_t vs_server_in_other_network(const struct vs_waiter *waiter, const struct vs_inet_socket *socket)
{
    const struct vs_endpoint *peer = &socket->peer;
    bool fresh;
    uint64_t *inode = VS_CACHED(waiter->decoder, VS_CACHE_OTHER_NETWORKS, uint64_t, &fresh, vs_network_of(waiter),
                                peer->address[0], peer->address[1], peer->address[2], peer->address[3], peer->port);
    if (!fresh)
        return *inode;
    const struct networks *networks = list_networks(waiter->decoder);
    VS_EACH (member, &networks->members)
        if (!*inode && vs_network_of(member) != vs_network_of(waiter))
            *inode = find_in(member, socket);
    return *inode;
}
