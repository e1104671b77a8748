/* The kinds of wait and of finding. A new one needs a value here, a row in kinds.c, and its name in the JSON schema. */
#pragma once

#include <stdbool.h>

enum vs_wait_kind {
    VS_WAIT_MUTEX,
    VS_WAIT_RWLOCK,
    VS_WAIT_CONDVAR,
    VS_WAIT_SEMAPHORE,
    VS_WAIT_BARRIER,
    VS_WAIT_ONCE,
    VS_WAIT_JOIN,
    VS_WAIT_STDIO_LOCK,
    VS_WAIT_LOCK, /* a program's own, known by the waiter's frames or by the kernel object */
    VS_WAIT_FUTEX,
    VS_WAIT_FILE_LOCK,
    VS_WAIT_PIPE,
    VS_WAIT_SOCKET,
    VS_WAIT_CHILD,
    VS_WAIT_POLL,
    VS_WAIT_SLEEP,
    VS_WAIT_SIGNAL,
    VS_WAIT_FILE,
    VS_WAIT_FROZEN,
    VS_WAIT_GIL,
    VS_WAIT_MONITOR,
    VS_WAIT_SAFEPOINT,
    VS_WAIT_COLLECTION,
    VS_WAIT_CHANNEL,
    VS_WAIT_SELECT,
    VS_WAIT_WAIT_GROUP,
    VS_WAIT_SETXID, /* setuid and its kin, for every thread to make the same call */
    VS_WAIT_PAGE_FAULT,
    VS_WAIT_OTHER,
    VS_WAIT_KINDS
};

struct vs_wait_kind_info {
    const char *name;              /* in JSON and in fingerprints, so it never changes */
    const char *plural;            /* "wait for 3 different mutexes"; NULL where objects are not worth counting */
    const char *noun, *noun_alone; /* after "waits for", with and without an object; NULL for the name */
    const char *owner_phrase;      /* between the object and its owners; NULL for ", held by " */
    bool in_memory;                /* its object lies at an address of the process */
    bool can_pile_up;              /* it is a lock. Those who wait on a semaphore or a bare futex may just be idle */
    bool object_varies; /* from run to run, as the ID of a transaction does, so no fingerprint is made from it */
    bool is_stream;     /* it is a wait either to read or to write */
    bool call_says_all; /* without an object, the name of the system call is all there is to say */
};
extern const struct vs_wait_kind_info vs_wait_kinds[VS_WAIT_KINDS];

/* Of two findings that are otherwise equal, the kind that stands first here is reported first. */
enum vs_finding_kind {
    VS_FINDING_DEADLOCK,
    VS_FINDING_DEAD_OWNER,
    VS_FINDING_PILE_UP,
    VS_FINDING_UNINTERRUPTIBLE,
    VS_FINDING_STOPPED,
    VS_FINDING_SPIN,
    VS_FINDING_BACKLOG,
    VS_FINDING_KINDS
};

struct vs_finding_kind_info {
    const char *name;            /* in JSON, --fail-on and fingerprints, so it never changes */
    int rank, rank_with_victims; /* the lowest is reported first; a proven finding has rank 0 */
    bool needs_min_age;          /* it may pass by itself, so it is reported only once it has lasted --min-age */
    bool age_in_summary;         /* so the heading does not repeat it */
    bool is_symptom;             /* where another finding names the same threads, that one says more of them */
    bool lists_every_culprit;    /* one by one, however many there are */
};
extern const struct vs_finding_kind_info vs_finding_kinds[VS_FINDING_KINDS];

/* The `name` column of a table, ended by NULL, as vs_name_index takes it. */
struct vs_kind_names {
    const char *items[VS_WAIT_KINDS + VS_FINDING_KINDS];
};
struct vs_kind_names vs_wait_kind_names(void);
struct vs_kind_names vs_finding_kind_names(void);
