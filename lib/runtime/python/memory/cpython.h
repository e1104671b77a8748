/*
 * CPython's state, from nothing but its memory. Objects are known by their addresses.
 *
 * Any pointer may be stale or made up. What cannot be read is 0, which no function takes for an object, so that only
 * the end of a chain of reads needs a check. Every walk is bounded.
 */
#pragma once

#include "layout.h"
#include "vstack/base/index.h"
#include "vstack/capture/capture.h"

enum {
    VS_PY_WORD = 8,
    VS_PY_MOST_THREADS = 1 << 16,
    VS_PY_MOST_FRAMES = 1 << 16
};

struct vs_py {
    struct vs_memory memory;
    uint64_t runtime; /* _PyRuntime */
    int minor;
    bool free_threaded;
    struct vs_py_layout at;
    struct vs_py_cache *cache;
    /* Reads that are left, as bounds alone would multiply where walks nest. With none left, all reads fail. */
    int64_t effort_left;
};
typedef VS_VEC(uint64_t) vs_py_objects;

/* interpreter.c */
/* `version` is as PY_VERSION_HEX. False if its layout is not known. */
bool vs_py_open(struct vs_py *py, struct vs_memory memory, uint64_t runtime, uint32_t version);
/* The version in the interpreter's own table; 0 if it has none. */
uint32_t vs_py_published_version(const struct vs_memory *memory, uint64_t runtime);
void vs_py_close(struct vs_py *py);
/* Reads are cached. This begins a new look at the memory, with effort to spend. */
void vs_py_forget(struct vs_py *py);
bool vs_py_read(struct vs_py *py, uint64_t address, void *buffer, size_t size);
/* A member of a struct, or 0 if that is at 0. */
uint64_t vs_py_word(struct vs_py *py, uint64_t base, int64_t offset);
int32_t vs_py_int(struct vs_py *py, uint64_t base, int64_t offset);
int8_t vs_py_byte(struct vs_py *py, uint64_t base, int64_t offset);
/* A reference in a frame, without the tags that it has from 3.14. */
uint64_t vs_py_reference(struct vs_py *py, uint64_t base, int64_t offset);
bool vs_py_string_is(struct vs_py *py, uint64_t address, const char *text);

/* objects.c */
enum vs_py_type_flag {
    VS_PY_INLINE_VALUES = 1 << 2,
    VS_PY_MANAGED_DICT = 1 << 4,
    VS_PY_INT = 1 << 24,
    VS_PY_TUPLE = 1 << 26,
    VS_PY_BYTES = 1 << 27,
    VS_PY_STR = 1 << 28,
    VS_PY_DICT = 1 << 29,
};
uint64_t vs_py_type(struct vs_py *py, uint64_t object);
bool vs_py_has_flag(struct vs_py *py, uint64_t object, enum vs_py_type_flag flag);
bool vs_py_is(struct vs_py *py, uint64_t object, const char *type_name);
/* Of an object whose size varies. */
uint64_t vs_py_size(struct vs_py *py, uint64_t object);
/* A word of a type's own members, counted from 0. */
uint64_t vs_py_member(struct vs_py *py, uint64_t object, int index);
/* A str as UTF-8, cut to fit; empty if it is none. */
struct vs_py_text {
    char text[1024];
};
bool vs_py_text(struct vs_py *py, uint64_t object, struct vs_py_text *text);
bool vs_py_text_is(struct vs_py *py, uint64_t object, const char *ascii);
/* An int above zero that fits; else 0. */
uint64_t vs_py_number(struct vs_py *py, uint64_t object);

/* dicts.c */
struct vs_py_items {
    uint64_t key, value; /* after vs_py_next_item */
    uint64_t entries, values, stride, count, next;
};
struct vs_py_items vs_py_dict_items(struct vs_py *py, uint64_t dict);
/* Those in the dictionary of an instance or a module, also if that has not been made yet. */
struct vs_py_items vs_py_attributes(struct vs_py *py, uint64_t object);
bool vs_py_next_item(struct vs_py *py, struct vs_py_items *items);
uint64_t vs_py_attribute(struct vs_py *py, uint64_t object, const char *name);
uint64_t vs_py_module(struct vs_py *py, uint64_t interpreter, const char *name);
/* Appends the members of a set, or the living ones of a WeakSet. */
void vs_py_set_members(struct vs_py *py, uint64_t set, vs_py_objects *members);

/* threads.c */
struct vs_py_thread {
    uint64_t state, interpreter;
    uint64_t ident; /* its pthread_t */
};
typedef VS_VEC(struct vs_py_thread) vs_py_threads;
void vs_py_list_interpreters(struct vs_py *py, vs_py_objects *interpreters);
/* Appends the thread states of all interpreters. The oldest comes last. */
void vs_py_list_threads(struct vs_py *py, vs_py_threads *threads);
uint64_t vs_py_gil(struct vs_py *py, uint64_t interpreter);
/* The thread state that has the GIL, or 0. */
uint64_t vs_py_gil_holder(struct vs_py *py, uint64_t gil);
/* Whether it may run Python code just now. */
bool vs_py_is_attached(struct vs_py *py, const struct vs_py_thread *thread);

