/* The frames, waits and tasks that only a language's runtime knows. lib/runtime/reader.h says how to add one. */
#pragma once

#include "vstack/capture/capture.h"
#include "vstack/symbol/symbol.h"
#include "vstack/unwind/unwind.h"

/* What a runtime's reader has to work with. */
struct vs_runtime_context {
    struct vs_address_space *space;
    struct vs_symbolizer *symbolizer;
    struct vs_unwinder *unwinder;
    struct vs_watchdog *watchdog;
    struct vs_arena *arena; /* of the report: for locations, names, waits and tasks */
    vs_notices *notices;
    size_t depth;
};

/* A runtime as one process runs it. Each function below does nothing with a NULL one. */
struct vs_runtime_instance;
/* NULL if the process has no runtime that can be read. */
struct vs_runtime_instance *vs_runtime_detect(const struct vs_runtime_context *context);
void vs_runtime_free(struct vs_runtime_instance *runtime);
struct vs_runtime_info vs_runtime_info(const struct vs_runtime_instance *runtime);

/* One thread at one instant. */
struct vs_runtime_thread {
    pid_t tid;
    uint64_t pthread; /* or 0 */
    const struct vs_regs *regs;
    struct vs_memory stack; /* as it was copied */
    bool moved_on;          /* it was sampled and has run since, so that all other memory is of a later instant */
};

/* Appends the thread's frames, innermost first. Several threads may call this at once. */
void vs_runtime_read_frames(struct vs_runtime_instance *runtime, const struct vs_runtime_thread *thread,
                            vs_runtime_frames *frames);
/* The same as a hook for vs_live_process, which fills in a copy's `runtime_frames`. */
struct vs_still_hook vs_runtime_still_hook(struct vs_runtime_instance *runtime);
/* Whether its frames lie outside the native stack, so that a sample is the truer the sooner it is read. */
bool vs_runtime_has_heap_frames(const struct vs_runtime_instance *runtime);
const struct vs_location *vs_runtime_name_frame(struct vs_runtime_instance *runtime,
                                                const struct vs_runtime_frame *frame);

/* A walk that passes between the unwinder and a runtime whose frames lie on the native stack, or on stacks of its own.
 */
struct vs_runtime_walk {
    const struct vs_runtime_thread *thread;
    vs_runtime_frames *read; /* what `read_frames` gave; the runtime may still change that */
    size_t depth;
    unsigned turn;      /* counts the runtime's turns in this walk from 0 */
    uint64_t cursor[2]; /* for the runtime to keep its place from turn to turn; 0 at first */
    /* The frames so far, and how the native walk ended. VS_END_NONE says that it met the runtime's code, with `regs`;
     * that frame is not yet among them. The runtime may take frames off, add some and change `end` and `retry`.
     * A frame that it adds without a location gets the native one of its pc. */
    struct vs_walk *walk;
    struct vs_regs regs;
};
/* For vs_walk. */
struct vs_foreign_code vs_runtime_code(struct vs_runtime_instance *runtime);
/* The runtime's turn. Returns whether the native walk is to go on from `regs`, whose pc is a return address. */
bool vs_runtime_unwind(struct vs_runtime_instance *runtime, struct vs_runtime_walk *walk);
/* Sets `internal` in the frames of a finished stack. */
void vs_runtime_mark_frames(struct vs_runtime_instance *runtime, struct vs_frames frames);

/* Once native frames have their functions: names the threads, marks the runtime's own, and lists the tasks. */
void vs_runtime_describe(struct vs_runtime_instance *runtime, struct vs_process *process);
/* The same without the tasks, for when a thread has been added. */
void vs_runtime_describe_threads(struct vs_runtime_instance *runtime, struct vs_process *process);
/* Comes before each further look at waits, so that nothing that was read before is used again. */
void vs_runtime_refresh(struct vs_runtime_instance *runtime);
/* Replaces the thread's native wait if the runtime knows better. */
void vs_runtime_decode_wait(struct vs_runtime_instance *runtime, const struct vs_process *process,
                            struct vs_thread *thread);
