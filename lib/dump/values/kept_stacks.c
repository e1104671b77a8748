/* The kept copies, found by their frames' registers. */
#include "kept_stacks.h"

#include <string.h>

enum {
    MEMORY_SHARE = 4 /* of what is left */
};

static const struct vs_regs *key_of(struct vs_frames frames)
{
    VS_EACH (frame, &frames)
        if (frame->regs)
            return frame->regs;
    return NULL;
}

static void keep_piece(struct vs_engine *engine, struct vs_kept_stack *kept, struct vs_stack_piece piece)
{
    if ((int64_t)(engine->kept_bytes + piece.size) > vs_watchdog_memory_left(engine->watchdog) / MEMORY_SHARE)
        return;
    piece.bytes = memcpy(vs_realloc(NULL, piece.size, 1), piece.bytes, piece.size);
    engine->kept_bytes += piece.size;
    VS_PUSH(&kept->pieces, piece);
}

void vs_keep_stack(struct vs_engine *engine, struct vs_frames frames, const struct vs_thread_copy *copy)
{
    if (!key_of(frames))
        return;
    struct vs_kept_stack *kept = vs_calloc(1, sizeof *kept);
    kept->key = key_of(frames);
    for (unsigned i = 0; i < copy->stack.count; i++)
        keep_piece(engine, kept, copy->stack.pieces[i]);
    VS_EACH (piece, &copy->data)
        keep_piece(engine, kept, *piece);
    HASH_ADD_PTR(engine->kept_stacks, key, kept);
}

struct vs_kept_stack *vs_kept_stack(const struct vs_engine *engine, struct vs_frames frames)
{
    const struct vs_regs *key = key_of(frames);
    struct vs_kept_stack *kept;
    HASH_FIND_PTR(engine->kept_stacks, &key, kept);
    return kept;
}

void vs_drop_kept_stack(struct vs_engine *engine, struct vs_frames frames)
{
    struct vs_kept_stack *kept = vs_kept_stack(engine, frames);
    if (!kept)
        return;
    HASH_DEL(engine->kept_stacks, kept);
    VS_EACH (piece, &kept->pieces)
        engine->kept_bytes -= piece->size;
    vs_memory_pieces_free(&kept->pieces);
    free(kept);
}

void vs_drop_kept_stacks(struct vs_engine *engine)
{
    for (struct vs_kept_stack *kept = engine->kept_stacks; kept; kept = kept->hh.next)
        vs_memory_pieces_free(&kept->pieces);
    VS_HASH_FREE(engine->kept_stacks);
    engine->kept_bytes = 0;
}
