/* What the parts of the wait decoder share. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/wait/wait.h"

#include <limits.h>

/* Records by key, in the decoder's scratch arena. */
struct vs_cache {
    struct vs_index index;
    VS_VEC(void *) records;
};
enum vs_cache_kind {
    VS_CACHE_PROCESS,
    VS_CACHE_CALL,
    VS_CACHE_SHARED_WAIT,
    VS_CACHE_LIBC,
    VS_CACHE_CALL_SITE,
    VS_CACHE_THREAD_IDS,
    VS_CACHE_LOCAL_ID,
    VS_CACHE_DESCRIPTOR,
    VS_CACHE_HOLDERS,
    VS_CACHE_NEAR_HOLDERS,
    VS_CACHE_NETWORK,
    VS_CACHE_SOCKET,
    VS_CACHE_UNIX,
    VS_CACHE_INET,
    VS_CACHE_CONNECTION,
    VS_CACHE_LISTENING_TABLE,
    VS_CACHE_LISTENING,
    VS_CACHE_LISTENING_PATH,
    VS_CACHE_LISTENER_SHARERS,
    VS_CACHE_QUEUED_CLIENT,
    VS_CACHE_OTHER_NETWORKS,
    VS_CACHE_ACCEPT_CALLS,
    VS_CACHE_JOB,
    VS_CACHE_MOUNTS,
    VS_CACHE_FUSE_SERVER,
    VS_CACHE_FILE_LOCKS,
    VS_CACHE_CHILDREN,
    VS_CACHE_CGROUP,
    VS_CACHE_APP_LOCK,
    VS_CACHE_BACKENDS,
    VS_CACHE_LOCK_HOLDERS,
    VS_CACHE_WAITER_RING,
    VS_CACHE_AWAITED_WORD,
    VS_CACHE_SEMAPHORE,
    VS_CACHE_PIPE_ENDS,
    VS_CACHE_PEERS,
    VS_CACHE_SHARERS,
    VS_CACHE_CONTAINED_IDS,
    VS_CACHE_CHILD_IDS,
    VS_CACHE_FORKER,
    VS_CACHE_LOCK_CONFLICTS,
    VS_CACHE_FREEZER,
    VS_CACHE_WAKEUPS,
    VS_CACHE_OWNER_WAKEUPS,
    VS_CACHE_LOCK_BOUNDARIES,
    VS_CACHE_OWN_LOCKS,
    VS_CACHE_LOCK_USE,
    VS_CACHE_SLEEPERS,
    VS_CACHE_SHARES_MEMORY,
    VS_CACHE_DESTROYERS,
    VS_CACHE_PAGERS,
    VS_CACHE_KINDS
};

/* How far a pass over all processes got. */
struct vs_process_scan {
    bool done;
    const char *gap; /* why it may have missed something, or NULL */
    bool needs_root; /* root would not have missed it */
};

struct vs_wait_decoder {
    struct vs_arena *arena, *scratch;
    struct vs_watchdog *watchdog;
    struct vs_symbolizer *symbolizer;
    bool for_proof, allows_near_owners;
    pid_t near; /* the one process whose relatives' descriptors were listed, or 0 */
    struct vs_cache caches[VS_CACHE_KINDS];
    struct vs_process_scan descriptors, parents, in_flight, contained;
    uint64_t contained_scans; /* how often the thread IDs in containers were listed */
    uint64_t own_pid_namespace;
    size_t expected_processes;
    VS_VEC(struct vs_holder) sockets; /* of all processes, once a proof has listed their descriptors */
    pid_t scan_start;                 /* where a pass over all processes begins */
    int diag;                         /* a sock_diag socket in the namespace `diag_network`, or negative */
    uint64_t diag_network;
    VS_VEC(struct vs_queue *) queues;            /* the listen queues that were not empty */
    size_t searched_for_backlog, polled_sockets; /* descriptors, counted against limits */
    struct {
        bool owners, network;
    } refused; /* what was not read for want of root */
};

/* The thread that is being decoded. */
struct vs_waiter {
    struct vs_wait_decoder *decoder;
    const struct vs_process *process;
    uint64_t serial; /* stands for the process in keys, as two cores may have one PID */
    struct vs_address_space *space;
    const struct vs_arch *arch;
    struct vs_memory memory;
    bool live;
    struct vs_thread *thread;
    const uint64_t *args;
};

/* records.c */
struct vs_waiter vs_waiter_of(struct vs_wait_decoder *decoder, const struct vs_process *process,
                              struct vs_address_space *space, struct vs_thread *thread);
/* Comes after a search of all descriptors. If that found nobody, the user may have to be told why. */
void vs_note_owners_sought(struct vs_wait_decoder *decoder, const vs_ids *found);
/* The record of a key, all zero if `*fresh`. */
void *vs_cached(struct vs_wait_decoder *decoder, enum vs_cache_kind kind, const void *key, size_t key_size, size_t size,
                bool *fresh);
#define VS_CACHED(decoder, kind, type, fresh, ...) \
    ((type *)vs_cached(decoder, kind, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), sizeof(type), \
                       fresh))
