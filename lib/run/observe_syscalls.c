/* Counts system calls from the two tracepoints that every call passes. */
#include "descriptors.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum {
    RING_SIZE = 32 << 20,
    REMEMBERED = 1024,
    MOST_ERRNO = 4095,
    WORD = sizeof(uint64_t),
    CLOSE_RANGE_ON_EXEC = 4,
};
/* The sooner a new descriptor is looked up, the likelier it is still open. */
#define FILE_ROUND VS_MS

enum closing {
    CLOSES_NOTHING,
    CLOSES_FIRST,
    CLOSES_SECOND,
    CLOSES_RANGE
};
static const struct {
    const char *name;
    enum closing closing;
} closers[] = {
    {"close", CLOSES_FIRST}, {"dup2", CLOSES_SECOND}, {"dup3", CLOSES_SECOND}, {"close_range", CLOSES_RANGE}};

struct call_kind {
    const char *name; /* NULL until it is first met */
    bool counted;
    int descriptor; /* which argument is one, or -1 */
    enum closing closing;
};

struct counter {
    struct vs_syscall_tracepoints tracepoints;
    char *filters[VS_PERF_ROLES];
    struct call_kind kinds[2][REMEMBERED + 1]; /* native calls and others; the last stands for all odd numbers */
};

static bool is_asked_for(const struct vs_observer *observer, const char *name)
{
    bool found = !observer->asked->syscalls.count;
    VS_EACH (wanted, &observer->asked->syscalls)
        found |= strcmp(*wanted, name) == 0;
    return found;
}

static const struct call_kind *kind_of(struct vs_observer *observer, const struct vs_arch *arch, uint64_t number)
{
    struct counter *counter = observer->state;
    arch = arch ?: vs_arch_native();
    struct call_kind *kind = &counter->kinds[arch != vs_arch_native()][VS_MIN(number, (uint64_t)REMEMBERED)];
    if (kind->name)
        return kind;
    kind->name =
        number < REMEMBERED ? vs_syscall_name(observer->engine.syscall_names, arch, (int64_t)number) : "[invalid]";
    kind->counted = is_asked_for(observer, kind->name);
    kind->descriptor = observer->asked->files ? vs_descriptor_argument(kind->name) : -1;
    for (size_t i = 0; observer->asked->files && i < VS_COUNT(closers); i++)
        if (strcmp(closers[i].name, kind->name) == 0)
            kind->closing = closers[i].closing;
    return kind;
}

/* Whether a 32-bit program may be among the targets. The kernel's filter cannot tell its numbers from the others. */
static bool may_meet_narrow(struct vs_observer *observer)
{
    if (observer->roster.everyone || observer->roster.descendants)
        return true;
    bool narrow = false;
    VS_EACH_PROCESS (process, &observer->roster) {
        struct vs_space *space;
        struct vs_error *error = vs_space_open(observer->engine.modules, process->pid, 0, &space);
        narrow |= !error && vs_space_arch(space) != vs_arch_native();
        if (error)
            vs_error_free(error);
        vs_space_free(space);
    }
    return narrow;
}

static void let_through(char **filter, const char *name, bool narrow)
{
    const struct vs_arch *arches[] = {vs_arch_native(), narrow ? vs_arch_for_word_size(4) : NULL};
    for (size_t i = 0; i < VS_COUNT(arches); i++) {
        int number = arches[i] ? vs_syscall_number(arches[i], name) : -1;
        if (number < 0)
            continue;
        VS_AUTOFREE char *before = *filter;
        *filter = vs_format("%s%sid == %d", before ?: "", before ? " || " : "", number);
    }
}

static void write_filters(struct vs_observer *observer, char **filters)
{
    bool narrow = may_meet_narrow(observer);
    VS_EACH (name, &observer->asked->syscalls)
        let_through(&filters[VS_PERF_CALL], *name, narrow);
    /* A return from a signal handler ends under no number. */
    filters[VS_PERF_RETURN] = vs_format("%s || id == -1", filters[VS_PERF_CALL] ?: "id == -1");
    for (size_t i = 0; observer->asked->files && i < VS_COUNT(closers); i++)
        if (!is_asked_for(observer, closers[i].name))
            let_through(&filters[VS_PERF_CLOSING], closers[i].name, narrow);
}

