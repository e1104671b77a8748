/* sendfile, splice, tee and vmsplice. A call with two descriptors can block on either. */
#include "wait/net/sockets.h"

#include <string.h>
#include <sys/stat.h>

/* The kernel functions in which these calls sleep, by a part of their names; the first match counts. */
static const struct sleep_site {
    const char *name;
    mode_t type;
    bool reads, writes;
} sites[] = {
    {"pipe_wait_readable", S_IFIFO, .reads = true},
    {"ipipe_prep", S_IFIFO, .reads = true},
    {"splice_from_pipe", S_IFIFO, .reads = true},
    {"pipe_wait_writable", S_IFIFO, .writes = true},
    {"opipe_prep", S_IFIFO, .writes = true},
    {"wait_for_space", S_IFIFO, .writes = true},
    {"pipe_wait", S_IFIFO, true, true},
    {"unix_stream_data_wait", S_IFSOCK, .reads = true},
    {"unix_stream_read", S_IFSOCK, .reads = true},
    {"sk_wait_data", S_IFSOCK, .reads = true},
    {"sock_alloc_send", S_IFSOCK, .writes = true},
    {"sk_stream_wait_memory", S_IFSOCK, .writes = true},
};

struct side {
    const struct vs_descriptor *descriptor;
    mode_t type; /* 0 if unknown */
    bool writes;
};

static struct side side_of(const struct vs_waiter *waiter, int arg, bool writes)
{
    const struct vs_descriptor *descriptor = vs_descriptor(waiter, waiter->args[arg]);
    return (struct side){descriptor, vs_descriptor_file_type(waiter, descriptor), writes};
}

static const struct sleep_site *find_site(const char *function)
{
    for (const struct sleep_site *site = sites; function && site < sites + VS_COUNT(sites); site++)
        if (strstr(function, site->name))
            return site;
    return NULL;
}

static bool is_stream(const struct side *side)
{
    return side->type == S_IFIFO || side->type == S_IFSOCK;
}

/* A local file is waited for uninterruptibly, and a stream is not. */
static bool may_block(const struct vs_thread *thread, const struct side *side)
{
    const struct sleep_site *site = find_site(thread->wchan);
    if (site)
        return side->type == site->type && (side->writes ? site->writes : site->reads);
    if (thread->state == 'D')
        return !is_stream(side);
    return side->type != S_IFREG;
}

static struct vs_wait *wait_on_side(const struct vs_waiter *waiter, const struct side *side)
{
    if (side->type == S_IFIFO)
        return vs_wait_on_pipe(waiter, side->descriptor, side->writes);
    if (side->type == S_IFSOCK)
        return vs_wait_on_socket(waiter, &(struct vs_call){.writes = side->writes, .owned = true}, side->descriptor);
    return side->descriptor->type == VS_DESCRIPTOR_PATH ? vs_wait_on_file(waiter, side->descriptor)
                                                        : vs_wait_new(waiter, VS_WAIT_OTHER);
}

struct vs_wait *vs_decode_transfer(const struct vs_waiter *waiter, const struct vs_call *call)
{
    struct side in = side_of(waiter, call->from_arg, false), out = side_of(waiter, call->to_arg, true);
    bool reads = may_block(waiter->thread, &in), writes = may_block(waiter->thread, &out);
    if (reads != writes)
        return wait_on_side(waiter, reads ? &in : &out);
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_OTHER);
    wait->object = VS_TEXT(waiter, "%s or %s", vs_descriptor_name(waiter, in.descriptor),
                           vs_descriptor_name(waiter, out.descriptor));
    return wait;
}

/* It writes if the descriptor allows that. In state D it waits for the caller's memory. */
struct vs_wait *vs_decode_vmsplice(const struct vs_waiter *waiter, const struct vs_call *call)
{
    const struct vs_descriptor *descriptor = vs_descriptor(waiter, waiter->args[0]);
    if (descriptor->type == VS_DESCRIPTOR_UNKNOWN || waiter->thread->state == 'D')
        return vs_wait_in_call(waiter, call);
    struct vs_fdinfo info = vs_fdinfo_of(VS_OWN_FD(waiter, descriptor->fd));
    return info.found ? vs_wait_on_pipe(waiter, descriptor, info.writable) : vs_wait_in_call(waiter, call);
}
