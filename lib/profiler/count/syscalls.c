/* Counts system calls from the two tracepoints that every call passes. */
#include "profiler/descriptors.h"
#include "profiler/file_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

enum {
    RING_SIZE = 32 << 20,
    REMEMBERED = 1024,
    MOST_ERRNO = 4095,
    WORD = sizeof(uint64_t),
};
/* The sooner a new descriptor is looked up, the likelier it is still open. */
#define FILE_ROUND VS_MS

struct call_kind {
    const char *name; /* NULL until it is first met */
    bool counted;
    struct vs_file_use use;
};

struct counter {
    struct vs_tracepoints tracepoints;
    char *filters[VS_PERF_ROLES];
    bool compat;                               /* a 32-bit program may be among the targets */
    bool has_paths;                            /* the kernel copies them */
    struct call_kind kinds[2][REMEMBERED + 1]; /* native calls and others; the last stands for all odd numbers */
};

static bool is_asked_for(const struct vs_profiler *profiler, const char *name)
{
    bool found = !profiler->asked->syscalls.count;
    VS_EACH (wanted, &profiler->asked->syscalls)
        found |= strcmp(*wanted, name) == 0;
    return found;
}

static const struct call_kind *kind_of(struct vs_profiler *profiler, const struct vs_arch *arch, uint64_t number)
{
    struct counter *counter = profiler->state;
    arch = arch ?: vs_arch_native();
    struct call_kind *kind = &counter->kinds[arch != vs_arch_native()][VS_MIN(number, (uint64_t)REMEMBERED)];
    if (kind->name)
        return kind;
    kind->name =
        number < REMEMBERED ? vs_syscall_name(profiler->engine.syscall_names, arch, (int64_t)number) : "[invalid]";
    kind->counted = is_asked_for(profiler, kind->name);
    kind->use = vs_file_use(kind->name);
    return kind;
}

/* Whether a 32-bit program may be among the targets. The kernel's filter cannot tell its numbers from the others. */
static bool may_meet_compat(struct vs_profiler *profiler)
{
    if (profiler->table.everyone || profiler->table.descendants)
        return true;
    bool compat = false;
    VS_EACH_PROCESS (process, &profiler->table) {
        struct vs_address_space *space;
        struct vs_error *error = vs_space_open(profiler->engine.modules, process->pid, 0, &space);
        compat |= !error && vs_space_arch(space) != vs_arch_native();
        vs_error_free(error);
        vs_space_free(space);
    }
    return compat;
}

static void let_through(char **filter, const char *name, bool compat)
{
    const struct vs_arch *arches[] = {vs_arch_native(), compat ? vs_arch_native()->compat : NULL};
    for (size_t i = 0; i < VS_COUNT(arches); i++) {
        int number = arches[i] ? vs_syscall_number(arches[i], name) : -1;
        if (number < 0)
            continue;
        VS_AUTOFREE char *before = *filter;
        *filter = vs_format("%s%sid == %d", before ?: "", before ? " || " : "", number);
    }
}

static void let_fd_syscalls_through(void *context, const char *name)
{
    struct vs_profiler *profiler = context;
    struct counter *counter = profiler->state;
    if (vs_file_use(name).effect && !is_asked_for(profiler, name))
        let_through(&counter->filters[VS_PERF_FD_SYSCALL], name, counter->compat);
}

static void write_filters(struct vs_profiler *profiler, struct counter *counter)
{
    char **filters = counter->filters;
    counter->compat = may_meet_compat(profiler);
    VS_EACH (name, &profiler->asked->syscalls)
        let_through(&filters[VS_PERF_CALL], *name, counter->compat);
    if (profiler->asked->files)
        vs_each_file_syscall(let_fd_syscalls_through, profiler);
    /* A return from a signal handler ends under no number. */
    const char *none = "id == -1";
    filters[VS_PERF_CALL] = filters[VS_PERF_CALL] ?: vs_strdup(none);
    filters[VS_PERF_RETURN] =
        vs_format("%s || %s || %s", filters[VS_PERF_CALL], filters[VS_PERF_FD_SYSCALL] ?: none, none);
}

