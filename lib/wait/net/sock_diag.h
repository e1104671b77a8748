/* What the kernel's sock_diag tells of sockets, as ss gets it. Every question is for the waiter's network namespace. */
#pragma once

#include "wait/decoder.h"

#include <linux/inet_diag.h>
#include <linux/unix_diag.h>

struct vs_endpoint {
    uint32_t address[4]; /* IPv4 as IPv6 maps it, since the two ends of a connection may differ in that */
    uint32_t port;
};
struct vs_endpoint vs_endpoint_of(int family, const void *address, uint16_t network_port);
const char *vs_endpoint_text(struct vs_arena *arena, const struct vs_endpoint *end);
/* A path, or "@name" for an abstract address; NULL if there is none. */
const char *vs_unix_name(struct vs_arena *arena, const char *bytes, size_t size);

/* The number of the namespace. */
uint64_t vs_network_of(const struct vs_waiter *waiter);

struct vs_inet_answer {
    const struct inet_diag_msg *message;
    struct vs_endpoint own, peer;
    /* With INET_DIAG_INFO: the time since data was last sent and received, or since the connection was made. */
    bool has_info;
    uint32_t sent_ms_ago, received_ms_ago;
    bool has_sent, has_received;
};
struct vs_unix_answer {
    const struct unix_diag_msg *message;
    const char *name; /* not terminated */
    size_t name_size;
    uint32_t peer;
    struct unix_diag_rqlen queues;
    const uint32_t *pending; /* a listener's clients, oldest first; 0 for one that has hung up */
    size_t pending_count;
};
typedef void vs_inet_handler(void *context, const struct vs_inet_answer *answer);
typedef void vs_unix_handler(void *context, const struct vs_unix_answer *answer);

enum vs_diag_scope {
    VS_DIAG_ONE,
    VS_DIAG_ALL
};
/* Both return false if the namespace cannot be entered, which takes root unless it is our own. */
bool vs_diag_inet(const struct vs_waiter *waiter, struct inet_diag_req_v2 question, enum vs_diag_scope scope,
                  vs_inet_handler *handle, void *context);
bool vs_diag_unix(const struct vs_waiter *waiter, struct unix_diag_req question, enum vs_diag_scope scope,
                  vs_unix_handler *handle, void *context);
