/* Counts and times the calls of functions, from probes at their first instructions and at their returns. */
#include "probes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    RING_SIZE = 16 << 20,
    MOST_OPEN = 1 << 18,
    LINK_SIZE = 8,
};

/* A call and its return agree in all of these, whichever thread runs it by then. Go moves stacks, so there the
 * goroutine stands for the stack pointer. */
struct frame_key {
    uint64_t pid, stack, return_address;
};

/* The calls that are to return from one frame: several if one jumped to another, or in Go if it is recursive. */
struct frame {
    struct frame_key key;
    VS_VEC(struct vs_event) calls;
    UT_hash_handle hh;
};

struct counter {
    struct vs_probes probes;
    struct frame *frames;
    uint64_t untimed;
};

static struct vs_error *prepare(struct vs_profiler *profiler)
{
    const struct vs_profiler_request *asked = profiler->asked;
    struct counter *counter = profiler->state = vs_calloc(1, sizeof *counter);
    vs_probes_init(&counter->probes, profiler);
    if (!vs_perf_may_see_host())
        return vs_error_hint(vs_error_errno(errno, "cannot place probes"), VS_PROBE_PRIVILEGE_HINT);
    int status = vs_perf_new(RING_SIZE, asked->stacks ? VS_CALL_STACK_RING : 0, &profiler->perf);
    if (status < 0)
        return vs_perf_refusal(-status, "cannot use perf events");

    struct vs_perf_source source = {
        .trigger = VS_PERF_PROBE, .registers = VS_PERF_ALL_REGISTERS, .stack_size = LINK_SIZE};
    vs_perf_define(profiler->perf, VS_PERF_RETURN, &source);
    source.cpus = &asked->cpus;
    vs_perf_define(profiler->perf, VS_PERF_CALL, &source);
    source.stack_size = profiler->stack_size = VS_CALL_STACK_SIZE;
    if (asked->stacks)
        vs_perf_define(profiler->perf, VS_PERF_STACK, &source);
    vs_perf_define(profiler->perf, VS_PERF_SIDEBAND,
                   &(struct vs_perf_source){.trigger = VS_PERF_NEVER, .sideband = true, .mappings = true});
    return vs_perf_allow_probes(profiler->perf);
}

static void release_command(void *context)
{
    struct vs_profiler *profiler = context;
    profiler->shared->began = profiler->aggregator.began;
    vs_launch_release(&profiler->shared->launch);
}

static bool probe_command(void *context)
{
    struct vs_profiler *profiler = context;
    struct vs_probes *probes = &((struct counter *)profiler->state)->probes;
    vs_profiler_read(profiler, vs_now());
    struct vs_profiled_process *process = vs_thread_table_process(&profiler->table, profiler->shared->launch.pid);
    if (process)
        vs_probes_place(probes, profiler, process);
    bool complete = !probes->unbound;
    VS_EACH (function, &probes->functions)
        complete &= function->found;
    return complete || probes->error;
}

static bool must_give_up(void *context)
{
    return vs_engine_must_finish(&((struct vs_profiler *)context)->engine);
}

static struct vs_error *take_error(struct vs_probes *probes)
{
    struct vs_error *error = probes->error;
    probes->error = NULL;
    return error;
}

static struct vs_error *start(struct vs_profiler *profiler)
{
    struct vs_probes *probes = &((struct counter *)profiler->state)->probes;
    struct vs_launch *launch = &profiler->shared->launch;
    if (launch->pid && !launch->open) {
        struct vs_launch_hooks hooks = {release_command, probe_command, must_give_up, profiler};
        if (!vs_perf_follow_launch(launch->pid, &hooks))
            return vs_error_errno(errno, "cannot hold %s while its probes are placed", profiler->asked->program[0]);
        return NULL;
    }
    VS_EACH_PROCESS (process, &profiler->table)
        if (process->wanted)
            vs_probes_place(probes, profiler, process);
    bool may_yet_come = launch->pid || (profiler->table.everyone && profiler->table.names.count);
    return take_error(probes) ?: may_yet_come ? NULL : vs_probes_missing(probes);
}

static bool key_of(const struct vs_perf_record *record, bool is_go, struct frame_key *key)
{
    const struct vs_arch *arch = record->sample.arch;
    struct vs_regs regs;
    if (!vs_perf_registers(record, &regs))
        return false;
    *key = (struct frame_key){.pid = (uint64_t)record->pid, .stack = regs.value[arch->sp]};
    if (is_go && arch->goroutine != VS_NO_REGISTER)
        key->stack = regs.value[arch->goroutine];
    if (arch->link != VS_NO_REGISTER)
        key->return_address = regs.value[arch->link] & arch->address_mask;
    else if (record->sample.stack_size >= arch->word_size)
        key->return_address = vs_arch_word(arch, record->sample.stack, 0);
    return true;
}

/* Ends the innermost `count` calls; `time` is VS_UNKNOWN if their return was not seen. */
static void end_calls(struct vs_profiler *profiler, struct frame *frame, size_t count, int64_t time)
{
    struct counter *counter = profiler->state;
    for (; count; count--) {
        struct vs_event *call = &frame->calls.items[--frame->calls.count];
        call->latency = time < 0 ? VS_UNKNOWN : time - call->time;
        counter->untimed += time < 0;
        vs_aggregator_add(&profiler->aggregator, call);
    }
    if (frame->calls.count)
        return;
    HASH_DEL(counter->frames, frame);
    free(frame->calls.items);
    free(frame);
}

