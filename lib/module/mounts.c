/* What lies behind a mapping, told from mount tables alone: asking the file system itself could block. */
#include "module/space/address_space.h"

#include "vstack/base/hash.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

enum {
    LONGEST_MOUNT_TABLE = 1 << 28
};

struct vs_known_device {
    dev_t number;
    struct vs_backing backing;
    UT_hash_handle hh;
};

void vs_modules_forget_devices(struct vs_modules *modules)
{
    HASH_CLEAR(hh, modules->devices);
}

static const struct vs_known_device *known_device(const struct vs_modules *modules, dev_t number)
{
    const struct vs_known_device *device;
    HASH_FIND(hh, modules->devices, &number, sizeof number, device);
    return device;
}

static void read_mounts(struct vs_modules *modules, int dir, const char *name)
{
    VS_AUTOFREE char *text = vs_read_all(dir, name, LONGEST_MOUNT_TABLE, NULL);
    vs_mounts mounts = {0};
    if (text)
        vs_mounts_parse(text, &mounts);
    VS_EACH (mount, &mounts) {
        if (known_device(modules, mount->device))
            continue;
        struct vs_known_device *device = VS_NEW(modules->arena, struct vs_known_device);
        device->number = mount->device;
        device->backing.device = strcmp(mount->type, "devtmpfs") == 0 || strcmp(mount->type, "sysfs") == 0;
        device->backing.remote = vs_mount_type_is_remote(mount->type);
        if (device->backing.remote)
            device->backing.mount = vs_arena_format(modules->arena, "the %s mount %s", mount->type, mount->point);
        HASH_ADD(hh, modules->devices, number, sizeof device->number, device);
    }
    free(mounts.items);
}

/* Device numbers mean the same in every namespace, so one table serves all processes, and mostly ours is enough. */
static const struct vs_known_device *find_device(struct vs_address_space *space, dev_t number)
{
    struct vs_modules *modules = space->modules;
    pthread_mutex_lock(&modules->lock);
    if (!modules->own_mounts_read) {
        modules->own_mounts_read = true;
        read_mounts(modules, AT_FDCWD, "/proc/self/mountinfo");
    }
    if (!known_device(modules, number) && !space->mounts_read) {
        space->mounts_read = true;
        read_mounts(modules, vs_space_handle(space, VS_HANDLE_PROC), "mountinfo");
    }
    const struct vs_known_device *device = known_device(modules, number);
    pthread_mutex_unlock(&modules->lock);
    return device;
}

/* Shared and huge-page memory has files on mounts of the kernel's own, which no table lists. */
static bool is_plain_memory(const struct vs_mapping *mapping)
{
    const char *path = mapping->path;
    return vs_starts_with(path, "[anon_shmem:") ||
           (mapping->deleted &&
            (vs_starts_with(path, "/memfd:") || vs_starts_with(path, "/SYSV") || strcmp(path, "/anon_hugepage") == 0));
}

struct vs_backing vs_space_backing(struct vs_address_space *space, const struct vs_mapping *mapping)
{
    if (!vs_space_is_live(space) || !vs_mapping_has_file(mapping) || is_plain_memory(mapping) ||
        strcmp(mapping->path, "/dev/zero") == 0)
        return (struct vs_backing){0};
    if (mapping->path[0] != '/' ||
        (vs_starts_with(mapping->path, "/dev/") && !vs_starts_with(mapping->path, "/dev/shm/") &&
         !vs_starts_with(mapping->path, "/dev/hugepages/")))
        return (struct vs_backing){.device = true};
    const struct vs_known_device *device = find_device(space, mapping->device);
    if (device)
        return device->backing;
    /* Unmounted lazily, as people do with a hung mount, or outside the root that the process changed to. */
    return (struct vs_backing){.remote = major(mapping->device) == 0};
}
