/* What the parts of the verdict share: the snapshot as a wait-for graph, and the making of findings. */
#pragma once

#include "graph.h"
#include "vstack/analyze/verdict.h"
#include "vstack/base/index.h"
#include "vstack/model/owner_sets.h"

/* A live thread; a process, which waits for any one of its threads; the outside, which waits for nobody; or a set of
 * many owners, which stands between them and their waiters to save an edge for each pair. */
struct vs_node {
    const struct vs_process *process;
    struct vs_thread *thread;
    size_t set_size;      /* 0 unless it is a set, which has no process */
    bool needs_all;       /* of a set: its waiters need every member to act */
    bool is_among_owners; /* of a thread: its own process is an owner of its wait */
};
enum {
    VS_NODE_OUTSIDE = 0 /* stands for all that the snapshot does not hold */
};
typedef VS_VEC(uint32_t) vs_nodes;

/* The threads of one finding. A label is the place of a group in its list, counted from 1. */
struct vs_finding_threads {
    vs_nodes culprits, victims;
    bool concerns_a_target; /* even if they are all outsiders */
};
typedef VS_VEC(struct vs_finding_threads) vs_finding_groups;

/* The thread of a target whose connection to a server leads to an outsider. */
struct vs_client {
    uint32_t node;
    const struct vs_upstream *upstream; /* NULL if no such connection does */
};

struct vs_verdict {
    struct vs_arena *scratch;
    VS_VEC(struct vs_node) nodes;
    struct vs_graph graph;
    struct vs_index ids;
    VS_VEC(uint32_t) id_nodes; /* by the number of an ID */

    struct vs_snapshot *snapshot; /* where findings and caveats go */
    int64_t min_age_ms;
    uint32_t *blocked_forever; /* set for the nodes that a deadlock or a dead owner accounts for */
    struct vs_client *clients; /* by node */
};

/* wait_graph.c */
void vs_verdict_init(struct vs_verdict *verdict, const struct vs_snapshot *snapshot);
void vs_verdict_destroy(struct vs_verdict *verdict);
uint32_t vs_verdict_find(const struct vs_verdict *verdict, struct vs_id id);
struct vs_id vs_verdict_id(const struct vs_verdict *verdict, uint32_t node);
/* NULL unless the node is a thread that waits. */
const struct vs_wait *vs_verdict_wait(const struct vs_verdict *verdict, uint32_t node);
/* A zero for each node. */
uint32_t *vs_verdict_numbers(const struct vs_verdict *verdict);

/* findings.c. Text goes into the snapshot's arena. */
#define VS_SENTENCE(verdict, ...) vs_arena_format((verdict)->snapshot->arena, __VA_ARGS__)
/* Makes the node a culprit of the group that `key` stands for, which is added if it is new. */
void vs_finding_groups_join(struct vs_verdict *verdict, vs_finding_groups *groups, struct vs_index *keys,
                            const char *key, uint32_t node);
/* Gives each group the threads that cannot go on before its culprits do. Returns the label of each node. */
uint32_t *vs_finding_groups_add_victims(struct vs_verdict *verdict, vs_finding_groups *groups);
/* The same for hangs, whose threads then count as `blocked_forever`. */
void vs_finding_groups_block_forever(struct vs_verdict *verdict, vs_finding_groups *groups);
/* Raises the age of a finding, whose members are filled in, to the time for which --watch saw it stand. */
void vs_verdict_add_watched_age(const struct vs_verdict *verdict, struct vs_finding *finding);
/* Fills in who is involved and adds the finding, unless it is too young or concerns outsiders alone. */
void vs_verdict_report(struct vs_verdict *verdict, const struct vs_finding_threads *involved,
                       struct vs_finding finding);
/* How long all these threads have been asleep at least, or VS_UNKNOWN. */
int64_t vs_verdict_age(const struct vs_verdict *verdict, const vs_nodes *nodes);

/* chains.c */
/* Where it ends if each wait is followed to its first owner or upstream: a thread, or a process that has several. */
uint32_t vs_chain_head(const struct vs_verdict *verdict, uint32_t node);
/* "nginx (PID 7) is connected to 127.0.0.1:80", if that is how they concern a target; or NULL. */
const char *vs_describe_client(struct vs_verdict *verdict, const struct vs_finding_threads *involved);

/* phrases.c */
const char *vs_describe_threads(struct vs_verdict *verdict, size_t count); /* 1 thread, 2 threads */
const char *vs_describe_who(struct vs_verdict *verdict, uint32_t node);    /* 4713 "debit"; of a process, as the next */
const char *vs_describe_process(struct vs_verdict *verdict, uint32_t node);           /* bankd (PID 4711) */
const char *vs_describe_wait(struct vs_verdict *verdict, const struct vs_wait *wait); /* mutex accounts+0x40 */
const char *vs_describe_behind(struct vs_verdict *verdict,
                               const struct vs_finding_threads *involved); /* ", 2 more blocked behind it" */

/* fingerprint.c: built from what stays the same from run to run, so from no ID and no address. */
uint64_t vs_hash_text(uint64_t hash, const char *text);
/* Of the set of the threads' kinds of wait and innermost frames, whatever their order and number. */
uint64_t vs_hash_sites(const struct vs_verdict *verdict, const vs_nodes *nodes);
/* Of the program and the lock that a thread waits for: its name if it has one, else where the thread asks for it. */
uint64_t vs_hash_lock(const struct vs_verdict *verdict, uint32_t node);
const char *vs_fingerprint(struct vs_verdict *verdict, enum vs_finding_kind kind, uint64_t hash);

/* suspects.c. Appends to a heap vector the threads of each cycle that passes through a suspect. */
void vs_list_suspected_cycles(const struct vs_verdict *verdict, vs_thread_list *threads);

/* ownerless/. The first two append to a heap vector the threads that their findings would rest on. */
void vs_list_abandoned(const struct vs_verdict *verdict, vs_thread_list *threads);
void vs_list_stranded(const struct vs_verdict *verdict, const uint32_t *on_cycle, bool only_provable,
                      vs_thread_list *threads);
/* Makes a proven finding of a guess at why this thread hangs, if no thread of its process can go on in any case. */
void vs_prove_if_stranded(struct vs_verdict *verdict, uint32_t node, struct vs_finding *finding);

/* In this order; a file each. */
void vs_find_clients(struct vs_verdict *verdict);
void vs_find_deadlocks(struct vs_verdict *verdict);
void vs_find_suspected_deadlocks(struct vs_verdict *verdict);
void vs_find_abandoned(struct vs_verdict *verdict);
void vs_find_stranded(struct vs_verdict *verdict);
void vs_find_pile_ups(struct vs_verdict *verdict);
void vs_find_among_tasks(struct vs_verdict *verdict); /* in ../tasks */
void vs_find_stalls(struct vs_verdict *verdict);
void vs_find_backlogs(struct vs_verdict *verdict);
void vs_find_caveats(struct vs_verdict *verdict);
