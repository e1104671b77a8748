/* Reads a core in order, through the library of its format. Each format allows several frames in a row. */
#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>
#define ZLIB_CONST
#include <zlib.h>

enum {
    INPUT_SIZE = 256 << 10,
    POLL_MS = 20,
    CACHE_SHARE = 4, /* of the memory, which is left for the pages of the copy */
    SMALLEST_WINDOW_LOG = 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

struct vs_core_stream {
    struct vs_core_input input;
    const struct codec *codec;
    ZSTD_DStream *zstd;
    lzma_stream xz;
    z_stream gzip;
    int64_t memory; /* that the decoder may take for its window */
    bool in_frame, frame_has_output, follows_frame;
    bool may_hold_output; /* the decoder may have more to give, even if its input is used up */
    enum vs_stream_end end;
    int read_error;
    struct vs_bytes pending; /* in `buffer` */
    uint8_t buffer[INPUT_SIZE];
};

struct output {
    uint8_t *data;
    size_t size, filled;
};

struct codec {
    const char *program;
    void (*begin_frame)(struct vs_core_stream *stream);
    /* Takes from `pending`. VS_STREAM_ENDED is the end of a frame. */
    enum vs_stream_end (*decode)(struct vs_core_stream *stream, struct output *output);
};

static void begin_zstd(struct vs_core_stream *stream)
{
    stream->zstd = stream->zstd ?: ZSTD_createDStream();
    if (!stream->zstd)
        vs_out_of_memory();
    int window_log = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound;
    while (window_log > SMALLEST_WINDOW_LOG && INT64_C(1) << window_log > stream->memory)
        window_log--;
    ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, window_log);
}

static enum vs_stream_end decode_zstd(struct vs_core_stream *stream, struct output *output)
{
    ZSTD_inBuffer from = {stream->pending.data, stream->pending.size, 0};
    ZSTD_outBuffer to = {output->data, output->size, output->filled};
    size_t result = ZSTD_decompressStream(stream->zstd, &to, &from);
    stream->pending = vs_bytes_from(stream->pending, from.pos);
    output->filled = to.pos;
    if (!ZSTD_isError(result))
        return result ? VS_STREAM_OPEN : VS_STREAM_ENDED;
    ZSTD_ErrorCode code = ZSTD_getErrorCode(result);
    bool too_large = code == ZSTD_error_frameParameter_windowTooLarge || code == ZSTD_error_memory_allocation;
    return too_large ? VS_STREAM_WINDOW_TOO_LARGE : VS_STREAM_DAMAGED;
}

static void begin_xz(struct vs_core_stream *stream)
{
    if (lzma_stream_decoder(&stream->xz, (uint64_t)stream->memory, 0) != LZMA_OK)
        vs_out_of_memory();
}

static enum vs_stream_end decode_xz(struct vs_core_stream *stream, struct output *output)
{
    lzma_stream *xz = &stream->xz;
    xz->next_in = stream->pending.data;
    xz->avail_in = stream->pending.size;
    xz->next_out = output->data + output->filled;
    xz->avail_out = output->size - output->filled;
    lzma_ret result = lzma_code(xz, LZMA_RUN);
    stream->pending = (struct vs_bytes){xz->next_in, xz->avail_in};
    output->filled = output->size - xz->avail_out;
    if (result == LZMA_OK || result == LZMA_BUF_ERROR)
        return VS_STREAM_OPEN;
    if (result == LZMA_MEMLIMIT_ERROR || result == LZMA_MEM_ERROR)
        return VS_STREAM_WINDOW_TOO_LARGE;
    return result == LZMA_STREAM_END ? VS_STREAM_ENDED : VS_STREAM_DAMAGED;
}

static void begin_gzip(struct vs_core_stream *stream)
{
    if ((stream->follows_frame ? inflateReset(&stream->gzip) : inflateInit2(&stream->gzip, GZIP_WINDOW_BITS)) != Z_OK)
        vs_out_of_memory();
}

static enum vs_stream_end decode_gzip(struct vs_core_stream *stream, struct output *output)
{
    z_stream *gzip = &stream->gzip;
    gzip->next_in = stream->pending.data;
    gzip->avail_in = (uInt)stream->pending.size;
    gzip->next_out = output->data + output->filled;
    gzip->avail_out = (uInt)(output->size - output->filled);
    int result = inflate(gzip, Z_NO_FLUSH);
    stream->pending = (struct vs_bytes){gzip->next_in, gzip->avail_in};
    output->filled = output->size - gzip->avail_out;
    if (result == Z_OK || result == Z_BUF_ERROR)
        return VS_STREAM_OPEN;
    return result == Z_STREAM_END ? VS_STREAM_ENDED : VS_STREAM_DAMAGED;
}

static const struct codec codecs[] = {
    [VS_CORE_ZSTD] = {"zstd", begin_zstd, decode_zstd},
    [VS_CORE_XZ] = {"xz", begin_xz, decode_xz},
    [VS_CORE_GZIP] = {"gzip", begin_gzip, decode_gzip},
};

static bool begins(struct vs_bytes start, const char *magic, size_t size)
{
    return start.size >= size && memcmp(start.data, magic, size) == 0;
}

