/* The capture rounds over scripted sources: what each read finds, the stop option, and which threads were stopped. */
#include "dump/threads/capture_rounds.h"
#include "../synthetic.h"
#include "../unit.h"

#include <errno.h>
#include <stdlib.h>

enum source {
    PROCFS = 1,
    PERF,
    PTRACE,
    ITERATOR
};

enum iterator {
    NO_ITERATOR,
    ITERATOR_ALLOWED,
    ITERATOR_FORCED
};

enum {
    MOST_READS = 8,
    DEBUGGER = 99
};

/* The source that must be asked next, and what it finds. */
struct read {
    enum source source;
    enum vs_read_result result;
    const char *call;
    char state;
    bool lacks_registers; /* its stack cannot be walked without a stop */
    int error;
};

#define READ(by, finding, ...) \
    { \
        .source = by, .result = VS_READ_##finding, __VA_ARGS__ \
    }
#define SLEEPS READ(PROCFS, ASLEEP, "futex", 'S', false)
#define NEEDS_STOP(call, state) READ(PROCFS, ASLEEP, call, state, true)
#define RUNS READ(PROCFS, RUNNING, .state = 'R')
#define ITERATED READ(ITERATOR, ASLEEP, "futex", 'S', false)
#define UNCONFIRMED READ(ITERATOR, NOT_TRIED, NULL)
#define HELD READ(PTRACE, HELD, "futex")
#define SAMPLED READ(PERF, SAMPLED, NULL)
#define NO_PERF READ(PERF, UNSAMPLED, NULL)
#define STARVED READ(PERF, STARVED, NULL)

