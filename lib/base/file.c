/* Reading files whose size is not known beforehand, as those in /proc. */
#include "vstack/base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

ssize_t vs_read_start(int fd, char *buffer, size_t size)
{
    ssize_t length = pread(fd, buffer, size - 1, 0);
    buffer[VS_MAX(length, 0)] = '\0';
    return length < 0 ? -errno : length;
}

ssize_t vs_read_small(int dir, const char *name, char *buffer, size_t size)
{
    buffer[0] = '\0';
    VS_AUTOCLOSE int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : vs_read_start(fd, buffer, size);
}

ssize_t vs_read_link(int dir, const char *name, char *buffer, size_t size)
{
    ssize_t length = readlinkat(dir, name, buffer, size - 1);
    buffer[VS_MAX(length, 0)] = '\0';
    return length < 0 ? -errno : length;
}

char *vs_read_all(int dir, const char *name, size_t limit, size_t *length)
{
    VS_AUTOCLOSE int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    size_t used = 0, room = 16 << 10;
    char *text = vs_realloc(NULL, room, 1);
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, text + used, room - used - 1))) != 0;) {
        if (got < 0 || (used += (size_t)got) > limit) {
            int code = got < 0 ? errno : EFBIG;
            free(text);
            errno = code;
            return NULL;
        }
        if (room - used < room / 4)
            text = vs_realloc(text, room *= 2, 1);
    }
    text[used] = '\0';
    if (length)
        *length = used;
    return text;
}
