/* Threads in a frozen cgroup. They look like sleepers, so the cgroup is asked unless a thread's wchan rules it out. */
#include "wait/fd/descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    CGROUPS_SIZE = 4096
};

static const struct freezer {
    const char *controller; /* in /proc/PID/cgroup, with what stands around it */
    const char *mount_type, *mount_option;
    const char *file, *frozen;         /* says that all its threads are */
    const char *request_file, *thawed; /* says that none is, while some may be before all are */
} freezers[] = {
    {"0::", "cgroup2", "", "cgroup.events", "frozen 1", "cgroup.freeze", "0"},
    {":freezer:", "cgroup", "freezer", "freezer.state", "FROZEN", "freezer.state", "THAWED"},
};

struct freezer_state {
    const char *frozen_group; /* or NULL */
    bool unsure;              /* a cgroup is being frozen, or is not to be found */
};

static bool file_says(const char *folder, const char *file, const char *part)
{
    char text[256];
    VS_AUTOFREE char *path = vs_format("%s/%s", folder, file);
    return vs_read_small(AT_FDCWD, path, text, sizeof text) > 0 && strstr(text, part);
}

static void ask_freezer(struct vs_wait_decoder *decoder, const struct freezer *freezer, const char *group,
                        struct freezer_state *state)
{
    const vs_mounts *mounts = vs_mounts_of(decoder, (struct vs_id){getpid(), 0});
    VS_EACH (mount, mounts) {
        if (strcmp(mount->type, freezer->mount_type) != 0 || !strstr(mount->options, freezer->mount_option))
            continue;
        VS_AUTOFREE char *folder = vs_format("%s%s", mount->point, group);
        if (file_says(folder, freezer->file, freezer->frozen)) {
            state->frozen_group = group;
            return;
        }
        /* Version 2 has no freezer before Linux 5.2. */
        if (file_says(folder, freezer->request_file, freezer->thawed) ||
            (file_says(folder, freezer->file, "populated") && !file_says(folder, freezer->file, "frozen")))
            return;
    }
    state->unsure = true;
}

static const char *group_in(struct vs_wait_decoder *decoder, const char *groups, const struct freezer *freezer)
{
    const char *start = strstr(groups, freezer->controller);
    if (!start)
        return "/";
    start += strlen(freezer->controller);
    return vs_arena_strndup(decoder->arena, start, strcspn(start, "\n"));
}

/* `groups` is the text of /proc/PID/cgroup. */
static struct freezer_state state_of_groups(struct vs_wait_decoder *decoder, const char *groups)
{
    bool fresh;
    struct freezer_state *state = vs_cached(decoder, VS_CACHE_CGROUP, groups, strlen(groups), sizeof *state, &fresh);
    if (!fresh)
        return *state;
    char own[CGROUPS_SIZE];
    vs_read_task_file(vs_task_path((struct vs_id){getpid(), 0}, "cgroup"), own, sizeof own);
    for (const struct freezer *it = freezers; it < freezers + VS_COUNT(freezers); it++) {
        const char *group = group_in(decoder, groups, it);
        /* Ours is not frozen, which is all that a container may show. */
        if (strcmp(group, "/") != 0 && strcmp(group, group_in(decoder, own, it)) != 0)
            ask_freezer(decoder, it, group, state);
    }
    return *state;
}

static struct freezer_state state_of(const struct vs_waiter *waiter)
{
    char groups[CGROUPS_SIZE];
    VS_STEP(step, waiter->decoder->watchdog, "reading the cgroups of %d", waiter->process->pid);
    if (step.banned)
        return (struct freezer_state){.unsure = true};
    return state_of_groups(waiter->decoder,
                           vs_read_task_file(vs_task_path(vs_waiter_id(waiter), "cgroup"), groups, sizeof groups));
}

/* A process may have thousands of sleepers without a wchan. Only a proof allows for one in a cgroup of its own. */
static struct freezer_state state_of_sleeper(const struct vs_waiter *waiter)
{
    bool fresh;
    struct freezer_state *state =
        VS_CACHED(waiter->decoder, VS_CACHE_FREEZER, struct freezer_state, &fresh, waiter->serial,
                  waiter->decoder->for_proof ? (uint64_t)waiter->thread->tid : 0);
    if (fresh)
        *state = state_of(waiter);
    return *state;
}

/* On x86 before Linux 5.16, no sleeper may have a wchan. */
static bool sleeps_like_frozen(const struct vs_thread *thread)
{
    return thread->state == 'S' && (!thread->wchan || strcmp(thread->wchan, "get_signal") == 0);
}

struct vs_wait *vs_frozen_wait(const struct vs_waiter *waiter)
{
    const struct vs_thread *thread = waiter->thread;
    bool sure = vs_same_text(thread->wchan, "do_freezer_trap") || vs_same_text(thread->wchan, "__refrigerator");
    const char *group = sure || thread->state == 'D' ? state_of(waiter).frozen_group
                        : sleeps_like_frozen(thread) ? state_of_sleeper(waiter).frozen_group
                                                     : NULL;
    if (!group && !sure)
        return NULL;
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_FROZEN);
    wait->object = group;
    return wait;
}

bool vs_may_be_frozen(const struct vs_waiter *waiter)
{
    return sleeps_like_frozen(waiter->thread) && state_of_sleeper(waiter).unsure;
}
