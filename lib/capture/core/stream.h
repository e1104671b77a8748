/* The bytes of a core that can only be read in order, because it is compressed or on a pipe. */
#pragma once

#include "vstack/capture/core.h"

enum vs_stream_end {
    VS_STREAM_OPEN,
    VS_STREAM_ENDED,
    VS_STREAM_CUT_OFF, /* inside a compressed frame */
    VS_STREAM_LATE,
    VS_STREAM_INTERRUPTED,
    VS_STREAM_UNREADABLE,
    VS_STREAM_DAMAGED, /* what was read so far may be wrong */
    VS_STREAM_WINDOW_TOO_LARGE,
};

struct vs_core_stream;
struct vs_core_stream *vs_core_stream_new(const struct vs_core_input *input);
void vs_core_stream_free(struct vs_core_stream *stream);
/* Returns less than `size` only if the stream has ended. */
size_t vs_core_stream_read(struct vs_core_stream *stream, uint8_t *buffer, size_t size);
enum vs_stream_end vs_core_stream_end(const struct vs_core_stream *stream);
/* The end as a cause; NULL if the stream is open or has ended as it should. */
struct vs_error *vs_core_stream_error(const struct vs_core_stream *stream);
/* The program that unpacks this format, or NULL for a plain core. */
const char *vs_core_stream_unpacker(const struct vs_core_stream *stream);
