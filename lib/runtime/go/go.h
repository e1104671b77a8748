/* What the parts of Go's reader share, as they turn goroutines into tasks. */
#pragma once

#include "program.h"
#include "runtime/reader.h"

/* The state of the reader. */
struct vs_go {
    const struct vs_runtime_context *context;
    struct vs_go_program program;
    uint64_t all_goroutines;       /* the address of allgs, once it is found */
    struct vs_goroutine goroutine; /* the one being read */
    struct vs_index tids;
    VS_VEC(uint64_t) running_ids; /* by the number of a thread, the goroutine that was on it when it was read; or 0 */
};

/* A distinct stack, and all that follows from it alone. */
struct vs_go_stack {
    vs_goroutine_frames physical;
    struct vs_frames frames;
    bool internal;                 /* all of it is in the runtime */
    const struct vs_go_park *park; /* what it is in, or NULL */
    size_t object_frame;           /* the physical frame whose first argument leads to the object */
    const char *caller;            /* the innermost function outside the runtime and package sync, or NULL */
    size_t caller_frame;           /* the physical frame of that */
};

/* What is kept of a goroutine beside its task. */
struct vs_go_task {
    struct vs_task task;
    uint64_t address;
    const struct vs_go_stack *stack; /* NULL if it has no frames */
    uint64_t object;                 /* the address of what it waits for, or 0 */
};

/* One pass over all goroutines. */
struct vs_go_listing {
    struct vs_go *go;
    struct vs_process *process;
    struct vs_arena *scratch;
    VS_VEC(struct vs_go_task) tasks;

    struct vs_index stack_numbers, creator_numbers, wait_numbers, local_tid_numbers;
    VS_VEC(struct vs_go_stack *) stacks;
    VS_VEC(const struct vs_location *) creators;
    VS_VEC(struct vs_wait *) waits;
    VS_VEC(const struct vs_thread *) threads_by_local_tid, threads_by_sp;
    struct vs_wait_decoder *decoder; /* for descriptors; made when it is first needed */
};

/* go.c */
extern const struct vs_runtime vs_go_runtime;

/* stacks.c */
/* That of the frames which the reader's goroutine has; NULL if it has none. */
const struct vs_go_stack *vs_go_stack_of(struct vs_go_listing *listing);
/* The `go` statement that returns to `pc`, or NULL. */
const struct vs_location *vs_go_creator(struct vs_go_listing *listing, uint64_t pc);

/* waits.c */
/* Fills in what a stack is in, given the names of its frames. */
void vs_go_find_park(struct vs_go_stack *stack, const size_t *physical_of_frame);
/* What the reader's goroutine waits for, as it is in memory. */
struct vs_go_awaited {
    uint64_t objects[4]; /* several only of a select; ended by 0 */
    int64_t fd;          /* or VS_UNKNOWN */
    bool is_nil;         /* no channel can ever end the wait */
};
struct vs_go_awaited vs_go_read_awaited(struct vs_go *go, const struct vs_go_stack *stack);
/* Goroutines that wait for the same thing in the same way share it. NULL if the stack is in no known wait. */
struct vs_wait *vs_go_wait(struct vs_go_listing *listing, const struct vs_go_stack *stack,
                           const struct vs_go_awaited *awaited);
/* Whether it is in a receive, a select, a read or an accept. */
bool vs_go_waits_for_work(const struct vs_go_stack *stack);

/* threads.c */
bool vs_go_unwind(void *state, struct vs_runtime_walk *walk);
void vs_go_describe_threads(void *state, struct vs_process *process);
void vs_go_index_threads(struct vs_go_listing *listing);
/* The thread that had the frames of the reader's goroutine when it was read, or NULL. */
const struct vs_thread *vs_go_thread_with_frames(const struct vs_go_listing *listing);
/* Gives that goroutine those frames. */
void vs_go_take_frames(struct vs_go *go, const struct vs_thread *thread);
/* The thread that the runtime says it is on, or NULL. */
const struct vs_thread *vs_go_thread_by_record(struct vs_go_listing *listing);

/* lock_calls.c: which locks a function holds at one of its calls, as far as the order of its lines tells. */
struct vs_go_lock_call {
    uint64_t pc;   /* that follows the call */
    uint64_t data; /* the fixed address that the code before it refers to, or 0 */
    bool is_brief; /* it is just above the line in question, and an Unlock just below */
};
struct vs_go_held {
    struct vs_go_lock_call items[4]; /* the last is the latest */
    size_t count;
};
struct vs_go_held vs_go_held_at(struct vs_go_program *program, uint64_t address);

/* suspects.c: gives each wait for a lock its suspects. */
void vs_go_find_suspects(struct vs_go_listing *listing);

/* tasks.c */
void vs_go_list_tasks(void *state, struct vs_process *process);
