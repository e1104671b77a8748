/* The kernel's perf events: clocks, tracepoints and probes that report on threads without stopping them. */
#pragma once

#include "vstack/arch/arch.h"
#include "vstack/proc/proc.h"

enum {
    VS_PERF_MOST_STACK = 60 << 10
};

/* What an event is for. Events start in this order and stop in the opposite one, so a call that is seen to begin has
 * all else that belongs to it. */
enum vs_perf_role {
    VS_PERF_SIDEBAND,   /* only forks, exits, names and mappings */
    VS_PERF_PATH,       /* the path that the next system call is given */
    VS_PERF_FD_SYSCALL, /* a system call that is not counted, but opens or closes descriptors */
    VS_PERF_RETURN,
    VS_PERF_STACK, /* the stack of a call. These have rings of their own, so that they cannot crowd out the calls */
    VS_PERF_CALL,
    VS_PERF_TICK,
    VS_PERF_ROLES
};

enum vs_perf_trigger {
    VS_PERF_UNUSED,
    VS_PERF_NEVER,
    VS_PERF_CLOCK,      /* every `config` nanoseconds on a CPU */
    VS_PERF_TRACEPOINT, /* number `config` */
    VS_PERF_PROBE,      /* a BPF program of vs_perf_probe or vs_perf_copy_paths */
};

enum vs_perf_registers {
    VS_PERF_NO_REGISTERS,
    VS_PERF_ARCH_ONLY,
    VS_PERF_ALL_REGISTERS
};

typedef VS_VEC(int) vs_cpus;

struct vs_perf_source {
    enum vs_perf_trigger trigger;
    uint64_t config;
    const char *filter;      /* of a tracepoint; may be NULL */
    const vs_cpus *cpus;     /* NULL or empty for all; sideband records come from all CPUs even so */
    bool sideband, mappings; /* also tell of forks, exits and names; and of executable mappings */
    bool kernel;             /* a clock also ticks in the kernel, and gives the call chain there */
    bool user_chain;         /* a clock gives the chain of frame pointers in user code */
    enum vs_perf_registers registers;
    uint32_t stack_size;
};

enum vs_perf_record_type {
    VS_PERF_SAMPLE,
    VS_PERF_FORK, /* of a thread or a process */
    VS_PERF_EXIT,
    VS_PERF_NAME,
    VS_PERF_EXEC, /* comes with a name too */
    VS_PERF_MAPPING,
    VS_PERF_LOST,
    VS_PERF_THROTTLED,
};

/* Its pointers lead into the bytes that it was parsed from. */
struct vs_perf_record {
    enum vs_perf_record_type type;
    enum vs_perf_role role;
    int cpu;
    pid_t pid, tid; /* 0 outside vstack's PID namespace */
    int64_t time;
    union {
        struct {
            bool in_kernel;
            const struct vs_arch *arch; /* NULL for a thread without a user side */
            const uint64_t *registers;  /* for vs_perf_registers, or NULL */
            const uint64_t *chain;      /* kernel addresses, innermost first */
            const uint64_t *user_chain; /* the pc, and then the word above each frame pointer */
            size_t chain_length, user_chain_length;
            const uint8_t *raw, *stack;
            size_t raw_size, stack_size;
        } sample;
        struct {
            pid_t pid, tid;
        } parent;
        const char *name;
        struct vs_mapping mapping;
        uint64_t lost;
    };
};

/* Parses one record of an event that was opened for `source`. `bytes` is aligned to 8, and a mapping's path is changed
 * in place. False if it is malformed or of no interest. `role` and `cpu` are left to the caller. */
bool vs_perf_parse(const struct vs_perf_source *source, void *bytes, size_t size, struct vs_perf_record *record);
bool vs_perf_registers(const struct vs_perf_record *record, struct vs_regs *regs);
/* The word at `offset` of a tracepoint's record. */
bool vs_perf_raw_word(const struct vs_perf_record *record, size_t offset, uint64_t *value);

/* A set of events, with a ring for each CPU. */
struct vs_perf;

/* Rings get the sizes asked for if the limit on locked memory allows it. `stack_ring_size` may be 0.
 * Returns 0 or -errno. */
int vs_perf_new(size_t ring_size, size_t stack_ring_size, struct vs_perf **result);
size_t vs_perf_ring_size(const struct vs_perf *perf, enum vs_perf_role role);
/* Whether this user may observe the kernel's side of threads, and whole CPUs. */
bool vs_perf_may_see_kernel(void);
bool vs_perf_may_see_host(void);
/* Sets what a role's events do, before any is opened. What `source` points to must last. */
void vs_perf_define(struct vs_perf *perf, enum vs_perf_role role, const struct vs_perf_source *source);
/* Whether events pass to child processes, and not only to new threads. Before Linux 5.13 they always do. */
void vs_perf_follow_forks(struct vs_perf *perf, bool follow);
/* How many descriptors each vs_perf_attach takes. */
size_t vs_perf_attach_cost(const struct vs_perf *perf);

