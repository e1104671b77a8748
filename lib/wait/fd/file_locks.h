/* A row of /proc/locks, or what follows "lock:" in fdinfo. */
#pragma once

#include "vstack/base/base.h"

enum vs_file_lock_family {
    VS_LOCK_FLOCK,
    VS_LOCK_POSIX,
    VS_LOCK_OFD
};

struct vs_file_lock {
    enum vs_file_lock_family family;
    bool exclusive;
    pid_t pid; /* who took it; 0 if not recorded */
    dev_t device;
    uint64_t inode, first, last; /* both ends are in the range */
};

/* False also for a lease, and for a lock that is only being asked for. */
bool vs_file_lock_parse(const char *line, struct vs_file_lock *lock);
/* Whether they exclude each other, given that they are on one file and have different owners. */
bool vs_file_locks_conflict(const struct vs_file_lock *a, const struct vs_file_lock *b);
