/* One HotSpot JVM, and what the parts of its reader share. Any pointer in it may be stale, so a bad read gives 0. */
#pragma once

#include "layout.h"
#include "runtime/reader.h"
#include "vstack/base/index.h"

enum {
    VS_JVM_WORD = 8,
    VS_JVM_LINE_SIZE = 2048,
    VS_JVM_LINES = 509,
    VS_JVM_NAME_SIZE = 1024,
    VS_JVM_MOST_CODE_HEAPS = 8
};
/* The JVM unloads classes and frees compiled code. What was read of them is checked again once it is this old. */
#define VS_JVM_TRUST_TIME (20 * VS_MS)

/* Records by key, in the JVM's `scratch`. */
struct vs_jvm_cache {
    struct vs_index index;
    VS_VEC(void *) records;
};

/* Fields are read a few bytes at a time, and each read of a live process is a system call. So the lines around them are
 * kept, but only for one look. */
struct vs_jvm_lines {
    bool missed; /* one could not be read */
    struct vs_jvm_line {
        uint64_t address;
        int64_t read_at;
        size_t size;
        uint8_t bytes[VS_JVM_LINE_SIZE];
    } items[VS_JVM_LINES];
};

struct vs_code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_bits;
};

/* How the collector in use writes references and headers. */
struct vs_java_heap {
    bool narrow_objects, narrow_classes, compact_headers;
    bool forwards;       /* Shenandoah: the header of an old copy leads to the new one */
    bool shifts_colors;  /* generational ZGC: a reference has its color below the address */
    uint64_t bad_colors; /* ZGC: the address of the mask that tells a reference from before the last relocation */
    uint64_t object_base, class_base;
    unsigned object_shift, class_shift;
};

struct vs_java_thread {
    uint64_t address; /* of its JavaThread */
    uint64_t stack_start, stack_end;
    pid_t tid; /* in the JVM's own PID namespace */
};

/* libjvm's variables that its tables leave out. A stripped one does not show them, and they are 0. */
enum vs_jvm_variable {
    VS_JVM_SAFEPOINT_STATE,
    VS_JVM_OPERATION,
    VS_JVM_VARIABLES
};

struct vs_jvm {
    const struct vs_runtime_context *context;
    const struct vs_loaded_module *libjvm;
    const struct vs_arch *arch;
    struct vs_memory memory, file; /* the second has libjvm's constant data, which a core may lack */
    struct vs_arena *scratch;
    struct vs_jvm_lines *memory_lines;
    uint64_t tables[VS_VM_TABLES];
    int64_t now; /* when this look began */

    /* Known once it has `started`. */
    bool started;
    int64_t next_try;
    const char *missing; /* the entry of its tables for want of which it cannot be read */
    struct vs_vm_layout vm;
    unsigned version; /* 8, 11, ... */
    uint64_t interpreter_start, interpreter_end, call_stub_return;
    struct vs_code_heap code_heaps[VS_JVM_MOST_CODE_HEAPS];
    size_t code_heap_count;
    struct vs_java_heap heap;

    struct vs_jvm_cache methods, lines, sites, fields;
    VS_VEC(struct vs_java_thread) threads; /* by the address of their stacks */
    int64_t threads_read_at;
    struct vs_jvm_cache tids;           /* our IDs for the threads that were captured */
    bool shares_tids;                   /* they are the JVM's own too */
    struct vs_jvm_cache monitor_owners; /* at one look */
    struct vs_wait *safepoint;          /* likewise; NULL until it is asked for */
    struct vs_process *process;         /* once it has been described */
    bool has_variables;
    uint64_t variables[VS_JVM_VARIABLES];

    bool met_stale_reference; /* since this was last cleared */
};

/* read.c */
bool vs_jvm_read(const struct vs_jvm *jvm, uint64_t address, void *buffer, size_t size);
uint64_t vs_jvm_number(const struct vs_jvm *jvm, uint64_t address, size_t size);
uint64_t vs_jvm_word(const struct vs_jvm *jvm, uint64_t address);
/* Both give 0 for a field that this build lacks, and the first also for a `structure` of 0. */
uint64_t vs_jvm_get(const struct vs_jvm *jvm, uint64_t structure, struct vs_vm_entry field);
uint64_t vs_jvm_static(const struct vs_jvm *jvm, struct vs_vm_entry field);
struct vs_java_name {
    char text[VS_JVM_NAME_SIZE]; /* "" if unknown */
};
void vs_jvm_constant_name(const struct vs_jvm *jvm, uint64_t pool, uint64_t index, struct vs_java_name *name);
/* As Java spells it: "java.util.Map$Entry". */
void vs_jvm_class_name(const struct vs_jvm *jvm, uint64_t class, struct vs_java_name *name);
/* Says once what is left unread. */
void vs_jvm_note(const struct vs_jvm *jvm, const char *note);
/* The record of a key of two numbers; all zero at first. */
void *vs_jvm_cached(struct vs_jvm *jvm, struct vs_jvm_cache *cache, uint64_t first, uint64_t second, size_t size);
void vs_jvm_cache_clear(struct vs_jvm_cache *cache);

/* Bytes and packed numbers. The caller sets the first two members. */
struct vs_jvm_stream {
    const struct vs_jvm *jvm;
    uint64_t address;
    bool failed;
};
uint8_t vs_jvm_next_byte(struct vs_jvm_stream *stream);
uint32_t vs_jvm_next_number(struct vs_jvm_stream *stream);

