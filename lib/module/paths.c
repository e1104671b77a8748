/* Opening files at paths that a target controls. */
#include "module/space/address_space.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40
};

int vs_path_handle(int dir, const char *path)
{
    int handle = openat(dir, path, O_PATH | O_CLOEXEC);
    return handle < 0 ? -errno : handle;
}

/* A walk keeps every folder that it went through, so ".." is a step back and can never lead above the root. */
struct walk {
    int root;
    VS_VEC(int) folders;
    char rest[2 * PATH_MAX];
    int links;
};

static void step_back_to(struct walk *walk, size_t depth)
{
    while (walk->folders.count > depth)
        close(walk->folders.items[--walk->folders.count]);
}

/* Puts the text of a link in front of what is left of the path. */
static int follow_link(struct walk *walk, const char *target, size_t length)
{
    size_t rest = strlen(walk->rest) + 1;
    if (++walk->links > MOST_LINKS)
        return -ELOOP;
    if (length + rest > sizeof walk->rest)
        return -ENAMETOOLONG;
    memmove(walk->rest + length, walk->rest, rest);
    memcpy(walk->rest, target, length);
    if (target[0] == '/')
        step_back_to(walk, 0);
    return 0;
}

static int enter(struct walk *walk, const char *name)
{
    size_t depth = walk->folders.count;
    if (strcmp(name, "..") == 0)
        step_back_to(walk, depth ? depth - 1 : 0);
    if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return 0;
    int handle = openat(depth ? walk->folders.items[depth - 1] : walk->root, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0)
        return -errno;
    char target[PATH_MAX];
    ssize_t length = readlinkat(handle, "", target, sizeof target);
    if (length <= 0) {
        VS_PUSH(&walk->folders, handle);
        return 0;
    }
    close(handle);
    return follow_link(walk, target, length);
}

int vs_path_walk_in_root(int root, const char *path)
{
    struct walk walk = {.root = root};
    int result = follow_link(&walk, path, strlen(path));
    while (result == 0 && walk.rest[0]) {
        size_t start = strspn(walk.rest, "/"), length = strcspn(walk.rest + start, "/");
        VS_AUTOFREE char *name = vs_format("%.*s", (int)length, walk.rest + start);
        memmove(walk.rest, walk.rest + start + length, strlen(walk.rest + start + length) + 1);
        result = enter(&walk, name);
    }
    if (result == 0)
        result = walk.folders.count ? walk.folders.items[--walk.folders.count] : -EISDIR;
    step_back_to(&walk, 0);
    free(walk.folders.items);
    return result;
}

int vs_path_handle_in_root(int root, const char *path)
{
    if (root < 0)
        return root;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (handle >= 0)
        return handle;
    /* EAGAIN: something was renamed or mounted meanwhile, anywhere on the machine. */
    return errno == ENOSYS || errno == EPERM || errno == EAGAIN ? vs_path_walk_in_root(root, path) : -errno;
}

/* Files of these pass for regular ones, but opening or reading them can have any effect. None has blocks on a disk. */
static bool is_kernel_interface(int handle, const struct stat *status)
{
    struct statfs system;
    if (status->st_blocks || major(status->st_dev) || fstatfs(handle, &system) != 0)
        return false;
    return system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
           system.f_type == TRACEFS_MAGIC;
}

int vs_path_open(int handle, struct stat *status)
{
    if (handle < 0)
        return handle;
    VS_AUTOCLOSE int held = handle;
    if (fstat(held, status) != 0)
        return -errno;
    if (!S_ISREG(status->st_mode) || is_kernel_interface(held, status))
        return S_ISDIR(status->st_mode) ? -EISDIR : -ENXIO;
    /* Through the handle it is still the file that was checked. O_NONBLOCK: do not wait for a lease to be broken. */
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", held);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int vs_open_regular(const char *path)
{
    struct stat status;
    return vs_path_open(vs_path_handle(AT_FDCWD, path), &status);
}
