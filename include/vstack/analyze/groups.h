/* Threads that are alike, within one dump and between two. All of it takes time in proportion to the frames. */
#pragma once

#include "vstack/model/snapshot.h"

struct vs_thread_ref {
    const struct vs_process *process;
    const struct vs_thread *thread;
};
typedef VS_VEC(struct vs_thread_ref) vs_thread_refs;
struct vs_id vs_thread_ref_id(const struct vs_thread_ref *member);

/* Finds the threads of a snapshot by ID. */
struct vs_thread_index {
    vs_thread_refs members; /* by ID; each process comes before its threads, as a member without a thread */
};
struct vs_thread_index vs_thread_index_of(const struct vs_snapshot *snapshot);
/* NULL if the snapshot has no such thread or process. */
const struct vs_thread_ref *vs_thread_index_find(const struct vs_thread_index *thread_index, struct vs_id id);
/* For each member, whether a wait names it as an owner or a suspect. */
bool *vs_thread_index_awaited(struct vs_arena *arena, const struct vs_thread_index *thread_index);
void vs_thread_index_free(struct vs_thread_index *thread_index);

/* Why a thread is of interest, most pressing first. */
enum vs_role {
    VS_ROLE_FATAL,   /* it took the signal that made a core */
    VS_ROLE_CULPRIT, /* among the `threads` of a finding */
    VS_ROLE_SUSPECT, /* of holding a lock; it shares its group with nobody */
    VS_ROLE_VICTIM,
    VS_ROLE_ACTIVE, /* running, stuck or stopped */
    VS_ROLE_OTHER,
};

/* What orders the threads that no finding names. It is no verdict. */
enum vs_urgency {
    VS_URGENCY_NONE,
    VS_URGENCY_MAIN_BLOCKS, /* a main thread sleeps, or waits on one file, pipe or socket */
    VS_URGENCY_HIGH,        /* busy, uninterruptible or held up */
};

/* Threads of one program with the same stacks, state, role and kind of wait. */
struct vs_group {
    enum vs_role role;
    size_t rank; /* within a role: of the finding that names them, else of the first one's process */
    enum vs_urgency urgency;
    bool has_main; /* a main thread is among them */
    vs_thread_refs members;
    /* The members once more, parted by what exactly they wait for, largest part first. */
    VS_VEC(vs_thread_refs) parts;
};
typedef VS_VEC(struct vs_group) vs_groups;

/* Whether it waits for a lock, for room to write or for a server's answer, which is no way to wait for work. */
bool vs_thread_is_held_up(const struct vs_thread *thread);

/* Most pressing first, in `arena`. Unless `merge` is set, each thread is a group of its own. */
vs_groups vs_group_threads(struct vs_arena *arena, const struct vs_snapshot *snapshot, bool merge);

/* Whether a frame is in the C library or a language's runtime, which all programs' waits look alike in. */
bool vs_is_library_frame(const struct vs_frame *frame);
/* The name of its function, less what differs from run to run: a JVM numbers the classes that it generates. The caller
 * frees it. NULL if there is no name. */
char *vs_stable_function(const struct vs_location *location);
/* How many of the innermost frames only carry out the call into the C library or the runtime that the program made.
 * None if the program has no frame, or if a signal handler's frames would be among them. */
size_t vs_frames_below_call(const struct vs_frames *frames);
/* How many frames a whole stack has without the outermost, by which every thread starts. It is more than the above. */
size_t vs_frames_above_start(const struct vs_frames *frames);
/* How many frames the native unwinder reaches by itself: it cannot follow Go back from a call of C. */
size_t vs_native_depth(const struct vs_frames *frames);
/* The innermost frame that is the program's own rather than its runtime's; failing that the innermost, or NULL. */
const struct vs_frame *vs_first_app_frame(const struct vs_thread *thread);

enum vs_move {
    VS_MOVE_SAME,
    VS_MOVE_MOVED,
    VS_MOVE_NEW,
    VS_MOVE_GONE
};
extern const char *const vs_move_names[];

/* Whether a thread ran at all between two dumps. */
enum vs_ran {
    VS_RAN_UNKNOWN,
    VS_RAN_NO,
    VS_RAN_YES
};

struct vs_thread_change {
    enum vs_move move;
    const struct vs_process *process;
    const struct vs_thread *before, *after; /* one is NULL if the thread is new or gone */
    bool blind;                             /* a dump lacks its stack, so only its state and its wait were compared */
    enum vs_ran ran;
};

struct vs_snapshot_diff {
    int64_t elapsed_s; /* negative if `after` is the older */
    bool has_elapsed;
    VS_VEC(struct vs_thread_change) threads; /* those of `after` in order, then those that are gone */
};
struct vs_snapshot_diff vs_compare_snapshots(struct vs_arena *arena, const struct vs_snapshot *before,
                                             const struct vs_snapshot *after);
