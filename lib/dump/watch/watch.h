/* --watch and --until: the time before a dump, and what it adds to that dump. */
#pragma once

#include "vstack/dump/engine.h"

struct vs_watch;
/* Takes the first look. Episodes count from `began`. A watch lasts as long as the worker. */
struct vs_watch *vs_watch_new(const struct vs_run_options *options, struct vs_watchdog *watchdog, int64_t began);

/* Keeps looking until it is time to dump. Returns true if that is because a finding of --until has stood long enough,
 * and false at the end, after Ctrl-C, or when no target is left. */
bool vs_watch_wait(struct vs_watch *watch);
/* As vs_select, for the dump. Processes that have exited meanwhile go into its snapshot instead, as last seen. */
void vs_watch_select(struct vs_watch *watch, struct vs_engine *engine, struct vs_selection *selection);
/* Gives the dump's threads their activity, and adds the watch's stops to theirs. */
void vs_watch_describe_threads(struct vs_watch *watch, struct vs_snapshot *snapshot);
/* Gives a dump whose waits are traced its episodes. Returns whether it shows a finding of --until. */
bool vs_watch_conclude(struct vs_watch *watch, struct vs_snapshot *snapshot);
/* The dump came too late and will be dropped. Takes over its count of stops, so that vs_watch_wait can go on. */
void vs_watch_resume(struct vs_watch *watch, const struct vs_snapshot *missed);
