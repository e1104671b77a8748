/* Most of a large dump is the same few frames over and over, so a format keeps what it has made of the recent ones. */
#pragma once

#include "vstack/format/format.h"

struct vs_frame_cache;

/* The memory sink that holds this frame's rendering. If it is empty, the caller fills it. `variant` tells apart the
 * ways in which one frame is rendered. A frame's `args` are no part of its identity, and its location must outlive the
 * cache, which starts as NULL. */
struct vs_out *vs_frame_cache_at(struct vs_frame_cache **cache, const struct vs_frame *frame, uint8_t variant);
void vs_frame_cache_free(struct vs_frame_cache *cache);
