/* The mount that a wait is on, and the process that serves it. */
#include "descriptors.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    LONGEST_MOUNT_TABLE = 1 << 28,
    KERNEL_MINOR_BITS = 20,
};

const vs_mounts *vs_mounts_of(struct vs_wait_decoder *decoder, struct vs_id task)
{
    bool fresh;
    vs_mounts *mounts = VS_CACHED(decoder, VS_CACHE_MOUNTS, vs_mounts, &fresh, (uint64_t)task.pid);
    if (!fresh)
        return mounts;
    VS_AUTOFREE char *text = vs_read_all(AT_FDCWD, vs_task_path(task, "mountinfo").text, LONGEST_MOUNT_TABLE, NULL);
    vs_mounts parsed = {0};
    if (text)
        vs_mounts_parse(vs_arena_strdup(decoder->scratch, text), &parsed);
    VS_EACH (mount, &parsed)
        VS_APPEND(decoder->scratch, mounts, *mount);
    free(parsed.items);
    return mounts;
}

const struct vs_mount *vs_mount_by_id(struct vs_wait_decoder *decoder, struct vs_id task, int id)
{
    /* The IDs hold for the whole host. A process that changed its root lists only the mounts below that. */
    const struct vs_id viewers[] = {task, {getpid(), 0}};
    for (size_t i = 0; id >= 0 && i < VS_COUNT(viewers); i++) {
        const vs_mounts *mounts = vs_mounts_of(decoder, viewers[i]);
        VS_EACH (mount, mounts)
            if (mount->id == id)
                return mount;
    }
    return NULL;
}

/* Who has /dev/fuse open for this mount. Only newer kernels say for which one it is. */
static const vs_ids *fuse_servers(struct vs_wait_decoder *decoder, dev_t device)
{
    bool fresh;
    vs_ids *servers = VS_CACHED(decoder, VS_CACHE_FUSE_SERVER, vs_ids, &fresh, device);
    if (!fresh)
        return servers;
    const vs_holders *holders = vs_holders_of(decoder, "/dev/fuse");
    VS_EACH (holder, holders)
        if (vs_fdinfo_number(*holder, "fuse_connection") == (major(device) << KERNEL_MINOR_BITS | minor(device)))
            vs_owners_add(decoder, servers, (struct vs_id){holder->task.pid, 0});
    return servers;
}

void vs_wait_on_mount(const struct vs_waiter *waiter, struct vs_wait *wait, const struct vs_mount *mount)
{
    struct vs_arena *arena = waiter->decoder->arena;
    if (!mount)
        return;
    wait->mount = VS_NEW(arena, struct vs_wait_mount);
    wait->mount->point = vs_arena_strdup(arena, mount->point);
    wait->mount->type = vs_arena_strdup(arena, mount->type);
    wait->mount->source = vs_arena_strdup(arena, mount->source);
    if (!vs_starts_with(mount->type, "fuse"))
        return;
    const vs_ids *servers = fuse_servers(waiter->decoder, mount->device);
    vs_wait_share_owners(wait, servers);
    wait->mount->server = servers->count ? servers->items[0].pid : 0;
    wait->doubt = "a FUSE request can also time out or be aborted";
}
