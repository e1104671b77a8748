/* A zlib or zstd stream, unpacked from its start in as many steps as the caller likes. */
#pragma once

#include "vstack/module/module.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

struct vs_stream;

struct vs_stream *vs_stream_open(uint32_t compression, struct vs_bytes packed);
/* A stream that goes on from the same place. NULL for zstd, whose library cannot copy its state. */
struct vs_stream *vs_stream_clone(struct vs_stream *stream);
void vs_stream_free(struct vs_stream *stream);
/* Returns how many bytes it made, which is fewer than `size` if the stream ends or is damaged. */
size_t vs_stream_read(struct vs_stream *stream, void *out, size_t size);
