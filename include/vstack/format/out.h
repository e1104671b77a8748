/* The buffered sink that every format writes to. */
#pragma once

#include "vstack/base/base.h"
#include "vstack/base/escape.h"

enum vs_style {
    VS_STYLE_PLAIN,
    VS_STYLE_STRONG,
    VS_STYLE_FAINT,
    VS_STYLE_ALARM,
    VS_STYLE_WARNING,
    VS_STYLE_SOURCE,
};

/* Buffered output. After a write has failed the rest is dropped, so only vs_out_finish needs checking. */
struct vs_out {
    int fd; /* negative: all that is written gathers in `bytes` */
    int error;
    char *bytes;
    size_t size, capacity;
    void (*before_write)(struct vs_out *out); /* called at each flush, even of nothing; may be NULL */
};
#define VS_OUT_FD(descriptor) ((struct vs_out){.fd = (descriptor)})
#define VS_OUT_MEMORY VS_OUT_FD(-1)

void vs_out_make_room(struct vs_out *out, size_t size);
/* Where the next `size` bytes go, with room for a NUL after them. Whoever writes there adds to the sink's `size`. */
static inline char *vs_out_reserve(struct vs_out *out, size_t size)
{
    if (out->capacity - out->size <= size)
        vs_out_make_room(out, size);
    return out->bytes + out->size;
}

void vs_out_bytes(struct vs_out *out, const void *bytes, size_t size);
void vs_out_char(struct vs_out *out, char c);
void vs_out_repeat(struct vs_out *out, char c, size_t count);
/* These two are for vstack's own words: they escape nothing. */
void vs_out_text(struct vs_out *out, const char *text);
void vs_out_printf(struct vs_out *out, const char *format, ...) VS_PRINTF(2);
void vs_out_escaped(struct vs_out *out, const char *text, enum vs_escape mode);
void vs_out_decimal(struct vs_out *out, uint64_t value);
void vs_out_hex(struct vs_out *out, uint64_t value); /* with 0x */
void vs_out_style(struct vs_out *out, enum vs_style style);
/* What a memory sink holds, with a final NUL; valid until the next write. Set `size` to 0 to use the sink again. */
const char *vs_out_string(struct vs_out *out);
/* Empties the buffer of a sink that has a descriptor. */
void vs_out_flush(struct vs_out *out);
/* Writes what is left and frees the buffer. Returns the errno of the first failed write, or 0. Closes nothing. */
int vs_out_finish(struct vs_out *out);
/* Frees the buffer unwritten; fits VS_CLEANUP. */
void vs_out_discard(struct vs_out *out);

/* Writes the items from `first` to before `past`. Several threads may call it at once, each with a sink of its own. */
typedef void vs_range_writer(struct vs_out *out, void *context, size_t first, size_t past);
/* Writes `count` items in their order. From VS_WORTH_PARALLEL of them on, several CPUs render them for a file. */
enum {
    VS_WORTH_PARALLEL = 256
};
void vs_out_in_parallel(struct vs_out *out, size_t count, vs_range_writer *write, void *context);
