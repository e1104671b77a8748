/* Who waits for whom, as boxes and arrows. */
#pragma once

#include "dump.h"

#define VS_NO_GROUP SIZE_MAX

enum vs_box_kind {
    VS_BOX_OWNER,   /* one thread or process that another waits for, or suspects */
    VS_BOX_WAITERS, /* threads that are alike, and that nobody waits for */
    VS_BOX_TASKS,   /* a task that is a suspect, or tasks that are alike and are none */
    VS_BOX_LOCK,    /* a lock whose owner is gone or unknown; its arrows lead to suspects */
};

struct vs_box {
    enum vs_box_kind kind;
    struct vs_id id;
    int64_t task;
    /* Both are empty if the dump does not hold whom the box stands for. */
    vs_thread_refs threads;
    vs_task_refs tasks;
    const struct vs_wait *wait; /* of a lock */
    size_t group;               /* its number on the page, or VS_NO_GROUP */
    const char *classes;        /* of that group */
    bool is_suspect;
    VS_VEC(size_t) arrows; /* the boxes that it waits for */
};

struct vs_wait_graph {
    VS_VEC(struct vs_box) boxes;
    size_t left_out; /* waits */
};

/* The most pressing waits, up to a few hundred boxes, in `arena`. */
struct vs_wait_graph vs_html_find_waits(struct vs_arena *arena, const struct vs_dump_terminal *dump);
