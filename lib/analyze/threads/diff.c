/* Two dumps, thread by thread. */
#include "vstack/analyze/groups.h"

/* A dump's time is cut to the second, and its threads are read some time after it. */
enum {
    SLACK_MS = 1000
};

const char *const vs_move_names[] = {"same", "moved", "new", "gone", NULL};

static size_t next_physical(const struct vs_frames *frames, size_t at)
{
    while (at < frames->count && !vs_location_is_physical(frames->items[at].location))
        at++;
    return at;
}

/* By address, so that it makes no difference what each dump could name, or at which depth it was cut. */
static bool same_stack(const struct vs_thread *a, const struct vs_thread *b)
{
    size_t i = next_physical(&a->frames, 0), j = next_physical(&b->frames, 0);
    for (; i < a->frames.count && j < b->frames.count;
         i = next_physical(&a->frames, i + 1), j = next_physical(&b->frames, j + 1))
        if (a->frames.items[i].pc != b->frames.items[j].pc)
            return false;
    if (i < a->frames.count)
        return !b->complete;
    return j == b->frames.count || !a->complete;
}

/* Locks are compared by the address that the kernel was given, for their names depend on the symbols at hand. */
static bool same_wait(const struct vs_thread *a, const struct vs_thread *b)
{
    if (!a->syscall.name || !b->syscall.name)
        return true;
    if (vs_same_text(a->syscall.name, "futex") && vs_same_text(b->syscall.name, "futex") && a->wait &&
        a->wait->kind != VS_WAIT_CONDVAR)
        return a->syscall.args[0] == b->syscall.args[0];
    bool on_files = a->wait && b->wait && a->wait->kind == VS_WAIT_FILE && a->wait->object && b->wait->object;
    return !on_files || vs_same_text(a->wait->object, b->wait->object);
}

static enum vs_ran has_run(const struct vs_snapshot_diff *diff, const struct vs_thread *a, const struct vs_thread *b)
{
    if (!diff->has_elapsed)
        return VS_RAN_UNKNOWN;
    const struct vs_thread *older = diff->elapsed_s < 0 ? b : a, *newer = diff->elapsed_s < 0 ? a : b;
    int64_t elapsed_ms = 1000 * (diff->elapsed_s < 0 ? -diff->elapsed_s : diff->elapsed_s);
    if (newer->last_ran_ms == VS_UNKNOWN)
        return VS_RAN_UNKNOWN;
    if (newer->last_ran_ms >= elapsed_ms + SLACK_MS)
        return VS_RAN_NO;
    /* A thread that the older dump stopped has run for that reason alone. */
    bool recent = newer->last_ran_ms < elapsed_ms - SLACK_MS && !newer->last_ran_is_lower_bound;
    return recent && older->capture != VS_CAPTURE_PTRACE ? VS_RAN_YES : VS_RAN_UNKNOWN;
}

static struct vs_thread_change compare(const struct vs_snapshot_diff *diff, const struct vs_thread *before,
                                       struct vs_thread_ref member)
{
    const struct vs_thread *after = member.thread;
    struct vs_thread_change change = {.move = VS_MOVE_NEW, .process = member.process, .before = before, .after = after};
    if (!before)
        return change;
    change.blind = !before->frames.count || !after->frames.count;
    bool same = change.blind ? before->state == after->state && vs_same_text(before->wchan, after->wchan)
                             : same_stack(before, after);
    change.move = same && same_wait(before, after) ? VS_MOVE_SAME : VS_MOVE_MOVED;
    change.ran = change.move == VS_MOVE_MOVED && !change.blind ? VS_RAN_YES : has_run(diff, before, after);
    return change;
}

static const struct vs_thread *counterpart(const struct vs_thread_index *thread_index,
                                           const struct vs_thread_ref *member)
{
    const struct vs_thread_ref *other =
        vs_thread_index_find(thread_index, (struct vs_id){member->process->pid, member->thread->tid});
    return other ? other->thread : NULL;
}

struct vs_snapshot_diff vs_compare_snapshots(struct vs_arena *arena, const struct vs_snapshot *before,
                                             const struct vs_snapshot *after)
{
    struct vs_snapshot_diff diff = {0};
    int64_t from, to;
    diff.has_elapsed = vs_time_parse(before->time, &from) && vs_time_parse(after->time, &to);
    diff.elapsed_s = diff.has_elapsed ? to - from : 0;
    VS_CLEANUP(vs_thread_index_free)
    struct vs_thread_index earlier = vs_thread_index_of(before), later = vs_thread_index_of(after);
    VS_EACH (member, &later.members)
        if (member->thread)
            VS_APPEND(arena, &diff.threads, compare(&diff, counterpart(&earlier, member), *member));
    VS_EACH (member, &earlier.members) {
        struct vs_thread_change gone = {.move = VS_MOVE_GONE, .process = member->process, .before = member->thread};
        if (member->thread && !counterpart(&later, member))
            VS_APPEND(arena, &diff.threads, gone);
    }
    return diff;
}