static const struct row {
    const char *name;
    enum vs_stop_policy stop;
    struct read reads[MOST_READS];
    enum vs_capture capture;
    bool complete, exited;
    const char *note; /* a part of it */
    bool writes;      /* as it runs */
    enum iterator iterator;
} rows[] = {
    {"sleeps", VS_STOP_IF_NEEDED, {SLEEPS}, VS_CAPTURE_NO_STOP, .complete = true},
    {"lacks registers", VS_STOP_IF_NEEDED, {NEEDS_STOP("futex", 'S'), HELD}, VS_CAPTURE_PTRACE, .complete = true},
    {"lacks them in a call that a stop would end",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("epoll_wait", 'S')},
     VS_CAPTURE_NO_STOP,
     .note = "would disturb its call"},
    {"lacks them in state D", VS_STOP_IF_NEEDED, {NEEDS_STOP("futex", 'D')}, .capture = VS_CAPTURE_NO_STOP},
    {"lacks them under a debugger",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("futex", 't')},
     VS_CAPTURE_NO_STOP,
     .note = "99 traces it"},
    {"enters a write before its stop",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("futex", 'S'), READ(PTRACE, UNSAFE_TO_STOP, NULL), NEEDS_STOP("write", 'S')},
     VS_CAPTURE_NO_STOP,
     .note = "would disturb its call"},
    {"does not stop in time",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("futex", 'S'), READ(PTRACE, LATE, NULL)},
     VS_CAPTURE_NO_STOP,
     .note = "did not stop in time"},
    {"may not be traced",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("futex", 'S'), READ(PTRACE, REFUSED, .error = EPERM)},
     VS_CAPTURE_NO_STOP,
     .note = "not stopped: "},
    {"runs", VS_STOP_IF_NEEDED, {RUNS, SAMPLED}, VS_CAPTURE_NO_STOP, .complete = true},
    {"gets no CPU", VS_STOP_IF_NEEDED, {RUNS, STARVED, RUNS, STARVED, RUNS, STARVED}, .note = "got no CPU"},
    {"computes, without perf",
     VS_STOP_IF_NEEDED,
     {RUNS, NO_PERF, RUNS, RUNS, HELD},
     VS_CAPTURE_PTRACE,
     .complete = true},
    {"writes, without perf, and then sleeps",
     VS_STOP_IF_NEEDED,
     {RUNS, NO_PERF, RUNS, RUNS, SLEEPS},
     VS_CAPTURE_NO_STOP,
     true,
     .writes = true},
    {"exits", VS_STOP_IF_NEEDED, {RUNS, READ(PERF, GONE, NULL)}, .exited = true, .note = "exited"},

    {"lacks registers, with --no-stop", VS_STOP_NEVER, {NEEDS_STOP("futex", 'S')}, .capture = VS_CAPTURE_NO_STOP},
    {"runs, with --no-stop", VS_STOP_NEVER, {RUNS, SAMPLED}, VS_CAPTURE_NO_STOP, .complete = true},
    {"computes, with --no-stop and no perf", VS_STOP_NEVER, {RUNS, NO_PERF, RUNS}, .note = "may not be stopped"},

    {"sleeps, with --stop-all", VS_STOP_ALL, {SLEEPS, HELD}, VS_CAPTURE_PTRACE, .complete = true},
    {"writes, with --stop-all", VS_STOP_ALL, {RUNS, HELD}, VS_CAPTURE_PTRACE, true, .writes = true},
    {"is in state D, with --stop-all",
     VS_STOP_ALL,
     {NEEDS_STOP("read", 'D')},
     VS_CAPTURE_NO_STOP,
     .note = "it cannot be"},

    {"sleeps, where the iterator is allowed",
     VS_STOP_IF_NEEDED,
     {SLEEPS},
     VS_CAPTURE_NO_STOP,
     true,
     .iterator = ITERATOR_ALLOWED},
    {"lacks registers that the iterator has",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("futex", 'S'), ITERATED},
     VS_CAPTURE_NO_STOP,
     true,
     .iterator = ITERATOR_ALLOWED},
    {"lacks them in a call that a stop would end, and the iterator has them",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("epoll_wait", 'S'), ITERATED},
     VS_CAPTURE_NO_STOP,
     true,
     .iterator = ITERATOR_ALLOWED},
    {"lacks them, and runs while the iterator reads it",
     VS_STOP_IF_NEEDED,
     {NEEDS_STOP("futex", 'S'), UNCONFIRMED, NEEDS_STOP("futex", 'S'), HELD},
     VS_CAPTURE_PTRACE,
     true,
     .iterator = ITERATOR_ALLOWED},
    {"sleeps, with the iterator forced",
     VS_STOP_IF_NEEDED,
     {ITERATED},
     VS_CAPTURE_NO_STOP,
     true,
     .iterator = ITERATOR_FORCED},
    {"runs, with the iterator forced",
     VS_STOP_IF_NEEDED,
     {UNCONFIRMED, RUNS, SAMPLED},
     VS_CAPTURE_NO_STOP,
     true,
     .iterator = ITERATOR_FORCED},
};

/* Each row is a thread, whose ID is the row's number plus one. */
static struct script {
    enum vs_stop_policy stop;
    struct synthetic made;
    struct vs_regs regs;
    size_t reads[VS_COUNT(rows)], stop_calls;
    int64_t looks[VS_COUNT(rows)];
    const struct vs_live_process *live; /* of the iterator's pass, */
    pid_t next_tid;                     /* which comes to every row, last first */
} script;

static void copy_stack(struct vs_thread_copy *copy, bool lacks_registers)
{
    uint8_t *bytes = memcpy(vs_calloc(STACK_SIZE, 1), script.made.bytes + STACK_AT, STACK_SIZE);
    copy->stack = (struct vs_stack_copy){{{STACK, STACK_SIZE, bytes}}, 1};
    copy->regs = script.regs;
    if (!lacks_registers)
        return;
    /* Without the second return address, no search can make up for the frame pointer. */
    copy->regs.known = UINT32_C(1) << script.made.arch->sp;
    memset(bytes + SP - STACK + script.made.machine->saved_pcs[1], 0, sizeof(uint64_t));
}