static void define_roles(struct vs_observer *observer, const struct counter *counter)
{
    const struct vs_observation *asked = observer->asked;
    struct vs_perf_source source = {
        .trigger = VS_PERF_TRACEPOINT,
        .config = counter->tracepoints.exit,
        .filter = counter->filters[VS_PERF_RETURN],
    };
    vs_perf_define(observer->perf, VS_PERF_RETURN, &source);
    source.config = counter->tracepoints.enter;
    source.registers = VS_PERF_ARCH_ONLY;
    source.filter = counter->filters[VS_PERF_CLOSING];
    if (source.filter)
        vs_perf_define(observer->perf, VS_PERF_CLOSING, &source);
    source.filter = counter->filters[VS_PERF_CALL];
    source.cpus = asked->files ? NULL : &asked->cpus; /* descriptors are closed on other CPUs too */
    vs_perf_define(observer->perf, VS_PERF_CALL, &source);
    source.registers = VS_PERF_ALL_REGISTERS;
    source.stack_size = observer->stack_size = VS_CALL_STACK_SIZE;
    if (asked->stacks)
        vs_perf_define(observer->perf, VS_PERF_STACK, &source);
    vs_perf_define(observer->perf, VS_PERF_NEWS,
                   &(struct vs_perf_source){.trigger = VS_PERF_NEVER, .news = true, .mappings = asked->stacks});
}

static struct vs_error *prepare(struct vs_observer *observer)
{
    struct counter *counter = observer->state = vs_calloc(1, sizeof *counter);
    int status = vs_perf_find_tracepoints(&counter->tracepoints);
    if (status == -EPERM || status == -EACCES)
        return vs_error_hint(vs_error_errno(-status, "cannot use the tracepoints of system calls"),
                             "counting needs root; or CAP_PERFMON, and a readable tracefs at /sys/kernel/tracing");
    if (status < 0)
        return vs_error_hint(vs_error_errno(-status, "cannot find the tracepoints of system calls"),
                             "the kernel must be built with CONFIG_FTRACE_SYSCALLS");
    status = vs_perf_new(RING_SIZE, observer->asked->stacks ? VS_CALL_STACK_RING : 0, &observer->perf);
    if (status < 0 || !vs_perf_may_see_kernel())
        return vs_perf_refusal(status ? -status : EACCES, "cannot use perf events");
    if (observer->asked->syscalls.count)
        write_filters(observer, counter->filters);
    define_roles(observer, counter);
    return NULL;
}

static struct vs_error *start(struct vs_observer *observer)
{
    if (observer->asked->files)
        vs_descriptors_survey(observer);
    return NULL;
}

/* `time` is VS_UNKNOWN if the end of the call was missed. */
static void end_call(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time, int64_t result)
{
    struct vs_event *call = &thread->event;
    if (!call->task)
        return;
    call->stack = thread->call_stack;
    call->failed = result < 0 && result >= -MOST_ERRNO;
    call->latency = time < 0 ? VS_UNKNOWN : VS_MAX(time - call->time, 0);
    bool has_file = thread->descriptor && result != -EBADF;
    if (thread->descriptor)
        vs_descriptor_release(observer, thread->descriptor, has_file ? call : NULL);
    if (!has_file)
        vs_ledger_add(&observer->ledger, call);
    call->task = NULL;
    thread->descriptor = NULL;
    thread->call_stack = NULL;
}

static void note_closing(struct vs_observer *observer, struct vs_observed_process *process, enum closing closing,
                         const uint64_t *args, int64_t time)
{
    uint32_t first = (uint32_t)args[closing == CLOSES_SECOND],
             last = closing == CLOSES_RANGE ? (uint32_t)args[1] : first;
    if (closing != CLOSES_RANGE || !(args[2] & CLOSE_RANGE_ON_EXEC))
        vs_descriptors_close(observer, process, first, last, time);
}

