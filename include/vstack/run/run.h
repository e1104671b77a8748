/* What is asked of a run, and the plain data that it hands back. */
#pragma once

#include "vstack/model/fleet.h"
#include "vstack/model/profile.h"

enum vs_target_kind {
    VS_TARGET_PID,     /* `pid`, which may turn out to be a thread's ID, and `tid` if one was given */
    VS_TARGET_PIDFILE, /* `text` is the path */
    VS_TARGET_NAME,
    VS_TARGET_FILE, /* a core, or a file that vstack saved; "-" is stdin */
    VS_TARGET_ALL,
};

struct vs_target {
    enum vs_target_kind kind;
    pid_t pid, tid;
    const char *text;
    bool drained; /* it is a core on a pipe, and a worker has begun to read it */
};

enum vs_stop_policy {
    VS_STOP_IF_NEEDED,
    VS_STOP_NEVER,
    VS_STOP_ALL
};

/* How sleeping threads are read. */
enum vs_capture_by {
    VS_CAPTURE_BY_AUTO,
    VS_CAPTURE_BY_PROC,
    VS_CAPTURE_BY_BPF
};

/* What all commands share. */
struct vs_run_options {
    VS_VEC(struct vs_target) targets;
    bool tree;
    int64_t timeout, stop_timeout;
    bool timeout_is_default; /* then it grows with the saved files that there are to read */
    enum vs_stop_policy stop;
    enum vs_capture_by capture;
    size_t depth;
    bool source, debuginfod, debug;
    bool native; /* leave runtimes unread */
    vs_strings debug_dirs;

    /* Dumps. */
    const char *states; /* NULL for all */
    int64_t watch;
    unsigned until;  /* a bit for each kind of finding that ends the watch, */
    int64_t min_age; /* once it has stood this long */
    bool kernel_stacks, args;
    const char *exe, *sysroot;
};

/* What a run leaves: a snapshot, a fleet or a profile, or none and the reasons in `notices`. */
struct vs_result {
    struct vs_arena *arena; /* holds the result itself too */
    struct vs_snapshot *snapshot;
    struct vs_fleet *fleet;
    struct vs_profile *profile;
    bool was_saved;
    bool interrupted; /* by Ctrl-C */
    bool has_key;     /* a saved profile says how it was cut */
    enum vs_key key;
    vs_notices notices;    /* besides those of the snapshot or profile */
    const char *debug_log; /* under -D */
    unsigned stages_done;  /* of the work, counted until one is cut short */
    int64_t memory_left;   /* for the report, in bytes */
    pid_t worker;          /* one that is still to be reaped, or 0 */
};
/* An empty one, in a shared arena. */
struct vs_result *vs_result_new(void);
void vs_result_free(struct vs_result *result);
