/* CPython's reader. The folder memory reads the interpreter; the files here tie that to threads and native frames. */
#pragma once

#include "runtime/python/memory/cpython.h"
#include "runtime/reader.h"

/* The anchor of a frame whose place on the native stack is not known yet. */
#define VS_PYTHON_UNPLACED UINT64_MAX

struct vs_python {
    struct vs_py py;
    const struct vs_runtime_context *context;
    const struct vs_loaded_module *loaded; /* the interpreter's module */
    bool is_embedded;                      /* that holds another program's code too */

    /* states.c */
    vs_py_threads states; /* by ident */
    uint64_t oldest_ident;
    int64_t next_listing;
    struct vs_index tids;
    vs_py_threads found; /* by the number of a tid */

    /* frames.c */
    vs_py_frames frames;
    bool was_attached; /* the thread whose frames were last read as it ran */
    struct vs_index places;
    VS_VEC(struct vs_python_place {
        const struct vs_location *location;
        bool started;
        int64_t checked;
    })
    known_places;

    /* placement.c */
    uint64_t evaluator, evaluator_frame_size;

    struct vs_python_look *look; /* waits.c; NULL until a wait is decoded */
};

/* detect.c */
void *vs_python_detect(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded,
                       const char **version);

/* states.c */
void vs_python_list_states(struct vs_python *python);
/* Finds a thread's state, and remembers it. NULL if it has none. */
const struct vs_py_thread *vs_python_find_state(struct vs_python *python, const struct vs_runtime_thread *thread);
/* The one that was found when the thread's frames were read; all zero if none was. */
struct vs_py_thread vs_python_state_of(struct vs_python *python, pid_t tid);
bool vs_python_has_ident(const struct vs_python *python, uint64_t ident);
uint64_t vs_python_ident_of(struct vs_python *python, const struct vs_thread *thread);

/* frames.c */
void vs_python_read_frames(void *state, const struct vs_runtime_thread *thread, vs_runtime_frames *frames);
const struct vs_location *vs_python_name_frame(void *state, const struct vs_runtime_frame *frame);
/* The location is NULL if `code` is no code object. */
struct vs_python_place vs_python_place(struct vs_python *python, uint64_t code, uint64_t position);

/* placement.c */
bool vs_python_place_frames(void *state, struct vs_runtime_walk *walk);
void vs_python_mark_frames(void *state, struct vs_frames frames);
/* Does better than that, once frames have their functions. */
void vs_python_mark_by_name(const struct vs_python *python, struct vs_frames frames);

/* tasks.c */
void vs_python_list_tasks(void *state, struct vs_process *process);
const char *vs_python_name_tasks(void *state);

/* suspects.c */
struct vs_python_mentions {
    bool read;
    struct vs_index locks;
    VS_VEC(struct vs_python_candidates *) candidates; /* by the number of a lock */
};
/* `awaited` has the lock that each thread of the process waits for, or 0. */
vs_suspects vs_python_suspects(struct vs_python *python, struct vs_python_mentions *mentions,
                               const struct vs_process *process, const uint64_t *awaited, uint64_t lock);
void vs_python_mentions_free(struct vs_python_mentions *mentions);

/* waits.c */
void vs_python_refresh(void *state);
struct vs_wait *vs_python_decode_wait(void *state, const struct vs_process *process, const struct vs_thread *thread);
