/* A wait in words. */
#include "vstack/format/format.h"
#include "vstack/model/owner_sets.h"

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
    const struct vs_wait_kind_info *kind = &vs_wait_kinds[wait->kind];
    return (wait->object ? kind->noun : kind->noun_alone) ?: kind->name;
}

void vs_out_wait_object(struct vs_out *out, const struct vs_wait *wait, enum vs_escape mode)
{
    if (wait->kind == VS_WAIT_JOIN && wait->owners.count) {
        vs_out_printf(out, "the end of thread %d", wait->owners.items->tid);
        return;
    }
    bool said = wait->object && (wait->kind == VS_WAIT_OTHER || vs_wait_object_says_kind(wait));
    vs_out_text(out, said ? "" : noun_for(wait));
    put_around(out, said ? "" : " ", wait->object, "", mode);
    put_around(out, " (", wait->detail, ")", mode);
}

void vs_out_suspects(struct vs_out *out, const char *before, const vs_suspects *suspects)
{
    vs_out_printf(out, "%s%s held by", before, suspects->count == 1 ? "probably" : "perhaps");
    VS_EACH (suspect, suspects)
        vs_out_printf(out, "%s %s%d", suspect == suspects->items ? "" : " or", suspect->id.tid ? "" : "PID ",
                      suspect->id.tid ?: suspect->id.pid);
}

static void put_owners(struct vs_out *out, const struct vs_thread *thread)
{
    const struct vs_wait *wait = thread->wait;
    const char *link = vs_wait_kinds[wait->kind].owner_phrase ?: ", held by ";
    /* The thread that is joined has been named as the object. */
    size_t named = wait->kind == VS_WAIT_JOIN ? 0 : VS_MIN(wait->owners.count, (size_t)OWNERS_NAMED);
    for (size_t i = 0; i < named; i++) {
        struct vs_id owner = wait->owners.items[i];
        vs_out_printf(out, "%s%s%d", i ? ", " : link, owner.tid ? "" : "PID ", owner.tid ?: owner.pid);
    }
    if (named && named < vs_wait_owner_count(wait))
        vs_out_printf(out, " and %zu more", vs_wait_owner_count(wait) - named);
    vs_out_text(out, wait->needs_all ? " (all needed)" : "");
    if (wait->idle && !named)
        vs_out_text(out, " to take work");
    else if (wait->suspects.count)
        vs_out_suspects(out, ", ", &wait->suspects);
    else if (wait->ownership == VS_OWNERSHIP_UNRECORDED)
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

/* The server that has left a request unanswered for longest. A wait on one socket has named its address already. */
static void put_upstream(struct vs_out *out, const struct vs_wait *wait, bool plural, enum vs_escape mode)
{
    const struct vs_upstream *slowest = wait->upstreams.items;
    VS_EACH (upstream, &wait->upstreams)
        if (upstream->unanswered_ms > slowest->unanswered_ms)
            slowest = upstream;
    if (!slowest || slowest->unanswered_ms == VS_UNKNOWN)
        return;
    vs_out_text(out, ", no answer");
    if (!vs_same_text(slowest->address, wait->object))
        put_around(out, " from ", slowest->address, "", mode);
    if (slowest->pid && !wait->owners.count)
        vs_out_printf(out, " (PID %d)", slowest->pid);
    if (!plural)
        vs_out_printf(out, " for %s", vs_phrase_age(slowest->unanswered_ms).text);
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
    return vs_wait_kinds[wait->kind].call_says_all && !wait->object && !wait->polled_total && !wait->polled.count;
}

bool vs_out_wait(struct vs_out *out, const struct vs_thread *thread, bool plural, enum vs_escape mode)
{
    const struct vs_wait *wait = thread->wait;
    if (!wait || is_bare(wait) || wait->kind == VS_WAIT_SLEEP) {
        const char *call = thread->syscall.name ?: wait && wait->kind != VS_WAIT_OTHER ? noun_for(wait) : NULL;
        put_around(out, "in ", call, "", mode);
        put_around(out, " (", call && wait ? wait->object ?: wait->detail : NULL, ")", mode);
        if (call && wait)
            put_upstream(out, wait, plural, mode);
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
    put_upstream(out, wait, plural, mode);
    vs_out_text(out, wait->timed ? ", with a timeout" : "");
    return true;
}