/* start.c. Begins a look: a turn in a walk, or a pass over the waits. Returns whether the JVM has come far enough to be
 * read. */
bool vs_jvm_start(struct vs_jvm *jvm);
const char *vs_jvm_version_text(const struct vs_jvm *jvm);
void vs_jvm_destroy(struct vs_jvm *jvm);

/* frames/methods.c */
struct vs_java_method {
    uint64_t address;
    uint64_t code, code_size; /* its bytecode; a native method has none */
    uint64_t pool, name_index;
    bool has_lines;
    const struct vs_location *location; /* without a line */
    int64_t read_at;
};
/* NULL if no Method lies there. */
const struct vs_java_method *vs_java_method_at(struct vs_jvm *jvm, uint64_t address);
/* `index` is that of a bytecode, or VS_UNKNOWN. */
const struct vs_location *vs_java_location(struct vs_jvm *jvm, const struct vs_java_method *method, int64_t index);

/* frames/code_cache.c */
/* An address in generated code, other than the interpreter's. */
struct vs_java_site {
    const struct vs_location *location; /* with the calls that were inlined there */
    bool is_method;                     /* else it is one of the JVM's stubs */
    bool in_prologue;
    bool lacks_scopes;      /* they may yet become readable */
    int64_t frame_size;     /* of the whole frame; 0 for a stub that has none, or one of any size */
    int64_t original_pc_at; /* if the frame was deoptimised: where it keeps its true pc; else VS_UNKNOWN */
    uint64_t blob, compile_id;
    int64_t read_at;
};
bool vs_jvm_owns_code(const struct vs_jvm *jvm, uint64_t pc);
/* NULL if no code lies there. */
const struct vs_java_site *vs_java_site_at(struct vs_jvm *jvm, uint64_t pc, bool is_return);

/* frames/walk.c: see vs_runtime_unwind. */
bool vs_java_unwind(struct vs_jvm *jvm, struct vs_runtime_walk *walk);

/* heap.c. An object is the address at which it lies now, or 0. */
struct vs_java_field {
    const char *class_name, *name;
};
/* The object that a slot outside the heap refers to. */
uint64_t vs_java_root(struct vs_jvm *jvm, uint64_t slot);
uint64_t vs_java_class_of(const struct vs_jvm *jvm, uint64_t object);
/* The class itself or its ancestor of this name, or 0. */
uint64_t vs_java_ancestor(const struct vs_jvm *jvm, uint64_t class, const char *name);
/* These give 0 for an object of a class without the field, whose address must last. */
uint64_t vs_java_field_address(struct vs_jvm *jvm, uint64_t object, const struct vs_java_field *field);
uint64_t vs_java_reference(struct vs_jvm *jvm, uint64_t object, const struct vs_java_field *field);
/* UTF-8 in the report's arena; NULL unless it is a String. */
const char *vs_java_string(struct vs_jvm *jvm, uint64_t object);
/* Whether a collection has stopped all threads, and may be moving objects. */
bool vs_java_is_collecting(const struct vs_jvm *jvm);

/* threads.c */
void vs_java_list_threads(struct vs_jvm *jvm);
/* These give NULL for a thread that is not Java's. The first takes any address in its stack. */
const struct vs_java_thread *vs_java_thread_on(const struct vs_jvm *jvm, uint64_t address);
const struct vs_java_thread *vs_java_thread_of(const struct vs_jvm *jvm, const struct vs_thread *thread);
/* The thread that a java.lang.Thread stands for, or on which a virtual one is mounted. */
const struct vs_java_thread *vs_java_thread_running(struct vs_jvm *jvm, uint64_t object);
/* Our ID for it, or 0. `thread` may be NULL. */
pid_t vs_java_tid(struct vs_jvm *jvm, const struct vs_java_thread *thread);
uint64_t vs_java_thread_object(struct vs_jvm *jvm, const struct vs_java_thread *thread);
/* The same, unless it carries a virtual thread: then that. */
uint64_t vs_java_current_object(struct vs_jvm *jvm, const struct vs_java_thread *thread);
/* Learns our IDs for them, and gives them their names. */
void vs_java_name_threads(struct vs_jvm *jvm, struct vs_process *process);
bool vs_java_has_virtual_threads(struct vs_jvm *jvm);
/* The index of its innermost frame in generated code, or the number of its frames. */
size_t vs_java_native_depth(const struct vs_jvm *jvm, const struct vs_thread *thread);
/* Whether a frame within that depth has a function that begins with one of these, which are ended by NULL. */
bool vs_java_is_in(const struct vs_jvm *jvm, const struct vs_thread *thread, const char *const *prefixes);

/* locks.c and safepoints.c: NULL if the thread has no such wait. */
struct vs_wait *vs_java_lock_wait(struct vs_jvm *jvm, const struct vs_thread *thread);
struct vs_wait *vs_java_vm_wait(struct vs_jvm *jvm, const struct vs_thread *thread);
bool vs_java_is_held_by_vm(const struct vs_jvm *jvm, const struct vs_thread *thread);

/* folding.c: what text leaves out. The first needs only addresses, the second the functions. */
void vs_java_mark_frames(const struct vs_jvm *jvm, struct vs_frames frames);
void vs_java_mark_thread(const struct vs_jvm *jvm, struct vs_thread *thread);