struct vs_wait *vs_wait_new(const struct vs_waiter *waiter, enum vs_wait_kind kind);
struct vs_call;
/* A wait of the call's kind, with its timeout. */
struct vs_wait *vs_wait_in_call(const struct vs_waiter *waiter, const struct vs_call *call);
void vs_wait_add_owner(const struct vs_waiter *waiter, struct vs_wait *wait, struct vs_id owner);
/* Thousands may wait for the same thousands. So such a list is made once, and its waits share it without a copy. */
void vs_owners_add(struct vs_wait_decoder *decoder, vs_ids *owners, struct vs_id owner);
void vs_wait_share_owners(struct vs_wait *wait, const vs_ids *owners);
/* For an object in the waiter's memory: its symbol or its address, and a key that is equal in all who share it. */
void vs_wait_name_address(const struct vs_waiter *waiter, struct vs_wait *wait, uint64_t address);
void vs_wait_key_address(const struct vs_waiter *waiter, struct vs_wait *wait, uint64_t address, bool may_be_shared);
#define VS_TEXT(waiter, ...) vs_arena_format((waiter)->decoder->arena, __VA_ARGS__)

/* tasks.c: files of /proc/PID/task/TID. */
struct vs_task_path {
    char text[96];
};
struct vs_task_path vs_task_path(struct vs_id task, const char *format, ...) VS_PRINTF(2);
struct vs_id vs_waiter_id(const struct vs_waiter *waiter);
/* Both give "" on failure. */
const char *vs_read_task_file(struct vs_task_path path, char *buffer, size_t size);
const char *vs_read_task_link(struct vs_task_path path, char *buffer, size_t size);
bool vs_read_task_stat(struct vs_id task, struct vs_stat *stat);
bool vs_task_is_alive(struct vs_id task);
/* The number of one of its namespaces, or 0. */
uint64_t vs_task_namespace(struct vs_id task, const char *kind);
/* Whether we are in the first PID namespace. */
bool vs_sees_whole_host(void);
/* Whether it was started from outside our PID namespace, so that it may share what it inherited with the unseen. */
bool vs_has_outside_parent(pid_t pid);
/* Its ID in the PID namespace `depth` levels below ours, or 0; and how deep its own namespace lies. */
pid_t vs_task_id_at(struct vs_id task, int depth);
int vs_task_depth(struct vs_id task);
/* Appends the processes that this thread forked; false if the kernel does not say. */
bool vs_task_children(struct vs_id task, vs_pids *children);
/* Appends the waiter's process, its parent, and the children of their main threads and of the waiter. */
void vs_list_relatives(const struct vs_waiter *waiter, vs_pids *relatives);

/* children.c: those of the waiter's whole process. */
const vs_ids *vs_children_of(const struct vs_waiter *waiter);

/* process_scan.c: calls `visit` for every process, those that start meanwhile too, each in a step named "DOING PID".
 * `visit` returns false if it was refused. */
struct vs_process_scan vs_process_scan(struct vs_wait_decoder *decoder, const char *doing,
                                       bool (*visit)(void *context, pid_t pid), void *context);

/* calls.c */
enum vs_timeout_form {
    VS_TIMEOUT_NONE,
    VS_TIMEOUT_ALWAYS,
    VS_TIMEOUT_POINTER,
    VS_TIMEOUT_MS, /* negative for none */
};
typedef struct vs_wait *vs_call_decoder(const struct vs_waiter *waiter, const struct vs_call *call);
struct vs_call {
    const char *names; /* each between blanks */
    enum vs_wait_kind kind;
    vs_call_decoder *decode; /* may be NULL */
    enum vs_timeout_form timeout;
    uint8_t timeout_arg, from_arg, to_arg; /* the last two of a transfer between descriptors */
    bool writes, owned;
};
/* NULL for a call that is not known to wait. */
const struct vs_call *vs_call_named(const char *name);

/* app_locks/table.c: the wait for a program's own lock that a wait in a system call is part of, or NULL. */
struct vs_wait *vs_app_lock_wait(const struct vs_waiter *waiter, const struct vs_wait *native);

/* restart.c: NULL if it cannot be told. */
const char *vs_restarted_call(const struct vs_waiter *waiter);

/* other_wakeups.c: why a wait with owners might yet end without them, or NULL. */
const char *vs_other_wakeup(const struct vs_waiter *waiter, const struct vs_wait *wait);

/* frozen.c: NULL unless the thread is in a frozen cgroup. */
struct vs_wait *vs_frozen_wait(const struct vs_waiter *waiter);
/* Whether neither its wchan nor its cgroup rules that out. */
bool vs_may_be_frozen(const struct vs_waiter *waiter);

/* fd/page_faults.c: NULL unless the thread waits for a userfaultfd. */
struct vs_wait *vs_page_fault_wait(const struct vs_waiter *waiter);

/* The decoders of calls.c's table. */
vs_call_decoder vs_decode_futex, vs_decode_semop;
vs_call_decoder vs_decode_stream_call, vs_decode_connect, vs_decode_socketcall;
vs_call_decoder vs_decode_transfer, vs_decode_vmsplice;
vs_call_decoder vs_decode_file_call, vs_decode_path_call;
vs_call_decoder vs_decode_flock, vs_decode_fcntl;
vs_call_decoder vs_decode_poll, vs_decode_select, vs_decode_epoll;
vs_call_decoder vs_decode_wait4, vs_decode_waitid, vs_decode_vfork;
