/* zlib and zstd behind one interface. */
#include "stream.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

struct vs_stream {
    z_stream zlib;
    ZSTD_DCtx *zstd; /* NULL for zlib */
    ZSTD_inBuffer zstd_input;
};

struct vs_stream *vs_stream_open(uint32_t compression, struct vs_bytes packed)
{
    struct vs_stream *stream = vs_calloc(1, sizeof *stream);
    if (compression == ELFCOMPRESS_ZSTD) {
        stream->zstd_input = (ZSTD_inBuffer){packed.data, packed.size, 0};
        if (!(stream->zstd = ZSTD_createDCtx()))
            vs_out_of_memory();
        return stream;
    }
    stream->zlib.next_in = (Bytef *)packed.data;
    stream->zlib.avail_in = (uInt)VS_MIN(packed.size, (size_t)UINT32_MAX);
    if (inflateInit(&stream->zlib) != Z_OK)
        vs_out_of_memory();
    return stream;
}

struct vs_stream *vs_stream_clone(struct vs_stream *stream)
{
    if (stream->zstd)
        return NULL;
    struct vs_stream *clone = vs_calloc(1, sizeof *clone);
    if (inflateCopy(&clone->zlib, &stream->zlib) != Z_OK)
        vs_out_of_memory();
    return clone;
}

void vs_stream_free(struct vs_stream *stream)
{
    if (stream && stream->zstd)
        ZSTD_freeDCtx(stream->zstd);
    else if (stream)
        inflateEnd(&stream->zlib);
    free(stream);
}

static size_t read_zlib(z_stream *zlib, void *out, size_t size)
{
    zlib->next_out = out;
    zlib->avail_out = (uInt)size;
    int result = inflate(zlib, Z_NO_FLUSH);
    return result == Z_OK || result == Z_STREAM_END ? size - zlib->avail_out : 0;
}

/* A linker that compresses in parallel writes several frames, and a call ends with each. */
static size_t read_zstd(struct vs_stream *stream, void *out, size_t size)
{
    ZSTD_outBuffer output = {out, size, 0};
    while (output.pos < size) {
        size_t before = output.pos + stream->zstd_input.pos;
        if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &output, &stream->zstd_input)) ||
            output.pos + stream->zstd_input.pos == before)
            break;
    }
    return output.pos;
}

size_t vs_stream_read(struct vs_stream *stream, void *out, size_t size)
{
    return stream->zstd ? read_zstd(stream, out, size) : read_zlib(&stream->zlib, out, size);
}
