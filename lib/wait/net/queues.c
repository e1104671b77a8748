/*
 * Whether anybody takes connections from a listen queue. A busy server's queue may never be empty, and may keep its
 * length. So one connection is marked, and the queue stands still for as long as that one stays in its place.
 */
#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

struct vs_queue {
    struct vs_waiter holder; /* stands for the network namespace */
    struct vs_listening *listening;
    enum {
        UNDECIDED,
        MOVES,
        STALLED
    } state;
    int64_t since;
    uint64_t mark;     /* of TCP, the oldest connection's cookie; else the newest client's inode; 0 if there is none */
    size_t place;      /* of that client */
    int64_t oldest_ms; /* only TCP tells */
};

struct look {
    struct vs_queue *queue;
    bool is_first, saw_mark;
    uint32_t waiting;
};

static void note_tcp_length(void *context, const struct vs_inet_answer *answer)
{
    struct look *look = context;
    if (answer->message->idiag_inode == look->queue->listening->inode)
        look->waiting = answer->message->idiag_rqueue;
}

/* A connection has no inode until it is accepted, and nothing has been sent over it since it was made. */
static void note_tcp_connection(void *context, const struct vs_inet_answer *answer)
{
    struct look *look = context;
    struct vs_queue *queue = look->queue;
    const struct inet_diag_msg *message = answer->message;
    const struct vs_listening *origin = vs_listening_at_endpoint(&queue->holder, answer->own);
    if (message->idiag_inode || !origin || !vs_same_text(origin->address, queue->listening->address))
        return;
    uint64_t cookie = (uint64_t)message->id.idiag_cookie[1] << 32 | message->id.idiag_cookie[0];
    if (look->is_first && (!queue->mark || answer->sent_ms_ago > queue->oldest_ms))
        queue->mark = cookie;
    if (cookie == queue->mark) {
        look->saw_mark = true;
        queue->oldest_ms = answer->sent_ms_ago;
    }
}

static void look_at_tcp(struct look *look)
{
    const struct vs_listening *listening = look->queue->listening;
    struct inet_diag_req_v2 question = {listening->family, IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN,
                                        .id.idiag_sport = listening->id.idiag_sport};
    vs_diag_inet(&look->queue->holder, question, VS_DIAG_ALL, note_tcp_length, look);
    /* For this the kernel goes through all its connections. */
    question.idiag_states = 1U << TCP_ESTABLISHED | 1U << TCP_CLOSE_WAIT;
    question.idiag_ext = 1U << (INET_DIAG_INFO - 1);
    if (look->waiting >= listening->waiting)
        vs_diag_inet(&look->queue->holder, question, VS_DIAG_ALL, note_tcp_connection, look);
}

/* The newest client is marked, since the oldest is the first to give up, which takes its inode away. */
static void note_unix_queue(void *context, const struct vs_unix_answer *answer)
{
    struct look *look = context;
    struct vs_queue *queue = look->queue;
    look->waiting = answer->queues.udiag_rqueue;
    for (size_t i = 0; look->is_first && i < answer->pending_count; i++)
        if (answer->pending[i]) {
            queue->mark = answer->pending[i];
            queue->place = i;
        }
    look->saw_mark = queue->place >= answer->pending_count || answer->pending[queue->place] == queue->mark;
}

static void ask_unix(const struct vs_waiter *waiter, const struct vs_listening *listening, vs_unix_handler *handle,
                     void *context)
{
    enum {
        MOST_LISTED = 900 /* the kernel refuses an answer of more than a page */
    };
    struct unix_diag_req question = {.udiag_ino = (uint32_t)listening->inode,
                                     .udiag_show =
                                         UDIAG_SHOW_RQLEN | (listening->waiting <= MOST_LISTED ? UDIAG_SHOW_ICONS : 0)};
    vs_diag_unix(waiter, question, VS_DIAG_ONE, handle, context);
}

static void look_at(struct vs_queue *queue, bool is_first)
{
    struct vs_listening *listening = queue->listening;
    struct look look = {.queue = queue, .is_first = is_first};
    int64_t now = vs_now();
    if (listening->family == AF_UNIX)
        ask_unix(&queue->holder, listening, note_unix_queue, &look);
    else
        look_at_tcp(&look);
    if (look.waiting < listening->waiting || (queue->mark && !look.saw_mark))
        queue->state = MOVES;
    else if (now - queue->since >= VS_STALL_TIME)
        queue->state = STALLED;
    listening->waiting = look.waiting;
}

void vs_queue_watch(const struct vs_waiter *waiter, struct vs_listening *listening)
{
    struct vs_wait_decoder *decoder = waiter->decoder;
    if (listening->queue || !listening->waiting)
        return;
    struct vs_queue *queue = listening->queue = VS_NEW(decoder->scratch, struct vs_queue);
    *queue = (struct vs_queue){.holder = *waiter, .listening = listening, .since = vs_now()};
    VS_APPEND(decoder->scratch, &decoder->queues, queue);
    look_at(queue, true);
}

bool vs_wait_has_undecided_queues(const struct vs_wait_decoder *decoder)
{
    VS_EACH (queue, &decoder->queues)
        if ((*queue)->state == UNDECIDED)
            return true;
    return false;
}

void vs_wait_look_at_queues(struct vs_wait_decoder *decoder)
{
    VS_STEP(step, decoder->watchdog, "looking at listen queues");
    VS_EACH (queue, &decoder->queues)
        if (step.banned)
            (*queue)->state = MOVES;
        else if ((*queue)->state == UNDECIDED)
            look_at(*queue, false);
}

int64_t vs_queue_stalled_ms(const struct vs_listening *listening)
{
    const struct vs_queue *queue = listening->queue;
    return queue && queue->state == STALLED ? VS_MAX(queue->oldest_ms, VS_STALL_TIME / VS_MS) : VS_UNKNOWN;
}

static const struct vs_listening **queue_of_client(struct vs_wait_decoder *decoder, uint64_t client)
{
    return VS_CACHED(decoder, VS_CACHE_QUEUED_CLIENT, const struct vs_listening *, NULL, client);
}

static void note_clients(void *context, const struct vs_unix_answer *answer)
{
    const struct vs_waiter *waiter = context;
    for (size_t i = 0; i < answer->pending_count; i++)
        *queue_of_client(waiter->decoder, answer->pending[i]) =
            vs_listening_by_inode(waiter, answer->message->udiag_ino);
}

const struct vs_listening *vs_queue_holding(const struct vs_waiter *waiter, uint64_t client)
{
    const struct vs_listening_table *table = vs_listening_table(waiter);
    bool fresh;
    VS_CACHED(waiter->decoder, VS_CACHE_QUEUED_CLIENT, char, &fresh, vs_network_of(waiter), AF_UNIX);
    for (size_t i = 0; fresh && i < table->all.count; i++)
        if (table->all.items[i]->family == AF_UNIX && table->all.items[i]->waiting)
            ask_unix(waiter, table->all.items[i], note_clients, (void *)waiter);
    return *queue_of_client(waiter->decoder, client);
}