static void define_roles(struct vs_profiler *profiler, const struct counter *counter)
{
    const struct vs_profiler_request *asked = profiler->asked;
    struct vs_perf_source source = {
        .trigger = VS_PERF_TRACEPOINT,
        .config = counter->tracepoints.exit,
        .filter = counter->filters[VS_PERF_RETURN],
    };
    vs_perf_define(profiler->perf, VS_PERF_RETURN, &source);
    source.config = counter->tracepoints.enter;
    source.registers = VS_PERF_ARCH_ONLY;
    source.filter = counter->filters[VS_PERF_FD_SYSCALL];
    if (source.filter)
        vs_perf_define(profiler->perf, VS_PERF_FD_SYSCALL, &source);
    source.filter = counter->filters[VS_PERF_CALL];
    source.cpus = asked->files ? NULL : &asked->cpus; /* descriptors are closed on other CPUs too */
    vs_perf_define(profiler->perf, VS_PERF_CALL, &source);
    source.registers = VS_PERF_ALL_REGISTERS;
    source.stack_size = profiler->stack_size = VS_CALL_STACK_SIZE;
    if (asked->stacks)
        vs_perf_define(profiler->perf, VS_PERF_STACK, &source);
    vs_perf_define(profiler->perf, VS_PERF_SIDEBAND,
                   &(struct vs_perf_source){.trigger = VS_PERF_NEVER, .sideband = true, .mappings = asked->stacks});
}

static struct vs_error *prepare(struct vs_profiler *profiler)
{
    struct counter *counter = profiler->state = vs_calloc(1, sizeof *counter);
    int status = vs_perf_find_tracepoints(&counter->tracepoints);
    if (status == -EPERM || status == -EACCES)
        return vs_error_hint(vs_error_errno(-status, "cannot use the tracepoints of system calls"),
                             "counting needs root; or CAP_PERFMON, and a readable tracefs at /sys/kernel/tracing");
    if (status < 0)
        return vs_error_hint(vs_error_errno(-status, "cannot find the tracepoints of system calls"),
                             "tracefs must be mounted at /sys/kernel/tracing, by a kernel with CONFIG_FTRACE_SYSCALLS");
    status = vs_perf_new(RING_SIZE, profiler->asked->stacks ? VS_CALL_STACK_RING : 0, &profiler->perf);
    if (status < 0 || !vs_perf_may_see_kernel())
        return vs_perf_refusal(status ? -status : EACCES, "cannot use perf events");
    if (profiler->asked->syscalls.count)
        write_filters(profiler, counter);
    define_roles(profiler, counter);
    return NULL;
}

struct path_list {
    const struct vs_profiler *profiler;
    vs_path_calls calls;
};

static void list_path_call(void *context, const char *name)
{
    struct path_list *list = context;
    int number = vs_syscall_number(vs_arch_native(), name);
    struct vs_file_use use = vs_file_use(name);
    if (use.operands.path != VS_NO_ARGUMENT && number >= 0 && (use.effect || is_asked_for(list->profiler, name)))
        VS_PUSH(&list->calls, (struct vs_path_call){number, use.operands.path});
}

static struct vs_error *start(struct vs_profiler *profiler)
{
    struct counter *counter = profiler->state;
    if (!profiler->asked->files)
        return NULL;
    struct path_list list = {.profiler = profiler};
    vs_each_file_syscall(list_path_call, &list);
    int status = profiler->table.everyone && profiler->host_wide ? 0 : vs_profiler_mark_targets(profiler);
    counter->has_paths = status == 0 && vs_perf_copy_paths(profiler->perf, &counter->tracepoints, &list.calls) == 0;
    free(list.calls.items);
    vs_descriptors_scan(profiler);
    vs_descriptors_settle(profiler, profiler->shared->launch.pid && !profiler->shared->launch.open ? INT64_MAX : 0);
    return NULL;
}

/* `time` is VS_UNKNOWN if the end of the call was missed, and `result` NULL if it has none or that was missed. */
static void end_call(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time,
                     const int64_t *result)
{
    if (!thread->in_call)
        return;
    struct vs_event *call = thread->event.thread ? &thread->event : NULL;
    thread->event.stack = thread->call_stack;
    thread->event.failed = result && *result < 0 && *result >= -MOST_ERRNO;
    thread->event.latency = time < 0 ? VS_UNKNOWN : VS_MAX(time - thread->event.time, 0);
    if (profiler->asked->files)
        vs_file_call_end(profiler, thread, call, result);
    else if (call)
        vs_aggregator_add(&profiler->aggregator, call);
    thread->in_call = false;
    thread->call_stack = NULL;
}

