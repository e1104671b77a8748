/* Snapshots written by hand, for the tests of the verdict. */
#pragma once

#include "../unit.h"
#include "vstack/analyze/verdict.h"

static inline struct vs_process *add_process(struct vs_snapshot *snapshot, pid_t pid, size_t room)
{
    struct vs_process *process = vs_process_new(snapshot->arena, pid);
    process->name = "server";
    VS_RESERVE(snapshot->arena, &process->threads, room);
    VS_APPEND(snapshot->arena, &snapshot->processes, process);
    return process;
}

/* One that sleeps, and was seen not to run. */
static inline struct vs_thread *add_thread(struct vs_snapshot *snapshot, struct vs_process *process, pid_t tid)
{
    struct vs_thread thread = vs_thread_blank(tid);
    thread.state = 'S';
    thread.unmoved = true;
    VS_APPEND(snapshot->arena, &process->threads, thread);
    return &process->threads.items[process->thread_count++];
}

static inline struct vs_wait *add_wait(struct vs_snapshot *snapshot, struct vs_thread *thread, enum vs_wait_kind kind,
                                       const char *lock)
{
    thread->wait = VS_NEW(snapshot->arena, struct vs_wait);
    *thread->wait = (struct vs_wait){.kind = kind, .object = lock, .key = lock};
    return thread->wait;
}

static inline void add_owner(struct vs_snapshot *snapshot, struct vs_wait *wait, struct vs_id owner)
{
    VS_APPEND(snapshot->arena, &wait->owners, owner);
    wait->ownership = VS_OWNERSHIP_KNOWN;
}
