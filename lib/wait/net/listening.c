/* The listening sockets of a network namespace. The kernel keeps them apart, so connections add little to the cost. */
#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

struct listing {
    const struct vs_waiter *waiter;
    struct vs_listening_table *table;
};

static struct vs_listening **by_inode(struct vs_wait_decoder *decoder, uint64_t inode)
{
    return VS_CACHED(decoder, VS_CACHE_LISTENING, struct vs_listening *, NULL, inode);
}

static struct vs_listening **by_endpoint(const struct vs_waiter *waiter, struct vs_endpoint end)
{
    return VS_CACHED(waiter->decoder, VS_CACHE_LISTENING, struct vs_listening *, NULL, vs_network_of(waiter),
                     end.address[0], end.address[1], end.address[2], end.address[3], end.port);
}

static struct vs_listening **by_path(const struct vs_waiter *waiter, const char *path)
{
    VS_AUTOFREE char *key = vs_format("%ju %s", (uintmax_t)vs_network_of(waiter), path);
    return vs_cached(waiter->decoder, VS_CACHE_LISTENING_PATH, key, strlen(key), sizeof(void *), NULL);
}

/* Where several have one address, as with SO_REUSEPORT, the one with the longest queue stands for them. */
static void add(struct listing *listing, struct vs_listening found, struct vs_listening **by_address)
{
    struct vs_wait_decoder *decoder = listing->waiter->decoder;
    struct vs_listening *listening = vs_arena_copy(decoder->scratch, &found, 1, sizeof found);
    VS_APPEND(decoder->scratch, &listing->table->all, listening);
    listing->table->any_waiting |= found.waiting > 0;
    *by_inode(decoder, found.inode) = listening;
    if (!*by_address || found.waiting > (*by_address)->waiting)
        *by_address = listening;
}

static void note_tcp(void *context, const struct vs_inet_answer *answer)
{
    struct listing *listing = context;
    const struct inet_diag_msg *message = answer->message;
    struct vs_listening found = {.inode = message->idiag_inode,
                                 .address = vs_endpoint_text(listing->waiter->decoder->scratch, &answer->own),
                                 .family = message->idiag_family,
                                 .id = message->id,
                                 .endpoint = answer->own,
                                 .waiting = message->idiag_rqueue,
                                 .limit = message->idiag_wqueue};
    add(listing, found, by_endpoint(listing->waiter, answer->own));
}

static void note_unix(void *context, const struct vs_unix_answer *answer)
{
    struct listing *listing = context;
    const char *path = vs_unix_name(listing->waiter->decoder->scratch, answer->name, answer->name_size);
    struct vs_listening found = {.inode = answer->message->udiag_ino,
                                 .address = path,
                                 .family = AF_UNIX,
                                 .waiting = answer->queues.udiag_rqueue,
                                 .limit = answer->queues.udiag_wqueue};
    if (path)
        add(listing, found, by_path(listing->waiter, path));
}

const struct vs_listening_table *vs_listening_table(const struct vs_waiter *waiter)
{
    bool fresh;
    struct vs_listening_table *table =
        VS_CACHED(waiter->decoder, VS_CACHE_LISTENING_TABLE, struct vs_listening_table, &fresh, vs_network_of(waiter));
    if (!fresh)
        return table;
    struct listing listing = {waiter, table};
    struct inet_diag_req_v2 v4 = {AF_INET, IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN},
                            v6 = {AF_INET6, IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN};
    struct unix_diag_req local = {.udiag_states = 1U << TCP_LISTEN, .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_RQLEN};
    table->known = vs_diag_inet(waiter, v4, VS_DIAG_ALL, note_tcp, &listing) &&
                   vs_diag_inet(waiter, v6, VS_DIAG_ALL, note_tcp, &listing) &&
                   vs_diag_unix(waiter, local, VS_DIAG_ALL, note_unix, &listing);
    return table;
}

struct vs_listening *vs_listening_by_inode(const struct vs_waiter *waiter, uint64_t inode)
{
    return vs_listening_table(waiter)->known ? *by_inode(waiter->decoder, inode) : NULL;
}

const struct vs_listening *vs_listening_at_path(const struct vs_waiter *waiter, const char *path)
{
    return path && vs_listening_table(waiter)->known ? *by_path(waiter, path) : NULL;
}

const struct vs_listening *vs_listening_at_endpoint(const struct vs_waiter *waiter, struct vs_endpoint end)
{
    if (!vs_listening_table(waiter)->known)
        return NULL;
    struct vs_endpoint any_v4 = {{0, 0, htonl(0xffff)}, end.port}, any = {.port = end.port};
    bool is_v4 = memcmp(end.address, any_v4.address, 3 * sizeof *end.address) == 0;
    return *by_endpoint(waiter, end) ?: (is_v4 ? *by_endpoint(waiter, any_v4) : NULL) ?: *by_endpoint(waiter, any);
}

const struct vs_listening *vs_listening_origin(const struct vs_waiter *waiter, const struct vs_socket *socket)
{
    if (!socket->is_connection)
        return NULL;
    return socket->tcp ? vs_listening_at_endpoint(waiter, socket->tcp->own)
                       : vs_listening_at_path(waiter, socket->path);
}
