/* Finds the functions that are counted, and keeps probes on them in every target. */
#pragma once

#include "profiler/profiler.h"

struct vs_probed_function {
    const char *text; /* [MODULE:]NAME, as it was given */
    const char *name; /* as rows show it */
    char *module;     /* or NULL */
    bool found;
    bool is_go, loops; /* see struct vs_return_sites */
    bool is_empty;     /* its first instruction returns */
};

struct vs_probes {
    VS_VEC(struct vs_probed_function) functions; /* a call's label is its index here */
    struct vs_index placed, modules;
    size_t count;           /* of probes in place */
    size_t late;            /* processes that ran for a moment before they had theirs */
    bool unbound;           /* a function jumps to a library that may yet be loaded */
    struct vs_error *error; /* the first */
};

/* A return's label. */
enum {
    VS_RETURN_OF_GO = 1
};

void vs_probes_init(struct vs_probes *probes, struct vs_profiler *profiler);
void vs_probes_destroy(struct vs_probes *probes);
/* Adds the probes that a process lacks. */
void vs_probes_place(struct vs_probes *probes, struct vs_profiler *profiler, struct vs_profiled_process *process);
/* The thread has exited, and so have the probes that hung on it. */
void vs_probes_leave(struct vs_probes *probes, struct vs_profiler *profiler, const struct vs_profiled_thread *thread);
/* The first function that no target has; NULL if all were found. */
struct vs_error *vs_probes_missing(const struct vs_probes *probes);
