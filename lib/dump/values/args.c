/*
 * The stage that gives frames their arguments. All values of a thread come from one instant: from one copy of it, or
 * from memory that cannot change.
 *
 * What its pointers lead to is known only now, long after that copy. So the arguments are first evaluated on live
 * memory, only to learn what they read. A thread that needs more than its copy is then copied again, together with
 * those ranges.
 */
#include "vstack/symbol/args.h"
#include "kept_stacks.h"
#include "vstack/run/supervise.h"

#include <string.h>

enum {
    MOST_RANGES = 512 /* of one thread, which may be stopped while they are copied */
};

struct stage {
    struct vs_engine *engine;
    struct vs_arg_reader *reader;
    size_t moved_on, too_late; /* threads whose second copy did not fit, or was not taken for want of time */
    bool cut_short;
};

struct thread_memory {
    struct vs_address_space *space;
    const vs_memory_pieces *copied;
    vs_memory_pieces *wanted; /* if set, the rest is read live and noted here */
};

/* A thread that needs a second copy. */
struct second_look {
    struct vs_process_handle *handle;
    struct vs_thread *thread, again;
    vs_memory_pieces wanted;
    bool is_late; /* the time for copying threads had run out by the end of it */
};
typedef VS_VEC(struct second_look) second_looks;

static size_t read_constant(struct vs_address_space *space, uint64_t address, void *buffer, size_t size)
{
    const struct vs_mapping *mapping = vs_space_mapping(space, address);
    if (!mapping || mapping->writable || mapping->shared || !vs_space_module(space, address))
        return 0;
    struct vs_memory live = vs_space_memory(space);
    return live.read(live.context, address, buffer, VS_MIN(size, mapping->end - address));
}

static size_t read_and_note(const struct thread_memory *memory, uint64_t address, void *buffer, size_t size,
                            size_t copied)
{
    vs_memory_pieces *wanted = memory->wanted;
    if (vs_pieces_read(wanted->items, wanted->count, address, buffer, size) == size)
        return size;
    struct vs_memory live = vs_space_memory(memory->space);
    size_t length = wanted->count < MOST_RANGES ? live.read(live.context, address, buffer, size) : 0;
    if (length > copied)
        VS_PUSH(wanted, (struct vs_stack_piece){address, length, memcpy(vs_realloc(NULL, length, 1), buffer, length)});
    return length;
}

static size_t read_thread_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct thread_memory *memory = context;
    size_t length = vs_pieces_read(memory->copied->items, memory->copied->count, address, buffer, size);
    size_t constant = length ? 0 : read_constant(memory->space, address, buffer, size);
    if (constant || length == size || !memory->wanted)
        return constant ?: length;
    return read_and_note(memory, address, buffer, size, length);
}

static bool must_end(struct stage *stage)
{
    struct vs_watchdog *watchdog = stage->engine->watchdog;
    return stage->cut_short |= vs_watchdog_interrupted(watchdog) || vs_watchdog_low_on_memory(watchdog);
}

static void evaluate(const struct stage *stage, struct vs_address_space *space, const struct vs_thread *thread,
                     vs_memory_pieces *wanted)
{
    const struct vs_kept_stack *kept = vs_kept_stack(stage->engine, thread->frames);
    struct thread_memory copy = {space, kept ? &kept->pieces : &(vs_memory_pieces){0}, wanted};
    struct vs_memory memory =
        vs_space_is_live(space) ? (struct vs_memory){read_thread_memory, &copy} : vs_space_memory(space);
    (wanted ? vs_args_touch : vs_args_read)(stage->reader, space, thread->frames, &memory);
}

static bool is_computing(const struct vs_thread *thread)
{
    return thread->state == 'R' && !thread->wait && !thread->syscall.name && thread->frames.count;
}

/* A thread that was read in its sleep is never stopped now. A runtime's reader has worked on the frames of its running
 * threads, so those must stay. */
static enum vs_stop_policy stop_policy_for(const struct stage *stage, const struct second_look *look)
{
    bool may_stop = is_computing(look->thread) ? !look->handle->runtime : look->thread->capture == VS_CAPTURE_PTRACE;
    return may_stop && !look->handle->process->outsider ? stage->engine->options->stop : VS_STOP_NEVER;
}

/* The looks are of one process. */
static void look_again(const struct stage *stage, struct second_look *looks, size_t count, enum vs_stop_policy stop)
{
    VS_AUTOFREE struct vs_thread *threads = vs_calloc(count, sizeof *threads);
    VS_AUTOFREE vs_memory_pieces *data = vs_calloc(count, sizeof *data);
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++) {
        if (stop_policy_for(stage, &looks[i]) != stop)
            continue;
        threads[chosen].tid = looks[i].thread->tid;
        data[chosen++] = looks[i].wanted;
    }
    if (!chosen || vs_engine_must_finish(stage->engine))
        return;
    vs_engine_look_in_series(stage->engine, looks->handle, threads, chosen,
                             &(struct vs_look_series){stop, .data = data}, stage->engine->arena);
    for (size_t i = 0, next = 0; i < count; i++)
        if (stop_policy_for(stage, &looks[i]) == stop)
            looks[i].again = threads[next++];
}

/* Its second stack may take the place of the first. */
static void find_tail_calls(const struct stage *stage, struct second_look *look)
{
    struct vs_process process = {.pid = look->handle->process->pid, .threads = {.items = &look->again, .count = 1}};
    if (stage->engine->options->source && is_computing(&look->again))
        vs_symbolizer_add_stacks(stage->engine->symbolizer, look->handle->space, &process);
}

