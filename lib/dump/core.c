/* A core file as a target. */
#include "vstack/capture/core.h"
#include "dump/crash/crash.h"
#include "dump/threads/kernel_state.h"
#include "saved.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NS_PER_PACKED_BYTE = 100 /* a few times what xz takes, which is the slowest */
};

struct core_target {
    struct vs_engine *engine;
    const char *path;
    const struct vs_core *core;
    struct vs_address_space *space;
    struct vs_runtime_instance *runtime;
};

static void tell(struct vs_engine *engine, struct vs_error *error)
{
    vs_notice_add_error(engine->arena, &engine->snapshot->notices, error);
}

static struct vs_error *check_paths(const struct vs_run_options *options)
{
    struct stat status;
    if (options->sysroot && stat(options->sysroot, &status) != 0)
        return vs_error_errno(errno, "--sysroot %s", options->sysroot);
    if (options->sysroot && !S_ISDIR(status.st_mode))
        return vs_error_errno(ENOTDIR, "--sysroot %s", options->sysroot);
    if (options->exe && stat(options->exe, &status) != 0)
        return vs_error_errno(errno, "--exe %s", options->exe);
    return NULL;
}

static struct vs_error *open_core(struct vs_engine *engine, struct vs_target *file, const struct vs_core_input *input,
                                  struct vs_core **core)
{
    VS_STEP(step, engine->watchdog, "reading the core %s", file->text);
    if (step.banned)
        return vs_error_new("%s", step.banned);
    struct vs_error *error = check_paths(engine->options);
    if (error)
        return error;
    file->drained = lseek(input->fd, 0, SEEK_CUR) < 0;
    if (file->drained || input->format != VS_CORE_PLAIN)
        vs_step_may_wait(&step);
    return vs_core_open(input, core);
}

/* The machine that reads a core need not be the one that wrote it, and a core does not name that one. Of several
 * cores, only what they have in common is known. */
static void stamp(const struct core_target *target)
{
    struct vs_engine *engine = target->engine;
    struct vs_snapshot *snapshot = engine->snapshot;
    VS_EACH (other, &engine->options->targets)
        if (other->kind != VS_TARGET_FILE)
            return;
    const char *arch = target->core->arch->name;
    const char *time = target->core->written ? vs_time_text(engine->arena, target->core->written) : NULL;
    bool is_first = !snapshot->processes.count;
    snapshot->host = (struct vs_host){.arch = is_first || vs_same_text(snapshot->host.arch, arch) ? arch : NULL};
    snapshot->time = is_first || vs_same_text(snapshot->time, time) ? time : NULL;
}

static struct vs_process *add_process(const struct core_target *target)
{
    struct vs_engine *engine = target->engine;
    const struct vs_core *core = target->core;
    struct vs_process *process = vs_process_new(engine->arena, core->pid);
    process->ppid = core->ppid;
    process->name = vs_arena_strdup(engine->arena, core->name);
    process->thread_count = (int)core->threads.count;
    process->runtime = vs_runtime_info(target->runtime);
    process->fatal_signal = core->fatal_signal;
    VS_EACH (argument, &core->arguments)
        VS_APPEND(engine->arena, &process->cmdline, vs_arena_strdup(engine->arena, *argument));
    VS_APPEND(engine->arena, &engine->snapshot->processes, process);
    struct vs_process_handle *handle = VS_NEW(engine->arena, struct vs_process_handle);
    *handle = (struct vs_process_handle){.process = process, .space = target->space, .runtime = target->runtime};
    VS_PUSH(&engine->handles, handle);
    return process;
}

static void read_stack(struct core_target *target, const struct vs_thread_copy *source, struct vs_thread *thread)
{
    struct vs_engine *engine = target->engine;
    const struct vs_core *core = target->core;
    struct vs_stack_input input = {target->space,
                                   &source->regs,
                                   core->memory,
                                   .depth = engine->options->depth,
                                   .keep_registers = engine->options->args,
                                   .runtime = target->runtime,
                                   .tid = source->tid,
                                   .pthread = source->pthread};
    struct vs_built_stack stack = vs_stack_build(&engine->stack_builder, &input, engine->arena);
    if (stack.end != VS_END_OUTERMOST && stack.retry.missing_address && core->size < core->whole_size)
        stack.end = VS_END_CORE_CUT_OFF;
    vs_stack_publish(&stack, thread);
}

static void add_thread(struct core_target *target, struct vs_process *process, const struct vs_core_thread *source)
{
    struct vs_live_process owner = {.space = target->space, .arch = target->core->arch, .core = target->core};
    struct vs_thread_copy copy = {.live = &owner, .tid = source->tid, .core_thread = source};
    target->engine->sources->core.read_one(&copy);
    struct vs_thread thread = vs_thread_blank(copy.tid);
    thread.name = copy.tid == process->pid ? process->name : NULL;
    thread.capture = VS_CAPTURE_CORE;
    thread.pthread = copy.pthread;
    if (copy.result == VS_READ_ASLEEP)
        vs_record_call(target->engine, &copy, &thread);
    read_stack(target, &copy, &thread);
    VS_APPEND(target->engine->arena, &process->threads, thread);
}

