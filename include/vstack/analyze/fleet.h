/* What the dumps of a fleet have in common, and what only a few of them have. It takes time in proportion to the
 * frames. Each dump must have its verdict already. */
#pragma once

#include "vstack/analyze/tasks.h"
#include "vstack/model/fleet.h"

/* Positions in the fleet's `dumps`, each once, and ascending unless said otherwise. */
typedef VS_VEC(size_t) vs_dump_numbers;

/* Findings of one kind and fingerprint. */
struct vs_fleet_finding {
    const struct vs_finding *example; /* the worst of them */
    size_t dump;                      /* that has the example */
    size_t count;                     /* one dump may have several */
    vs_dump_numbers dumps, proven;
    int64_t longest_ms; /* the greatest age, or VS_UNKNOWN */
    size_t longest_dump;
};

/* Episodes of one kind and fingerprint. */
struct vs_fleet_episode {
    const struct vs_episode *longest;
    size_t dump, count;
    vs_dump_numbers dumps;
};

struct vs_fleet_caveat {
    const char *text;
    vs_dump_numbers dumps;
};

/* A group of threads or else of tasks, in one dump. */
struct vs_fleet_group {
    size_t dump;
    const struct vs_group *threads;
    const struct vs_task_group *tasks;
};

#define VS_NO_FINDING SIZE_MAX

/* Threads or tasks of one program that are in the same state and kind of wait, in the same functions of the program's
 * own. Addresses and the frames of the C library do not count. Lines count where one build has several. */
struct vs_fleet_stack {
    struct vs_fleet_group example; /* of the most pressing role */
    enum vs_role role;
    size_t finding; /* the position of the first that names any of them, or VS_NO_FINDING */
    size_t program, total;
    vs_dump_numbers dumps;
    VS_VEC(struct vs_fleet_group) groups;
    VS_VEC(size_t) counts; /* of each of `dumps` */
    bool lasting;          /* one of them has not run for a second */
    bool incidental;       /* they are a runtime's own, or in no target, and there is nothing to say of them */
    bool odd;              /* few dumps have it, or a few have it far more often than the others */
};

/* The processes of one name. */
struct vs_fleet_program {
    const char *name;
    size_t processes;
    vs_dump_numbers dumps;
    vs_strings builds; /* of each of `dumps`: the build ID, or NULL */
};

/* How a few dumps differ from the rest, most telling first. */
enum vs_oddity_kind {
    VS_ODD_STACK,   /* only they have `stack` */
    VS_ODD_CROWD,   /* they have far more in `stack` */
    VS_ODD_ABSENCE, /* only they lack `stack` */
    VS_ODD_PROGRAM, /* only they have `program` */
    VS_ODD_TIME,    /* they were taken at another time */
    VS_ODD_ARCH,
    VS_ODD_BUILD, /* of `program` */
    VS_ODD_KERNEL
};

struct vs_oddity {
    enum vs_oddity_kind kind;
    vs_dump_numbers dumps;
    const struct vs_fleet_stack *stack;
    const char *program;
    size_t count, usual_count;       /* in `stack`: the most that one of them has, and the median of all */
    const char *value, *usual_value; /* of the last four kinds */
};

struct vs_dump_groups {
    vs_groups threads;
    vs_task_groups tasks;
};

struct vs_fleet_analysis {
    struct vs_arena *arena; /* holds the analysis itself too */
    const struct vs_fleet *fleet;
    struct vs_dump_groups *groups;            /* of each dump */
    VS_VEC(struct vs_fleet_finding) findings; /* worst first, then the most widespread */
    VS_VEC(struct vs_fleet_episode) episodes; /* longest first */
    VS_VEC(struct vs_fleet_caveat) caveats;   /* most widespread first */
    VS_VEC(struct vs_fleet_program) programs;
    VS_VEC(struct vs_fleet_stack) stacks; /* those of findings, then the odd ones, then the largest */
    VS_VEC(struct vs_oddity) oddities;
    vs_dump_numbers crashed;    /* dumps of a core that has a fatal signal */
    vs_dump_numbers no_verdict; /* a finding may be missing */
    vs_dump_numbers partial;    /* with a verdict, but a target or a stack is missing */
    vs_dump_numbers clear;      /* with a verdict, and neither a finding nor a crash */
    vs_dump_numbers odd;        /* their threads or programs are unlike the others'; the oddest first */
};

struct vs_fleet_analysis *vs_fleet_analyze(const struct vs_fleet *fleet);
void vs_fleet_analysis_free(struct vs_fleet_analysis *analysis);

/* The first member's process, and its stack, wait and state. */
const struct vs_process *vs_fleet_group_process(const struct vs_fleet_group *group);
struct vs_thread vs_fleet_group_thread(const struct vs_fleet_group *group);
/* Those of `all` that are not in `some`. */
vs_dump_numbers vs_dumps_without(struct vs_arena *arena, const vs_dump_numbers *all, const vs_dump_numbers *some);
