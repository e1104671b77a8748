/* Filling a sink's buffer, and writing it out. */
#include "vstack/format/out.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_BUFFER = 64 << 10,
    FIRST_MEMORY_BUFFER = 256
};

void vs_out_flush(struct vs_out *out)
{
    if (out->before_write)
        out->before_write(out);
    for (size_t done = 0; done < out->size && !out->error;) {
        ssize_t written = write(out->fd, out->bytes + done, out->size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0)
            out->error = EIO;
        else if (errno == EAGAIN) /* whoever shares the descriptor has made it non-blocking */
            poll(&(struct pollfd){.fd = out->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            out->error = errno;
    }
    out->size = 0;
}

void vs_out_make_room(struct vs_out *out, size_t size)
{
    if (out->fd >= 0)
        vs_out_flush(out);
    if (out->capacity - out->size > size)
        return;
    size_t least = out->fd >= 0 ? FILE_BUFFER : FIRST_MEMORY_BUFFER;
    out->capacity = VS_MAX(least, 2 * (out->size + size));
    out->bytes = vs_realloc(out->bytes, out->capacity, 1);
}

void vs_out_bytes(struct vs_out *out, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    memcpy(vs_out_reserve(out, size), bytes, size);
    out->size += size;
}

void vs_out_char(struct vs_out *out, char c)
{
    *vs_out_reserve(out, 1) = c;
    out->size++;
}

void vs_out_repeat(struct vs_out *out, char c, size_t count)
{
    memset(vs_out_reserve(out, count), c, count);
    out->size += count;
}

void vs_out_text(struct vs_out *out, const char *text)
{
    vs_out_bytes(out, text, strlen(text));
}

void vs_out_printf(struct vs_out *out, const char *format, ...)
{
    for (size_t room = 128;;) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(vs_out_reserve(out, room), room + 1, format, arguments);
        va_end(arguments);
        if (length < 0)
            return;
        if ((size_t)length <= room) {
            out->size += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

static void emit(void *out, const char *bytes, size_t size)
{
    vs_out_bytes(out, bytes, size);
}

void vs_out_escaped(struct vs_out *out, const char *text, enum vs_escape mode)
{
    vs_escape_each(text, mode, emit, out);
}

static inline void put_digits(struct vs_out *out, uint64_t value, unsigned base)
{
    size_t count = 1;
    for (uint64_t rest = value; rest >= base; rest /= base)
        count++;
    char *digits = vs_out_reserve(out, count);
    out->size += count;
    for (; count; value /= base)
        digits[--count] = "0123456789abcdef"[value % base];
}

void vs_out_decimal(struct vs_out *out, uint64_t value)
{
    put_digits(out, value, 10);
}

void vs_out_hex(struct vs_out *out, uint64_t value)
{
    vs_out_bytes(out, "0x", 2);
    put_digits(out, value, 16);
}

void vs_out_style(struct vs_out *out, enum vs_style style)
{
    static const char *const codes[] = {
        [VS_STYLE_PLAIN] = "\33[0m",    [VS_STYLE_STRONG] = "\33[1m",     [VS_STYLE_FAINT] = "\33[2m",
        [VS_STYLE_ALARM] = "\33[1;31m", [VS_STYLE_WARNING] = "\33[1;33m", [VS_STYLE_SOURCE] = "\33[36m",
    };
    vs_out_text(out, codes[style]);
}

const char *vs_out_string(struct vs_out *out)
{
    *vs_out_reserve(out, 0) = '\0';
    return out->bytes;
}

int vs_out_finish(struct vs_out *out)
{
    if (out->fd >= 0)
        vs_out_flush(out);
    vs_out_discard(out);
    return out->error;
}

void vs_out_discard(struct vs_out *out)
{
    if (!out->bytes) /* as with most scratch sinks */
        return;
    free(out->bytes);
    out->bytes = NULL;
    out->size = out->capacity = 0;
}