static void abandon_all(struct vs_profiler *profiler)
{
    struct counter *counter = profiler->state;
    struct frame *frame, *next;
    HASH_ITER (hh, counter->frames, frame, next)
        end_calls(profiler, frame, frame->calls.count, VS_UNKNOWN);
}

static struct frame *find_frame(const struct counter *counter, const struct frame_key *key)
{
    struct frame *frame;
    HASH_FIND(hh, counter->frames, key, sizeof *key, frame);
    return frame;
}

static bool is_open_in(const struct frame *frame, const char *function)
{
    VS_EACH (call, &frame->calls)
        if (call->function == function)
            return true;
    return false;
}

static void on_call(struct vs_profiler *profiler, const struct vs_probed_function *function,
                    const struct frame_key *key, const struct vs_event *call)
{
    struct counter *counter = profiler->state;
    struct frame *frame = find_frame(counter, key);
    if (frame && is_open_in(frame, function->name)) {
        if (function->loops)
            return;
        if (!function->is_go || frame->calls.count >= MOST_OPEN)
            end_calls(profiler, frame, frame->calls.count, VS_UNKNOWN);
    }
    if (HASH_COUNT(counter->frames) >= MOST_OPEN)
        abandon_all(profiler);
    if (!(frame = find_frame(counter, key))) {
        frame = vs_calloc(1, sizeof *frame);
        frame->key = *key;
        HASH_ADD(hh, counter->frames, key, sizeof *key, frame);
    }
    VS_PUSH(&frame->calls, *call);
    if (function->is_empty)
        end_calls(profiler, frame, frame->calls.count, call->time);
}

static void sample(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const struct vs_perf_record *record)
{
    struct counter *counter = profiler->state;
    uint32_t label;
    struct frame_key key;
    if (record->sample.raw_size < sizeof label || record->time < profiler->aggregator.began)
        return;
    memcpy(&label, record->sample.raw, sizeof label);
    if (record->role == VS_PERF_STACK) {
        thread->call_stack = vs_profiler_stack(profiler, thread->process, record);
    } else if (record->role == VS_PERF_RETURN) {
        struct frame *frame = key_of(record, label == VS_RETURN_OF_GO, &key) ? find_frame(counter, &key) : NULL;
        if (frame)
            end_calls(profiler, frame, label == VS_RETURN_OF_GO ? 1 : frame->calls.count, record->time);
    } else if (label < counter->probes.functions.count) {
        const struct vs_probed_function *function = &counter->probes.functions.items[label];
        struct vs_event call = {
            .thread = vs_thread_table_record(profiler, thread),
            .stack = thread->call_stack,
            .function = function->name,
            .cpu = record->cpu,
            .time = record->time,
            .weight = 1,
        };
        thread->call_stack = NULL;
        if (key_of(record, function->is_go, &key))
            on_call(profiler, function, &key, &call);
    }
}

static void sideband(struct vs_profiler *profiler, const struct vs_perf_record *record)
{
    struct vs_profiled_process *process = vs_thread_table_process(&profiler->table, record->pid);
    if (record->type == VS_PERF_LOST && record->role != VS_PERF_STACK)
        abandon_all(profiler);
    else if (record->type == VS_PERF_MAPPING && process && record->mapping.inode)
        process->probed = false;
}

static int64_t end_round(struct vs_profiler *profiler, int64_t horizon)
{
    struct vs_probes *probes = &((struct counter *)profiler->state)->probes;
    VS_EACH_PROCESS (process, &profiler->table) {
        size_t before = probes->count;
        if (process->wanted && !process->probed)
            vs_probes_place(probes, profiler, process);
        probes->late += probes->count > before;
    }
    return horizon + 2 * VS_MS;
}

static void leave(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time)
{
    if (time < profiler->until)
        vs_probes_leave(&((struct counter *)profiler->state)->probes, profiler, thread);
}

static void tell_of_probes(struct vs_profiler *profiler, struct vs_probes *probes)
{
    struct vs_error *error = take_error(probes);
    if (!error && (error = vs_probes_missing(probes)) && profiler->asked->program && profiler->table.exits > 1)
        vs_error_hint(error, "a program that a script starts may end before it has probes: give that program itself");
    profiler->profile->partial |= error || probes->late;
    profiler->shared->refused = error && !profiler->profile->total;
    if (error)
        vs_profiler_say(profiler, error);
    if (probes->late)
        vs_profiler_notice(profiler, NULL,
                           "calls may have been lost: %zu time%s, a process had begun or loaded a "
                           "library a moment before its probes were placed",
                           probes->late, vs_plural(probes->late));
}

static void finish(struct vs_profiler *profiler)
{
    VS_AUTOFREE struct counter *counter = profiler->state;
    abandon_all(profiler);
    if (profiler->shared->began) {
        vs_profiler_lost_calls(profiler, "count a function that is called less often");
        tell_of_probes(profiler, &counter->probes);
    }
    if (counter->untimed)
        vs_profiler_notice(profiler, NULL,
                           "%" PRIu64 " %s counted but not timed: yet to return, or "
                           "left by an exception or a jump that cannot be followed",
                           counter->untimed, counter->untimed == 1 ? "call is" : "calls are");
    vs_probes_destroy(&counter->probes);
}

const struct vs_profiler_ops vs_function_counting = {
    .prepare = prepare,
    .start = start,
    .sample = sample,
    .sideband = sideband,
    .round = end_round,
    .leave = leave,
    .finish = finish,
};
