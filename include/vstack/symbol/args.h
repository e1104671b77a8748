/* The arguments of frames, by the debug info that the symbolizer has found. */
#pragma once

#include "vstack/symbol/symbol.h"

/* Remembers the parameters at each address. For use once the source lines are in, and by one thread at a time. */
struct vs_arg_reader;
struct vs_arg_reader *vs_arg_reader_new(struct vs_symbolizer *symbolizer);
void vs_arg_reader_free(struct vs_arg_reader *reader);

/* Sets the `args` of the frames that have registers. Every value comes from those and from `memory`, so what is missing
 * there is unknown. They go into the symbolizer's arena. */
void vs_args_read(struct vs_arg_reader *reader, struct vs_address_space *space, struct vs_frames frames,
                  const struct vs_memory *memory);
/* Only makes the same reads, for a caller that wants to learn which they are. */
void vs_args_touch(struct vs_arg_reader *reader, struct vs_address_space *space, struct vs_frames frames,
                   const struct vs_memory *memory);
/* Names the functions that the values point to, and says what had to be left out. */
void vs_arg_reader_finish(struct vs_arg_reader *reader, vs_notices *notices);
