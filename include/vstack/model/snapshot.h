/*
 * The snapshot: all that a dump learned, as plain data in one arena.
 *
 * A worker builds it in a shared arena and its supervisor reads it, so every pointer must lead into that arena or to
 * a string literal. Strings hold the target's raw bytes; formats escape them. NULL and VS_UNKNOWN mean unknown.
 */
#pragma once

#include "vstack/base/base.h"
#include "vstack/model/kinds.h"

#define VS_UNKNOWN (-1)

enum vs_language {
    VS_LANGUAGE_NATIVE, /* machine code, whatever it was compiled from */
    VS_LANGUAGE_PYTHON,
    VS_LANGUAGE_GO,
    VS_LANGUAGE_JAVA,
    VS_LANGUAGE_JAVASCRIPT
};

typedef VS_VEC(const char *) vs_strings;

/* What is known of one code address. Frames at the same address share it. */
struct vs_location {
    const char *function; /* demangled */
    const char *module;   /* the path as the target sees it; of kernel code, the kernel module or VS_KERNEL_MODULE */
    const char *file;
    const char *plt_target; /* of a PLT stub, the function that it leads to; saved files do not keep it */
    uint64_t offset;        /* pc minus the module's load bias; of kernel code, the offset in the function */
    uint64_t start;         /* of a function without a name, the offset at which it begins; 0 if unknown */
    uint32_t line;          /* 0 if unknown */
    enum vs_language language : 8;
    bool inlined, kernel;
    bool overlaps;  /* the debug info has its code more than once, as it has that of folded functions */
    bool tail_call; /* the function left by a jump, which ends at `offset`, so its frame is gone from the stack */
    uint64_t pc;    /* of that place, also in the calls inlined there; else 0, for the frame has it */
    /* Other functions that share this code, where nothing tells which of them was called; or NULL. */
    const vs_strings *folded_with;
    /* Fingerprints must not change as naming improves. They take this for `function` if it is set, and "" for none. */
    const char *fingerprint_name;
    /* The call that was inlined into this function at this address, or the tail call made from it, and so on inward.
     * vs_snapshot_expand_inlined makes frames of them; after it, readers ignore this link. */
    const struct vs_location *inner;
};
/* How many frames a location stands for: itself and the calls inlined into it. */
size_t vs_location_calls(const struct vs_location *location);
/* NULL for none. */
static inline const char *vs_location_fingerprint_name(const struct vs_location *location)
{
    const char *name = location->fingerprint_name ?: location->function;
    return name && *name ? name : NULL;
}
/* Whether it has a frame on the stack, and so is there with or without debug info. */
static inline bool vs_location_is_physical(const struct vs_location *location)
{
    return !location->inlined && !location->tail_call;
}
/* Whether the native unwinder finds such a frame without a runtime's help, as it does those of Go. */
bool vs_location_is_native(const struct vs_location *location);
#define VS_KERNEL_MODULE "[kernel]"

enum vs_method {
    VS_METHOD_REGISTERS,
    VS_METHOD_CFI,
    VS_METHOD_FRAME_POINTER,
    VS_METHOD_SCAN,
    VS_METHOD_SIGNAL
};

struct vs_arg {
    const char *name, *type;
    const char *value; /* as gdb prints it; NULL if it cannot be known */
};
/* A known value without the addresses that lead to it, as the JSON defines them. NULL if it is only an address. */
const char *vs_arg_content(const struct vs_arg *arg);
/* The arguments of one call, in the order of declaration. */
struct vs_args {
    struct vs_arg *items;
    size_t count;
    const struct vs_args *inner; /* those of the call at the location's `inner`, or NULL */
};

