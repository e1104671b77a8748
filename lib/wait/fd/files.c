/* Waits in a file system. Paths are worked out as text; none is ever looked up. */
#include "wait/net/sockets.h"

#include <fcntl.h>
#include <string.h>

static bool sleeps_in(const struct vs_waiter *waiter, const char *part_of_name)
{
    return waiter->thread->wchan && strstr(waiter->thread->wchan, part_of_name);
}

struct vs_wait *vs_wait_on_file(const struct vs_waiter *waiter, const struct vs_descriptor *descriptor)
{
    struct vs_wait *wait = vs_wait_new(waiter, VS_WAIT_FILE);
    wait->object = descriptor->link;
    if (descriptor->type != VS_DESCRIPTOR_PATH)
        return wait;
    struct vs_fdinfo info = vs_fdinfo_of(VS_OWN_FD(waiter, descriptor->fd));
    const struct vs_mount *mount = vs_mount_by_id(waiter->decoder, vs_waiter_id(waiter), info.mount_id);
    /* A device has a name in a file system, but is not waited for there. */
    if (!vs_starts_with(descriptor->link, "/dev/") || (mount && vs_mount_type_is_remote(mount->type)))
        vs_wait_on_mount(waiter, wait, mount);
    return wait;
}

struct vs_wait *vs_decode_file_call(const struct vs_waiter *waiter, const struct vs_call *call)
{
    const struct vs_descriptor *descriptor = vs_descriptor(waiter, waiter->args[0]);
    if (descriptor->type == VS_DESCRIPTOR_PATH)
        return vs_wait_on_file(waiter, descriptor);
    struct vs_wait *wait = vs_wait_new(waiter, descriptor->type == VS_DESCRIPTOR_UNKNOWN ? call->kind : VS_WAIT_OTHER);
    wait->object = vs_descriptor_name(waiter, descriptor);
    return wait;
}

/* A process that changed its root sees its mounts from there, while its links in /proc start at ours. */
static const char *seen_from_root(const struct vs_waiter *waiter, const char *path)
{
    char root[PATH_MAX];
    size_t length = strlen(vs_read_task_link(vs_task_path(vs_waiter_id(waiter), "root"), root, sizeof root));
    return length > 1 && vs_starts_with(path, root) && (path[length] == '/' || !path[length]) ? path + length : path;
}

static const char *whole_path(const struct vs_waiter *waiter, int dir, const char *path)
{
    char cwd[PATH_MAX];
    if (path[0] == '/' || !waiter->live)
        return vs_arena_strdup(waiter->decoder->arena, path);
    const char *base = dir == AT_FDCWD ? vs_read_task_link(vs_task_path(vs_waiter_id(waiter), "cwd"), cwd, sizeof cwd)
                                       : vs_descriptor(waiter, (uint64_t)dir)->link;
    if (base[0] != '/')
        return vs_arena_strdup(waiter->decoder->arena, path);
    base = seen_from_root(waiter, base);
    while (vs_starts_with(path, "./"))
        path += 2;
    return VS_TEXT(waiter, "%s%s%s", base, vs_ends_with(base, "/") ? "" : "/", path);
}

/* The last of the deepest mounts that the path leads into. */
static const struct vs_mount *mount_along(const struct vs_waiter *waiter, const char *path)
{
    const struct vs_mount *found = NULL;
    size_t longest = 0;
    const vs_mounts *mounts = vs_mounts_of(waiter->decoder, vs_waiter_id(waiter));
    VS_EACH (mount, mounts) {
        size_t length = strlen(mount->point);
        if (length >= longest && vs_starts_with(path, mount->point) &&
            (length == 1 || path[length] == '/' || !path[length])) {
            longest = length;
            found = mount;
        }
    }
    return found;
}

/* A symbolic link may lead anywhere. So a mount is named only if it is one that hangs, or the kernel bears it out. */
static bool is_likely(const struct vs_waiter *waiter, const struct vs_mount *mount)
{
    if (sleeps_in(waiter, "fuse") || sleeps_in(waiter, "request_wait_answer"))
        return vs_starts_with(mount->type, "fuse") || vs_same_text(mount->type, "virtiofs");
    if (sleeps_in(waiter, "rpc_") || sleeps_in(waiter, "nfs"))
        return vs_starts_with(mount->type, "nfs");
    return vs_mount_type_is_remote(mount->type) || strcmp(mount->point, "/") != 0;
}

static struct vs_wait *wait_on_path(const struct vs_waiter *waiter, int dir, uint64_t address)
{
    char path[PATH_MAX];
    size_t length = waiter->memory.read(waiter->memory.context, address, path, sizeof path);
    bool opens_fifo =
        sleeps_in(waiter, "wait_for_partner") || sleeps_in(waiter, "fifo_open") || sleeps_in(waiter, "pipe_wait");
    struct vs_wait *wait = vs_wait_new(waiter, opens_fifo ? VS_WAIT_PIPE : VS_WAIT_FILE);
    if (!memchr(path, '\0', length))
        return wait;
    if (!path[0] && dir != AT_FDCWD)
        return vs_wait_on_file(waiter, vs_descriptor(waiter, (uint64_t)dir));
    wait->object = whole_path(waiter, dir, path);
    if (opens_fifo) {
        wait->detail = "for the other end to be opened";
    } else if (waiter->live && wait->object[0] == '/' && !strstr(wait->object, "/../")) {
        const struct vs_mount *mount = mount_along(waiter, wait->object);
        vs_wait_on_mount(waiter, wait, mount && is_likely(waiter, mount) ? mount : NULL);
    }
    return wait;
}

struct vs_wait *vs_decode_path_call(const struct vs_waiter *waiter, const struct vs_call *call)
{
    (void)call;
    struct vs_file_operands operands = vs_file_operands(waiter->thread->syscall.name);
    int dir = operands.descriptor == VS_NO_ARGUMENT ? AT_FDCWD : (int)waiter->args[operands.descriptor];
    return wait_on_path(waiter, dir, waiter->args[operands.path]);
}
