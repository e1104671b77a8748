/* The files that the user names: pidfiles, cores and saved reports. */
#include "vstack/base/encoding.h"
#include "vstack/target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    PIDFILE_HEAD = 4096,
    QUOTED = 24
};
#define BLANKS " \t\r\n\f\v"

int vs_input_descriptor(const char *path)
{
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0)
        return STDIN_FILENO;
    if (!vs_starts_with(path, "/dev/fd/") && !vs_starts_with(path, "/proc/self/fd/"))
        return -1;
    const char *digits = vs_basename(path);
    uint64_t fd;
    return vs_scan_decimal(&digits, &fd) && !*digits && fd <= INT32_MAX ? (int)fd : -1;
}

int vs_input_open(const char *path)
{
    int given = vs_input_descriptor(path);
    int fd = given >= 0 ? fcntl(given, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static ssize_t peek_pipe(int fd, void *buffer, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    VS_AUTOCLOSE int from = ends[0];
    VS_AUTOCLOSE int to = ends[1];
    ssize_t length = tee(fd, to, size, 0);
    return length > 0 ? read(from, buffer, size) : length;
}

size_t vs_input_peek(int fd, void *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size, 0);
    bool may_grow = length < 0 && errno == ESPIPE;
    while (may_grow) {
        struct pollfd wanted = {fd, .events = POLLIN | POLLRDHUP};
        poll(&wanted, 1, -1);
        length = recv(fd, buffer, size, MSG_PEEK);
        if (length < 0 && errno == ENOTSOCK)
            length = peek_pipe(fd, buffer, size);
        may_grow = length > 0 && (size_t)length < size && wanted.revents == POLLIN;
        if (may_grow) /* nothing tells when a pipe that is readable gets more */
            vs_sleep(VS_MS);
    }
    return length < 0 ? 0 : (size_t)length;
}

static bool has_whole_line(const char *text)
{
    return strpbrk(text + strspn(text, BLANKS), "\r\n");
}

/* A pipe can give the first line in pieces, and may stay open after it. Returns the bytes read, or -errno. */
static ssize_t read_first_line(int fd, char text[PIDFILE_HEAD + 1])
{
    char bytes[PIDFILE_HEAD];
    ssize_t length = 0, got;
    do {
        got = read(fd, bytes + length, sizeof bytes - (size_t)length);
        if (got < 0)
            return -errno;
        length += got;
        struct vs_decoded decoded = vs_decode_text(bytes, (size_t)length);
        if (!decoded.text)
            return -EILSEQ;
        (void)snprintf(text, PIDFILE_HEAD + 1, "%.*s", (int)decoded.size, decoded.text);
        free(decoded.copy);
    } while (got && length < PIDFILE_HEAD && !has_whole_line(text));
    return length;
}

static struct vs_error *parse_pidfile(const char *path, char *text, pid_t *pid)
{
    char *line = text + strspn(text, BLANKS);
    size_t length = strcspn(line, "\r\n");
    while (length && strchr(BLANKS, line[length - 1]))
        length--;
    line[length] = '\0';
    if (!length)
        return vs_error_hint(vs_error_new("cannot use the pidfile %s: it is empty", path),
                             "the server may be starting or gone; --name finds it by its name");
    if (!vs_parse_pid(line, pid))
        return vs_error_new("cannot use the pidfile %s: \"%.*s\" is not a PID", path, QUOTED, line);
    return NULL;
}

struct vs_error *vs_pidfile_read(struct vs_watchdog *watchdog, const char *path, pid_t *pid)
{
    VS_STEP(step, watchdog, "reading %s", path);
    if (step.banned)
        return vs_error_new("cannot read the pidfile %s: %s", path, step.banned);
    if (vs_input_descriptor(path) >= 0)
        vs_step_may_wait(&step);
    VS_AUTOCLOSE int fd = vs_input_open(path);
    char text[PIDFILE_HEAD + 1] = "";
    ssize_t length = fd < 0 ? fd : read_first_line(fd, text);
    if (length < 0)
        return vs_error_errno((int)-length, "cannot read the pidfile %s", path);
    if (length == PIDFILE_HEAD && !has_whole_line(text))
        return vs_error_new("cannot use the pidfile %s: no line of text ends in its first %d bytes", path,
                            PIDFILE_HEAD);
    return parse_pidfile(path, text, pid);
}
