/*
 * The proof. Waits and owners that were read at different times can show a cycle that never was. So for the threads
 * that a finding would rest on: see each asleep, read all the evidence again, and see that none has run or been woken.
 */
#include "waits.h"

#include "vstack/analyze.h"
#include "vstack/index.h"

#include <stdlib.h>
#include <string.h>

enum {
    ATTEMPTS = 3
};

struct witness {
    struct vs_subject *subject;
    struct vs_thread *thread;
    struct vs_run_counters counters;
    bool asleep; /* in the call that the dump shows */
};
typedef VS_VEC(struct witness) witnesses;

static bool read_sleep_point(int tasks, pid_t tid, struct vs_sleep_point *point)
{
    char text[256];
    return vs_task_read(tasks, tid, "syscall", text, sizeof text) > 0 && vs_sleep_point_parse(text, point);
}

void vs_await_return(int tasks, const struct vs_thread *thread, int64_t limit)
{
    if (thread->capture != VS_CAPTURE_PTRACE || thread->state != 'S')
        return;
    struct vs_sleep_point point;
    while (read_sleep_point(tasks, thread->tid, &point) && point.running && vs_now() < limit)
        vs_sleep(200 * VS_US);
}

/* A thread that was woken counts as running from that instant, though it may not have had a CPU yet. */
static bool sleeps_as_captured(const struct vs_engine *engine, int tasks, const struct witness *witness)
{
    const struct vs_syscall *captured = &witness->thread->syscall;
    struct vs_sleep_point point;
    if (!read_sleep_point(tasks, witness->thread->tid, &point) || point.running)
        return false;
    const char *name = vs_syscall_name(engine->syscall_names, vs_space_arch(witness->subject->space), point.number);
    return (vs_same_text(name, captured->name) || vs_same_text(name, "restart_syscall")) &&
           memcmp(point.args, captured->args, sizeof point.args) == 0;
}

static void look_before(const struct vs_engine *engine, int tasks, struct witness *witness)
{
    witness->asleep = vs_run_counters_read(tasks, witness->thread->tid, &witness->counters) &&
                      sleeps_as_captured(engine, tasks, witness);
}

static void look_after(const struct vs_engine *engine, int tasks, struct witness *witness)
{
    struct vs_run_counters counters;
    witness->thread->unmoved = witness->asleep && sleeps_as_captured(engine, tasks, witness) &&
                               vs_run_counters_read(tasks, witness->thread->tid, &counters) &&
                               vs_run_counters_equal(&counters, &witness->counters);
}

/* A thread that began after the listing could end a wait too. Returns false if the process is not the one it was. */
static bool recount_threads(int tasks, struct vs_subject *subject)
{
    struct vs_process *process = subject->process;
    struct vs_stat stat;
    if (!vs_stat_read(tasks, process->pid, &stat) || stat.start_ticks != subject->start_ticks)
        return false;
    int ended = 0;
    VS_EACH (thread, &process->threads)
        ended += thread->exited;
    process->thread_count = VS_MAX(process->thread_count, stat.threads + ended);
    return true;
}

/* Takes one of the two looks at each witness. Those of one process are neighbours. */
static void look_at_all(const struct vs_engine *engine, witnesses *all, bool before)
{
    int64_t limit = vs_now() + VS_RETURN_PATIENCE;
    for (struct witness *witness = all->items, *end = witness + all->count; witness < end;) {
        struct vs_subject *subject = witness->subject;
        VS_STEP(step, engine->guard, "checking whether the threads of %d ran", subject->process->pid);
        VS_AUTOCLOSE int tasks = step.banned ? -1 : vs_proc_open_tasks(subject->process->pid);
        bool same = tasks >= 0 && (before || recount_threads(tasks, subject));
        for (; witness < end && witness->subject == subject; witness++) {
            if (same && before) {
                vs_await_return(tasks, witness->thread, limit);
                look_before(engine, tasks, witness);
            } else if (same) {
                look_after(engine, tasks, witness);
            }
        }
    }
}

/* Returns false if another try is worth while: a thread was in its call, but stirred, as a signal makes it do. */
static bool attempt(struct vs_engine *engine, witnesses *all)
{
    VS_EACH (witness, all)
        witness->asleep = witness->thread->unmoved = false;
    look_at_all(engine, all, true);
    struct vs_wait_decoder *decoder = vs_wait_decoder_new(engine->arena, engine->guard, engine->symbolizer, true);
    VS_EACH (witness, all) {
        if (witness->asleep)
            vs_wait_decode(decoder, witness->subject->process, witness->subject->space, witness->thread);
        if (witness + 1 == all->items + all->count || witness[1].subject != witness->subject)
            vs_space_rest(witness->subject->space);
    }
    vs_wait_decoder_free(decoder);
    look_at_all(engine, all, false);
    VS_EACH (witness, all)
        if (!witness->thread->unmoved)
            return false;
    return true;
}

/* What was read of a thread that has moved on may belong to two instants, and even name it as its own holder. */
static void forget_owners(struct vs_engine *engine, struct vs_thread *thread)
{
    if (!thread->wait || !thread->wait->key)
        return;
    struct vs_wait *wait = vs_arena_copy(engine->arena, thread->wait, 1, sizeof *wait);
    wait->owners = (vs_ids){0};
    wait->ownership = VS_OWNERSHIP_UNKNOWN;
    wait->gone_tid = 0;
    VS_PUBLISH();
    thread->wait = wait;
}

static void call_witnesses(struct vs_engine *engine, const vs_thread_list *suspects, witnesses *all)
{
    struct vs_index index = {0};
    VS_EACH (suspect, suspects)
        vs_index_pointer(&index, *suspect);
    VS_EACH (subject, &engine->subjects)
        VS_EACH (thread, &(*subject)->process->threads) {
            if (!(*subject)->space || vs_index_pointer(&index, thread) >= suspects->count)
                continue;
            if (vs_space_is_live((*subject)->space))
                VS_PUSH(all, (struct witness){.subject = *subject, .thread = thread});
            else
                thread->unmoved = true; /* a core is one instant */
        }
    vs_index_free(&index);
}

void vs_prove_waits(struct vs_engine *engine)
{
    vs_thread_list suspects = {0};
    witnesses all = {0};
    vs_list_suspects(engine->snapshot, &suspects);
    if (suspects.count)
        call_witnesses(engine, &suspects, &all);
    for (int tries = 0; all.count && tries < ATTEMPTS && !attempt(engine, &all); tries++)
        vs_sleep(500 * VS_US);
    VS_EACH (witness, &all)
        if (!witness->thread->unmoved)
            forget_owners(engine, witness->thread);
    free(all.items);
    free(suspects.items);
}
