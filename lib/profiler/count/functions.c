/* Counts and times the calls of functions, from probes at their first instructions and at their returns. */
#include "probes.h"

#include <elf.h>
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

static struct vs_error *prepare(struct vs_observer *observer)
{
    const struct vs_observation *asked = observer->asked;
    struct counter *counter = observer->state = vs_calloc(1, sizeof *counter);
    vs_probes_init(&counter->probes, observer);
    if (!vs_perf_may_see_host())
        return vs_error_hint(vs_error_errno(errno, "cannot place probes"), VS_PROBE_PRIVILEGE_HINT);
    int status = vs_perf_new(RING_SIZE, asked->stacks ? VS_CALL_STACK_RING : 0, &observer->perf);
    if (status < 0)
        return vs_perf_refusal(-status, "cannot use perf events");

    struct vs_perf_source source = {
        .trigger = VS_PERF_PROBE, .registers = VS_PERF_ALL_REGISTERS, .stack_size = LINK_SIZE};
    vs_perf_define(observer->perf, VS_PERF_RETURN, &source);
    source.cpus = &asked->cpus;
    vs_perf_define(observer->perf, VS_PERF_CALL, &source);
    source.stack_size = observer->stack_size = VS_CALL_STACK_SIZE;
    if (asked->stacks)
        vs_perf_define(observer->perf, VS_PERF_STACK, &source);
    vs_perf_define(observer->perf, VS_PERF_NEWS,
                   &(struct vs_perf_source){.trigger = VS_PERF_NEVER, .news = true, .mappings = true});
    return vs_perf_allow_probes(observer->perf);
}

static void release_command(void *context)
{
    struct vs_observer *observer = context;
    observer->board->began = observer->ledger.began;
    vs_launch_release(&observer->board->launch);
}

static bool probe_command(void *context)
{
    struct vs_observer *observer = context;
    struct vs_probes *probes = &((struct counter *)observer->state)->probes;
    vs_observer_read(observer, vs_now());
    struct vs_observed_process *process = vs_roster_process(&observer->roster, observer->board->launch.pid);
    if (process)
        vs_probes_place(probes, observer, process);
    bool complete = !probes->unbound;
    VS_EACH (function, &probes->functions)
        complete &= function->found;
    return complete || probes->error;
}

static bool must_give_up(void *context)
{
    return vs_engine_must_wind_up(&((struct vs_observer *)context)->engine);
}

static struct vs_error *take_error(struct vs_probes *probes)
{
    struct vs_error *error = probes->error;
    probes->error = NULL;
    return error;
}

static struct vs_error *start(struct vs_observer *observer)
{
    struct vs_probes *probes = &((struct counter *)observer->state)->probes;
    struct vs_launch *launch = &observer->board->launch;
    if (launch->pid && !launch->open) {
        struct vs_launch_hooks hooks = {release_command, probe_command, must_give_up, observer};
        if (!vs_perf_follow_launch(launch->pid, &hooks))
            return vs_error_errno(errno, "cannot hold %s while its probes are placed", observer->asked->program[0]);
        return NULL;
    }
    VS_EACH_PROCESS (process, &observer->roster)
        if (process->wanted)
            vs_probes_place(probes, observer, process);
    bool may_yet_come = launch->pid || (observer->roster.everyone && observer->roster.names.count);
    return take_error(probes) ?: may_yet_come ? NULL : vs_probes_missing(probes);
}

static bool key_of(const struct vs_perf_record *record, bool is_go, struct frame_key *key)
{
    enum {
        GOROUTINE_X86_64 = 14,
        GOROUTINE_ARM64 = 28
    };
    const struct vs_arch *arch = record->sample.arch;
    struct vs_regs regs;
    if (!vs_perf_registers(record, &regs))
        return false;
    *key = (struct frame_key){.pid = (uint64_t)record->pid, .stack = regs.value[arch->sp]};
    if (is_go && arch->word_size == 8)
        key->stack = regs.value[arch->machine == EM_X86_64 ? GOROUTINE_X86_64 : GOROUTINE_ARM64];
    if (arch->link != VS_NO_REGISTER)
        key->return_address = regs.value[arch->link] & arch->address_mask;
    else if (record->sample.stack_size >= arch->word_size)
        key->return_address = vs_arch_word(arch, record->sample.stack, 0);
    return true;
}

/* Ends the innermost `count` calls; `time` is VS_UNKNOWN if their return was not seen. */
static void end_calls(struct vs_observer *observer, struct frame *frame, size_t count, int64_t time)
{
    struct counter *counter = observer->state;
    for (; count; count--) {
        struct vs_event *call = &frame->calls.items[--frame->calls.count];
        call->latency = time < 0 ? VS_UNKNOWN : time - call->time;
        counter->untimed += time < 0;
        vs_ledger_add(&observer->ledger, call);
    }
    if (frame->calls.count)
        return;
    HASH_DEL(counter->frames, frame);
    free(frame->calls.items);
    free(frame);
}