/* A saved dump holds only `pc`, `location`, `args`, `method` and `internal`. */
struct vs_frame {
    uint64_t pc;
    uint64_t sp;                        /* 0 if unknown */
    const struct vs_location *location; /* never NULL */
    const struct vs_regs *regs;         /* those that were recovered, if they were asked for; else NULL */
    const struct vs_args *args;         /* NULL without --args, and without debug info */
    enum vs_method method;
    bool is_return;         /* `pc` follows a call, and is looked up as the address before it */
    bool sp_is_lower_bound; /* a frame record led here, and the callee's frame may reach higher than that */
    bool internal;          /* it is a runtime's own machinery, which text folds away */
};

/* Why a walk ended. Each has its sentence in lib/model/walk_end.c. */
enum vs_walk_end {
    VS_END_NONE, /* it goes on, or there was none */
    VS_END_OUTERMOST,
    VS_END_DEPTH,
    VS_END_STACK_UNREADABLE,
    VS_END_CORE_CUT_OFF,
    VS_END_ZERO_RETURN,
    VS_END_BAD_TABLE,
    VS_END_NOT_CODE,
    VS_END_NO_CALL,
    VS_END_INNER_FRAME,
    VS_END_STACK_SWITCH,
    VS_END_UNKNOWN_REGISTER,
    VS_END_UNKNOWN_LINK,
    VS_END_UNKNOWN_SP,
    VS_END_CODE_UNREADABLE,
    VS_END_NO_TABLE,
    VS_END_OTHER /* a saved dump gives a sentence that this vstack does not know */
};
const char *vs_walk_end_sentence(enum vs_walk_end end); /* NULL for a whole stack */
/* The end that a saved thread's members stand for. */
enum vs_walk_end vs_walk_end_parse(const char *stop_reason, bool complete);

/* Innermost first. */
struct vs_frames {
    struct vs_frame *items;
    size_t count;
};

/* A thread, or a whole process if `tid` is 0. */
struct vs_id {
    pid_t pid, tid;
};
typedef VS_VEC(struct vs_id) vs_ids;
struct vs_task_id {
    pid_t pid;
    int64_t task;
};
typedef VS_VEC(struct vs_task_id) vs_task_ids;

/* One who probably holds a lock that records no owner. It is never to be shown as a fact. */
struct vs_suspect {
    struct vs_id id;
    const char *why; /* the evidence, as a clause: "the lock's address is in its frames" */
    int64_t task;    /* if it is a task of that process and no thread; else 0 */
};
typedef VS_VEC(struct vs_suspect) vs_suspects; /* likeliest first */
#define VS_MAX_SUSPECTS 3
/* Does nothing if the list is full or has this one already. `why` must live as long as the snapshot. */
void vs_suspects_add(struct vs_arena *arena, vs_suspects *suspects, struct vs_id id, const char *why);

enum {
    VS_FUTEX_REACH = 48 /* bytes on either side of a futex word that a lock may take up */
};

struct vs_syscall {
    const char *name; /* NULL if the thread is in none */
    uint64_t args[6];
    const uint8_t *around_futex; /* those bytes, if they came with the copy of the stack; else NULL */
};

/* What is known of those who can end a wait. */
enum vs_ownership {
    VS_OWNERSHIP_UNKNOWN,    /* the wait has no owner, or none could be found */
    VS_OWNERSHIP_UNRECORDED, /* a lock that does not say who has it */
    VS_OWNERSHIP_KNOWN,      /* `owners` is not empty */
    VS_OWNERSHIP_EXITED,     /* the lock names a thread that no longer exists */
    VS_OWNERSHIP_INHERITED,  /* it names a thread of the process that forked this one */
};

/* The file system that a wait is on. */
struct vs_wait_mount {
    const char *point, *type, *source;
    pid_t server; /* the process that serves a FUSE mount, or 0 */
};

/* A descriptor in a poll, select or epoll set. */
struct vs_polled {
    int fd;
    const char *object;
};

/* A server that a thread is a client of, over connections in its wait that have fallen silent. Unlike an owner, it is
 * not the only one who can end the wait. */
