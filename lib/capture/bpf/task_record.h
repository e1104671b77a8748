/* What the BPF programs of the task iterator write of each thread. Both sides of the kernel's border include this. */
#pragma once

#include <stdint.h>

enum {
    VS_TASK_REGISTER_WORDS = 36 /* as many of struct pt_regs as any architecture's layout refers to */
};

/* Enough to tell whether a thread ran between two looks. */
struct vs_task_status {
    uint64_t switches; /* how often it has left a CPU */
    int32_t tid;       /* in the reader's PID namespace */
    uint32_t state;    /* its letter if it is a user's thread that is asleep or stopped, and off its CPU; else 0 */
};

/* Without a state, only the status means anything. */
struct vs_task_record {
    struct vs_task_status status;
    uint64_t ran_at; /* by the clock of its CPU */
    uint64_t cpu;
    uint64_t robust_list; /* as get_robust_list gives it; 0 if unknown */
    uint64_t registers[VS_TASK_REGISTER_WORDS];
    char name[16];
    char wchan[64]; /* a function, which a blank and its module may follow */
};
