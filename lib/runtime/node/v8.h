/*
 * V8's heap as a stack's frames lead into it.
 *
 * The heap is read after the thread has gone on, and the collector moves objects. So nothing is believed of an object
 * before its type is checked, and a frame is named only by a function that owns the very code which the frame runs.
 */
#pragma once

#include "runtime/reader.h"
#include "vstack/base/index.h"

/* What differs between versions. Fields are offsets from the start of an object. */
struct vs_v8_layout {
    struct {
        int shared, script, scope_info, bytecode, code, instructions, byte_array, trusted_byte_array;
    } type;
    struct {
        int builtin_exit, callback_exit;
    } frame_type;
    int function_shared;
    int shared_name, shared_script;
    int scope_first_variable; /* counts slots */
    int bytecode_start, bytecode_positions;
    int code_data, code_flags, code_size;
    int safepoint_count; /* in the header of Maglev's table */
    int baseline_kind;
    int deopt_literals, deopt_shared, deopt_inlinings; /* count items */
};
/* Returns NULL, or why this V8 cannot be read. `node_version` may be NULL. */
const char *vs_v8_layout_read(const struct vs_module *module, const char *node_version, struct vs_v8_layout *layout);

/* Where the lines of one script begin. Empty if its source cannot be read. */
typedef VS_VEC(uint32_t) vs_v8_lines;

enum vs_v8_memory {
    VS_V8_DATA,
    VS_V8_MODULE,
    VS_V8_GENERATED
};

struct vs_v8 {
    const struct vs_runtime_context *context;
    struct vs_v8_layout layout;
    struct vs_memory memory;
    enum vs_v8_memory (*kind_of)(const struct vs_v8 *v8, uint64_t address);
    size_t reads_left; /* for the stack in hand */

    struct vs_index script_numbers;
    VS_VEC(vs_v8_lines) scripts;
    size_t source_read; /* characters, of all scripts */

    /* Places in code that were named since `named_at`. */
    struct vs_index place_numbers;
    VS_VEC(const struct vs_location *) places;
    int64_t named_at;

    /* The function that each bytecode array was last seen to belong to. */
    struct vs_index bytecode_numbers;
    VS_VEC(uint64_t) owners;
};

/* heap.c. Objects go by their tagged addresses. What cannot be read gives 0, which is no object. */
enum {
    VS_V8_WORD = 8,
    VS_V8_ARRAY_LENGTH = 8,
    VS_V8_ARRAY_ITEMS = 16,
    VS_V8_NO_TYPE = -1
};
static inline bool vs_v8_is_object(uint64_t word)
{
    return (word & 7) == 1;
}
/* A small integer lies in the upper half of its word. */
static inline int32_t vs_v8_smi(uint64_t word)
{
    return (int32_t)(word >> 32);
}
bool vs_v8_read(struct vs_v8 *v8, uint64_t address, void *buffer, size_t size);
uint64_t vs_v8_field(struct vs_v8 *v8, uint64_t object, int64_t offset);
int vs_v8_type(struct vs_v8 *v8, uint64_t object);
uint64_t vs_v8_item(struct vs_v8 *v8, uint64_t array, int index);
/* A copy of a byte array's contents on the heap, or NULL. */
uint8_t *vs_v8_bytes(struct vs_v8 *v8, uint64_t array, size_t *size);
/* 0 for what is no string. */
size_t vs_v8_string_length(struct vs_v8 *v8, uint64_t string);
bool vs_v8_characters(struct vs_v8 *v8, uint64_t string, size_t from, size_t count, uint16_t *characters);
/* As UTF-8 on the heap; NULL if it is empty or no string. */
char *vs_v8_text(struct vs_v8 *v8, uint64_t string);

/* source.c */
enum {
    VS_V8_UNKNOWN = -1
};
struct vs_v8_position {
    int32_t character; /* in the script, or VS_V8_UNKNOWN */
    int32_t inlining;  /* which of the code's inlined calls it is in, or VS_V8_UNKNOWN for none */
};
#define VS_V8_NOWHERE ((struct vs_v8_position){VS_V8_UNKNOWN, VS_V8_UNKNOWN})
struct vs_v8_position vs_v8_position_unpack(uint64_t packed);
/* What a table of source positions says of an offset in its code. */
struct vs_v8_position vs_v8_position_find(struct vs_bytes table, int64_t offset);
/* Counts from 1; 0 if unknown. */
uint32_t vs_v8_line(struct vs_v8 *v8, uint64_t script, int32_t character);

/* maglev.c. Of the call that returns to this offset in an InstructionStream, whose machine code stops at `end`. */
struct vs_v8_position vs_v8_maglev_position(struct vs_v8 *v8, uint64_t instructions, uint64_t end,
                                            uint64_t return_offset);

/* function.c. The location of a SharedFunctionInfo at a character, or NULL. `links` has `inlined` and `inner`. */
const struct vs_location *vs_v8_function_location(struct vs_v8 *v8, uint64_t shared, int32_t character,
                                                  struct vs_location links);

/* code.c. These give NULL for what they cannot name. */
/* `offset` is in the bytecode, or VS_V8_UNKNOWN. */
const struct vs_location *vs_v8_bytecode_location(struct vs_v8 *v8, uint64_t shared, uint64_t bytecode, int64_t offset);
/* The SharedFunctionInfo that has this bytecode, if it is among the candidates or was found before; else 0. */
uint64_t vs_v8_bytecode_owner(struct vs_v8 *v8, uint64_t bytecode, const uint64_t *candidates, size_t count);
/* What a frame is known to be waiting for. V8 keeps track of a frame's position only at calls. */
enum vs_v8_callee {
    VS_V8_CALLS_NOTHING, /* it was interrupted */
    VS_V8_CALLS_STUB,    /* a piece of V8's own machine code */
    VS_V8_CALLS_RUNTIME, /* V8's C++, which optimised code also calls from between its positions */
    VS_V8_CALLS_FUNCTION
};
/* Of a frame in generated code. */
const struct vs_location *vs_v8_code_location(struct vs_v8 *v8, uint64_t pc, enum vs_v8_callee callee);

/* frames.c. Puts the JavaScript functions into a finished native walk. */
void vs_v8_add_frames(struct vs_v8 *v8, const struct vs_runtime_thread *thread, struct vs_walk *walk);
/* Frees what the reader has remembered. */
void vs_v8_destroy(struct vs_v8 *v8);