enum vs_perf_scope {
    VS_PERF_THREAD,      /* a thread and all that it starts from now on */
    VS_PERF_LATE_THREAD, /* the same, for one that may have inherited the events already */
    VS_PERF_AFTER_EXEC,  /* the same, from its next exec on */
    VS_PERF_HOST,        /* every thread; `tid` is ignored */
};
/* Opens the events, as yet idle. Returns 0 or -errno. */
int vs_perf_attach(struct vs_perf *perf, pid_t tid, enum vs_perf_scope scope);
void vs_perf_start(struct vs_perf *perf);
void vs_perf_stop(struct vs_perf *perf);

/* Sleeps until a ring wants to be read, or for `duration`. */
void vs_perf_wait(struct vs_perf *perf, int64_t duration);
/* Hands over the records from before the instant `horizon`, which has passed, in the order of their times. */
typedef void vs_perf_reader(void *context, const struct vs_perf_record *record);
void vs_perf_read(struct vs_perf *perf, int64_t horizon, vs_perf_reader *reader, void *context);
/* How many records of this role found no room. Before Linux 6.0, those of all roles that share its rings. */
uint64_t vs_perf_lost(const struct vs_perf *perf, enum vs_perf_role role);
/* The sum of what the role's events have counted: of a clock, nanoseconds on a CPU. */
uint64_t vs_perf_sum(const struct vs_perf *perf, enum vs_perf_role role);
/* Closes everything, probes first. The kernel takes tens of milliseconds for each probe and tracepoint. */
void vs_perf_free(struct vs_perf *perf);

/* The tracepoints of system calls. Their records hold words: the call's number, then its arguments or its result. */
struct vs_tracepoints {
    uint64_t enter, exit;
    size_t number_offset;
    uint64_t fork; /* that of new threads and processes, or 0 */
    size_t child_offset;
};
/* Needs no mounted tracefs, and mounts none where others could see it. Returns 0 or -errno. */
int vs_perf_find_tracepoints(struct vs_tracepoints *tracepoints);

/* Lets the kernel tell targets from other processes, and so confines vs_perf_copy_paths to them. There is room for
 * `count`. With `children`, the kernel marks each new thread or process of a target too. Needs root, outside
 * containers. Returns 0 or -errno. */
int vs_perf_keep_targets(struct vs_perf *perf, size_t count, bool children);
/* Does nothing if `perf` is NULL or keeps no targets. */
void vs_perf_mark_target(struct vs_perf *perf, pid_t id, bool is_target);
/* Runs the clock of VS_PERF_TICK on each CPU and not in each thread, and has the kernel drop the ticks of other
 * processes. A thread's own clock misses its first period on each CPU, which for brief threads or those of a large
 * pool is all their time. Needs targets. Returns 0 or -errno. */
int vs_perf_clock_cpus(struct vs_perf *perf);

/* Has the path argument of some system calls reported, as raw data with a final NUL, just before the call itself.
 * A path is missed if it is too long, or on a page that is not in memory. Returns 0 or -errno. */
enum {
    VS_PERF_LONGEST_PATH = 500
};
struct vs_path_call {
    int number, argument;
};
typedef VS_VEC(struct vs_path_call) vs_path_calls;
int vs_perf_copy_paths(struct vs_perf *perf, const struct vs_tracepoints *tracepoints, const vs_path_calls *calls);

/* A breakpoint that reports every thread of a process, also those yet to start. It lasts no longer than vstack. */
struct vs_perf_probe {
    const char *path; /* of the file that holds the instruction */
    uint64_t offset;
    pid_t tid;              /* a thread of the process, or -1 for every process. The probe ends when that thread does */
    enum vs_perf_role role; /* VS_PERF_CALL or VS_PERF_RETURN */
    uint32_t label;         /* what the records hold as raw data */
};
#define VS_PROBE_PRIVILEGE_HINT "counting a function's calls needs root, on a kernel that is not locked down"
/* Once the roles are defined and before any probe is placed, so that what is lacking shows early. */
struct vs_error *vs_perf_allow_probes(struct vs_perf *perf);
struct vs_error *vs_perf_probe(struct vs_perf *perf, const struct vs_perf_probe *probe);
/* Takes out the probes that were placed through this thread, and returns how many. */
size_t vs_perf_forget_probes(struct vs_perf *perf, pid_t tid);

/* Follows a child that is about to exec while its libraries are loaded, so that probes are in place before any of its
 * code runs. `release` lets it go on to the exec. `loaded` is called, with the child stopped, for the program and after
 * each library, until it returns true. Returns false, with `release` not called, if the child cannot be traced. */
struct vs_launch_hooks {
    void (*release)(void *context);
    bool (*loaded)(void *context);
    bool (*give_up)(void *context);
    void *context;
};
bool vs_perf_follow_launch(pid_t pid, const struct vs_launch_hooks *hooks);
