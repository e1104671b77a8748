/* What system calls have to do with files, and how a count by file follows that. */
#pragma once

#include "profiler.h"

enum vs_file_effect {
    VS_FILE_UNCHANGED,
    VS_FILE_OPENS,    /* its result is a descriptor of the file */
    VS_FILE_REPLACES, /* likewise, and its second argument is closed */
    VS_FILE_CONTROLS, /* fcntl, which for some commands opens */
    VS_FILE_ENTERS,   /* the file becomes the working folder */
    VS_FILE_CLOSES,
    VS_FILE_CLOSES_RANGE,
};

struct vs_file_use {
    struct vs_file_operands operands;
    enum vs_file_effect effect;
};

struct vs_file_use vs_file_use(const char *syscall);
/* Whether its first argument alone tells its file. */
bool vs_is_on_descriptor(const char *syscall);

/* The thread begins a call. A path that is among `args` has been told before, in `thread->told_path`. */
void vs_file_call_begin(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const struct vs_file_use *use,
                        const uint64_t *args, int64_t time);
/* Adds `call`, unless it is NULL, to the aggregator with its file. `result` is NULL if it was not seen. */
void vs_file_call_end(struct vs_profiler *profiler, struct vs_profiled_thread *thread, struct vs_event *call,
                      const int64_t *result);
