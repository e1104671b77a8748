/* Follows findings from look to look. It reads only snapshots and the times that it is given. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/model/snapshot.h"

enum {
    VS_MOST_EPISODES = 256,
    VS_SHORTEST_EPISODE_MS = 100 /* any busy lock has a queue now and then */
};

/* A thread, a process or a task. It serves as a key, so it has no padding. */
struct vs_episode_member {
    struct vs_id id;
    int64_t task;
};
typedef VS_VEC(struct vs_episode_member) vs_episode_members;

struct vs_logged_episode {
    struct vs_episode episode; /* what it points to is on the heap, and from when it had the most victims */
    int64_t seen_ms;
    int64_t stood_ms, longest_stood_ms; /* how long it is known to have stood without a break: now, and at most */

    /* Waiters that wake on a timer have no age. Theirs is the time for which the same threads were seen to wait. */
    vs_episode_members steady_threads, steady_victims;
    int64_t steady_since_ms;
    unsigned steady_looks;
};

struct vs_episode_log {
    int64_t min_age_ms;
    VS_VEC(struct vs_logged_episode) open, closed; /* of the closed, only the longest are kept */
    size_t closed_count;
};

/* Takes the findings of a look, which were made without --min-age. Times count from the start of the run. */
void vs_episode_log_update(struct vs_episode_log *log, const struct vs_snapshot *snapshot, int64_t now_ms);
/* Between looks: the threads with these TIDs had left their waits by `then_ms`. Looks can be so far apart that they
 * would take one stall after another for a single long one. */
void vs_episode_log_depart(struct vs_episode_log *log, const struct vs_index *tids, int64_t then_ms);
/* Whether a finding of the last look would by now be old enough to count, if it still stands. */
bool vs_episode_log_is_due(const struct vs_episode_log *log, int64_t now_ms);
/* Whether a finding of the last look has stood for --min-age, and has its VS_FINDING_BIT in `kinds`. */
bool vs_episode_log_has_stood(const struct vs_episode_log *log, unsigned kinds);
/* Copies the closed episodes and the ages of the open ones into a snapshot. */
void vs_episode_log_publish(const struct vs_episode_log *log, struct vs_snapshot *snapshot);
void vs_episode_log_free(struct vs_episode_log *log);
