/* One row for each kind of wait and of finding. */
#include "vstack/model/kinds.h"

const struct vs_wait_kind_info vs_wait_kinds[] = {
    [VS_WAIT_MUTEX] = {"mutex", "mutexes", .in_memory = true, .can_pile_up = true},
    [VS_WAIT_RWLOCK] = {"rwlock", "rwlocks", .in_memory = true, .can_pile_up = true},
    [VS_WAIT_CONDVAR] = {"condvar", "condvars", .owner_phrase = ", still waited on by ", .in_memory = true},
    [VS_WAIT_SEMAPHORE] = {"semaphore", "semaphores", .in_memory = true, .object_varies = true},
    [VS_WAIT_BARRIER] = {"barrier", "barriers", .in_memory = true},
    [VS_WAIT_ONCE] = {"once", "initialisations", .owner_phrase = ", run by ", .in_memory = true, .can_pile_up = true},
    [VS_WAIT_JOIN] = {"join", "threads", "the end of thread", "the end of a thread", .in_memory = true},
    [VS_WAIT_STDIO_LOCK] = {"stdio-lock", "stdio locks", .in_memory = true, .can_pile_up = true},
    [VS_WAIT_LOCK] = {"lock", "locks", .noun_alone = "a lock", .in_memory = true, .can_pile_up = true,
                      .object_varies = true},
    [VS_WAIT_FUTEX] = {"futex", "futexes", .in_memory = true},
    [VS_WAIT_FILE_LOCK] = {"file-lock", "file locks", .can_pile_up = true},
    [VS_WAIT_PIPE] = {"pipe", "pipes", .owner_phrase = ", other end in ", .is_stream = true},
    [VS_WAIT_SOCKET] = {"socket", "sockets", .owner_phrase = ", other end in ", .is_stream = true},
    [VS_WAIT_CHILD] = {"child", "children", .noun_alone = "a child", .owner_phrase = ": "},
    [VS_WAIT_POLL] = {"poll", "sets of descriptors", .call_says_all = true},
    [VS_WAIT_SLEEP] = {"sleep", .call_says_all = true},
    [VS_WAIT_SIGNAL] = {"signal", .noun_alone = "a signal"},
    [VS_WAIT_FILE] = {"file", "files", .owner_phrase = ", served by "},
    [VS_WAIT_FROZEN] = {"frozen", .noun = "the thaw of cgroup", .noun_alone = "a thaw"},
    [VS_WAIT_GIL] = {"gil", "GILs", "the GIL", "the GIL", .in_memory = true, .can_pile_up = true},
    [VS_WAIT_MONITOR] = {"monitor", "monitors", .noun_alone = "a monitor", .in_memory = true, .can_pile_up = true},
    [VS_WAIT_SAFEPOINT] = {"safepoint", .noun_alone = "a safepoint", .owner_phrase = ", held up by ",
                           .can_pile_up = true},
    [VS_WAIT_COLLECTION] = {"collection", .noun_alone = "a garbage collection", .owner_phrase = ", run by ",
                            .can_pile_up = true},
    [VS_WAIT_CHANNEL] = {"channel", "channels", .noun_alone = "a channel", .in_memory = true},
    [VS_WAIT_SELECT] = {"select", "selects", .noun_alone = "a select", .in_memory = true},
    [VS_WAIT_WAIT_GROUP] = {"wait-group", "wait groups", "wait group", "a wait group", .in_memory = true},
    [VS_WAIT_SETXID] = {"setxid", .noun_alone = "all threads to change their IDs", .owner_phrase = ", not done by "},
    [VS_WAIT_PAGE_FAULT] = {"page-fault", .noun_alone = "a page", .owner_phrase = ", served by "},
    [VS_WAIT_OTHER] = {"other", .call_says_all = true},
};

/* A holder that is stopped, uninterruptible or spinning explains the pile-up behind it, so it ranks before that. */
const struct vs_finding_kind_info vs_finding_kinds[] = {
    [VS_FINDING_DEADLOCK] = {"deadlock", .rank = 1, .rank_with_victims = 1, .lists_every_culprit = true},
    [VS_FINDING_DEAD_OWNER] = {"dead-owner", .rank = 1, .rank_with_victims = 1},
    [VS_FINDING_PILE_UP] = {"pile-up", .rank = 3, .rank_with_victims = 3, .needs_min_age = true},
    [VS_FINDING_UNINTERRUPTIBLE] = {"uninterruptible", .rank = 4, .rank_with_victims = 2, .needs_min_age = true,
                                    .age_in_summary = true},
    [VS_FINDING_STOPPED] = {"stopped", .rank = 4, .rank_with_victims = 2, .needs_min_age = true},
    [VS_FINDING_SPIN] = {"spin", .rank = 4, .rank_with_victims = 2},
    [VS_FINDING_BACKLOG] = {"backlog", .rank = 5, .rank_with_victims = 5, .needs_min_age = true, .is_symptom = true},
};

struct vs_kind_names vs_wait_kind_names(void)
{
    struct vs_kind_names names = {0};
    for (int kind = 0; kind < VS_WAIT_KINDS; kind++)
        names.items[kind] = vs_wait_kinds[kind].name;
    return names;
}

struct vs_kind_names vs_finding_kind_names(void)
{
    struct vs_kind_names names = {0};
    for (int kind = 0; kind < VS_FINDING_KINDS; kind++)
        names.items[kind] = vs_finding_kinds[kind].name;
    return names;
}
