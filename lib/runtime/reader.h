/*
 * What the reader of a runtime provides, and what it may use. A runtime is a folder here and a row in runtimes.c.
 *
 * Only `detect` is required. The hooks of one process are called one at a time, each inside a step, so a reader that
 * crashes or blocks costs only what it would have added.
 */
#pragma once

#include "vstack/runtime/runtime.h"

struct vs_runtime {
    const char *name; /* in JSON */

    /* Is shown each module that has its bytes, in every process, so it must turn others down at once. Returns the state
     * that the other hooks get, or NULL. `context` lasts as long as that; `version` goes into its arena. */
    void *(*detect)(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded,
                    const char **version);
    void (*destroy)(void *state);

    /* Runs while the thread is still, unless it has `moved_on`. It may be waiting for us, so this takes only pointers,
     * and asks the space for nothing but memory and mappings. */
    void (*read_frames)(void *state, const struct vs_runtime_thread *thread, vs_runtime_frames *frames);
    /* Runs after the release, for each frame that has an `anchor`. NULL leaves the frame out. */
    const struct vs_location *(*name_frame)(void *state, const struct vs_runtime_frame *frame);

    /* The native walk stops before a frame with such a pc. This is asked for every frame, and must not block. */
    bool (*owns_code)(void *state, uint64_t pc);
    /* Runs whenever the native walk has stopped or ended: see vs_runtime_unwind. */
    bool (*unwind)(void *state, struct vs_runtime_walk *walk);
    /* See vs_runtime_mark_frames. Native frames have no functions yet. */
    void (*mark_frames)(void *state, struct vs_frames frames);

    /* Sets `runtime_name` and `internal`, and may mark further frames by their functions. */
    void (*describe_threads)(void *state, struct vs_process *process);
    void (*list_tasks)(void *state, struct vs_process *process);
    /* For a dump that leaves them unread: what the tasks are called, or NULL if there are none. */
    const char *(*name_tasks)(void *state);

    /* See vs_runtime_refresh. */
    void (*refresh)(void *state);
    /* The thread has its native wait, if any; NULL keeps that. A proof asks again, perhaps with a newer record of the
     * thread that is not among those of `process`. */
    struct vs_wait *(*decode_wait)(void *state, const struct vs_process *process, const struct vs_thread *thread);
};

/* Ended by NULL. */
extern const struct vs_runtime *const vs_runtimes[];

/* The one location of this process with the language, function, file and line of `wanted`. Strings are copied. */
const struct vs_location *vs_runtime_location(const struct vs_runtime_context *context, struct vs_location wanted);
/* Tells the verdict what was left unread, once. The text is copied. */
void vs_runtime_note(const struct vs_runtime_context *context, struct vs_process *process, const char *note);
