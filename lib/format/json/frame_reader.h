/* Reads the frames of a saved dump. Most of a large dump is the same few frames and stacks, so each is kept once. */
#pragma once

#include "reader.h"
#include "vstack/base/index.h"

struct vs_saved_frame {
    struct vs_frame frame;
    const char *text; /* in the document */
    size_t size;
    uint32_t caller; /* the number of the frame that last came after it */
};

/* For the frames of one kind. All zero is ready for user frames. */
struct vs_frame_reader {
    bool kernel;
    struct vs_index frame_numbers, stack_numbers;
    VS_VEC(struct vs_saved_frame) frames;
    VS_VEC(struct vs_frames) stacks;
    VS_VEC(uint32_t) stack; /* the numbers of the frames that are not yet taken */
};

/* Reads one item of a list of frames. `context` is the vs_frame_reader. */
void vs_read_frame(struct vs_json_reader *reader, void *context);
/* The frames that were read since the last call. Equal stacks share their items. */
struct vs_frames vs_take_frames(struct vs_arena *arena, struct vs_frame_reader *list);
void vs_frame_reader_free(struct vs_frame_reader *list);
