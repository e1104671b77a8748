/* Programs' own locks, known by the frames of their waiters. Another program is another row. */
#include "app_locks.h"

#include <inttypes.h>

#define IN(kind) (UINT64_C(1) << VS_WAIT_##kind)
#define IN_FUTEX (IN(FUTEX) | IN(MUTEX) | IN(RWLOCK))

#define ASK_POSTGRES "ask the server: SELECT pid, state, query, pg_blocking_pids(pid) FROM pg_stat_activity"
#define ASK_MARIADB "ask the server: SELECT * FROM information_schema.processlist; the holder may be in state Sleep"
#define ASK_INNODB "ask the server for its oldest transaction: SELECT * FROM information_schema.innodb_trx"

/* The first row that fits decides. Each function is exported, or else a further row does without it. */
static const struct vs_app_lock app_locks[] = {
    {IN(POLL) | IN(SEMAPHORE), "ProcSleep", .kind = VS_WAIT_LOCK, "PostgreSQL", ASK_POSTGRES, vs_identify_postgres_lock,
     vs_find_postgres_suspects},
    {IN(SEMAPHORE) | IN(FUTEX), "PGSemaphoreLock", .caller = "LWLock", VS_WAIT_LOCK, "PostgreSQL lightweight",
     .identify = vs_identify_postgres_lwlock, vs_find_postgres_lwlock_suspects},

    /* MariaDB and MySQL. */
    {IN(CONDVAR), "MDL_context::acquire_lock", .kind = VS_WAIT_LOCK, "metadata", ASK_MARIADB, vs_identify_metadata_lock,
     vs_find_metadata_suspects},
    {IN(CONDVAR), "TABLE_SHARE::wait_for_old_version", .kind = VS_WAIT_LOCK, "table flush", ASK_MARIADB},
    {IN(CONDVAR), "thr_multi_lock", .kind = VS_WAIT_LOCK, "table", ASK_MARIADB},
    {IN(CONDVAR), "lock_wait_suspend_thread", .kind = VS_WAIT_LOCK, "InnoDB row", ASK_INNODB},
    {IN(CONDVAR), "lock_wait(que_thr_t", .kind = VS_WAIT_LOCK, "InnoDB row", ASK_INNODB, vs_identify_innodb_lock,
     vs_find_innodb_suspects},
    {IN(CONDVAR), .find_frame = vs_find_innodb_frame, .kind = VS_WAIT_LOCK, "InnoDB row", ASK_INNODB,
     vs_identify_innodb_lock, vs_find_innodb_suspects},

    {IN(MUTEX) | IN(SEMAPHORE) | IN(FILE_LOCK), .find_frame = vs_find_apache_accept_frame,
     .identify = vs_identify_accept_mutex},

    /* Rust. */
    {IN_FUTEX, "RawMutex", .kind = VS_WAIT_MUTEX, .identify = vs_identify_parking_lot},
    {IN_FUTEX, "RawRwLock", .kind = VS_WAIT_RWLOCK, .identify = vs_identify_parking_lot},
    {IN_FUTEX, "::lock_contended", .kind = VS_WAIT_MUTEX, .identify = vs_identify_futex_word},
    {IN_FUTEX, "::read_contended", .kind = VS_WAIT_RWLOCK, .identify = vs_identify_futex_word},
    {IN_FUTEX, "::write_contended", .kind = VS_WAIT_RWLOCK, .identify = vs_identify_rust_writer},
    {IN(FUTEX), .find_frame = vs_find_stripped_rust_frame, .identify = vs_identify_stripped_rust},

    {IN(FUTEX), "::Mutex::LockSlowLoop", .kind = VS_WAIT_MUTEX, "Abseil", .identify = vs_identify_abseil},
    {IN(FUTEX), .find_frame = vs_find_stripped_musl_frame, .kind = VS_WAIT_MUTEX, .identify = vs_identify_musl_mutex},
    {IN(CONDVAR), .find_frame = vs_find_condvar_lock_frame, .kind = VS_WAIT_LOCK, .identify = vs_identify_condvar_lock},
};

struct fit {
    const struct vs_app_lock *row;
    size_t frame;
};

static struct fit search_rows(const struct vs_waiter *waiter, enum vs_wait_kind native)
{
    for (const struct vs_app_lock *row = app_locks; row < app_locks + VS_COUNT(app_locks); row++) {
        if (!(row->native_kinds & UINT64_C(1) << native))
            continue;
        int frame =
            row->function ? vs_find_frame(waiter->thread, 0, VS_LOCK_REACH, row->function) : row->find_frame(waiter);
        if (frame >= 0 && row->caller)
            frame = vs_find_frame(waiter->thread, (size_t)frame, VS_LOCK_REACH, row->caller);
        if (frame >= 0)
            return (struct fit){row, (size_t)frame};
    }
    return (struct fit){0};
}

/* Threads that sleep in one place fit one row, which is looked for once. */
static struct fit *fit_of(const struct vs_waiter *waiter, bool *fresh)
{
    const struct vs_frames *frames = &waiter->thread->frames;
    uint64_t key[VS_LOCK_REACH + 1] = {waiter->serial};
    for (size_t i = 0; i < VS_MIN(frames->count, (size_t)VS_LOCK_REACH); i++)
        key[i + 1] = frames->items[i].pc;
    return vs_cached(waiter->decoder, VS_CACHE_APP_LOCK, key, sizeof key, sizeof(struct fit), fresh);
}

const struct vs_app_lock *vs_app_lock_of(const struct vs_waiter *waiter)
{
    return fit_of(waiter, NULL)->row;
}

struct vs_wait *vs_app_lock_wait(const struct vs_waiter *waiter, const struct vs_wait *native)
{
    if (!waiter->arch)
        return NULL;
    bool fresh;
    struct fit *fit = fit_of(waiter, &fresh);
    if (fresh)
        *fit = search_rows(waiter, native->kind);
    const struct vs_app_lock *row = fit->row;
    if (!row || !(row->native_kinds & UINT64_C(1) << native->kind))
        return NULL;
    VS_PROCESS_STEP(step, waiter->decoder->watchdog, "reading the locks", waiter->process->pid);
    struct vs_wait wait = {.kind = row->kind,
                           .detail = row->detail,
                           .advice = row->advice,
                           .timed = native->timed,
                           .siblings_only = native->siblings_only,
                           .doubt = native->siblings_only ? native->doubt : NULL,
                           .ownership = VS_OWNERSHIP_UNRECORDED};
    if (step.banned || (row->identify && !row->identify(&(struct vs_lock_match){waiter, native, fit->frame, &wait})))
        return NULL;
    wait.key = wait.key ?: VS_TEXT(waiter, "%" PRIu64 "@%s", waiter->serial, row->detail ?: "lock");
    return vs_arena_copy(waiter->decoder->arena, &wait, 1, sizeof wait);
}
