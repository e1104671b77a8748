/* Listen queues that nobody takes connections from, and who should. */
#include "verdict.h"

/* A listener as one of its processes has it. */
struct share {
    const struct vs_process *process;
    const struct vs_listener *listener;
};
typedef VS_VEC(struct share) shares;

/* The listeners that are left to the same threads, as those of one server for IPv4 and IPv6 are. */
struct backlog {
    struct vs_finding_threads involved;
    enum vs_acceptor_sign sign;
    const struct vs_listener *longest;
    int64_t waiting, age_ms;
    size_t listeners;
};

/* After "the thread is" or "the threads are". */
static const char *const sign_wordings[] = {
    [VS_ACCEPTOR_NONE] = "a guess, as nothing shows who accepts",
    [VS_ACCEPTOR_MAIN] = "a guess, as nothing shows who accepts",
    [VS_ACCEPTOR_SERVES] = "busy with earlier connections",
    [VS_ACCEPTOR_CALLS_EPOLL] = "in an event loop, but not polling",
    [VS_ACCEPTOR_CALLS_ACCEPT] = "elsewhere in a function that calls accept",
    [VS_ACCEPTOR_WAITS] = "waiting to accept, and yet took none",
};

/* Of processes that share a listener, those with a sign in their code or wait should accept. If there are none, it is
 * the workers: their parent only keeps the socket for them. */
static void find_acceptors(struct vs_verdict *verdict, const shares *all, struct backlog *backlog)
{
    VS_CLEANUP(vs_index_free) struct vs_index parents = {0};
    VS_EACH (share, all) {
        backlog->sign = VS_MAX(backlog->sign, share->listener->sign);
        vs_index_bytes(&parents, &share->process->ppid, sizeof(pid_t));
    }
    VS_EACH (share, all) {
        if (backlog->sign > VS_ACCEPTOR_SERVES ? share->listener->sign <= VS_ACCEPTOR_SERVES
                                               : vs_index_has(&parents, &share->process->pid, sizeof(pid_t)))
            continue;
        VS_EACH (id, &share->listener->acceptors) {
            uint32_t node = vs_verdict_find(verdict, *id);
            if (verdict->nodes.items[node].thread)
                VS_APPEND(verdict->scratch, &backlog->involved.culprits, node);
        }
    }
}

/* Linux does not date the connections to a unix socket. None can have been taken since the acceptors last ran. */
static int64_t age_of(const struct vs_verdict *verdict, const struct backlog *backlog,
                      const struct vs_listener *listener)
{
    int64_t asleep = vs_verdict_age(verdict, &backlog->involved.culprits);
    return listener->is_unix ? VS_MAX(listener->stalled_ms, asleep) : listener->stalled_ms;
}

static const char *advice_for(struct vs_verdict *verdict, const struct backlog *backlog)
{
    uint32_t first = backlog->involved.culprits.items[0];
    const struct vs_node *node = &verdict->nodes.items[first];
    const struct vs_wait *wait = node->thread->wait;
    if (node->thread->state == 'T' || node->thread->state == 't' || (wait && wait->kind == VS_WAIT_FROZEN))
        return VS_SENTENCE(verdict, "let %s run again", vs_describe_process(verdict, first));
    if (node->thread->state == 'R')
        return VS_SENTENCE(verdict, "see what keeps it busy: vstack profile %d", node->process->pid);
    if (wait && (wait->kind == VS_WAIT_SOCKET || wait->kind == VS_WAIT_POLL) && !wait->upstreams.count &&
        backlog->sign != VS_ACCEPTOR_WAITS)
        return "look at the peers waited for; against slow clients, set a timeout or add workers";
    if (wait && wait->upstreams.count && !wait->upstreams.items->pid)
        return VS_SENTENCE(verdict, "see why %s does not answer", wait->upstreams.items->address);
    uint32_t head = vs_chain_head(verdict, first);
    if (head == first)
        return VS_SENTENCE(verdict, "see in the stack of %s what keeps it from accepting",
                           vs_describe_who(verdict, first));
    return VS_SENTENCE(verdict, "look at %s, where the chain of waits ends", vs_describe_who(verdict, head));
}