struct vs_upstream {
    const char *address;
    pid_t pid; /* a process that serves it; 0 if it is on another host, or none was found */
    int connections;
    int64_t unanswered_ms; /* the longest since data was sent with none coming back, or VS_UNKNOWN */
};
#define VS_MAX_UPSTREAMS 16

/* The `detail` of a wait that `writes`, and of one that was `refused`. JSON has only these words, so they are fixed. */
#define VS_WAIT_TO_WRITE "to write"
#define VS_WAIT_REFUSED "refused by the kernel"

/* Of more owners than this, a report lists only some with each wait. */
#define VS_MAX_LISTED_OWNERS 64

struct vs_wait {
    enum vs_wait_kind kind;
    const char *object;
    const char *detail; /* a few words to show in brackets: "recursive", "to write", "flock" */
    const char *key;    /* equal for waits on one lock, in whichever process; NULL if the object is no lock */
    const char *advice; /* how to ask the program itself who has its lock, or NULL */
    uint64_t address;   /* of an object in memory, or 0; saved files do not keep it */
    bool timed;
    bool of_runtime;    /* a runtime's reader found it, and not the native decoder */
    bool retries;       /* the waiter wakes on a timer and never gives up, as for the GIL; it is not `timed` */
    bool unnamed;       /* `object` is a bare address */
    bool writes;        /* to a full pipe or socket. Unlike a wait for input, that is no way to be idle */
    bool refused;       /* a priority-inheritance mutex which would close a cycle, or whose owner is gone */
    bool idle;          /* it queues on a lock only to take work, as on an accept mutex */
    bool needs_all;     /* every owner must act, as for a writer behind readers; else any one is enough */
    bool siblings_only; /* it has no owners, and only another thread of its process can end it */
    bool near_owners;   /* they were sought only among its process's relatives; saved files keep only the doubt */
    enum vs_ownership ownership;
    /* Those who can end the wait. Waits on one object share the items. */
    vs_ids owners;
    vs_suspects suspects;  /* only where `owners` is empty. Waits on one lock may share the items */
    size_t owners_missing; /* further ones, which a saved dump counts but does not name */
    pid_t gone_tid;        /* the ID that an EXITED or INHERITED lock names, or 0 */
    /* Why the wait might end without `owners`, as a clause: "some processes' descriptors cannot be read".
     * NULL says that nobody else can end it, and a proof rests on that. */
    const char *doubt;
    const char *abandoned;       /* why it seems that nobody will release a lock without owners, as a clause; or NULL */
    struct vs_wait_mount *mount; /* of a file, or NULL */
    VS_VEC(struct vs_polled) polled; /* the first few of a set of `polled_total` */
    int polled_total;
    VS_VEC(struct vs_upstream) upstreams;
    bool on_client; /* it is on a connection that was accepted; saved files do not keep it */
};

/* Whether it reads from a pipe or a socket. */
bool vs_wait_is_for_input(const struct vs_wait *wait);
/* Whether its object is one of the kernel's own names, such as pipe:[4711], which say what they are. */
bool vs_wait_object_says_kind(const struct vs_wait *wait);
/* Whether it is for a lock whose holder is unknown or gone. A condition variable never has one. */
bool vs_wait_is_ownerless_lock(const struct vs_wait *wait);
/* Whether those who queue for its object are held up. A semaphore counts only as a lock with a known holder. */
bool vs_wait_can_pile_up(const struct vs_wait *wait);
/* Whether its lock names a thread that will never release it: one that exited, or was left behind by a fork. */
bool vs_wait_owner_is_gone(const struct vs_wait *wait);
/* Whether a server elsewhere holds the files, as in "db1:/srv". */
bool vs_wait_mount_has_host(const struct vs_wait_mount *mount);
/* That source, else the mount point; NULL if it is unknown. */
const char *vs_wait_mount_name(const struct vs_wait_mount *mount);