static void on_entry(struct vs_observer *observer, struct vs_observed_thread *thread,
                     const struct vs_perf_record *record, const uint64_t *words)
{
    const struct call_kind *kind = kind_of(observer, record->sample.arch, words[0]);
    if (record->role == VS_PERF_CALL)
        end_call(observer, thread, VS_UNKNOWN, 0);
    if (record->role == VS_PERF_CALL && kind->counted && record->time < observer->until &&
        vs_observer_wants_cpu(observer, record->cpu)) {
        thread->syscall_number = (int64_t)words[0];
        thread->event = (struct vs_event){
            .task = vs_roster_task(observer, thread),
            .syscall = kind->name,
            .cpu = record->cpu,
            .time = record->time,
            .weight = 1,
        };
        if (kind->descriptor >= 0)
            thread->descriptor = vs_descriptor_hold(observer, thread, (int)words[1 + kind->descriptor]);
    }
    if (kind->closing)
        note_closing(observer, thread->process, kind->closing, words + 1, record->time);
}

/* The two records of an entry, the call and its stack, come in either order. */
static void on_stack(struct vs_observer *observer, struct vs_observed_thread *thread,
                     const struct vs_perf_record *record)
{
    if (thread->call_stack)
        end_call(observer, thread, VS_UNKNOWN, 0);
    thread->call_stack = vs_observer_stack(observer, thread->process, record);
}

static void sample(struct vs_observer *observer, struct vs_observed_thread *thread, const struct vs_perf_record *record)
{
    const struct counter *counter = observer->state;
    if (record->role == VS_PERF_STACK) {
        on_stack(observer, thread, record);
        return;
    }
    uint64_t words[4] = {0}; /* the number, then arguments or the result */
    for (size_t i = 0; i < VS_COUNT(words); i++)
        vs_perf_raw_word(record, counter->tracepoints.number_offset + i * WORD, &words[i]);
    if (record->role != VS_PERF_RETURN) {
        on_entry(observer, thread, record, words);
        return;
    }
    int64_t number = (int64_t)words[0];
    /* An exec may change the word size, and with it the call's number. */
    if (number == thread->syscall_number)
        end_call(observer, thread, record->time, (int64_t)words[1]);
    else
        end_call(observer, thread, number == -1 || !words[1] ? record->time : VS_UNKNOWN, 0);
    thread->call_stack = NULL;
}

/* After a loss, the next return may be that of another call, and any descriptor may have been closed. */
static void news(struct vs_observer *observer, const struct vs_perf_record *record)
{
    if (record->type != VS_PERF_LOST || record->role == VS_PERF_STACK)
        return;
    for (struct vs_observed_thread *thread = observer->roster.threads; thread; thread = thread->hh.next)
        end_call(observer, thread, VS_UNKNOWN, 0);
    VS_EACH_PROCESS (process, &observer->roster)
        vs_descriptors_close(observer, process, 0, UINT32_MAX, 0);
}

static int64_t end_round(struct vs_observer *observer, int64_t horizon)
{
    return observer->asked->files ? horizon + FILE_ROUND : INT64_MAX;
}

/* A call that has not returned counts with its time so far. */
static void leave(struct vs_observer *observer, struct vs_observed_thread *thread, int64_t time)
{
    end_call(observer, thread, time, 0);
}

static void finish(struct vs_observer *observer)
{
    VS_AUTOFREE struct counter *counter = observer->state;
    for (int role = 0; role < VS_PERF_ROLES; role++)
        free(counter->filters[role]);
    if (observer->perf)
        vs_observer_lost_calls(observer, "count fewer calls, with --syscall");

    uint64_t unnamed = 0;
    VS_EACH (tally, &observer->profile->tallies)
        unnamed += vs_same_text((*tally)->file, VS_FILE_UNKNOWN) ? (*tally)->count : 0;
    if (unnamed)
        vs_observer_say(observer, vs_error_new("%" PRIu64 " calls are on descriptors that were closed before vstack "
                                               "could look them up",
                                               unnamed));
}

const struct vs_technique vs_syscall_counting = {
    .prepare = prepare,
    .start = start,
    .sample = sample,
    .news = news,
    .round = end_round,
    .leave = leave,
    .finish = finish,
};
