/* Copying the registers and the stack of a thread: as it sleeps, from a perf sample, in a short stop or from a core. */
#pragma once

#include "vstack/module/module.h"

struct vs_stack_piece {
    uint64_t start;
    size_t size;
    uint8_t *bytes;
};
typedef VS_VEC(struct vs_stack_piece) vs_memory_pieces; /* on the heap, as are their bytes */
void vs_memory_pieces_free(vs_memory_pieces *pieces);
/* Reads from the piece that has the most bytes from `address` on, and returns how many. */
size_t vs_pieces_read(const struct vs_stack_piece *pieces, size_t count, uint64_t address, void *buffer, size_t size);

/* A stack is copied from its pointer up, a little at first. Where a walk needs more, the copy is taken again with
 * further and larger pieces, so that all of it is always from one instant. */
enum {
    VS_STACK_PIECES = 6
};
struct vs_stack_request {
    uint64_t further[VS_STACK_PIECES - 1];
    unsigned count;
    bool in_samples; /* a sample is to hold them too, where BPF can be had; it is then taken only in user code */
    const vs_memory_pieces *data; /* other ranges to copy while the thread is still, or NULL */
};
/* Asks for the stack from this address up as well; false if no more can be asked for. */
bool vs_stack_request_add(struct vs_stack_request *request, uint64_t address);
/* The most that such a copy takes, in bytes. */
size_t vs_stack_request_size(const struct vs_stack_request *request);

struct vs_stack_copy {
    struct vs_stack_piece pieces[VS_STACK_PIECES];
    unsigned count;
};
struct vs_memory vs_stack_copy_memory(struct vs_stack_copy *stack);
/* A sample ends at the first page of the stack that is not in memory, as in a buffer that was never used. This reads
 * such pages, which maps the kernel's page of zeros there for the next sample. */
void vs_stack_touch(struct vs_address_space *space, uint64_t sp, size_t size);

/* A frame of a language's runtime as it is read from a thread that may be waiting for us: numbers only. */
struct vs_runtime_frame {
    /* An address within the native frame that interprets it. With 0 it is only a note for the runtime's own walk. */
    uint64_t anchor;
    uint64_t code, position; /* these mean what the runtime likes */
};
typedef VS_VEC(struct vs_runtime_frame) vs_runtime_frames;

/* Reads more of a thread at the instant of its copy, which has its registers, its stack and its `pthread`. */
struct vs_thread_copy;
struct vs_still_hook {
    void (*call)(void *context, struct vs_thread_copy *copy); /* may be NULL */
    void *context;
};

/* A process whose threads are being read. */
struct vs_live_process {
    struct vs_watchdog *watchdog;
    pid_t pid;
    int tasks;                      /* /proc/PID/task */
    struct vs_address_space *space; /* NULL if its memory cannot be read */
    const struct vs_arch *arch;
    const struct vs_core *core;       /* if it is read from one; else NULL */
    bool kernel_stacks;               /* wanted of every thread, not only of those that are stuck in the kernel */
    struct vs_still_hook while_still; /* for sleepers and held threads */
};

enum vs_read_result {
    VS_READ_NOT_TRIED,      /* it was not looked at */
    VS_READ_ASLEEP,         /* copied as it slept */
    VS_READ_SAMPLED,        /* copied by a perf event as it ran */
    VS_READ_HELD,           /* copied during a stop */
    VS_READ_RUNNING,        /* not copied: it is running, or woke while it was read */
    VS_READ_UNSAMPLED,      /* no perf event can be had */
    VS_READ_STARVED,        /* not sampled: it got no CPU in time */
    VS_READ_UNSAFE_TO_STOP, /* not stopped: it is no longer doing what made a stop harmless */
    VS_READ_LATE,           /* it did not stop in time */
    VS_READ_REFUSED,        /* `error` says why */
    VS_READ_GONE,
};

/* One look at one thread. The caller sets the first five members and zeroes the rest. */
struct vs_thread_copy {
    const struct vs_live_process *live;
    pid_t tid;
    const struct vs_stack_request *request;
    const struct vs_run_history *evidence;    /* that it may be stopped as it runs; if NULL, only as it sleeps */
    const struct vs_core_thread *core_thread; /* or NULL */

    enum vs_read_result result;
    int error;
    struct vs_regs regs;
    struct vs_stack_copy stack;
    vs_memory_pieces data;            /* those of the request */
    struct vs_sleep_point point;      /* its number is negative outside a system call */
    uint64_t pthread;                 /* or 0 */
    vs_runtime_frames runtime_frames; /* from `while_still` */