enum vs_capture {
    VS_CAPTURE_NONE,
    VS_CAPTURE_NO_STOP,
    VS_CAPTURE_PTRACE,
    VS_CAPTURE_CORE
};
enum vs_activity {
    VS_ACTIVITY_UNKNOWN,
    VS_ACTIVITY_STILL,
    VS_ACTIVITY_WAKING,
    VS_ACTIVITY_BUSY
};

struct vs_thread {
    pid_t tid;
    const char *name;
    const char *runtime_name; /* its whole name in its runtime */
    bool internal;            /* a service thread of the runtime, which text folds away */
    char state;               /* the kernel's letter, or 0 */
    enum vs_capture capture;
    int64_t pause_us, last_ran_ms; /* or VS_UNKNOWN */
    int64_t waited_ms;             /* for how long it was seen to stay in a wait in which it wakes on a timer, or 0 */
    int64_t stops;                 /* by this run; VS_UNKNOWN in a saved dump that does not say */
    bool last_ran_is_lower_bound;  /* the clock of its CPU could not be read */
    const char *note;
    bool exited;      /* it ended during the dump */
    bool kernel_only; /* it is a worker of the kernel or is exiting, so it has no user stack */
    uint64_t pthread; /* its pthread_t, or 0 */
    struct vs_syscall syscall;
    const char *wchan;
    struct vs_wait *wait;
    bool unmoved; /* seen not to run while the evidence was read; checked only where a finding could rest on it */
    pid_t tracer; /* the debugger that holds it in state t, or 0 */
    struct vs_frames frames, kernel_frames;
    enum vs_walk_end end; /* vs_thread_set_end sets it and the next two */
    bool complete;
    const char *stop_reason;

    /* With --watch. */
    enum vs_activity activity;
    double user_cpu, system_cpu; /* shares of one CPU */
    const char *hottest;         /* the function that a busy thread was most often seen in */
    const char *hottest_key;     /* the same, by the names that fingerprints take, if it is spinning */
    bool spinning;
};

enum vs_task_kind {
    VS_TASK_GOROUTINE,
    VS_TASK_ASYNCIO
};

/* What a runtime schedules by itself. Tasks may share their waits and frames. */
struct vs_task {
    enum vs_task_kind kind;
    pid_t tid;  /* the thread that it is on, or 0 */
    int64_t id; /* or VS_UNKNOWN */
    const char *name, *state;
    struct vs_wait *wait;
    struct vs_frames frames;
    const char *stop_reason;              /* why they are not all there, or NULL */
    int64_t waited_ms;                    /* the runtime's estimate, or 0 */
    const struct vs_location *created_by; /* or NULL */
    bool internal;                        /* the runtime's own */
};

struct vs_runtime_info {
    const char *name, *version; /* the name is NULL if no runtime was read */
    vs_strings notes;           /* what of it was left unread; they become caveats */
};

struct vs_module_info {
    const char *path, *build_id;
    bool deleted;
};

/* In bytes, or VS_UNKNOWN. */
struct vs_memory_use {
    int64_t rss, data, exe, lib, stack, swap;
};

/* A line for stderr: "vstack: MESSAGE", then "hint: HINT". */
struct vs_notice {
    const char *message, *hint;
    const char *reason; /* why a file cannot be read, if that is the message; saved files do not keep it */
};
typedef VS_VEC(struct vs_notice) vs_notices;

/* Why a thread is taken to be one that should accept connections, weakest first. */
enum vs_acceptor_sign {
    VS_ACCEPTOR_NONE,
    VS_ACCEPTOR_MAIN,         /* it is the main thread */
    VS_ACCEPTOR_SERVES,       /* it waits on a connection that came from the listener */
    VS_ACCEPTOR_CALLS_EPOLL,  /* a function on its stack calls epoll_wait elsewhere */
    VS_ACCEPTOR_CALLS_ACCEPT, /* likewise accept */
    VS_ACCEPTOR_WAITS,        /* it is in accept or a poll of the listener */
};

