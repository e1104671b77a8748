/* Lists the goroutines. Each is read by itself while the program runs on, and again later if it moved meanwhile. */
#include "go.h"
#include "vstack/wait/wait.h"

#include <stdio.h>
#include <stdlib.h>

#define FIRST_PAUSE (100 * VS_US)
#define LAST_PAUSE (16 * VS_MS) /* the pauses add up to more than the scheduler lets a goroutine run */
#define TIME_TO_FINISH (400 * VS_MS)

enum {
    MAIN_GOROUTINE = 1,
    READ_AT_ONCE = 512,
    REPORT_NS_PER_FRAME = 300 /* goroutines share their frames, so the snapshot's size does not tell this */
};

static const char *const states[VS_GO_STATUSES] = {
    [VS_GO_RUNNABLE] = "runnable", [VS_GO_RUNNING] = "running",       [VS_GO_SYSCALL] = "syscall",
    [VS_GO_WAITING] = "waiting",   [VS_GO_COPYING_STACK] = "running", [VS_GO_PREEMPTED] = "runnable",
    [VS_GO_LEAKED] = "leaked",
};

typedef VS_VEC(uint64_t) addresses;

struct lister {
    struct vs_go_listing listing;
    addresses unsettled;
    size_t frames, unreadable;
    int64_t now; /* by the process's monotonic clock, or VS_UNKNOWN */
};

static bool is_live(const struct lister *lister)
{
    return vs_space_is_live(lister->listing.go->context->space);
}

/* Gives the reader's goroutine its frames if it can, and returns its thread. */
static const struct vs_thread *find_frames(struct vs_go_listing *listing)
{
    struct vs_go *go = listing->go;
    uint64_t status = go->goroutine.fields[VS_G_STATUS];
    bool runs = status == VS_GO_RUNNING || status == VS_GO_COPYING_STACK;
    const struct vs_thread *thread = runs || status == VS_GO_SYSCALL ? vs_go_thread_with_frames(listing) : NULL;
    if (runs && thread) {
        vs_go_take_frames(go, thread);
        return thread;
    }
    if (!thread && (runs || status == VS_GO_SYSCALL))
        thread = vs_go_thread_by_record(listing);
    /* A thread that stands still on the system stack has saved the goroutine's place. */
    bool is_saved = thread && thread->end == VS_END_STACK_SWITCH && thread->state != 'R' && thread->state != 'S';
    if (!runs || is_saved)
        vs_goroutine_walk(&go->program, &go->goroutine, go->context->depth);
    return thread;
}

static void add_task(struct lister *lister, const struct vs_go_stack *stack, const struct vs_go_awaited *awaited,
                     const struct vs_thread *thread)
{
    struct vs_go_listing *listing = &lister->listing;
    const struct vs_goroutine *goroutine = &listing->go->goroutine;
    uint64_t status = goroutine->fields[VS_G_STATUS], since = goroutine->fields[VS_G_WAIT_SINCE];
    struct vs_task task = {
        .kind = VS_TASK_GOROUTINE,
        .tid = thread ? thread->tid : 0,
        .id = (int64_t)(goroutine->fields[VS_G_ID] & INT64_MAX),
        .state = status < VS_GO_STATUSES ? states[status] : NULL,
        .wait = awaited ? vs_go_wait(listing, stack, awaited) : NULL,
        .stop_reason = "it kept moving while it was read",
    };
    if (task.id != MAIN_GOROUTINE)
        task.created_by = vs_go_creator(listing, goroutine->fields[VS_G_CREATOR]);
    if (stack) {
        size_t depth = listing->go->context->depth;
        task.frames = (struct vs_frames){stack->frames.items, VS_MIN(stack->frames.count, depth)};
        task.stop_reason = vs_walk_end_sentence(stack->frames.count > depth ? VS_END_DEPTH : goroutine->end);
        task.internal = stack->internal && goroutine->end == VS_END_OUTERMOST;
    } else if (goroutine->end) {
        task.stop_reason = vs_walk_end_sentence(goroutine->end);
    }
    if ((awaited || status == VS_GO_SYSCALL) && since && lister->now > 0 && since < (uint64_t)lister->now)
        task.waited_ms = (lister->now - (int64_t)since) / VS_MS;
    lister->frames += task.frames.count;
    VS_PUSH(&listing->tasks, (struct vs_go_task){task, goroutine->address, stack, awaited ? awaited->objects[0] : 0});
}

/* Returns false, with nothing added, if a later look may find more. */
static bool read_goroutine(struct lister *lister, uint64_t address, bool is_last_look)
{
    struct vs_go *go = lister->listing.go;
    struct vs_goroutine *goroutine = &go->goroutine;
    bool readable = vs_goroutine_read(&go->program, address, goroutine);
    lister->unreadable += !readable;
    if (!readable || !vs_goroutine_exists(goroutine))
        return true;
    const struct vs_thread *thread = find_frames(&lister->listing);
    const struct vs_go_stack *stack = vs_go_stack_of(&lister->listing);
    uint64_t status = goroutine->fields[VS_G_STATUS];
    bool waits = stack && (status == VS_GO_WAITING || status == VS_GO_LEAKED);
    struct vs_go_awaited awaited = waits ? vs_go_read_awaited(go, stack) : (struct vs_go_awaited){0};
    bool has_moved = !goroutine->end || (goroutine->window_size && !vs_goroutine_is_unchanged(&go->program, goroutine));
    /* One that ran and parked in the same place again is given away by a broken walk. */
    bool is_broken = goroutine->window_size && goroutine->end != VS_END_OUTERMOST && goroutine->end != VS_END_DEPTH;
    if ((has_moved || is_broken) && !is_last_look)
        return false;
    if (has_moved)
        goroutine->end = VS_END_NONE;
    add_task(lister, has_moved ? NULL : stack, waits && !has_moved ? &awaited : NULL, thread);
    return true;
}