    struct vs_stat stat; /* from vs_read_sleeper, of a running thread too; its state is 0 if unread */

    /* Of a sleeper. */
    int64_t ran_at;       /* by the clock of its CPU, or -1 */
    int64_t read_at;      /* by vs_now */
    uint64_t robust_list; /* the head of its list of robust futexes, if the source has it; else 0 */
    uint64_t switches;    /* how often it had left a CPU, as the task iterator found before the copy */
    char wchan[64];
    char *kernel_stack; /* the text of its stack file, or NULL */
    int kernel_stack_error;

    /* Of a thread that was held. */
    int64_t pause;
    bool cut_short; /* the stop met it inside a call that may have done only part of its work */
};
void vs_thread_copy_free(struct vs_thread_copy *copy);
/* Copies the stack that the copy's registers point to, and the further pieces of its request. */
void vs_stack_copy_take(struct vs_thread_copy *copy);
/* The same for a thread that is still, with all that `while_still` reads. */
void vs_still_copy_take(struct vs_thread_copy *copy);

struct vs_read_terms {
    int64_t timeout;
    int64_t sample_delay; /* a thread is sampled once it has run for this long */
    bool all_at_once;     /* threads are held together, and whatever calls they are in */
};

/* Takes the registers and the call of `core_thread`. Its stack stays in the core. */
void vs_read_core_thread(struct vs_thread_copy *copy);
/* Returns 0 or an errno value. */
int vs_sleep_point_read(int tasks, pid_t tid, struct vs_sleep_point *point);
/* Reads a thread without waking it: ASLEEP, RUNNING, REFUSED or GONE. Several threads may call this at once. */
void vs_read_sleeper(struct vs_thread_copy *copy);
/* Reads only what the kernel says of its own side: `stat`, `wchan`, `ran_at` and, if `with_stack`, `kernel_stack`. */
void vs_read_kernel_state(int tasks, struct vs_thread_copy *copy, bool with_stack);
/* Samples running threads, of any processes, all at once: SAMPLED, UNSAMPLED, STARVED, or as vs_read_sleeper. */
void vs_read_samples(struct vs_thread_copy *copies, size_t count, const struct vs_read_terms *terms);

/* Whether a thread that sleeps there can be stopped at once and goes back to its sleep without noticing. */
bool vs_stop_is_harmless(const struct vs_arch *arch, const struct vs_thread_copy *sleeper);
/* Whether it can be stopped at all. Merely asking a thread that waits for a FUSE daemon would interrupt its request. */
bool vs_stop_is_possible(const struct vs_thread_copy *sleeper);

/* What a thread has done since it began. */
struct vs_run_stats {
    int64_t run_ns, system_ns;
    int64_t faults, sleeps;
    int64_t bytes; /* read and written, by calls that have returned; or VS_UNKNOWN */
    int64_t stops; /* by this run of vstack, which the caller fills in */
};
bool vs_run_stats_read(const struct vs_live_process *live, pid_t tid, struct vs_run_stats *stats);
/* The system time between two readings that neither page faults nor our stops account for. It may be negative. */
int64_t vs_time_in_calls(const struct vs_run_stats *from, const struct vs_run_stats *to);
/* The kernel does not count the bytes of send, recv and their kin. */
bool vs_may_have_socket(const struct vs_live_process *live, pid_t tid);

/* What looks at a running thread have shown. It starts as zeros. */
struct vs_run_history {
    unsigned looks;
    struct vs_run_stats first, last;
    struct vs_run_stats quiet_since; /* it has only computed from then on */
    int64_t stops;
    bool sleeps_matter; /* a sleep may be all that shows of a call that a stop would disturb */
    bool seen_transferring;
};
/* Whether the thread may have made a large transfer since the last look. */
bool vs_shows_transfer(const struct vs_run_history *history, const struct vs_run_stats *now);
void vs_run_history_add(struct vs_run_history *history, const struct vs_run_stats *now);

/* Stops, copies and releases threads: HELD, UNSAFE_TO_STOP, LATE, REFUSED or GONE. None is traced once this returns.
 * The calling process must block SIGCHLD, SIGTERM and SIGUSR1 in all its other threads. */
void vs_read_stopped(struct vs_thread_copy *copies, size_t count, const struct vs_read_terms *terms);
