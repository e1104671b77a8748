/* Follows every branch of some code without running it, and keeps track of the stack pointer on the way. */
#pragma once

#include "code.h"

/* The state before one instruction. Offsets count from what `base` held where the search began. */
struct vs_code_path {
    uint64_t pc;
    int8_t base;     /* sp, until the path takes sp from a frame pointer that it did not set itself */
    bool sp_unknown; /* `sp` is then the most that it can be */
    bool fp_set;
    bool fp_lost; /* it was set from an unknown sp */
    bool past_call;
    int64_t sp, fp;
    int64_t call_sp;  /* the highest sp at any call that it has passed */
    int64_t prepared; /* see VS_STACK_PREPARE; 0 if unknown */
    uint32_t loaded;  /* the registers that it has read from the stack, and where */
    int32_t loaded_from[VS_MAX_REGISTERS];
};

struct vs_flow_search {
    struct vs_code *code;
    struct vs_extent bounds; /* all zero for none */
    bool from_call;          /* it starts at a return address */
    /* Called once for each instruction, those reached without passing a call first. True ends the search. */
    bool (*visit)(void *context, const struct vs_code_path *path, const struct vs_instruction *instruction);
    void *context;

    bool gaps;      /* some code was out of reach: behind an indirect jump, unreadable or too much */
    bool irregular; /* the depth of the stack depends on the run */
};

/* Returns whether `visit` ended it. */
bool vs_follow_control_flow(struct vs_flow_search *flow, uint64_t start);
/* A return address counts as reached with its call, which may be the function's last instruction. */
bool vs_path_arrives(uint64_t pc, const struct vs_code_path *path, const struct vs_instruction *instruction);
