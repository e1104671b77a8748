/* A wait in words. */
#include "vstack/format/format.h"
#include "vstack/model/owner_sets.h"

#include <string.h>

enum {
    OWNERS_NAMED = 3,
    POLLED_NAMED = 3
};

static void put_around(struct vs_out *out, const char *before, const char *text, const char *after, enum vs_escape mode)
{
    if (!text)
        return;
    vs_out_text(out, before);
    vs_out_escaped(out, text, mode);
    vs_out_text(out, after);
}

static const char *noun_for(const struct vs_wait *wait)
{
    switch (wait->kind) {
    case VS_WAIT_JOIN:
        return wait->object ? "the end of thread" : "the end of a thread";
    case VS_WAIT_CHILD:
        return wait->object ? "child" : "a child";
    case VS_WAIT_SIGNAL:
        return wait->object ? "signal" : "a signal";
    case VS_WAIT_FROZEN:
        return wait->object ? "the thaw of cgroup" : "a thaw";
    default:
        return vs_wait_kind_names[wait->kind];
    }
}

void vs_out_wait_object(struct vs_out *out, const struct vs_wait *wait, enum vs_escape mode)
{
    if (wait->kind == VS_WAIT_JOIN && wait->owners.count) {
        vs_out_printf(out, "the end of thread %d", wait->owners.items->tid);
        return;
    }
    const char *noun = noun_for(wait);
    /* The kernel's own names, such as pipe:[4711], say what they are. */
    bool said = wait->object && (wait->kind == VS_WAIT_OTHER || (vs_starts_with(wait->object, noun) &&
                                                                 vs_starts_with(wait->object + strlen(noun), ":[")));
    vs_out_text(out, said ? "" : noun);
    put_around(out, said ? "" : " ", wait->object, "", mode);
    put_around(out, " (", wait->detail, ")", mode);
}

static const char *owner_link(const struct vs_wait *wait)
{
    switch (wait->kind) {
    case VS_WAIT_PIPE:
    case VS_WAIT_SOCKET:
        return ", other end in ";
    case VS_WAIT_FILE:
        return ", served by ";
    case VS_WAIT_ONCE:
        return ", run by ";
    case VS_WAIT_JOIN:
        return NULL;
    case VS_WAIT_CHILD:
        return ": ";
    default:
        return ", held by ";
    }
}

static void put_owners(struct vs_out *out, const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    const char *link = owner_link(wait);
    size_t named = link ? VS_MIN(wait->owners.count, (size_t)OWNERS_NAMED) : 0;
    for (size_t i = 0; i < named; i++) {
        struct vs_id owner = wait->owners.items[i];
        vs_out_printf(out, "%s%s%d", i ? ", " : link, owner.tid ? "" : "PID ", owner.tid ?: owner.pid);
    }
    if (named && named < vs_wait_owner_count(wait))
        vs_out_printf(out, " and %zu more", vs_wait_owner_count(wait) - named);
    if (wait->ownership == VS_OWNERSHIP_UNRECORDED)
        vs_out_text(out, ", holder not recorded");
    if (wait->ownership == VS_OWNERSHIP_INHERITED)
        vs_out_text(out, ", locked before the fork");
    if (wait->ownership == VS_OWNERSHIP_EXITED && wait->gone_tid)
        vs_out_printf(out, ", held by %d, which is gone", wait->gone_tid);
    else if (wait->ownership == VS_OWNERSHIP_EXITED)
        vs_out_text(out, ", whose holder is gone");
}

static void put_polled(struct vs_out *out, const struct vs_wait *wait, enum vs_escape mode)
{
    size_t total = VS_MAX((size_t)wait->polled_total, wait->polled.count);
    size_t named = VS_MIN(wait->polled.count, (size_t)POLLED_NAMED);
    if (total > 1 || !named)
        vs_out_printf(out, "%zu descriptor%s%s", total, vs_plural(total), named ? ": " : "");
    for (size_t i = 0; i < named; i++) {
        const struct vs_polled *polled = &wait->polled.items[i];
        vs_out_printf(out, "%sfd %d", i ? ", " : "", polled->fd);
        put_around(out, " ", polled->object, "", mode);
    }
    vs_out_text(out, named && named < total ? ", ..." : "");
}

static void put_mount(struct vs_out *out, const struct vs_wait_mount *mount, enum vs_escape mode)
{
    put_around(out, " on ", mount->type, " mount", mode);
    if (mount->type)
        put_around(out, " ", vs_wait_mount_name(mount), "", mode);
}

/* The name of its system call says all there is to say. */
static bool is_bare(const struct vs_wait *wait)
{
    bool vague = wait->kind == VS_WAIT_SLEEP || wait->kind == VS_WAIT_OTHER || wait->kind == VS_WAIT_POLL;
    return vague && !wait->object && !wait->polled_total && !wait->polled.count;
}

bool vs_out_wait(struct vs_out *out, const struct vs_thread *thread, bool plural, enum vs_escape mode)
{
    const struct vs_wait *wait = thread->wait;
    if (!wait || is_bare(wait) || wait->kind == VS_WAIT_SLEEP) {
        const char *call = thread->syscall.name ?: wait && wait->kind != VS_WAIT_OTHER ? noun_for(wait) : NULL;
        put_around(out, "in ", call, "", mode);
        put_around(out, " (", call && wait ? wait->object ?: wait->detail : NULL, ")", mode);
        return call != NULL;
    }
    if (wait->polled_total || wait->polled.count) {
        vs_out_text(out, plural ? "poll " : "polls ");
        put_polled(out, wait, mode);
    } else {
        vs_out_text(out, plural ? "wait for " : "waits for ");
        vs_out_wait_object(out, wait, mode);
    }
    if (wait->mount)
        put_mount(out, wait->mount, mode);
    put_owners(out, thread);
    vs_out_text(out, wait->timed ? ", with a timeout" : "");
    return true;
}
