/* DWARF location expressions, in a form that refers to nothing else in the debug info, and their evaluation. */
#pragma once

#include "vstack/module/module.h"

/* The type of a number on an expression's stack. A size of 0 is DWARF's generic type: a word without a sign. */
struct vs_number_type {
    uint8_t size;
    bool is_signed;
};

/* Of the operations that do the same, only the most general occurs: DW_OP_constu, regx, bregx and deref_size. */
struct vs_operation {
    uint8_t atom;
    struct vs_number_type type; /* of what it loads or converts */
    uint64_t number;            /* a constant, a size, a register, or the index that a branch goes to */
    uint64_t offset;            /* from a register or the frame base */
    const uint8_t *bytes;       /* of DW_OP_implicit_value: `number` of them */
};

/* An empty one has no value. */
struct vs_operations {
    const struct vs_operation *items;
    size_t count;
};

/* All that an expression can ask of a frame. What is not known here makes it fail. */
struct vs_frame_state {
    const struct vs_arch *arch;
    const struct vs_memory *memory;
    struct vs_regs regs;
    uint64_t bias;
    uint64_t cfa, frame_base; /* 0 if unknown */
    /* What a register held when the function was entered. May be NULL. */
    bool (*entry_value)(const struct vs_frame_state *frame, uint64_t number, uint64_t *value, int *steps_left);
};

enum {
    VS_MOST_PIECES = 16,
    VS_MOST_STEPS = 1024 /* for one value, with all that it asks of the callers */
};

/* Where a value is, from its first byte on. */
struct vs_value_location {
    struct vs_value_piece {
        enum {
            VS_PIECE_UNKNOWN,
            VS_PIECE_MEMORY, /* at the address `number` */
            VS_PIECE_NUMBER,
            VS_PIECE_BYTES
        } kind;
        uint64_t number;
        const uint8_t *bytes;
        uint64_t size, held; /* of the piece, and of the bytes that are known at its start */
    } pieces[VS_MOST_PIECES];
    size_t count;
};

/* A location that cannot be worked out has no pieces, or unknown ones. */
void vs_locate(struct vs_operations expression, const struct vs_frame_state *frame, struct vs_value_location *location);
struct vs_value_location vs_location_in_memory(uint64_t address);
/* False unless all these bytes of the value are known. */
bool vs_location_read(const struct vs_value_location *location, const struct vs_memory *memory, uint64_t offset,
                      void *buffer, size_t size);
/* The result of an expression that gives a number, or the contents of the register that it names. */
bool vs_evaluate(struct vs_operations expression, const struct vs_frame_state *frame, uint64_t *value, int *steps_left);
