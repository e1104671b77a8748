/* Goroutines and the threads that they are on. */
#include "go.h"

#include <stdlib.h>

enum {
    SAVED_BY_ASMCGOCALL = 8, /* words at its sp, among which are the goroutine and the depth of that one's stack */
    CGOCALL_REACH = 64       /* bytes between where a goroutine announces a call of C, and where it switches stacks */
};

static bool is_in(const struct vs_go_program *program, const struct vs_frame *frame, const char *function)
{
    struct vs_go_calls calls;
    return vs_go_names_at(program, frame->pc - frame->is_return, &calls) &&
           vs_same_text(calls.items[calls.count - 1].function, function);
}

static bool is_calling_c(const struct vs_goroutine *goroutine, const uint64_t *saved)
{
    const uint64_t *fields = goroutine->fields;
    if (fields[VS_G_SELF] != goroutine->address || fields[VS_G_STATUS] != VS_GO_SYSCALL)
        return false;
    uint64_t depth = fields[VS_G_STACK_HIGH] - fields[VS_G_SYSCALL_SP];
    for (size_t i = 0; i < SAVED_BY_ASMCGOCALL; i++)
        if (saved[i] - depth <= CGOCALL_REACH)
            return true;
    return false;
}

/* The copy of the thread's stack says which goroutine called C and from how deep. Its frames count only if that still
 * holds, so they are never those of a later call from elsewhere. */
static bool read_caller_of_c(struct vs_go *go, const struct vs_runtime_walk *walk, uint64_t sp)
{
    uint64_t saved[SAVED_BY_ASMCGOCALL];
    if (!vs_memory_read(&walk->thread->stack, sp, saved, sizeof saved))
        return false;
    for (size_t i = 0; i < VS_COUNT(saved); i++) {
        if (!vs_goroutine_read(&go->program, saved[i], &go->goroutine) || !is_calling_c(&go->goroutine, saved))
            continue;
        vs_goroutine_walk(&go->program, &go->goroutine, walk->depth - VS_MIN(walk->depth, walk->walk->frames.count));
        return vs_goroutine_is_unchanged(&go->program, &go->goroutine);
    }
    return false;
}

/* A goroutine's record and stack pass to another when it ends, so it is noted whose frames these were. */
static void note_running(struct vs_go *go, const struct vs_runtime_thread *thread, uint64_t sp)
{
    int number = (int)go->program.arch->goroutine;
    bool is_known = vs_regs_has(thread->regs, number) &&
                    vs_goroutine_read(&go->program, thread->regs->value[number], &go->goroutine) &&
                    vs_goroutine_stack_holds(&go->goroutine, sp);
    size_t index = vs_index_bytes(&go->tids, &thread->tid, sizeof thread->tid);
    if (index >= go->running_ids.count)
        VS_PUSH(&go->running_ids, 0);
    go->running_ids.items[index] = is_known ? go->goroutine.fields[VS_G_ID] : 0;
}

bool vs_go_unwind(void *state, struct vs_runtime_walk *walk)
{
    struct vs_go *go = state;
    struct vs_walk *native = walk->walk;
    if (!native->frames.count)
        return false;
    struct vs_frame last = native->frames.items[native->frames.count - 1];
    note_running(go, walk->thread, last.sp);
    if (native->end != VS_END_STACK_SWITCH || !is_in(&go->program, &last, "runtime.asmcgocall") ||
        !read_caller_of_c(go, walk, last.sp))
        return false;
    VS_EACH (frame, &go->goroutine.frames)
        VS_PUSH(&native->frames, (struct vs_frame){.pc = frame->pc,
                                                   .sp = go->goroutine.fields[VS_G_STACK_HIGH] - frame->depth,
                                                   .method = VS_METHOD_CFI,
                                                   .is_return = frame->is_return});
    native->end = go->goroutine.end;
    return false;
}

void vs_go_describe_threads(void *state, struct vs_process *process)
{
    (void)state;
    VS_EACH (thread, &process->threads) {
        bool in_runtime = false, elsewhere = false;
        VS_EACH (frame, &thread->frames) {
            const struct vs_location *location = frame->location;
            in_runtime |= vs_go_is_runtime_function(location->function);
            /* What lies outside the runtime's frames only started the thread. */
            elsewhere |= location->language ? !vs_go_is_service_function(location->function) : !in_runtime;
        }
        thread->internal = in_runtime && !elsewhere;
    }
}

