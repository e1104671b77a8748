/* The task iterator's programs, once the kernel has them. */
#pragma once

#include "vstack/capture/iterator.h"

enum vs_task_program {
    VS_TASK_LOOK,    /* writes a struct vs_task_record for each thread */
    VS_TASK_RECHECK, /* writes a struct vs_task_status */
    VS_TASK_PROGRAMS
};

/* A descriptor whose reads run the program for the threads of `pid`, or only for `tid` unless that is 0; or -errno. */
int vs_task_program_open(const struct vs_task_programs *programs, enum vs_task_program program, pid_t pid, pid_t tid);
