/* The dump engine as it runs in a worker: capture, unwinding and naming, tied to one snapshot. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/capture/capture.h"
#include "vstack/capture/core.h"
#include "vstack/stack/stack.h"
#include "vstack/target/target.h"

/* A process in the snapshot, with the means to look into it. */
struct vs_process_handle {
    struct vs_process *process;
    struct vs_address_space *space;      /* NULL for kernel threads, zombies and where it could not be read */
    struct vs_runtime_instance *runtime; /* or NULL */
    uint64_t start_ticks;                /* tells it from a later process of the same ID; 0 if unknown */
    bool named;                          /* asked for by its ID, so that its absence is a failure */
    bool memory_locked;                  /* known to be, so that reading it would block */
};

/* Keeps each distinct kernel frame and name once, however often it is met. */
struct vs_kernel_names {
    struct vs_index line_numbers, name_numbers;
    VS_VEC(const struct vs_location *) locations;
    vs_strings names;
};

struct vs_engine {
    const struct vs_run_options *options;
    const struct vs_sources *sources;
    struct vs_watchdog *watchdog;
    struct vs_arena *arena;
    struct vs_snapshot *snapshot;
    struct vs_modules *modules;
    struct vs_unwinder *unwinder;
    struct vs_symbolizer *symbolizer;
    struct vs_stack_builder stack_builder;
    struct vs_syscall_names *syscall_names;
    VS_VEC(struct vs_process_handle *) handles;
    struct vs_kernel_names kernel_names;
    struct vs_cpu_clocks *cpu_clocks;
    struct vs_task_programs *task_programs; /* NULL until the task iterator is first needed */
    bool may_iterate;                       /* it is neither forbidden nor known to fail */
    struct vs_kept_stack *kept_stacks;      /* under --args */
    size_t kept_bytes;
    int64_t capture_until;  /* the rest of the time is for naming what there is */
    bool ignores_interrupt; /* Ctrl-C ended a watch, and so asked for this dump */
};

/* Starts with an empty snapshot in `arena`. */
void vs_engine_init(struct vs_engine *engine, const struct vs_run_options *options, struct vs_watchdog *watchdog,
                    struct vs_arena *arena);
void vs_engine_destroy(struct vs_engine *engine);

/* Adds a process and its threads to the snapshot, with only what is cheap and safe to read. `states` may be NULL.
 * Returns NULL if there is nothing to capture; where that is a failure, the snapshot says so. */
struct vs_process_handle *vs_engine_list(struct vs_engine *engine, const struct vs_selected *selected,
                                         const char *states);
/* Reads listed processes: command line, modules, and each thread's system call and stacks, as yet unnamed. */
void vs_engine_capture(struct vs_engine *engine, struct vs_process_handle **handles, size_t count,
                       enum vs_stop_policy stop);

/* The runtime of a process, unless --native is given. The caller frees it before the space, which may be NULL. */
struct vs_runtime_instance *vs_engine_detect_runtime(const struct vs_engine *engine, struct vs_address_space *space,
                                                     vs_notices *notices);

/* Whether to capture no more, because of Ctrl-C or because time or memory is running out. */
bool vs_engine_must_finish(const struct vs_engine *engine);
/* Returns false, and early, after Ctrl-C. */
bool vs_engine_sleep_until(const struct vs_engine *engine, int64_t instant);
/* Tells the user of `error`, which it frees, and marks the snapshot as partial. */
void vs_engine_fail(struct vs_engine *engine, struct vs_error *error);

struct vs_look_series {
    enum vs_stop_policy stop;
    size_t depth; /* 0 for that of the options */
    /* One for each thread, which the caller keeps from look to look; then no thread is waited for. NULL for one look.
     */
    struct vs_run_history *const *histories;
    /* For --args: ranges to copy with each thread. No thread is then sampled, and the copies are kept. Else NULL. */
    const vs_memory_pieces *data;
};
/* Looks once more at some threads of a captured process. Each record holds a `tid`
 * and is filled in afresh. Frame arrays go into `scratch`; their locations and all strings last. */
void vs_engine_look_in_series(struct vs_engine *engine, struct vs_process_handle *handle, struct vs_thread *threads,
                              size_t count, const struct vs_look_series *series, struct vs_arena *scratch);

/* The later stages of a dump, each in a file of its own. */

/* Adds the process in a core to the snapshot. `input` needs only its descriptor and its format. */
void vs_engine_read_core(struct vs_engine *engine, struct vs_target *file, struct vs_core_input input);
/* Decodes every wait, captures the owners outside the targets, and checks who ran meanwhile. Needs function names. */
void vs_engine_trace_waits(struct vs_engine *engine);
/* Gives the frames their arguments. Needs the source lines, if they are wanted at all. */
void vs_engine_read_args(struct vs_engine *engine);
