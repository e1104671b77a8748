/* A Go program's memory and code, and the goroutines in it. Nothing here knows of the snapshot. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/module/pclntab.h"

enum {
    VS_GO_WORD = 8,
    VS_GO_LARGEST_G = 1024,
    VS_GO_MOST_GOROUTINES = 1 << 24,
};

/* The fields of the runtime's structs that are read, each a word or less. */
enum vs_go_field {
    VS_G_STACK_LOW,
    VS_G_STACK_HIGH,
    VS_G_M,
    VS_G_SP,
    VS_G_PC,
    VS_G_LINK,
    VS_G_SELF,
    VS_G_SYSCALL_SP,
    VS_G_SYSCALL_PC,
    VS_G_STATUS,
    VS_G_ID,
    VS_G_WAIT_SINCE,
    VS_G_CREATOR,
    VS_G_WAITING,
    VS_G_FIELDS,
    VS_M_THREAD = VS_G_FIELDS,
    VS_M_VDSO_SP,
    VS_M_VDSO_PC,
    VS_SUDOG_CHANNEL,
    VS_SUDOG_NEXT,
    VS_GO_FIELDS
};

struct vs_go_layout {
    uint32_t offsets[VS_GO_FIELDS];
    size_t g_size; /* as much of a g as holds those fields */
};

/* The values of a g's status that matter here. They have never been renumbered. */
enum vs_go_status {
    VS_GO_IDLE = 0,
    VS_GO_RUNNABLE = 1,
    VS_GO_RUNNING = 2,
    VS_GO_SYSCALL = 3,
    VS_GO_WAITING = 4,
    VS_GO_DEAD = 6,
    VS_GO_COPYING_STACK = 8,
    VS_GO_PREEMPTED = 9,
    VS_GO_LEAKED = 10,
    VS_GO_DEAD_EXTRA = 11,
    VS_GO_STATUSES
};

/* The owner sets the first three members and zeroes the rest. */
struct vs_go_program {
    struct vs_memory memory;
    const struct vs_arch *arch;
    const struct vs_loaded_module *loaded; /* the one with the runtime */
    struct vs_address_space *space;        /* where plugins are found; may be NULL */
    struct vs_go_layout layout;
    struct vs_index pc_numbers;
    VS_VEC(struct vs_go_frame) rules; /* by those numbers; `size` is negative outside Go code */
};

/* program.c */
void vs_go_program_destroy(struct vs_go_program *program);
/* Zero if it cannot be read. What a core leaves out is taken from the program's file. */
uint64_t vs_go_word(const struct vs_go_program *program, uint64_t address);
uint64_t vs_go_field(const struct vs_go_program *program, uint64_t object, enum vs_go_field field);
bool vs_go_read(const struct vs_go_program *program, uint64_t address, void *buffer, size_t size);
/* The module whose table covers an address, or the runtime's. */
const struct vs_loaded_module *vs_go_module_of(const struct vs_go_program *program, uint64_t address);
/* These take and give the addresses of the process. */
bool vs_go_rule_at(struct vs_go_program *program, uint64_t address, struct vs_go_frame *rule);
bool vs_go_names_at(const struct vs_go_program *program, uint64_t address, struct vs_go_calls *calls);
struct vs_bytes vs_go_code_of(const struct vs_go_program *program, const struct vs_go_frame *rule);
/* For both, `function` may be NULL. The second adds the packages whose goroutines only serve the runtime. */
bool vs_go_is_runtime_function(const char *function);
bool vs_go_is_service_function(const char *function);
/* "1.22.5", or NULL. */
const char *vs_go_version(const struct vs_module *module, struct vs_arena *arena);

/* layout.c. A stripped program names no variable and no type, but its code refers to them. */
bool vs_go_find_layout(struct vs_go_program *program);
/* The same, given the descriptor of runtime.g. */
bool vs_go_read_layout(struct vs_go_program *program, uint64_t descriptor);
/* The address of allgs, the slice of all goroutines; or 0. */
uint64_t vs_go_find_goroutines(struct vs_go_program *program);

/* goroutine.c */
struct vs_goroutine_frame {
    uint64_t pc;
    uint32_t depth;     /* of its sp below the top of the stack, which stays the same when the stack moves */
    uint32_t is_return; /* no bool, so that frames have no padding and can be a key */
};
typedef VS_VEC(struct vs_goroutine_frame) vs_goroutine_frames;

struct vs_goroutine {
    uint64_t address;
    uint64_t fields[VS_G_FIELDS];
    vs_goroutine_frames frames; /* on the heap; a goroutine that is used again keeps its room */
    enum vs_walk_end end;
    /* The part of the stack that was read last. */
    uint64_t window_start;
    size_t window_size;
    uint8_t window[8192];
};

/* Reads the fields, and forgets the frames. */
bool vs_goroutine_read(const struct vs_go_program *program, uint64_t address, struct vs_goroutine *goroutine);
bool vs_goroutine_exists(const struct vs_goroutine *goroutine);
bool vs_goroutine_stack_holds(const struct vs_goroutine *goroutine, uint64_t address);
/* Walks from where it last left its stack, for the scheduler, the kernel, C or the vDSO. That is stale while it runs.
 */
void vs_goroutine_walk(struct vs_go_program *program, struct vs_goroutine *goroutine, size_t depth);
/* Zero outside the stack. */
uint64_t vs_goroutine_word(const struct vs_go_program *program, struct vs_goroutine *goroutine, uint64_t address);
/* The first argument of a frame's function, if that keeps it across a call. */
uint64_t vs_goroutine_argument(const struct vs_go_program *program, struct vs_goroutine *goroutine, size_t frame);
/* Whether the fields still are what was read, so that the stack has neither run nor moved. */
bool vs_goroutine_is_unchanged(const struct vs_go_program *program, const struct vs_goroutine *goroutine);
