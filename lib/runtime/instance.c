/* Finds a process's runtime, and calls its reader's hooks inside steps. */
#include "instance.h"

#include <stdlib.h>

/* Returns from the calling function, with the last argument, unless the hook is there and may be called. */
#define ENTER(runtime, hook, what, ...) \
    if (!(runtime) || !(runtime)->reader->hook) \
        return __VA_ARGS__; \
    VS_STEP(step, (runtime)->context.watchdog, "reading the %s " what " of %d", (runtime)->reader->name, \
            vs_space_pid((runtime)->context.space)); \
    if (step.banned) \
    return __VA_ARGS__

typedef VS_VEC(const struct vs_loaded_module *) module_list;

static void list_module(void *modules, const struct vs_loaded_module *loaded)
{
    if (loaded->module)
        VS_PUSH((module_list *)modules, loaded);
}

static void try_module(struct vs_runtime_instance *runtime, const struct vs_loaded_module *loaded)
{
    VS_DETAIL_STEP(step, runtime->context.watchdog, "looking for a runtime in %s", loaded->path);
    for (size_t i = 0; !step.banned && !runtime->state && vs_runtimes[i]; i++) {
        runtime->reader = vs_runtimes[i];
        runtime->state = runtime->reader->detect(&runtime->context, loaded, &runtime->version);
    }
}

struct vs_runtime_instance *vs_runtime_detect(const struct vs_runtime_context *context)
{
    struct vs_runtime_instance *runtime = vs_calloc(1, sizeof *runtime);
    *runtime = (struct vs_runtime_instance){.context = *context, .reading = PTHREAD_MUTEX_INITIALIZER};
    module_list modules = {0};
    vs_space_each_module(context->space, list_module, &modules);
    /* A runtime comes before any that it has loaded. The program lies lowest, and libraries are mapped from the top
     * down. */
    for (size_t i = 0; i < modules.count && !runtime->state; i++)
        try_module(runtime, modules.items[i ? modules.count - i : 0]);
    free(modules.items);
    if (runtime->state)
        return runtime;
    vs_runtime_free(runtime);
    return NULL;
}

void vs_runtime_free(struct vs_runtime_instance *runtime)
{
    if (!runtime)
        return;
    if (runtime->state && runtime->reader->destroy)
        runtime->reader->destroy(runtime->state);
    vs_index_free(&runtime->text_numbers);
    vs_index_free(&runtime->location_numbers);
    free(runtime->texts.items);
    free(runtime->locations.items);
    free(runtime);
}

struct vs_runtime_info vs_runtime_info(const struct vs_runtime_instance *runtime)
{
    return runtime ? (struct vs_runtime_info){runtime->reader->name, .version = runtime->version}
                   : (struct vs_runtime_info){0};
}

static void read_frames(struct vs_runtime_instance *runtime, const struct vs_runtime_thread *thread,
                        vs_runtime_frames *frames)
{
    ENTER(runtime, read_frames, "frames");
    runtime->reader->read_frames(runtime->state, thread, frames);
}

void vs_runtime_read_frames(struct vs_runtime_instance *runtime, const struct vs_runtime_thread *thread,
                            vs_runtime_frames *frames)
{
    if (!runtime)
        return;
    pthread_mutex_lock(&runtime->reading);
    read_frames(runtime, thread, frames);
    pthread_mutex_unlock(&runtime->reading);
}

static void read_still_thread(void *runtime, struct vs_thread_copy *copy)
{
    struct vs_runtime_thread thread = {copy->tid, copy->pthread, &copy->regs,
                                       .stack = vs_stack_copy_memory(&copy->stack)};
    vs_runtime_read_frames(runtime, &thread, &copy->runtime_frames);
}

struct vs_still_hook vs_runtime_still_hook(struct vs_runtime_instance *runtime)
{
    return (struct vs_still_hook){runtime && runtime->reader->read_frames ? read_still_thread : NULL, runtime};
}

bool vs_runtime_has_heap_frames(const struct vs_runtime_instance *runtime)
{
    return runtime && runtime->reader->name_frame;
}

const struct vs_location *vs_runtime_name_frame(struct vs_runtime_instance *runtime,
                                                const struct vs_runtime_frame *frame)
{
    ENTER(runtime, name_frame, "frames", NULL);
    return runtime->reader->name_frame(runtime->state, frame);
}

struct vs_foreign_code vs_runtime_code(struct vs_runtime_instance *runtime)
{
    ENTER(runtime, owns_code, "frames", (struct vs_foreign_code){0});
    return (struct vs_foreign_code){runtime->reader->owns_code, runtime->state};
}

bool vs_runtime_unwind(struct vs_runtime_instance *runtime, struct vs_runtime_walk *walk)
{
    ENTER(runtime, unwind, "frames", false);
    return runtime->reader->unwind(runtime->state, walk);
}

void vs_runtime_mark_frames(struct vs_runtime_instance *runtime, struct vs_frames frames)
{
    ENTER(runtime, mark_frames, "frames");
    runtime->reader->mark_frames(runtime->state, frames);
}

void vs_runtime_describe_threads(struct vs_runtime_instance *runtime, struct vs_process *process)
{
    ENTER(runtime, describe_threads, "threads");
    runtime->reader->describe_threads(runtime->state, process);
}

static void list_tasks(struct vs_runtime_instance *runtime, struct vs_process *process)
{
    ENTER(runtime, list_tasks, "tasks");
    runtime->reader->list_tasks(runtime->state, process);
}

static void note_unread_tasks(struct vs_runtime_instance *runtime, struct vs_process *process)
{
    ENTER(runtime, name_tasks, "tasks");
    const char *tasks = runtime->reader->name_tasks(runtime->state);
    if (!tasks)
        return;
    VS_AUTOFREE char *note = vs_format("%s were not read, as only some threads were asked for", tasks);
    vs_runtime_note(&runtime->context, process, note);
}

void vs_runtime_describe(struct vs_runtime_instance *runtime, struct vs_process *process)
{
    vs_runtime_describe_threads(runtime, process);
    if (process->outsider || process->tasks.count)
        return;
    if (process->narrowed)
        note_unread_tasks(runtime, process);
    else
        list_tasks(runtime, process);
}

void vs_runtime_refresh(struct vs_runtime_instance *runtime)
{
    ENTER(runtime, refresh, "locks");
    runtime->reader->refresh(runtime->state);
}

void vs_runtime_decode_wait(struct vs_runtime_instance *runtime, const struct vs_process *process,
                            struct vs_thread *thread)
{
    ENTER(runtime, decode_wait, "locks");
    struct vs_wait *wait = runtime->reader->decode_wait(runtime->state, process, thread);
    if (!wait)
        return;
    wait->of_runtime = true;
    VS_PUBLISH();
    thread->wait = wait;
}