static void play(enum source source, struct vs_thread_copy *copy)
{
    const struct row *row = &rows[copy->tid - 1];
    size_t turn = script.reads[copy->tid - 1]++;
    const struct read *read = &row->reads[turn];
    if (read->source != source)
        fail_msg("%s: read %zu is by source %d, not %d", row->name, turn + 1, source, read->source);
    copy->result = read->result;
    copy->error = read->error;
    copy->stat = (struct vs_stat){.state = read->state, .cpu = -1};
    copy->point.number = read->call ? vs_syscall_number(script.made.arch, read->call) : -1;
    copy->pause = read->result == VS_READ_HELD ? 30 * VS_US : 0;
    if (read->result == VS_READ_ASLEEP || read->result == VS_READ_SAMPLED || read->result == VS_READ_HELD)
        copy_stack(copy, read->lacks_registers);
}

static void read_sleeper(struct vs_thread_copy *copy)
{
    play(PROCFS, copy);
}

static void read_samples(struct vs_thread_copy *copies, size_t count, const struct vs_read_terms *terms)
{
    assert_true(terms->sample_delay > 0);
    for (size_t i = 0; i < count; i++)
        play(PERF, &copies[i]);
}

static void read_stopped(struct vs_thread_copy *copies, size_t count, const struct vs_read_terms *terms)
{
    assert_int_equal(terms->all_at_once, script.stop == VS_STOP_ALL);
    script.stop_calls++;
    for (size_t i = 0; i < count; i++)
        play(PTRACE, &copies[i]);
}

static struct vs_error *load_iterator(struct vs_task_programs **programs)
{
    *programs = (struct vs_task_programs *)&script;
    return NULL;
}

static struct vs_task_pass *begin_pass(const struct vs_task_programs *programs, const struct vs_live_process *live,
                                       pid_t tid)
{
    (void)programs, (void)tid;
    script.live = live;
    script.next_tid = VS_COUNT(rows);
    return NULL;
}

static size_t next_of_pass(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t room)
{
    (void)pass;
    size_t count = 0;
    while (count < room && script.next_tid)
        copies[count++] = (struct vs_thread_copy){.live = script.live, .tid = script.next_tid--};
    return count;
}

static void read_iterated(struct vs_thread_copy *copy)
{
    if (copy->request)
        play(ITERATOR, copy);
}

static void confirm(struct vs_task_pass *pass, struct vs_thread_copy *copies, size_t count)
{
    (void)pass, (void)copies, (void)count;
}

static void end_pass(struct vs_task_pass *pass)
{
    (void)pass;
}

static void unload_iterator(struct vs_task_programs *programs)
{
    assert_ptr_equal(programs, &script);
}

static bool read_stat(int tasks, pid_t tid, struct vs_stat *stat)
{
    (void)tasks, (void)tid;
    *stat = (struct vs_stat){.state = 'S'};
    return true;
}

static bool read_run_stats(const struct vs_live_process *live, pid_t tid, struct vs_run_stats *stats)
{
    (void)live;
    int64_t looks = ++script.looks[tid - 1];
    *stats = (struct vs_run_stats){.run_ns = looks * 30 * VS_MS, .bytes = rows[tid - 1].writes ? looks << 20 : 0};
    return true;
}

static bool may_have_socket(const struct vs_live_process *live, pid_t tid)
{
    (void)live, (void)tid;
    return false;
}

static pid_t read_tracer(int tasks, pid_t tid)
{
    (void)tasks;
    return rows[tid - 1].reads[0].state == 't' ? DEBUGGER : 0;
}

static const struct vs_sources scripted = {
    .procfs = {.read_one = read_sleeper},
    .perf = {.read_all = read_samples, .step = "sampling"},
    .ptrace = {.read_all = read_stopped, .step = "stopping"},
    .iterator =
        {load_iterator, begin_pass, next_of_pass, {.read_one = read_iterated}, confirm, end_pass, unload_iterator},
    .stat = read_stat,
    .run_stats = read_run_stats,
    .may_have_socket = may_have_socket,
    .tracer = read_tracer,
};

