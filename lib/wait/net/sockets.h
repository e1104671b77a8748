/* Sockets: their addresses, who listens, and who is at the other end. */
#pragma once

#include "sock_diag.h"
#include "wait/fd/descriptors.h"

/* sockets.c */
struct vs_socket {
    const char *name;   /* its peer's address, else its own; NULL if it has neither */
    const char *detail; /* "tcp", "unix" */
    uint64_t peer;      /* the inode of the other end if that is on this host and alone can answer, or 0 */
    bool is_unix;
    bool is_connection; /* an end of a stream; the members below are only for such */
    const char *path;   /* its own unix address, which one that was accepted has from its listener; or NULL */
    const struct vs_inet_socket *tcp;
};
struct vs_inet_socket {
    uint8_t family; /* 0 until the kernel has told of it */
    struct inet_diag_sockid id;
    struct vs_endpoint own, peer;
};
const struct vs_socket *vs_socket(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor);
/* Whether both ends of a TCP connection are in this network namespace, be it accepted or not. */
bool vs_connection_is_local(const struct vs_waiter *waiter, const struct vs_inet_socket *socket);
/* The processes that have the socket of this inode open. */
const vs_ids *vs_socket_holders(struct vs_wait_decoder *decoder, uint64_t inode);
/* NULL for a family that is not known. */
const char *vs_socket_address_text(struct vs_arena *arena, const struct sockaddr_storage *address, size_t size);
/* What to call the descriptor in a report. */
const char *vs_descriptor_name(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor);

/* listening.c: the listening sockets of a network namespace, whichever processes have them. */
struct vs_listening {
    uint64_t inode;
    const char *address;
    uint8_t family;
    struct inet_diag_sockid id; /* unless it is a unix socket */
    struct vs_endpoint endpoint;
    uint32_t waiting, limit;
    struct vs_queue *queue; /* NULL unless it is, or was, being watched */
};
struct vs_listening_table {
    bool known;
    bool any_waiting;
    VS_VEC(struct vs_listening *) all;
};
const struct vs_listening_table *vs_listening_table(const struct vs_waiter *waiter);
/* These give NULL if there is none. */
struct vs_listening *vs_listening_by_inode(const struct vs_waiter *waiter, uint64_t inode);
const struct vs_listening *vs_listening_at_path(const struct vs_waiter *waiter, const char *path);
const struct vs_listening *vs_listening_at_endpoint(const struct vs_waiter *waiter, struct vs_endpoint end);
/* The listener that a connection was accepted from. */
const struct vs_listening *vs_listening_origin(const struct vs_waiter *waiter, const struct vs_socket *socket);

/* queues.c: whether anybody takes connections from a listener's queue. */
void vs_queue_watch(const struct vs_waiter *waiter, struct vs_listening *listening);
/* For how long at least a connection has waited in a queue that was seen to stand still, or VS_UNKNOWN. */
int64_t vs_queue_stalled_ms(const struct vs_listening *listening);
/* The unix listener in whose queue the client with this inode waits, or NULL. */
const struct vs_listening *vs_queue_holding(const struct vs_waiter *waiter, uint64_t client);

/* acceptors.c: fills in which threads of the waiter's process should accept from this listener. */
void vs_find_acceptors(const struct vs_waiter *waiter, const struct vs_listening *listening,
                       struct vs_listener *listener);

/* accept_calls.c: what the functions on the thread's stack say of it: CALLS_ACCEPT, CALLS_EPOLL or NONE. */
enum vs_acceptor_sign vs_sign_in_code(const struct vs_waiter *waiter);

/* other_networks.c: the inode of a socket of the server, if this connection leads into another network namespace of
 * this host; or 0. It is looked for once for each server's address, and only as root. */
uint64_t vs_server_in_other_network(const struct vs_waiter *waiter, const struct vs_inet_socket *socket);

/* upstreams.c: notes in the wait that its thread expects something over this descriptor, if it is the client there. */
void vs_note_upstream(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_descriptor *descriptor);
/* The same for a call of connect that waits for room in a unix listener's queue. */
void vs_note_unix_connect(const struct vs_waiter *waiter, struct vs_wait *wait);
/* Counts one more connection to this server. */
void vs_add_upstream(const struct vs_waiter *waiter, struct vs_wait *wait, const char *address, pid_t pid,
                     int64_t unanswered_ms);
