/* Threads in a frozen cgroup. They look like sleepers, so the cgroup is asked where a thread's state hints at it. */
#include "descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct freezer {
    const char *controller; /* in /proc/PID/cgroup, with what stands around it */
    const char *mount_type, *mount_option, *file, *frozen;
} freezers[] = {
    {"0::", "cgroup2", "", "cgroup.events", "frozen 1"},
    {":freezer:", "cgroup", "freezer", "freezer.state", "FROZEN"},
};

static bool is_frozen(struct vs_wait_decoder *decoder, const struct freezer *freezer, const char *group)
{
    const vs_mounts *mounts = vs_mounts_of(decoder, (struct vs_id){getpid(), 0});
    VS_EACH (mount, mounts) {
        if (strcmp(mount->type, freezer->mount_type) != 0 || !strstr(mount->options, freezer->mount_option))
            continue;
        char text[256];
        VS_AUTOFREE char *path = vs_format("%s%s/%s", mount->point, group, freezer->file);
        if (vs_read_small(AT_FDCWD, path, text, sizeof text) > 0)
            return strstr(text, freezer->frozen);
    }
    return false;
}

/* The frozen one among the cgroups that /proc/PID/cgroup lists, or NULL. */
static const char *frozen_group(struct vs_wait_decoder *decoder, const char *groups)
{
    bool fresh;
    const char **frozen = vs_recall(decoder, VS_MEMO_CGROUP, groups, strlen(groups), sizeof *frozen, &fresh);
    for (const struct freezer *it = freezers; fresh && !*frozen && it < freezers + VS_COUNT(freezers); it++) {
        const char *start = strstr(groups, it->controller);
        if (!start)
            continue;
        start += strlen(it->controller);
        const char *group = vs_arena_strndup(decoder->arena, start, strcspn(start, "\n"));
        if (strcmp(group, "/") != 0 && is_frozen(decoder, it, group))
            *frozen = group;
    }
    return *frozen;
}

struct vs_wait *vs_frozen_wait(const struct vs_waiter *waiter)
{
    const struct vs_thread *thread = waiter->thread;
    const char *wchan = thread->wchan ?: "";
    bool sure = strcmp(wchan, "do_freezer_trap") == 0 || strcmp(wchan, "__refrigerator") == 0;
    if (!sure && thread->state != 'D' && !(thread->state == 'S' && strcmp(wchan, "get_signal") == 0))
        return NULL;
    char groups[4096];
    VS_STEP(step, waiter->decoder->guard, "reading the cgroups of %d", waiter->process->pid);
    if (step.banned)
        return NULL;
    const char *group = frozen_group(
        waiter->decoder, vs_read_task_file(vs_task_path(vs_waiter_id(waiter), "cgroup"), groups, sizeof groups));
    if (!group && !sure)
        return NULL;
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_FROZEN);
    wait->object = group;
    return wait;
}