static void evaluate_process(struct stage *stage, struct vs_process_handle *handle, second_looks *looks)
{
    size_t first = looks->count;
    VS_EACH (thread, &handle->process->threads) {
        if (must_end(stage))
            break;
        vs_memory_pieces wanted = {0};
        if (vs_space_is_live(handle->space))
            evaluate(stage, handle->space, thread, &wanted);
        if (wanted.count)
            VS_PUSH(looks, (struct second_look){handle, thread, .wanted = wanted});
        else
            evaluate(stage, handle->space, thread, NULL);
    }
    enum vs_stop_policy stop = stage->engine->options->stop;
    if (looks->count > first)
        look_again(stage, looks->items + first, looks->count - first, VS_STOP_NEVER);
    if (looks->count > first && stop != VS_STOP_NEVER)
        look_again(stage, looks->items + first, looks->count - first, stop);
    bool is_late = vs_engine_must_finish(stage->engine);
    for (size_t i = first; i < looks->count; i++) {
        looks->items[i].is_late = is_late;
        find_tail_calls(stage, &looks->items[i]);
    }
    vs_space_close_fds(handle->space);
}

/* The next frame with registers, or NULL. */
static struct vs_frame *next_unwound(struct vs_frames frames, size_t *at)
{
    while (*at < frames.count)
        if (frames.items[(*at)++].regs)
            return &frames.items[*at - 1];
    return NULL;
}

/* Its frames and its wait then hold for the second instant as well. */
static bool is_where_it_was(const struct vs_thread *thread, const struct vs_thread *again)
{
    if (!vs_same_text(thread->syscall.name, again->syscall.name) ||
        (thread->syscall.name && thread->syscall.args[0] != again->syscall.args[0]))
        return false;
    for (size_t i = 0, j = 0;;) {
        const struct vs_frame *then = next_unwound(thread->frames, &i), *now = next_unwound(again->frames, &j);
        if (!then || !now)
            return !then && !now;
        if (then->pc != now->pc || then->sp != now->sp)
            return false;
    }
}

/* Moves the thread's record on to its second copy. False if the two do not fit. */
static bool adopt(struct vs_thread *thread, const struct vs_thread *again)
{
    if (is_where_it_was(thread, again)) {
        struct vs_frame *frame;
        for (size_t i = 0, j = 0; (frame = next_unwound(thread->frames, &i));)
            frame->regs = next_unwound(again->frames, &j)->regs;
    } else if (is_computing(thread) && is_computing(again) && (again->complete || !thread->complete)) {
        vs_stack_publish(&(struct vs_built_stack){again->frames, .end = again->end}, thread);
        thread->note = again->note;
    } else {
        return false;
    }
    return true;
}

static void finish_look(struct stage *stage, struct second_look *look)
{
    struct vs_thread *thread = look->thread;
    if (look->again.stops > 0) {
        thread->stops += look->again.stops;
        thread->pause_us = VS_MAX(thread->pause_us, look->again.pause_us);
        thread->capture = VS_CAPTURE_PTRACE;
    }
    if (!must_end(stage)) {
        if (look->is_late && !look->again.frames.count)
            stage->too_late++;
        else
            stage->moved_on += !adopt(thread, &look->again);
        evaluate(stage, look->handle->space, thread, NULL);
    }
    vs_memory_pieces_free(&look->wanted);
}

static void report(const struct stage *stage)
{
    struct vs_engine *engine = stage->engine;
    vs_notices *notices = &engine->snapshot->notices;
    vs_arg_reader_finish(stage->reader, notices);
    if (stage->cut_short)
        vs_engine_fail(engine,
                       vs_error_new("some arguments are left out: %s",
                                    vs_watchdog_interrupted(engine->watchdog) ? "interrupted" : "memory ran short"));
    if (stage->too_late)
        vs_engine_fail(engine,
                       vs_error_hint(vs_error_new("the deadline came before the strings of %zu thread%s were read",
                                                  stage->too_late, vs_plural(stage->too_late)),
                                     VS_MORE_TIME_HINT));
    if (stage->moved_on) {
        VS_AUTOFREE char *message = vs_format("some values are left out for %zu thread%s that did not stay still",
                                              stage->moved_on, vs_plural(stage->moved_on));
        vs_notice_add(
            engine->arena, notices, message,
            engine->options->stop == VS_STOP_ALL ? NULL : "try again, or use --stop-all, which may interrupt a call");
    }
}

void vs_engine_read_args(struct vs_engine *engine)
{
    struct stage stage = {engine, .reader = vs_arg_reader_new(engine->symbolizer)};
    second_looks looks = {0};
    VS_EACH (handle, &engine->handles)
        if ((*handle)->space && vs_space_arch((*handle)->space))
            evaluate_process(&stage, *handle, &looks);
    /* A running thread is by now at other addresses. */
    (engine->options->source ? vs_symbolizer_add_source : vs_symbolizer_name)(engine->symbolizer);
    VS_EACH (look, &looks) {
        finish_look(&stage, look);
        if (look + 1 == looks.items + looks.count || look[1].handle != look->handle)
            vs_space_close_fds(look->handle->space);
    }
    report(&stage);
    free(looks.items);
    vs_arg_reader_free(stage.reader);
}
