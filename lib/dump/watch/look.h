/* A look: a dump without stops or source, which reads again only the threads that have moved since the last. */
#pragma once

#include "targets.h"

/* An engine only gains memory, so it is replaced by a new one from time to time. */
struct vs_looker {
    struct vs_run_options options;
    struct vs_engine engine;
    VS_VEC(struct vs_process_handle *) handles; /* every one that the engine has had */
    size_t first_size;                          /* of its arena after its first look, or 0 */
    bool is_spent;                              /* the next look is to begin with a new engine */
};

void vs_looker_init(struct vs_looker *looker, const struct vs_run_options *options, struct vs_watchdog *watchdog);
/* Returns an engine whose snapshot has the threads as they were last polled, and their waits as they are now.
 * That lasts until the next look. */
struct vs_engine *vs_look(struct vs_looker *looker, struct vs_watched_targets *targets);
/* Whether the last look could read any process. */
bool vs_look_found_targets(const struct vs_looker *looker);