/* What the module threading knows of a thread. */
struct vs_py_thread_object {
    uint64_t ident, name;
    uint64_t end; /* what a join waits on: a Lock, or from 3.13 a ThreadHandle */
};
typedef VS_VEC(struct vs_py_thread_object) vs_py_thread_objects;
void vs_py_list_thread_objects(struct vs_py *py, vs_py_thread_objects *objects);

/* frames.c */
struct vs_py_frame {
    uint64_t address, code;
    uint64_t position; /* to 3.10 an offset into the bytecode, later an address */
    uint64_t anchor;   /* on the native stack, in the call of the evaluator that runs it; 0 before 3.10 */
};
typedef VS_VEC(struct vs_py_frame) vs_py_frames;
struct vs_py_frame vs_py_frame_at(struct vs_py *py, uint64_t address);
bool vs_py_has_frames(struct vs_py *py, uint64_t thread_state);
/* Replaces `frames` with the innermost `most` of a thread. */
void vs_py_read_frames(struct vs_py *py, uint64_t thread_state, size_t most, vs_py_frames *frames);
/* The same for a thread that runs meanwhile. It gives only outer frames if the inner ones will not hold still. */
void vs_py_read_moving_frames(struct vs_py *py, uint64_t thread_state, size_t most, vs_py_frames *frames);
/* Where a frame's value stack begins, after its variables. */
uint64_t vs_py_value_stack(struct vs_py *py, const struct vs_py_frame *frame);

/* code.c */
struct vs_py_place {
    struct vs_py_text function, file;
    uint32_t line; /* or 0 */
    bool started;  /* else it is still being set up, or is a shim that Python hides too */
};
/* False if `code` is no code object. */
bool vs_py_place(struct vs_py *py, uint64_t code, uint64_t position, struct vs_py_place *place);
/* The line of the instruction at a byte offset, by the table of this version; 0 if it has none. */
uint32_t vs_py_line(int minor, struct vs_bytes table, int64_t first_line, int64_t offset);
/* How many values of a frame's stack belong to the `with` and `try` statements that it is inside. Those are sure to be
 * alive, whereas the top of the stack is not recorded while a frame runs. */
int64_t vs_py_guarded_depth(struct vs_py *py, const struct vs_py_frame *frame);

/* tasks.c */
struct vs_py_task {
    uint64_t address;
    uint64_t name;      /* a str, or the number of a default name */
    uint64_t coroutine; /* may be of a type that cannot be read, such as Cython's */
    bool waits, runs;
};
typedef VS_VEC(struct vs_py_task) vs_py_tasks;
/* Appends asyncio's unfinished tasks. `published` is the table of offsets in _asyncio, which is needed from 3.14. */
void vs_py_list_tasks(struct vs_py *py, struct vs_bytes published, vs_py_tasks *tasks);
/* Replaces `frames` with a coroutine's chain of awaits, innermost first. One that runs has only its own frame. */
void vs_py_read_awaits(struct vs_py *py, uint64_t coroutine, size_t most, vs_py_frames *frames);

/* locks.c */
enum vs_py_lock_kind {
    VS_PY_NO_LOCK,
    VS_PY_LOCK,
    VS_PY_RLOCK,
    VS_PY_SIMPLE_QUEUE
};
enum vs_py_lock_kind vs_py_lock_kind(struct vs_py *py, uint64_t object);
/* The ident of the thread that has an RLock, or 0. */
uint64_t vs_py_rlock_owner(struct vs_py *py, uint64_t rlock);
/* What a thread that sleeps on this semaphore is parked on, from 3.13: mostly a byte inside an object. Else 0. */
uint64_t vs_py_parked_on(struct vs_py *py, uint64_t semaphore);
/* The lock object that this semaphore belongs to, if a word of the waiter's stack points at it. */
uint64_t vs_py_lock_of_semaphore(struct vs_py *py, uint64_t semaphore, uint64_t stack, size_t size);

/* mentions.c. A Lock records no owner, but its holder's frames mostly tell of it. */
enum vs_py_evidence {
    VS_PY_IN_WITH,     /* it is in a `with` on the lock */
    VS_PY_IN_VARIABLE, /* the lock is a local variable, or a global or an attribute of self that the code names */
    VS_PY_EVIDENCES
};
struct vs_py_mention {
    uint64_t lock;
    enum vs_py_evidence evidence;
};
typedef VS_VEC(struct vs_py_mention) vs_py_mentions;
/* Appends the Locks that a frame tells of. */
void vs_py_find_mentions(struct vs_py *py, const struct vs_py_frame *frame, vs_py_mentions *mentions);