static bool must_finish(const struct lister *lister)
{
    struct vs_watchdog *watchdog = lister->listing.go->context->watchdog;
    int64_t reserve = TIME_TO_FINISH + (int64_t)lister->frames * REPORT_NS_PER_FRAME;
    return vs_watchdog_interrupted(watchdog) || vs_watchdog_low_on_memory(watchdog) ||
           vs_now() > vs_watchdog_deadline(watchdog) - reserve;
}

/* Returns how many of the slice's items were not reached. It is read anew for each piece, as it moves when it grows. */
static uint64_t read_all(struct lister *lister, uint64_t slice)
{
    const struct vs_go_program *program = &lister->listing.go->program;
    uint64_t count = vs_go_word(program, slice + VS_GO_WORD), done = 0;
    while (done < VS_MIN(count, (uint64_t)VS_GO_MOST_GOROUTINES) && !(done && must_finish(lister))) {
        uint64_t piece[READ_AT_ONCE], length = VS_MIN(count - done, (uint64_t)READ_AT_ONCE);
        if (!vs_go_read(program, vs_go_word(program, slice) + done * VS_GO_WORD, piece, length * VS_GO_WORD))
            break;
        for (size_t i = 0; i < length; i++)
            if (!read_goroutine(lister, piece[i], !is_live(lister)))
                VS_PUSH(&lister->unsettled, piece[i]);
        done += length;
    }
    return count - done;
}

/* Returns how many were not reached. */
static size_t read_unsettled(struct lister *lister)
{
    addresses *unsettled = &lister->unsettled;
    for (int64_t pause = FIRST_PAUSE; unsettled->count && !must_finish(lister); pause *= 2) {
        vs_sleep(pause);
        size_t kept = 0;
        VS_EACH (address, unsettled)
            if (!read_goroutine(lister, *address, 2 * pause > LAST_PAUSE))
                unsettled->items[kept++] = *address;
        unsettled->count = kept;
    }
    return unsettled->count;
}

/* A process in a time namespace of its own has another clock. */
static int64_t monotonic_time_of(pid_t pid)
{
    char path[64], theirs[64] = "", ours[64] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/ns/time", pid);
    vs_read_link(-1, path, theirs, sizeof theirs);
    vs_read_link(-1, "/proc/self/ns/time", ours, sizeof ours);
    return vs_same_text(theirs, ours) ? vs_now() : VS_UNKNOWN;
}

static void own_up(const struct vs_go_listing *listing, char *message, const char *hint)
{
    const struct vs_runtime_context *context = listing->go->context;
    vs_notice_add(context->arena, context->notices, message, hint);
    vs_watchdog_omit(context->watchdog);
    free(message);
}

static int compare_ids(const void *left, const void *right)
{
    return VS_COMPARE(((const struct vs_go_task *)left)->task.id, ((const struct vs_go_task *)right)->task.id);
}

static void publish(struct vs_go_listing *listing)
{
    struct vs_arena *arena = listing->go->context->arena;
    VS_RESERVE(arena, &listing->process->tasks, listing->tasks.count);
    VS_EACH (it, &listing->tasks)
        VS_APPEND(arena, &listing->process->tasks, it->task);
}

static void destroy(struct lister *lister)
{
    struct vs_go_listing *listing = &lister->listing;
    vs_index_free(&listing->stack_numbers);
    vs_index_free(&listing->creator_numbers);
    vs_index_free(&listing->wait_numbers);
    vs_index_free(&listing->local_tid_numbers);
    if (listing->decoder)
        vs_wait_decoder_free(listing->decoder);
    vs_arena_free(listing->scratch);
    free(listing->tasks.items);
    free(lister->unsettled.items);
}

void vs_go_list_tasks(void *state, struct vs_process *process)
{
    struct vs_go *go = state;
    VS_CLEANUP(destroy) struct lister lister = {.listing = {go, process, .scratch = vs_arena_new()}};
    struct vs_go_listing *listing = &lister.listing;
    uint64_t slice = go->all_goroutines = go->all_goroutines ?: vs_go_find_goroutines(&go->program);
    if (!slice) {
        own_up(listing, vs_format("cannot find the goroutines of %d, so only threads are shown", process->pid),
               "it may have only just started, or a core may lack its heap");
        return;
    }
    lister.now = is_live(&lister) ? monotonic_time_of(process->pid) : VS_UNKNOWN;
    vs_go_index_threads(listing);
    uint64_t missed = read_all(&lister, slice);
    missed += read_unsettled(&lister) + lister.unreadable;
    if (missed)
        own_up(listing, vs_format("up to %llu goroutines of %d are left out", (unsigned long long)missed, process->pid),
               must_finish(&lister) ? "time or memory ran short: raise --timeout" : "their memory cannot be read");
    VS_SORT(&listing->tasks, compare_ids);
    publish(listing);
    vs_go_find_suspects(listing);
}