static uint64_t outermost_sp(const struct vs_thread *thread)
{
    return thread->frames.items[thread->frames.count - 1].sp;
}

static int compare_sps(const void *left, const void *right)
{
    return VS_COMPARE(outermost_sp(*(const struct vs_thread *const *)left),
                      outermost_sp(*(const struct vs_thread *const *)right));
}

void vs_go_index_threads(struct vs_go_listing *listing)
{
    VS_EACH (thread, &listing->process->threads)
        if (thread->frames.count)
            VS_APPEND(listing->scratch, &listing->threads_by_sp, thread);
    VS_SORT(&listing->threads_by_sp, compare_sps);
}

static int compare_stack(const void *goroutine, const void *thread)
{
    const uint64_t *fields = ((const struct vs_goroutine *)goroutine)->fields;
    uint64_t sp = outermost_sp(*(const struct vs_thread *const *)thread);
    return sp < fields[VS_G_STACK_LOW] ? 1 : sp >= fields[VS_G_STACK_HIGH] ? -1 : 0;
}

static uint64_t running_id(struct vs_go *go, pid_t tid)
{
    size_t number = vs_index_find(&go->tids, &tid, sizeof tid);
    return number == SIZE_MAX ? 0 : go->running_ids.items[number];
}

const struct vs_thread *vs_go_thread_with_frames(const struct vs_go_listing *listing)
{
    const struct vs_goroutine *goroutine = &listing->go->goroutine;
    size_t count = listing->threads_by_sp.count;
    const struct vs_thread **found =
        count ? bsearch(goroutine, listing->threads_by_sp.items, count, sizeof(void *), compare_stack) : NULL;
    uint64_t id = found ? running_id(listing->go, (*found)->tid) : 0;
    return found && (!id || id == goroutine->fields[VS_G_ID]) ? *found : NULL;
}

void vs_go_take_frames(struct vs_go *go, const struct vs_thread *thread)
{
    struct vs_goroutine *goroutine = &go->goroutine;
    goroutine->frames.count = 0;
    goroutine->end = thread->end;
    VS_EACH (frame, &thread->frames) {
        uint32_t depth = (uint32_t)(goroutine->fields[VS_G_STACK_HIGH] - frame->sp);
        if (vs_goroutine_stack_holds(goroutine, frame->sp))
            VS_PUSH(&goroutine->frames, (struct vs_goroutine_frame){frame->pc, depth, frame->is_return});
    }
}

/* The runtime knows a thread by its ID in the process's own PID namespace, and so does a core. */
static void index_local_tids(struct vs_go_listing *listing)
{
    bool is_live = vs_space_is_live(listing->go->context->space);
    VS_AUTOCLOSE int tasks = is_live ? vs_proc_open_tasks(listing->process->pid) : -1;
    VS_EACH (thread, &listing->process->threads) {
        char status[VS_STATUS_SIZE];
        uint64_t tid = (uint64_t)thread->tid;
        if (is_live && vs_task_read(tasks, thread->tid, "status", status, sizeof status) > 0)
            tid = (uint64_t)(vs_status_local_id(status) ?: thread->tid);
        if (vs_index_bytes(&listing->local_tid_numbers, &tid, sizeof tid) == listing->threads_by_local_tid.count)
            VS_APPEND(listing->scratch, &listing->threads_by_local_tid, thread);
    }
}

const struct vs_thread *vs_go_thread_by_record(struct vs_go_listing *listing)
{
    if (!listing->threads_by_local_tid.count)
        index_local_tids(listing);
    uint64_t tid = vs_go_field(&listing->go->program, listing->go->goroutine.fields[VS_G_M], VS_M_THREAD);
    size_t number = vs_index_bytes(&listing->local_tid_numbers, &tid, sizeof tid);
    return number < listing->threads_by_local_tid.count ? listing->threads_by_local_tid.items[number] : NULL;
}