/* A listening socket, as one process has it. */
struct vs_listener {
    const char *address;
    bool is_unix;
    uint64_t inode;         /* equal in the processes that share it */
    int64_t waiting, limit; /* connections that are not yet accepted, and the size of their queue */
    /* How long one has waited at least, if the queue was seen to stand still; else VS_UNKNOWN, and no acceptors. */
    int64_t stalled_ms;
    vs_ids acceptors; /* the threads of this process that have its best sign */
    enum vs_acceptor_sign sign;
};

/* How many of a process's listeners were found. */
enum vs_coverage {
    VS_COVERAGE_NONE,
    VS_COVERAGE_SOME,
    VS_COVERAGE_ALL
};

struct vs_signal_info {
    const char *code; /* the name of si_code */
    bool has_address;
    uint64_t address; /* of a fault */
    pid_t sender;     /* or 0 */
};

/* A fault, or a signal from another process, that went to a crash handler before the fatal signal. */
struct vs_caught_signal {
    pid_t tid;  /* 0 if none is known */
    int signal; /* 0 for a page fault of which only the address is known */
    struct vs_signal_info info;
};

/* What a core tells of its process's fatal signal. */
struct vs_crash {
    struct vs_signal_info info;
    const char *message; /* the C library's last message, an uncaught exception's type, or "stack overflow" */
    struct vs_caught_signal caught;
};

struct vs_process {
    pid_t pid, ppid; /* ppid may be VS_UNKNOWN */
    const char *name;
    vs_strings cmdline;
    uint8_t word_size;       /* of its addresses, or 0 */
    const char *error;       /* why it could not be read at all */
    bool kernel;             /* a kernel thread */
    bool outsider;           /* not asked for: captured because a target waits for it */
    int thread_count;        /* of the whole process, also where only some threads are listed */
    int fatal_signal;        /* of a core, or 0; the thread that took it comes first */
    int terminal_signal;     /* SIGTTIN or SIGTTOU, if it is stopped for using its terminal from the background; or 0 */
    bool narrowed;           /* only some of its threads were asked for, and so none of its tasks */
    bool has_other_children; /* than those in the dump. Looked up for a few targets only; saved files do not keep it */
    struct vs_crash crash;
    struct vs_memory_use memory;
    VS_VEC(struct vs_listener) listeners;
    enum vs_coverage listener_coverage;
    VS_VEC(struct vs_module_info) modules;
    VS_VEC(struct vs_thread) threads;
    struct vs_runtime_info runtime;
    VS_VEC(struct vs_task) tasks;
};

struct vs_finding {
    enum vs_finding_kind kind;
    bool proven;
    const char *summary, *evidence, *advice, *fingerprint;
    int64_t age_ms; /* or VS_UNKNOWN */
    vs_ids threads, victims;
    vs_task_ids tasks, task_victims; /* JSON lists them among those two */
    vs_suspects suspects;
};

const char *vs_finding_certainty(const struct vs_finding *finding); /* "proven" or "suspected" */

/* A finding that came and went during --watch, as it was when the most threads were in it. */
struct vs_episode {
    enum vs_finding_kind kind;
    int64_t start_ms, duration_ms; /* the start counts from that of the run */
    const char *summary, *fingerprint;
    const char *function; /* the program's own that the first of `threads` was in, or NULL */
    vs_ids threads, victims;
    vs_task_ids tasks, task_victims;
};

/* How long --watch has seen a finding stand that is still there. Waiters that wake on a timer have no other age. */
struct vs_watched_age {
    enum vs_finding_kind kind;
    struct vs_id member; /* one of its victims, or else of its threads, */
    int64_t task;        /* or this task of that process, if it is not 0 */
    int64_t age_ms;
};

struct vs_host {
    const char *name, *kernel, *arch;
};

