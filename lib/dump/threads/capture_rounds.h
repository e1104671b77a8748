/* The reading of the threads of some processes, while it is under way. */
#pragma once

#include "kernel_state.h"
#include "listing.h"
#include "stop_policy.h"

struct vs_process_capture {
    struct vs_process_handle *handle;
    struct vs_thread *threads;
    size_t thread_count;
    struct vs_run_history *const *histories; /* of each thread, kept from look to look; NULL for a single look */
    struct vs_live_process live;             /* the caller sets `tasks`; a negative one leaves the process out */
    bool maps_stale;                         /* they are read again before the next round */
    const vs_memory_pieces *data;            /* of each thread, to be copied with its stack; or NULL */
    int open_error;                          /* an errno value, or 0 */
};

struct vs_thread_capture {
    struct vs_process_capture *captured;
    struct vs_thread *thread;
    enum vs_next_read next;
    struct vs_stack_request request;
    bool stoppable;     /* when last seen */
    bool maps_renewed;  /* for its sake */
    bool sample_failed; /* so that only a stop can give its stack while it runs */
    bool computes;      /* its next stop rests on its history, and not on the call that it sleeps in */
    bool iterated;      /* the task iterator has been tried */
    bool late;          /* it did not stop in time */
    unsigned samples, starvings, stop_tries;
    int64_t waiting_since;          /* for it to sleep or to show that it computes; or 0 */
    struct vs_run_history *history; /* NULL until it is needed */
};

struct vs_capture_rounds {
    struct vs_engine *engine;
    enum vs_stop_policy stop;
    struct vs_arena *frames_arena;
    struct vs_process_capture *processes;
    size_t process_count;
    size_t depth;  /* of the stacks, if not that of the options */
    bool for_args; /* keep each frame's registers, and the copies */

    VS_VEC(struct vs_thread_capture) captures;
    struct vs_retry_hint retry; /* of the last stack that was built */
    bool waiting;               /* the next round is to come a little later */
    size_t iterated;            /* copies that the task iterator gave */
};

enum {
    VS_READ_BATCH = 512
};
struct vs_read_batch {
    struct vs_capture_rounds *rounds;
    const struct vs_thread_source *source;
    struct vs_thread_capture **captures;
    struct vs_thread_copy *copies;
    size_t count;
};

/* batch.c */
/* How many copies like this thread's next there is memory for; at least one. */
size_t vs_room_for_copies(const struct vs_capture_rounds *rounds, const struct vs_thread_capture *item);
/* Calls the source's `read_one` for each copy. */
void vs_read_each(struct vs_read_batch *batch, unsigned most_threads);

/* iterate.c */
/* Makes the task iterator the first to read the threads, if it is forced or they are many. */
void vs_choose_first_source(struct vs_capture_rounds *rounds);
/* Reads the threads that wait for the iterator. Returns whether there were any. */
bool vs_iterate(struct vs_capture_rounds *rounds);

/* Reads the processes' threads. They are read together so that the waits for running threads overlap. */
void vs_capture_rounds_run(struct vs_capture_rounds *rounds);
/* Records what a copy shows, and decides what is next for its thread. */
void vs_record_read(struct vs_capture_rounds *rounds, struct vs_thread_capture *item, struct vs_thread_copy *copy);