enum vs_core_format vs_core_format_of(struct vs_bytes start)
{
    uint64_t number = vs_bytes_word(start, 0, sizeof(uint32_t));
    if (number == ZSTD_MAGICNUMBER || (number & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return VS_CORE_ZSTD;
    if (begins(start, "\3757zXZ", VS_CORE_MAGIC_SIZE))
        return VS_CORE_XZ;
    if (begins(start, "\x1f\x8b", 2))
        return VS_CORE_GZIP;
    return begins(start, ELFMAG, SELFMAG) ? VS_CORE_PLAIN : VS_CORE_NONE;
}

struct vs_core_stream *vs_core_stream_new(const struct vs_core_input *input)
{
    struct vs_core_stream *stream = vs_calloc(1, sizeof *stream);
    stream->input = *input;
    stream->codec = input->format == VS_CORE_PLAIN ? NULL : &codecs[input->format];
    int64_t left = VS_MAX(vs_watchdog_memory_left(input->watchdog), 1);
    stream->memory = left - left / CACHE_SHARE;
    /* Only one of these applies: to a file that an earlier worker has read, and to a pipe. */
    lseek(input->fd, 0, SEEK_SET);
    fcntl(input->fd, F_SETPIPE_SZ, INPUT_SIZE);
    return stream;
}

void vs_core_stream_free(struct vs_core_stream *stream)
{
    ZSTD_freeDStream(stream->zstd);
    lzma_end(&stream->xz);
    inflateEnd(&stream->gzip);
    free(stream);
}

/* Rubbish after whole frames casts no doubt on them. If it was a frame after all, the core is found to be short. */
static bool is_in_trailer(const struct vs_core_stream *stream)
{
    return stream->follows_frame && !stream->frame_has_output;
}

/* Waits only briefly, so that the caller can keep the time. */
static size_t read_input(struct vs_core_stream *stream, uint8_t *buffer, size_t size)
{
    if (poll(&(struct pollfd){stream->input.fd, .events = POLLIN}, 1, POLL_MS) <= 0)
        return 0;
    ssize_t length = read(stream->input.fd, buffer, size);
    if (length == 0) {
        stream->end = stream->in_frame && !is_in_trailer(stream) ? VS_STREAM_CUT_OFF : VS_STREAM_ENDED;
    } else if (length < 0 && errno != EINTR && errno != EAGAIN) {
        stream->read_error = errno;
        stream->end = VS_STREAM_UNREADABLE;
    }
    return length < 0 ? 0 : (size_t)length;
}

/* xz allows zeros between frames, and tools that copy in blocks add them. No frame begins with one. */
static void find_frame(struct vs_core_stream *stream)
{
    while (stream->pending.size && !*stream->pending.data)
        stream->pending = vs_bytes_from(stream->pending, 1);
    if (!stream->pending.size)
        return;
    stream->codec->begin_frame(stream);
    stream->in_frame = true;
    stream->frame_has_output = false;
}

static void decode_frame(struct vs_core_stream *stream, struct output *output)
{
    size_t before = output->filled;
    enum vs_stream_end end = stream->codec->decode(stream, output);
    stream->may_hold_output = output->filled > before;
    stream->frame_has_output |= output->filled > before;
    if (end == VS_STREAM_ENDED) {
        stream->in_frame = false;
        stream->follows_frame = true;
    } else if (end == VS_STREAM_DAMAGED && is_in_trailer(stream)) {
        stream->end = VS_STREAM_ENDED;
    } else {
        stream->end = end;
    }
}

static void unpack_some(struct vs_core_stream *stream, struct output *output)
{
    if (!stream->in_frame)
        find_frame(stream);
    if (stream->in_frame && (stream->pending.size || stream->may_hold_output))
        decode_frame(stream, output);
    else if (!stream->pending.size)
        stream->pending = (struct vs_bytes){stream->buffer, read_input(stream, stream->buffer, INPUT_SIZE)};
}

size_t vs_core_stream_read(struct vs_core_stream *stream, uint8_t *buffer, size_t size)
{
    struct output output = {.size = size};
    output.data = buffer;
    while (output.filled < size && !stream->end) {
        if (vs_watchdog_interrupted(stream->input.watchdog))
            stream->end = VS_STREAM_INTERRUPTED;
        else if (vs_now() >= stream->input.deadline)
            stream->end = VS_STREAM_LATE;
        else if (stream->codec)
            unpack_some(stream, &output);
        else
            output.filled += read_input(stream, buffer + output.filled, size - output.filled);
    }
    return output.filled;
}

enum vs_stream_end vs_core_stream_end(const struct vs_core_stream *stream)
{
    return stream->end;
}

const char *vs_core_stream_unpacker(const struct vs_core_stream *stream)
{
    return stream->codec ? stream->codec->program : NULL;
}

struct vs_error *vs_core_stream_error(const struct vs_core_stream *stream)
{
    const char *program = vs_core_stream_unpacker(stream);
    switch (stream->end) {
    case VS_STREAM_CUT_OFF:
        return vs_error_hint(vs_error_new("its %s data is cut off", program),
                             "the disk was full, or a copy did not finish");
    case VS_STREAM_LATE:
        return vs_error_hint(vs_error_new("the deadline came first"), "raise --timeout");
    case VS_STREAM_INTERRUPTED:
        return vs_error_new("interrupted");
    case VS_STREAM_UNREADABLE:
        return vs_error_errno(stream->read_error, "reading failed");
    case VS_STREAM_DAMAGED:
        return vs_error_hint(vs_error_new("its %s data is damaged", program),
                             "%s -dc FILE | vstack - shows what is left, which may be wrong", program);
    case VS_STREAM_WINDOW_TOO_LARGE:
        return vs_error_hint(vs_error_new("its %s window needs more memory than vstack may take", program),
                             "unpack it first, with %s -d", program);
    default:
        return NULL;
    }
}
