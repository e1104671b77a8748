/* Replaces a file whole or not at all. Every function that returns an int gives an errno value, or 0. */
#include "cli.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40,
    MAX_NAME_TRIES = 100
};

static char *folder_of(const char *path)
{
    int length = (int)(vs_basename(path) - path);
    return length ? vs_format("%.*s", length, path) : vs_strdup("./");
}

/* The kernel's rule for links in places like /tmp, where anybody may have planted one for root to write through. */
static bool is_planted(const struct stat *link, const char *folder)
{
    struct stat around;
    return stat(folder, &around) == 0 && around.st_mode & S_ISVTX && around.st_mode & S_IWOTH &&
           link->st_uid != geteuid() && link->st_uid != around.st_uid;
}

/* Replaces `*path` by the file that it leads to, which need not exist. */
static int follow_links(char **path)
{
    for (int i = 0; i < MAX_LINKS; i++) {
        struct stat link;
        if (lstat(*path, &link) != 0)
            return errno == ENOENT ? 0 : errno;
        if (!S_ISLNK(link.st_mode))
            return 0;
        VS_AUTOFREE char *folder = folder_of(*path);
        if (is_planted(&link, folder))
            return EACCES;
        char target[PATH_MAX];
        ssize_t length = readlink(*path, target, sizeof target);
        if (length < 0)
            return errno;
        free(*path);
        *path = vs_format("%s%.*s", target[0] == '/' ? "" : folder, (int)length, target);
    }
    return ELOOP;
}

/* Closing counts: NFS reports a full disk only then. */
static int write_and_close(int fd, const struct vs_file_writer *writer)
{
    int code = writer->write(fd, writer->context);
    return close(fd) != 0 && !code ? errno : code;
}

static int name_unnamed(int fd, const char *folder, char **name)
{
    VS_AUTOFREE char *handle = vs_format("/proc/self/fd/%d", fd);
    int code = EEXIST;
    for (int i = 0; i < MAX_NAME_TRIES && code == EEXIST; i++) {
        VS_AUTOFREE char *candidate = vs_format("%s.vstack-%d-%d", folder, getpid(), i);
        code = linkat(AT_FDCWD, handle, AT_FDCWD, candidate, AT_SYMLINK_FOLLOW) == 0 ? 0 : errno;
        if (!code)
            *name = vs_strdup(candidate);
    }
    return code;
}

/* Writes a new file in `folder`. Where the system allows, it gets its name last, so that no kill leaves litter. */
static int write_temporary(const char *folder, const struct vs_file_writer *writer, char **name)
{
    bool nameable = access("/proc/self/fd", X_OK) == 0;
    VS_AUTOCLOSE int unnamed = nameable ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600) : -1;
    if (unnamed >= 0) {
        int code = writer->write(unnamed, writer->context);
        return code ? code : name_unnamed(unnamed, folder, name);
    }
    VS_AUTOFREE char *pattern = vs_format("%s.vstack-XXXXXX", folder);
    int fd = mkostemp(pattern, O_CLOEXEC);
    if (fd < 0)
        return errno;
    *name = vs_strdup(pattern);
    return write_and_close(fd, writer);
}

static int replace_file(const char *path, const struct vs_file_writer *writer)
{
    VS_AUTOFREE char *folder = folder_of(path), *temporary = NULL;
    int code = write_temporary(folder, writer, &temporary);
    if (!code && rename(temporary, path) != 0)
        code = errno;
    if (code && temporary)
        unlink(temporary);
    return code;
}

/* Finds out what `path` names. `*file` is the regular file to replace, or NULL for a pipe or device. */
static int examine(const char *path, char **file)
{
    VS_AUTOFREE char *final = vs_strdup(path);
    int code = follow_links(&final);
    struct stat status;
    if (code)
        return code;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : 0;
    *file = vs_strdup(final);
    VS_AUTOFREE char *folder = folder_of(final);
    return faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) == 0 ? 0 : errno;
}

int vs_atomic_file_check(const char *path)
{
    VS_AUTOFREE char *file = NULL;
    return examine(path, &file);
}

int vs_atomic_file_write(const char *path, const struct vs_file_writer *writer)
{
    VS_AUTOFREE char *file = NULL;
    int code = examine(path, &file);
    if (code || file)
        return code ? code : replace_file(file, writer);
    int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? errno : write_and_close(fd, writer);
}