struct vs_snapshot {
    struct vs_arena *arena;
    const char *time; /* 2026-12-25T05:32:00Z */
    struct vs_host host;
    VS_VEC(struct vs_process *) processes;
    VS_VEC(struct vs_finding) findings;
    int64_t min_age_ms; /* the --min-age that the findings were made with */
    vs_strings caveats; /* what the verdict could not cover, such as locks that record no owner */
    vs_notices notices; /* targets that failed, privileges or symbols that were missing */
    bool partial;       /* a target failed, the run was cut short or a core is cut off */
    bool inconclusive;  /* not all waits were read and checked, so a finding may be missing or unproven */

    /* With --watch. */
    int64_t watched_ms;                 /* 0 without it */
    VS_VEC(struct vs_episode) episodes; /* by their start; the longest of `episode_count` */
    size_t episode_count;
    VS_VEC(struct vs_watched_age) watched_ages; /* saved files do not keep them */
};

struct vs_snapshot *vs_snapshot_new(struct vs_arena *arena);
const char *vs_time_text(struct vs_arena *arena, time_t instant);
/* Its inverse. False if `text` is NULL or no such time. */
bool vs_time_parse(const char *text, int64_t *seconds);
/* Fills in this instant and this machine. */
void vs_stamp(struct vs_arena *arena, const char **time_text, struct vs_host *host);
/* A process or thread about which nothing is known yet. The process is not yet in any snapshot. */
struct vs_process *vs_process_new(struct vs_arena *arena, pid_t pid);
struct vs_thread vs_thread_blank(pid_t tid);
/* Adds a notice unless it is there already. The second form takes its text from `error`, and frees that. */
void vs_notice_add(struct vs_arena *arena, vs_notices *notices, const char *message, const char *hint);
void vs_notice_add_error(struct vs_arena *arena, vs_notices *notices, struct vs_error *error);
/* The same for "cannot read FILE: " and the error's text. */
void vs_notice_add_unreadable(struct vs_arena *arena, vs_notices *notices, const char *file, struct vs_error *error);
/* Without the search, for a notice that is known to be new and may be one of thousands. */
void vs_notice_append(struct vs_arena *arena, vs_notices *notices, const char *message, const char *hint);

/* What a report can afford. Threads with equal stacks share their frames, which then count once among the distinct. */
struct vs_frame_limits {
    size_t total, distinct;
};
/* Gives each inlined call a frame of its own, unless that would add more frames than `limits`, and says which.
 * Either way it cuts stacks deeper than `depth`. Frames that threads come to share lose their `sp`. */
bool vs_snapshot_expand_inlined(struct vs_snapshot *snapshot, size_t depth, struct vs_frame_limits limits);
void vs_snapshot_cut(struct vs_snapshot *snapshot, size_t depth);
/* Returns whether there were any. */
bool vs_snapshot_drop_args(struct vs_snapshot *snapshot);
void vs_thread_set_end(struct vs_thread *thread, enum vs_walk_end end);
/* Whether it has ended, also if it is still listed as a zombie. */
bool vs_thread_is_dead(const struct vs_thread *thread);
bool vs_thread_is_stopped(const struct vs_thread *thread); /* by a signal or a tracer */
/* Whether a live user thread has no stack, which makes a run partial. */
bool vs_thread_lacks_stack(const struct vs_process *process, const struct vs_thread *thread);

/* The names that JSON and options use for an enum's values, in order and ended by NULL. */
extern const char *const vs_method_names[], *const vs_capture_names[], *const vs_activity_names[];
extern const char *const vs_ownership_names[], *const vs_acceptor_sign_names[], *const vs_language_names[],
                                                                                    *const vs_task_kind_names[];
extern const char *const vs_task_nouns[]; /* for people, by kind */
/* The index of `name` in such a list, or -1. */
int vs_name_index(const char *const *names, const char *name);
