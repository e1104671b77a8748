/* Random access to a large compressed section, through a window that slides over it. */
#pragma once

#include "stream.h"

enum {
    VS_LONGEST_PEEK = 64 << 10,
    VS_WINDOW_MEMORY = 8 << 20 /* at the most, without what is kept */
};

struct vs_window;

/* `in_file` says that `packed` is mapped from a file, so that its pages can be given back once they are read. */
struct vs_window *vs_window_open(uint32_t compression, struct vs_bytes packed, uint64_t size, bool in_file);
void vs_window_free(struct vs_window *window);

/* The bytes from `offset` on, good until the next call. There are fewer than `size` only at the end or at damage. */
struct vs_bytes vs_window_peek(struct vs_window *window, uint64_t offset, size_t size);
/* A copy of exactly these bytes that lasts as long as the window, or none. */
struct vs_bytes vs_window_keep(struct vs_window *window, uint64_t offset, size_t size);
/* What was kept from this offset on, if anything. */
struct vs_bytes vs_window_kept(const struct vs_window *window, uint64_t offset);

bool vs_window_is_damaged(const struct vs_window *window);
/* How many bytes it has unpacked, counting those that it unpacked again. */
uint64_t vs_window_work(const struct vs_window *window);
