/* Where a report goes: a descriptor, a device, or a file that is replaced whole or not at all. */
#include "cli.h"
#include "ignored_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40,
    MAX_NAME_TRIES = 100
};

struct job {
    const struct vs_cli *cli;
    vs_render *render;
    const void *context;
};

static bool wants_color(const struct vs_cli *cli, int fd)
{
    if (cli->color != VS_COLOR_AUTO)
        return cli->color == VS_COLOR_ALWAYS;
    const char *no_color = getenv("NO_COLOR");
    return isatty(fd) && !(no_color && *no_color) && !vs_same_text(getenv("TERM"), "dumb");
}

/* This and the functions below return an errno value, or 0. */
static int render_to(int fd, const struct job *job)
{
    struct vs_view view = job->cli->view;
    struct winsize window;
    view.color = wants_color(job->cli, fd);
    view.width = isatty(fd) && ioctl(fd, TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
    struct vs_out out = VS_OUT_FD(fd);
    job->render(&out, &view, job->context);
    return vs_out_finish(&out);
}

/* The descriptor that a path such as /dev/stdout stands for, or -1. Opening it anew would lose its offset. */
static int own_descriptor(const char *path)
{
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    pid_t number;
    bool listed = vs_starts_with(path, "/dev/fd/") || vs_starts_with(path, "/proc/self/fd/");
    return listed && vs_parse_pid(vs_basename(path), &number) ? number : -1;
}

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
static int render_and_close(int fd, const struct job *job)
{
    int code = render_to(fd, job);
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
static int write_temporary(const char *folder, const struct job *job, char **name)
{
    bool nameable = access("/proc/self/fd", X_OK) == 0;
    VS_AUTOCLOSE int unnamed = nameable ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600) : -1;
    if (unnamed >= 0) {
        int code = render_to(unnamed, job);
        return code ? code : name_unnamed(unnamed, folder, name);
    }
    VS_AUTOFREE char *pattern = vs_format("%s.vstack-XXXXXX", folder);
    int fd = mkostemp(pattern, O_CLOEXEC);
    if (fd < 0)
        return errno;
    *name = vs_strdup(pattern);
    return render_and_close(fd, job);
}

static int replace_file(const char *path, const struct job *job)
{
    VS_AUTOFREE char *folder = folder_of(path), *temporary = NULL;
    int code = write_temporary(folder, job, &temporary);
    if (!code && rename(temporary, path) != 0)
        code = errno;
    if (code && temporary)
        unlink(temporary);
    return code;
}

/* Finds out what -o names. `*file` is the regular file to replace, or NULL for a pipe or device. */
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

static int write_output(const struct job *job)
{
    const char *path = job->cli->output;
    int fd = own_descriptor(path);
    if (fd >= 0)
        return render_to(fd, job);
    VS_AUTOFREE char *file = NULL;
    int code = examine(path, &file);
    if (code || file)
        return code ? code : replace_file(file, job);
    fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? errno : render_and_close(fd, job);
}

static struct vs_error *cannot_write(const struct vs_cli *cli, int code)
{
    return code ? vs_error_errno(code, "cannot write %s", cli->output ? cli->output : "to stdout") : NULL;
}

struct vs_error *vs_cli_check_output(const struct vs_cli *cli)
{
    VS_AUTOFREE char *file = NULL;
    return own_descriptor(cli->output) >= 0 ? NULL : cannot_write(cli, examine(cli->output, &file));
}

bool vs_cli_write(const struct vs_cli *cli, vs_render *render, const void *context)
{
    VS_IGNORE_WRITE_SIGNALS();
    int code = write_output(&(struct job){cli, render, context});
    /* Whoever quits a pager or pipes into head needs no message. */
    if (code && code != EPIPE)
        vs_cli_fail(cannot_write(cli, code), VS_STATUS_FAILED);
    return !code;
}