struct module_problems {
    const struct vs_loaded_module *program, *first_missing, *first_unchecked;
    size_t missing, unchecked;
};

static void count_problem(void *context, const struct vs_loaded_module *loaded)
{
    struct module_problems *problems = context;
    bool is_file = loaded->path[0] != '[' && !vs_starts_with(loaded->path, "anon_inode:");
    if (loaded->problem && loaded != problems->program && is_file && !problems->missing++)
        problems->first_missing = loaded;
    if (loaded->unchecked && !problems->unchecked++)
        problems->first_unchecked = loaded;
}

static char *name_files(const struct vs_loaded_module *first, size_t count)
{
    return count == 1 ? vs_strdup(first->path) : vs_format("%s and %zu more", first->path, count - 1);
}

static void tell_of_files(const struct core_target *target)
{
    struct module_problems problems = {.program = vs_space_module(target->space, target->core->entry)};
    vs_space_each_module(target->space, count_problem, &problems);
    if (problems.program && problems.program->problem)
        tell(target->engine, vs_error_hint(vs_error_new("%s needs the program %s: %s", target->path,
                                                        problems.program->path, problems.program->problem),
                                           "give the very build that ran with --exe FILE"));
    if (problems.missing) {
        VS_AUTOFREE char *files = name_files(problems.first_missing, problems.missing);
        tell(target->engine,
             vs_error_hint(vs_error_new("%s needs %s: %s", target->path, files, problems.first_missing->problem),
                           "give a copy of the tree that the process ran in with --sysroot DIR"));
    }
    if (problems.unchecked) {
        VS_AUTOFREE char *files = name_files(problems.first_unchecked, problems.unchecked);
        tell(target->engine, vs_error_hint(vs_error_new("cannot check %s against %s: the core lacks their headers",
                                                        files, target->path),
                                           "frames in them are right only if the files have not changed since"));
    }
}

static void tell_if_cut_off(const struct core_target *target)
{
    const struct vs_core *core = target->core;
    if (core->shortfall) {
        struct vs_error *error = vs_error_new("read %" PRIu64 " of the %" PRIu64 " bytes of %s: %s", core->size,
                                              core->whole_size, target->path, core->shortfall->message);
        vs_engine_fail(target->engine,
                       core->shortfall->hint ? vs_error_hint(error, "%s", core->shortfall->hint) : error);
    }
    if (core->shortfall || core->size == core->whole_size)
        return;
    vs_engine_fail(target->engine, vs_error_hint(vs_error_new("%s is cut off after %" PRIu64 " of %" PRIu64 " bytes",
                                                              target->path, core->size, core->whole_size),
                                                 "the disk was full, ulimit -c was too low, or a copy did not finish"));
}

static void add_core(struct vs_engine *engine, const char *path, struct vs_core *core)
{
    struct core_target target = {.engine = engine, .path = path, .core = core};
    target.space = vs_core_space(core, engine->modules, engine->options->exe, engine->options->sysroot);
    target.runtime = vs_engine_detect_runtime(engine, target.space, &engine->snapshot->notices);
    stamp(&target);
    tell_if_cut_off(&target);
    if (engine->options->states)
        tell(engine, vs_error_new("--state has no effect on a core, which records no states"));
    struct vs_process *process = add_process(&target);
    VS_EACH (thread, &core->threads)
        add_thread(&target, process, thread);
    vs_space_list_modules(target.space, engine->arena, process);
    tell_of_files(&target);
    if (core->fatal_signal)
        vs_explain_crash(engine, core, target.space, process);
}

/* By the size of the file and not of its content, so that a small file cannot put off the deadline. */
static void allow_time_to_unpack(struct vs_engine *engine, const struct vs_core_input *input)
{
    const struct vs_run_options *options = engine->options;
    struct stat status;
    if (input->format == VS_CORE_PLAIN || !options->timeout_is_default || fstat(input->fd, &status) != 0)
        return;
    int64_t share = vs_saved_postponement(options) / (int64_t)options->targets.count;
    int64_t time = VS_MIN(status.st_size, share / NS_PER_PACKED_BYTE) * NS_PER_PACKED_BYTE;
    vs_watchdog_postpone(engine->watchdog, time);
    engine->capture_until += time;
}

void vs_engine_read_core(struct vs_engine *engine, struct vs_target *file, struct vs_core_input input)
{
    allow_time_to_unpack(engine, &input);
    input.watchdog = engine->watchdog;
    input.deadline = engine->capture_until;
    struct vs_core *core = NULL;
    struct vs_error *error = open_core(engine, file, &input, &core);
    if (core) {
        add_core(engine, file->text, core);
        return;
    }
    vs_notice_add_unreadable(engine->arena, &engine->snapshot->notices, file->text, error);
    engine->snapshot->partial = true;
}