static void abandon_all(struct vs_observer *observer)
{
    struct counter *counter = observer->state;
    struct frame *frame, *next;
    HASH_ITER (hh, counter->frames, frame, next)
        end_calls(observer, frame, frame->calls.count, VS_UNKNOWN);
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

static void on_call(struct vs_observer *observer, const struct vs_probed_function *function,
                    const struct frame_key *key, const struct vs_event *call)
{
    struct counter *counter = observer->state;
    struct frame *frame = find_frame(counter, key);
    if (frame && is_open_in(frame, function->name)) {
        if (function->loops)
            return;
        if (!function->is_go || frame->calls.count >= MOST_OPEN)
            end_calls(observer, frame, frame->calls.count, VS_UNKNOWN);
    }
    if (HASH_COUNT(counter->frames) >= MOST_OPEN)
        abandon_all(observer);
    if (!(frame = find_frame(counter, key))) {
        frame = vs_calloc(1, sizeof *frame);
        frame->key = *key;
        HASH_ADD(hh, counter->frames, key, sizeof *key, frame);
    }
    VS_PUSH(&frame->calls, *call);
    if (function->is_empty)
        end_calls(observer, frame, frame->calls.count, call->time);
}

static void sample(struct vs_observer *observer, struct vs_observed_thread *thread, const struct vs_perf_record *record)
{
    struct counter *counter = observer->state;
    uint32_t label;
    struct frame_key key;
    if (record->sample.raw_size < sizeof label || record->time < observer->ledger.began)
        return;
    memcpy(&label, record->sample.raw, sizeof label);
    if (record->role == VS_PERF_STACK) {
        thread->call_stack = vs_observer_stack(observer, thread->process, record);
    } else if (record->role == VS_PERF_RETURN) {
        struct frame *frame = key_of(record, label == VS_RETURN_OF_GO, &key) ? find_frame(counter, &key) : NULL;
        if (frame)
            end_calls(observer, frame, label == VS_RETURN_OF_GO ? 1 : frame->calls.count, record->time);
    } else if (label < counter->probes.functions.count) {
        const struct vs_probed_function *function = &counter->probes.functions.items[label];
        struct vs_event call = {
            .task = vs_roster_task(observer, thread),
            .stack = thread->call_stack,
            .function = function->name,
            .cpu = record->cpu,
            .time = record->time,
            .weight = 1,
        };
        thread->call_stack = NULL;
        if (key_of(record, function->is_go, &key))
            on_call(observer, function, &key, &call);
    }
}

static void news(struct vs_observer *observer, const struct vs_perf_record *record)
{
    struct vs_observed_process *process = vs_roster_process(&observer->roster, record->pid);
    if (record->type == VS_PERF_LOST && record->role != VS_PERF_STACK)
        abandon_all(observer);
    else if (record->type == VS_PERF_MAPPING && process && record->mapping.inode)
        process->probed = false;
}

static int64_t end_round(struct vs_observer *observer, int64_t horizon)
{
    struct vs_probes *probes = &((struct counter *)observer->state)->probes;
    VS_EACH_PROCESS (process, &observer->roster) {
        size_t before = probes->count;
        if (process->wanted && !process->probed)
            vs_probes_place(probes, observer, process);
        probes->late += probes->count > before;
    }
    return horizon + 2 * VS_MS;
}

static void leave(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time)
{
    if (time < observer->until)
        vs_probes_leave(&((struct counter *)observer->state)->probes, observer, thread);
}

static void tell_of_probes(struct vs_observer *observer, struct vs_probes *probes)
{
    struct vs_error *error = take_error(probes);
    if (!error && (error = vs_probes_missing(probes)) && observer->asked->program && observer->roster.exits > 1)
        vs_error_hint(error, "a program that a script starts may end before it has probes: give that program itself");
    observer->profile->partial |= error || probes->late;
    observer->board->refused = error && !observer->profile->total;
    if (error)
        vs_observer_say(observer, error);
    if (probes->late)
        vs_observer_say(observer, vs_error_new("calls may have been lost: %zu time%s, a process had begun or loaded a "
                                               "library a moment before its probes were placed",
                                               probes->late, vs_plural(probes->late)));
}

static void finish(struct vs_observer *observer)
{
    VS_AUTOFREE struct counter *counter = observer->state;
    abandon_all(observer);
    if (observer->board->began) {
        vs_observer_lost_calls(observer, "count a function that is called less often");
        tell_of_probes(observer, &counter->probes);
    }
    if (counter->untimed)
        vs_observer_say(observer, vs_error_new("%" PRIu64 " %s counted but not timed: yet to return, or "
                                               "left by an exception or a jump that cannot be followed",
                                               counter->untimed, counter->untimed == 1 ? "call is" : "calls are"));
    vs_probes_destroy(&counter->probes);
}

const struct vs_technique vs_function_counting = {
    .prepare = prepare,
    .start = start,
    .sample = sample,
    .news = news,
    .round = end_round,
    .leave = leave,
    .finish = finish,
};