static void on_entry(struct vs_profiler *profiler, struct vs_profiled_thread *thread,
                     const struct vs_perf_record *record, const uint64_t *words)
{
    const struct call_kind *kind = kind_of(profiler, record->sample.arch, words[0]);
    bool counts = kind->counted && record->time < profiler->until && vs_profiler_wants_cpu(profiler, record->cpu);
    /* A number may pass both filters, as one call's in 32-bit programs and as another's elsewhere. */
    if (kind->counted != (record->role == VS_PERF_CALL))
        return;
    end_call(profiler, thread, VS_UNKNOWN, NULL);
    thread->in_call = true;
    thread->syscall_number = (int64_t)words[0];
    thread->event = (struct vs_event){
        .thread = counts ? vs_thread_table_record(profiler, thread) : NULL,
        .syscall = kind->name,
        .cpu = record->cpu,
        .time = record->time,
        .weight = 1,
    };
    if (profiler->asked->files)
        vs_file_call_begin(profiler, thread, &kind->use, words + 1, record->time);
}

static void on_return(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time, int64_t number,
                      int64_t result)
{
    /* An exec may change the word size, and with it the call's number. */
    if (number == thread->syscall_number)
        end_call(profiler, thread, time, &result);
    else
        end_call(profiler, thread, number == -1 || !result ? time : VS_UNKNOWN, NULL);
    thread->call_stack = NULL;
}

static void on_path(struct vs_profiled_thread *thread, const struct vs_perf_record *record)
{
    free(thread->told_path);
    thread->told_path = vs_format("%.*s", (int)record->sample.raw_size, (const char *)record->sample.raw);
}

/* The two records of an entry, the call and its stack, come in either order. */
static void on_stack(struct vs_profiler *profiler, struct vs_profiled_thread *thread,
                     const struct vs_perf_record *record)
{
    if (thread->call_stack)
        end_call(profiler, thread, VS_UNKNOWN, NULL);
    thread->call_stack = vs_profiler_stack(profiler, thread->process, record);
}

static void sample(struct vs_profiler *profiler, struct vs_profiled_thread *thread, const struct vs_perf_record *record)
{
    const struct counter *counter = profiler->state;
    uint64_t words[4] = {0}; /* the number, then arguments or the result */
    for (size_t i = 0; i < VS_COUNT(words); i++)
        vs_perf_raw_word(record, counter->tracepoints.number_offset + i * WORD, &words[i]);
    if (record->role == VS_PERF_RETURN)
        on_return(profiler, thread, record->time, (int64_t)words[0], (int64_t)words[1]);
    else if (record->role == VS_PERF_STACK)
        on_stack(profiler, thread, record);
    else if (record->role == VS_PERF_PATH)
        on_path(thread, record);
    else
        on_entry(profiler, thread, record, words);
}

/* After a loss, the next return may be that of another call, and any descriptor may have been closed. */
static void sideband(struct vs_profiler *profiler, const struct vs_perf_record *record)
{
    if (record->type != VS_PERF_LOST || record->role == VS_PERF_STACK)
        return;
    for (struct vs_profiled_thread *thread = profiler->table.threads; thread; thread = thread->hh.next)
        end_call(profiler, thread, VS_UNKNOWN, NULL);
    VS_EACH_PROCESS (process, &profiler->table)
        vs_descriptors_close(profiler, process, AT_FDCWD, INT32_MAX, 0);
}

static int64_t end_round(struct vs_profiler *profiler, int64_t horizon)
{
    return profiler->asked->files ? horizon + FILE_ROUND : INT64_MAX;
}

/* A call that has not returned counts with its time so far. */
static void leave(struct vs_profiler *profiler, struct vs_profiled_thread *thread, int64_t time)
{
    end_call(profiler, thread, time, NULL);
}

static void tell_of_unknown_files(struct vs_profiler *profiler, const struct counter *counter)
{
    uint64_t count = 0;
    VS_EACH (tally, &profiler->profile->tallies)
        count += vs_same_text((*tally)->file, VS_FILE_UNKNOWN) ? (*tally)->count : 0;
    const char *hint =
        "paths are caught as they are used only with BPF: as root, outside containers, from Linux 5.5 on";
    if (count)
        vs_profiler_notice(profiler, counter->has_paths ? NULL : hint,
                           "the file of %" PRIu64 " call%s is unknown: it was gone before vstack could look", count,
                           vs_plural(count));
}

static void finish(struct vs_profiler *profiler)
{
    VS_AUTOFREE struct counter *counter = profiler->state;
    for (int role = 0; role < VS_PERF_ROLES; role++)
        free(counter->filters[role]);
    if (profiler->perf)
        vs_profiler_lost_calls(profiler, "count fewer calls, with --syscall");
    tell_of_unknown_files(profiler, counter);
}

const struct vs_profiler_ops vs_syscall_counting = {
    .prepare = prepare,
    .start = start,
    .sample = sample,
    .sideband = sideband,
    .round = end_round,
    .leave = leave,
    .finish = finish,
};