static void report(struct vs_verdict *verdict, const struct backlog *backlog)
{
    const struct vs_listener *longest = backlog->longest;
    const vs_nodes *acceptors = &backlog->involved.culprits;
    uint32_t first = acceptors->items[0];
    const char *name = verdict->nodes.items[first].process->name;
    const char *others = "";
    if (backlog->listeners > 1)
        others = vs_arena_format(verdict->scratch, " and %zu more listener%s", backlog->listeners - 1,
                                 vs_plural(backlog->listeners - 1));
    const char *who = acceptors->count == 1
                          ? vs_describe_who(verdict, first)
                          : vs_arena_format(verdict->scratch, "%s of %s",
                                            vs_describe_threads(verdict, acceptors->count), name ?: "the server");
    struct vs_finding finding = {
        .kind = VS_FINDING_BACKLOG,
        .summary =
            VS_SENTENCE(verdict, "%jd connection%s on %s%s for %s to accept", (intmax_t)backlog->waiting,
                        backlog->waiting == 1 ? " waits" : "s wait", longest->address ?: "a socket", others, who),
        .evidence = VS_SENTENCE(verdict, "the queue (%jd of %jd%s) stands still; the %s %s", (intmax_t)longest->waiting,
                                (intmax_t)longest->limit,
                                longest->waiting > longest->limit ? ", so further clients cannot connect" : "",
                                acceptors->count == 1 ? "thread is" : "threads are", sign_wordings[backlog->sign]),
        .advice = advice_for(verdict, backlog),
        .fingerprint =
            vs_fingerprint(verdict, VS_FINDING_BACKLOG, vs_hash_text(vs_hash_sites(verdict, acceptors), name)),
        .age_ms = backlog->age_ms,
    };
    vs_verdict_report(verdict, &backlog->involved, finding);
}

typedef VS_VEC(shares) sockets;

static sockets stalled_sockets(struct vs_verdict *verdict)
{
    VS_CLEANUP(vs_index_free) struct vs_index inodes = {0};
    sockets all = {0};
    VS_EACH (process, &verdict->snapshot->processes)
        VS_EACH (listener, &(*process)->listeners) {
            if (listener->stalled_ms == VS_UNKNOWN)
                continue;
            size_t number = vs_index_bytes(&inodes, &listener->inode, sizeof listener->inode);
            if (number >= all.count)
                VS_APPEND(verdict->scratch, &all, (shares){0});
            VS_APPEND(verdict->scratch, &all.items[number], (struct share){*process, listener});
        }
    return all;
}

static bool is_shared_by_a_target(const shares *all)
{
    VS_EACH (share, all)
        if (!share->process->outsider)
            return true;
    return false;
}

void vs_find_backlogs(struct vs_verdict *verdict)
{
    VS_CLEANUP(vs_index_free) struct vs_index by_acceptors = {0};
    VS_VEC(struct backlog) backlogs = {0};
    sockets stalled = stalled_sockets(verdict);
    VS_EACH (socket, &stalled) {
        const struct vs_listener *listener = socket->items->listener;
        struct backlog fresh = {.longest = listener};
        find_acceptors(verdict, socket, &fresh);
        const vs_nodes *acceptors = &fresh.involved.culprits;
        if (!acceptors->count)
            continue;
        size_t number = vs_index_bytes(&by_acceptors, acceptors->items, acceptors->count * sizeof *acceptors->items);
        if (number >= backlogs.count)
            VS_APPEND(verdict->scratch, &backlogs, fresh);
        struct backlog *backlog = &backlogs.items[number];
        backlog->involved.concerns_a_target |= is_shared_by_a_target(socket);
        backlog->listeners++;
        backlog->waiting += listener->waiting;
        backlog->age_ms = VS_MAX(backlog->age_ms, age_of(verdict, backlog, listener));
        if (listener->waiting > backlog->longest->waiting)
            backlog->longest = listener;
    }
    VS_EACH (backlog, &backlogs)
        report(verdict, backlog);
}
