/* Profiles and counts: observing processes for a while, in a worker. */
#pragma once

#include "vstack/capture/perf.h"
#include "vstack/run/run.h"

struct vs_progress {
    const char *subject; /* "4711 bankd", "12 processes", "the whole host" */
    bool by_dumps;       /* perf events cannot be used */
    int64_t elapsed;
    uint64_t total;
};

struct vs_profiler_request {
    enum vs_profile_kind kind;
    char **program;         /* a command to start, in place of targets; or NULL */
    bool program_to_stderr; /* its output must not mix with the report */
    int64_t duration;       /* 0 for as long as `program` runs */
    unsigned rate_hz;
    vs_cpus cpus; /* empty for all */

    /* Counts. */
    vs_strings syscalls;  /* empty for all */
    vs_strings functions; /* [MODULE:]NAME */
    bool stacks, files;   /* each costs the target or vstack more, so it is recorded only if asked for */

    /* Called in the caller's process: at least once if observation begins, and often while it lasts. */
    void (*progress)(void *context, const struct vs_progress *progress);
    void *context;
};

/* The result has a profile, with its inlined calls expanded, if observation began.
 * With --all or a command, names narrow the targets. */
struct vs_result *vs_run_profiler(const struct vs_run_options *options, const struct vs_profiler_request *request);
