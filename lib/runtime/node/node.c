/* The reader of Node.js: its version, and which of its frames and threads are only machinery. */
#include "v8.h"

#include <stdlib.h>
#include <string.h>

enum {
    IDLE_REACH = 8 /* frames from a sleep to the function that waits for work */
};

/* How the names start of the functions that only carry a call into JavaScript or out of it. */
static const char *const glue[] = {
    "Builtins_JSEntry",
    "Builtins_JSConstruct",
    "Builtins_JSBuiltinsConstruct",
    "Builtins_InterpreterPushArgs",
    "v8::internal::(anonymous namespace)::Invoke",
    "v8::internal::Execution::",
};

/* A service thread is idle while the second function waits in the first. */
static const struct idle_call {
    const char *callee, *caller;
} idle_calls[] = {
    {"uv_cond_wait", "node::(anonymous namespace)::PlatformWorkerThread"},
    {"uv_cond_wait", "worker"},
    {"uv_sem_wait", "node::inspector::(anonymous namespace)::StartIoThreadMain"},
    {"uv_run", "node::WorkerThreadsTaskRunner::DelayedTaskScheduler::"},
};

/* Node's metadata begins with its version, a std::string, and that with a pointer to its characters. */
static const char *read_version(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded)
{
    struct vs_memory memory = vs_space_memory(context->space);
    uint64_t metadata = vs_module_export(loaded->module, "_ZN4node11per_process8metadataE"), characters;
    char text[32] = {0};
    if (!metadata || !vs_memory_word(&memory, loaded->bias + metadata, sizeof characters, &characters) ||
        !vs_memory_read(&memory, characters, text, sizeof text - 1) || !strspn(text, "0123456789"))
        return NULL;
    return vs_arena_strdup(context->arena, text);
}

static enum vs_v8_memory kind_of(const struct vs_v8 *v8, uint64_t address)
{
    const struct vs_mapping *mapping = vs_space_mapping(v8->context->space, address);
    if (!mapping || !mapping->executable)
        return VS_V8_DATA;
    return vs_space_module(v8->context->space, address) ? VS_V8_MODULE : VS_V8_GENERATED;
}

static void *detect(const struct vs_runtime_context *context, const struct vs_loaded_module *loaded,
                    const char **version)
{
    if (!vs_module_export(loaded->module, "v8dbg_SmiTag"))
        return NULL;
    struct vs_v8 *v8 = vs_calloc(1, sizeof *v8);
    v8->context = context;
    v8->kind_of = kind_of;
    *version = read_version(context, loaded);
    const char *problem = vs_v8_layout_read(loaded->module, *version, &v8->layout);
    if (problem) {
        VS_AUTOFREE char *message =
            vs_format("no JavaScript frames of Node.js %s: %s", *version ?: "of unknown version", problem);
        vs_notice_add(context->arena, context->notices, message, NULL);
    } else {
        v8->memory = vs_space_memory(context->space);
    }
    return v8;
}

static void destroy(void *v8)
{
    vs_v8_destroy(v8);
    free(v8);
}

static bool unwind(void *state, struct vs_runtime_walk *walk)
{
    struct vs_v8 *v8 = state;
    if (v8->memory.read)
        vs_v8_add_frames(v8, walk->thread, walk->walk);
    return false;
}

static bool is_named(const struct vs_frame *frame, const char *start)
{
    const struct vs_location *location = frame->location;
    return vs_location_is_native(location) && location->function && vs_starts_with(location->function, start);
}

static bool is_idle(const struct vs_frames *frames)
{
    for (size_t i = 1; i < frames->count && i < IDLE_REACH; i++)
        for (const struct idle_call *it = idle_calls; it < idle_calls + VS_COUNT(idle_calls); it++)
            if (is_named(&frames->items[i - 1], it->callee) && is_named(&frames->items[i], it->caller))
                return true;
    return false;
}

static void fold_glue(struct vs_frames *frames)
{
    VS_EACH (frame, frames)
        for (size_t i = 0; i < VS_COUNT(glue); i++)
            frame->internal |= is_named(frame, glue[i]);
}

static void describe_threads(void *state, struct vs_process *process)
{
    const struct vs_v8 *v8 = state;
    VS_EACH (thread, &process->threads) {
        thread->internal = is_idle(&thread->frames);
        if (v8->memory.read)
            fold_glue(&thread->frames);
    }
}

const struct vs_runtime vs_node_runtime = {
    .name = "node",
    .detect = detect,
    .destroy = destroy,
    .unwind = unwind,
    .describe_threads = describe_threads,
};