static void check(const struct vs_thread *thread)
{
    const struct row *row = &rows[thread->tid - 1];
    if (row->reads[script.reads[thread->tid - 1]].source)
        fail_msg("%s: it was read only %zu times", row->name, script.reads[thread->tid - 1]);
    if (thread->capture != row->capture || (thread->stops > 0) != (row->capture == VS_CAPTURE_PTRACE))
        fail_msg("%s: captured by %s, with %d stops", row->name, vs_capture_names[thread->capture], (int)thread->stops);
    if (thread->complete != row->complete || thread->exited != row->exited)
        fail_msg("%s: complete %d, exited %d", row->name, thread->complete, thread->exited);
    if (row->note ? !thread->note || !strstr(thread->note, row->note) : thread->note != NULL)
        fail_msg("%s: its note is \"%s\"", row->name, thread->note ?: "");
}

/* Captures the rows of these options together, as the threads of one process. */
static void capture_rows(enum vs_stop_policy stop, enum iterator iterator)
{
    script = (struct script){.stop = stop};
    synthesize(&script.made, &machines[0]);
    struct vs_core *core;
    assert_null(vs_core_parse((struct vs_bytes){script.made.bytes, CORE_SIZE}, &core));
    script.regs = core->threads.items[0].regs;

    struct vs_run_options options = {.timeout = 3600 * VS_SECOND, .stop_timeout = 60 * VS_SECOND, .depth = 16};
    options.capture = (enum vs_capture_by[]){VS_CAPTURE_BY_PROC, VS_CAPTURE_BY_AUTO, VS_CAPTURE_BY_BPF}[iterator];
    struct vs_arena *arena = vs_arena_new();
    struct vs_engine engine;
    vs_engine_init(&engine, &options, NULL, arena);
    engine.sources = &scripted;
    struct vs_process *process = vs_process_new(arena, SYNTHETIC_PID);
    struct vs_process_handle handle = {process, .space = vs_core_space(core, engine.modules, NULL, NULL)};
    VS_PUSH(&engine.handles, &handle);
    for (size_t i = 0; i < VS_COUNT(rows); i++)
        if (rows[i].stop == stop && rows[i].iterator == iterator)
            VS_APPEND(arena, &process->threads, vs_thread_blank((pid_t)i + 1));

    struct vs_process_capture captured = {&handle, process->threads.items, .thread_count = process->threads.count};
    vs_capture_rounds_run(&(struct vs_capture_rounds){&engine, stop, arena, &captured, .process_count = 1});
    VS_EACH (thread, &process->threads)
        check(thread);
    vs_engine_destroy(&engine);
    vs_arena_free(arena);
}

TEST(a_thread_is_stopped_only_where_that_is_needed_and_harmless)
{
    capture_rows(VS_STOP_IF_NEEDED, NO_ITERATOR);
}

TEST(the_iterator_is_asked_before_a_sleeper_is_stopped)
{
    capture_rows(VS_STOP_IF_NEEDED, ITERATOR_ALLOWED);
}

TEST(what_the_iterator_does_not_yield_is_left_to_the_other_sources)
{
    capture_rows(VS_STOP_IF_NEEDED, ITERATOR_FORCED);
}

TEST(no_stop_stops_no_thread)
{
    capture_rows(VS_STOP_NEVER, NO_ITERATOR);
    assert_int_equal(script.stop_calls, 0);
}

TEST(stop_all_holds_together_all_that_can_be_stopped)
{
    capture_rows(VS_STOP_ALL, NO_ITERATOR);
    assert_int_equal(script.stop_calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_stopped_only_where_that_is_needed_and_harmless),
        cmocka_unit_test(the_iterator_is_asked_before_a_sleeper_is_stopped),
        cmocka_unit_test(what_the_iterator_does_not_yield_is_left_to_the_other_sources),
        cmocka_unit_test(no_stop_stops_no_thread),
        cmocka_unit_test(stop_all_holds_together_all_that_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
