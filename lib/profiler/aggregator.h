/* Adds events up in a profile. It takes more memory only for what it has not seen before. */
#pragma once

#include "vstack/base/index.h"
#include "vstack/model/profile.h"

/* Samples, or one call. Its strings and its stack are the ledger's own, or otherwise equal only if identical. */
struct vs_event {
    struct vs_task *task;
    const struct vs_stack *stack;
    const char *syscall, *file, *function;
    int cpu;

    bool failed;
    int64_t time;
    int64_t latency; /* or VS_UNKNOWN */
    uint64_t weight;
};

struct vs_ledger {
    struct vs_profile *profile;
    int64_t began;
    struct vs_index stack_index, tally_index, text_index, crowd_index;
    VS_VEC(struct vs_stack *) stacks;
    VS_VEC(struct vs_tally *) tallies;
    VS_VEC(const char *) texts;
    VS_VEC(struct vs_task *) crowds;
    size_t file_count;
    bool files_merged;
};

/* Threads and files come and go without end on some hosts. Past these many, the rest are lumped together. */
enum {
    VS_MOST_TASKS = 10000,
    VS_MOST_FILES = 20000
};

void vs_ledger_destroy(struct vs_ledger *ledger);
const char *vs_ledger_text(struct vs_ledger *ledger, const char *text);
const char *vs_ledger_file(struct vs_ledger *ledger, const char *path);
/* NULL if `count` is 0. */
const struct vs_stack *vs_ledger_stack(struct vs_ledger *ledger, const struct vs_place **places, size_t count);
/* A new task; past the limit, one with a `tid` of 0 that several threads share. The names are the ledger's. */
struct vs_task *vs_ledger_task(struct vs_ledger *ledger, struct vs_id id, const char *process_name,
                               const char *thread_name);
void vs_ledger_add(struct vs_ledger *ledger, const struct vs_event *event);
