/*
 * The stream's state is saved at checkpoints on the way, so going back costs only the distance from the last one before
 * the wanted place. zstd has none, and starts again.
 */
#include "window.h"

#include "vstack/base/hash.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    STEP = 128 << 10,
    MOST_CHECKPOINTS = 128, /* of 40 KiB each */
    STEPS_PER_RELEASE = 16
};

struct piece {
    uint64_t offset;
    size_t size;
    struct piece *older;
    UT_hash_handle hh;
    uint8_t bytes[];
};

struct vs_window {
    uint32_t compression;
    struct vs_bytes packed;
    bool in_file;
    uint64_t size, readable; /* the second is less once damage is found */
    uint64_t stride;         /* between checkpoints, in whole steps */
    uint64_t steps;
    struct vs_stream *stream, *checkpoints[MOST_CHECKPOINTS];
    struct piece *pieces, *newest; /* the longest for each offset, and a list of all */
    uint64_t start, end;           /* of what the buffer holds; the stream is at the end */
    uint8_t buffer[VS_LONGEST_PEEK + STEP];
};

struct vs_window *vs_window_open(uint32_t compression, struct vs_bytes packed, uint64_t size, bool in_file)
{
    struct vs_window *window = vs_calloc(1, sizeof *window);
    window->compression = compression;
    window->packed = packed;
    window->in_file = in_file;
    window->size = window->readable = size;
    window->stride = (size / MOST_CHECKPOINTS / STEP + 1) * STEP;
    window->stream = vs_stream_open(compression, packed);
    return window;
}

void vs_window_free(struct vs_window *window)
{
    if (!window)
        return;
    HASH_CLEAR(hh, window->pieces);
    for (struct piece *piece = window->newest, *older; piece; piece = older) {
        older = piece->older;
        free(piece);
    }
    for (size_t i = 0; i < MOST_CHECKPOINTS; i++)
        vs_stream_free(window->checkpoints[i]);
    vs_stream_free(window->stream);
    free(window);
}

/* The pages stay in the page cache, but no longer count as ours. */
static void release_input(const struct vs_window *window)
{
    size_t page = (size_t)getpagesize(), lead = -(uintptr_t)window->packed.data % page;
    if (window->in_file && window->packed.size > lead)
        madvise((void *)(window->packed.data + lead), (window->packed.size - lead) / page * page, MADV_DONTNEED);
}

static void slide(struct vs_window *window)
{
    struct vs_stream **checkpoint = &window->checkpoints[window->end / window->stride];
    if (window->end % window->stride == 0 && !*checkpoint)
        *checkpoint = vs_stream_clone(window->stream);

    size_t held = window->end - window->start, tail = VS_MIN(held, (size_t)VS_LONGEST_PEEK);
    memmove(window->buffer, window->buffer + held - tail, tail);
    size_t wanted = VS_MIN(window->readable - window->end, (uint64_t)STEP);
    size_t made = vs_stream_read(window->stream, window->buffer + tail, wanted);
    window->start = window->end - tail;
    window->end += made;
    if (made < wanted)
        window->readable = window->end;
    if (++window->steps % STEPS_PER_RELEASE == 0)
        release_input(window);
}

static void jump_towards(struct vs_window *window, uint64_t offset)
{
    size_t index = offset / window->stride;
    while (index && !window->checkpoints[index])
        index--;
    if (offset >= window->start && index * window->stride <= window->end)
        return;
    vs_stream_free(window->stream);
    window->stream =
        index ? vs_stream_clone(window->checkpoints[index]) : vs_stream_open(window->compression, window->packed);
    window->start = window->end = index * window->stride;
}

struct vs_bytes vs_window_peek(struct vs_window *window, uint64_t offset, size_t size)
{
    if (offset >= window->readable)
        return VS_NO_BYTES;
    uint64_t end = offset + VS_MIN(size, (size_t)VS_LONGEST_PEEK);
    if (offset < window->start || offset > window->end)
        jump_towards(window, offset);
    while (window->end < VS_MIN(end, window->readable))
        slide(window);
    return vs_bytes_from((struct vs_bytes){window->buffer, window->end - window->start}, offset - window->start);
}

static struct piece *piece_at(const struct vs_window *window, uint64_t offset)
{
    struct piece *piece;
    HASH_FIND(hh, window->pieces, &offset, sizeof offset, piece);
    return piece;
}

struct vs_bytes vs_window_kept(const struct vs_window *window, uint64_t offset)
{
    const struct piece *piece = piece_at(window, offset);
    return piece ? (struct vs_bytes){piece->bytes, piece->size} : VS_NO_BYTES;
}

static bool fill(struct vs_window *window, struct piece *piece)
{
    for (size_t done = 0, part; done < piece->size; done += part) {
        struct vs_bytes bytes = vs_window_peek(window, piece->offset + done, piece->size - done);
        if (!(part = VS_MIN(bytes.size, piece->size - done)))
            return false;
        memcpy(piece->bytes + done, bytes.data, part);
    }
    return true;
}

struct vs_bytes vs_window_keep(struct vs_window *window, uint64_t offset, size_t size)
{
    struct piece *known = piece_at(window, offset);
    if (known && known->size >= size)
        return (struct vs_bytes){known->bytes, size};
    if (offset > window->readable || size > window->readable - offset)
        return VS_NO_BYTES;
    struct piece *piece = vs_calloc(1, sizeof *piece + size);
    piece->offset = offset;
    piece->size = size;
    if (!fill(window, piece)) {
        free(piece);
        return VS_NO_BYTES;
    }
    if (known)
        HASH_DEL(window->pieces, known);
    HASH_ADD(hh, window->pieces, offset, sizeof offset, piece);
    piece->older = window->newest;
    window->newest = piece;
    return (struct vs_bytes){piece->bytes, size};
}

bool vs_window_is_damaged(const struct vs_window *window)
{
    return window->readable < window->size;
}

uint64_t vs_window_work(const struct vs_window *window)
{
    return window->steps * STEP;
}
